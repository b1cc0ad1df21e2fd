package filescan

import (
	"prunefs/scan"
	"prunefs/scan/parquet"
)

// take implements scan.Part.Take.
func (p *split) take(positions []int64) scan.Part {
	taken := *p
	taken.positions = positions
	return taken.part()
}

// locatesTaken reports whether takenRanges finds the rows at p.positions. If not, a picker does.
func (p *split) locatesTaken() bool {
	const mostRanges = 1 << 16 // with more, hardly a page would be spared
	return p.positions != nil && len(p.open) == 0 && len(p.positions) <= mostRanges
}

// takenRanges returns the rows at p.positions, or those of a strip, or else all. Knowing them beforehand spares
// the fetching of the other pages, and not only their decoding.
func (p *split) takenRanges() []parquet.RowRange {
	if p.known != nil {
		return p.known.ranges
	}
	if !p.locatesTaken() {
		return []parquet.RowRange{p.rows}
	}
	ranges := make([]parquet.RowRange, len(p.positions))
	var deleted int64 // ahead of the last row found
	for i, position := range p.positions {
		row := p.rows.From + position + deleted
		for more := p.deletedBefore(row + 1); more > deleted; more = p.deletedBefore(row + 1) {
			row, deleted = row+more-deleted, more
		}
		ranges[i] = parquet.RowRange{From: row, To: row + 1}
	}
	return ranges
}

// picker finds the rows at some positions among those that pass it, which come in order.
type picker struct {
	positions []int64 // those still to come
	passed    int64
	picked    []int32
}

// next returns which of the next so many rows are at one of the positions.
func (p *picker) next(rows int) []int32 {
	p.picked = p.picked[:0]
	for ; len(p.positions) > 0 && p.positions[0] < p.passed+int64(rows); p.positions = p.positions[1:] {
		p.picked = append(p.picked, int32(p.positions[0]-p.passed))
	}
	p.passed += int64(rows)
	return p.picked
}
