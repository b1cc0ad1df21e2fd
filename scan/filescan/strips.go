package filescan

import (
	"context"
	"math"
	"weak"

	"prunefs/scan"
	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

const (
	// stripBytes is about what the pages and dictionaries of one strip take: what a processor's cache holds.
	stripBytes = 1 << 20
	// leastShareBytes is about the least workBytes that repay a task of their own.
	leastShareBytes = 4 << 20
)

// cutsIntoStrips weighs what strips cost: each would be a round trip to a remote file, and the
// filters' columns are decoded twice. Another thread's help repays more of that than the cache does.
func (p *split) cutsIntoStrips() bool {
	const mostRows = 64 << 20 // which bounds the memory for the survivors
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
	inUse weak.Pointer[survivors]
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
	filters := s.filtersOnly()
	filters.found = newSurvivors(s.group().Rows)
	filters.laterBytes = s.storedBytes(s.slotsToRead()) - s.storedBytes(filters.slotsToRead())
	if err := filters.produce(ctx, func(*vector.Batch) error { return nil }); err != nil {
		return nil, err
	}
	s.inUse = weak.Make(filters.found)
	return filters.found, nil
}

func (s *stripper) cut(ctx context.Context, maxBytes int64) (strips []scan.Strip, err error) {
	found, err := s.survivors(ctx)
	if err != nil || found.count == 0 {
		return nil, err
	}
	bands, whole := s.countBands(found.count, maxBytes)
	var band parquet.RowRange
	for i := range bands {
		rows := found.count*(i+1)/bands - found.count*i/bands
		band = parquet.RowRange{From: band.To, To: found.skip(parquet.RowRange{From: band.To, To: s.rows.To}, rows)}
		for from, to := 0, 0; from < len(s.outputs); from = to {
			for held, work := int64(0), int64(0); to < len(s.outputs) && (held < stripBytes && work < leastShareBytes/2 || whole); to++ {
				held, work = held+s.heldBytes(s.outputs[to:to+1]), work+s.workBytes(s.outputs[to:to+1])
			}
			strip := *s.split
			strip.open, strip.outputs, strip.known, strip.band, strip.strip = nil, s.outputs[from:to], found, band, len(strips)+1
			strips = append(strips, scan.Strip{Part: scan.Part{Rows: int64(rows), Produce: strip.produce}, From: from, To: to})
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
