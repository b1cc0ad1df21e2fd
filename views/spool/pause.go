package spool

import (
	"context"
	"time"
)

// A segment can be far larger than the spool. If its run went on regardless, the bytes
// ahead of a slow reader would be dropped, and the segment scanned again for each spoolful.
// So a run pauses when its result has its share of unread bytes.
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
)

// mayEmit reports whether a run may add a block of some length now.
func (r *result) mayEmit(u *run, length int64) bool {
	s, seg := r.spool, u.segment
	room := s.roomAhead()
	if 3*(s.memory.used+s.disk.used+length) < room || seg.isRange() || r.isAwaited(u) {
		return true
	}
	reader := r.readerBehind(u)
	if reader == nil {
		return true // nobody is heading for the block
	}
	// A result may hold as much as is left free. So one alone gets half the room, any number
	// together never fill it, and there is always some for a newcomer.
	unread := r.heldFrom(reader.position) + length
	share := room - unread - s.unreadExcept(r)
	if seg.index > r.indexAt(reader.position) {
		share /= 2 // or later segments would leave none for the one being read
	}
	return unread <= share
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

// heldFrom returns how many bytes are at hand past a position, as far as production looks ahead.
func (r *result) heldFrom(position int64) (held int64) {
	first := r.indexAt(position)
	if first == len(r.segments) {
		return 0
	}
	current := r.segments[first]
	for _, b := range current.blocks[current.blockAt(position-current.offset):] {
		held += b.length
	}
	for _, seg := range r.segments[first+1 : min(first+maxLookAhead, len(r.segments))] {
		held += seg.held
	}
	return held
}

// unreadExcept returns the bytes ahead of the active readers of all other results. Those
// ahead of a stalled reader do not count, since they are evicted when room is needed.
func (s *Spool) unreadExcept(except *result) (unread int64) {
	now := time.Now()
	for r := range s.results {
		var most int64
		for h := range r.handles {
			if r != except && h.isActive(now) {
				most = max(most, r.heldFrom(h.position))
			}
		}
		unread += most
	}
	return unread
}

// pause returns when the run may emit, or is cancelled.
func (r *result) pause(ctx context.Context, u *run, length int64) {
	s := r.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	u.resume = make(chan struct{}, 1)
	r.paused[u], s.withPausedRuns[r] = struct{}{}, struct{}{}
	poll := time.NewTicker(starvationPoll)
	defer poll.Stop()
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

// resumeRuns has the paused runs look again, after a reader has moved or begun to wait.
func (r *result) resumeRuns() {
	for u := range r.paused {
		select {
		case u.resume <- struct{}{}:
		default:
		}
	}
}

// shouldGiveWay reports whether a paused run has held up other work for too long: another
// view that has no scan memory at all, or a reader of its own file.
func (r *result) shouldGiveWay(ctx context.Context, u *run) bool {
	scans, now := r.spool.budget.Scans, time.Now()
	reader := r.readerBehind(u)
	beingRead := reader != nil && r.indexAt(reader.position) == u.segment.index && now.Sub(reader.lastRead) < idleGrace
	if !scans.StarvesOthers(ctx) && (beingRead || !scans.Contended() || !r.keepsReaderWaiting(now)) {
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
