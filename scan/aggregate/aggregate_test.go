package aggregate

import (
	"fmt"
	"math"
	"math/big"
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

func TestFloatSumsIgnoreOrderAndRoundOnce(t *testing.T) {
	for seed := range uint64(3000) {
		r := rand.New(rand.NewPCG(seed, 6))
		lowest, spread := r.IntN(2000)-1080, []int{1, 60, 2000}[seed%3]
		terms := make([]any, 1+r.IntN(20))
		var inTurn smallSum
		for i := range terms {
			terms[i] = math.Ldexp(math.Copysign(1+r.Float64(), r.NormFloat64()), min(lowest+r.IntN(spread), 1000))
			inTurn.add(terms[i].(float64))
		}
		var shares [3]smallSum
		for _, i := range r.Perm(len(terms)) {
			shares[r.IntN(3)].add(terms[i].(float64))
		}
		shares[0].merge(&shares[1])
		shares[0].merge(&shares[2])
		if shares[0] != inTurn || spread <= 60 && inTurn.rounded() != trueSum(terms) {
			t.Fatalf("%v: %v in turn and %v in shares, want %v", terms, inTurn.rounded(), shares[0].rounded(), trueSum(terms))
		}
	}
}
