package filescan

import (
	"fmt"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// defaultSelectivity is the share of rows taken to pass a filter when nothing says otherwise.
const defaultSelectivity = 0.2

// pruneRange tries a filter of one column for values that are all in a range.
func pruneRange(e expr.Expr, low, high vector.Value) expr.PruneResult {
	return expr.Prune(e, func(*expr.Column) expr.Bounds {
		return expr.Bounds{Min: low, Max: high, HasMin: true, HasMax: true, NoNulls: true, NoNaN: true}
	})
}

// selectivity estimates the share of rows that pass a filter of one column, taking
// numbers to be spread evenly. It halves their range for as long as pruning is
// unsure, so it needs to know nothing of the filter.
func selectivity(e expr.Expr, t *vector.Type, b expr.Bounds) float64 {
	integer := t.Storage() == vector.Ints
	if !b.HasMin || !b.HasMax || !integer && t.Storage() != vector.Floats {
		return defaultSelectivity
	}
	type span struct {
		low, high vector.Value
		share     float64
	}
	const maxTries = 200
	queue, passing := []span{{b.Min, b.Max, 1}}, 0.0
	for tries := 0; len(queue) > 0; tries++ {
		s := queue[0]
		queue = queue[1:]
		switch result := pruneRange(e, s.low, s.high); {
		case result == expr.All:
			passing += s.share
		case result == expr.None:
		case tries >= maxTries || s.low == s.high:
			passing += s.share * defaultSelectivity
		case integer:
			width := uint64(s.high.Int - s.low.Int)
			middle := s.low.Int + int64(width/2)
			lower := s.share * (float64(width/2) + 1) / (float64(width) + 1)
			queue = append(queue, span{s.low, vector.Value{Int: middle}, lower}, span{vector.Value{Int: middle + 1}, s.high, s.share - lower})
		default:
			middle := vector.Value{Float: s.low.Float/2 + s.high.Float/2}
			queue = append(queue, span{s.low, middle, s.share / 2}, span{middle, s.high, s.share / 2})
		}
	}
	return passing
}

// overlap gathers why a filter of one column could not skip row groups.
type overlap struct {
	previous    expr.Bounds
	overlapping int64 // those whose range cuts into that of the one before
	narrowable  bool  // a narrower range would have settled the filter
	onlyNaN     int64 // those kept only because they may hold NaN
}

func (o *overlap) add(e expr.Expr, t *vector.Type, b expr.Bounds) {
	if !b.HasMin || !b.HasMax {
		return
	}
	if p := o.previous; p.HasMin && vector.Compare(t, b.Min, p.Max) < 0 && vector.Compare(t, p.Min, b.Max) < 0 {
		o.overlapping++
	}
	o.previous = b
	o.narrowable = o.narrowable || pruneRange(e, b.Min, b.Min) != expr.Maybe
	if !b.NoNaN && pruneRange(e, b.Min, b.Max) == expr.None {
		o.onlyNaN++
	}
}

func (o *overlap) hint(column string, rowGroups int64) string {
	switch {
	case 2*o.onlyNaN > rowGroups:
		return fmt.Sprintf("%d of %d row groups may hold a NaN in %s, which is above every number; "+
			"an upper bound such as where/%[3]s.lt.inf would skip them", o.onlyNaN, rowGroups, column)
	case o.narrowable && o.overlapping > 0 && 2*(o.overlapping+1) > rowGroups:
		return fmt.Sprintf("the ranges of %s overlap in %d of %d row groups, so its filter cannot skip them; "+
			"it could in a copy sorted by %[1]s (order/%[1]s/data.parquet)", column, o.overlapping+1, rowGroups)
	}
	return ""
}
