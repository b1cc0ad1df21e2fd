package route

import (
	"context"
	"maps"
	"path"
	"slices"
	"strings"

	"prunefs/scan/table"
	"prunefs/views/grammar"
)

// Root is what a mount shows. It never changes: a mount that does gets a new one.
type Root struct {
	// Source is the root itself, and Attached the tables that are added to it by name.
	Source   Node
	Attached map[string]Node
	// Named has the paths of the named views.
	Named map[string][]string
	// Overrides replaces the Options at and below a path, such as "sales/orders".
	Overrides map[string]Options
	// Shared hides a source's unlisted entries, since other users can read the tree.
	Shared bool

	// Steps has the word of each step, and IsFile knows the names of the output files.
	Steps  map[string]Shape
	IsFile func(name string) bool
}

// Names returns the tables, folders and named views in a loaded node.
func (r *Root) Names(ctx context.Context, n *Node, age Age) ([]string, error) {
	var names []string
	if len(n.Path) == 0 {
		names = slices.AppendSeq(slices.Collect(maps.Keys(r.Attached)), maps.Keys(r.Named))
		slices.Sort(names)
	}
	if n.Entry == nil || n.IsTable() {
		return names, nil
	}
	listed, err := n.Entry.Names(ctx, n.optionsAt(age))
	if err != nil {
		return nil, err
	}
	own := len(names)
	for _, name := range listed {
		if !slices.Contains(names[:own], name) {
			names = append(names, name)
		}
	}
	return names, nil
}

// find returns the real entry that a segment names inside a node, or nil.
func (r *Root) find(ctx context.Context, parent *Node, segment string, age Age) (*Node, error) {
	for _, name := range spellings(segment) {
		if child, err := r.findExact(ctx, parent, name, age); child != nil || err != nil {
			return child, err
		}
	}
	return nil, nil
}

// spellings returns what a segment may stand for: itself, and then its decoded form, so
// that year%3D2024 names the folder year=2024 without looking like a partition to a client.
// The real name may hold escapes of its own, as city=New%20York does, so its first sign
// alone is decoded first.
func spellings(segment string) []string {
	key, value, escaped := strings.Cut(strings.Replace(segment, "%3d", "%3D", 1), "%3D")
	if !escaped {
		return slices.Compact([]string{segment, grammar.Unescape(segment)})
	}
	return slices.Compact([]string{segment, key + "=" + value, grammar.Unescape(segment)})
}

func (r *Root) findExact(ctx context.Context, parent *Node, name string, age Age) (*Node, error) {
	if attached, ok := r.Attached[name]; ok && len(parent.Path) == 0 {
		return &attached, nil
	}
	if err := parent.Load(ctx, age); err != nil || parent.Entry == nil || parent.IsTable() {
		return nil, err
	}
	entry, err := parent.Entry.Find(ctx, name, parent.optionsAt(age))
	if err != nil || entry == nil {
		return nil, err
	}
	if entry.Info().Unlisted && (r.Shared || r.IsFile(name)) {
		return nil, nil
	}
	return &Node{Path: append(slices.Clip(parent.Path), name), Entry: entry, Options: r.optionsOf(entry, parent)}, nil
}

// optionsOf returns an entry's override, under any spelling of its name, or else its parent's options.
func (r *Root) optionsOf(entry table.Entry, parent *Node) Options {
	if len(r.Overrides) > 0 {
		for _, name := range entry.Info().Names {
			if options, ok := r.Overrides[path.Join(path.Join(parent.Path...), name)]; ok {
				return options
			}
		}
	}
	return parent.Options
}
