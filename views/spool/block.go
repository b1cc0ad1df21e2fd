package spool

import (
	"slices"
	"sort"

	"prunefs/scan/budget"
)

// block is a run of a segment's bytes, in memory or on disk. Its place never changes:
// moving to disk makes a new block, so a reader can use one without the mutex.
type block struct {
	segment *segment
	offset  int64 // in the segment
	length  int64
	data    []byte  // nil on disk
	slots   []int64 // of the spool's file
	users   int     // the segment and the reads in progress
	pinned  bool    // only reads hold it, so it counts in its tier's pinned bytes
}

func (b *block) end() int64 { return b.offset + b.length }

// blockOverhead is charged for each block in memory, so that tiny ones count.
const blockOverhead = 256

// cost returns the space that the block takes in its tier.
func (b *block) cost() int64 {
	if b.data == nil {
		return int64(len(b.slots)) * slotSize
	}
	return int64(cap(b.data)) + blockOverhead
}

func (b *block) tier() *tier {
	if b.data == nil {
		return &b.segment.result.spool.disk
	}
	return &b.segment.result.spool.memory
}

func (b *block) release() {
	b.users--
	if b.users > 0 {
		return
	}
	if b.pinned {
		b.tier().pinned -= b.cost()
	}
	if b.data == nil {
		b.segment.result.spool.file.free(b.slots)
	} else {
		budget.Recycle(b.data)
	}
}

// compact moves a few bytes out of a large buffer, which can then be used again.
func compact(data []byte) []byte {
	if len(data) >= cap(data)/4 {
		return data
	}
	defer budget.Recycle(data)
	return append(budget.Grow([]byte{}, len(data)), data...)
}

// blockAt returns the index of the first block that ends after offset.
func (seg *segment) blockAt(offset int64) int {
	return sort.Search(len(seg.blocks), func(i int) bool { return seg.blocks[i].end() > offset })
}

// heldUntil returns how far the bytes at hand reach from an offset without a gap. It
// looks no further than it must to pass limit.
func (seg *segment) heldUntil(offset, limit int64) int64 {
	for _, b := range seg.blocks[seg.blockAt(offset):] {
		if b.offset > offset || offset >= limit {
			break
		}
		offset = b.end()
	}
	return offset
}

// lacksFrom reports whether a reader at a position in the file would find bytes missing.
func (seg *segment) lacksFrom(position int64) bool {
	if seg.size == unknownSize {
		return true
	}
	if seg.index >= seg.result.placed {
		return seg.held < seg.size
	}
	return seg.heldUntil(max(position-seg.offset, 0), seg.size) < seg.size
}

// insert adds a block. A second run may cut its blocks elsewhere than the first, so
// it replaces any that it overlaps.
func (seg *segment) insert(b *block) {
	first := seg.blockAt(b.offset)
	last := first
	for last < len(seg.blocks) && seg.blocks[last].offset < b.end() {
		last++
	}
	seg.dropBlocks(first, last)
	seg.blocks = slices.Insert(seg.blocks, first, b)
	seg.held += b.length
	b.users = 1
	b.tier().add(b)
}

func (seg *segment) dropBlocks(first, last int) {
	for _, b := range seg.blocks[first:last] {
		seg.held -= b.length
		b.tier().remove(b)
		b.pinned = true
		b.tier().pinned += b.cost()
		b.release()
	}
	seg.blocks = slices.Delete(seg.blocks, first, last)
}

// attached reports whether the block still belongs to its segment.
func (b *block) attached() bool {
	i := b.segment.blockAt(b.offset)
	return i < len(b.segment.blocks) && b.segment.blocks[i] == b
}

func (b *block) drop() {
	if b.attached() {
		i := b.segment.blockAt(b.offset)
		b.segment.dropBlocks(i, i+1)
	}
}
