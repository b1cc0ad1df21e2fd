package spool

import (
	"cmp"
	"log/slog"
	"math"
	"slices"
	"time"
)

// stalledAfter is how long a reader may pause before the bytes ahead of it may be dropped
// to make room for those of others.
const stalledAfter = time.Minute

// tier is the blocks in memory, or those on disk.
type tier struct {
	limit, used int64
	blocks      map[*block]struct{}
	// pinned is what reads in progress hold besides: their buffers, and dropped blocks.
	pinned int64
}

// room returns how much its blocks may take. However many reads there are, a quarter is left.
func (t *tier) room() int64 { return max(t.limit-t.pinned, t.limit/4) }

func newTier(limit int64) tier { return tier{limit: max(limit, 0), blocks: map[*block]struct{}{}} }

func (t *tier) add(b *block) {
	t.blocks[b] = struct{}{}
	t.used += b.cost()
}

func (t *tier) remove(b *block) {
	if _, ok := t.blocks[b]; ok {
		delete(t.blocks, b)
		t.used -= b.cost()
	}
}

// candidate is a block with what decides when it leaves.
type candidate struct {
	*block
	distance        int64 // to the nearest active reader that is heading for it
	stalledDistance int64 // the same for other readers
	// reserved is set if an active reader is in the block, or it was made ahead of one.
	// It may then move to disk, but is not dropped.
	reserved bool
}

const unwanted = math.MaxInt64

// evictionOrder puts first the blocks that no reader is heading for, those of the
// results used longest ago before others, and then those furthest from a reader.
// Within a result the end goes first, since most readers begin at the start.
// Reserved blocks come last.
func evictionOrder(a, b candidate) int {
	switch {
	case a.reserved && !b.reserved:
		return 1
	case b.reserved && !a.reserved:
		return -1
	}
	return cmp.Or(
		cmp.Compare(b.distance, a.distance),
		a.segment.result.lastUse.Compare(b.segment.result.lastUse),
		cmp.Compare(b.stalledDistance, a.stalledDistance),
		cmp.Compare(b.segment.index, a.segment.index),
		cmp.Compare(b.offset, a.offset))
}

// rank returns the block as a candidate, or false if it must stay.
func rank(b *block, now time.Time) (candidate, bool) {
	seg, r := b.segment, b.segment.result
	if r.source.Volatile {
		return candidate{}, false // it cannot be made again
	}
	start := r.positionOf(seg, b.offset)
	c := candidate{block: b, distance: unwanted, stalledDistance: unwanted}
	for w := range r.waiters {
		if seg.index <= r.placed && start < w.to && start+b.length > w.from {
			return c, false
		}
		if start+b.length > w.from {
			c.distance = min(c.distance, start-w.from)
		}
	}
	for h := range r.handles {
		switch {
		case start+b.length <= h.position-readSlack:
		case h.isActive(now):
			c.distance = min(c.distance, max(start-h.position, 0))
			c.reserved = c.reserved || start+b.length > h.position && (start <= h.position || b.offset < h.reserved[seg])
		default:
			c.stalledDistance = min(c.stalledDistance, max(start-h.position, 0))
		}
	}
	return c, true
}

// choose returns, in order, the blocks that should leave for the tier to have room for
// extra bytes. It frees a sixteenth more, so that it is not needed for every block.
func (t *tier) choose(extra int64) []candidate {
	excess := t.used + extra - t.room()
	if excess <= 0 {
		return nil
	}
	now := time.Now()
	candidates := make([]candidate, 0, len(t.blocks))
	for b := range t.blocks {
		if c, ok := rank(b, now); ok {
			candidates = append(candidates, c)
		}
	}
	slices.SortFunc(candidates, evictionOrder)
	excess += t.limit / 16
	for i, c := range candidates {
		excess -= c.cost()
		if excess <= 0 {
			return candidates[:i+1]
		}
	}
	return candidates
}

// move is a block on its way from memory to disk.
type move struct{ from, to *block }

// chooseToSpill brings memory within its limit. It drops the blocks that the disk has
// no room for, and returns the others for spill.
func (s *Spool) chooseToSpill() []move {
	leaving := s.memory.choose(0)
	var needed int64
	for _, c := range leaving {
		needed += slotsFor(c.length) * slotSize
	}
	if needed == 0 {
		return nil
	}
	mostWanted := leaving[len(leaving)-1]
	for _, c := range s.disk.choose(needed) {
		if !c.reserved && evictionOrder(c, mostWanted) < 0 {
			c.drop()
		}
	}
	var moves []move
	for _, c := range slices.Backward(leaving) {
		var slots []int64
		if !c.segment.isRange() { // the store has its own cache
			slots = s.file.allocate(slotsFor(c.length))
		}
		if slots == nil {
			if !c.reserved {
				c.drop()
			}
			continue
		}
		s.memory.remove(c.block)
		c.users++
		moves = append(moves, move{c.block, &block{segment: c.segment, offset: c.offset, length: c.length, slots: slots}})
	}
	return moves
}

// spill writes blocks to disk. They stay readable meanwhile. A block that cannot be
// written is dropped, so a full disk costs time and nothing else.
func (s *Spool) spill(moves []move) {
	var err error
	for _, m := range moves {
		if err == nil {
			err = s.file.write(m.to.slots, m.from.data)
		}
		s.mu.Lock()
		if err == nil && m.from.attached() {
			m.to.segment.insert(m.to)
		} else {
			if err != nil {
				s.file.failed()
				if c, mayLeave := rank(m.from, time.Now()); mayLeave && !c.reserved {
					m.from.drop()
				} else if m.from.attached() {
					s.memory.add(m.from)
				}
			}
			s.file.free(m.to.slots)
		}
		m.from.release()
		s.mu.Unlock()
	}
	if err != nil {
		slog.Warn("cannot write to the cache folder; results will be made again as they are read", "error", err)
	}
}
