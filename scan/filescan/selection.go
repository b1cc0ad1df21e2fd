package filescan

import (
	"slices"

	"prunefs/scan/parquet"
)

// selection is some of the rows of a window, which is the rows of a row group between two
// fixed cuts.
type selection struct {
	offsets []int32 // from the window's start, ascending; nil if it is the whole window
	rows    int
}

func selectionOf(offsets []int32) selection { return selection{offsets, len(offsets)} }

// offset returns the place in the window of the selection's row i.
func (s selection) offset(i int) int32 {
	if s.offsets == nil {
		return int32(i)
	}
	return s.offsets[i]
}

// pick returns the selection's rows at first plus each of the positions, in the memory of dst.
func (s selection) pick(dst []int32, first int, positions []int32) selection {
	dst = append(dst[:0], positions...)
	if first == 0 && s.offsets == nil {
		return selectionOf(dst)
	}
	for i, position := range dst {
		dst[i] = s.offset(first + int(position))
	}
	return selectionOf(dst)
}

// selectWanted returns the rows of the window that are wanted and not deleted.
func (b *batchReader) selectWanted(wanted []parquet.RowRange) selection {
	from, to := b.window.From, b.window.To
	selected := selection{rows: int(to - from)}
	if wanted[0].From > from || wanted[0].To < to {
		b.offsets = b.offsets[:0]
		for ; len(wanted) > 0 && wanted[0].From < to; wanted = wanted[1:] {
			b.offsets = appendRange(b.offsets, max(wanted[0].From, from)-from, min(wanted[0].To, to)-from)
		}
		selected = selectionOf(b.offsets)
	}
	b.counts.Rows += int64(selected.rows)
	if b.deletions == nil {
		return selected
	}
	return b.dropDeleted(selected)
}

func appendRange(offsets []int32, from, to int64) []int32 {
	start := len(offsets)
	offsets = slices.Grow(offsets, int(to-from))[:start+int(to-from)]
	for i := range offsets[start:] {
		offsets[start+i] = int32(from) + int32(i)
	}
	return offsets
}

func (b *batchReader) dropDeleted(selected selection) selection {
	first, length := uint64(b.group().FirstRow+b.window.From), uint64(b.window.To-b.window.From)
	b.deletions.AdvanceIfNeeded(first)
	if !b.deletions.HasNext() || b.deletions.PeekNext() >= first+length {
		return selected
	}
	if selected.offsets == nil {
		b.offsets = appendRange(b.offsets[:0], 0, int64(length))
	}
	kept, rest := b.offsets[:0], b.offsets
	for b.deletions.HasNext() && b.deletions.PeekNext() < first+length {
		i, found := slices.BinarySearch(rest, int32(b.deletions.Next()-first))
		if found {
			kept, rest = append(kept, rest[:i]...), rest[i+1:]
		}
	}
	return selectionOf(append(kept, rest...))
}
