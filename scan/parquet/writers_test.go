package parquet

import (
	"math"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

func TestKnownWritersAreDistrusted(t *testing.T) {
	// Each chunk states a range and three nulls.
	chunks := map[string]func() *Footer{}
	for name, c := range map[string]struct {
		leaf      Element
		low, high any
	}{
		"boolean": {boolLeaf, false, true}, "int32": {intLeaf, 1, 2}, "uint32": {unsignedLeaf, 1, 2}, "uint8": {byteLeaf, 1, 2},
		"double": {doubleLeaf, 1.5, 2.5}, "text": {textLeaf, "a", "b"}, "int decimal": {intCentsLeaf, 1, 2},
		"fixed decimal": {fixedCentsLeaf, "\x01", "\x02"}, "bytes decimal": {bytesCentsLeaf, "\x01", "\x02"},
	} {
		chunks[name] = func() *Footer { return footerOf(t, c.leaf, between(c.low, c.high).with(withNulls(3))) }
	}
	derive := func(name, from string, change func(*Node, *Chunk)) {
		chunks[name] = func() *Footer {
			f := chunks[from]()
			change(f.Leaves[0], &f.RowGroups[0].Chunks[0])
			return f
		}
	}
	derive("coded text", "text", func(_ *Node, c *Chunk) { c.Encodings = 1 << format.RLEDictionary })
	derive("coded int32", "int32", func(_ *Node, c *Chunk) { c.DictionaryOffset = 4 })
	derive("coded dense text", "coded text", func(leaf *Node, _ *Chunk) { leaf.fromDenseArray = true })
	derive("coded, no nulls", "coded text", func(_ *Node, c *Chunk) { c.Statistics.Nulls = 0 })
	derive("double, 1 page", "double", func(_ *Node, c *Chunk) { c.OffsetIndex.Length = 16 })
	derive("double, 2 pages", "double", func(_ *Node, c *Chunk) { c.OffsetIndex.Length = 17 })

	const both, bounds, nulls, neither = "both", "bounds", "nulls", "neither" // what is still trusted
	for _, c := range []struct{ createdBy, chunk, trusted string }{
		{"parquet-mr version 1.9.0 (build 38262e2c)", "text", neither},
		{"parquet-mr version 1.9.0 (build 38262e2c)", "uint32", neither},
		{"parquet-mr version 1.9.0 (build 38262e2c)", "int32", both},
		{"parquet-mr version 1.10.0 (build 031a6654)", "text", both},
		{"parquet-mr", "text", neither},
		{"parquet-cpp version 1.2.0", "uint32", neither},
		{"parquet-cpp version 1.3.0", "uint32", both},
		{"parquet-cpp version 1.5.1-SNAPSHOT", "fixed decimal", nulls},
		{"parquet-cpp version 1.5.1-SNAPSHOT", "int decimal", both},
		{"parquet-cpp-arrow version 4.0.0", "fixed decimal", both},
		{"parquet-cpp-arrow version 5.0.0", "coded text", neither},
		{"parquet-cpp-arrow version 6.0.0", "coded text", nulls},
		{"parquet-cpp-arrow version 11.0.0", "coded text", nulls},
		{"parquet-cpp-arrow version 11.0.0", "coded dense text", both},
		{"parquet-cpp-arrow version 11.0.0", "coded int32", both},
		{"parquet-cpp-arrow version 11.0.0", "text", both},
		{"parquet-cpp-arrow version 12.0.0", "coded text", both},
		{"parquet-rs version 5.0.0", "text", nulls},
		{"parquet-rs version 19.0.0", "text", both},
		{"parquet-rs version 19.0.0", "fixed decimal", nulls},
		{"parquet-rs version 19.0.0", "uint32", nulls},
		{"parquet-rs version 55.1.0", "fixed decimal", both},
		{"parquet-rs version 55.1.0", "bytes decimal", nulls},
		{"Arrow2 - Native Rust implementation of Arrow", "int32", nulls},
		{"Polars", "fixed decimal", nulls},
		{"Polars", "uint32", nulls},
		{"Polars", "uint8", both},
		{"Polars", "int32", both},
		{"Polars", "double", nulls},
		{"Polars", "double, 2 pages", nulls},
		{"Polars", "double, 1 page", both},
		{"Polars", "coded text", bounds},
		{"Polars", "coded, no nulls", both},
		{"Polars", "text", both},
		{"parquet-go version latest", "coded int32", bounds},
		{"parquet-go version latest", "coded, no nulls", bounds},
		{"parquet-go version latest", "int32", both},
		{"parquet-go version 18.1.0", "coded int32", both},
		{"github.com/parquet-go/parquet-go version 0.32.0(build )", "fixed decimal", nulls},
		{"fastparquet-python version 2024.11.0 (build 0)", "coded int32", nulls},
		{"fastparquet-python version 2024.11.0 (build 0)", "int32", both},
		{"ClickHouse v24.8.4.13-lts", "int decimal", nulls},
		{"ClickHouse v24.8.4.13-lts", "int32", both},
		{"ClickHouse v25.8.1.1-lts", "int decimal", both},
		{"hyparquet", "int decimal", nulls},
	} {
		f := chunks[c.chunk]()
		f.writer = identifyWriter(c.createdBy)
		b := f.Bounds(0, f.Leaves[0])
		got := map[[2]bool]string{{true, true}: both, {true, false}: bounds, {false, true}: nulls, {}: neither}[[2]bool{b.HasMin, b.HasNullCount}]
		if got != c.trusted {
			t.Errorf("%s, %s: trusted %s, want %s", c.createdBy, c.chunk, got, c.trusted)
		}
	}
}

func TestLooseBoundsAreNotExact(t *testing.T) {
	f := footerOf(t, boolLeaf, between(false, true))
	f.writer = identifyWriter("Polars")
	integers := footerOf(t, intLeaf, between(1, 2))
	integers.writer = f.writer
	if got := proven(t, f, nil) + " | " + proven(t, integers, nil); got != "false..true | 1..2, exact" {
		t.Errorf("got %q", got)
	}
}

func TestADictionaryHasANullUnlessProvenNotTo(t *testing.T) {
	for _, c := range []struct {
		createdBy string
		nulls     int64
		want      bool
	}{{"", 0, false}, {"", -1, true}, {"", 1, true}, {"parquet-go version latest", 0, true}} {
		f := footerOf(t, intLeaf, between(1, 2).with(withNulls(c.nulls)))
		chunk := &f.RowGroups[0].Chunks[0]
		f.writer, chunk.DictionaryOffset = identifyWriter(c.createdBy), 4
		if f.mayHoldNulls(f.Leaves[0], chunk) != c.want {
			t.Errorf("%+v: got the opposite", c)
		}
	}
}

func TestFaultyPagesAreNotPortable(t *testing.T) {
	for createdBy, want := range map[string]bool{
		"parquet-mr version 1.7.0": false, "parquet-mr version 1.8.0": true, "Parquet.jl 0.8.6": false,
		"parquet-cpp version 1.5.1-SNAPSHOT": false, "parquet-cpp-arrow version 4.0.0": true, "": true,
	} {
		if isPortable(footerOf(t, intLeaf, between(1, 2)), createdBy, format.Plain) != want {
			t.Errorf("%q: portable should be %t", createdBy, want)
		}
	}
}

func TestWideDeltasArePortableOnlyIfProvenToFit(t *testing.T) {
	const duckDB, deltas = "DuckDB version v1.5.1", format.DeltaBinaryPacked
	unknown, tooFar := Statistics{Nulls: -1}, between(-1, math.MaxInt32)
	for name, c := range map[string]struct {
		createdBy  string
		leaf       Element
		encoding   format.Encoding
		statistics Statistics
		want       bool
	}{
		"the widest range":    {duckDB, intLeaf, deltas, between(0, math.MaxInt32), true},
		"one wider":           {duckDB, intLeaf, deltas, tooFar, false},
		"unsigned, 32nd bit":  {duckDB, unsignedLeaf, deltas, between(-2, -1), false},
		"no bounds":           {duckDB, intLeaf, deltas, unknown, false},
		"no values":           {duckDB, intLeaf, deltas, unknown.with(withNulls(10)), true},
		"another encoding":    {duckDB, intLeaf, format.Plain, tooFar, true},
		"Arrow's Go library":  {"parquet-go version 18.0.0", intLeaf, deltas, tooFar, false},
		"a writer that wraps": {"parquet-mr version 1.13.1", intLeaf, deltas, tooFar, true},
	} {
		if isPortable(footerOf(t, c.leaf, c.statistics), c.createdBy, c.encoding) != c.want {
			t.Errorf("%s: portable should be %t", name, c.want)
		}
	}
}

func isPortable(f *Footer, createdBy string, encoding format.Encoding) bool {
	leaf, chunk := f.Leaves[0], &f.RowGroups[0].Chunks[0]
	f.writer, chunk.Encodings = identifyWriter(createdBy), 1<<encoding
	return f.Portable(leaf, chunk, f.Bounds(0, leaf))
}
