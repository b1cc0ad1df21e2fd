package logical

import (
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
)

// PushFilters moves each term of each filter as far down as the rows stay the same, so
// that those which reach a scan can skip data.
//
// A term that can fail, as by an overflow, must see no row that it would not have seen
// where it was written. So it never moves below anything that drops rows.
func PushFilters(n Node) Node {
	if filter, ok := n.(*Filter); ok {
		return sink(PushFilters(filter.Input), filter.Predicate)
	}
	return mapInputs(n, PushFilters)
}

// sink returns the rows of n that pass a predicate.
func sink(n Node, predicate scan.Predicate) Node {
	n, inputs := n.inputs()
	if table, ok := n.(*Scan); ok && table.TakesFilters {
		table.Filters = append(slices.Clip(table.Filters), predicate)
		return table
	}
	var staying []expr.Expr
	moving := make([][]expr.Expr, len(inputs))
	for _, term := range expr.Conjuncts(predicate.Expr) {
		input, moved := below(n, term)
		if moved == nil || len(staying) > 0 && expr.CanFail(term) {
			staying = append(staying, term)
		} else {
			moving[input] = append(moving[input], moved)
		}
	}
	for i, terms := range moving {
		if len(terms) > 0 {
			*inputs[i] = sink(*inputs[i], scan.Predicate{Expr: expr.And(terms...), Prune: predicate.Prune})
		}
	}
	if len(staying) == 0 {
		return n
	}
	return &Filter{Input: n, Predicate: scan.Predicate{Expr: expr.And(staying...), Prune: predicate.Prune}}
}

// below restates a term for one input of a node, or returns nil if it must stay above.
// Nothing passes a limit or a sample, whose rows depend on all the others.
func below(n Node, term expr.Expr) (input int, moved expr.Expr) {
	safe := !expr.CanFail(term)
	switch n := n.(type) {
	case *Project:
		return 0, inline(term, n.Outputs, n.Exprs)
	case *Sort:
		if n.Range == All() {
			return 0, term
		}
	case *Filter:
		// This filter is as low as it can go, so passing it helps only to get further.
		if _, further := below(n.Input, term); safe && further != nil {
			return 0, term
		}
	case *Aggregate:
		// With no keys there is one row, even of no input.
		if len(n.Keys) > 0 && sameForEqualKeys(term) {
			return 0, inline(term, n.Outputs[:len(n.Keys)], n.Keys)
		}
	case *LimitPerKey:
		if safe && followsFromKeys(term, n.Keys) {
			return 0, term
		}
	case *Unnest:
		if safe && usesOnly(term, n.Input.Columns()) {
			return 0, term
		}
	case *Join:
		if (safe || n.Outer) && usesOnly(term, n.Left.Columns()) {
			return 0, term
		}
		// Below an outer join, a right row that fails would leave nulls in its place.
		if safe && !n.Outer && usesOnly(term, n.Added) {
			return 1, term
		}
	}
	return 0, nil
}

func usesOnly(term expr.Expr, columns []*expr.Column) bool {
	return !slices.ContainsFunc(expr.Columns(term), func(c *expr.Column) bool { return positionOf(columns, c.Index) < 0 })
}
