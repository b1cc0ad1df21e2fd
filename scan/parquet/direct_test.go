package parquet

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"prunefs/scan/vector"
)

// watchedFile is a file that remembers where in memory each read ended.
type watchedFile struct {
	inMemory
	ends map[*byte]bool
}

func (f watchedFile) ReadAt(ctx context.Context, p []byte, offset int64) error {
	f.ends[&p[len(p)-1]] = true
	return f.inMemory.ReadAt(ctx, p, offset)
}

func TestPagesThatDidNotShrinkAreReadIntoPlace(t *testing.T) {
	type row struct {
		Hash *int64 `parquet:"Hash,optional,plain"`
	}
	r, rows := rand.New(rand.NewPCG(9, 10)), make([]row, 32*vector.BatchRows)
	for i := range rows {
		if i%5000 > 0 {
			rows[i].Hash = new(int64(r.Uint64()))
		}
	}
	for round := range 4 {
		var buffer bytes.Buffer
		version, codec := 1+round%2, []compress.Codec{&peer.Snappy, &peer.Uncompressed}[round/2]
		if err := peer.Write(&buffer, rows, peer.DataPageVersion(version), peer.Compression(codec), peer.PageBufferSize(1<<20)); err != nil {
			t.Fatal(err)
		}
		file := watchedFile{buffer.Bytes(), map[*byte]bool{}}
		footer, err := ReadFooter(t.Context(), file, int64(buffer.Len()))
		if err != nil {
			t.Fatal(err)
		}
		readLast := func() (*vector.Vector, []byte, error) {
			g := footer.OpenRowGroup(t.Context(), file, 0)
			g.SetAccess(Access{Local: true})
			reader, err := openColumn(t, footer, g, footer.Fields()[0])
			if err != nil {
				return nil, nil, err
			}
			v, err := readRows(reader, int64(len(rows)-1), int64(len(rows)), nil)
			return v, reader.leaf.page, err
		}
		v, page, err := readLast()
		if err != nil || v.Value(0).Int != *rows[len(rows)-1].Hash {
			t.Fatalf("%s, version %d: got %v (%v)", codec, version, v, err)
		}
		if !file.ends[&page[len(page)-1]] {
			t.Errorf("%s, version %d: the page was copied", codec, version)
		}
		file.inMemory[footer.RowGroups[0].Chunks[0].Bytes.End()-100] ^= 1
		if _, _, err := readLast(); !errors.Is(err, errChecksum) {
			t.Errorf("%s, version %d: a damaged page gave %v", codec, version, err)
		}
	}
}
