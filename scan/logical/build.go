package logical

import (
	"fmt"
	"slices"

	"prunefs/scan"
	"prunefs/scan/aggregate"
	"prunefs/scan/expr"
	"prunefs/scan/join"
	"prunefs/scan/order"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Build returns the physical plan of some columns of a tree, with an operator for each
// node just where it stands. It fails for a type that an operator does not take.
func Build(n Node, wanted []*expr.Column) (scan.Plan, error) {
	plan, err := build(n)
	if err != nil {
		return nil, err
	}
	at := positionsOf(n)
	return plan.Project(mapAll(wanted, func(c *expr.Column) int { return at[c.Index] })), nil
}

// positions maps the ids of a node's columns to their positions in its physical plan.
type positions map[int]int

func positionsOf(n Node) positions {
	at := positions{}
	for i, c := range n.Columns() {
		at[c.Index] = i
	}
	return at
}

func (at positions) restate(e expr.Expr) expr.Expr {
	return expr.Replace(e, func(c *expr.Column) expr.Expr {
		return &expr.Column{Index: at[c.Index], Path: c.Path, Field: c.Field}
	})
}

func (at positions) restateKeys(keys []order.Key) []order.Key {
	return mapAll(keys, func(key order.Key) order.Key {
		return order.Key{Expr: at.restate(key.Expr), Descending: key.Descending}
	})
}

// build returns a plan whose fields are the node's Columns.
func build(n Node) (scan.Plan, error) {
	_, inputs := n.inputs()
	if len(inputs) == 0 {
		return buildScan(n.(*Scan)), nil
	}
	input, err := build(*inputs[0])
	if err != nil {
		return nil, err
	}
	at := positionsOf(*inputs[0])
	switch n := n.(type) {
	case *Filter:
		return scan.Where(input, at.restate(n.Predicate.Expr)), nil
	case *Project:
		return scan.Project(input, mapAll(n.Outputs, (*expr.Column).String), mapAll(n.Exprs, at.restate)), nil
	case *Aggregate:
		calls := mapAll(n.Calls, func(call aggregate.Call) aggregate.Call { return call.Map(at.restate) })
		names := mapAll(n.Outputs[:len(n.Keys)], (*expr.Column).String)
		return aggregate.Group(input, names, mapAll(n.Keys, at.restate), calls, n.Options)
	case *Sort:
		if n.Range == All() {
			return order.Sort(input, at.restateKeys(n.Keys))
		}
		return order.Top(input, at.restateKeys(n.Keys), n.Offset, n.Limit, n.UseStatistics)
	case *Limit:
		return scan.Slice(input, n.Offset, n.Limit), nil
	case *LimitPerKey:
		return order.PerKey(input, mapAll(n.Keys, at.restate), at.restateKeys(n.Order), n.Offset, n.Limit)
	case *Sample:
		return scan.Sample(input, n.Size), nil
	case *Unnest:
		return join.Unnest(input, at.restate(n.Collection), n.Element.Field), nil
	case *Join:
		return buildJoin(n, input, at)
	}
	return nil, fmt.Errorf("no operator for %T", n)
}

func buildScan(n *Scan) scan.Plan {
	plan := n.Source
	for _, filter := range n.Filters {
		filter.Expr = expr.Replace(filter.Expr, func(c *expr.Column) expr.Expr {
			return &expr.Column{Index: c.Index - n.FirstID, Path: c.Path, Field: c.Field}
		})
		plan = scan.Filter(plan, filter)
	}
	return plan.Project(mapAll(n.Outputs, func(c *expr.Column) int { return c.Index - n.FirstID }))
}

func buildJoin(n *Join, left scan.Plan, at positions) (scan.Plan, error) {
	right, err := build(n.Right)
	if err != nil {
		return nil, err
	}
	atRight := positionsOf(n.Right)
	spec := join.Spec{Left: left, Right: right, Outer: n.Outer, Identity: n.Identity}
	for _, key := range n.Keys {
		spec.LeftKeys = append(spec.LeftKeys, at.restate(key.Left))
		spec.RightKeys = append(spec.RightKeys, atRight.restate(key.Right))
	}
	for _, c := range n.Added {
		spec.Added = append(spec.Added, &expr.Column{Index: atRight[c.Index], Field: c.Field})
	}
	// The right side may have had filters pushed into it, and columns dropped.
	spec.Identity += fmt.Sprint(scan.IndexesOf(n.Added))
	if n.Prune && !n.Outer {
		spec.Narrow = func(values []*vector.Vector) (scan.Plan, error) { return narrowedLeft(n, values) }
	}
	return join.New(spec), nil
}

// narrowedLeft returns the left side of a join, less the rows whose keys are not among
// those that the right side turned out to have.
func narrowedLeft(n *Join, values []*vector.Vector) (scan.Plan, error) {
	left := n.Left
	for i, key := range n.Keys {
		among, err := keyFilter(key.Subject, values[i])
		if err != nil {
			return nil, err
		}
		left = sink(left, scan.Predicate{Expr: among, Prune: true})
	}
	return build(left)
}

// maxListedKeyBytes is the size of the most keys that a filter lists one by one. The filter
// lasts as long as the view's result, and is not in any share of the memory.
const maxListedKeyBytes = 4 << 20

// keyFilter returns a filter that passes all the keys. If they are many, it passes whatever
// lies between the least and the greatest.
func keyFilter(subject expr.Expr, keys *vector.Vector) (expr.Expr, error) {
	if keys.Size(0, keys.Len) <= maxListedKeyBytes {
		return expr.Zone{}.InVector(subject, keys)
	}
	least, greatest := extremes(keys)
	from, err := expr.Compare(expr.Ge, subject, expr.Literal(keys.Type, least))
	if err != nil {
		return nil, err
	}
	to, err := expr.Compare(expr.Le, subject, expr.Literal(keys.Type, greatest))
	if err != nil {
		return nil, err
	}
	return expr.And(from, to), nil
}

// extremes returns the least and the greatest of some flat keys, which are null if all are.
func extremes(keys *vector.Vector) (least, greatest vector.Value) {
	if keys.Type.Storage() == vector.Ints && !slices.Contains(keys.Nulls, true) {
		least.Int, greatest.Int = simd.Range(keys.Ints)
		return least, greatest
	}
	least.Null, greatest.Null = true, true
	for i := range keys.Len {
		switch key := keys.Value(i); {
		case key.Null:
		case least.Null:
			least, greatest = key, key
		case vector.Compare(keys.Type, key, least) < 0:
			least = key
		case vector.Compare(keys.Type, key, greatest) > 0:
			greatest = key
		}
	}
	return least, greatest
}
