package parquet

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan/store"
	"prunefs/scan/vector"
)

func TestSlicesShareDictionariesAndCountTheirOwnPages(t *testing.T) {
	const rows, slices = 3000, 3
	r := rand.New(rand.NewPCG(5, 6))
	records := randomRecords(r, rows)
	file := writeRecords(t, records, peer.PageBufferSize(300))
	footer, err := ReadFooter(t.Context(), file, int64(len(file)))
	if err != nil {
		t.Fatal(err)
	}
	coded := Matching{}.find(footer.Columns, vector.Field{Name: "Coded"})
	var shared Shared
	var first any
	counted := 0
	for i := range int64(slices) {
		wanted := RowRange{i * rows / slices, (i + 1) * rows / slices}
		g := footer.OpenRowGroup(t.Context(), file, 0)
		g.Slice(wanted, &shared)
		reader, err := openColumn(t, footer, g, coded.Field)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := g.Restrict([]RowRange{wanted}); err != nil {
			t.Fatal(err)
		}
		checkRandomReads(t, r, reader, wanted, func(row int64) any { return records[row].Coded })
		if first == nil {
			first = reader.leaf.entries
		}
		if reader.leaf.entries == nil || first != any(reader.leaf.entries) {
			t.Errorf("slice %d decoded the dictionary again", i)
		}
		_, known := g.Pages()
		counted += known
		g.Close()
	}
	if first.(*vector.Vector).Len == 0 || shared.byKey[dictionaryKey{coded, coded.Field.Type}].(*sharedValue[sharedDictionary]).value.Value() != nil {
		t.Error("the dictionary was not recycled after the last slice")
	}
	pages, err := footer.OpenRowGroup(t.Context(), file, 0).pageLocations(coded)
	if err != nil || counted < len(pages) || counted >= len(pages)+slices {
		t.Errorf("the slices count %d pages of %d: %v", counted, len(pages), err)
	}
}

func TestOldArrowPagesAreCompressedWhateverTheySay(t *testing.T) {
	want := bytes.Repeat([]byte("value"), 20)
	compressed, err := peer.Snappy.Encode(nil, want)
	if err != nil {
		t.Fatal(err)
	}
	for writer, body := range map[string][]byte{"parquet-cpp version 1.5.1-SNAPSHOT": compressed, "parquet-cpp-arrow version 4.0.0": want} {
		h := pageHeader{uncompressed: len(want), stored: true}
		h.body.Length = int64(len(body))
		g := &GroupReader{ctx: t.Context(), source: inMemory(body), footer: &Footer{writer: identifyWriter(writer)}, pools: new(pools)}
		p := pager{group: g, chunk: &Chunk{Codec: peer.Snappy.CompressionCodec()}, limit: h.body.Length}
		if got, err := p.body(h, nil, nil); err != nil || !bytes.Equal(got, want) {
			t.Errorf("%s: %q, %v", writer, got, err)
		}
	}
}

func TestARowGroupIsCutAtTheLargestPagesUnlessTheyAreTooFew(t *testing.T) {
	const rows = 1200
	// Each column takes so many bytes for a row, as stored and uncompressed.
	column := func(pageRows, stored, uncompressed int64) pagedChunk {
		c := pagedChunk{Chunk: &Chunk{Bytes: store.Range{Length: rows * stored}, Uncompressed: rows * uncompressed}}
		for row := int64(0); row < rows; row += pageRows {
			n := min(pageRows, rows-row)
			c.pages = append(c.pages, pageLocation{bytes: store.Range{Offset: row * stored, Length: n * stored}, firstRow: row, rows: n})
		}
		return c
	}
	text := column(10, 50, 900)
	for name, c := range map[string]struct {
		chunks []pagedChunk
		cuts   []int64
	}{
		"no columns":           {nil, []int64{200, 400, 600, 800, 1000}},
		"one page each":        {[]pagedChunk{column(rows, 8, 8), column(rows, 50, 900)}, nil},
		"enough large pages":   {[]pagedChunk{column(300, 8, 8), text}, []int64{300, 600, 900}},
		"two pages of ids":     {[]pagedChunk{column(1100, 1, 8), text}, []int64{200, 400, 600, 800, 1000}},
		"too dear to cut them": {[]pagedChunk{column(1000, 8, 8), text}, []int64{1000}},
	} {
		var cuts []int64
		for _, slice := range cutBetweenPages(c.chunks, rows, 200)[1:] {
			cuts = append(cuts, slice.From)
		}
		if !reflect.DeepEqual(cuts, c.cuts) {
			t.Errorf("%s: cut at %v, want %v", name, cuts, c.cuts)
		}
	}
}
