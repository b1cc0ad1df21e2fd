package folder

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

// catalog is the table.Catalog of the folders in any store, and the table.Format of those
// that no other format recognises.
type catalog struct {
	lake    *table.Lake
	managed *managedTables

	mu      sync.Mutex
	listers map[freshness]*lister
}

// freshness is the part of table.Options that says how stale an answer may be.
type freshness struct {
	refresh time.Duration
	pin     bool
}

var _ table.Format = (*catalog)(nil)

// New returns the catalog of plain paths and of the URLs of stores. The lake's Formats
// must be set.
func New(lake *table.Lake) table.Catalog {
	return &catalog{lake: lake, managed: newManagedTables(lake.Formats), listers: map[freshness]*lister{}}
}

// lister returns the one lister for some options, which holds what they have pinned.
func (c *catalog) lister(options table.Options) *lister {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := freshness{options.Refresh, options.Pin}
	if c.listers[key] == nil {
		c.listers[key] = &lister{env: c.lake.Env, managed: c.managed, freshness: key}
	}
	return c.listers[key]
}

func (*catalog) Schemes() []string { return nil }

func (c *catalog) Connect(ctx context.Context, locations []string, options table.Options) (table.Entry, error) {
	objects := make([]store.Object, len(locations))
	for i, url := range locations {
		var err error
		objects[i], err = c.lake.Stores.Resolve(ctx, url, options.Store)
		if err != nil {
			return nil, err
		}
	}
	l := c.lister(options)
	if len(objects) == 1 {
		at, err := l.locate(ctx, objects[0].Store, objects[0].Path)
		if err == nil {
			return &entry{c, at}, l.checkPlain(ctx, at)
		}
		if !errors.Is(err, store.ErrNotFound) || !isPattern(objects[0].Path) {
			return nil, err
		}
	}
	source, err := l.attachAll(ctx, objects)
	return &listEntry{source}, err
}

// checkPlain is checkSource for a folder that is no managed table itself.
func (l *lister) checkPlain(ctx context.Context, at location) error {
	format, err := l.formatOf(ctx, at)
	if err != nil || format != nil || !at.Dir {
		return err
	}
	return l.managed.checkSource(ctx, at)
}

func (*catalog) Traits() table.Traits { return table.Traits{Name: "a folder", Folder: true} }

func (c *catalog) Open(source table.Source) table.Table {
	root := source.At.Path
	for range strings.Count(source.Prefix, "/") {
		root = parent(root)
	}
	return c.open(location{Object: source.At, root: root}, source.Name, source.Options)
}

func (c *catalog) open(at location, name string, options table.Options) table.Table {
	t := &plainTable{name: name, at: at, source: c.lister(options).source(at), traits: c.Traits()}
	if !at.Dir {
		t.traits = table.Traits{Name: "a Parquet file"}
	}
	return t
}

// entry is one file or folder.
type entry struct {
	catalog *catalog
	at      location
}

func (e *entry) Info() table.EntryInfo {
	name := path.Base(e.at.URL())
	info := table.EntryInfo{ID: e.at.key(), Names: []string{name}, ModTime: e.at.ModTime, Remote: e.at.Store.Remote()}
	if e.at.Dir {
		info.Folder = e.at.Object
		return info
	}
	short, _ := stem(name)
	info.Names = slices.Compact([]string{name, short})
	info.Unlisted = e.catalog.managed.fileFormat(name) != nil
	return info
}

func (e *entry) Table(ctx context.Context, name string, options table.Options) (table.Table, error) {
	l := e.catalog.lister(options)
	format, err := l.formatOf(ctx, e.at)
	if err != nil {
		return nil, err
	}
	if format == nil {
		return e.catalog.open(e.at, name, options), nil
	}
	source := table.Source{Name: name, At: e.at.Object, Options: options}
	inside := e.at.Path
	if !e.at.Dir {
		inside = parent(inside)
	}
	if prefix := relative(e.at.root, inside); prefix != "" {
		source.Prefix = prefix + "/"
	}
	if !e.at.Dir {
		return format.Open(source), nil
	}
	return &watchedTable{format.Open(source), l, e.at}, nil
}

func (e *entry) Find(ctx context.Context, name string, options table.Options) (table.Entry, error) {
	at, found, err := e.catalog.lister(options).find(ctx, e.at, name)
	if err != nil || !found {
		return nil, err
	}
	return &entry{e.catalog, at}, nil
}

func (e *entry) Names(ctx context.Context, options table.Options) ([]string, error) {
	return e.catalog.lister(options).names(ctx, e.at)
}

// listEntry is a glob, or several sources under one name.
type listEntry struct{ source *fileSource }

func (e *listEntry) Info() table.EntryInfo { return table.EntryInfo{ID: "list " + e.source.key} }

func (e *listEntry) Table(_ context.Context, name string, _ table.Options) (table.Table, error) {
	return &plainTable{name: name, source: e.source, traits: table.Traits{Name: "a list of files"}}, nil
}

func (*listEntry) Find(context.Context, string, table.Options) (table.Entry, error) { return nil, nil }

func (*listEntry) Names(context.Context, table.Options) ([]string, error) { return nil, nil }

// plainTable is Parquet files that no format manages.
type plainTable struct {
	name   string
	traits table.Traits
	at     location // unset for a list
	source *fileSource
}

func (t *plainTable) Traits() table.Traits { return t.traits }

func (t *plainTable) Snapshot(ctx context.Context, request table.Request) (*table.Snapshot, error) {
	if request.Patterns == nil {
		return t.source.snapshot(ctx, t.name, request.Filter)
	}
	matched, err := t.source.lister.match(t.at, request.Patterns)
	if err != nil {
		return nil, err
	}
	return matched.snapshot(ctx, t.name, request.Filter)
}

func (t *plainTable) Check(ctx context.Context) (err error) {
	switch {
	case t.source.single:
		_, err = t.source.snapshot(ctx, t.name, nil)
	case !t.traits.Folder:
		_, err = t.source.files(ctx, nil)
	case t.source.lister.pin:
		// This pins its files. A folder of several tables is no table itself, and still a good source.
		_, _ = t.source.files(ctx, nil)
	}
	return err
}

// watchedTable tells the lister whether a managed table could be read. See markReadable.
type watchedTable struct {
	table.Table
	lister *lister
	at     location
}

func (t *watchedTable) Snapshot(ctx context.Context, request table.Request) (*table.Snapshot, error) {
	snapshot, err := t.Table.Snapshot(ctx, request)
	if err == nil || errors.Is(err, table.ErrNotTable) {
		t.lister.markReadable(t.at, err == nil)
	}
	return snapshot, err
}
