package views

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/views/dataset"
	"prunefs/views/output"
	"prunefs/views/route"
)

// parallelChecks bounds the sources that are looked at together.
const parallelChecks = 16

// Reconfigure makes the tree show the Source, Tables, Views, Options and Overrides of a
// config, and heeds Shared; the rest is fixed by Open. If any of those can never work, it
// fails and changes nothing. Files that are open finish on what they opened, and a source
// that is as it was is not looked at again.
func (t *Tree) Reconfigure(ctx context.Context, config Config) (err error) {
	t.reconfiguring.Lock()
	defer t.reconfiguring.Unlock()
	root := &route.Root{
		Attached: map[string]route.Node{}, Named: map[string][]string{}, Overrides: map[string]Options{},
		Shared: config.Shared, Steps: t.binder.Shapes(), IsFile: output.IsFile,
	}
	for entry, options := range config.Overrides {
		root.Overrides[strings.Trim(entry, "/")] = options
	}
	for name, view := range config.Views {
		root.Named[name] = route.Split(view)
	}
	sources := map[string][]string{}
	maps.Copy(sources, config.Tables)
	if config.Source != "" {
		sources[""] = []string{config.Source}
	}
	nodes := sourceNodes(root, sources, config.Options)
	added := t.reuse(nodes, sources)
	err = eachNode(ctx, added, func(n *route.Node) (err error) {
		locations := sources[nameOf(n)]
		n.Entry, err = cmp.Or(t.catalogs[store.Scheme(locations[0])], t.catalogs[""]).Connect(ctx, locations, n.Options.Options)
		return err
	})
	if err != nil {
		return err
	}
	root.Source = route.Node{Options: config.Options}
	var folders []store.Object
	for _, n := range nodes {
		if len(n.Path) == 0 {
			root.Source = *n
		} else {
			root.Attached[nameOf(n)] = *n
		}
		if folder := n.Info().Folder; folder.Store != nil {
			folders = append(folders, folder)
		}
	}

	// While the new sources are checked, tables may name files in the old ones and the new.
	before := t.lake.Roots()
	t.lake.SetRoots(slices.Concat(before, folders))
	err = eachNode(ctx, added, func(n *route.Node) error { return checkSource(ctx, *n) })
	if err == nil {
		err = t.checkNames(ctx, root)
	}
	if err != nil {
		t.lake.SetRoots(before)
		return err
	}
	t.lake.SetRoots(folders)
	t.sources = sources
	t.root.Store(root)
	// The old listings would go on serving the parts of what a name used to stand for.
	t.datasets.Store(dataset.New(t.lake.Env))
	return nil
}

// nameOf returns the name of an attached table, or "" for the root.
func nameOf(n *route.Node) string { return strings.Join(n.Path, "") }

// sourceNodes returns a node for each source, with its options but no entry yet.
func sourceNodes(root *route.Root, sources map[string][]string, options Options) (nodes []*route.Node) {
	for _, name := range slices.Sorted(maps.Keys(sources)) {
		n := &route.Node{Options: options}
		if name != "" {
			n.Path = []string{name}
			if override, ok := root.Overrides[name]; ok {
				n.Options = override
			}
		}
		nodes = append(nodes, n)
	}
	return nodes
}

// reuse gives the nodes whose sources have not changed their entries, and returns the others.
func (t *Tree) reuse(nodes []*route.Node, sources map[string][]string) (added []*route.Node) {
	root := cmp.Or(t.root.Load(), &route.Root{})
	for _, n := range nodes {
		name, old := nameOf(n), root.Source
		if name != "" {
			old = root.Attached[name]
		}
		if slices.Equal(t.sources[name], sources[name]) && old.Options == n.Options {
			n.Entry = old.Entry
		} else {
			added = append(added, n)
		}
	}
	return added
}

// eachNode visits nodes in parallel, and returns the first one's error.
func eachNode(ctx context.Context, nodes []*route.Node, visit func(*route.Node) error) error {
	return parallel.Each(ctx, len(nodes), parallelChecks, func(_ context.Context, i int) error {
		err := visit(nodes[i])
		if err != nil && len(nodes[i].Path) > 0 {
			return fmt.Errorf("table %s: %w", nodes[i].Title(), err)
		}
		return err
	})
}

// checkSource fails if a source is of no use at all, and pins it if its options say so.
func checkSource(ctx context.Context, n route.Node) error {
	err := n.Load(ctx, route.Fresh)
	// A folder at the root is seldom read as one table, so it is pinned on first use.
	if err != nil || n.Table == nil || n.Traits().Folder && len(n.Path) == 0 {
		return err
	}
	return n.Table.Check(ctx)
}

// checkNames fails for an override or a named view that can never work as written.
func (t *Tree) checkNames(ctx context.Context, root *route.Root) error {
	for _, entry := range slices.Sorted(maps.Keys(root.Overrides)) {
		r, err := root.Walk(ctx, route.Split(entry), route.Fresh)
		if err == nil && (!r.IsReal() || root.Named[r.Path[0]] != nil) {
			err = errors.New("only a table or a folder takes options")
		}
		if err != nil {
			return fmt.Errorf("options for %s: %w", entry, t.withSuggestion(ctx, root, err))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(root.Named)) {
		r, err := root.Walk(ctx, []string{name}, route.Fresh)
		if err == nil && len(r.View.Steps) > 0 {
			_, err = t.binder.Plan(ctx, r)
		}
		if errors.Is(err, ErrNotFound) || errors.Is(err, ErrArgument) {
			return fmt.Errorf("view %s: %w", name, t.withSuggestion(ctx, root, err))
		}
	}
	return ctx.Err()
}
