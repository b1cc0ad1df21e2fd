package filescan

import (
	"context"
	"errors"
	"math"
	"slices"
	"weak"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/parquet"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

const (
	// stripBytes is about what the pages and dictionaries of one strip take: what a processor's cache holds.
	stripBytes = 1 << 20
	// leastShareBytes is about the least workBytes that repay a task of their own.
	leastShareBytes = 4 << 20
	// maxSurvivors bounds the memory for the list of the rows that pass.
	maxSurvivors = 2 << 20
)

var errManySurvivors = errors.New("too many rows pass to be listed")

// survivors is the rows of a split that pass its filters.
type survivors struct {
	rows   []int32            // of the row group, ascending
	ranges []parquet.RowRange // those that were not pruned
	all    *survivors         // of which these are a band; it only keeps them from the collector
}

// cutsIntoStrips weighs what strips cost: each would be a round trip to a remote file, and the
// filters' columns are decoded twice. Another thread's help repays more of that than the cache does.
func (p *split) cutsIntoStrips() bool {
	const mostRows = 1 << 30 // so that a row plus a window fits an int32
	if len(p.open) == 0 || p.positions != nil || p.shared != nil || p.group().Rows > mostRows || p.file.Object.Store.Remote() {
		return false
	}
	stored, filtered := p.storedBytes(p.outputs), p.storedBytes(p.filtersOnly().slotsToRead())
	needsSharing := p.workBytes(p.outputs) > leastShareBytes && p.shareOfTable() > 1.0/3
	return needsSharing && stored >= 4*filtered || p.heldBytes(p.outputs) > 2*stripBytes && stored >= 8*filtered
}

// filtersOnly returns the split without its outputs.
func (p *split) filtersOnly() *split {
	filters := *p
	filters.outputs = nil
	return &filters
}

// heldBytes returns about what the readers of some slots hold.
func (p *split) heldBytes(slots []int) int64 {
	return p.chunkTotal(slots, func(c *parquet.Chunk, leaf *parquet.Node) int64 {
		held, _ := c.PageBytes(leaf, !p.file.Object.Store.Remote())
		return held
	})
}

// workBytes returns the work of some slots, in bytes of stored pages. A value takes time however few
// bits it is stored in, as booleans and runs are.
func (p *split) workBytes(slots []int) int64 {
	return p.chunkTotal(slots, func(c *parquet.Chunk, _ *parquet.Node) int64 { return max(c.Bytes.Length, c.Values) })
}

// stripper cuts one split into strips.
type stripper struct {
	*split
	turn chan struct{} // full while one caller looks for the survivors
	// The strips that are being read keep them, so a split that is not takes no memory for long.
	inUse   weak.Pointer[survivors]
	tooMany bool // they are more than maxSurvivors
}

// stripping returns nil unless strips would pay.
func (p *split) stripping() *scan.Stripping {
	if !p.cutsIntoStrips() {
		return nil
	}
	s := &stripper{split: p, turn: make(chan struct{}, 1)}
	// Threads share a large row group, so that less output waits for the reader, and the last
	// ones, so that they finish together.
	const mostBytes, sharesPerThread = 24 << 20, 4
	bytes, threads := p.storedBytes(p.outputs), p.run.Env.Budget.Threads
	shares := int(bytes/mostBytes) + 1
	if p.isAmongLast() {
		shares = max(shares, min(sharesPerThread*threads/p.groupsLeft(), int(p.workBytes(p.outputs)/leastShareBytes)+1))
	}
	return &scan.Stripping{Shares: max(min(shares, len(p.outputs)), 1), Cut: s.cut}
}

// survivors runs the filters, unless their result is still at hand.
func (s *stripper) survivors(ctx context.Context) (*survivors, error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if found := s.inUse.Value(); found != nil {
		return found, nil
	}
	if s.tooMany {
		return nil, errManySurvivors
	}
	filters := s.filtersOnly()
	filters.found = new(survivors)
	filters.laterBytes = s.storedBytes(s.slotsToRead()) - s.storedBytes(filters.slotsToRead())
	if err := filters.produce(ctx, func(*vector.Batch) error { return nil }); err != nil {
		s.tooMany = errors.Is(err, errManySurvivors)
		return nil, err
	}
	s.inUse = weak.Make(filters.found)
	return filters.found, nil
}

func (s *stripper) cut(ctx context.Context, maxBytes int64) (strips []scan.Strip, err error) {
	found, err := s.survivors(ctx)
	if errors.Is(err, errManySurvivors) {
		return []scan.Strip{{Part: scan.Part{Rows: scan.Unknown, Produce: s.produce}, To: len(s.outputs)}}, nil
	}
	if err != nil || len(found.rows) == 0 {
		return nil, err
	}
	bands, whole := s.countBands(len(found.rows), maxBytes)
	for i := range bands {
		band := &survivors{rows: found.rows[len(found.rows)*i/bands : len(found.rows)*(i+1)/bands], ranges: found.ranges, all: found}
		for from, to := 0, 0; from < len(s.outputs); from = to {
			for held, work := int64(0), int64(0); to < len(s.outputs) && (held < stripBytes && work < leastShareBytes/2 || whole); to++ {
				held, work = held+s.heldBytes(s.outputs[to:to+1]), work+s.workBytes(s.outputs[to:to+1])
			}
			strip := *s.split
			strip.open, strip.outputs, strip.known, strip.strip = nil, s.outputs[from:to], band, len(strips)+1
			strips = append(strips, scan.Strip{Part: scan.Part{Rows: int64(len(band.rows)), Produce: strip.produce}, From: from, To: to})
		}
	}
	return strips, nil
}

// countBands returns into how many runs so many survivors are cut, so that each holds at most about maxBytes.
// They stay whole, in one strip, if only encoding them can tell whether they hold more, or if each band
// would read the same huge pages again.
func (s *stripper) countBands(rows int, maxBytes int64) (bands int, whole bool) {
	pageBytes := s.chunkTotal(s.outputs, func(c *parquet.Chunk, _ *parquet.Node) int64 { return c.SnappyBytes() })
	readByEach := s.chunkTotal(s.outputs, func(c *parquet.Chunk, _ *parquet.Node) int64 { return c.UsualPageBytes() })
	perByte := float64(rows) / float64(s.group().Rows) / float64(maxBytes)
	bands = int(min(math.Ceil(perByte*float64(pageBytes)), float64(rows)))
	if bands > 1 && (perByte*float64(s.storedBytes(s.outputs)) <= 1 || float64(readByEach) > s.decodedBytes(s.outputs)/float64(2*bands)) {
		return 1, true
	}
	return max(bands, 1), false
}

// noteSurvivors adds some rows of a selection in the current window to those found.
func (b *batchReader) noteSurvivors(selected selection, first, rows int) error {
	found := b.found.rows
	if len(found)+rows > maxSurvivors {
		return errManySurvivors
	}
	if rows > cap(found)-len(found) { // the rest are likely to pass as often, and doubling would touch twice the memory
		likely := int64(len(found)+rows) * b.rows.To / b.window.To
		found = slices.Grow(found, max(rows, int(min(likely+likely/8, maxSurvivors))-len(found)))
	}
	if start := b.window.From; selected.offsets == nil {
		found = appendRange(found, start+int64(first), start+int64(first+rows))
	} else {
		found = found[:len(found)+rows]
		simd.Add(found[len(found)-rows:], selected.offsets[first:][:rows], int32(start))
	}
	b.found.rows = found
	return nil
}

// emitKnown reads the known survivors. Each window is as wide as it takes to fill a batch, so long
// as its pages fit in the processor's cache.
func (b *batchReader) emitKnown() error {
	size := int(b.windowRows)
	width := int32(max(size, int(stripBytes/2/b.rowBytes())))
	defer func() { budget.Empty(b.offsets) }()
	for rest := b.known.rows; len(rest) > 0; {
		count, _ := slices.BinarySearch(rest[:min(len(rest), size)], rest[0]+width)
		from, to := rest[0], rest[count-1]+1
		b.window = parquet.RowRange{From: int64(from), To: int64(to)}
		selected := selection{rows: count}
		if count < int(to-from) {
			b.offsets, _ = budget.Extend(b.offsets[:0], count)
			simd.Add(b.offsets, rest[:count], -from)
			selected.offsets = b.offsets
		}
		if err := b.runStage(0, selected, nil, 0); err != nil {
			return err
		}
		rest = rest[count:]
	}
	return nil
}
