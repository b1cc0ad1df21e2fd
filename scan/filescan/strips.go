package filescan

import (
	"context"
	"slices"

	"prunefs/scan"
	"prunefs/scan/parquet"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

const (
	// stripBytes is about what the pages and dictionaries of one strip take: what a processor's cache holds.
	stripBytes = 1 << 20
	// maxStripRows bounds the memory for the list of the rows that pass.
	maxStripRows = 2 << 20
)

// survivors is the rows of a split that pass its filters.
type survivors struct {
	rows   []int32            // of the row group, ascending
	ranges []parquet.RowRange // those that were not pruned
}

// cutsIntoStrips reports whether strips would pay. Each would be a round trip to a remote
// file, and the filters' columns are decoded twice.
func (p *split) cutsIntoStrips() bool {
	const outputsPerFilter = 4
	if len(p.open) == 0 || p.positions != nil || p.shared != nil || p.group().Rows > maxStripRows || p.file.Object.Store.Remote() {
		return false
	}
	filters := *p
	filters.outputs = nil
	return p.heldBytes(p.outputs) > 2*stripBytes && p.storedBytes(p.outputs) >= outputsPerFilter*p.storedBytes(filters.slotsToRead())
}

// heldBytes returns about what the readers of some slots hold.
func (p *split) heldBytes(slots []int) (bytes int64) {
	for _, leaf := range p.leaves(slots) {
		held, _ := p.group().Chunks[leaf.Leaf].PageBytes(leaf)
		bytes += held
	}
	return bytes
}

// strips implements scan.Part.Strips.
func (p *split) strips(ctx context.Context, maxBytes int64) ([]scan.Strip, error) {
	if !p.cutsIntoStrips() {
		return []scan.Strip{{Part: p.part(), Columns: len(p.outputs)}}, nil
	}
	filters := *p
	filters.outputs, filters.found = nil, new(survivors)
	filters.laterBytes = p.storedBytes(p.slotsToRead()) - p.storedBytes(filters.slotsToRead())
	err := filters.produce(ctx, func(*vector.Batch) error { return nil })
	if err != nil || len(filters.found.rows) == 0 {
		return nil, err
	}
	share := float64(len(filters.found.rows)) / float64(p.group().Rows)
	whole := share*p.decodedBytes(p.outputs) > float64(maxBytes)
	var strips []scan.Strip
	for from, to := 0, 0; from < len(p.outputs); from = to {
		for held := int64(0); to < len(p.outputs) && (held < stripBytes || whole); to++ {
			held += p.heldBytes(p.outputs[to : to+1])
		}
		strip := *p
		strip.open, strip.outputs, strip.known, strip.strip = nil, p.outputs[from:to], filters.found, len(strips)+1
		strips = append(strips, scan.Strip{Part: scan.Part{Rows: int64(len(strip.known.rows)), Produce: strip.produce}, Columns: to - from})
	}
	return strips, nil
}

// noteSurvivors adds some rows of a selection in the current window to those found.
func (b *batchReader) noteSurvivors(selected selection, first, rows int) {
	for i := range rows {
		b.found.rows = append(b.found.rows, int32(b.window.From)+selected.offset(first+i))
	}
}

// selectKnown returns the known survivors in the current window.
func (b *batchReader) selectKnown() selection {
	from, rest := int32(b.window.From), b.known.rows[b.knownDone:]
	count, _ := slices.BinarySearch(rest[:min(len(rest), vector.BatchRows)], int32(b.window.To))
	b.knownDone += count
	if int64(count) == b.window.To-b.window.From {
		return selection{rows: count}
	}
	b.offsets = vector.Resize(b.offsets, count)
	simd.Add(b.offsets, rest[:count], -from)
	return selectionOf(b.offsets)
}
