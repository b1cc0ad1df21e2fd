package filescan

import (
	"math/bits"
	"slices"

	"prunefs/scan/budget"
	"prunefs/scan/parquet"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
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

// offsets returns the survivors of a window, in the memory of dst. They are no more than most.
func (s *survivors) offsets(dst []int32, window parquet.RowRange, most int) []int32 {
	const slack = 2*63 + 8 // for the rest of the first and last words, and what SetBits overwrites
	dst, _ = budget.Extend(dst[:0], most+slack)
	all := simd.SetBits(dst, vector.Cast[byte](s.passed[window.From/64:(window.To+63)/64]))
	before := int32(window.From % 64)
	from, _ := slices.BinarySearch(all, before)
	to, _ := slices.BinarySearch(all, before+int32(window.To-window.From))
	simd.Add(dst, all[from:to], -before)
	return dst[:to-from]
}

// emitKnown reads the known survivors. Each window is as wide as it takes to fill a batch, so long
// as its pages fit in the processor's cache.
func (b *batchReader) emitKnown() error {
	size, rest := int(b.windowRows), b.band
	width := int64(max(size, int(stripBytes/2/b.rowBytes())))
	defer func() { budget.Empty(b.offsets) }()
	for rest.From = b.known.skip(rest, 0); rest.From < rest.To; rest.From = b.known.skip(rest, 0) {
		b.window = parquet.RowRange{From: rest.From, To: min(rest.From+width, rest.To)}
		b.window.To = b.known.skip(b.window, size)
		b.offsets = b.known.offsets(b.offsets, b.window, size)
		selected := selectionOf(b.offsets)
		b.window.To = b.window.From + int64(b.offsets[selected.rows-1]) + 1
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
