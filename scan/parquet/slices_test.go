package parquet

import (
	"bytes"
	"math/rand/v2"
	"testing"

	peer "github.com/parquet-go/parquet-go"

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
