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

// folders is the table.Catalog of the folders in any store, and the table.Format of those
// that no other format recognises.
type folders struct {
	lake    *table.Lake
	managed *managedTables

	mu       sync.Mutex
	catalogs map[freshness]*Catalog
}

type freshness struct {
	refresh time.Duration
	pin     bool
}

var _ table.Format = (*folders)(nil)

// New returns the catalog of plain paths and of the URLs of stores. The lake's Formats
// must be set.
func New(lake *table.Lake) table.Catalog {
	return &folders{lake: lake, managed: &managedTables{formats: lake.Formats}, catalogs: map[freshness]*Catalog{}}
}

// catalog returns the one Catalog for some options, which holds what they have pinned.
func (f *folders) catalog(options table.Options) *Catalog {
	f.mu.Lock()
	defer f.mu.Unlock()
	key := freshness{options.Refresh, options.Pin}
	if f.catalogs[key] == nil {
		f.catalogs[key] = &Catalog{env: f.lake.Env, managed: f.managed, refresh: key.refresh, pin: key.pin}
	}
	return f.catalogs[key]
}

func (*folders) Schemes() []string { return nil }

func (f *folders) Connect(ctx context.Context, locations []string, options table.Options) (table.Entry, error) {
	objects := make([]store.Object, len(locations))
	for i, location := range locations {
		var err error
		objects[i], err = f.lake.Stores.Resolve(ctx, location, options.Store)
		if err != nil {
			return nil, err
		}
	}
	c := f.catalog(options)
	if len(objects) == 1 {
		at, err := c.Locate(ctx, objects[0].Store, objects[0].Path)
		if err == nil {
			return &entry{f, at}, c.checkPlain(ctx, at)
		}
		if !errors.Is(err, store.ErrNotFound) || !IsPattern(objects[0].Path) {
			return nil, err
		}
	}
	source, err := c.Attach(ctx, objects)
	return &listEntry{source}, err
}

// checkPlain is CheckSource for a folder that is no managed table itself.
func (c *Catalog) checkPlain(ctx context.Context, at Place) error {
	format, err := c.FormatOf(ctx, at)
	if err != nil || format != nil || !at.Dir {
		return err
	}
	return CheckSource(ctx, at)
}

func (*folders) Traits() table.Traits { return table.Traits{Name: "a folder", Folder: true} }

func (f *folders) Open(source table.Source) table.Table {
	root := source.At.Path
	for range strings.Count(source.Prefix, "/") {
		root = parent(root)
	}
	return f.open(Place{Object: source.At, Root: root}, source.Name, source.Options)
}

func (f *folders) open(at Place, name string, options table.Options) table.Table {
	t := &plainTable{name: name, at: at, source: f.catalog(options).Source(at), traits: f.Traits()}
	if !at.Dir {
		t.traits = table.Traits{Name: "a Parquet file"}
	}
	return t
}

// entry is one file or folder.
type entry struct {
	folders *folders
	at      Place
}

func (e *entry) Info() table.EntryInfo {
	name := path.Base(e.at.URL())
	info := table.EntryInfo{ID: e.at.key(), Names: []string{name}, ModTime: e.at.ModTime, Remote: e.at.Store.Remote()}
	if e.at.Dir {
		info.Folder = e.at.Object
		return info
	}
	stem, _ := Stem(name)
	info.Names = slices.Compact([]string{name, stem})
	info.Unlisted = e.folders.managed.fileFormat(name) != nil
	return info
}

func (e *entry) Table(ctx context.Context, name string, options table.Options) (table.Table, error) {
	c := e.folders.catalog(options)
	format, err := c.FormatOf(ctx, e.at)
	if err != nil {
		return nil, err
	}
	if format == nil {
		return e.folders.open(e.at, name, options), nil
	}
	source := table.Source{Name: name, At: e.at.Object, Options: options}
	inside := e.at.Path
	if !e.at.Dir {
		inside = parent(inside)
	}
	if prefix := relative(e.at.Root, inside); prefix != "" {
		source.Prefix = prefix + "/"
	}
	if !e.at.Dir {
		return format.Open(source), nil
	}
	return &vouchingTable{format.Open(source), c, e.at}, nil
}

func (e *entry) Find(ctx context.Context, name string, options table.Options) (table.Entry, error) {
	at, found, err := e.folders.catalog(options).Find(ctx, e.at, name)
	if err != nil || !found {
		return nil, err
	}
	return &entry{e.folders, at}, nil
}

func (e *entry) Names(ctx context.Context, options table.Options) ([]string, error) {
	listing, err := e.folders.catalog(options).List(ctx, e.at)
	if err != nil {
		return nil, err
	}
	return listing.Names, nil
}

// listEntry is a glob, or several sources under one name.
type listEntry struct{ source *Source }

func (e *listEntry) Info() table.EntryInfo { return table.EntryInfo{ID: "list " + e.source.key} }

func (e *listEntry) Table(_ context.Context, name string, _ table.Options) (table.Table, error) {
	return &plainTable{name: name, source: e.source, traits: table.Traits{Name: "a list of files"}}, nil
}

func (*listEntry) Find(context.Context, string, table.Options) (table.Entry, error) { return nil, nil }

func (*listEntry) Names(context.Context, table.Options) ([]string, error) { return nil, nil }

// plainTable is Parquet files with no log.
type plainTable struct {
	name   string
	traits table.Traits
	at     Place // unset for a list
	source *Source
}

func (t *plainTable) Traits() table.Traits { return t.traits }

func (t *plainTable) Snapshot(ctx context.Context, request table.Request) (*table.Snapshot, error) {
	if request.Patterns == nil {
		return t.source.Table(ctx, t.name, request.Filter)
	}
	matched, err := t.source.catalog.Match(t.at, request.Patterns)
	if err != nil {
		return nil, err
	}
	return matched.Table(ctx, t.name, request.Filter)
}

func (t *plainTable) Check(ctx context.Context) (err error) {
	switch {
	case t.source.single:
		_, err = t.source.Table(ctx, t.name, nil)
	case !t.traits.Folder:
		_, err = t.source.Check(ctx)
	case t.source.catalog.pin:
		// A folder of several tables is no table itself, and still a good source.
		_, _ = t.source.Check(ctx)
	}
	return err
}

// vouchingTable tells the Catalog whether a managed table could be read. See Vouch.
type vouchingTable struct {
	table.Table
	catalog *Catalog
	at      Place
}

func (t *vouchingTable) Snapshot(ctx context.Context, request table.Request) (*table.Snapshot, error) {
	snapshot, err := t.Table.Snapshot(ctx, request)
	if err == nil || errors.Is(err, table.ErrNotTable) {
		t.catalog.Vouch(t.at, err == nil)
	}
	return snapshot, err
}
