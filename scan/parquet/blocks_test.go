package parquet

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"golang.org/x/sys/cpu"

	"prunefs/scan/store"
)

// longestRead notes the most bytes that were asked for at once.
type longestRead struct {
	store.Reader
	bytes int
}

func (l *longestRead) ReadAt(ctx context.Context, p []byte, offset int64) error {
	l.bytes = max(l.bytes, len(p))
	return l.Reader.ReadAt(ctx, p, offset)
}

func TestAHugePageOfNumbersIsDecompressedAsItIsRead(t *testing.T) {
	t.Parallel()
	type row struct {
		N int64 `parquet:"N,plain"`
	}
	r, rows := rand.New(rand.NewPCG(8, 9)), make([]row, 1_200_000)
	for i := range rows {
		rows[i].N = r.Int64N(1 << 32)
	}
	h := newHugePage(t, rows)
	for _, codec := range slices.Concat(snappyCodecs, zstdCodecs[:2]) {
		body := codec.compress(h.page)
		reader := h.open(t, codec.id, body)
		source := &longestRead{Reader: reader.leaf.group.source}
		reader.leaf.group.source = source
		v, err := readRows(reader, 0, int64(len(rows)), nil)
		if err != nil || !slices.EqualFunc(v.Ints[:v.Len], rows, func(n int64, want row) bool { return n == want.N }) {
			t.Fatalf("%s: the values differ: %v", codec.name, err)
		}
		if inPieces := source.bytes <= sourceBytes; inPieces != (codec.streams && cpu.X86.HasAVX2) {
			t.Errorf("%s: it read %d bytes of %d at once", codec.name, source.bytes, len(body))
		}
		for _, damaged := range [][]byte{body[:len(body)-3], append(body[:len(body):len(body)], 0, 0)} {
			if _, err := readRows(h.open(t, codec.id, damaged), 0, 1000, nil); err == nil {
				t.Errorf("%s: %d bytes were taken for its %d", codec.name, len(damaged), len(body))
			}
		}
	}
}
