package spool

const (
	// aheadBytes is how far small segments may run ahead of a reader.
	aheadBytes = 4 << 20
	// maxRemote is how many segments of a result may wait for the network at once.
	maxRemote = 48
	// maxLookAhead bounds the segments that one round of planning considers.
	maxLookAhead = 256
)

// plan starts the work that the readers need now, then what they will need next.
func (r *result) plan() {
	if r.ctx.Err() != nil {
		return
	}
	for w := range r.waiters {
		r.planFor(w)
	}
	r.resumeRuns()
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
	first, blocked := r.firstMissing(w)
	if !blocked {
		return
	}
	if first == len(r.segments) {
		r.requestSegment()
		return
	}
	seg := r.segments[first]
	if seg.err != nil {
		return
	}
	if seg.runReaching(w.checked) == nil {
		r.start(seg)
	}
	if first < r.placed {
		return
	}
	// One read may span any number of small segments, so the window moves on within it.
	ahead := r.window(seg)
	if w.from >= r.placedBytes+aheadBytes {
		ahead = maxLookAhead
	}
	if w.glance { // it widens only as segments turn out empty
		ahead = min(ahead, r.placed)
	}
	for i, taken := first+1, 1.0; taken < float64(ahead); i++ {
		if i == len(r.segments) {
			r.requestSegment()
			return
		}
		next := r.segments[i]
		if next.size == unknownSize && !r.startEarly(next) {
			return
		}
		taken += r.shareOfWindow(next)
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
		produced++
		if produced > r.window(seg) {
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
	room := s.roomAhead() / 2 / typical // what mayEmit allows one result
	return int(max(min(max(min(bytes/typical, most), least), room), 1))
}

// shareOfWindow returns how many of a window's places a segment takes. One that turned out small
// takes less than one, or a few such would leave threads idle behind one that is slow.
func (r *result) shareOfWindow(seg *segment) float64 {
	const least = 0.25
	if seg.size == unknownSize || seg.Remote {
		return 1
	}
	return min(max(float64(seg.size)/float64(r.largest+1), least), 1)
}

// startEarly starts a segment that nobody waits for yet, if there is a thread to
// spare. It reports whether the segment is now running.
func (r *result) startEarly(seg *segment) bool {
	if len(seg.runs) > 0 {
		return true
	}
	if seg.err != nil || len(r.paused) > 0 || seg.Last && seg.index > r.placed {
		return false
	}
	if seg.Remote {
		if r.running >= maxRemote {
			return false
		}
	} else {
		// One more than the threads stands ready, so that none idles. Not so at the
		// start, where it could take the thread of the segment with the first rows, nor
		// where it would take turns with earlier segments, and so hold up their reader.
		limit := r.spool.threads
		if r.placed > 1 && !seg.InSteps && seg.Bunched == 0 {
			limit++
		}
		if r.spool.busyThreads() >= limit {
			return false
		}
	}
	r.start(seg)
	return true
}

// busyThreads returns how many runs compete for threads. Those of a result that waits for
// its readers do not count, or one stalled reader would end all other reading ahead.
func (s *Spool) busyThreads() int {
	busy := s.runningLocal
	for r := range s.withPausedRuns {
		busy -= r.runningLocal
	}
	return busy
}
