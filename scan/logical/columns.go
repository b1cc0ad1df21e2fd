package logical

import (
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// pruneColumns drops the columns that are not wanted in the end, nor used on the way.
func pruneColumns(n Node, wanted []*expr.Column) Node {
	used := idSet{}
	for _, c := range wanted {
		used[c.Index] = true
	}
	return used.prune(n)
}

// idSet holds the columns that the nodes above some point use. Ids are unique, so one set
// serves the whole walk down a tree.
type idSet map[int]bool

func (used idSet) prune(n Node) Node {
	n, inputs := n.inputs()
	switch n := n.(type) {
	case *Scan:
		n.Outputs = vector.Pick(nil, n.Outputs, used.among(n.Outputs))
	case *Filter:
		used.add(n.Predicate.Expr)
	case *Project:
		kept := used.among(n.Outputs)
		n.Outputs, n.Exprs = vector.Pick(nil, n.Outputs, kept), vector.Pick(nil, n.Exprs, kept)
		used.add(n.Exprs...)
	case *Aggregate:
		used.pruneCalls(n)
	case *Sort:
		used.add(sortExprs(n.Keys)...)
	case *LimitPerKey:
		used.add(n.Keys...)
		used.add(sortExprs(n.Order)...)
	case *Unnest:
		used.add(n.Collection)
	case *Join:
		n.Added = vector.Pick(nil, n.Added, used.among(n.Added))
		for _, key := range n.Keys {
			used.add(key.Left, key.Right)
		}
	}
	for _, input := range inputs {
		*input = used.prune(*input)
	}
	return n
}

// pruneCalls keeps all the keys, since they make the groups.
func (used idSet) pruneCalls(n *Aggregate) {
	keys, results := n.Outputs[:len(n.Keys):len(n.Keys)], n.Outputs[len(n.Keys):]
	kept := used.among(results)
	if len(keys)+len(kept) == 0 && len(results) > 0 {
		kept = []int{0} // an aggregate needs a column
	}
	n.Outputs, n.Calls = append(keys, vector.Pick(nil, results, kept)...), vector.Pick(nil, n.Calls, kept)
	used.add(n.Keys...)
	for _, call := range n.Calls {
		used.add(call.Exprs()...)
	}
}

func (used idSet) add(exprs ...expr.Expr) {
	for _, e := range exprs {
		for _, c := range expr.Columns(e) {
			used[c.Index] = true
		}
	}
}

// among returns the positions of the used columns.
func (used idSet) among(columns []*expr.Column) (positions []int) {
	for i, c := range columns {
		if used[c.Index] {
			positions = append(positions, i)
		}
	}
	return positions
}
