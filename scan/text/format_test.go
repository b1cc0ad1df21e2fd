package text

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"
	_ "time/tzdata"

	"prunefs/scan/vector"
)

func formatted(t *vector.Type, v vector.Value) string { return string(Append([]byte(nil), t, v)) }

// anyLength gives numbers of every length equally often.
func anyLength(r *rand.Rand) int64 { return int64(r.Uint64()) >> r.IntN(64) }

func TestFormatsKnownValues(t *testing.T) {
	float := func(f float64) vector.Value { return vector.Value{Float: f} }
	for _, c := range []struct {
		typ   *vector.Type
		value vector.Value
		want  string
	}{
		{vector.Int64Type, vector.Value{Int: math.MinInt64}, "-9223372036854775808"},
		{vector.Float64Type, float(100), "100.0"},
		{vector.Float64Type, float(math.Copysign(0, -1)), "-0.0"},
		{vector.Float64Type, float(1e16), "1e+16"},
		{vector.Float64Type, float(0.00001), "1e-05"},
		{vector.Float64Type, float(math.NaN()), "NaN"},
		{vector.Float64Type, float(math.Inf(-1)), "-inf"},
		{vector.Float32Type, float(float64(float32(0.1))), "0.1"},
		{vector.Float32Type, float(float64(float32(0.0001))), "0.0001"},
		{vector.DateType, vector.Value{Int: -719529}, "-0001-12-31"},
		{vector.DateType, vector.Value{Int: 2932897}, "10000-01-01"},
		{&vector.Type{Kind: vector.Time, Unit: vector.Millis}, vector.Value{Int: 36000250}, "10:00:00.25"},
		{&vector.Type{Kind: vector.Duration, Unit: vector.Millis}, vector.Value{Int: -1500}, "PT-1.5S"},
		{&vector.Type{Kind: vector.Interval}, vector.Value{Wide: vector.MakeInterval(14, 2, 0)}, "P14M2D"},
		{&vector.Type{Kind: vector.UUID}, vector.Value{Text: "0123456789abcdef"}, "30313233-3435-3637-3839-616263646566"},
		{vector.BinaryType, vector.Value{Text: "a\\\x00\xff"}, `a\x5C\x00\xFF`},
	} {
		if got := formatted(c.typ, c.value); got != c.want {
			t.Errorf("%s: got %s, want %s", c.typ, got, c.want)
		}
	}
}

func TestDecimalsMatchMathBig(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 1))
	for range 50000 {
		precision, n := 18, big.NewInt(anyLength(r))
		for _, wider := range []int{38, 76}[:r.IntN(3)] {
			precision = wider
			n.Mul(n, big.NewInt(anyLength(r)))
		}
		typ := vector.DecimalType(precision, r.IntN(precision+1))
		one := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(typ.Scale)), nil)
		if got, want := formatted(typ, vector.FromUnscaled(typ, n)), new(big.Rat).SetFrac(n, one).FloatString(typ.Scale); got != want {
			t.Fatalf("%s: got %s, want %s", typ, got, want)
		}
	}
}

func TestTimestampsMatchPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 3))
	for range 50000 {
		ticks := anyLength(r)
		for unit, instant := range map[vector.Unit]time.Time{
			vector.Millis: time.UnixMilli(ticks), vector.Micros: time.UnixMicro(ticks), vector.Nanos: time.Unix(0, ticks),
		} {
			got := formatted(vector.TimestampType(unit, true), vector.Value{Int: ticks})
			if want := instant.UTC().Format(time.RFC3339Nano); got != want {
				t.Fatalf("%d at %d a second: got %s, want %s", ticks, unit, got, want)
			}
		}
	}
}

func TestJSONStringsReadBack(t *testing.T) {
	for s, want := range map[string]string{
		"plain é 日本": "plain é 日本", "q\"b\\n\n\t\x01\x7f": "q\"b\\n\n\t\x01\x7f", "latin\xe9": `latin\xE9`,
	} {
		var got string
		if err := json.Unmarshal(AppendJSONString(nil, s), &got); err != nil || got != want {
			t.Errorf("%q reads back as %q (%v), want %q", s, got, err, want)
		}
	}
}

func TestZonedTimestampsMatchPackageTimeAndReadBack(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	typ := vector.TimestampType(vector.Millis, true)
	for _, name := range []string{"America/New_York", "Europe/London", "Australia/Lord_Howe", "Asia/Kathmandu", "Pacific/Apia"} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		write, ticks := Style{Zone: zone}.AppenderOf(typ), int64(0)
		for range 20000 {
			// A walk with steps of every size meets the changes of offset from both sides.
			ticks = (ticks + anyLength(r)>>21) % 6e12
			instant, layout := time.UnixMilli(ticks).In(zone), "2006-01-02T15:04:05.999-07:00"
			if _, offset := instant.Zone(); offset%60 != 0 {
				layout += ":00"
			}
			got := string(write(nil, vector.Of(typ, vector.Value{Int: ticks}), 0))
			if back, err := Parse(typ, got); got != instant.Format(layout) || err != nil || back.Int != ticks {
				t.Fatalf("%d in %s: got %s, which reads back as %d (%v), want %s", ticks, name, got, back.Int, err, instant.Format(layout))
			}
		}
	}
}

func TestAZoneReachesNestedValuesButNotZonelessOnes(t *testing.T) {
	instant, zoneless := vector.TimestampType(vector.Millis, true), vector.TimestampType(vector.Millis, false)
	pairs := &vector.Vector{
		Type: &vector.Type{Kind: vector.Map, Fields: []vector.Field{{Type: instant}, {Type: zoneless}}},
		Len:  1, Offsets: []int32{0, 1},
		Children: []*vector.Vector{vector.Of(instant, vector.Value{}), vector.Of(zoneless, vector.Value{})},
	}
	got := Style{Zone: time.FixedZone("", -5*3600)}.AppendJSON(nil, pairs, 0)
	if want := `{"1969-12-31T19:00:00-05:00":"1970-01-01T00:00:00"}`; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestEveryDayOfAnEraMatchesPackageTime(t *testing.T) {
	const era = 146097
	for _, first := range []int64{-719468 - era/2, -era / 2, 2932000 - era/2} { // around the years 0, 1970 and 10000
		for day := first; day <= first+era; day++ {
			want := time.Unix(day*secondsPerDay, 0).UTC().Format(time.DateOnly)
			if got := string(appendDate(nil, day)); got != want {
				t.Fatalf("day %d is %s, want %s", day, got, want)
			}
		}
	}
}

func TestEveryByteOfALongBinaryValueIsItselfOrEscaped(t *testing.T) {
	var data, want []byte
	for i := range 1000 {
		b := byte(i * 7)
		if data = append(data, b); strconv.IsPrint(rune(b)) && b < 0x80 && b != '\\' {
			want = append(want, b)
		} else {
			want = fmt.Appendf(want, `\x%02X`, b)
		}
	}
	if got := Append(nil, vector.BinaryType, vector.Value{Text: string(data)}); string(got) != string(want) {
		t.Errorf("got %s, want %s", got, want)
	}
}
