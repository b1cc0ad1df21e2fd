package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	peer "github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// blockwise compresses each 64 KiB on its own, as every Snappy but Go's does.
type blockwise struct{ compress.Codec }

func (c blockwise) Encode(dst, src []byte) ([]byte, error) {
	dst = binary.AppendUvarint(dst[:0], uint64(len(src)))
	for block := range slices.Chunk(src, 64<<10) {
		encoded, err := c.Codec.Encode(nil, block)
		if err != nil {
			return nil, err
		}
		_, header := binary.Uvarint(encoded)
		dst = append(dst, encoded[header:]...)
	}
	return dst, nil
}

func TestFewRowsOfLargePages(t *testing.T) {
	type place struct {
		Height *int64 `parquet:"Height,optional,plain"`
		Name   string `parquet:"Name,plain"`
	}
	type row struct {
		Required int64    `parquet:"Required,plain"`
		Narrow   *int32   `parquet:"Narrow,optional,plain"`
		Float    *float64 `parquet:"Float,optional,plain"`
		Text     string   `parquet:"Text,plain"`
		Place    *place   `parquet:"Place,optional"`
	}
	r := rand.New(rand.NewPCG(8, 9))
	rows := make([]row, 40*vector.BatchRows)
	for i := range rows {
		rows[i] = row{int64(i), sometimes(r, r.Int32N(50)), sometimes(r, float64(r.IntN(99))+0.5), fmt.Sprint(i), nil}
		rows[i].Place = sometimes(r, place{sometimes(r, r.Int64N(1e6)), fmt.Sprint(-i)})
	}
	for round := range 4 {
		var file bytes.Buffer
		version, codec := 1+round%2, []compress.Codec{blockwise{&peer.Snappy}, &peer.Zstd}[round/2]
		err := peer.Write(&file, rows, peer.DataPageVersion(version), peer.Compression(codec), peer.PageBufferSize(500<<10))
		if err != nil {
			t.Fatal(err)
		}
		footer, err := ReadFooter(t.Context(), inMemory(file.Bytes()), int64(file.Len()))
		if err != nil {
			t.Fatal(err)
		}
		for _, field := range slices.Repeat(footer.Fields(), 8) {
			g := footer.OpenRowGroup(t.Context(), inMemory(file.Bytes()), 0)
			reader, err := openColumn(t, footer, g, field)
			if err != nil {
				t.Fatal(err)
			}
			// Most batches want no row or one. A page that was begun that way may then be wanted whole.
			for from := 0; from < len(rows); from += vector.BatchRows * (1 + r.IntN(6)) {
				first, selection := r.IntN(vector.BatchRows), []int32(nil)
				if r.IntN(5) > 0 {
					selection = []int32{int32(first)}
				} else {
					first = 0
				}
				v, err := readRows(reader, int64(from), int64(from+vector.BatchRows), selection)
				if err != nil {
					t.Fatal(err)
				}
				for i := 0; i < v.Len; i += 97 {
					want, _ := json.Marshal(reflect.ValueOf(rows[from+first+i]).FieldByName(field.Name).Interface())
					if got := text.AppendJSON(nil, v, i); !bytes.Equal(got, want) {
						t.Fatalf("%s, version %d, %s, row %d: got %s, want %s", codec, version, field.Name, from+first+i, got, want)
					}
				}
			}
			g.Close()
		}
	}
}
