package aggregate

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan/expr"
	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

func TestOnlyAFinalSumOverflows(t *testing.T) {
	most := new(big.Int).Sub(vector.Pow10(38).Big(), big.NewInt(1))
	least := new(big.Int).Neg(most)
	for want, terms := range map[string][]*big.Int{
		most.String():                     {most, most, most, most, least, least, least},
		"sum(c0) overflows decimal(38,0)": {most, big.NewInt(1)},
		"overflows":                       {least, least, least, least},
	} {
		table := &rowtest.Table{Types: []*vector.Type{vector.DecimalType(38, 0)}}
		for _, term := range terms {
			table.Parts = append(table.Parts, [][]any{{term}})
		}
		rows, err := rowtest.Read(t.Context(), rowtest.NewEnv(t, 2, 1<<30), group(t, table, 0, []Call{{Func: Sum, Arg: table.Column(0)}}, true))
		if got := fmt.Sprint(rows, err); !strings.Contains(got, want) {
			t.Errorf("the sum of %v is %s, want %s", terms, got, want)
		}
	}
}

func TestSmallIntegersSpreadAsTheirFloatsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 13))
	table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type, vector.Int32Type, vector.Int32Type, vector.Float64Type, vector.Float64Type}}
	var rows [][]any
	for range 500 {
		x, y := int64(int32(r.Uint32())>>r.IntN(32)), []int64{math.MinInt32, math.MaxInt32, -7}[r.IntN(3)]
		rows = append(rows, []any{r.Int64N(40), x, y, float64(x), float64(y)})
	}
	table.Parts = slices.Collect(slices.Chunk(rows, 100))
	read := func(keyCount, x, y int) [][]any {
		calls := []Call{{Func: VarSamp, Arg: table.Column(y)}, {Func: Corr, Arg: table.Column(x), Second: table.Column(y)}}
		return rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<30), group(t, table, keyCount, calls, true))
	}
	for keyCount := range 2 {
		rowtest.Match(t, read(keyCount, 1, 2), read(keyCount, 3, 4), rowtest.Identical)
		rowtest.Match(t, read(keyCount, 1, 4), read(keyCount, 3, 4), rowtest.Identical)
	}
}

func TestOnlyTheLargestFloatSumsOutgrowTheSmallState(t *testing.T) {
	const groups = 5000
	rows := make([][]any, 200_000)
	for i := range rows {
		rows[i] = []any{int64(i % 2 * (groups - 1)), float64(1-2*(i%2)) * (8000.1 + float64(i%997))}
		if i%19 == 0 {
			rows[i][0] = int64(i % groups)
		}
	}
	table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type, vector.Float64Type}}
	calls := []Call{{Func: Sum, Arg: table.Column(1)}}
	table.Parts = slices.Collect(slices.Chunk(rows, 10_000))
	var sum floatSum
	sum.Resize(groups)
	for _, row := range rows {
		sum.addEach([]int32{int32(row[0].(int64))}, arguments{rows: 1, first: vector.Of(vector.Float64Type, vector.Value{Float: row[1].(float64)})})
	}
	if len(sum.large) != 2 || sum.Size() > 64*groups {
		t.Fatalf("%d groups have a large state, and all take %d bytes", len(sum.large), sum.Size())
	}
	rowtest.Match(t, rowtest.MustRead(t, rowtest.NewEnv(t, 4, 1<<30), group(t, table, 1, calls, false)), naiveGroup(table, 1, calls), rowtest.Identical)
}

func TestMergedFloatSumsOutgrowTheSmallState(t *testing.T) {
	const term, merges = 1<<53 - 1, 1 << 16
	var one, all floatSum
	one.Resize(1)
	all.Resize(2)
	one.addEach([]int32{0}, arguments{rows: 1, first: vector.Of(vector.Float64Type, vector.Value{Float: term})})
	for range merges {
		all.Merge([]int32{1}, one.Export(nil, []int32{0}))
	}
	got := make([]float64, 2)
	if all.round(got, span{to: 2}); !slices.Equal(got, []float64{0, term * merges}) || !all.isLarge(1) {
		t.Errorf("the sums are %v, with %d large states", got, len(all.large))
	}
}

func TestSumsOfOneColumnPlusConstants(t *testing.T) {
	for want, values := range map[string][]any{
		"[[24 -2 9]]":           {int64(1), nil, int64(3)},
		"[[<nil> <nil> <nil>]]": {nil},
		"c0 + 10":               {int64(0), int64(math.MaxInt32 - 9)},
		"c0 - 3":                {int64(0), int64(math.MinInt32 + 2)},
	} {
		table := &rowtest.Table{Types: []*vector.Type{vector.Int32Type}}
		for _, value := range values {
			table.Parts = append(table.Parts, [][]any{{value}})
		}
		number := func(n int64) expr.Expr { return expr.Literal(vector.Int32Type, vector.Value{Int: n}) }
		plus, _ := expr.Call("+", table.Column(0), number(10))
		minus, _ := expr.Call("-", table.Column(0), number(3))
		before, _ := expr.Call("+", number(7), table.Column(0))
		plan := group(t, table, 0, []Call{{Func: Sum, Arg: plus}, {Func: Sum, Arg: minus}, {Func: Avg, Arg: before}}, true)
		if l, _ := plan.(grouped).layOut(); len(l.values) != 1 {
			t.Errorf("it computes %v", l.values)
		}
		rows, err := rowtest.Read(t.Context(), rowtest.NewEnv(t, 2, 1<<30), plan)
		if got := fmt.Sprint(rows, err); !strings.Contains(got, want) {
			t.Errorf("%v give %s, want %s", values, got, want)
		}
	}
}
