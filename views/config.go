package views

import (
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/views/route"
)

// Registry names the kinds of store, table and catalog that a Tree can read.
type Registry struct {
	Drivers []func(*store.Registry) store.Driver
	// Formats are tried in order.
	Formats  []func(*table.Lake) table.Format
	Catalogs []func(*table.Lake) table.Catalog
}

// Config says what a Tree shows and what it may use.
type Config struct {
	Registry Registry

	// Source is the path, glob or URL of what is at the root. It may
	// be empty if there are Tables. Relative paths start at the working directory.
	Source string
	// Tables attaches more sources at the root by name. Several make a list of files.
	Tables map[string][]string
	// Views names paths, such as "flights/where/dep_delay.gt.60", at the root.
	Views map[string]string

	// Options holds for every table that Overrides does not cover.
	Options Options
	// Overrides replaces Options at and below a path from the root, such as "sales/orders".
	Overrides map[string]Options

	// Exclude lists local folders that are never part of a source, such as the
	// mount point. CacheDir is always one.
	Exclude []string
	// AllowExternal lets a table's metadata name files outside the sources.
	AllowExternal bool

	// Shared says that other users can read the tree, so that a source's files that
	// are not listed stay private.
	Shared bool
	// Browse leaves the files that hold rows out of listings.
	Browse bool

	SpillSize int64 // 0 for no limit
	Threads   int
	Memory    int64
	CacheDir  string
	CacheSize int64
	MaxScan   int64 // 0 for no limit
}

// Options are the settings that may differ between tables.
type Options = route.Options

// Pushdown is a value of --pushdown-filters.
type Pushdown = route.Pushdown
