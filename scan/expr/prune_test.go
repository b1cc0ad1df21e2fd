package expr

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/vector"
)

func must(e Expr, err error) Expr {
	if err != nil {
		panic(err)
	}
	return e
}

func TestPruneAgreesWithRows(t *testing.T) {
	results := map[PruneResult]int{}
	for seed := range uint64(12000) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		e := g.predicate(g.IntN(len(testTypes)), g.IntN(3))
		batch := g.table()
		rows, err := NewEvaluator(e).Select(batch)
		if err != nil {
			if !CanFail(e) {
				t.Fatalf("seed %d: %s is said not to fail, but: %v", seed, e, err)
			}
			continue
		}
		for range 3 {
			bounds := map[int]Bounds{}
			for _, c := range Columns(e) {
				bounds[c.Index] = g.bounds(batch.Columns[c.Index])
			}
			result := Prune(e, func(c *Column) Bounds { return bounds[c.Index] })
			if result == None && len(rows) > 0 || result == All && len(rows) < batch.Rows {
				t.Fatalf("seed %d: %s keeps %d of %d rows, but the result is %d on %+v", seed, e, len(rows), batch.Rows, result, bounds)
			}
			results[result]++
		}
	}
	if results[None] < results[Maybe]/4 || results[All] < results[Maybe]/8 {
		t.Errorf("too little is proven: %v", results)
	}
}

// Select, Eval, their negations and their dictionary forms are separate code.
func TestEveryWayToEvaluateAgrees(t *testing.T) {
	for seed := range uint64(3000) {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		e := g.predicate(g.IntN(len(testTypes)), g.IntN(4))
		plain, selector, negated := NewEvaluator(e), NewEvaluator(e), NewEvaluator(Not(e))
		for range 2 {
			flat := g.table()
			v, err := plain.Eval(flat)
			if err != nil {
				continue
			}
			var trues, falses []int32
			for row := range int32(flat.Rows) {
				if value := v.Value(int(row)); value.Int == 1 {
					trues = append(trues, row)
				} else if !value.Null {
					falses = append(falses, row)
				}
			}
			coded := &vector.Batch{Rows: flat.Rows}
			for _, column := range flat.Columns {
				coded.Columns = append(coded.Columns, oneOf(g, column, g.coded(column)))
			}
			for _, batch := range []*vector.Batch{flat, coded, coded} {
				if rows, err := selector.Select(batch); err != nil || !slices.Equal(rows, trues) {
					t.Fatalf("seed %d: %s selects %v (%v), want %v", seed, e, rows, err, trues)
				}
				if rows, err := negated.Select(batch); err != nil || !slices.Equal(rows, falses) {
					t.Fatalf("seed %d: NOT (%s) selects %v (%v), want %v", seed, e, rows, err, falses)
				}
			}
		}
	}
}

func TestWhatPruneProves(t *testing.T) {
	n, x, s, day := column(0), column(4), column(9), column(10)
	between := func(low, high vector.Value) Bounds {
		return Bounds{Min: low, Max: high, HasMin: true, HasMax: true, NoNulls: true, NoNaN: true}
	}
	ints := func(low, high int64) Bounds { return between(vector.Value{Int: low}, vector.Value{Int: high}) }
	texts := func(low, high string) Bounds { return between(vector.Value{Text: low}, vector.Value{Text: high}) }
	floats := between(vector.Value{}, vector.Value{Float: 1})
	with := func(b Bounds, change func(*Bounds)) Bounds { change(&b); return b }
	compare := func(e Expr, op Op, value string) Expr { return must(Compare(op, e, Quoted(value))) }
	in := must(In(n, Quoted("1"), Quoted("2"), Quoted("9")))
	for _, c := range []struct {
		e      Expr
		bounds Bounds
		want   PruneResult
	}{
		{compare(n, Gt, "5"), Bounds{}, Maybe},
		{compare(n, Gt, "5"), ints(0, 5), None},
		{compare(n, Gt, "4.5"), ints(5, 9), All},
		{compare(n, Gt, "4.5"), with(ints(5, 9), func(b *Bounds) { b.NoNulls = false }), Maybe},
		{compare(n, Gt, "5"), ints(9, 0), Maybe},
		{compare(n, Gt, "1e20"), Bounds{}, None},
		{compare(n, Ne, "5"), Bounds{AllNulls: true}, None},
		{IsNull(n), Bounds{}, Maybe},
		{IsNull(n), Bounds{NoNulls: true}, None},
		{in, ints(3, 8), None},
		{in, ints(1, 2), All},
		{Not(in), ints(3, 8), All},
		{in, with(ints(0, 5), func(b *Bounds) { b.Lacks = func(v vector.Value) bool { return v.Int != 9 } }), None},
		{compare(x, Gt, "5"), floats, None},
		{compare(x, Gt, "5"), with(floats, func(b *Bounds) { b.NoNaN = false }), Maybe},
		{compare(x, Lt, "-0.0"), with(floats, func(b *Bounds) { b.NoNaN = false }), None},
		{compare(x, Eq, "0"), Bounds{Lacks: func(v vector.Value) bool { return !math.Signbit(v.Float) }}, Maybe},
		{must(Call("like", s, Quoted("b%x"))), texts("c", "d"), None},
		{must(Call("like", s, Quoted("b%x"))), texts("ba", "bz"), Maybe},
		{must(Call("starts_with", s, Quoted("b"))), texts("ba", "bz"), All},
		{compare(must(Call("upper", s)), Eq, "A"), texts("a", "a"), All},
		{compare(must(Call("length", s)), Gt, "1"), Bounds{Values: vector.Of(s.Type(), vector.Value{Text: "é"}, vector.Value{Null: true})}, None},
		{compare(must(Call("year", day)), Eq, "1971"), ints(0, 364), None},
		{compare(must(Call("year", day)), Eq, "1970"), ints(0, 364), All},
		{compare(must(Call("month", day)), Eq, "6"), ints(0, 365), Maybe},
		{compare(must(Call("-", Quoted("10"), n)), Lt, "0"), ints(0, 10), None},
	} {
		if got := Prune(c.e, func(*Column) Bounds { return c.bounds }); got != c.want {
			t.Errorf("%s on %+v: result %d, want %d", c.e, c.bounds, got, c.want)
		}
	}
}

func TestBloomFiltersAreAskedLast(t *testing.T) {
	e := And(must(Compare(Eq, column(0), Quoted("1"))), IsNull(column(1)))
	asked := false
	result := Prune(e, func(*Column) Bounds {
		return Bounds{NoNulls: true, Lacks: func(vector.Value) bool { asked = true; return false }}
	})
	if result != None || asked {
		t.Errorf("result %d; filter asked: %v", result, asked)
	}
}

func TestPruningAndSelectingDoNotAllocate(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 3))}
	e := Or(must(Compare(Gt, column(1), Quoted("1"))), must(In(column(9), Quoted("a"), Quoted("b"))))
	batch, evaluator := g.table(), NewEvaluator(e)
	batch.Columns[9] = g.coded(batch.Columns[9])
	bounds := Bounds{HasMin: true, HasMax: true, Max: vector.Value{Int: 5, Text: "z"}}
	allocations := testing.AllocsPerRun(100, func() {
		_, _ = evaluator.Select(batch)
		Prune(e, func(*Column) Bounds { return bounds })
	})
	if allocations > 0 {
		t.Errorf("%v allocations for each batch", allocations)
	}
}

func TestADecimalPastItsDeclaredPrecisionIsCompared(t *testing.T) {
	column := &Column{Field: vector.Field{Name: "d", Type: vector.DecimalType(3, 1)}}
	equal, err := Compare(Eq, column, Quoted("12345.6"))
	if err != nil {
		t.Fatal(err)
	}
	values := vector.Of(column.Type(), vector.Value{Int: 5}, vector.Value{Int: 123456})
	rows, err := NewEvaluator(equal).Select(&vector.Batch{Rows: 2, Columns: []*vector.Vector{values}})
	if err != nil || len(rows) != 1 || rows[0] != 1 {
		t.Errorf("selected rows %v (%v), want the second", rows, err)
	}
}
