package aggregate

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

func summarise(t *testing.T, table *rowtest.Table, threads int, memory int64) [][]any {
	t.Helper()
	return rowtest.MustRead(t, rowtest.NewEnv(t, threads, memory), Summary(table.Plan(), nil))
}

func TestSummaryOfASmallTableIsExact(t *testing.T) {
	list := &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: vector.Int64Type}}}
	table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type, vector.StringType, vector.DateType, vector.DecimalType(30, 2), list}}
	table.Parts = [][][]any{
		{{int64(1), "b", int64(0), big.NewInt(-150), []any{}}, {nil, "a", int64(1), nil, nil}},
		{{int64(4), "b", nil, nil, []any{int64(1)}}},
	}
	want := `[c0 int64 2 1 2 1 4 2.5 2.1213203435596424 1.75 2.5 3.25]
[c1 string 3 0 2 a b <nil> <nil> <nil> <nil> <nil>]
[c2 date 2 1 2 1970-01-01 1970-01-02 <nil> <nil> 1970-01-01 1970-01-01 1970-01-02]
[c3 decimal(30,2) 1 2 1 -1.50 -1.50 -1.5 <nil> -1.5 -1.5 -1.5]
[c4 list<int64> 2 1 2 <nil> <nil> <nil> <nil> <nil> <nil> <nil>]
`
	var got strings.Builder
	for _, row := range summarise(t, table, 2, 1<<30) {
		fmt.Fprintln(&got, row)
	}
	if got.String() != want || table.Reads.Load() != 2 {
		t.Errorf("after %d reads of 2 parts:\n%swant\n%s", table.Reads.Load(), &got, want)
	}
	table.Parts = nil
	if got := fmt.Sprint(summarise(t, table, 2, 1<<30)[0]); got != "[c0 int64 0 0 0 <nil> <nil> <nil> <nil> <nil> <nil> <nil>]" {
		t.Errorf("of no rows: %s", got)
	}
}

func TestSummaryEstimatesAreCloseAndRepeatable(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 10))
	rows := make([][]any, 100_000)
	for i := range rows {
		rows[i] = []any{int64(i), math.Exp(3 * r.NormFloat64()), -int64(math.Exp(30 * r.Float64()))}
	}
	table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type, vector.Float64Type, vector.Int64Type}, Parts: slices.Collect(slices.Chunk(rows, 9000))}
	got := summarise(t, table, 1, 1<<30)
	for column, row := range got {
		var values []float64
		for _, value := range rowtest.Column(rows, column) {
			values = append(values, asFloat(value))
		}
		slices.Sort(values)
		want := []float64{values[25_000], values[50_000], values[75_000], float64(len(slices.Compact(slices.Clone(values))))}
		for i, cell := range []any{row[9], row[10], row[11], row[4]} {
			if estimate, _ := strconv.ParseFloat(fmt.Sprint(cell), 64); math.Abs(estimate/want[i]-1) > 0.015 {
				t.Errorf("column %d: %v for %v", column, cell, want[i])
			}
		}
	}
	slices.Reverse(table.Parts)
	rowtest.Match(t, summarise(t, table, 4, 1<<10), got, rowtest.Identical)
}
