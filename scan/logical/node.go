// Package logical says what a view computes, as a tree of plain nodes, and decides where
// in that tree the work is done.
//
//	steps ─► Node ─► Rewrite ─► Build ─► scan.Plan
//
// Columns are referred to by id: in this package the Index of an expr.Column is a number
// that is unique in the whole tree, not a position. So a node can move, and a column can
// be dropped, with no other node changed. Build turns ids into positions.
//
// Each rewrite is a pure function in a file of its own. It gives a tree with the same rows
// in the same order, which fails only where the original would.
package logical

import (
	"slices"

	"prunefs/scan"
	"prunefs/scan/aggregate"
	"prunefs/scan/expr"
	"prunefs/scan/order"
)

// Node is one operation on rows. It never changes once made, so trees may share it.
type Node interface {
	// Columns are those that the node gives, each with its id and no Path.
	Columns() []*expr.Column
	// String describes the node, without its inputs, on one line.
	String() string

	// inputs returns a copy of the node, and the addresses of that copy's inputs.
	inputs() (Node, []*Node)
}

// Scan reads a table.
type Scan struct {
	Name   string
	Source scan.Plan
	// FirstID is the id of the source's first field. The others follow in order.
	FirstID int
	// Outputs are the fields that are read. Filters may use any field of the source.
	Outputs []*expr.Column
	// TakesFilters says that the source can skip data for a filter.
	TakesFilters bool
	Filters      []scan.Predicate
}

// Filter keeps the rows for which a predicate is true.
type Filter struct {
	Input     Node
	Predicate scan.Predicate
}

// Project computes Outputs[i] as Exprs[i], and gives no other columns.
type Project struct {
	Input   Node
	Outputs []*expr.Column
	Exprs   []expr.Expr
}

// Aggregate gives a row for each distinct value of the Keys, in their order, or one row
// if there are none. Outputs has a column for each key and then for each call.
type Aggregate struct {
	Input   Node
	Keys    []expr.Expr
	Calls   []aggregate.Call
	Outputs []*expr.Column
	Options aggregate.Options
}

// Range is a run of rows: at most Limit of them, or all if that is scan.Unknown, after
// the first Offset.
type Range struct{ Offset, Limit int64 }

// All is the Range of every row.
func All() Range { return Range{Limit: scan.Unknown} }

// Sort orders rows stably, and keeps a Range of them.
type Sort struct {
	Input Node
	Keys  []order.Key
	Range
	// UseStatistics lets a limited sort skip the data whose bounds are beyond its rows.
	UseStatistics bool
}

// Limit keeps a Range of the rows.
type Limit struct {
	Input Node
	Range
}

// LimitPerKey sorts the rows by Order, if that is set, and then keeps a Range of those
// that have each value of the Keys.
type LimitPerKey struct {
	Input Node
	Keys  []expr.Expr
	Order []order.Key
	Range
}

// Sample keeps some of the rows. Which ones depends only on how many there are.
type Sample struct {
	Input Node
	Size  scan.SampleSize
}

// Unnest repeats each row for each element of a list, or entry of a map, and adds that
// as the column Element.
type Unnest struct {
	Input      Node
	Collection expr.Expr
	Element    *expr.Column
}

// Join repeats each left row for each right row that has equal keys, and adds some of the
// right columns. An Outer join keeps a left row that has no match, with nulls.
type Join struct {
	Left, Right Node
	Keys        []JoinKey
	Added       []*expr.Column
	Outer       bool
	// Prune lets the keys of the right side skip data on the left.
	Prune bool
	// Identity is equal for two joins only if their right sides have the same rows.
	Identity string
}

// JoinKey is one equality of a join.
type JoinKey struct {
	// Left and Right have one type.
	Left, Right expr.Expr
	// Subject is what the right side's keys filter. It is Left, but an integer is left in
	// its own type, for which bloom filters can answer.
	Subject expr.Expr
}

// Columns implements Node.
func (n *Scan) Columns() []*expr.Column { return n.Outputs }

// Columns implements Node.
func (n *Filter) Columns() []*expr.Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Project) Columns() []*expr.Column { return n.Outputs }

// Columns implements Node.
func (n *Aggregate) Columns() []*expr.Column { return n.Outputs }

// Columns implements Node.
func (n *Sort) Columns() []*expr.Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Limit) Columns() []*expr.Column { return n.Input.Columns() }

// Columns implements Node.
func (n *LimitPerKey) Columns() []*expr.Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Sample) Columns() []*expr.Column { return n.Input.Columns() }

// Columns implements Node.
func (n *Unnest) Columns() []*expr.Column { return append(slices.Clip(n.Input.Columns()), n.Element) }

// Columns implements Node.
func (n *Join) Columns() []*expr.Column { return slices.Concat(n.Left.Columns(), n.Added) }

func (n Scan) inputs() (Node, []*Node)        { return &n, nil }
func (n Filter) inputs() (Node, []*Node)      { return &n, []*Node{&n.Input} }
func (n Project) inputs() (Node, []*Node)     { return &n, []*Node{&n.Input} }
func (n Aggregate) inputs() (Node, []*Node)   { return &n, []*Node{&n.Input} }
func (n Sort) inputs() (Node, []*Node)        { return &n, []*Node{&n.Input} }
func (n Limit) inputs() (Node, []*Node)       { return &n, []*Node{&n.Input} }
func (n LimitPerKey) inputs() (Node, []*Node) { return &n, []*Node{&n.Input} }
func (n Sample) inputs() (Node, []*Node)      { return &n, []*Node{&n.Input} }
func (n Unnest) inputs() (Node, []*Node)      { return &n, []*Node{&n.Input} }
func (n Join) inputs() (Node, []*Node)        { return &n, []*Node{&n.Left, &n.Right} }
