package aggregate

import (
	"fmt"
	"math"
	"testing"

	"prunefs/scan/expr"
	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

func TestExactBoundsNeedNoReading(t *testing.T) {
	table := &rowtest.Table{Types: []*vector.Type{vector.StringType, vector.Float64Type}}
	for _, c := range []struct {
		values        []any
		f             Func
		usePartitions bool
		want          string
		reads         int64
	}{
		{[]any{2.5, nil, -1.0}, Min, true, "-1", 0},
		{[]any{2.5, nil, -1.0}, Max, true, "2.5", 0},
		{[]any{2.5, nil, -1.0}, Count, true, "2", 0},
		{[]any{2.5, nil, -1.0}, CountAll, true, "3", 0},
		{[]any{2.5, nil, -1.0}, Max, false, "2.5", 1},
		{[]any{nil, nil}, Max, true, "<nil>", 0},
		{[]any{2.5, math.NaN()}, Min, true, "2.5", 0},
		{[]any{2.5, math.NaN()}, Max, true, "NaN", 1},
		{[]any{0.0, math.Copysign(0, -1)}, Min, true, "-0", 1},
	} {
		table.Parts = [][][]any{nil}
		for _, value := range c.values {
			table.Parts[0] = append(table.Parts[0], []any{"key", value})
		}
		rows := rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<30), group(t, table, 1, []Call{{Func: c.f, Arg: table.Column(1)}}, c.usePartitions))
		if got, reads := rowtest.Spell(rows[0][1]), table.Reads.Swap(0); got != c.want || reads != c.reads {
			t.Errorf("%s of %v is %s after %d reads, want %s after %d", c.f, c.values, got, reads, c.want, c.reads)
		}
	}
}

// Each case has bounds that are true, and that would give a wrong answer to a reader who
// overlooked the one thing that the case is named for.
func TestBoundsThatProveNothingAreNotBelieved(t *testing.T) {
	ints := func(least, greatest int64, change func(*expr.Bounds)) expr.Bounds {
		b := expr.Bounds{Min: vector.Value{Int: least}, Max: vector.Value{Int: greatest}, HasMin: true, HasMax: true, Exact: true, NoNulls: true}
		change(&b)
		return b
	}
	floats := func(least, greatest float64, noNaN bool) expr.Bounds {
		return ints(0, 0, func(b *expr.Bounds) { b.Min.Float, b.Max.Float, b.NoNaN = least, greatest, noNaN })
	}
	same := func(*expr.Bounds) {}
	list := &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: vector.Int64Type}}}
	for name, c := range map[string]struct {
		t      *vector.Type
		values []any
		bounds expr.Bounds
	}{
		"not exact":              {vector.Int64Type, []any{int64(2), int64(3)}, ints(1, 4, func(b *expr.Bounds) { b.Exact = false })},
		"one value, not exact":   {vector.Int64Type, []any{int64(2), int64(3)}, ints(1, 1, func(b *expr.Bounds) { b.Exact = false })},
		"no least":               {vector.Int64Type, []any{int64(-2), int64(0)}, ints(0, 0, func(b *expr.Bounds) { b.HasMin = false })},
		"no greatest":            {vector.Int64Type, []any{int64(0), int64(3)}, ints(0, 0, func(b *expr.Bounds) { b.HasMax = false })},
		"nulls not counted":      {vector.Int64Type, []any{int64(2), nil}, ints(2, 2, func(b *expr.Bounds) { b.NoNulls = false })},
		"two values":             {vector.Int64Type, []any{int64(2), int64(3)}, ints(2, 3, same)},
		"a dictionary of two":    {vector.Int64Type, []any{int64(2), int64(3)}, expr.Bounds{Values: rowtest.Vector(vector.Int64Type, []any{int64(2), int64(3)})}},
		"NaN left out":           {vector.Float64Type, []any{2.0, math.NaN()}, floats(2, 2, false)},
		"zeros of the same sign": {vector.Float64Type, []any{0.0, 0.0}, floats(math.Copysign(0, -1), math.Copysign(0, -1), true)},
		"bounds of a leaf":       {list, []any{[]any{int64(1)}, []any{}}, ints(1, 1, same)},
	} {
		table := &rowtest.Table{Types: []*vector.Type{c.t}, Parts: [][][]any{{{c.values[0]}, {c.values[1]}}}}
		table.Bounds = func(int, int) expr.Bounds { return c.bounds }
		for _, f := range []Func{CountAll, Count, Min, Max, CountDistinct, First} {
			for keyCount := range 2 {
				t.Run(fmt.Sprint(name, "/", f, "/", keyCount), func(t *testing.T) {
					calls := []Call{{Func: f, Arg: table.Column(0)}}
					got := rowtest.MustRead(t, rowtest.NewEnv(t, 1, 1<<30), group(t, table, keyCount, calls, true))
					rowtest.Match(t, got, naiveGroup(table, keyCount, calls), rowtest.Identical)
				})
			}
		}
	}
}

func TestBoundsDoNotCountAPartOfUnknownLength(t *testing.T) {
	part := [][]any{{int64(1)}, {int64(1)}}
	table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type}, Parts: [][][]any{part, part, part}}
	rows := rowtest.MustRead(t, rowtest.NewEnv(t, 1, 1<<30), group(t, table, 1, []Call{{Func: CountAll}}, true))
	if got, reads := fmt.Sprint(rows), table.Reads.Load(); got != "[[1 6]]" || reads != 1 {
		t.Errorf("%s after %d reads, want [[1 6]] after reading only the third part", got, reads)
	}
}

func TestOptionsTurnOffTrustInBounds(t *testing.T) {
	table := &rowtest.Table{Types: []*vector.Type{vector.StringType, vector.Int64Type}, Parts: [][][]any{{{"a", int64(1)}, {"a", nil}}}}
	lie := expr.ConstantBounds(vector.Value{Int: 9}, 2)
	for _, c := range []struct {
		options   Options
		partition string
		call      Func
		want      string
		reads     int64
	}{
		{Options{UsePartitions: true, UseStatistics: true}, "a", Max, "[[a 9]]", 0},
		{Options{UsePartitions: true}, "a", Max, "[[a 1]]", 1},
		{Options{UsePartitions: true}, "a", Count, "[[a 1]]", 1},
		{Options{UsePartitions: true}, "a", CountAll, "[[a 2]]", 0},
		{Options{UseStatistics: true}, "untrue", Max, "[[a 1]]", 1},
	} {
		table.Bounds = func(_, column int) expr.Bounds {
			return []expr.Bounds{{Values: vector.Of(vector.StringType, vector.Value{Text: c.partition})}, lie}[column]
		}
		plan, err := Group(table.Plan(), []string{"key"}, []expr.Expr{table.Column(0)}, []Call{{Func: c.call, Arg: table.Column(1)}}, c.options)
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprint(rowtest.MustRead(t, rowtest.NewEnv(t, 1, 1<<30), plan))
		if reads := table.Reads.Swap(0); got != c.want || reads != c.reads {
			t.Errorf("%s with %+v is %s after %d reads, want %s after %d", c.call, c.options, got, reads, c.want, c.reads)
		}
	}
}
