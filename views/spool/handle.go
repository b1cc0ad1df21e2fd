package spool

import (
	"context"
	"errors"
	"io"
	"math"
	"sync/atomic"
	"time"
)

const (
	// sequentialStreak is the number of reads in a row that makes a reader sequential.
	sequentialStreak = 3
	// readSlack is how far from the last read the next may be and still follow it.
	// The kernel's read-ahead arrives out of order, and shells step back after a line.
	readSlack = 512 << 10
	// smallResult is the most that is kept behind readers who only stream.
	smallResult = 16 << 20
)

// Handle is one reader's use of a file. Its methods may be called in parallel. Their
// contexts bound the wait; the work belongs to the file.
type Handle struct {
	spool  *Spool
	source *Source
	result *result

	position    int64 // where the last read ended
	streak      int   // how many reads in a row led there
	streakBytes int64
	planned     int // segments before this one were already started ahead of it
	fetched     int // the same, for ranges of remote sources
	lastRead    time.Time
	reserved    map[*segment]int64 // how far into each segment bytes are kept for it: see pause.go
	closed      bool

	toldFailure, toldSuccess atomic.Bool
}

func (h *Handle) join() {
	s := h.spool
	r := s.byKey[h.source.Key]
	if r == nil {
		r = s.newResult(h.source)
	}
	s.removeFromIdle(r)
	r.handles[h] = struct{}{}
	h.result, h.planned, h.fetched, h.reserved = r, 0, 0, map[*segment]int64{}
}

func (h *Handle) leave() {
	r := h.result
	delete(r.handles, h)
	if len(r.handles) == 0 {
		h.spool.keepIdle(r)
	}
}

// startOver replaces a result that closed its content and then lost a block.
func (h *Handle) startOver() {
	h.result.unshare()
	h.leave()
	h.join()
}

// Close ends the use, after all its calls have returned. Production stops with the
// file's last handle.
func (h *Handle) Close() {
	h.spool.mu.Lock()
	defer h.spool.mu.Unlock()
	if !h.closed {
		h.closed = true
		h.leave()
	}
}

// Size waits for the size of the file.
func (h *Handle) Size(ctx context.Context) (int64, error) {
	h.spool.mu.Lock()
	waits := !h.result.finished()
	size, err := h.await(ctx, &waiter{from: math.MaxInt64 - 1, to: math.MaxInt64}, nil)
	h.result.keep = h.result.keep || waits && err == nil
	h.spool.mu.Unlock()
	return size, h.report(ctx, err == nil, err)
}

// KnownSize returns the size of the file, if no work is needed to tell.
func (h *Handle) KnownSize() (size int64, known bool) {
	h.spool.mu.Lock()
	defer h.spool.mu.Unlock()
	return h.result.placedBytes, h.result.finished()
}

// Empty waits for the first byte of the file, and reports whether there is none.
func (h *Handle) Empty(ctx context.Context) (bool, error) {
	h.spool.mu.Lock()
	if r := h.result; r.placedBytes > 0 || r.produced > 0 {
		h.spool.mu.Unlock()
		return false, nil
	}
	end, err := h.await(ctx, &waiter{to: 1, glance: len(h.result.handles) == 1}, nil)
	h.spool.mu.Unlock()
	return end == 0, h.report(ctx, err == nil && end == 0, err)
}

// Copies reports whether the file is known to hold ranges of a source, and of a remote one.
func (h *Handle) Copies() (ranges, remote bool) {
	h.spool.mu.Lock()
	defer h.spool.mu.Unlock()
	return h.result.copies, h.result.remote
}

// Read returns len(scratch) bytes from offset, fewer only at the end of the file. They
// may lie in scratch. If acceptsFewer is not nil and some bytes are slow to come, it
// is asked whether the others will do; the read then gives at least one.
func (h *Handle) Read(ctx context.Context, scratch []byte, offset int64, acceptsFewer func() bool) (*Bytes, error) {
	s := h.spool
	to := offset + min(int64(len(scratch)), math.MaxInt64-offset)
	s.mu.Lock()
	h.beginRead(offset)
	s.memory.pinned += int64(len(scratch)) // until Bytes.Release
	end, err := h.await(ctx, &waiter{from: offset, to: to}, acceptsFewer)
	if err != nil {
		s.memory.pinned -= int64(len(scratch))
		s.mu.Unlock()
		return nil, h.report(ctx, false, err)
	}
	r := h.result
	end = max(end, offset)
	extents := r.gather(offset, end)
	h.endRead(offset, end)
	finished := r.finished()
	s.mu.Unlock()

	bytes, err := r.load(ctx, extents, scratch)
	if end == offset {
		bytes.Release() // so that a loop can end at an empty read
	}
	return bytes, h.report(ctx, finished, err)
}

// isActive reports whether the handle was read lately.
func (h *Handle) isActive(now time.Time) bool { return now.Sub(h.lastRead) < stalledAfter }

// beginRead works out whether the handle is read sequentially.
func (h *Handle) beginRead(offset int64) {
	r := h.result
	slack := int64(readSlack)
	if r.remote {
		slack = 0 // a reader that skips columns must not have them fetched
	}
	if offset < h.position-slack || offset > h.position+slack {
		h.position, h.streak, h.streakBytes, h.planned, h.fetched = offset, 0, 0, 0, 0
		clear(h.reserved)
	}
	h.streak++
	h.lastRead = time.Now()
}

func (h *Handle) endRead(offset, end int64) {
	h.position = max(h.position, end)
	h.streakBytes += end - offset
	h.lastRead = time.Now()
	h.result.dropBehindReaders()
	h.result.plan()
}

// dropBehindReaders recycles the blocks that all readers have streamed past, so that
// a big result neither fills the cache nor touches fresh memory.
func (r *result) dropBehindReaders() {
	if r.keep && !r.remote || r.source.Volatile || r.ctx.Err() != nil {
		return
	}
	slowest, streak := int64(math.MaxInt64), min(smallResult, r.spool.memory.limit/4)
	if r.produced > streak && !r.finished() { // it is too large already, and more memory will be needed
		streak /= 8
	}
	for h := range r.handles {
		if h.streakBytes < streak {
			return
		}
		slowest = min(slowest, h.position-2*readSlack)
	}
	for w := range r.waiters {
		slowest = min(slowest, w.from)
	}
	for ; r.trimmed < len(r.segments) && r.trimmed <= r.placed; r.trimmed++ {
		seg := r.segments[r.trimmed]
		seg.dropBlocks(0, seg.blockAt(slowest-seg.offset))
		if seg.size == unknownSize || len(seg.runs) > 0 || seg.offset+seg.size > slowest {
			return
		}
	}
}

// report tells the source how its file fared, before the caller learns it.
func (h *Handle) report(ctx context.Context, finished bool, err error) error {
	switch {
	case err != nil:
		if h.source.Failed != nil && ctx.Err() == nil && !errors.Is(err, errClosed) && !h.toldFailure.Swap(true) {
			h.source.Failed(err)
		}
	case finished && h.source.Succeeded != nil && !h.toldFailure.Load() && !h.toldSuccess.Swap(true):
		h.source.Succeeded()
	}
	return err
}

// WriteTo writes a whole file to w. If progress is not nil, it is called from another
// goroutine a few times a second with the rows scanned and planned.
func (s *Spool) WriteTo(ctx context.Context, source *Source, w io.Writer, progress func(done, total int64)) error {
	h := s.Open(source.Anew())
	defer h.Close()
	if progress != nil {
		defer h.watch(progress)()
	}
	scratch := make([]byte, s.ReadSize())
	for offset := int64(0); ctx.Err() == nil; {
		bytes, err := h.Read(ctx, scratch, offset, func() bool { return true })
		if err != nil || bytes.Len() == 0 {
			return err
		}
		offset += int64(bytes.Len())
		err = bytes.writeTo(w)
		bytes.Release()
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

// watch calls progress regularly until stop returns.
func (h *Handle) watch(progress func(done, total int64)) (stop func()) {
	stopping := make(chan struct{})
	go func() {
		ticker := time.NewTicker(200 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-stopping:
				return
			case <-ticker.C:
			}
			h.spool.mu.Lock()
			measure := h.result.progress
			h.spool.mu.Unlock()
			if measure != nil {
				progress(measure())
			}
		}
	}()
	return func() { stopping <- struct{}{} }
}
