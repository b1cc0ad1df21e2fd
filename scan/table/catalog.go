package table

import (
	"context"
	"sync/atomic"
	"time"

	"prunefs/scan"
	"prunefs/scan/store"
)

// Catalog makes trees of entries out of one kind of source. It may be used in parallel.
type Catalog interface {
	// Schemes are those of the URLs that it opens, in lower case. The one catalog that
	// has none gets every other source.
	Schemes() []string
	// Connect returns the entry that a source names, or fails if it cannot be reached.
	// Several locations are the files of one table.
	Connect(ctx context.Context, locations []string, options Options) (Entry, error)
}

// Entry is a table, a namespace of other entries or, for a plain folder, both. Its answers
// are no staler than the Options of each call allow. It may be used in parallel.
type Entry interface {
	Info() EntryInfo
	// Table returns the entry's rows under a name for messages, or nil for a namespace.
	// It is called for each path that goes through the entry, so it should cost little.
	Table(ctx context.Context, name string, options Options) (Table, error)
	// Find returns the entry of that name inside this one, or nil. Find and Names are
	// called only on a namespace, or on a table whose Traits say Folder.
	Find(ctx context.Context, name string, options Options) (Entry, error)
	// Names lists the entries inside this one, in order.
	Names(ctx context.Context, options Options) ([]string, error)
}

// EntryInfo is what is known of an entry with nothing read.
type EntryInfo struct {
	// ID is equal for two entries only if they give the same rows.
	ID string
	// Names are the spellings of the entry's own name, the shortest last: a file has one
	// with its extension and one without. A list of files has none.
	Names   []string
	ModTime time.Time // zero if unknown
	// Remote says that reading the table's metadata costs requests.
	Remote bool
	// Unlisted entries answer to their name, but are not among their parent's Names.
	Unlisted bool
	// Folder, if its Store is set, holds all that a mount of this entry shows.
	Folder store.Object
}

// Lake is what the formats and catalogs of one mount share.
type Lake struct {
	Env    *scan.Env
	Stores *store.Registry
	// Formats are all that the program knows, but plain folders. The first that
	// recognises a table opens it.
	Formats []Format
	// AllowExternal lets a table's metadata name files outside the Roots.
	AllowExternal bool

	roots atomic.Pointer[[]store.Object]
}

// Roots returns the folders that are mounted now. Only their Store and Path count.
func (l *Lake) Roots() []store.Object {
	if roots := l.roots.Load(); roots != nil {
		return *roots
	}
	return nil
}

// SetRoots replaces the Roots.
func (l *Lake) SetRoots(roots []store.Object) { l.roots.Store(&roots) }
