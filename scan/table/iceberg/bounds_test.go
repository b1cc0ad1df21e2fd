package iceberg

import (
	"math"
	"testing"

	"prunefs/scan/expr"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func typeNamed(t *testing.T, name string) *vector.Type {
	typ, err := primitiveType(name)
	must(t, err)
	return typ
}

// The hashes are those of the specification's appendix.
func TestBucketHash(t *testing.T) {
	for _, c := range []struct {
		typ, value string
		hash       int32
	}{
		{"int", "34", 2017239379}, {"long", "34", 2017239379}, {"decimal(9,2)", "14.20", -500754589}, {"decimal(38,2)", "14.20", -500754589},
		{"date", "2017-11-16", -653330422}, {"time", "22:31:08", -662762989},
		{"timestamp", "2017-11-16T22:31:08.000001", -1207196810}, {"timestamptz", "2017-11-16T14:31:08-08:00", -2047944441},
		{"timestamp_ns", "2017-11-16T22:31:08.000001001", -1207196810}, {"string", "iceberg", 1210000089},
		{"uuid", "f79c3e09-677c-4bbd-a479-3f349cb785e7", 1488055340}, {"binary", "\x00\x01\x02\x03", -188683207},
	} {
		typ := typeNamed(t, c.typ)
		value, err := text.Parse(typ, c.value)
		must(t, err)
		if hash, sure := bucketHash(typ, value); int32(hash) != c.hash || !sure {
			t.Errorf("%s %q hashes to %d (sure: %v), want %d", c.typ, c.value, int32(hash), sure, c.hash)
		}
	}
	if _, sure := bucketHash(vector.StringType, vector.Value{Text: "😀"}); sure {
		t.Error("old writers hash an emoji differently, so it must prove nothing")
	}
}

func spellRange(typ *vector.Type, b expr.Bounds) string {
	end := func(has bool, value vector.Value) string {
		if !has {
			return "?"
		}
		return string(text.Append(nil, typ, value))
	}
	return end(b.HasMin, b.Min) + " to " + end(b.HasMax, b.Max)
}

func TestPartitionValuesBoundTheirColumn(t *testing.T) {
	for _, c := range []struct {
		transform, typ string
		value          any
		want           string
	}{
		{"year", "date", int32(54), "2024-01-01 to 2024-12-31"},
		{"month", "date", int32(54*12 + 1), "2024-02-01 to 2024-02-29"},
		{"day", "timestamp", int32(1), "1970-01-02T00:00:00 to 1970-01-02T23:59:59.999999"},
		{"hour", "timestamptz_ns", int32(1), "1970-01-01T01:00:00Z to 1970-01-01T01:59:59.999999999Z"},
		{"day", "date", int32(-1), "1969-12-30 to 1969-12-31"}, // old writers rounded up before 1970
		{"year", "timestamp_ns", int32(400), "? to ?"},
		{"truncate[10]", "long", int32(-10), "-10 to -1"}, // from before the column was widened
		{"truncate[10]", "int", int32(math.MaxInt32 - 1), "? to ?"},
		{"truncate[50]", "decimal(9,2)", []byte{0xce}, "-0.50 to -0.01"},
		{"truncate[2]", "string", "ab", "ab to ac"},
		{"identity", "double", float32(0.5), "0.5 to 0.5"},
		{"identity", "timestamp", int32(1), "1970-01-02T00:00:00 to 1970-01-02T00:00:00"}, // it was a date
		{"identity", "long", "abc", "? to ?"},
		{"void", "long", int64(1), "? to ?"},
		{"zorder", "long", int64(1), "? to ?"},
	} {
		s := spec{Fields: []partitionField{{Transform: c.transform}}}
		s.prepare()
		typ := typeNamed(t, c.typ)
		value, _ := datumOf(c.value)
		if got := spellRange(typ, s.Fields[0].sourceBounds(&column{typ: typ, ordered: true}, single(value))); got != c.want {
			t.Errorf("%s of a %s is %v: the column is in %s, want %s", c.transform, c.typ, c.value, got, c.want)
		}
	}
}

func TestStatisticsProveNoMoreThanTheySay(t *testing.T) {
	bounds := func(typ *vector.Type, path []int, f fileStatistics, lower, upper any) expr.Bounds {
		f.lower, _ = datumOf(lower)
		f.upper, _ = datumOf(upper)
		return f.bounds(&column{typ: typ, ref: &expr.Column{Path: path}}, 10)
	}
	unknown := fileStatistics{nulls: -1, nans: -1}
	for want, b := range map[string]expr.Bounds{
		"1.0 to 2.0": bounds(vector.Float64Type, nil, unknown, 1.0, float32(2)),
		"? to ?":     bounds(vector.Float64Type, nil, unknown, 1.0, math.NaN()),
	} {
		if got := spellRange(vector.Float64Type, b); got != want || b.NoNaN || b.NoNulls || b.AllNulls || b.Exact {
			t.Errorf("got %s, want %s and nothing else: %+v", got, want, b)
		}
	}
	if b := bounds(vector.Int64Type, nil, unknown, int64(2), int64(1)); b.HasMin || b.HasMax {
		t.Error("bounds that are out of order were believed")
	}
	if b := bounds(vector.StringType, nil, unknown, "a", "b"); b.Max.Text <= "bzz" {
		t.Errorf("an upper bound may be cut short, and %q is below what starts with it", b.Max.Text)
	}
	if top, inner := bounds(vector.Int64Type, nil, fileStatistics{}, nil, nil), bounds(vector.Int64Type, []int{0}, fileStatistics{}, nil, nil); !top.NoNulls || inner.NoNulls {
		t.Error("a count of no nulls holds at the top level, and not inside a struct")
	}
}
