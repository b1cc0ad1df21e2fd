// Package views is the tree of a mount: it turns a path into a directory or a file.
//
// The paths are unbounded, so nothing is kept for one. Each call takes its path
// through as many of four stages as its answer needs:
//
//	walk     split it into real entries, steps and an ending    route.go
//	resolve  take one snapshot of each table in it              query.go
//	bind     check the arguments and build a scan.Plan          steps.go
//	run      resolve dynamic filters, scan and encode           outputs.go
//
// Looking up a step directory only walks, which is why a bad argument still gives a
// directory. Listing a view, or looking up one of its files, also resolves and binds;
// that reads metadata and never a data page. Only opening a file runs anything, except
// that by/, dynamic filters and the error file may need a scan to answer.
//
// A file's key is its path plus the identity of every snapshot. The spool shares and
// keeps bytes by that key, so a changed source is simply another file.
package views

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"prunefs/scan"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/views/spool"
	"prunefs/views/suggest"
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
	env      *scan.Env
	spool    *spool.Spool
	lake     *table.Lake
	catalogs map[string]table.Catalog
	shared   bool
	opened   time.Time
	browse   bool

	root      *node
	attached  map[string]*node
	named     map[string][]string
	overrides map[string]Options

	failures failures
	datasets recentDatasets
}

func (t *Tree) walk(ctx context.Context, path []string, find finder) (*route, error) {
	return walker{root: t.root, named: t.named, find: find}.walk(ctx, path)
}

// Lookup describes the entry at path, whose segments start at the root. It scans no
// rows, except to learn whether a file named error exists.
func (t *Tree) Lookup(ctx context.Context, path []string) (Entry, error) {
	path = slices.Clone(path) // the entry keeps it
	entry, err := t.lookup(ctx, path)
	if err != nil {
		return Entry{}, t.explainUnknown(ctx, err)
	}
	if len(path) > 0 {
		entry.Name = path[len(path)-1]
	}
	if entry.ModTime.IsZero() {
		entry.ModTime = t.opened
	}
	return entry, nil
}

func (t *Tree) lookup(ctx context.Context, path []string) (Entry, error) {
	if len(path) == 0 || t.isKnownStep(ctx, path) {
		return Entry{Dir: true}, nil
	}
	r, err := t.walk(ctx, path, t.findFresh)
	switch {
	case err != nil:
		return Entry{}, t.walkFailed(path, err)
	case r.output == errorFile || len(r.dataset) > 1 && path[len(path)-1] == errorFile:
		return t.lookupError(ctx, path[:len(path)-1])
	case r.output != "":
		return t.lookupOutput(ctx, r)
	case len(r.dataset) > 1:
		return t.lookupInDataset(ctx, r)
	case r.real():
		return Entry{Dir: true, ModTime: r.current().table.info().ModTime}, nil
	case path[len(path)-1] == errorFile:
		// This is an argument, such as a column's name, unless its step is already wrong.
		if entry, err := t.lookupError(ctx, path[:len(path)-1]); !errors.Is(err, ErrNotFound) {
			return entry, err
		}
	}
	return Entry{Dir: true}, nil
}

// isKnownStep reports whether path is a step directory going by old listings, so
// that the steps of a path cost no request each. A real entry that those listings
// miss is a directory too, and a file below it is never decided here.
func (t *Tree) isKnownStep(ctx context.Context, path []string) bool {
	if isOutput(strings.TrimPrefix(path[len(path)-1], "@")) {
		return false
	}
	r, err := t.walk(ctx, path, t.findKnown)
	return err == nil && !r.real() && len(r.dataset) <= 1
}

// walkFailed returns the error for a path whose real entries could not be followed.
func (t *Tree) walkFailed(path []string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return notFound(err)
	}
	if !errors.Is(err, ErrNotFound) {
		t.failures.record(path, "", "", err)
	}
	return err
}

// explainUnknown adds the likely fix to the error for an unknown name.
func (t *Tree) explainUnknown(ctx context.Context, err error) error {
	unknown, ok := errors.AsType[*unknownName](err)
	if !ok {
		return err
	}
	names := slices.Concat(argumentWords, listedOutputs, []string{wordParts, wordHive})
	if len(unknown.view.steps) == 0 {
		tables, _ := t.realNames(ctx, unknown.view.table, unknown.view.table.anyAge())
		names = append(tables, names...)
	}
	return &guessedName{unknown, names}
}

// guessedName guesses only when its message is read, which few callers do.
type guessedName struct {
	*unknownName
	known []string
}

func (e *guessedName) Error() string {
	return e.unknownName.Error() + suggest.DidYouMean(e.name, e.known)
}

// realNames returns the tables, folders and named views in a place.
func (t *Tree) realNames(ctx context.Context, p *node, options table.Options) ([]string, error) {
	var names []string
	if len(p.path) == 0 {
		names = slices.AppendSeq(slices.Collect(maps.Keys(t.attached)), maps.Keys(t.named))
		slices.Sort(names)
	}
	if p.entry == nil || p.isTable() {
		return names, nil
	}
	listing, err := p.entry.Names(ctx, options)
	if err != nil {
		return nil, err
	}
	own := len(names)
	for _, name := range listing {
		if !slices.Contains(names[:own], name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// Spool returns where the tree's output files are kept.
func (t *Tree) Spool() *spool.Spool { return t.spool }

// Status describes running scans, cache use and recent errors.
func (t *Tree) Status() string {
	status := t.spool.Status() + cacheLine("metadata cache")(t.env.Cache.Use())
	if used, limit := t.lake.Stores.CacheUse(); limit > 0 {
		status += cacheLine("remote cache")(used, limit)
	}
	return status + t.failures.String()
}

func cacheLine(name string) func(used, limit int64) string {
	return func(used, limit int64) string {
		return fmt.Sprintf("%s: %s of %s\n", name, humanize.IBytes(uint64(used)), humanize.IBytes(uint64(limit)))
	}
}

// Close stops all scans and removes the tree's temporary files.
func (t *Tree) Close() { t.spool.Close() }
