package views

import (
	"context"
	"path"
	"slices"
	"strings"

	"prunefs/metacache"
	"prunefs/scan/table"
	"prunefs/views/grammar"
)

// node is a real entry of the tree. Each walk has its own copy.
type node struct {
	path  []string    // from the root
	entry table.Entry // nil at the root of a mount with no source
	Options

	loaded bool
	table  table.Table // nil for a namespace, and until loaded
}

// title names the node in messages.
func (n *node) title() string {
	if len(n.path) > 0 {
		return strings.Join(n.path, "/")
	}
	if names := n.info().Names; len(names) > 0 {
		return names[len(names)-1]
	}
	return "the mount's root"
}

func (n *node) info() table.EntryInfo {
	if n.entry == nil {
		return table.EntryInfo{}
	}
	return n.entry.Info()
}

func (n *node) traits() table.Traits {
	if n.table == nil {
		return table.Traits{}
	}
	return n.table.Traits()
}

func (n *node) hasEntries() bool { return len(n.path) == 0 || !n.isTable() }

// isTable reports whether the node lists outputs and steps, as a folder does not.
func (n *node) isTable() bool { return n.table != nil && !n.traits().Folder }

// load learns what kind of table the node is. That may cost a listing, so
// it is put off until something inside the node is wanted.
func (n *node) load(ctx context.Context, options table.Options) (err error) {
	if n.loaded || n.entry == nil {
		return nil
	}
	n.table, err = n.entry.Table(ctx, n.title(), options)
	n.loaded = err == nil
	return err
}

// anyAge returns options that trust whatever has been read before.
func (n *node) anyAge() table.Options {
	options := n.Options.Options
	options.Refresh, options.Pin = metacache.Forever, false
	return options
}

// optionsFor returns the options of an entry. An override may use any spelling of its name.
func (t *Tree) optionsFor(parent *node, entry table.Entry) Options {
	if len(t.overrides) > 0 {
		for _, name := range entry.Info().Names {
			if found, ok := t.overrides[path.Join(path.Join(parent.path...), name)]; ok {
				return found
			}
		}
	}
	return parent.Options
}

// findFresh is the finder that keeps each table's promise of freshness.
func (t *Tree) findFresh(ctx context.Context, parent *node, name string) (*node, error) {
	return t.find(ctx, parent.Options.Options, parent, name)
}

// findKnown is the finder that trusts any earlier listing, however old.
func (t *Tree) findKnown(ctx context.Context, parent *node, name string) (*node, error) {
	return t.find(ctx, parent.anyAge(), parent, name)
}

// find takes a name as written and then decoded, so that year%3D2024 names the folder
// year=2024 without looking like a partition to a client.
func (t *Tree) find(ctx context.Context, options table.Options, parent *node, name string) (*node, error) {
	for _, spelling := range spellings(name) {
		if child, err := t.findExact(ctx, options, parent, spelling); child != nil || err != nil {
			return child, err
		}
	}
	return nil, nil
}

// spellings returns what a segment may stand for. The real name may hold escapes of its
// own, as city=New%20York does, so its first sign alone is decoded first.
func spellings(segment string) []string {
	key, value, escaped := strings.Cut(strings.Replace(segment, "%3d", "%3D", 1), "%3D")
	if !escaped {
		return slices.Compact([]string{segment, grammar.Unescape(segment)})
	}
	return slices.Compact([]string{segment, key + "=" + value, grammar.Unescape(segment)})
}

func (t *Tree) findExact(ctx context.Context, options table.Options, parent *node, name string) (*node, error) {
	if attached := t.attached[name]; attached != nil && len(parent.path) == 0 {
		child := *attached
		return &child, nil
	}
	if err := parent.load(ctx, options); err != nil || parent.entry == nil || parent.isTable() {
		return nil, err
	}
	entry, err := parent.entry.Find(ctx, name, options)
	if err != nil || entry == nil {
		return nil, err
	}
	if entry.Info().Unlisted && (t.shared || isOutput(name)) {
		return nil, nil
	}
	return &node{path: append(slices.Clip(parent.path), name), entry: entry, Options: t.optionsFor(parent, entry)}, nil
}
