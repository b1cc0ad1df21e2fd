package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/views/spool"
)

// parallelChecks bounds the sources that Open looks at together.
const parallelChecks = 16

// Open checks every source, override and named view of config, and returns their tree.
func Open(ctx context.Context, config Config) (*Tree, error) {
	config.CacheDir = store.Absolute(config.CacheDir)
	shares := budget.New(config.Threads, config.Memory)
	shares.LimitSpill(config.SpillSize)
	env := &scan.Env{Budget: shares, Cache: metacache.New(shares.Metadata), SpillDir: config.CacheDir, MaxScan: config.MaxScan}
	stores := store.Config{Exclude: append(slices.Clip(config.Exclude), config.CacheDir), CacheDir: config.CacheDir, CacheSize: remoteCacheSize(config)}
	t := &Tree{
		env:       env,
		lake:      &table.Lake{Env: env, Stores: store.NewRegistry(stores, config.Registry.Drivers...), AllowExternal: config.AllowExternal},
		catalogs:  map[string]table.Catalog{},
		browse:    config.Browse,
		shared:    config.Shared,
		opened:    time.Now(),
		attached:  map[string]*node{},
		named:     map[string][]string{},
		overrides: map[string]Options{},
	}
	for _, newFormat := range config.Registry.Formats {
		t.lake.Formats = append(t.lake.Formats, newFormat(t.lake))
	}
	for _, newCatalog := range config.Registry.Catalogs {
		catalog := newCatalog(t.lake)
		if len(catalog.Schemes()) == 0 {
			t.catalogs[""] = catalog
		}
		for _, scheme := range catalog.Schemes() {
			t.catalogs[scheme] = catalog
		}
	}
	for entry, options := range config.Overrides {
		t.overrides[strings.Trim(entry, "/")] = options
	}
	for name, view := range config.Views {
		t.named[name] = splitPath(view)
	}
	if err := t.openSources(ctx, config); err != nil {
		return nil, err
	}
	if err := t.checkNames(ctx); err != nil {
		return nil, err
	}
	var err error
	t.spool, err = spool.New(shares, config.CacheDir, config.CacheSize-stores.CacheSize)
	return t, err
}

// remoteCacheSize returns the part of the cache folder that is for bytes fetched from
// remote stores. The spool has the rest.
func remoteCacheSize(config Config) int64 {
	for _, source := range append(slices.Concat(slices.Collect(maps.Values(config.Tables))...), config.Source) {
		if !store.IsLocal(source) {
			return config.CacheSize / 2
		}
	}
	return 0
}

// splitPath returns the segments of a path from the root, as the kernel would give them.
func splitPath(text string) []string {
	return strings.FieldsFunc(path.Clean("/"+text), func(c rune) bool { return c == '/' })
}

func (t *Tree) openSources(ctx context.Context, config Config) error {
	t.root = &node{Options: config.Options}
	nodes, sources := []*node{}, [][]string{}
	if config.Source != "" {
		nodes, sources = append(nodes, t.root), append(sources, []string{config.Source})
	}
	for _, name := range slices.Sorted(maps.Keys(config.Tables)) {
		n := &node{path: []string{name}, Options: config.Options}
		if override, ok := t.overrides[name]; ok {
			n.Options = override
		}
		t.attached[name] = n
		nodes, sources = append(nodes, n), append(sources, config.Tables[name])
	}

	err := eachPlace(ctx, nodes, func(i int, n *node) (err error) {
		catalog := cmp.Or(t.catalogs[store.Scheme(sources[i][0])], t.catalogs[""])
		n.entry, err = catalog.Connect(ctx, sources[i], n.Options.Options)
		return err
	})
	if err != nil {
		return err
	}
	var roots []store.Object
	for _, n := range nodes {
		if folder := n.info().Folder; folder.Store != nil {
			roots = append(roots, folder)
		}
	}
	t.lake.SetRoots(roots)
	return eachPlace(ctx, nodes, func(_ int, n *node) error { return checkSource(ctx, *n) })
}

// eachPlace visits places in parallel, and returns the first one's error.
func eachPlace(ctx context.Context, places []*node, visit func(i int, p *node) error) error {
	return parallel.Each(ctx, len(places), parallelChecks, func(_ context.Context, i int) error {
		err := visit(i, places[i])
		if err != nil && len(places[i].path) > 0 {
			return fmt.Errorf("table %s: %w", places[i].title(), err)
		}
		return err
	})
}

// checkSource fails if a source is of no use at all, and pins it if its options say so.
func checkSource(ctx context.Context, n node) error {
	err := n.load(ctx, n.Options.Options)
	// A folder at the root is seldom read as one table, so it is pinned on first use.
	if err != nil || n.table == nil || n.traits().Folder && len(n.path) == 0 {
		return err
	}
	return n.table.Check(ctx)
}

// checkNames fails for an override or a named view that can never work as written.
func (t *Tree) checkNames(ctx context.Context) error {
	for _, entry := range slices.Sorted(maps.Keys(t.overrides)) {
		r, err := t.walk(ctx, splitPath(entry), t.findFresh)
		if err == nil && (!r.real() || t.named[r.path[0]] != nil) {
			err = errors.New("only a table or a folder takes options")
		}
		if err != nil {
			return fmt.Errorf("options for %s: %w", entry, t.explainUnknown(ctx, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.named)) {
		r, err := t.walk(ctx, []string{name}, t.findFresh)
		if err == nil && len(r.view.steps) > 0 {
			_, err = t.plan(ctx, r)
		}
		if errors.Is(err, ErrNotFound) || errors.Is(err, ErrArgument) {
			return fmt.Errorf("view %s: %w", name, t.explainUnknown(ctx, err))
		}
	}
	return ctx.Err()
}
