package parquet

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/snappy"
	"prunefs/scan/vector"
)

// readSlice compares every row of a slice, and returns the sizes that its batches were said to have.
func readSlice(t *testing.T, reader *ColumnReader, slice RowRange, rows []textRow) (sizes []int) {
	for from := slice.From; from < slice.To; from += vector.BatchRows {
		to := min(from+vector.BatchRows, slice.To)
		reader.Request(from, to, nil)
		for want := rows[from:to]; len(want) > 0; {
			n, size, err := reader.Ready(len(want))
			if err != nil {
				t.Errorf("from row %d: %v", from, err)
				return nil
			}
			v, err := reader.Take(n)
			for i, row := range want[:n] {
				if err != nil || v.IsNull(i) != (row.Text == nil) || row.Text != nil && v.Strings[i] != *row.Text {
					t.Errorf("row %d is wrong: %v", int(to)-len(want)+i, err)
					return nil
				}
			}
			want, sizes = want[n:], append(sizes, n, size)
		}
	}
	return sizes
}

func TestSlicesTakeUpEachOthersPlaceInAHugePageOfText(t *testing.T) {
	t.Parallel()
	const count = 5
	rows := longTexts(rand.New(rand.NewPCG(12, 13)), 70_000)
	h := newHugePage(t, rows)
	for _, codec := range append(snappyCodecs[:3:3], noCodec) {
		source := &countingReader{inMemory: h.file(t, codec.id, codec.compress(h.page))}
		read := func(shared *Shared, i int) string {
			slice := RowRange{int64(i * len(rows) / count), int64((i + 1) * len(rows) / count)}
			return fmt.Sprint(readSlice(t, openSlice(t, h.footer, source, h.footer.Fields()[0], slice, shared), slice, rows))
		}
		inTurn, batches := &Shared{PageBytes: 1 << 20}, make([]string, count)
		for i := range count {
			batches[i] = read(inTurn, i)
		}
		if !snappy.CanLocate() {
			continue
		}
		if bytes, stored := source.bytes.Load(), int64(len(source.inMemory)); codec.streams && bytes > stored+count*3*sourceBytes {
			t.Errorf("%s: slices in turn read %d bytes of a page of %d", codec.name, bytes, stored)
		}
		atOnce := &Shared{PageBytes: 1 << 20}
		var all sync.WaitGroup
		for i := range count {
			all.Go(func() {
				if read(atOnce, count-1-i) != batches[count-1-i] {
					t.Errorf("%s: the batches of slice %d depend on where the others are", codec.name, count-1-i)
				}
			})
		}
		all.Wait()
	}
}

func TestSlicesOfAHugePageWhoseLengthsComeFirst(t *testing.T) {
	t.Parallel()
	type row struct{ Text *string } // the peer's default
	rows, texts := make([]row, 20_000), make([]textRow, 20_000)
	for i := range rows {
		rows[i].Text = new(fmt.Sprintf("%1000d", i))
		texts[i] = textRow(rows[i])
	}
	h, shared := newHugePage(t, rows), &Shared{PageBytes: 1 << 30}
	file := h.file(t, format.Uncompressed, h.page)
	for _, slice := range []RowRange{{8000, 20_000}, {0, 8000}} {
		readSlice(t, openSlice(t, h.footer, file, h.footer.Fields()[0], slice, shared), slice, texts)
	}
}
