package expr

import (
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func evaluate(t *testing.T, e Expr, v *vector.Vector) *vector.Vector {
	t.Helper()
	out, err := NewEvaluator(e).Eval(&vector.Batch{Rows: v.Len, Columns: []*vector.Vector{v}})
	if err != nil {
		t.Fatal(err)
	}
	return out
}

func columnOf(t *vector.Type) *Column { return &Column{Field: vector.Field{Name: "c", Type: t}} }

func TestEveryWideningKeepsTheNumber(t *testing.T) {
	types := append(slices.Clone(testTypes[:9]), vector.DecimalType(18, 18), vector.DecimalType(38, 20), &vector.Type{Kind: vector.Uint, Bits: 32})
	g := generator{rand.New(rand.NewPCG(1, 4))}
	for _, from := range types {
		for _, other := range types {
			to, ok := vector.Unite(from, other)
			if !ok || from.Kind == vector.Float {
				continue
			}
			e := must(Cast(columnOf(from), to))
			for range 100 {
				value := g.value(from)
				before, after := string(text.Append(nil, from, value)), string(text.Append(nil, to, evaluate(t, e, vector.Of(from, value)).Value(0)))
				want, _ := new(big.Rat).SetString(before)
				if got, _ := new(big.Rat).SetString(after); got.Cmp(want) != 0 || CanFail(e) {
					t.Fatalf("%s of type %s is %s as %s (can fail: %v)", before, from, after, to, CanFail(e))
				}
			}
		}
	}
}

func TestNestedColumnsWidenByFieldName(t *testing.T) {
	listOf := func(fields ...vector.Field) *vector.Type {
		return &vector.Type{Kind: vector.List, Fields: []vector.Field{{Type: &vector.Type{Kind: vector.Struct, Fields: fields}}}}
	}
	from := listOf(vector.Field{Name: "a", Type: vector.Int32Type})
	to := listOf(vector.Field{Name: "b", Type: from}, vector.Field{Name: "a", Type: vector.DecimalType(20, 1)})
	elements := &vector.Vector{Type: from.Fields[0].Type, Len: 2, Children: []*vector.Vector{vector.Of(vector.Int32Type, vector.Value{Int: 1}, vector.Value{Int: 2})}}
	v := &vector.Vector{Type: from, Len: 3, Nulls: []bool{false, true, false}, Offsets: []int32{0, 1, 1, 2}, Children: []*vector.Vector{elements}}
	out := evaluate(t, must(Cast(columnOf(from), to)), v.Slice(1, 3))
	if got := string(text.AppendJSON(text.AppendJSON(nil, out, 0), out, 1)); got != `null[{"b":null,"a":2.0}]` {
		t.Error(got)
	}
}

func TestDecimalsBecomeTheNearestFloat(t *testing.T) {
	r := rand.New(rand.NewPCG(21, 22))
	for round := range 8000 {
		from := []*vector.Type{vector.DecimalType(18, round%5), vector.DecimalType(38, round%39)}[round%2]
		decimals := vector.NewBuilder(from)
		for range 3 {
			n := big.NewInt((r.Int64N(2e17) - 1e17) >> r.IntN(8)) // around the size from which a float must round them
			if round%4 > 1 {
				n = anyDecimal(r, from.Precision)
			}
			decimals.AppendValue(vector.FromUnscaled(from, n))
		}
		for i, got := range evaluate(t, must(Cast(columnOf(from), vector.Float64Type)), decimals.Vector()).Floats {
			spelled := fmt.Sprintf("%de-%d", vector.Unscaled(from, decimals.Vector().Value(i)), from.Scale)
			if want, err := strconv.ParseFloat(spelled, 64); err != nil || got != want {
				t.Fatalf("%s became %v, want %v", spelled, got, want)
			}
		}
	}
}

func TestTryCastOfTextGivesNullJustWhereCastFails(t *testing.T) {
	texts := []string{"12", "n/a", "", " 7 ", "1e2", "2.5", "300", "-", "2026-01-31", "true", "nan", "NULL", "?", "x", "y", "10:30"}
	b := vector.NewBuilder(vector.StringType)
	for _, s := range slices.Repeat(texts, 3) {
		b.AppendValue(vector.Value{Text: s})
		b.AppendValue(vector.Value{Null: true})
	}
	v, column := b.Vector(), columnOf(vector.StringType)
	for _, to := range testTypes {
		strict, err := Cast(column, to)
		if err != nil {
			continue
		}
		got := evaluate(t, must(Zone{}.TryCast(column, to)), v)
		for row := range v.Len {
			want := "null"
			if one, err := NewEvaluator(strict).Eval(&vector.Batch{Rows: 1, Columns: []*vector.Vector{v.Slice(row, row+1)}}); err == nil {
				want = string(text.AppendJSON(nil, one, 0))
			}
			if got := string(text.AppendJSON(nil, got, row)); got != want {
				t.Errorf("%q as %s is %s, not %s", v.Strings[row], to, got, want)
			}
		}
	}
}

func TestNumbersAreCastToTextAsSQLSpellsThem(t *testing.T) {
	for typ, spellings := range map[*vector.Type][]string{
		vector.Float64Type:             {"0.1", "-0.0", "3.0", "nan", "inf", "-inf", "1e+16", "5e-324", "0.30000000000000004"},
		{Kind: vector.Float, Bits: 32}: {"0.1", "nan", "16777216.0", "1e-05"},
		vector.Int64Type:               {"0", "-7", "-9223372036854775808"},
		{Kind: vector.Uint, Bits: 64}:  {"1", "18446744073709551615"},
		vector.DecimalType(9, 2):       {"0.00", "-0.05", "1234567.80"},
		vector.DecimalType(38, 30):     {"-12345678.000000000000000000000000000009"},
		vector.DecimalType(50, 1):      {"1000000000000000000000000000000000000000000.5"},
	} {
		// Each batch reuses the memory of the one before.
		evaluator := NewEvaluator(must(Cast(columnOf(typ), vector.StringType)))
		for _, repeats := range []int{1, 100, 2} {
			want, b := slices.Repeat(spellings, repeats), vector.NewBuilder(typ)
			for _, s := range want {
				value, err := text.Parse(typ, s)
				if err != nil {
					t.Fatal(err)
				}
				b.AppendValue(value)
				b.AppendValue(vector.Value{Null: true})
			}
			got, err := evaluator.Eval(&vector.Batch{Rows: 2 * len(want), Columns: []*vector.Vector{b.Vector()}})
			if err != nil {
				t.Fatal(err)
			}
			for i, s := range want {
				if got.Value(2*i).Text != s || !got.Value(2*i+1).Null {
					t.Fatalf("%s of type %s and a null became %v and %v", s, typ, got.Value(2*i), got.Value(2*i+1))
				}
			}
		}
	}
}

func TestBytesAreEscapedOnlyIfTheyAreNotText(t *testing.T) {
	evaluator := NewEvaluator(must(Cast(columnOf(vector.BinaryType), vector.StringType)))
	values := []vector.Value{{Text: "a\xffb"}, {Null: true}, {Text: `é\`}, {}, {Text: "\x80"}}
	want := []vector.Value{{Text: `a\xFFb`}, {Null: true}, {Text: `é\`}, {}, {Text: `\x80`}}
	for range 2 { // the second batch reuses the memory of the first
		got, err := evaluator.Eval(&vector.Batch{Rows: len(values), Columns: []*vector.Vector{vector.Of(vector.BinaryType, values...)}})
		if err != nil {
			t.Fatal(err)
		}
		for row := range want {
			if got.Value(row) != want[row] {
				t.Errorf("%+v became %+v", values[row], got.Value(row))
			}
		}
		slices.Reverse(values)
		slices.Reverse(want)
	}
}
