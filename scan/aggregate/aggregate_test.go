package aggregate

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order"
	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

// group groups a table by its first columns.
func group(t *testing.T, table *rowtest.Table, keyCount int, calls []Call, usePartitions bool) scan.Plan {
	t.Helper()
	keys := make([]expr.Expr, keyCount)
	for i := range keys {
		keys[i] = table.Column(i)
	}
	plan, err := Group(table.Plan(), make([]string, keyCount), keys, calls, Options{UsePartitions: usePartitions, UseStatistics: true})
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// randomCall returns a call that the model can work out.
func randomCall(r *rand.Rand, table *rowtest.Table) Call {
	for {
		call := Call{Func: Func(r.IntN(int(StringAgg) + 1)), Arg: table.Column(r.IntN(4)), Separator: ", "}
		if call.Func == Corr || call.Func == ArgMin || call.Func == ArgMax {
			call.Second = table.Column(r.IntN(4))
		}
		if call.Func == QuantileCont || call.Func == QuantileDisc {
			call.Fraction = float64(r.IntN(17)-8) / 8
		}
		if r.IntN(4) == 0 {
			call.Filter = expr.Not(expr.IsNull(table.Column(r.IntN(4))))
		}
		field, err := call.Field()
		takesWide := slices.ContainsFunc(call.Exprs(), func(e expr.Expr) bool { return e.Type().Kind == vector.Decimal })
		switch {
		case err != nil:
		case takesWide && call.Func > CountDistinct && (field.Type.Kind == vector.Float || call.interpolates()):
		case call.Func == StringAgg && !call.Arg.Type().IsText():
		default:
			return call
		}
	}
}

// agree allows for the model's rounding in variances and correlations.
func agree(calls []Call, got, want []any) bool {
	for i := range got {
		x, _ := got[i].(float64)
		y, isFloat := want[i].(float64)
		call := i - (len(got) - len(calls))
		rounded := isFloat && call >= 0 && StddevSamp <= calls[call].Func && calls[call].Func <= Corr
		if rowtest.Compare(got[i], want[i]) != 0 && (!rounded || !(math.Abs(x-y) <= 1e-14*math.Abs(y)+1e-25)) {
			return false
		}
	}
	return true
}

func TestGroupsMatchNaiveModelOnAnyPlanThreadsAndMemory(t *testing.T) {
	for seed := range uint64(300) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 5))
			table := &rowtest.Table{}
			for range 4 {
				table.Types = append(table.Types, rowtest.RandomType(r))
			}
			rows, keyCount := rowtest.RandomRows(r, table.Types, r.IntN(1<<r.IntN(12))), r.IntN(3)
			if r.IntN(2) == 0 { // many parts then have one key
				slices.SortStableFunc(rows, func(a, b []any) int { return rowtest.Compare(a[:keyCount], b[:keyCount]) })
			}
			table.Parts = slices.Collect(slices.Chunk(rows, 1+len(rows)/(1+r.IntN(30))))
			var calls []Call
			for range 1 + r.IntN(4) {
				calls = append(calls, randomCall(r, table))
			}
			got := rowtest.MustRead(t, rowtest.NewEnv(t, 1, 1<<30), group(t, table, keyCount, calls, true))
			rowtest.Match(t, got, naiveGroup(table, keyCount, calls), func(a, b []any) bool { return agree(calls, a, b) })
			table.Parts = slices.Collect(slices.Chunk(rows, 1+len(rows)/(1+r.IntN(30))))
			again := rowtest.MustRead(t, rowtest.NewEnv(t, 4, 1<<10), group(t, table, keyCount, calls, false))
			rowtest.Match(t, again, got, rowtest.Identical)

			// Filtered groups keep their order, even without their keys.
			plan := group(t, table, keyCount, calls, true)
			last := len(plan.Fields()) - 1
			known := scan.Where(plan, expr.Not(expr.IsNull(scan.ColumnsOf(plan.Fields())[last]))).Project([]int{last})
			var want [][]any
			for _, row := range got {
				if row[last] != nil {
					want = append(want, row[last:])
				}
			}
			rowtest.Match(t, rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<20), known), want, rowtest.Identical)
		})
	}
}

func TestLongRunsOfOneKeyAddUpAsSingleRowsDo(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 6))
			table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type, vector.Float64Type, rowtest.RandomType(r), rowtest.RandomType(r)}}
			rows, key := rowtest.RandomRows(r, table.Types, 5000), int64(0)
			for _, row := range rows {
				if r.IntN(2*shortestRun) == 0 {
					key = r.Int64N(6)
				}
				row[0] = key
			}
			var calls []Call
			for range 6 {
				calls = append(calls, randomCall(r, table))
			}
			inPartsOf := func(size int) [][]any {
				table.Parts = slices.Collect(slices.Chunk(rows, size))
				return rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<30), group(t, table, 1, calls, false))
			}
			rowtest.Match(t, inPartsOf(len(rows)/2), inPartsOf(shortestRun-1), rowtest.Identical)
		})
	}
}

// Keys are many and states are large, so most rows are deferred unless memory is too small for that.
func TestDeferredRowsAddUpAsOthersDo(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 7))
			table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type, rowtest.RandomType(r), rowtest.RandomType(r), vector.Float64Type}}
			rows := slices.Repeat(rowtest.RandomRows(r, table.Types, 500), 48)
			for i := range rows {
				rows[i] = slices.Clone(rows[i])
				rows[i][0] = []int64{int64(i), r.Int64N(10), 20_000 + r.Int64N(100)}[vector.Bit(i%5 == 0)+vector.Bit(i%10 == 0 && i > 20_000)]
			}
			table.Parts = slices.Collect(slices.Chunk(rows, 5000))
			calls := []Call{{Func: Corr, Arg: table.Column(0), Second: table.Column(3)}}
			for len(calls) < 5 {
				call := randomCall(r, table)
				keepsRows := Median <= call.Func && call.Func <= QuantileDisc || call.Func > Corr
				if storage := call.Arg.Type().Storage(); !keepsRows && storage != vector.Strings && storage != vector.Nested {
					calls = append(calls, call)
				}
			}
			plan := group(t, table, 1+r.IntN(2), calls, false)
			rowtest.Match(t, rowtest.MustRead(t, rowtest.NewEnv(t, 1, 1<<30), plan), rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<20), plan), rowtest.Identical)
		})
	}
}

func TestManyGroupsSpillIntoFullParts(t *testing.T) {
	const groups = order.PartRows + 100
	rows := make([][]any, 2*groups)
	for i := range rows {
		rows[i] = []any{int64(i % groups), int64(i / groups)}
	}
	table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type, vector.Int64Type}, Parts: slices.Collect(slices.Chunk(rows, 40_000))}
	plan := group(t, table, 1, []Call{{Func: CountAll}, {Func: CountDistinct, Arg: table.Column(1)}, {Func: Max, Arg: table.Column(1)}}, true)
	want := make([][]any, groups)
	for i := range want {
		want[i] = []any{int64(i), int64(2), int64(2), int64(1)}
	}
	rowtest.Match(t, rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<20), plan), want, slices.Equal)
}

// The keys gain values with each part, until their combinations are too many to number.
func TestKeysThatKeepGainingValues(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 14))
	table := &rowtest.Table{Types: []*vector.Type{vector.StringType, vector.Int64Type}}
	for part := range 24 {
		rows, values := make([][]any, 1000), 1<<(part/2)
		for i := range rows {
			n := r.IntN(values)
			rows[i] = []any{strings.Repeat("\x00", n%20) + fmt.Sprint(n/20), r.Int64N(int64(values))}
		}
		table.Parts = append(table.Parts, rows)
	}
	calls := []Call{{Func: CountAll}}
	want := naiveGroup(table, 2, calls)
	for _, memory := range []int64{1 << 30, 1 << 10} {
		rowtest.Match(t, rowtest.MustRead(t, rowtest.NewEnv(t, 1, memory), group(t, table, 2, calls, false)), want, rowtest.Identical)
	}
}

func TestResultTypes(t *testing.T) {
	for _, c := range []struct {
		f    Func
		arg  *vector.Type
		want string
	}{
		{Sum, vector.Int32Type, "decimal(38,0)"},
		{Sum, vector.BoolType, "decimal(38,0)"},
		{Sum, vector.DecimalType(15, 2), "decimal(38,2)"},
		{Sum, vector.Float32Type, "float64"},
		{Avg, vector.DecimalType(15, 2), "float64"},
		{Max, vector.DateType, "date"},
		{CountDistinct, vector.StringType, "int64"},
		{Sum, vector.StringType, "sum needs a number, but x has the type string; if it holds numbers, use sum(cast(x as double))"},
		{Avg, vector.DateType, "avg needs a number, but x has the type date"},
		{Sum, vector.DecimalType(50, 0), "sum(x) takes decimals of up to 38 digits"},
		{Min, &vector.Type{Kind: vector.Interval}, "min is not supported on intervals"},
	} {
		field, err := Call{Func: c.f, Arg: &expr.Column{Field: vector.Field{Name: "x", Type: c.arg}}}.Field()
		got := fmt.Sprint(field.Type)
		if err != nil {
			got = err.Error()
		}
		if !strings.HasPrefix(got, c.want) {
			t.Errorf("%s of %s: %s, want %s", c.f, c.arg, got, c.want)
		}
	}
}
