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

// Each case would be skipped, or kept whole, by a rule that trusted its bounds too far.
func TestWhatPruneDoesNotTrust(t *testing.T) {
	n, x, s, ts := column(0), column(4), column(9), column(11)
	interval, null, nan := columnOf(intervalType), vector.Value{Null: true}, vector.Value{Float: math.NaN()}
	between := func(low, high vector.Value) Bounds {
		return Bounds{Min: low, Max: high, HasMin: true, HasMax: true, NoNulls: true}
	}
	ints := func(low, high int64) Bounds { return between(vector.Value{Int: low}, vector.Value{Int: high}) }
	floats := func(low, high float64) Bounds { return between(vector.Value{Float: low}, vector.Value{Float: high}) }
	days := func(n int32) vector.Value { return vector.Value{Wide: vector.MakeInterval(0, n, 0)} }
	compare := func(e Expr, op Op, value string) Expr { return must(Compare(op, e, Quoted(value))) }
	call := func(name string, args ...Expr) Expr { return must(Call(name, args...)) }
	in := func(e Expr, a, b string) Expr { return must(In(e, Quoted(a), Quoted(b))) }
	lacksAll := Bounds{NoNulls: true, Lacks: func(vector.Value) bool { return true }}
	secondTo := func(value vector.Value) func(*Column) Expr {
		return func(c *Column) Expr {
			if c.Index == 0 {
				return Literal(c.Type(), value)
			}
			return c
		}
	}
	const january30, day = 29 * secondsPerDay * 1000, secondsPerDay * 1000
	for why, c := range map[string]struct {
		e      Expr
		bounds Bounds
	}{
		"a constant that fails":      {compare(call("ln", Quoted("0")), Gt, "1"), Bounds{}},
		"no minimum, derived":        {compare(call("-", n), Gt, "1"), Bounds{Max: vector.Value{Int: 5}, HasMax: true}},
		"no minimum, one value":      {compare(call("abs", n), Gt, "1"), Bounds{HasMax: true}},
		"no maximum, one value":      {compare(call("abs", n), Gt, "1"), Bounds{HasMin: true}},
		"no minimum, members":        {in(n, "0", "9"), Bounds{HasMax: true, NoNulls: true}},
		"no maximum, members":        {in(n, "0", "-9"), Bounds{HasMin: true, NoNulls: true}},
		"no minimum, a prefix":       {call("starts_with", s, Quoted("b")), Bounds{Min: vector.Value{Text: "b"}, Max: vector.Value{Text: "bz"}, HasMax: true, NoNulls: true}},
		"no maximum, a prefix":       {call("starts_with", s, Quoted("b")), Bounds{Min: vector.Value{Text: "b"}, Max: vector.Value{Text: "bz"}, HasMin: true, NoNulls: true}},
		"no minimum, past it":        {call("starts_with", s, Quoted("b")), Bounds{Min: vector.Value{Text: "c"}}},
		"a null put in":              {IsNull(Replace(call("+", column(1), columnOf(vector.Int64Type)), secondTo(null))), Bounds{NoNulls: true}},
		"the bounds of a list":       {compare(call("length", columnOf(listType(n.Type()))), Gt, "1"), ints(0, 0)},
		"a NaN as a time":            {compare(call("to_timestamp", x), Gt, "2000-01-01"), floats(0, 1)},
		"infinity rounded to tens":   {compare(call("round", x, must(Number("-1"))), Eq, "50"), floats(5, math.Inf(1))},
		"months put in":              {compare(Replace(call("+", ts, interval), secondTo(vector.Value{Wide: vector.MakeInterval(1, 0, 0)})), Gt, "1970-02-28 22:00"), ints(january30+day/2, january30+day)},
		"an origin that varies":      {compare(call("time_bucket", Quoted("1 day"), Quoted("2000-01-01"), columnOf(timestampType)), Lt, "2000-01-01"), ints(0, microsPerDay)},
		"a local minute":             {compare(must(zoneNamed("Africa/Monrovia").Call("date_trunc", Quoted("minute"), ts)), Lt, "1969-12-31T23:59:30Z"), ints(0, 1)},
		"a null minimum":             {compare(n, Lt, "0"), between(null, vector.Value{Int: 5})},
		"a null maximum":             {compare(n, Gt, "0"), between(vector.Value{Int: -5}, null)},
		"a NaN minimum":              {compare(x, Lt, "0"), Bounds{Min: nan, HasMin: true}},
		"a NaN maximum":              {compare(call("-", x), Lt, "0"), between(vector.Value{Float: 0}, nan)},
		"bounds out of order":        {compare(n, Eq, "5"), ints(9, 0)},
		"bounds of intervals":        {compare(interval, Gt, "5 days"), between(days(1), days(1))},
		"a NaN beside one value":     {call("isnan", x), floats(1, 1)},
		"a NaN under a function":     {compare(call("floor", x), Gt, "5"), floats(0, 1)},
		"a NaN among the members":    {in(x, "5", "nan"), floats(0, 1)},
		"a NaN beside the members":   {in(x, "1", "2"), floats(1, 1)},
		"a NaN in a bloom filter":    {compare(x, Eq, "nan"), lacksAll},
		"a bloom filter and a range": {compare(n, Le, "5"), lacksAll},
		"values between members":     {in(n, "1", "3"), ints(1, 3)},
		"a null beside one value":    {compare(call("abs", n), Eq, "1"), Bounds{Min: vector.Value{Int: 1}, Max: vector.Value{Int: 1}, HasMin: true, HasMax: true}},
		"an end that overflows":      {compare(call("+", n, Quoted("1")), Gt, "5"), ints(0, math.MaxInt32)},
		"a value that fails":         {compare(must(Cast(s, n.Type())), Eq, "1"), Bounds{Values: vector.Of(s.Type(), vector.Value{Text: "x"}, vector.Value{Text: "1"})}},
		"the column used twice":      {compare(call("*", n, n), Eq, "0"), ints(-1, 1)},
		"a falling function":         {compare(call("-", n), Eq, "-2"), ints(1, 3)},
		"the day of the year":        {compare(call("dayofyear", ts), Eq, "365"), ints(0, 366*day)},
		"months added":               {compare(call("+", ts, Quoted("1 month")), Gt, "1970-02-28 22:00"), ints(january30+day/2, january30+day)},
		"a time of day that wraps":   {compare(call("+", columnOf(&vector.Type{Kind: vector.Time, Unit: vector.Seconds}), Quoted("12 hours")), Lt, "01:00"), ints(0, 86399)},
		"a list's null count":        {IsNull(call("struct_extract", call("list_extract", columnOf(listType(structOf(n.Field))), Quoted("1")), Quoted(n.Field.Name))), Bounds{NoNulls: true}},
	} {
		if got := Prune(c.e, func(*Column) Bounds { return c.bounds }); got != Maybe {
			t.Errorf("%s: %s has the result %d", why, c.e, got)
		}
	}
}

func structOf(fields ...vector.Field) *vector.Type {
	return &vector.Type{Kind: vector.Struct, Fields: fields}
}

func TestConstantBounds(t *testing.T) {
	one := vector.Value{Float: 1}
	if b := ConstantBounds(vector.Value{Float: math.NaN()}, 3); b.HasMin || b.HasMax || b.NoNaN || !b.NoNulls {
		t.Errorf("NaN has the bounds %+v", b)
	}
	if b := ConstantBounds(vector.Value{Null: true}, -1); b.HasMin || b.HasNullCount || b.NoNulls || !b.AllNulls {
		t.Errorf("an unknown number of nulls has the bounds %+v", b)
	}
	if ConstantBounds(one, 0).Exact || ConstantBounds(one, -1).Exact || !ConstantBounds(one, 1).Exact {
		t.Error("a bound is exact just if some row holds it")
	}
}

func TestBloomFiltersAreAskedOnlyWhenTheyCouldSkip(t *testing.T) {
	for e, want := range map[Expr]PruneResult{
		And(must(Compare(Eq, column(0), Quoted("1"))), IsNull(column(1))): None,
		Not(must(In(column(0), Quoted("1"), Quoted("2")))):                Maybe,
	} {
		asked := false
		result := Prune(e, func(*Column) Bounds {
			return Bounds{NoNulls: true, Lacks: func(vector.Value) bool { asked = true; return false }}
		})
		if result != want || asked {
			t.Errorf("%s: result %d; filter asked: %v", e, result, asked)
		}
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
