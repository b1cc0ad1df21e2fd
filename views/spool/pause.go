package spool

import (
	"context"
	"time"
)

// A segment can be far larger than the spool. If its run went on regardless, the bytes
// ahead of a slow reader would be dropped, and the segment scanned again for each spoolful.
// So what is made ahead of a reader is reserved for it, and not dropped until it is read or the
// reader stalls. A run pauses when its reader has its share of reserved bytes.
//
// A paused run gives up its thread, but keeps its scan memory. It is cancelled, to be made
// again later, only if that memory is keeping other work from starting.

const (
	// starvationPoll is how often a paused run asks whether it holds up other work.
	starvationPoll = 100 * time.Millisecond
	// idleGrace is how long it may do so if no reader is taking its bytes, and activeGrace
	// if one is. Slow readers of huge segments then take turns.
	idleGrace   = 200 * time.Millisecond
	activeGrace = 10 * time.Second
	// keepingUp is how recently a reader must have waited for bytes to count as faster than the scan.
	keepingUp = 50 * time.Millisecond
)

// mayEmit reports whether a run may add a block of some length now. If the block fits in the
// share of the reader that it is made for, it is reserved for that reader.
func (r *result) mayEmit(u *run, length int64) bool {
	seg, reader := u.segment, r.readerBehind(u)
	if reader == nil || seg.isRange() {
		return true
	}
	// A reader may have as much as is left free. So one alone gets half the room, any number
	// together never fill it, and there is always some for a newcomer.
	end := max(u.emitted+length, reader.reserved[seg])
	own := reader.reservedBytes() + reader.unreadIn(seg, end) - reader.unreadIn(seg, reader.reserved[seg])
	share := r.spool.roomAhead() - own - r.spool.reservedExcept(reader)
	if seg.index > r.indexAt(reader.position) {
		share /= 2 // or later segments would leave none for the one being read
	}
	if stalled := !reader.lastRead.IsZero() && !reader.isActive(time.Now()); stalled || own > share || r.outrunsMemory(u, reader, own) {
		return r.isAwaited(u)
	}
	reader.reserved[seg] = end
	return true
}

// outrunsMemory reports whether a run's next bytes would go to disk for no gain, given how many
// are reserved for its reader. The disk is worth its cost if that lets later segments run
// beside one that the reader has to wait for, or lets the run end and free memory for others.
func (r *result) outrunsMemory(u *run, reader *Handle, reserved int64) bool {
	if u.segment.index == r.indexAt(reader.position) {
		reserved = reader.unreadIn(u.segment, u.emitted)
	} else if len(r.waiters) > 0 || time.Since(r.lastWait) < keepingUp {
		return false
	}
	return reserved > r.spool.memory.room()/4 && u.starvingSince.IsZero() && !r.spool.budget.Contended()
}

// roomAhead returns the space for bytes that no reader has reached. It includes half of the
// disk, so that streaming never fills that, and none of a disk that has refused a write.
func (s *Spool) roomAhead() int64 {
	if s.file.hasFailed() {
		return s.memory.room()
	}
	return s.memory.room() + s.disk.limit/2
}

// isAwaited reports whether a waiter needs the run's next bytes, or the size of its segment.
func (r *result) isAwaited(u *run) bool {
	seg := u.segment
	for w := range r.waiters {
		index, blocked := r.firstMissing(w)
		if !blocked {
			continue
		}
		if index == seg.index && seg.runReaching(w.checked) == u ||
			index < seg.index && seg.size == unknownSize && w.from > r.positionOf(seg, u.emitted) {
			return true
		}
	}
	return false
}

// readerBehind returns the nearest handle that is heading for a run's next bytes, or nil.
func (r *result) readerBehind(u *run) *Handle {
	next := r.positionOf(u.segment, u.emitted)
	var nearest *Handle
	for h := range r.handles {
		if h.position <= next && (nearest == nil || h.position > nearest.position) {
			nearest = h
		}
	}
	return nearest
}

// unreadIn returns how many of a segment's bytes up to end lie ahead of the handle.
func (h *Handle) unreadIn(seg *segment, end int64) int64 {
	return min(max(h.result.positionOf(seg, end)-h.position, 0), end)
}

// reservedBytes returns how much is reserved for the handle, and forgets what it has read.
func (h *Handle) reservedBytes() (total int64) {
	for seg, end := range h.reserved {
		unread := h.unreadIn(seg, end)
		if unread == 0 {
			delete(h.reserved, seg)
		}
		total += unread
	}
	return total
}

// reservedExcept returns how much is reserved for all active handles but one.
func (s *Spool) reservedExcept(except *Handle) (total int64) {
	now := time.Now()
	for r := range s.results {
		for h := range r.handles {
			if h != except && h.isActive(now) {
				total += h.reservedBytes()
			}
		}
	}
	return total
}

// pause returns when the run may emit, or is cancelled.
func (r *result) pause(ctx context.Context, u *run, length int64) {
	s := r.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	u.resume, u.blockLength = make(chan struct{}, 1), length
	r.paused[u], s.withPausedRuns[r] = struct{}{}, struct{}{}
	poll := time.NewTicker(starvationPoll)
	defer poll.Stop()
	r.plan() // a waiter that this run has served may need another segment next
	for ctx.Err() == nil && !r.mayEmit(u, length) {
		if r.shouldGiveWay(ctx, u) {
			u.cancel()
			break
		}
		s.mu.Unlock()
		select {
		case <-u.resume:
		case <-poll.C:
		case <-ctx.Done():
		}
		s.mu.Lock()
	}
	delete(r.paused, u)
	if len(r.paused) == 0 {
		delete(s.withPausedRuns, r)
	}
}

// resumeRuns wakes the paused runs that may go on, after a reader has moved or begun to wait.
// Waking the others too would cost more than a small read does.
func (r *result) resumeRuns() {
	for u := range r.paused {
		if !r.mayEmit(u, u.blockLength) {
			continue
		}
		select {
		case u.resume <- struct{}{}:
		default:
		}
	}
}

// shouldGiveWay reports whether a paused run has held up other work for too long: another
// view that has no scan memory at all, or a reader of its own file.
func (r *result) shouldGiveWay(ctx context.Context, u *run) bool {
	shares, now := r.spool.budget, time.Now()
	reader := r.readerBehind(u)
	beingRead := reader != nil && r.indexAt(reader.position) == u.segment.index && now.Sub(reader.lastRead) < idleGrace
	if !shares.StarvesOthers(ctx) && (beingRead || !shares.Contended() || !r.keepsReaderWaiting(now)) {
		u.starvingSince = time.Time{}
		return false
	}
	if u.starvingSince.IsZero() {
		u.starvingSince = now
	}
	if beingRead {
		return now.Sub(u.starvingSince) >= activeGrace
	}
	return now.Sub(u.starvingSince) >= idleGrace
}

// keepsReaderWaiting reports whether some call has waited for longer than a block should take.
func (r *result) keepsReaderWaiting(now time.Time) bool {
	for w := range r.waiters {
		if now.Sub(w.since) >= idleGrace {
			return true
		}
	}
	return false
}
