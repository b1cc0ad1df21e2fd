package parquet

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/expr"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// The leaves that these tests put statistics on.
var (
	boolLeaf     = Element{Physical: format.Boolean}
	intLeaf      = Element{Physical: format.Int32}
	unsignedLeaf = Element{Physical: format.Int32, Logical: Logical{Kind: LogicalInteger, Bits: 32}}
	byteLeaf     = Element{Physical: format.Int32, Logical: Logical{Kind: LogicalInteger, Bits: 8}}
	dateLeaf     = Element{Physical: format.Int32, Logical: Logical{Kind: LogicalDate}}
	millisLeaf   = Element{Physical: format.Int64, Logical: Logical{Kind: LogicalTimestamp, Unit: vector.Millis, UTC: true}}
	longLeaf     = Element{Physical: format.Int64}
	int96Leaf    = Element{Physical: format.Int96}
	doubleLeaf   = Element{Physical: format.Double}
	textLeaf     = Element{Physical: format.ByteArray, Logical: Logical{Kind: LogicalString}}
	binaryLeaf   = Element{Physical: format.ByteArray}
	geometryLeaf = Element{Physical: format.ByteArray, Logical: Logical{Kind: LogicalGeometry}}

	cents          = Logical{Kind: LogicalDecimal, Precision: 2, Scale: 2}
	intCentsLeaf   = Element{Physical: format.Int32, Logical: cents}
	fixedCentsLeaf = Element{Physical: format.FixedLenByteArray, TypeLength: 1, Logical: cents}
	bytesCentsLeaf = Element{Physical: format.ByteArray, Logical: cents}
)

// plain returns the bytes of a bound.
func plain(value any) []byte {
	switch value := value.(type) {
	case nil:
		return nil
	case string:
		return []byte(value)
	case int:
		return plain(int32(value))
	}
	data, _ := binary.Append(nil, binary.LittleEndian, value)
	return data
}

// between returns statistics of a range, with no counts.
func between(low, high any) Statistics {
	return Statistics{Min: plain(low), Max: plain(high), Nulls: -1, NaNs: -1}
}

func (s Statistics) with(change func(*Statistics)) Statistics {
	change(&s)
	return s
}

func withNulls(count int64) func(*Statistics) { return func(s *Statistics) { s.Nulls = count } }
func bothExact(s *Statistics)                 { s.MinExact, s.MaxExact = True, True }
func onlyLegacy(s *Statistics)                { s.LegacyMin, s.LegacyMax, s.Min, s.Max = s.Min, s.Max, nil, nil }

// footerOf returns the footer of ten rows of one optional column, with a column order.
func footerOf(t *testing.T, leaf Element, s Statistics) *Footer {
	t.Helper()
	leaf.Name, leaf.HasPhysical, leaf.Repetition, leaf.Converted = "x", true, format.Optional, -1
	f := &Footer{
		Elements: []Element{{NumChildren: 1}, leaf}, Rows: 10,
		RowGroups: []RowGroup{{Rows: 10, Chunks: []Chunk{{Values: 10, Statistics: s}}}},
	}
	if err := f.buildSchema(); err != nil {
		t.Fatal(err)
	}
	f.Leaves[0].Order = OrderOfType
	return f
}

// proven spells what a footer proves about its column, read as a type. Nil is its own.
func proven(t *testing.T, f *Footer, as *vector.Type) string {
	t.Helper()
	as = cmp.Or(as, f.Columns[0].Field.Type)
	column, err := f.Column([]vector.Field{{Name: "x", Type: as}}, Matching{})
	if err != nil {
		t.Fatal(err)
	}
	return spellBounds(as, f.ColumnBounds(0, column))
}

func spellBounds(t *vector.Type, b expr.Bounds) string {
	var spelled []byte
	if b.HasMin {
		spelled = text.Append(spelled, t, b.Min)
	}
	spelled = append(spelled, ".."...)
	if b.HasMax {
		spelled = text.Append(spelled, t, b.Max)
	}
	for _, fact := range []struct {
		holds bool
		words string
	}{
		{b.Exact, "exact"},
		{b.HasNullCount, fmt.Sprint(b.Nulls, " nulls")},
		{b.NoNulls, "none null"},
		{b.AllNulls, "all null"},
		{b.NoNaN && t.Kind == vector.Float, "no NaN"},
	} {
		if fact.holds {
			spelled = append(spelled, ", "+fact.words...)
		}
	}
	return string(spelled)
}

func TestStatisticsThatAreProofs(t *testing.T) {
	none := between(nil, nil)
	for name, c := range map[string]struct {
		leaf       Element
		statistics Statistics
		want       string
	}{
		"integers":               {intLeaf, between(-1, 2), "-1..2, exact"},
		"a loose minimum":        {intLeaf, between(1, 2).with(func(s *Statistics) { s.MinExact = False }), "1..2"},
		"a loose maximum":        {intLeaf, between(1, 2).with(func(s *Statistics) { s.MaxExact = False }), "1..2"},
		"no minimum":             {intLeaf, between(nil, 2), ".."},
		"no maximum":             {intLeaf, between(-1, nil), ".."},
		"no text minimum":        {textLeaf, between(nil, "b"), ".."},
		"inverted":               {intLeaf, between(2, 1), ".."},
		"of the wrong width":     {intLeaf, between(int64(1), int64(2)), ".."},
		"an empty decimal":       {bytesCentsLeaf, between("", "\x02"), ".."},
		"a decimal too wide":     {bytesCentsLeaf, between("\xff", "\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00"), ".."},
		"booleans":               {boolLeaf, between(false, true), "false..true, exact"},
		"no boolean":             {boolLeaf, between(false, uint8(7)), ".."},
		"legacy, signed":         {intLeaf, between(-1, 2).with(onlyLegacy), "-1..2, exact"},
		"legacy, unsigned":       {unsignedLeaf, between(1, 2).with(onlyLegacy), ".."},
		"legacy, text":           {textLeaf, between("a", "b").with(onlyLegacy), ".."},
		"INT96":                  {int96Leaf, between([3]int32{0, 0, 2440588}, [3]int32{0, 0, 2440589}), ".."},
		"a type with no order":   {geometryLeaf, between("a", "b"), ".."},
		"floats":                 {doubleLeaf, between(1.5, 2.5), "1.5..2.5, exact"},
		"a loose float minimum":  {doubleLeaf, between(1.5, 2.5).with(func(s *Statistics) { s.MinExact = False }), "1.5..2.5"},
		"a loose float maximum":  {doubleLeaf, between(1.5, 2.5).with(func(s *Statistics) { s.MaxExact = False }), "1.5..2.5"},
		"a zero minimum":         {doubleLeaf, between(0.0, 2.5), "0.0..2.5"},
		"a zero maximum":         {doubleLeaf, between(-1.5, 0.0), "-1.5..0.0"},
		"a NaN minimum":          {doubleLeaf, between(math.NaN(), 1.5), ".."},
		"a wide boolean":         {boolLeaf, between(0, 1), ".."},
		"the other half legacy":  {intLeaf, between(nil, 1).with(func(s *Statistics) { s.LegacyMin, s.LegacyMax = plain(0), plain(2) }), ".."},
		"half legacy":            {intLeaf, between(1, nil).with(func(s *Statistics) { s.LegacyMin, s.LegacyMax = plain(0), plain(2) }), ".."},
		"empty text":             {textLeaf, between("", "a").with(bothExact), "..a"},
		"cut inside a letter":    {textLeaf, between("a\xc3", "c\xc3"), "a\xc3..c\xc4"},
		"whole bytes":            {binaryLeaf, between("", "\xc3").with(bothExact), `..\xC3`},
		"a NaN maximum":          {doubleLeaf, between(1.5, math.NaN()), ".."},
		"no NaN counted":         {doubleLeaf, none.with(func(s *Statistics) { s.NaNs = 0 }), ".., no NaN"},
		"text, perhaps cut":      {textLeaf, between("ab", "cd"), "ab..ce"},
		"text, whole":            {textLeaf, between("ab", "cd").with(bothExact), "ab..cd"},
		"a minimum, not UTF-8":   {textLeaf, between("a\xc3", "cd").with(bothExact), ".."},
		"a maximum, not UTF-8":   {textLeaf, between("ab", "c\xc3").with(bothExact), ".."},
		"bytes with none above":  {binaryLeaf, between("a", "\xff"), "a.."},
		"no nulls":               {intLeaf, none.with(withNulls(0)), ".., 0 nulls, none null"},
		"some nulls":             {intLeaf, none.with(withNulls(3)), ".., 3 nulls"},
		"all nulls":              {intLeaf, none.with(withNulls(10)), ".., 10 nulls, all null"},
		"all nulls, with bounds": {intLeaf, between(1, 2).with(withNulls(10)), "1..2, exact"},
		"more nulls than rows":   {intLeaf, none.with(withNulls(11)), ".."},
	} {
		if got := proven(t, footerOf(t, c.leaf, c.statistics), nil); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestBoundsNeedAKnownOrder(t *testing.T) {
	for _, c := range []struct {
		leaf         Element
		order        ColumnOrder
		writer, want string
	}{
		{intLeaf, OrderAbsent, "", "1..2, exact"},
		{intLeaf, OrderUnknown, "", ".."},
		{unsignedLeaf, OrderAbsent, "", ".."},
		{unsignedLeaf, OrderAbsent, "DuckDB version v1.1.3 (build 19864453f7)", "1..2, exact"},
	} {
		f := footerOf(t, c.leaf, between(1, 2))
		f.Leaves[0].Order, f.writer = c.order, identifyWriter(c.writer)
		if got := proven(t, f, nil); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}

func TestAnEncryptedChunkProvesNothing(t *testing.T) {
	f := footerOf(t, intLeaf, between(1, 2).with(withNulls(0)))
	f.RowGroups[0].Chunks[0].Encrypted = true
	if got := proven(t, f, nil); got != ".." {
		t.Errorf("got %q", got)
	}
}

func TestWhatTheSchemaProves(t *testing.T) {
	f := footerOf(t, intLeaf, between(nil, nil).with(withNulls(3)))
	f.Leaves[0].Defined = 0
	if got := proven(t, f, nil); got != ".., 0 nulls, none null" {
		t.Errorf("a required column: got %q", got)
	}
	f.RowGroups[0].Chunks[0].Values = 0
	if f.Bounds(0, f.Leaves[0]).AllNulls {
		t.Error("a chunk of no values is both all null and never null")
	}

	seven := vector.Of(vector.Int32Type, vector.Value{Int: 7})
	record := &vector.Type{Kind: vector.Struct, Fields: []vector.Field{{Name: "n", Type: vector.Int32Type}}}
	for _, c := range []struct {
		typ      *vector.Type
		fallback *vector.Vector
		want     string
	}{
		{vector.Int32Type, nil, ".., 10 nulls, all null"},
		{vector.Int32Type, seven, "7..7, exact, 0 nulls, none null"},
		{record, &vector.Vector{Type: record, Len: 1, Children: []*vector.Vector{seven}}, ".., none null"},
	} {
		missing, err := f.Column([]vector.Field{{Name: "y", Type: c.typ, HasID: true}}, Matching{Default: func(int32) *vector.Vector { return c.fallback }})
		if err != nil {
			t.Fatal(err)
		}
		if got := spellBounds(c.typ, f.ColumnBounds(0, missing)); got != c.want {
			t.Errorf("a missing %s: got %q, want %q", c.typ, got, c.want)
		}
	}
}

func TestBoundsOfConvertedColumns(t *testing.T) {
	const julianYear1, millisPerDay = -719164, 86400_000
	for name, c := range map[string]struct {
		leaf       Element
		statistics Statistics
		spark      string
		as         *vector.Type
		want       string
	}{
		"widened":             {intLeaf, between(1, 2), "", vector.DecimalType(12, 2), "1.00..2.00, exact"},
		"no bounds to widen":  {intLeaf, between(nil, nil), "", vector.DecimalType(12, 2), ".."},
		"too fine for floats": {longLeaf, between(int64(1), int64(1<<53+1)), "", vector.Float64Type, ".., no NaN"},
		"months, unordered":   {intLeaf, between(-1, 2), "", &vector.Type{Kind: vector.Interval}, ".."},
		"Gregorian dates":     {dateLeaf, between(julianYear1, 0), "3.0.0", nil, "0000-12-30..1970-01-01, exact"},
		"Julian dates":        {dateLeaf, between(julianYear1, 0), "2.4.8", nil, "0001-01-01..1970-01-01, exact"},
		"Julian times":        {millisLeaf, between(int64(julianYear1*millisPerDay), int64(0)), "2.4.8", nil, ".."},
	} {
		f := footerOf(t, c.leaf, c.statistics)
		if c.spark != "" {
			f.KeyValues = []KeyValue{{Key: "org.apache.spark.version", Value: c.spark}}
		}
		f.calendar = f.readCalendar()
		if got := proven(t, f, c.as); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestLegacyTimesAreRebasedUnlessProvenModern(t *testing.T) {
	const millisPerDay = 86400_000
	localLeaf, nanosLeaf := millisLeaf, millisLeaf
	localLeaf.Logical.UTC, nanosLeaf.Logical.Unit = false, vector.Nanos
	unknown, in1850 := between(nil, nil), between(int64(-43829*millisPerDay), int64(0))
	for _, c := range []struct {
		keys       string // Spark's, without their prefix
		leaf       Element
		statistics Statistics
		want       bool
	}{
		{"", dateLeaf, unknown, false},
		{"version=2.4.8", dateLeaf, unknown, true},
		{"version=2.4.8", dateLeaf, unknown.with(withNulls(10)), false},
		{"version=2.4.8", dateLeaf, between(firstGregorianDay-1, 0), true},
		{"version=2.4.8", dateLeaf, between(firstGregorianDay, 0), false},
		{"version=2.4.8", intLeaf, unknown, false},
		{"version=2.4.8", localLeaf, unknown, false},
		{"version=2.4.8", nanosLeaf, unknown, false},
		{"version=3.0.0", dateLeaf, unknown, false},
		{"version=3.0.0", int96Leaf, unknown, true},
		{"version=3.1.0", int96Leaf, unknown, false},
		{"version=3.1.0 legacyINT96=", int96Leaf, unknown, true},
		{"version=3.5.0 legacyDateTime= timeZone=UTC", millisLeaf, in1850, false},
		{"version=3.5.0 legacyDateTime= timeZone=Asia/Tokyo", millisLeaf, in1850, true},
		{"version=3.5.0 legacyDateTime= timeZone=Asia/Tokyo", dateLeaf, between(-43829, 0), false},
	} {
		f := footerOf(t, c.leaf, c.statistics)
		for entry := range strings.FieldsSeq(c.keys) {
			key, value, _ := strings.Cut(entry, "=")
			f.KeyValues = append(f.KeyValues, KeyValue{Key: "org.apache.spark." + key, Value: value})
		}
		f.calendar = f.readCalendar()
		if f.needsRebasing(f.Leaves[0]) != c.want {
			t.Errorf("%s, %s, %+v: rebasing should be %t", c.keys, f.Columns[0].Field.Type, c.statistics, c.want)
		}
	}
}

func TestOnlyANullCountExcusesAnotherType(t *testing.T) {
	for nulls, excused := range map[int64]bool{-1: false, 9: false, 10: true} {
		f := footerOf(t, intLeaf, between(nil, nil).with(withNulls(nulls)))
		if _, err := f.Column([]vector.Field{{Name: "x", Type: vector.StringType}}, Matching{}); (err == nil) != excused {
			t.Errorf("with %d nulls in 10 rows: %v", nulls, err)
		}
	}
}

func TestWhatAStructsLeavesProve(t *testing.T) {
	type inner struct{ X int32 }
	footer, _ := footerAndFile(t, []struct {
		Always    inner
		Sometimes *inner `parquet:"Sometimes,optional"`
	}{{}})
	footer.RowGroups = append(footer.RowGroups, RowGroup{Chunks: make([]Chunk, 2)}) // one of no rows has no say
	for i, want := range []string{".., none null", ".."} {
		field := footer.Fields()[i]
		if got := spellBounds(field.Type, footer.ColumnBounds(0, columnOf(t, footer, field))); got != want {
			t.Errorf("%s: got %q, want %q", field.Name, got, want)
		}
		if footer.OnlyNulls(footer.Columns[i]) != field.Nullable {
			t.Errorf("%s: having only nulls should be %t", field.Name, field.Nullable)
		}
	}
}
