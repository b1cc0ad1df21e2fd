package parquet

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// footerAndFile writes rows with parquet-go.
func footerAndFile[Row any](t *testing.T, rows []Row, options ...peer.WriterOption) (*Footer, inMemory) {
	t.Helper()
	var file bytes.Buffer
	if err := peer.Write(&file, rows, options...); err != nil {
		t.Fatal(err)
	}
	footer, err := ReadFooter(t.Context(), inMemory(file.Bytes()), int64(file.Len()))
	if err != nil {
		t.Fatal(err)
	}
	return footer, file.Bytes()
}

func columnOf(t *testing.T, f *Footer, field vector.Field) *Column {
	t.Helper()
	column, err := f.Column([]vector.Field{field}, Matching{})
	if err != nil {
		t.Fatal(err)
	}
	return column
}

func thriftOf(t *testing.T, value any) []byte {
	t.Helper()
	data, err := thrift.Marshal(new(thrift.CompactProtocol), value)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// twoPages is a file of nothing but the indexes of a chunk: ten rows in two pages of 50 bytes.
type twoPages struct {
	footer  *Footer
	offsets format.OffsetIndex
	bounds  format.ColumnIndex
	// How many bytes are missing from the end of each index.
	offsetsCut, boundsCut int
	as                    *vector.Type
}

func newTwoPages(t *testing.T) *twoPages {
	p := &twoPages{footer: footerOf(t, doubleLeaf, between(1.5, 4.5)), as: vector.Float64Type}
	p.offsets.PageLocations = []format.PageLocation{{Offset: 4, CompressedPageSize: 50}, {Offset: 54, CompressedPageSize: 50, FirstRowIndex: 5}}
	p.bounds = format.ColumnIndex{
		NullPages: []bool{false, false}, NullCounts: []int64{0, 1},
		MinValues: [][]byte{plain(1.5), plain(3.5)}, MaxValues: [][]byte{plain(2.5), plain(4.5)},
	}
	return p
}

func (p *twoPages) proven(t *testing.T) string {
	offsets, bounds := thriftOf(t, &p.offsets), thriftOf(t, &p.bounds)
	offsets = offsets[:len(offsets)-p.offsetsCut]
	chunk := &p.footer.RowGroups[0].Chunks[0]
	chunk.Bytes = store.Range{Offset: 4, Length: 100}
	chunk.OffsetIndex = store.Range{Offset: chunk.Bytes.End(), Length: int64(len(offsets))}
	chunk.ColumnIndex = store.Range{Offset: chunk.OffsetIndex.End(), Length: int64(len(bounds) - p.boundsCut)}
	p.footer.dataEnd += chunk.ColumnIndex.End()
	group := p.footer.OpenRowGroup(t.Context(), inMemory(slices.Concat(make([]byte, chunk.Bytes.End()), offsets, bounds)), 0)
	pages, err := group.PageBounds(columnOf(t, p.footer, vector.Field{Name: "x", Type: p.as}))
	if err != nil {
		t.Fatal(err)
	}
	var spelled []string
	for _, page := range pages {
		spelled = append(spelled, spellBounds(p.as, page.Bounds))
	}
	return strings.Join(spelled, " | ")
}

func TestWhatAPageIndexProves(t *testing.T) {
	const first, second = "1.5..2.5, 0 nulls, none null", "3.5..4.5, 1 nulls"
	for name, c := range map[string]struct {
		change func(*twoPages)
		want   string
	}{
		"sound":             {func(*twoPages) {}, first + " | " + second},
		"no null counts":    {func(p *twoPages) { p.bounds.NullCounts = nil }, "1.5..2.5 | 3.5..4.5"},
		"a page of nulls":   {func(p *twoPages) { p.bounds.NullPages[1], p.bounds.NullCounts[1] = true, 5 }, first + " | .., 5 nulls, all null"},
		"a page left blank": {func(p *twoPages) { p.bounds.NullPages[0] = true }, ".. | " + second},
		"a NaN bound":       {func(p *twoPages) { p.bounds.MaxValues[1] = plain(math.NaN()) }, first + " | .., 1 nulls"},
		"no NaN in the chunk": {
			func(p *twoPages) { p.footer.RowGroups[0].Chunks[0].Statistics.NaNs = 0 }, first + ", no NaN | " + second + ", no NaN",
		},
		"a faulty writer": {
			func(p *twoPages) { p.footer.writer = identifyWriter("Arrow2 - Native Rust implementation of Arrow") }, ".., 0 nulls, none null | .., 1 nulls",
		},
		"converted": {func(p *twoPages) {
			p.footer, p.as = footerOf(t, intLeaf, between(1, 4)), vector.DecimalType(11, 1)
			p.bounds.MinValues, p.bounds.MaxValues = [][]byte{plain(1), plain(3)}, [][]byte{plain(2), plain(4)}
		}, "1.0..2.0, 0 nulls, none null | 3.0..4.0, 1 nulls"},
		"a bound missing":        {func(p *twoPages) { p.bounds.MinValues = p.bounds.MinValues[1:] }, ""},
		"a bound too many":       {func(p *twoPages) { p.bounds.MinValues = append(p.bounds.MinValues, plain(0.5)) }, ""},
		"no pages":               {func(p *twoPages) { p.offsets.PageLocations = nil }, ""},
		"offsets cut short":      {func(p *twoPages) { p.offsetsCut = 1 }, ""},
		"a row that overflows":   {func(p *twoPages) { p.offsets.PageLocations[1].FirstRowIndex = math.MinInt64 + 11 }, ""},
		"cut short":              {func(p *twoPages) { p.boundsCut = 1 }, ""},
		"outside the file":       {func(p *twoPages) { p.footer.dataEnd = -1 }, ""},
		"encrypted":              {func(p *twoPages) { p.footer.RowGroups[0].Chunks[0].Encrypted = true }, ""},
		"not from the first row": {func(p *twoPages) { p.offsets.PageLocations[0].FirstRowIndex = 1 }, ""},
		"past the last row":      {func(p *twoPages) { p.offsets.PageLocations[1].FirstRowIndex = 10 }, ""},
		"before the chunk":       {func(p *twoPages) { p.offsets.PageLocations[0].Offset = 2 }, ""},
		"pages that overlap":     {func(p *twoPages) { p.offsets.PageLocations[0].CompressedPageSize = 51 }, ""},
		"an empty page":          {func(p *twoPages) { p.offsets.PageLocations[0].CompressedPageSize = 0 }, ""},
	} {
		pages := newTwoPages(t)
		c.change(pages)
		if got := pages.proven(t); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestABloomFilterHasWhatWasWrittenInEveryType(t *testing.T) {
	wide := func(n int64) vector.Value { return vector.Value{Wide: vector.Widen(n)} }
	minusTwo := func(width int) []byte { return append(bytes.Repeat([]byte{0xFF}, width-1), 0xFE) }
	decimal := func(precision, width int) peer.Node {
		return peer.Decimal(0, precision, peer.FixedLenByteArrayType(width))
	}
	for _, c := range []struct {
		node            peer.Node
		written         any
		present, absent vector.Value
		unused          bool
	}{
		{peer.Int(8), int32(-2), vector.Value{Int: -2}, vector.Value{Int: 2}, false},
		{peer.Int(64), int64(-2), vector.Value{Int: -2}, vector.Value{Int: 2}, false},
		{peer.Uint(64), int64(3), wide(3), wide(2), false},
		{peer.Leaf(peer.FloatType), float32(1.5), vector.Value{Float: 1.5}, vector.Value{Float: 2}, false},
		{peer.String(), "a", vector.Value{Text: "a"}, vector.Value{Text: "b"}, false},
		{peer.Leaf(peer.ByteArrayType), "a", vector.Value{Text: "a"}, vector.Value{Text: "b"}, false},
		{peer.UUID(), []byte("0123456789abcdef"), vector.Value{Text: "0123456789abcdef"}, vector.Value{Text: "fedcba9876543210"}, false},
		{decimal(4, 2), minusTwo(2), vector.Value{Int: -2}, vector.Value{Int: 2}, false},
		{decimal(38, 16), minusTwo(16), wide(-2), wide(2), false},
		{decimal(38, 17), minusTwo(17), wide(-2), wide(2), true},
	} {
		var file bytes.Buffer
		w := peer.NewWriter(&file, peer.NewSchema("", peer.Group{"x": c.node}), peer.BloomFilters(peer.SplitBlockFilter(32, "x")))
		_, err := w.WriteRows([]peer.Row{{peer.ValueOf(c.written).Level(0, 0, 0)}})
		err = errors.Join(err, w.Close())
		footer, readErr := ReadFooter(t.Context(), inMemory(file.Bytes()), int64(file.Len()))
		if err := errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		field := footer.Fields()[0]
		filter, err := footer.OpenRowGroup(t.Context(), inMemory(file.Bytes()), 0).BloomFilter(columnOf(t, footer, field))
		if err != nil || filter.Lacks(c.present) || filter.Lacks(c.absent) == c.unused {
			t.Errorf("%s: the filter answers wrongly (%v)", field.Type, err)
		}
	}
}

func TestWhatABloomFilterLacks(t *testing.T) {
	type row struct {
		N int32
		F float64
	}
	otherNaN := math.Float64frombits(0xFFF8 << 48)
	footer, file := footerAndFile(t, []row{{1, math.Copysign(0, -1)}, {3, otherNaN}},
		peer.BloomFilters(peer.SplitBlockFilter(32, "N"), peer.SplitBlockFilter(32, "F")))
	lacks := func(field vector.Field, value vector.Value) bool {
		group, column := footer.OpenRowGroup(t.Context(), file, 0), columnOf(t, footer, field)
		if !group.HasBloomFilter(column) {
			return false
		}
		filter, err := group.BloomFilter(column)
		if err != nil {
			t.Fatal(err)
		}
		return filter.Lacks(value)
	}
	n, f, absent := footer.Fields()[0], footer.Fields()[1], vector.Value{Int: 2}
	if !lacks(n, absent) || !lacks(f, vector.Value{Float: 2}) || lacks(n, vector.Value{Int: 3}) {
		t.Fatal("the filters do not tell their values from others")
	}
	if lacks(f, vector.Value{Float: 0}) || lacks(f, vector.Value{Float: math.NaN()}) {
		t.Error("it lacks a value that it has under other bits")
	}
	if lacks(vector.Field{Name: "N", Type: vector.DecimalType(12, 2)}, vector.Value{Int: 300}) {
		t.Error("it lacks a value that it has before conversion")
	}
	if _, ok := physicalBytes(footerOf(t, bytesCentsLeaf, Statistics{}).Leaves[0], absent); ok {
		t.Error("a decimal of any length has one hash")
	}

	extent := &footer.RowGroups[0].Chunks[0].BloomFilter
	sound := *extent
	extent.Length = 0
	if !lacks(n, absent) {
		t.Error("a filter of no stated length is not used")
	}
	extent.Length = sound.Length + 32
	if lacks(n, absent) {
		t.Error("a filter is used whose length is not its header's")
	}
	*extent = sound
	footer.RowGroups[0].Chunks[0].Encrypted = true
	if lacks(n, absent) {
		t.Error("an encrypted filter is used")
	}
	footer.RowGroups[0].Chunks[0].Encrypted = false

	const firstMember, secondMember, sizeOf32, sizeOf33 = 0x1C, 0x2C, 32 << 1, 33 << 1
	header := file[extent.Offset:]
	header[1], extent.Length = sizeOf33, sound.Length+1
	if lacks(n, absent) {
		t.Error("a filter is used that is no whole number of blocks")
	}
	header[1], extent.Length = sizeOf32, sound.Length
	header[bytes.Index(header, []byte{firstMember, firstMember})+1] = secondMember
	if lacks(n, absent) {
		t.Error("a filter of an unknown algorithm is used")
	}
}

func TestADictionaryListsEveryValueOrIsWithheld(t *testing.T) {
	rows := make([]struct {
		N int32 `parquet:"N,dict"`
	}, 600)
	for i := range rows {
		rows[i].N = int32(i)
	}
	for name, c := range map[string]struct {
		maxBytes int64
		as       *vector.Type
		want     int
	}{
		"whole":     {1 << 20, vector.Int32Type, len(rows)},
		"fallback":  {100, vector.Int32Type, 0},
		"converted": {1 << 20, vector.DecimalType(12, 2), 0},
	} {
		footer, file := footerAndFile(t, rows, peer.PageBufferSize(300), peer.DictionaryMaxBytes(c.maxBytes))
		reader, err := openColumn(t, footer, footer.OpenRowGroup(t.Context(), file, 0), vector.Field{Name: "N", Type: c.as})
		if err != nil {
			t.Fatal(err)
		}
		values, err := reader.Dictionary()
		if err != nil || (values == nil) != (c.want == 0) || values != nil && values.Len != c.want {
			t.Errorf("%s: got %v, %v", name, values, err)
		}
	}
}
