// Package table is what the rest of prunefs knows of tables, whatever their format.
//
//	Catalog ─► Entry ─► Table ─► Snapshot ─► package filescan
//	                      ▲
//	                    Format
//
// A Catalog turns a source, as the user wrote it, into a tree of entries. An Entry that
// holds rows gives a Table, which the Format that recognises it has opened. A Table is
// asked for a Snapshot on every lookup, so it caches what it reads.
//
// Plain folders (package folder) are both the Catalog of any store and the Format of last
// resort. The program names its formats and catalogs once, in cmd/prunefs.
package table

import (
	"context"
	"errors"
	"time"

	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// Format is one way of keeping a table in a store. There is one value for each mount,
// which holds any state that its tables share. It may be used in parallel.
type Format interface {
	Traits() Traits
	// Open returns the table at a location that has the format's Marker. It reads nothing.
	Open(Source) Table
}

// Traits are the facts about a format that hold for all its tables.
type Traits struct {
	// Name is for messages, with its article: "a Delta table".
	Name   string
	Marker Marker

	// Folder tables also hold other entries, and take Request.Patterns.
	Folder bool
	// Versions, Refs and Changes say which kinds of Selector the tables take. Versions
	// covers both ByVersion and ByTime, and promises a Snapshot.Version.
	Versions, Refs, Changes bool
	// Metadata names the format's own tables under meta/. See Snapshot.Metadata.
	Metadata []string
}

// Marker says how a table of a format is recognised.
//
// With Folder alone, any folder that has a subfolder of that name is one. With both, that
// subfolder must also hold a file that File accepts, and such a file is itself a table
// when given as a source. With File alone, the tables are single files.
type Marker struct {
	Folder string
	File   func(name string) bool
}

// Source is where one table is, and how it is to be read.
type Source struct {
	Name string // for messages
	// At is the table's folder or file. Only Store, Path and Dir are sure to be current.
	At store.Object
	// Prefix goes before a file's path within the table in the filename column. It is
	// empty or ends in a slash.
	Prefix string
	// Access is set by a catalog that names its tables' locations. It says how to reach each
	// file, in place of Options.Store. See Locator.
	Access func(location string) store.Options
	Options
}

// Options are the settings that may differ between tables. They are comparable.
type Options struct {
	// Refresh is the longest that a lookup may miss a change in the source.
	Refresh time.Duration
	// Pin keeps a table as it was when first used.
	Pin bool
	// Store says how to reach the stores that hold the table.
	Store store.Options
	// Catalog says how to reach the server, if the source is a catalog's.
	Catalog CatalogOptions
}

// CatalogOptions are the settings of an Iceberg REST catalog. Any may be empty.
type CatalogOptions struct {
	// Warehouse chooses among those that one catalog serves.
	Warehouse string
	// TokenFile holds a bearer token, and CredentialFile an OAuth client's id and secret.
	TokenFile, CredentialFile string
	// TokenURL and Scope are where that client asks for tokens, and for what.
	TokenURL, Scope string
	// SigV4 is the name of the AWS service for which requests are signed, in place of a token.
	SigV4 string
}

// Table is a table that changes over time. It is cheap to make, and may be used in parallel.
type Table interface {
	Traits() Traits
	// Snapshot returns the table at one moment, no staler than its Options allow. The
	// caller asks only for what the Traits offer.
	Snapshot(ctx context.Context, request Request) (*Snapshot, error)
	// Check is called once for a table that the user named as a source. It fails if the
	// table is of no use at all, and pins it if its Options say so.
	Check(ctx context.Context) error
}

// Request chooses a snapshot. The zero value is the whole of the newest one.
type Request struct {
	Selector Selector // nil for the newest
	// Patterns are globs, one of which each file must match.
	Patterns []string
	// Filter, which may be nil, is for a format that must read files to learn its columns.
	// The snapshot then leaves out the files that it rules out, and has the columns of the
	// rest. The caller still applies its predicate to the rows.
	Filter *PartitionFilter
}

// Selector is ByVersion, ByTime, ByRef or Changes.
type Selector interface{ selector() }

type (
	// ByVersion selects a commit by its number or id.
	ByVersion int64
	// ByTime selects the newest commit at or before a time.
	ByTime time.Time
	// ByRef selects the head of a branch, or a tag.
	ByRef string
	// Changes selects the rows that some versions changed, both ends included. A negative
	// To stands for the newest.
	Changes struct{ From, To int64 }
)

func (ByVersion) selector() {}
func (ByTime) selector()    {}
func (ByRef) selector()     {}
func (Changes) selector()   {}

// PartitionFilter rules out files and folders by their paths alone.
type PartitionFilter struct {
	// Key is equal only for filters that rule out the same things.
	Key string
	// Bind is given the columns that some paths settle: partition columns, perhaps not
	// all, and for files a last one called filename. It returns a test that says that
	// no row with those values can pass whatever its other columns hold, or nil if it
	// has nothing to say. The test is not called in parallel and must not keep values.
	Bind func(fields []vector.Field) (skip func(values []vector.Value) bool)
	// ColumnsOnly keeps the files that are ruled out in the table, with no say in its
	// columns. They still go if they do not fit those columns.
	ColumnsOnly bool
}

// The failures that callers tell apart. A format gives them its own words with NewError.
var (
	// ErrRequest is the fault of the Request and not of the data, such as a version that
	// does not exist or a pattern that matches nothing.
	ErrRequest = errors.New("bad request")
	// ErrNotTable is for a location that has a format's Marker but no table.
	ErrNotTable = errors.New("not a table")
)

// NewError returns an error that reads as text and matches kind.
func NewError(kind error, text string) error { return &kindError{kind, text} }

type kindError struct {
	kind error
	text string
}

func (e *kindError) Error() string { return e.text }
func (e *kindError) Unwrap() error { return e.kind }
