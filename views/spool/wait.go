package spool

import (
	"context"
	"time"
)

// waiter is a call that needs the bytes from one offset to another. Asking for the
// size is asking for a byte beyond any file's end.
type waiter struct {
	from, to int64
	checked  int64 // the bytes before this are at hand
	since    time.Time
	// glance is set if no more of the file is likely to be read.
	glance bool
	// takesFewer is set once the caller has agreed to make do with the first bytes that come.
	takesFewer bool
	signal     chan struct{}
}

// hasEnough reports whether a waiter that lacks some of its bytes can go without them.
func (w *waiter) hasEnough() bool { return w.takesFewer && w.checked > w.from }

func (w *waiter) wake() {
	select {
	case w.signal <- struct{}{}:
	default:
	}
}

// firstMissing returns the first segment that lacks bytes which w needs, or a size that
// it needs. That may be the next to be pulled. Ranges of a source lack nothing.
func (r *result) firstMissing(w *waiter) (index int, blocked bool) {
	for index = r.indexAt(w.checked); w.checked < w.to; index++ {
		if index == len(r.segments) {
			return index, !r.finished()
		}
		seg := r.segments[index]
		if seg.isRange() && len(seg.runs) == 0 {
			w.checked = max(w.checked, seg.offset+seg.size)
			continue
		}
		w.checked = seg.offset + seg.heldUntil(max(w.checked-seg.offset, 0), w.to-seg.offset)
		if w.checked < w.to && (seg.size == unknownSize || w.checked < seg.offset+seg.size) {
			return index, true
		}
	}
	return 0, false
}

// failure returns why the segment at index will never come, or nil if it may.
func (r *result) failure(index int) error {
	if index == len(r.segments) {
		return r.endErr
	}
	return r.segments[index].err
}

// wakeSettled wakes the waiters that have their bytes, or never will.
func (r *result) wakeSettled() {
	for w := range r.waiters {
		if index, blocked := r.firstMissing(w); !blocked || w.hasEnough() || r.failure(index) != nil {
			w.wake()
		}
	}
}

// shortReadDelay is how long a reader that accepts fewer bytes than it asked for waits
// for the rest. Fast scans fill whole requests; slow ones still show their rows.
const shortReadDelay = 10 * time.Millisecond

// await blocks until the waiter's bytes are at hand or lie past the end of the
// file. It returns how far they reach, which is less only at the end of the file or
// if acceptsFewer, which may be nil, says so. The mutex is held on entry and return.
func (h *Handle) await(ctx context.Context, w *waiter, acceptsFewer func() bool) (int64, error) {
	s := h.spool
	w.since = time.Now()
	defer func() { delete(h.result.waiters, w) }()
	var timeout <-chan time.Time
	for {
		if s.closed {
			return 0, errClosed
		}
		r := h.result
		r.lastUse = time.Now()
		w.checked = w.from // blocks that it had counted on go if their segment fails
		index, blocked := r.firstMissing(w)
		if !r.scanning() && r.ctx.Err() == nil && (blocked || r.copies || !r.finished()) {
			r.beginScan(ctx)
			continue
		}
		if !blocked {
			if r.finished() {
				return min(w.to, r.placedBytes), nil
			}
			return w.to, nil
		}
		if w.hasEnough() {
			return w.checked, nil
		}
		if err := r.failure(index); err != nil {
			r.scan.Err = err
			return 0, err
		}
		if r.ctx.Err() != nil {
			h.startOver()
			continue
		}
		if w.signal == nil {
			w.signal = make(chan struct{}, 1)
			if acceptsFewer != nil {
				timeout = time.After(shortReadDelay)
			}
		}
		r.waiters[w] = struct{}{}
		r.plan()

		s.mu.Unlock()
		takesFewer := w.takesFewer
		select {
		case <-w.signal:
		case <-timeout:
			takesFewer = acceptsFewer()
		case <-ctx.Done():
			s.mu.Lock()
			return 0, ctx.Err()
		}
		s.mu.Lock()
		r.lastWait, w.takesFewer = time.Now(), takesFewer
	}
}
