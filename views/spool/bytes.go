package spool

import (
	"context"
	"io"

	"golang.org/x/sync/errgroup"

	"prunefs/scan/budget"
	"prunefs/scan/store"
)

// smallestSlice is the least that is lent rather than copied. It keeps the slices of
// one read within what a vectored write takes.
const smallestSlice = 4 << 10

// Bytes is the outcome of a read. Blocks in memory are lent, not copied.
type Bytes struct {
	spool   *Spool
	extents []extent
	slices  [][]byte
	length  int
	scratch int64 // the size of the read's buffer
}

// Slices returns the bytes in order. They are valid until Release.
func (b *Bytes) Slices() [][]byte { return b.slices }

// Len returns the number of bytes.
func (b *Bytes) Len() int { return b.length }

// Release gives the bytes back.
func (b *Bytes) Release() {
	b.spool.mu.Lock()
	defer b.spool.mu.Unlock()
	for _, p := range b.extents {
		if p.block != nil {
			p.block.release()
		}
	}
	b.spool.memory.pinned -= b.scratch
	b.extents, b.slices, b.scratch = nil, nil, 0
}

func (b *Bytes) writeTo(w io.Writer) error {
	for _, slice := range b.slices {
		if _, err := w.Write(slice); err != nil {
			return err
		}
	}
	return nil
}

// extent is the part of a read that lies in one block or, with none, in a source.
type extent struct {
	segment *segment
	block   *block
	offset  int64 // in the block or the segment
	length  int64
}

// gather takes hold of the bytes in [from, to), which await found at hand.
func (r *result) gather(from, to int64) []extent {
	var extents []extent
	for i := r.indexAt(from); from < to; i++ {
		seg := r.segments[i]
		offset, end := from-seg.offset, to-seg.offset
		if seg.size != unknownSize {
			end = min(end, seg.size)
		}
		if seg.isRange() && seg.heldUntil(offset, end) < end {
			extents = append(extents, extent{seg, nil, offset, end - offset})
			offset = end
		}
		for next := seg.blockAt(offset); offset < end; next++ {
			b := seg.blocks[next]
			b.users++
			length := min(end, b.end()) - offset
			extents = append(extents, extent{seg, b, offset - b.offset, length})
			offset += length
		}
		from = seg.offset + end
	}
	return extents
}

// load turns extents into slices, reading into scratch those that are not in memory.
func (r *result) load(ctx context.Context, extents []extent, scratch []byte) (*Bytes, error) {
	bytes := &Bytes{spool: r.spool, extents: extents, slices: make([][]byte, 0, len(extents)), scratch: int64(len(scratch))}
	var fetches errgroup.Group
	fetches.SetLimit(maxRemote)
	var err error
	copiedFrom := -1 // where the last slice starts, if it is in scratch
	for _, p := range extents {
		start := bytes.length
		bytes.length += int(p.length)
		target := scratch[start:bytes.length]
		switch {
		case p.block == nil && p.segment.Remote:
			fetches.Go(func() error { return r.readRange(ctx, p.segment, target, p.offset) })
		case p.block == nil:
			err = r.readRange(ctx, p.segment, target, p.offset)
		case p.block.data == nil:
			err = r.spool.file.read(p.block.slots, p.offset, target)
		case p.length < smallestSlice:
			copy(target, p.block.data[p.offset:])
		default:
			bytes.slices = append(bytes.slices, p.block.data[p.offset:p.offset+p.length])
			copiedFrom = -1
			continue
		}
		if err != nil {
			break
		}
		if copiedFrom < 0 {
			copiedFrom = start
			bytes.slices = append(bytes.slices, nil)
		}
		bytes.slices[len(bytes.slices)-1] = scratch[copiedFrom:bytes.length]
	}
	if fetchErr := fetches.Wait(); err == nil {
		err = fetchErr
	}
	if err != nil {
		bytes.Release()
		r.spool.mu.Lock()
		defer r.spool.mu.Unlock()
		if ctx.Err() == nil {
			r.scan.Err = err
			r.unshare()
		}
		return nil, err
	}
	return bytes, nil
}

// readRange fills p from an offset in a segment that is a range of a source.
func (r *result) readRange(ctx context.Context, seg *segment, p []byte, offset int64) error {
	return budget.Guard(func() error {
		source, err := r.sources.acquire(ctx, seg.Source)
		if err != nil {
			return err
		}
		defer r.sources.release(source)
		return source.ReadAt(store.WithMeter(ctx, &r.meter), p, seg.Range.Offset+offset)
	})
}
