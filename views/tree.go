// Package views is the tree of a mount: it turns a path into a directory or a file.
//
// The paths are unbounded, so nothing is kept for one. Each call takes its path
// through as many of these as its answer needs:
//
//	route    split it into real entries, steps and an ending
//	bind     take a snapshot of each table, check the arguments, and make a plan
//	output   scan and encode; or dataset, under parts/ and hive/
//	spool    keep the bytes, and serve them at any offset
//
// Looking up a step directory only routes, which is why a bad argument still gives a
// directory. Listing a view, or looking up one of its files, also binds; that reads
// metadata and never a data page. Only opening a file runs anything, except that by/,
// dynamic filters and the error file may need a scan to answer.
//
// A file's key is its path and its query's identity. The spool shares and keeps bytes by
// that key, so a changed source is simply another file.
package views

import (
	"sync"
	"sync/atomic"
	"time"

	"prunefs/scan/table"
	"prunefs/views/bind"
	"prunefs/views/dataset"
	"prunefs/views/route"
	"prunefs/views/spool"
)

// The failures of a path itself. Any other error comes from a source or a scan, and
// may wrap store.ErrDenied or store.ErrChanged.
var (
	// ErrNotFound marks an unknown table, step or file.
	ErrNotFound = route.ErrNotFound
	// ErrArgument marks a step whose argument or place is wrong.
	ErrArgument = route.ErrArgument
)

// Entry is a directory or an output file.
type Entry struct {
	Name    string
	Dir     bool
	ModTime time.Time
	File    *spool.Source // nil for a directory
}

// Tree answers for every path of one mount. Its methods may be called in parallel.
type Tree struct {
	lake     *table.Lake
	catalogs map[string]table.Catalog // by scheme
	binder   *bind.Binder
	spool    *spool.Spool
	failures failures
	opened   time.Time
	browse   bool

	root     atomic.Pointer[route.Root]
	datasets atomic.Pointer[dataset.Datasets]

	// reconfiguring guards sources, which has those of the root by name; "" is its own.
	reconfiguring sync.Mutex
	sources       map[string][]string
}

// Spool returns where the tree's output files are kept.
func (t *Tree) Spool() *spool.Spool { return t.spool }

// Close stops all scans and removes the tree's temporary files.
func (t *Tree) Close() { t.spool.Close() }
