// Package catalog shows a catalog server as a tree: its namespaces are folders, with tables
// in them. The packages rest and glue each supply a Service, which speaks one protocol.
//
// A catalog may have thousands of tables, and loading one is costly for the server. So a
// listing loads no table, and a path to one table lists no namespace: each name on the way
// is asked for by itself.
package catalog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"prunefs/metacache"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

const (
	// MaxEntries limits the tables and namespaces in one namespace.
	MaxEntries = 1_000_000
	// maxNameBytes is the longest name that a directory can list.
	maxNameBytes = 255
	// gracePerEntry lets a listing vouch for its names a little past the refresh time. `ls -l`
	// looks each of them up, and would otherwise load every table that it reaches late.
	gracePerEntry = 10 * time.Millisecond
)

// Kind says what a name in a catalog stands for.
type Kind uint8

// The kinds.
const (
	Missing Kind = iota
	Namespace
	Table
)

// Service is one catalog server. A path is the levels of a namespace and, for a table, its
// name after them. Its methods may be called in parallel.
type Service interface {
	// Check fails if the catalog cannot be used at all. After one success it costs nothing.
	Check(ctx context.Context) error
	// List returns what is directly inside a namespace. A table hides a namespace of its name.
	List(ctx context.Context, namespace []string) (map[string]Kind, error)
	// Find says what a path stood for at most options.Refresh ago.
	Find(ctx context.Context, path []string, options table.Options) (Kind, error)
	// Open returns the table at a path. The source has only its Name and Options.
	Open(ctx context.Context, path []string, source table.Source) (table.Table, error)
}

// tree is what the entries of one source share.
type tree struct {
	service  Service
	cache    *metacache.Cache
	id       string
	listings sync.Map // of the newest *listing, by the ID of its entry
}

type listing struct {
	kinds map[string]Kind
	names []string // as the directory shows them
	made  time.Time
}

// entry is a namespace or a table.
type entry struct {
	*tree
	path []string
	kind Kind
}

// NewEntry returns the namespace or table at a path of a service. id must differ between
// services that may answer differently.
func NewEntry(cache *metacache.Cache, service Service, id string, path []string, kind Kind) table.Entry {
	return &entry{&tree{service: service, cache: cache, id: id}, path, kind}
}

func (e *entry) Info() table.EntryInfo {
	info := table.EntryInfo{ID: fmt.Sprintf("%s %q", e.id, e.path), Remote: true}
	if len(e.path) > 0 {
		info.Names = []string{e.path[len(e.path)-1]}
	}
	return info
}

func (e *entry) Table(ctx context.Context, name string, options table.Options) (table.Table, error) {
	if err := e.service.Check(ctx); err != nil || e.kind == Namespace {
		return nil, err
	}
	return e.service.Open(ctx, e.path, table.Source{Name: name, Options: options})
}

func (e *entry) Names(ctx context.Context, options table.Options) ([]string, error) {
	listed, err := e.list(ctx, options.Refresh)
	if err != nil {
		return nil, err
	}
	return listed.names, nil
}

func (e *entry) list(ctx context.Context, maxAge time.Duration) (*listing, error) {
	id := e.Info().ID
	return metacache.Refresh(ctx, e.cache, "catalog listing "+id, maxAge, func(ctx context.Context, _ *listing) (_ *listing, size int64, _ error) {
		kinds, err := e.service.List(ctx, e.path)
		if err != nil {
			return nil, 0, err
		}
		listed := &listing{kinds: kinds, made: time.Now()}
		for _, name := range slices.Sorted(maps.Keys(kinds)) {
			shown := escapeName(name)
			if shown == "" || len(shown) > maxNameBytes {
				slog.Warn("a catalog has a name that no directory can have", "namespace", strings.Join(e.path, "."), "name", name)
				continue
			}
			listed.names = append(listed.names, shown)
			size += int64(64 + len(name))
		}
		e.listings.Store(id, listed)
		return listed, size, nil
	})
}

// escapeName percent-encodes what a file's name cannot hold. Paths are decoded before Find.
func escapeName(name string) string {
	if name == "." || name == ".." {
		return strings.ReplaceAll(name, ".", "%2E")
	}
	if !strings.ContainsAny(name, "/\x00") {
		return name
	}
	return strings.NewReplacer("%", "%25", "/", "%2F", "\x00", "%00").Replace(name)
}

func (e *entry) Find(ctx context.Context, name string, options table.Options) (table.Entry, error) {
	if options.Pin { // a pinned table outlives its name in the catalog
		options.Refresh = metacache.Forever
	}
	path := append(slices.Clip(e.path), name)
	kind, known := e.listed(name, options.Refresh)
	if !known {
		var err error
		kind, err = e.ask(ctx, path, options)
		if err != nil {
			return nil, err
		}
	}
	if kind == Missing {
		return nil, nil
	}
	return &entry{e.tree, path, kind}, nil
}

// listed answers from the last listing, if there is one that is recent enough.
func (e *entry) listed(name string, maxAge time.Duration) (_ Kind, known bool) {
	last, found := e.listings.Load(e.Info().ID)
	if !found || maxAge <= 0 {
		return Missing, false
	}
	listed := last.(*listing)
	kind, age := listed.kinds[name], time.Since(listed.made)
	if kind != Missing {
		age -= gracePerEntry * time.Duration(len(listed.kinds))
	}
	return kind, age < maxAge
}

// ask finds one name. A server that refuses to load it has not said whether it exists, and
// then the listing decides: a table that cannot be read still has a directory for its error.
func (e *entry) ask(ctx context.Context, path []string, options table.Options) (Kind, error) {
	key := fmt.Sprintf("catalog name %s %q", e.id, path)
	return metacache.Refresh(ctx, e.cache, key, options.Refresh, func(ctx context.Context, _ Kind) (Kind, int64, error) {
		kind, err := e.service.Find(ctx, path, options)
		switch {
		case err == nil:
			return kind, 0, nil
		case errors.Is(err, store.ErrNotFound):
			return Missing, 0, nil
		case errors.Is(err, store.ErrUnavailable): // a listing would only double the wait
			return Missing, 0, err
		}
		listed, listErr := e.list(ctx, options.Refresh)
		if listErr != nil {
			return Missing, 0, err
		}
		return listed.kinds[path[len(path)-1]], 0, nil
	})
}

// EachPage calls page with "" and then with each token that it returns, until that is "".
// page also returns how many items there are so far. what names them in messages.
func EachPage(what string, page func(token string) (next string, items int, err error)) error {
	seen := map[string]bool{}
	for token := ""; ; {
		next, items, err := page(token)
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", what, err)
		case items > MaxEntries || len(seen) > MaxEntries:
			return fmt.Errorf("%s: there are more than the limit of %d", what, MaxEntries)
		case next == "":
			return nil
		case seen[next]:
			return fmt.Errorf("%s: the catalog's pages go round in a circle", what)
		}
		token, seen[next] = next, true
	}
}
