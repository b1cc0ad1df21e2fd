package text

import (
	"flag"
	"math"
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

var everyFloat32 = flag.Bool("every-float32", false, "check all 2^31 magnitudes against strconv, which takes minutes")

// checkColumn holds the cells of a whole vector against the text of each value alone.
func checkColumn(t *testing.T, v *vector.Vector, whole ColumnAppender, single Appender, suffix string) {
	t.Helper()
	spans := make([]simd.Span, v.Len)
	cells := whole([]byte("before"), spans, v, "NULL", suffix)
	var want []byte
	for row, span := range spans {
		want = append(want[:0], "NULL"...)
		if !v.IsNull(row) {
			want = single(want[:0], v, row)
		}
		want = append(want, suffix...)
		if got := cells[span.Start:][:span.Length]; string(got) != string(want) {
			t.Fatalf("%s: got %s, want %s", v.Type, got, want)
		}
	}
}

// checkFloats is a check against strconv, which is what writes a single float.
func checkFloats(t *testing.T, typ *vector.Type, floats []float64) {
	t.Helper()
	checkColumn(t, &vector.Vector{Type: typ, Len: len(floats), Floats: floats}, Style{}.ColumnAppenderOf(typ), Style{}.AppenderOf(typ), "")
}

func TestFloatColumnsMatchStrconv(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 2))
	floats := []float64{0, math.Inf(1), math.NaN(), math.MaxFloat64}
	for exponent := -1074; exponent < 1024; exponent++ {
		floats = append(floats, math.Ldexp(1, exponent), math.Ldexp(3, exponent), math.Pow10(exponent/3))
	}
	for range 20000 {
		floats = append(floats,
			math.Float64frombits(r.Uint64()), float64(math.Float32frombits(r.Uint32())),
			float64(anyLength(r))/math.Pow10(r.IntN(25)), math.Ldexp(float64(anyLength(r)), -r.IntN(80)), r.NormFloat64())
	}
	var doubles, singles []float64
	for _, f := range floats {
		doubles = append(doubles, f, -math.Nextafter(f, 0), math.Nextafter(f, math.Inf(1)))
		singles = append(singles, float64(float32(-f)), float64(math.Nextafter32(float32(f), 0)))
	}
	checkFloats(t, vector.Float64Type, doubles)
	checkFloats(t, vector.Float32Type, singles)
}

func TestEveryFloat32MatchesStrconv(t *testing.T) {
	step := uint32(20011)
	if *everyFloat32 {
		step = 1
	}
	floats := make([]float64, 0, vector.BatchRows)
	for bits := uint32(0); bits < 1<<31; bits += step {
		floats = append(floats, float64(math.Float32frombits(bits|bits<<31)))
		if len(floats) == cap(floats) {
			checkFloats(t, vector.Float32Type, floats)
			floats = floats[:0]
		}
	}
}

func TestExactColumnsMatchBigRationals(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for round := range 1000 {
		ints := []int64{0, math.MinInt64, math.MaxInt64, 1 << 51, -1 << 51, 1e16, 1e18}
		for range r.IntN(150) {
			ints = append(ints, anyLength(r))
		}
		r.Shuffle(len(ints), func(i, j int) { ints[i], ints[j] = ints[j], ints[i] })
		v := &vector.Vector{Type: vector.DecimalType(18, round%19), Len: len(ints), Ints: ints}
		if round%2 == 0 {
			v = &vector.Vector{Type: vector.DecimalType(38, round/2%39), Len: len(ints)}
			for _, n := range ints {
				v.Wides = append(v.Wides, vector.Widen(n))
			}
			if largest := []int{0, 65, simd.WideBits, simd.WideBits + 1, 127}[r.IntN(5)]; largest > 0 {
				top := int64(1)<<(largest-64) - 1
				v.Wides[0], v.Wides[1], v.Wides[2] = vector.Int128{Lo: math.MaxUint64}, vector.Int128{Hi: top, Lo: math.MaxUint64}, vector.Int128{Hi: -top - 1}
				for i := 3; i < v.Len; i += 2 {
					v.Wides[i].Hi = anyLength(r) % top
				}
			}
		}
		one := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(v.Type.Scale)), nil)
		checkColumn(t, v, Style{}.ColumnAppenderOf(v.Type), func(dst []byte, v *vector.Vector, i int) []byte {
			return append(dst, new(big.Rat).SetFrac(vector.Unscaled(v.Type, v.Value(i)), one).FloatString(v.Type.Scale)...)
		}, ",")
	}
}

// randomVector has no nulls, some or hardly anything else, and dictionaries below its top level.
func randomVector(r *rand.Rand, t *vector.Type, n int) *vector.Vector {
	v := new(vector.Vector).Reset(t, n)
	nullTenths, items := []int{0, 0, 2, 5, 9, 10}[r.IntN(6)], n
	if t.Kind == vector.List || t.Kind == vector.Map {
		v.Offsets = []int32{r.Int32N(3)}
	}
	for row := range n {
		if nullTenths > 0 {
			v.Nulls = append(v.Nulls, r.IntN(10) < nullTenths)
		}
		switch {
		case v.Offsets != nil:
			v.Offsets = append(v.Offsets, v.Offsets[row]+r.Int32N(4))
		case v.IsNull(row):
		case t.Storage() == vector.Ints:
			v.Ints[row] = anyLength(r)
		case t.Storage() == vector.Floats:
			v.Floats[row] = []float64{r.NormFloat64(), 1e-9 * r.Float64(), math.Inf(-1), math.NaN(), 3}[r.IntN(5)]
		case t.Storage() == vector.Strings:
			for range r.IntN(4) {
				v.Strings[row] += strings.Repeat([]string{"a", "a", "a", "é", "日", "\"", "\n", "\x01", "\xc3", "\xa9"}[r.IntN(10)], 1+r.IntN(20))
			}
		}
	}
	if v.Offsets != nil {
		items = int(v.Offsets[n])
	}
	for _, field := range t.Fields {
		child := randomVector(r, field.Type, items)
		if field.Type.Storage() != vector.Nested && r.IntN(2) == 0 {
			child = &vector.Vector{Type: field.Type, Len: items, Dict: child}
			for range items {
				child.Codes = append(child.Codes, r.Int32N(int32(items)))
			}
		}
		v.Children = append(v.Children, child)
	}
	return v
}

func randomType(r *rand.Rand, depth int) *vector.Type {
	flat := []*vector.Type{
		vector.Int64Type, vector.DecimalType(18, r.IntN(19)), vector.Float64Type, vector.StringType, vector.BinaryType, vector.BoolType,
		vector.DateType, vector.TimestampType([]vector.Unit{vector.Millis, vector.Micros, vector.Nanos}[r.IntN(3)], r.IntN(2) == 0),
	}
	if depth == 0 || r.IntN(2) == 0 {
		return flat[r.IntN(len(flat))]
	}
	t := &vector.Type{Kind: []vector.Kind{vector.Struct, vector.List, vector.Map}[r.IntN(3)]}
	for range map[vector.Kind]int{vector.Struct: r.IntN(4), vector.List: 1, vector.Map: 2}[t.Kind] {
		t.Fields = append(t.Fields, vector.Field{Name: strings.Repeat(`n"`, r.IntN(20)), Type: randomType(r, depth-1)})
	}
	return t
}

func TestAColumnHasTheTextOfItsValues(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for range 600 {
		typ, suffix := randomType(r, 3), strings.Repeat(",", r.IntN(1+r.IntN(80)))
		style := Style{Cache: NewCache(r.IntN(20_000))}
		plain, json := style.ColumnAppenderOf(typ), style.JSONColumnAppenderOf(typ)
		for range 2 {
			v := randomVector(r, typ, r.IntN(90))
			for _, suffix := range []string{suffix, suffix, ";"} { // by which time its dictionaries are cached
				checkColumn(t, v, plain, Style{}.AppenderOf(typ), suffix)
				checkColumn(t, v, json, Style{}.JSONAppenderOf(typ), suffix)
			}
		}
		style.Cache.Close()
	}
}

func TestAListMayHaveMoreItemsThanABatchHasRows(t *testing.T) {
	r := rand.New(rand.NewPCG(6, 6))
	typ := &vector.Type{Kind: vector.Map, Fields: []vector.Field{{Type: vector.StringType}, {Type: vector.Int64Type}}}
	for range 8 {
		column := Style{Cache: NewCache(1 << 20)}.ColumnAppenderOf(typ)
		v := randomVector(r, typ, vector.BatchRows)
		for range 2 {
			checkColumn(t, v, column, Style{}.AppenderOf(typ), "")
		}
	}
}

func TestStructsThatAreMostlyNullTakeLittleMemory(t *testing.T) {
	const rows, known = 1000, 10
	typ := &vector.Type{Kind: vector.Struct, Fields: []vector.Field{{Name: strings.Repeat("n", 500), Type: vector.Int64Type}}}
	field := new(vector.Vector).Reset(vector.Int64Type, rows)
	for row := range rows {
		field.Nulls = append(field.Nulls, row%(rows/known) != 7)
	}
	columns := []*vector.Vector{{Type: typ, Len: rows, Nulls: field.Nulls, Children: []*vector.Vector{field}}}
	lines := Style{}.NewRows("", Style{}.jsonColumn(typ, "\n"))
	estimate, most := lines.EstimateSize(columns, 0, rows), lines.Format(columns, 0, rows)
	defer lines.Release()
	text := lines.Append(make([]byte, 0, most), nil)
	if want := known*len(`{"":0}`+typ.Fields[0].Name) + (rows-known)*len("null") + rows; len(text) != want {
		t.Fatalf("the text has %d bytes, want %d", len(text), want)
	}
	if estimate < len(text) || estimate > 4*len(text) || most > 2*len(text) {
		t.Errorf("%d bytes of text were estimated at %d, and took %d", len(text), estimate, most)
	}
}
