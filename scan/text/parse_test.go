package text

import (
	"math/big"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"prunefs/scan/vector"
)

func TestParseSpellings(t *testing.T) {
	millis, interval := vector.TimestampType(vector.Millis, true), &vector.Type{Kind: vector.Interval}
	for _, c := range []struct {
		t           *vector.Type
		input, want string // a want that starts with ! is part of the error
	}{
		{vector.Int32Type, " +12 ", "12"},
		{vector.Int32Type, "1e3", "1000"},
		{vector.Int32Type, "1.5", "!more precise"},
		{vector.Int32Type, "2147483648", "!out of range"},
		{vector.Int32Type, "0x10", "!not a number"},
		{vector.Int32Type, "1/2", "!not a number"},
		{vector.Int32Type, "1e999999999", "!not a number"},
		{vector.Int32Type, "010", "10"},
		{vector.DecimalType(5, 2), "010.", "10.00"},
		{vector.DecimalType(5, 2), "-.5", "-0.50"},
		{vector.DecimalType(5, 2), "1000", "!out of range"},
		{&vector.Type{Kind: vector.Uint, Bits: 64}, "18446744073709551615", "18446744073709551615"},
		{vector.Float32Type, "0.1", "0.1"},
		{vector.Float64Type, "1,5", "!not a number"},
		{vector.Float64Type, "0x1p4", "!not a number"},
		{vector.Float64Type, " -0X1P4", "!not a number"},
		{vector.BoolType, "TRUE", "true"},
		{vector.DateType, "2026/1/2", "2026-01-02"},
		{vector.DateType, "2026-01-02 00:00:00", "2026-01-02"},
		{vector.DateType, "2026-01-02 10:00", "!not a date"},
		{vector.DateType, "01/02/2026", "!2026-01-31"},
		{vector.DateType, "2025-02-29", "!not a date"},
		{vector.DateType, "2024-02-29", "2024-02-29"},
		{vector.DateType, "2026-13-01", "!not a date"},
		{vector.DateType, "2026-00-01", "!not a date"},
		{vector.DateType, "2026-01-00", "!not a date"},
		{vector.DateType, "2026-01-60", "!not a date"},
		{millis, "2026-01-02 3:04", "2026-01-02T03:04:00Z"},
		{millis, "1970-01-01T00:00:00.250000-0130", "1970-01-01T01:30:00.25Z"},
		{millis, "1969-12-31 23:59:59.999 UTC", "1969-12-31T23:59:59.999Z"},
		{millis, "2026-01-02T03:04:05.0001", "!more precise"},
		{millis, "2026-01-02T25:00", "!not a timestamp"},
		{millis, "2026-01-02T03:04 EST", "!not a timestamp"},
		{vector.TimestampType(vector.Nanos, false), "9999-01-01", "!out of range"},
		{interval, "1 Year 2 days 01:00:00", "P12M2DT3600S"},
		{interval, "1.5 days", "P1DT43200S"},
		{interval, "PT5M", "PT300S"},
		{interval, "5", "!not an interval"},
		{&vector.Type{Kind: vector.Duration, Unit: vector.Millis}, "-90m", "PT-5400S"},
		{vector.BinaryType, `a\x00\b`, `a\x00\x5Cb`},
	} {
		value, err := Parse(c.t, c.input)
		if part, fails := strings.CutPrefix(c.want, "!"); fails {
			if err == nil || !strings.Contains(err.Error(), part) {
				t.Errorf("%q as %s gives the error %v, want %q", c.input, c.t, err, part)
			}
		} else if got := string(Append(nil, c.t, value)); err != nil || got != c.want {
			t.Errorf("%q as %s is %s (%v), want %s", c.input, c.t, got, err, c.want)
		}
	}
}

func TestParseReadsWhatAppendWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 2000 {
		n := int64(random.Uint64()) >> random.IntN(64)
		raw := string([]byte{byte(n), byte(n >> 8), '\\', 'x', '4', '1', 6: 0, 15: 1})
		for typ, value := range map[*vector.Type]vector.Value{
			vector.DecimalType(38, 7):                    {Wide: vector.Widen(n)},
			vector.DateType:                              {Int: int64(int32(n))},
			vector.TimestampType(vector.Millis, true):    {Int: n},
			vector.TimestampType(vector.Nanos, false):    {Int: n},
			{Kind: vector.Time, Unit: vector.Micros}:     {Int: max(n, -n) % (secondsPerDay * 1e6)},
			{Kind: vector.Duration, Unit: vector.Micros}: {Int: n},
			{Kind: vector.Interval}:                      {Wide: vector.MakeInterval(int32(n>>8), int32(n>>16), n)},
			{Kind: vector.UUID}:                          {Text: raw},
			vector.BinaryType:                            {Text: raw},
		} {
			written := string(Append(nil, typ, value))
			if got, err := Parse(typ, written); err != nil || got != value {
				t.Fatalf("%s of type %s reads back as %+v (%v), not %+v", written, typ, got, err, value)
			}
		}
	}
}

func TestCommonNumbersAreReadAsFractionsAre(t *testing.T) {
	r, read := rand.New(rand.NewPCG(4, 4)), 0
	types := []*vector.Type{
		{Kind: vector.Int, Bits: 8}, vector.Int64Type, {Kind: vector.Uint, Bits: 8}, {Kind: vector.Uint, Bits: 64},
		vector.DecimalType(3, 2), vector.DecimalType(18, 4), vector.DecimalType(38, 0), vector.DecimalType(38, 20), vector.DecimalType(38, 38), vector.DecimalType(50, 2),
	}
	pieces := []string{
		"-", "+", ".", ".", " ", "e", "x", "0", "0", "00000000", "1", "4", "5", "9", "9", "99", "999999999999999999", "127", "128", "255", "256",
		"9223372036854775807", "9223372036854775808", "18446744073709551615", "18446744073709551616",
	}
	for range 100_000 {
		typ, s := types[r.IntN(len(types))], []string{"", "", "-"}[r.IntN(3)]
		for range r.IntN(6) {
			s += pieces[r.IntN(len(pieces))]
		}
		got, exact, ok := parseCommon(typ, s)
		if !ok {
			continue
		}
		read++
		ticks, err := ParseTicks(typ, s)
		if err != nil {
			t.Fatalf("%q was read as %s, but %v", s, typ, err)
		}
		want, _ := new(big.Int).SetString(ticks.FloatString(0), 10)
		if low, high := TickRange(typ); exact != ticks.IsInt() || got.Big().Cmp(want) != 0 || want.Cmp(low) < 0 || want.Cmp(high) > 0 {
			t.Fatalf("%q as %s is %+v (exact: %v), want %v", s, typ, got, exact, ticks)
		}
		if v := new(vector.Vector).Reset(typ, 1); !SetCommon(v, 0, s) || vector.Unscaled(typ, v.Value(0)).Cmp(want) != 0 {
			t.Fatalf("%q as %s is stored as %+v, want %v", s, typ, v.Value(0), want)
		}
	}
	if read < 10_000 {
		t.Errorf("only %d were read", read)
	}
}

func TestCommonTimesAreRoundedDown(t *testing.T) {
	for _, c := range []struct {
		t           *vector.Type
		input, want string
	}{
		{vector.DateType, "1969-12-31 23:59:59", "1969-12-31"},
		{vector.DateType, "2026-01-02T00:00:00.5", "2026-01-02"},
		{vector.TimestampType(vector.Millis, false), "1969-12-31 23:59:59.9999", "1969-12-31T23:59:59.999"},
		{&vector.Type{Kind: vector.Time, Unit: vector.Micros}, " 10:30:00.0000019 ", "10:30:00.000001"},
	} {
		v := new(vector.Vector).Reset(c.t, 1)
		if ok := SetCommon(v, 0, c.input); !ok || string(Append(nil, c.t, v.Value(0))) != c.want {
			t.Errorf("%q as %s is %s (ok: %v), want %s", c.input, c.t, Append(nil, c.t, v.Value(0)), ok, c.want)
		}
		if _, err := Parse(c.t, c.input); err == nil {
			t.Errorf("%q was taken for an exact %s", c.input, c.t)
		}
	}
}

// Each byte of a timestamp in turn takes every value, but for those that make another spelling that we accept.
func TestUsualTimestampsAreReadAsPackageTimeReadsThem(t *testing.T) {
	for _, usual := range []string{"2024-02-29 23:59:58", "1899-12-31 10:06:00"} {
		for at := range len(usual) {
			for b := range 256 {
				s := usual[:at] + string([]byte{byte(b)}) + usual[at+1:]
				if byte(b) != usual[at] && strings.IndexByte("/Tt+- ", byte(b)) >= 0 {
					continue
				}
				want, err := time.Parse(time.DateTime, s)
				if seconds, _, ok := parseInstant(s); ok != (err == nil) || ok && seconds != want.Unix() {
					t.Errorf("%q is %d (ok: %v), want %d (%v)", s, seconds, ok, want.Unix(), err)
				}
			}
		}
	}
}
