package route

import (
	"context"
	"strings"

	"prunefs/metacache"
	"prunefs/scan/table"
)

// Options are the settings that may differ between tables.
type Options struct {
	table.Options
	// PushdownFilters says which filters may skip data. Empty means PushdownAll.
	PushdownFilters Pushdown
	// IgnorePartitionInfo turns off partition-aware aggregation.
	IgnorePartitionInfo bool
}

// Pushdown is a value of --pushdown-filters.
type Pushdown string

// The kinds of filter that may skip data.
const (
	PushdownAll      Pushdown = "all"
	PushdownConstant Pushdown = "constant_only"
	PushdownDynamic  Pushdown = "dynamic_only"
	PushdownNone     Pushdown = "none"
)

// Prunes reports whether a dynamic or a constant filter may skip data.
func (p Pushdown) Prunes(dynamic bool) bool {
	return p != PushdownNone && (p != PushdownConstant || !dynamic) && (p != PushdownDynamic || dynamic)
}

// Age says how old the listings may be by which names are looked up.
type Age uint8

// The ages.
const (
	// Fresh keeps each table's promise of freshness.
	Fresh Age = iota
	// AnyAge trusts whatever has been read before, and so seldom costs a request.
	AnyAge
)

// Node is a real entry of the tree: a table, a namespace, or a folder, which is both.
// Each walk has its own copy.
type Node struct {
	Path    []string    // from the root
	Entry   table.Entry // nil at the root of a mount with no source
	Options Options

	// Table is set by Load, unless the node is a namespace.
	Table  table.Table
	loaded bool
}

// Title names the node in messages.
func (n *Node) Title() string {
	if len(n.Path) > 0 {
		return strings.Join(n.Path, "/")
	}
	if names := n.Info().Names; len(names) > 0 {
		return names[len(names)-1]
	}
	return "the mount's root"
}

// Info describes the node's entry, if it has one.
func (n *Node) Info() table.EntryInfo {
	if n.Entry == nil {
		return table.EntryInfo{}
	}
	return n.Entry.Info()
}

// Traits are those of a loaded node's table, if it has one.
func (n *Node) Traits() table.Traits {
	if n.Table == nil {
		return table.Traits{}
	}
	return n.Table.Traits()
}

// IsTable reports whether a loaded node lists outputs and steps, as a folder does not.
func (n *Node) IsTable() bool { return n.Table != nil && !n.Traits().Folder }

// isNamespace reports whether the node is known to have no rows of its own.
func (n *Node) isNamespace() bool { return n.Entry == nil || n.loaded && n.Table == nil }

// Load learns what kind of table the node is. That may cost a listing, so it is put off
// until something inside the node is wanted.
func (n *Node) Load(ctx context.Context, age Age) (err error) {
	if n.loaded || n.Entry == nil {
		return nil
	}
	n.Table, err = n.Entry.Table(ctx, n.Title(), n.optionsAt(age))
	n.loaded = err == nil
	return err
}

func (n *Node) optionsAt(age Age) table.Options {
	options := n.Options.Options
	if age == AnyAge {
		options.Refresh, options.Pin = metacache.Forever, false
	}
	return options
}
