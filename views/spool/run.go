package spool

import (
	"context"
	"fmt"
	"slices"
	"time"

	"prunefs/scan/budget"
)

// run is one production of a segment, from its start. A segment has several only if its
// readers are so far apart that the bytes between them cannot be kept.
type run struct {
	segment *segment
	cancel  context.CancelFunc
	emitted int64

	resume        chan struct{} // while it is paused
	blockLength   int64         // of what it then waits to emit
	starvingSince time.Time     // see shouldGiveWay
}

// runReaching returns the run that will be first to emit the byte at an offset in the
// file, or nil if none is heading there.
func (seg *segment) runReaching(offset int64) *run {
	var nearest *run
	for _, u := range seg.runs {
		if u.emitted <= offset-seg.offset && (nearest == nil || u.emitted > nearest.emitted) {
			nearest = u
		}
	}
	return nearest
}

func (r *result) start(seg *segment) {
	s := r.spool
	ctx, cancel := context.WithCancel(budget.WithTask(r.ctx))
	u := &run{segment: seg, cancel: cancel}
	seg.runs = append(seg.runs, u)
	r.countRun(seg, 1)
	s.started += 1 + int64(seg.Bunched)
	r.trimmed = min(r.trimmed, seg.index)
	produce := seg.Produce
	r.producers.Go(func() {
		defer cancel()
		growStack(0)
		err := budget.Guard(func() error {
			return produce(ctx, func(data []byte) error { return r.emit(ctx, u, data) })
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			r.recordOutcome(u, err)
		}
		seg.runs = slices.DeleteFunc(seg.runs, func(other *run) bool { return other == u })
		r.countRun(seg, -1)
		r.advance()
	})
}

// growStack makes a new goroutine's stack as large as a scan needs while there is little on it
// to move. Letting it double step by step costs a small segment a few percent.
//
//go:noinline
func growStack(i int) byte {
	var frame [12 << 10]byte
	return frame[i]
}

func (r *result) countRun(seg *segment, change int) {
	r.running += change
	if !seg.Remote {
		r.runningLocal += change
		r.spool.runningLocal += change
	}
}

// recordOutcome records the outcome of a run that was not cancelled.
func (r *result) recordOutcome(u *run, err error) {
	seg := u.segment
	if err == nil && seg.size != unknownSize && seg.size != u.emitted {
		err = r.notRepeatable(seg)
	}
	if err == nil {
		seg.size = u.emitted
		return
	}
	seg.err = err
	if seg.size != unknownSize {
		seg.dropBlocks(0, len(seg.blocks))
	}
	r.unshare()
}

func (r *result) notRepeatable(seg *segment) error {
	return fmt.Errorf("%w: segment %d of %s had %d bytes, but not when it was made again",
		budget.ErrInternal, seg.index, r.source.Path, seg.size)
}

// emit takes one block from a run. It waits while the run is too far ahead of its readers.
func (r *result) emit(ctx context.Context, u *run, data []byte) error {
	data = compact(data)
	s, seg, length := r.spool, u.segment, int64(len(data))
	s.mu.Lock()
	if length > 0 && !r.mayEmit(u, length) {
		s.mu.Unlock()
		_ = s.budget.Wait(ctx, func() error { r.pause(ctx, u, length); return nil }) // it cannot fail
		s.mu.Lock()
	}
	err := ctx.Err()
	if err == nil && seg.size != unknownSize && u.emitted+length > seg.size {
		err = r.notRepeatable(seg)
	}
	if err != nil {
		s.mu.Unlock()
		budget.Recycle(data)
		return err
	}
	start := u.emitted
	u.emitted += length
	if seg.heldUntil(start, u.emitted) >= u.emitted { // it is empty, or another run has made it
		budget.Recycle(data)
	} else {
		seg.insert(&block{segment: seg, offset: start, length: length, data: data})
	}
	r.produced += length
	r.scan.BytesProduced += length
	r.largest = max(r.largest, u.emitted)
	r.wakeSettled()
	leaving := s.chooseToSpill()
	s.mu.Unlock()
	s.spill(leaving)
	s.budget.OfferCore()
	return nil
}
