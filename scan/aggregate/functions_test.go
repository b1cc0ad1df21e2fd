package aggregate

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan/order/rowtest"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// The wanted values are DuckDB's, but for the spread of numbers that are not finite, which it refuses.
func TestEdgesOfFunctions(t *testing.T) {
	ints := func(values ...int64) (all []any) {
		for _, n := range values {
			all = append(all, n)
		}
		return all
	}
	var hundred []any
	for n := range int64(100) {
		hundred = append(hundred, n+1)
	}
	money, wide := vector.DecimalType(3, 2), vector.DecimalType(30, 2)
	for _, c := range []struct {
		f        Func
		fraction float64
		t        *vector.Type
		values   []any
		want     string
	}{
		{Median, 0, money, ints(101, 104), "1.02"},
		{Median, 0, money, ints(-101, -104), "-1.03"},
		{QuantileCont, 0.9, money, ints(-5, 0), "-0.01"},
		{QuantileCont, -0.3, money, ints(101, 105), "1.04"},
		{Median, 0, wide, []any{big.NewInt(-101), big.NewInt(-104)}, "-1.02"},
		{Median, 0, vector.Float32Type, []any{float64(float32(1.1)), float64(float32(1.7))}, "1.4000001"},
		{QuantileCont, 0.3, vector.Float64Type, []any{0.1, 0.1}, "0.09999999999999999"},
		{QuantileCont, 0.2, vector.Float64Type, []any{0.0, 1.0, 1e18, 1e18, 1e18, 1e18}, "1.0"}, // 5 × 0.2 must round to 1
		{Median, 0, vector.DateType, ints(0, 1), "1970-01-01T12:00:00"},
		{Median, 0, vector.TimestampType(vector.Millis, false), ints(0, 1), "1970-01-01T00:00:00.0005"},
		{Median, 0, vector.StringType, []any{"b", "a"}, "a"},
		{QuantileDisc, 0.07, vector.Int64Type, hundred, "7"},
		{VarSamp, 0, vector.Int64Type, ints(1e15+1, 1e15+2, 1e15+3, 1e15+4), "1.6666666666666667"},
		{StddevPop, 0, vector.Float64Type, []any{0.1, 0.1, 0.1}, "0.0"},
		{StddevSamp, 0, money, ints(100, 300, 200), "1.0"},
		{VarSamp, 0, vector.Int64Type, ints(1), ""},
		{VarPop, 0, vector.Float64Type, []any{1.0, math.Inf(1)}, "NaN"},
		{BoolAnd, 0, vector.BoolType, []any{int64(1), nil, int64(0)}, "false"},
		{BoolOr, 0, vector.BoolType, []any{int64(0), nil, int64(1)}, "true"},
		{BoolOr, 0, vector.NullType, []any{nil}, ""},
		{StringAgg, 0, vector.Int64Type, []any{int64(2), nil, int64(1)}, "2+1"},
	} {
		table := &rowtest.Table{Types: []*vector.Type{c.t}}
		for _, value := range c.values {
			table.Parts = append(table.Parts, [][]any{{value}})
		}
		call := Call{Func: c.f, Arg: table.Column(0), Fraction: c.fraction, Separator: "+"}
		plan := group(t, table, 0, []Call{call}, true)
		value := rowtest.Value(rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<30), plan)[0][0])
		if got := string(text.Append(nil, plan.Fields()[0].Type, value)); !strings.EqualFold(got, c.want) {
			t.Errorf("%s of the %s values %v is %q, want %q", call, c.t, c.values, got, c.want)
		}
	}
}

func TestAGroupLargerThanMemory(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 9))
	rows := make([][]any, 100_000)
	for i := range rows { // one large group among small ones
		rows[i] = []any{int64(i) * int64(vector.Bit(i%50 == 0)), r.NormFloat64(), "some text"}
	}
	table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type, vector.Float64Type, vector.StringType}, Parts: slices.Collect(slices.Chunk(rows, 30_000))}
	calls := []Call{{Func: Median, Arg: table.Column(1)}, {Func: QuantileDisc, Arg: table.Column(1), Fraction: 0.125}}
	got := rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<20), group(t, table, 1, calls, true))
	rowtest.Match(t, got, naiveGroup(table, 1, calls), rowtest.Identical)

	_, err := rowtest.Read(t.Context(), rowtest.NewEnv(t, 2, 1<<20), group(t, table, 1, []Call{{Func: StringAgg, Arg: table.Column(2)}}, true))
	if err == nil || !strings.Contains(err.Error(), "string_agg") || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("a text that is larger than memory: %v", err)
	}
}
