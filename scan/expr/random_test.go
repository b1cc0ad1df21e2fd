package expr

import (
	"math"
	"math/big"
	"math/rand/v2"
	"slices"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

var testTypes = []*vector.Type{
	vector.Int32Type, vector.Int64Type, {Kind: vector.Int, Bits: 8}, {Kind: vector.Uint, Bits: 64},
	vector.Float64Type, vector.Float32Type, vector.DecimalType(9, 2), vector.DecimalType(30, 1), vector.DecimalType(50, 0),
	vector.StringType, vector.DateType, vector.TimestampType(vector.Millis, true), vector.BoolType,
}

// A generator makes tables with one column of each test type, and predicates on them.
// Values come from small ranges and the types' ends, so that they often coincide.
type generator struct{ *rand.Rand }

func oneOf[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g generator) value(t *vector.Type) vector.Value {
	switch t.Kind {
	case vector.Float:
		return vector.Value{Float: oneOf(g, math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 0.5, 1, 2, -1, -2.5)}
	case vector.String:
		return vector.Value{Text: oneOf(g, "", "a", "ab", "abc", "ab\xff", "b", "B", "é", "éa", "1")}
	}
	low, high := text.TickRange(t)
	n := big.NewInt(int64(g.IntN(7) - 3))
	if measureOf(t) == instant {
		n.Mul(n, big.NewInt(oneOf(g, 1, 200, max(1, int64(t.Unit)*secondsPerDay*100))))
	}
	if g.IntN(15) == 0 || !inRange(t, n) {
		n = oneOf(g, low, high)
	}
	return vector.FromUnscaled(t, n)
}

func (g generator) rows(t *vector.Type, n int) *vector.Vector {
	pool := make([]vector.Value, 1+g.IntN(4))
	for i := range pool {
		pool[i] = g.value(t)
		if g.IntN(6) == 0 {
			pool[i] = vector.Value{Null: true}
		}
	}
	b := vector.NewBuilder(t)
	for range n {
		b.AppendValue(oneOf(g, pool...))
	}
	return b.Vector()
}

func (g generator) table() *vector.Batch {
	batch := &vector.Batch{Rows: 1 + g.IntN(12)}
	for _, t := range testTypes {
		batch.Columns = append(batch.Columns, g.rows(t, batch.Rows))
	}
	return batch
}

// coded returns the same rows under a dictionary that also has unused entries.
func (g generator) coded(v *vector.Vector) *vector.Vector {
	b, unused := vector.NewBuilder(v.Type), g.IntN(3*v.Len)
	b.Append(g.rows(v.Type, unused))
	b.Append(v)
	return &vector.Vector{Type: v.Type, Len: v.Len, Dict: b.Vector(), Codes: positions(nil, unused+v.Len)[unused:]}
}

// bounds returns a random part of what is true of the rows.
func (g generator) bounds(v *vector.Vector) Bounds {
	b := Bounds{NoNulls: true, AllNulls: true, NoNaN: true}
	var known []vector.Value
	for row := range v.Len {
		value := v.Value(row)
		b.NoNulls, b.AllNulls = b.NoNulls && !value.Null, b.AllNulls && value.Null
		b.NoNaN = b.NoNaN && !math.IsNaN(value.Float)
		if !value.Null && !math.IsNaN(value.Float) {
			known = append(known, value)
		}
	}
	often := func() bool { return g.IntN(5) > 0 }
	if !often() {
		b.Values = g.coded(v).Dict
	}
	if !often() { // like a bloom filter, this compares bits
		present := slices.Clone(known)
		b.Lacks = func(value vector.Value) bool {
			return !slices.ContainsFunc(present, func(k vector.Value) bool { return k == value && math.Signbit(k.Float) == math.Signbit(value.Float) })
		}
	}
	if slack := g.value(v.Type); !often() && !math.IsNaN(slack.Float) {
		known = append(known, slack)
	}
	if len(known) > 0 {
		compare := func(a, b vector.Value) int { return vector.Compare(v.Type, a, b) }
		b.Min, b.Max, b.HasMin, b.HasMax = slices.MinFunc(known, compare), slices.MaxFunc(known, compare), often(), often()
	}
	b.NoNulls, b.AllNulls, b.NoNaN = b.NoNulls && often(), b.AllNulls && often(), b.NoNaN && often()
	return b
}

func column(i int) *Column {
	return &Column{Index: i, Field: vector.Field{Name: testTypes[i].String(), Type: testTypes[i], Nullable: true}}
}

func (g generator) constant(t *vector.Type) Expr {
	switch {
	case g.IntN(25) == 0:
		return null(t)
	case t.IsNumber() && g.IntN(3) == 0:
		e, _ := Number(oneOf(g, "0", "1", "-2", "0.5", "-0.015", "1e0", "1970", "99999999999999999999"))
		return e
	case t.Kind == vector.Interval || t.Kind == vector.Null:
		return null(t)
	}
	return Literal(t, g.value(t))
}

// operand returns a column, under some functions that accept it.
func (g generator) operand(i int) Expr {
	var e Expr = column(i)
	for range oneOf(g, 0, 0, 2, 6) {
		var next Expr
		var err error
		switch g.IntN(7) {
		case 0:
			next, err = Cast(e, oneOf(g, testTypes...))
		case 1:
			next, err = Call(oneOf(g, "year", "month", "abs", "-", "round", "floor", "lower", "length", "epoch"), e)
		case 2:
			next, err = Call("date_trunc", Quoted(oneOf(g, "month", "week")), e)
		case 3:
			next, err = Call(oneOf(g, "+", "-"), e, Quoted(oneOf(g, "1 month", "36 hours")))
		case 4:
			next, err = Call(oneOf(g, "-", "*", "coalesce"), g.constant(e.Type()), e)
		default:
			next, err = Call(oneOf(g, "+", "*", "%", "nullif"), e, g.constant(e.Type()))
		}
		if err == nil {
			e = next
		}
	}
	return e
}

// predicate mostly uses the given column.
func (g generator) predicate(i, depth int) Expr {
	if g.IntN(4) == 0 {
		i = g.IntN(len(testTypes))
	}
	if depth > 0 {
		a, b := g.predicate(i, g.IntN(depth)), g.predicate(i, g.IntN(depth))
		return oneOf(g, And(a, b), Or(a, b), Not(a), Not(Or(a, b)))
	}
	e := g.operand(i)
	var p Expr
	var err error
	switch t := e.Type(); g.IntN(8) {
	case 0:
		return IsNull(e)
	case 1, 2:
		p, err = In(e, g.constant(t), g.constant(t), g.constant(t))
	case 3:
		p, err = Call("like", e, Quoted(oneOf(g, "a%", "ab%", "a_", "%", "é%", "a%c", "%b")))
	case 4:
		p, err = Compare(oneOf(g, Lt, Eq), e, g.operand(g.IntN(len(testTypes))))
	default:
		p, err = Compare(oneOf(g, Lt, Le, Eq, Ne, Ge, Gt), e, g.constant(t))
	}
	if err != nil {
		return g.predicate(i, 0)
	}
	return p
}
