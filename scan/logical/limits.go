package logical

import (
	"math"
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
)

// pushLimits moves each limit below the projections under it, which then compute fewer
// rows, and into a sort, which then holds only the rows that it will give.
func pushLimits(n Node) Node {
	n = mapInputs(n, pushLimits)
	switch n := n.(type) {
	case *Limit:
		return limit(n.Input, n.Range)
	case *LimitPerKey:
		return limitPerKey(*n)
	}
	return n
}

func limit(n Node, rows Range) Node {
	switch n := n.(type) {
	case *Project:
		return mapInputs(n, func(input Node) Node { return limit(input, rows) })
	case *Sort:
		sort := *n
		sort.Range = n.then(rows)
		return &sort
	}
	return &Limit{Input: n, Range: rows}
}

// then returns the rows that are in the range next of those in r.
func (r Range) then(next Range) Range {
	skipped := min(next.Offset, math.MaxInt64-r.Offset)
	both := Range{Offset: r.Offset + skipped, Limit: next.Limit}
	if left := max(r.Limit-next.Offset, 0); r.Limit != scan.Unknown && (next.Limit == scan.Unknown || left < next.Limit) {
		both.Limit = left
	}
	return both
}

func limitPerKey(n LimitPerKey) Node {
	switch input := n.Input.(type) {
	case *Project:
		keys := mapAll(n.Keys, func(key expr.Expr) expr.Expr { return inline(key, input.Outputs, input.Exprs) })
		if n.Order == nil && !slices.Contains(keys, nil) {
			return mapInputs(input, func(rows Node) Node { return limitPerKey(LimitPerKey{Input: rows, Keys: keys, Range: n.Range}) })
		}
	case *Sort:
		if n.Order == nil && input.Range == All() {
			n.Input, n.Order = input.Input, input.Keys
		}
	}
	return &n
}
