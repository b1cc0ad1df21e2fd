package delta

import (
	"fmt"
	"strings"
	"testing"

	"prunefs/scan/expr"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func stats(object string) string { return `"stats":` + quote(object) }

func boundsOfX(s *Snapshot) func(int) expr.Bounds {
	return s.Table.Files.Bounds(&expr.Column{Field: s.Table.Fields[0]})
}

func spell(t *vector.Type, v vector.Value, known bool) string {
	if !known || v.Null {
		return "?"
	}
	if t.Kind == vector.String {
		return v.Text
	}
	return string(text.Append(nil, t, v))
}

func TestBoundsAllowForWriters(t *testing.T) {
	for _, c := range []struct{ typ, min, max, want string }{
		{"long", "-9007199254740993", "9007199254740993", "-9007199254740993..9007199254740993 exact"},
		{"long", "1.5", "null", "?..?"},
		{"long", "2", "1", "?..?"},
		{"byte", "-1", "300", "-1..?"},
		{"string", `"ab"`, `"cd"`, "ab..cd\xff"},
		{"string", `"a\u00e9"`, `"cd\ufffd"`, "aé..cd\xff"},
		{"string", `1`, `"\ud83d"`, "?..?"},
		{"binary", `"a"`, `"b"`, "?..?"},
		{"boolean", "false", "true", "false..true"},
		{"float", "0.1", `"NaN"`, "0.1..?"},
		{"double", `"-Infinity"`, "1.0E10", "-inf..10000000000.0"},
		{"decimal(5,2)", "-1.5", "0.30000000000000004", "-1.50..0.30"},
		{"decimal(20,0)", "1e19", "1.2345678901234567e19", "9999999999999900000..12345678901234690456"},
		{"decimal(38,0)", "0", "9223372036854775807", "0..?"},
		{"decimal(38,0)", "-9223372036854775808", "0", "?..0"},
		{"decimal(20,0)", "0", "99999999999999999999", "0..?"},
		{"decimal(5,2)", `"1/2"`, "1e999", "?..?"},
		{"interval month", `"INTERVAL '1' MONTH"`, `"INTERVAL '2' MONTH"`, "?..?"},
		{"timestamp", `"2026-01-01"`, `"2026-13-01T00:00:00Z"`, "?..?"},
		{"timestamp_ntz", `"1960-01-01T00:00:00"`, `"soon"`, "1960-01-01T00:00:00..?"},
		{"date", `"1000-01-01"`, `"2026-01-31"`, "?..2026-01-31"},
		{"date", `"1969-12-31"`, `"2026-01-31"`, "1969-12-31..2026-01-31 exact"},
		{"timestamp", `"2026-01-01T02:00:00.000+02:00"`, `"2026-01-01T00:00:04.000Z"`, "2026-01-01T00:00:00Z..2026-01-01T00:00:04.000999Z"},
		{"timestamp", `"1800-01-01T00:00:00Z"`, `"1971-01-01T00:00:00.000-00:44"`, "?..1971-01-01T00:45:00.000999Z"},
		{"timestamp_ntz", `"2026-01-01"`, `"2026-01-02 03:04:05.678"`, "2026-01-01T00:00:00..2026-01-02T03:04:05.678999"},
		{"timestamp_ntz", `"2026-01-01T00:00:00Z"`, `"2026-01-02T00:00:00+01:00"`, "2026-01-01T00:00:00..?"},
	} {
		f := newFixture(t)
		f.commit(0, plainProtocol, metadata(c.typ), add("a", stats(`{"minValues":{"x":`+c.min+`},"maxValues":{"y":0,"x":`+c.max+`}}`)))
		s := f.latest()
		b, typ := boundsOfX(s)(0), s.Table.Fields[0].Type
		got := spell(typ, b.Min, b.HasMin) + ".." + spell(typ, b.Max, b.HasMax)
		if b.Exact {
			got += " exact"
		}
		expect(t, fmt.Sprint(c.typ, " ", c.min, " ", c.max), got, c.want)
		expect(t, "NaN is ruled out", b.NoNaN, false)
	}
}

func TestBoundsOfAWidenedFloatHoldItsDouble(t *testing.T) {
	f := newFixture(t)
	f.commit(0, `{"protocol":{"minReaderVersion":3,"readerFeatures":["typeWidening"]}}`, metadata("double"),
		add("a", stats(`{"minValues":{"x":3.3},"maxValues":{"x":3.4}}`)))
	b := boundsOfX(f.latest())(0)
	if b.Min.Float > float64(float32(3.3)) || b.Max.Float < float64(float32(3.4)) || b.Min.Float < 3.29 || b.Max.Float > 3.41 {
		t.Errorf("got %v to %v", b.Min.Float, b.Max.Float)
	}
}

func TestBoundsAreNotExactOnceRowsAreDeleted(t *testing.T) {
	const bounds = `{"numRecords":5,"minValues":{"x":1},"maxValues":{"x":2}`
	f := newFixture(t)
	f.commit(0, creation, add("a", stats(bounds+`}`), deleting(1)), add("b", stats(bounds+`,"tightBounds":false}`)))
	for file := range 2 {
		if b := boundsOfX(f.latest())(file); !b.HasMin || !b.HasMax || b.Exact {
			t.Errorf("file %d: got %+v", file, b)
		}
	}
}

func TestANestedColumnHasNoBounds(t *testing.T) {
	f := newFixture(t)
	f.commit(0, plainProtocol, metadata(`{"type":"array","elementType":"long"}`), add("a", stats(`{"numRecords":5,"nullCount":{"x":5}}`)))
	expect(t, "there are bounds", boundsOfX(f.latest()) != nil, false)
}

func TestAnImpossibleNumberOfDeletionsIsAnError(t *testing.T) {
	for rows, possible := range map[int]bool{-2: false, 5: true, 6: false} {
		f := newFixture(t)
		f.commit(0, creation, add("a", stats(`{"numRecords":5}`), strings.Replace(deleting(1), `"cardinality":1`, fmt.Sprint(`"cardinality":`, rows), 1)))
		expect(t, fmt.Sprint(rows, " of 5 rows can be deleted"), f.latest().Table.Files.File(0).Err == nil, possible)
	}
}

func TestBoundsOfAPartitionColumn(t *testing.T) {
	boundsOf := func(typ, value string, members ...string) expr.Bounds {
		f := newFixture(t)
		f.commit(0, plainProtocol, metadata(typ, `"partitionColumns":["x"]`), add("a", append(members, `"partitionValues":{"x":`+value+`}`)...))
		return boundsOfX(f.latest())(0)
	}
	expect(t, "the path wins over statistics", boundsOf("long", `"7"`, stats(`{"minValues":{"x":1},"maxValues":{"x":1}}`)).Min.Int, 7)
	expect(t, "nulls that are not deleted", boundsOf("long", "null", stats(`{"numRecords":5}`), deleting(2)).Nulls, 3)
	expect(t, "nulls of uncounted rows are counted", boundsOf("long", "null", deleting(2)).HasNullCount, false)
	expect(t, "an interval has a range", boundsOf("interval month", `"INTERVAL '1' MONTH"`).HasMin, false)
	expect(t, "a NaN is listed", boundsOf("double", `"NaN"`).Values != nil, true)
}

func TestNullCounts(t *testing.T) {
	for _, c := range []struct{ stats, vector, want string }{
		{`{"numRecords":5,"nullCount":{"x":0}}`, "", "5 rows, none, counted"},
		{`{"numRecords":5,"nullCount":{"x":2}}`, "", "5 rows, counted"},
		{`{ "nullCount": {"x": 5}, "numRecords": 5 }`, "", "5 rows, all, counted"},
		{`{"numRecords":5,"nullCount":{"x":2},"tightBounds":false}`, "", "5 rows"},
		{`{"numRecords":5,"nullCount":{"x":2}}`, deleting(1), "5 rows"},
		{`{"numRecords":5,"nullCount":{"x":5}}`, deleting(1), "5 rows, all"},
		{`{"numRecords":5,"nullCount":{"x":5},"minValues":{"x":1}}`, "", "5 rows"},
		{`{"numRecords":5,"nullCount":{"x":5},"maxValues":{"x":1}}`, "", "5 rows"},
		{`{"numRecords":5,`, "", "-1 rows"},
		{`{"numRecords":5,"nullCount":{}}`, "", "5 rows"},
		{`{"numRecords":null,"nullCount":{"x":2}}`, "", "-1 rows"},
		{`{"numRecords":5,"nullCount":{"x":0`, "", "-1 rows"},
	} {
		f := newFixture(t)
		f.commit(0, creation, add("a", strings.TrimSuffix(stats(c.stats)+","+c.vector, ",")))
		s := f.latest()
		b := boundsOfX(s)(0)
		got := fmt.Sprint(s.Table.Files.File(0).Rows, " rows")
		for i, holds := range []bool{b.NoNulls, b.AllNulls, b.HasNullCount} {
			if holds {
				got += []string{", none", ", all", ", counted"}[i]
			}
		}
		expect(t, c.stats+c.vector, got, c.want)
	}
}

func TestPartitionValues(t *testing.T) {
	for _, c := range []struct{ typ, values, want string }{
		{"string", `{"x":"a%20b"}`, "a%20b"},
		{"string", `{"x":"null"}`, "null"},
		{"string", `{"x":""}`, "?"},
		{"string", `{"x":null}`, "?"},
		{"string", `{}`, "?"},
		{"string", `{"x":"__HIVE_DEFAULT_PARTITION__"}`, "__HIVE_DEFAULT_PARTITION__"},
		{"integer", `{"x":"__HIVE_DEFAULT_PARTITION__"}`, "?"},
		{"integer", `{"x":""}`, "?"},
		{"integer", `{"X":"-7"}`, "-7"},
		{"integer", `{"x":"seven"}`, "error"},
		{"double", `{"x":"NaN"}`, "nan"},
		{"decimal(9,5)", `{"x":"4E-5"}`, "0.00004"},
		{"decimal(3,2)", `{"x":"10"}`, "error"},
		{"binary", `{"x":"\\u0001\\u00FF"}`, `\x01\xFF`},
		{"binary", `{"x":"hi"}`, "hi"},
		{"timestamp", `{"x":"2026-13-01 10:00:00"}`, "error"},
		{"timestamp", `{"x":"2026-01-01 10:00:00.25"}`, "2026-01-01T10:00:00.25Z"},
	} {
		f := newFixture(t)
		f.commit(0, plainProtocol, metadata(c.typ, `"partitionColumns":["x"]`), add("x=1/a", `"partitionValues":`+c.values))
		s := f.latest()
		file := s.Table.Files.File(0)
		if c.want == "error" {
			expectError(t, file.Err, "x=1/a", `column "x"`)
			expect(t, "a bad value proves something", boundsOfX(s)(0).AllNulls, false)
			continue
		}
		f.must(file.Err)
		expect(t, c.typ+c.values, strings.ToLower(spell(s.Table.Fields[0].Type, file.Partition[0], true)), strings.ToLower(c.want))
	}
}
