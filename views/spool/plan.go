package spool

import (
	"context"
	"fmt"

	"prunefs/scan/budget"
)

const (
	// aheadBytes is how far small segments may run ahead of a reader.
	aheadBytes = 4 << 20
	// maxRemote is how many segments of a result may wait for the network at once.
	maxRemote = 48
	// maxLookAhead bounds the segments that one round of planning considers.
	maxLookAhead = 256
)

// run is one production of a segment.
type run struct {
	cancel  context.CancelFunc
	emitted int64
}

// plan starts the work that the readers need now, then what they will need next.
func (r *result) plan() {
	if r.ctx.Err() != nil {
		return
	}
	for w := range r.waiters {
		r.planFor(w)
	}
	for h := range r.handles {
		// Whatever the reader of an unfinished file wants next lies ahead.
		if h.streak >= sequentialStreak || h.streak > 0 && !r.finished() {
			r.planAhead(h)
		}
		if h.streak >= sequentialStreak && r.remote {
			r.fetchAhead(h)
		}
	}
}

// planFor starts the segment that a waiter is held up by. Past the placed segments,
// those after it are probably needed too, if only for their sizes.
func (r *result) planFor(w *waiter) {
	first, blocked := r.obstacle(w)
	if !blocked {
		return
	}
	if first == len(r.segments) {
		r.requestSegment()
		return
	}
	if seg := r.segments[first]; seg.err != nil {
		return
	} else if seg.run == nil {
		r.start(seg)
	}
	if first < r.placed {
		return
	}
	// One read may span any number of small segments, so the window moves on within it.
	ahead := r.window(r.segments[first])
	if w.from >= r.placedBytes+aheadBytes {
		ahead = maxLookAhead
	}
	for i := first + 1; i < first+ahead; i++ {
		if i == len(r.segments) {
			r.requestSegment()
			return
		}
		if seg := r.segments[i]; seg.size == unknownSize && !r.startEarly(seg) {
			return
		}
	}
}

// planAhead keeps a window of segments in production before a sequential reader.
// It starts each only once, or a full cache would have it drop and remake for ever.
func (r *result) planAhead(h *Handle) {
	first := r.indexAt(h.position)
	produced := 0
	for i := first; i < first+maxLookAhead; i++ {
		if i == len(r.segments) {
			r.requestSegment()
			return
		}
		seg := r.segments[i]
		if seg.isRange() {
			if i < r.placed && seg.offset > h.position+aheadBytes {
				return
			}
			continue
		}
		if produced++; produced > r.window(seg) {
			return
		}
		if i < h.planned {
			continue
		}
		if seg.lacksFrom(h.position) && !r.startEarly(seg) {
			return
		}
		h.planned = i + 1
	}
}

// window returns how many segments like seg may lie between a reader and production.
func (r *result) window(seg *segment) int {
	s := r.spool
	typical := max(r.largest, 1)
	least, most, bytes := int64(s.threads+1), int64(4*(s.threads+1)), int64(aheadBytes)
	if seg.Remote {
		// It opens gradually, so that a look at the first lines fetches little.
		most, bytes = min(8+4*int64(r.placed), maxRemote), s.memory.limit/2
	}
	room := (s.memory.limit + s.disk.limit) / typical
	return int(max(min(max(min(bytes/typical, most), least), room), 1))
}

// startEarly starts a segment that nobody waits for yet, if there is a thread to
// spare. It reports whether the segment is now running.
func (r *result) startEarly(seg *segment) bool {
	if seg.run != nil {
		return true
	}
	if seg.err != nil || seg.Last && seg.index > r.placed {
		return false
	}
	if seg.Remote {
		if r.running >= maxRemote {
			return false
		}
	} else {
		// One more than the threads stands ready, so that none idles. Not so at the
		// start, where it could take the thread of the segment with the first rows.
		limit := r.spool.threads
		if r.placed > 1 {
			limit++
		}
		if r.spool.runningLocal >= limit {
			return false
		}
	}
	r.start(seg)
	return true
}

func (r *result) start(seg *segment) {
	s := r.spool
	ctx, cancel := context.WithCancel(r.ctx)
	seg.run = &run{cancel: cancel}
	r.countRun(seg, 1)
	s.started++
	r.trimmed = min(r.trimmed, seg.index)
	produce := seg.Produce
	r.producers.Go(func() {
		defer cancel()
		err := budget.Guard(func() error {
			return produce(ctx, func(data []byte) error { return r.emit(ctx, seg, data) })
		})
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			r.conclude(seg, err)
		}
		seg.run = nil
		r.countRun(seg, -1)
		r.advance()
	})
}

func (r *result) countRun(seg *segment, change int) {
	r.running += change
	if !seg.Remote {
		r.spool.runningLocal += change
	}
}

// conclude records the outcome of a run that was not cancelled.
func (r *result) conclude(seg *segment, err error) {
	if err == nil && seg.size != unknownSize && seg.size != seg.run.emitted {
		err = r.notRepeatable(seg)
	}
	if err == nil {
		seg.size = seg.run.emitted
		return
	}
	seg.err = err
	if seg.size != unknownSize {
		seg.dropBlocks(0, len(seg.blocks))
	}
	r.retire()
}

func (r *result) notRepeatable(seg *segment) error {
	return fmt.Errorf("%w: segment %d of %s had %d bytes, but not when it was made again",
		budget.ErrInternal, seg.index, r.source.Path, seg.size)
}

// emit takes one block from a running segment.
func (r *result) emit(ctx context.Context, seg *segment, data []byte) error {
	data = compact(data)
	s := r.spool
	s.mu.Lock()
	err := ctx.Err()
	if err == nil && seg.size != unknownSize && seg.run.emitted+int64(len(data)) > seg.size {
		err = r.notRepeatable(seg)
	}
	if err != nil || len(data) == 0 {
		s.mu.Unlock()
		budget.Recycle(data)
		return err
	}
	seg.insert(&block{segment: seg, offset: seg.run.emitted, length: int64(len(data)), data: data})
	seg.run.emitted += int64(len(data))
	r.produced += int64(len(data))
	r.scan.BytesProduced += int64(len(data))
	r.largest = max(r.largest, seg.run.emitted)
	for w := range r.waiters {
		if r.settles(w) {
			w.wake()
		}
	}
	leaving := s.chooseToSpill()
	s.mu.Unlock()
	s.spill(leaving)
	return nil
}
