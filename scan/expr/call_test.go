package expr

import (
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/vector"
)

// everyKind returns a column of every kind of type, with a batch for them, and constants.
func everyKind(g generator) ([]Expr, *vector.Batch) {
	batch := &vector.Batch{Rows: 5}
	for _, t := range slices.Concat(testTypes, []*vector.Type{{Kind: vector.Time, Unit: vector.Nanos}, {Kind: vector.Duration, Unit: vector.Seconds}}) {
		batch.Columns = append(batch.Columns, g.rows(t, batch.Rows))
	}
	for t, value := range map[*vector.Type]vector.Value{
		vector.NullType: {Null: true}, vector.BinaryType: {Text: "\xff"}, {Kind: vector.Enum}: {Text: "1"},
		{Kind: vector.UUID}: {Text: "0123456789abcdef"}, intervalType: {Wide: vector.MakeInterval(1, -2, 3)},
	} {
		batch.Columns = append(batch.Columns, vector.Repeat(vector.Of(t, value), batch.Rows))
	}
	slices.SortStableFunc(batch.Columns, func(a, b *vector.Vector) int { return int(a.Type.Kind) - int(b.Type.Kind) })
	child := g.rows(vector.Int32Type, batch.Rows)
	for _, kind := range []vector.Kind{vector.List, vector.Struct} {
		t := &vector.Type{Kind: kind, Fields: []vector.Field{{Name: "a", Type: child.Type}}}
		batch.Columns = append(batch.Columns, &vector.Vector{Type: t, Len: batch.Rows, Offsets: []int32{0, 0, 2, 3, 3, 5}, Children: []*vector.Vector{child}})
	}
	keys := vector.Of(vector.StringType, vector.Value{Text: "2"}, vector.Value{Text: "month"}, vector.Value{}, vector.Value{}, vector.Value{Text: "2"})
	entries := &vector.Type{Kind: vector.Map, Fields: []vector.Field{{Type: keys.Type}, {Type: child.Type}}}
	batch.Columns = append(batch.Columns, &vector.Vector{Type: entries, Len: batch.Rows, Offsets: []int32{0, 0, 2, 3, 3, 5}, Children: []*vector.Vector{keys, child}})
	operands := []Expr{Quoted("month"), Quoted("2026-01-31"), Quoted("2"), must(Number("2")), must(Number("-1")), must(Number("0.5")), null(vector.NullType)}
	for i, v := range batch.Columns {
		field := vector.Field{Name: v.Type.String(), Type: v.Type, Nullable: v.Dict != nil || len(v.Nulls) > 0}
		operands = append(operands, &Column{Index: i, Field: field})
	}
	return operands, batch
}

// The planner relies on what an expression says of itself, whatever its arguments.
func TestCallsKeepTheirPromisesOnEveryType(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 6))}
	operands, batch := everyKind(g)
	names, zone := Functions(), zoneNamed("Pacific/Apia")
	check := func(e Expr, err error) {
		if err != nil {
			return
		}
		v, err := NewEvaluator(e).Eval(batch)
		if err != nil {
			if !CanFail(e) {
				t.Errorf("%s is said not to fail, but: %v", e, err)
			}
			return
		}
		if !v.Type.Equal(e.Type()) || v.Len != batch.Rows {
			t.Errorf("%s is said to be %s, but gives %d rows of %s", e, e.Type(), v.Len, v.Type)
		}
		for row := range v.Len {
			if v.IsNull(row) && !Nullable(e) {
				t.Errorf("%s is said not to be null", e)
			}
			if !v.IsNull(row) && measureOf(v.Type) != inexact && !inRange(v.Type, vector.Unscaled(v.Type, v.Value(row))) {
				t.Errorf("%s gives %s, which is no %s", e, Literal(v.Type, v.Value(row)), v.Type)
			}
		}
	}
	for _, a := range operands {
		for _, name := range names {
			check(oneOf(g, Zone{}, zone).Call(name, a))
		}
		for _, b := range operands {
			check(oneOf(g, Zone{}, zone).Cast(a, b.Type()))
			check(oneOf(g, Zone{}, zone).TryCast(a, b.Type()))
			check(Compare(Le, a, b))
			check(In(a, b, b))
			for _, name := range names {
				s := signatures[name]
				if s.most > 1 {
					check(oneOf(g, Zone{}, zone).Call(name, a, b))
				}
				if s.most > 2 {
					check(oneOf(g, Zone{}, zone).Call(name, oneOf(g, operands[:3]...), a, b))
				}
			}
		}
	}
}
