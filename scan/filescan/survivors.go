package filescan

import (
	"math/bits"
	"slices"

	"prunefs/scan/budget"
	"prunefs/scan/parquet"
	"prunefs/scan/simd"
)

// survivors is the rows of a split that pass its filters. They are found once, for all its strips to read.
type survivors struct {
	passed []uint64 // a bit for each row of the row group
	count  int
	ranges []parquet.RowRange // those that were not pruned
}

func newSurvivors(rows int64) *survivors { return &survivors{passed: make([]uint64, (rows+63)/64)} }

// add notes some rows of a selection, in a window that starts at a row.
func (s *survivors) add(start int64, selected selection, first, rows int) {
	for i := range rows {
		row := uint64(start + int64(selected.offset(first+i)))
		s.passed[row/64] |= 1 << (row % 64)
	}
	s.count += rows
}

// skip returns the first survivor among some rows after so many others, or else the end of those rows.
func (s *survivors) skip(rows parquet.RowRange, others int) int64 {
	for at, mask := rows.From/64, ^uint64(0)<<(rows.From%64); 64*at < rows.To; at, mask = at+1, ^uint64(0) {
		word := s.passed[at] & mask
		if count := bits.OnesCount64(word); count <= others {
			others -= count
			continue
		}
		for range others {
			word &= word - 1
		}
		return min(64*at+int64(bits.TrailingZeros64(word)), rows.To)
	}
	return rows.To
}

// spareOffsets is the room that offsets needs for the rest of the first and last words, and for what SetBits overwrites.
const spareOffsets = 2*63 + 8

// offsets returns the survivors of a window, in memory that has room for them and spareOffsets more.
func (s *survivors) offsets(memory []int32, window parquet.RowRange) []int32 {
	all := simd.SetBits(memory, s.passed[window.From/64:(window.To+63)/64], -int32(window.From%64))
	from, _ := slices.BinarySearch(all, 0)
	to, _ := slices.BinarySearch(all, int32(window.To-window.From))
	return all[from:to]
}

// emitKnown reads the known survivors. Each window is as wide as it takes to fill a batch, so long
// as its pages fit in the processor's cache.
func (b *batchReader) emitKnown() error {
	size, rest := int(b.windowRows), b.band
	width := int64(max(size, int(stripBytes/2/b.rowBytes())))
	memory, _ := budget.Extend[int32](nil, size+spareOffsets)
	defer budget.Empty(memory)
	for rest.From = b.known.skip(rest, 0); rest.From < rest.To; rest.From = b.known.skip(rest, 0) {
		b.window = parquet.RowRange{From: rest.From, To: min(rest.From+width, rest.To)}
		b.window.To = b.known.skip(b.window, size)
		selected := selectionOf(b.known.offsets(memory, b.window))
		b.window.To = b.window.From + int64(selected.offsets[selected.rows-1]) + 1
		if int64(selected.rows) == b.window.To-b.window.From {
			selected.offsets = nil
		}
		if err := b.runStage(0, selected, nil, 0); err != nil {
			return err
		}
		rest.From = b.window.To
	}
	return nil
}
