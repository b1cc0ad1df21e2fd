package parquet

import (
	"bytes"
	"math/rand/v2"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func seedFile(f *testing.F, version int) (file inMemory, footer *Footer) {
	file = writeRecords(f, randomRecords(rand.New(rand.NewPCG(5, 6)), 12), peer.DataPageVersion(version), peer.PageBufferSize(40))
	footer, err := ReadFooter(f.Context(), file, int64(len(file)))
	if err != nil {
		f.Fatal(err)
	}
	return file, footer
}

// readEverything may fail, but must not panic or give the wrong number of rows.
func readEverything(t *testing.T, footer *Footer, file inMemory) {
	for index, group := range footer.RowGroups {
		for _, field := range footer.Fields() {
			g := footer.OpenRowGroup(t.Context(), file, index)
			column, err := footer.Column([]vector.Field{field}, Matching{})
			if err != nil {
				continue
			}
			footer.ColumnBounds(index, column)
			_, _ = g.PageBounds(column)
			if g.HasBloomFilter(column) {
				_, _ = g.BloomFilter(column)
			}
			rows := RowRange{int64(len(file) % 2), min(group.Rows, vector.BatchRows)}
			if reader, err := g.Column(column); err == nil && rows.From < rows.To {
				_, _ = g.Restrict([]RowRange{rows})
				checkLength(t, reader, rows)
			}
			g.Close()
		}
	}
}

func checkLength(t *testing.T, reader *ColumnReader, rows RowRange) {
	v, err := readRows(reader, rows.From, rows.To, nil)
	if err != nil {
		return
	}
	if int64(v.Len) != rows.To-rows.From {
		t.Fatalf("asked for %d rows and got %d", rows.To-rows.From, v.Len)
	}
	for row := range v.Len {
		text.AppendJSON(nil, v, row)
	}
}

func FuzzFooter(f *testing.F) {
	file, footer := seedFile(f, 2)
	f.Add([]byte(file[footer.dataEnd : len(file)-trailerBytes]))
	f.Fuzz(func(t *testing.T, encoded []byte) {
		if changed, err := parseFooter(encoded, footer.dataEnd); err == nil {
			readEverything(t, changed, file[:len(file)-len(encoded)%2])
		}
	})
}

func FuzzPages(f *testing.F) {
	var footers []*Footer
	for version := 1; version <= 2; version++ {
		file, footer := seedFile(f, version)
		footers = append(footers, footer)
		f.Add(version == 2, withoutChecksums(f, footer, file[:footer.dataEnd]))
	}
	f.Fuzz(func(t *testing.T, second bool, data []byte) {
		footer := footers[0]
		if second {
			footer = footers[1]
		}
		readEverything(t, footer, data)
	})
}

// withoutChecksums lets changed bodies reach the decoders.
func withoutChecksums(t testing.TB, footer *Footer, file inMemory) []byte {
	data := bytes.Clone(file)
	g := footer.OpenRowGroup(t.Context(), file, 0)
	for i := range g.group.Chunks {
		chunk := &g.group.Chunks[i]
		p := pager{group: g, chunk: chunk, limit: chunk.Bytes.End()}
		for offset := chunk.Bytes.Offset; offset < p.limit; {
			h, err := p.header(offset)
			if err != nil {
				t.Fatal(err)
			}
			dropChecksum(data[offset:h.body.Offset])
			offset = h.body.End()
		}
	}
	return data
}

// dropChecksum rewrites a header's checksum as a string of the same length.
func dropChecksum(header []byte) {
	const nextFieldIsBinary = 0x18
	c := newCursor(header)
	for id := range c.fields {
		if start := c.at; id == 4 {
			c.skip()
			header[start-1], header[start] = nextFieldIsBinary, byte(c.at-start-1)
		}
	}
}
