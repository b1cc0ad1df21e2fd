package parquet

import (
	"encoding/binary"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/snappy"
	"prunefs/scan/vector"
)

// snappyWithAFarCopy has blocks, but the first bytes of one are a copy from the block before.
// The page must repeat itself there.
func snappyWithAFarCopy(page []byte) []byte {
	const at, length, copyTag = 20 * snappy.BlockSize, 64, 63<<2 | 2
	compressed := binary.AppendUvarint(nil, uint64(len(page)))
	for _, part := range [][]byte{page[:at], page[at+length : at+snappy.BlockSize], page[at+snappy.BlockSize:]} {
		blocks := snappyInBlocks(part)
		_, header := binary.Uvarint(blocks)
		if compressed = append(compressed, blocks[header:]...); len(part) == at {
			compressed = append(compressed, copyTag, length, 0)
		}
	}
	return compressed
}

type numberRow struct {
	N int64 `parquet:"N,plain"`
}

// mixedNumbers returns stretches that compress, and others that do not.
func mixedNumbers(r *rand.Rand) []numberRow {
	rows := make([]numberRow, 600_000)
	for i := range rows {
		rows[i].N = r.Int64() >> (i / 40_000 % 2 * 50)
	}
	return rows
}

func TestHugePagesOfNumbersAreReadByTheirBlocks(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(8, 9))
	codecs := append(snappyCodecs[:3:3], noCodec)
	t.Run("integers", func(t *testing.T) {
		rows := mixedNumbers(r)
		copy(rows[20*snappy.BlockSize/8:][:8], rows[20*snappy.BlockSize/8-8:])
		farCopy := pageCodec{"Snappy with a copy across blocks", format.Snappy, false, snappyWithAFarCopy}
		checkStreamed(t, append(codecs, farCopy), rows, func(v *vector.Vector, i int, row numberRow) bool { return v.Ints[i] == row.N })
	})
	t.Run("values that span blocks, and nulls", func(t *testing.T) {
		rows := make([]timeRow, 600_000)
		for i := range rows {
			rows[i].Time = sometimes(r, deprecated.Int96{1000 * r.Uint32N(1e6), 0, 2440588})
		}
		checkStreamed(t, codecs, rows, holdsTime)
	})
	t.Run("lists whose levels outgrow a block", func(t *testing.T) {
		rows := shortLists(r, 500_000, func(n int) float64 { return float64(n) })
		checkStreamed(t, codecs, rows, func(v *vector.Vector, i int, row itemsRow[float64]) bool {
			return slices.Equal(v.Children[0].Floats[v.Offsets[i]:v.Offsets[i+1]], row.Items)
		})
	})
}

// Damage that shifts the later values must show at once, and other damage when its block is read.
func TestDamageToAHugePageOfNumbersGivesNoWrongValue(t *testing.T) {
	t.Parallel()
	r := rand.New(rand.NewPCG(10, 11))
	rows := mixedNumbers(r)
	h := newHugePage(t, rows)
	body, scratch, found := snappyInBlocks(h.page), paddedBuffer(nil, len(h.page)), 0
	for range 150 {
		at, bit := r.IntN(len(body)), byte(1)<<r.IntN(8)
		if body[at] ^= bit; new(codecs).decompress(format.Snappy, scratch, body) != nil {
			found++
			reader := h.open(t, format.Snappy, body)
			var err error
			for from := 0; err == nil && from < len(rows); from += 4000 {
				var v *vector.Vector
				v, err = readRows(reader, int64(from), int64(from+4000), nil)
				if err == nil && !slices.EqualFunc(v.Ints[:v.Len], rows[from:from+4000], func(n int64, want numberRow) bool { return n == want.N }) {
					t.Fatalf("damage at byte %d gave wrong values from row %d", at, from)
				}
			}
			if err == nil {
				t.Fatalf("damage at byte %d went unnoticed", at)
			}
		}
		body[at] ^= bit
	}
	if found == 0 {
		t.Error("no damage was of that kind")
	}
	for _, damaged := range [][]byte{body[:len(body)-3], append(body[:len(body):len(body)], 0, 0)} {
		if _, err := readRows(h.open(t, format.Snappy, damaged), 0, 1, nil); err == nil {
			t.Errorf("%d bytes were taken for its %d", len(damaged), len(body))
		}
	}
	h.page, h.header.UncompressedPageSize = h.page[:len(h.page)-1], h.header.UncompressedPageSize-1
	if _, err := readRows(h.open(t, format.Snappy, snappyInBlocks(h.page)), 0, 1, nil); !errors.Is(err, errShortPage) {
		t.Errorf("a page that lacks its last byte gave %v", err)
	}
}
