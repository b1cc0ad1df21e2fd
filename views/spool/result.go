package spool

import (
	"container/list"
	"context"
	"sort"
	"sync"
	"time"

	"prunefs/scan/budget"
	"prunefs/scan/encode"
	"prunefs/scan/store"
)

const unknownSize = -1

// result is the state of one file that its readers share. The spool's mutex guards it.
type result struct {
	spool  *Spool
	source Source

	ctx       context.Context // the content's; done once the content is closed
	cancel    context.CancelFunc
	producers sync.WaitGroup
	progress  func() (done, total int64)
	sources   openSources
	scan      Scan        // the present one, or the last
	meter     store.Meter // what that has read

	opened   bool      // the goroutine that pulls segments was started
	pulling  bool      // and is working for the next one
	pullMore sync.Cond // tells it to go on
	ended    bool      // there are no more segments
	endErr   error     // and this is why, if it is not the end of the file

	segments    []*segment
	placed      int   // how many leading segments have both an offset and a size
	placedBytes int64 // their total size
	produced    int64 // all bytes ever emitted
	largest     int64 // the most bytes that one segment has emitted
	trimmed     int   // segments before this one were dropped behind the readers

	running      int // how many runs there are
	runningLocal int // and how many of them need a thread more than a network
	paused       map[*run]struct{}

	handles  map[*Handle]struct{}
	waiters  map[*waiter]struct{}
	lastUse  time.Time
	lastWait time.Time // when a call last had to wait for bytes
	keep     bool      // someone waited for the size, and will want the bytes next
	copies   bool      // some segment is a range of a source
	remote   bool      // and of a remote one

	idlePlace *list.Element
	idleTimer *time.Timer
}

// segment is an encode.Segment with what is known of it.
type segment struct {
	encode.Segment
	result *result
	index  int
	offset int64 // valid if index <= result.placed
	size   int64
	blocks []*block // those at hand, by offset
	held   int64    // their total length
	runs   []*run
	err    error
}

func (s *Spool) newResult(source *Source) *result {
	r := &result{spool: s, source: *source, handles: map[*Handle]struct{}{}, waiters: map[*waiter]struct{}{}, paused: map[*run]struct{}{}}
	r.ctx, r.cancel = context.WithCancel(store.WithMeter(budget.WithView(context.Background()), &r.meter))
	r.pullMore.L = &s.mu
	s.byKey[source.Key] = r
	s.results[r] = struct{}{}
	return r
}

func (r *result) finished() bool {
	return r.ended && r.endErr == nil && r.placed == len(r.segments)
}

func (r *result) working() bool { return r.running > 0 || r.pulling }

// selfContained reports whether every byte is at hand, so that the content is not needed.
func (r *result) selfContained() bool {
	for _, seg := range r.segments {
		if seg.held != seg.size {
			return false
		}
	}
	return true
}

// indexAt returns the index of the segment that holds an offset. Past the placed
// segments that is a guess: the first one that might, which may not be pulled yet.
func (r *result) indexAt(offset int64) int {
	return sort.Search(r.placed, func(i int) bool { return r.segments[i].offset+r.segments[i].size > offset })
}

// positionOf returns where in the file an offset in a segment lies. Past the placed
// segments that is a guess, which takes each to be as large as the largest so far.
func (r *result) positionOf(seg *segment, offset int64) int64 {
	if seg.index > r.placed {
		return r.placedBytes + int64(seg.index-r.placed)*r.largest + offset
	}
	return seg.offset + offset
}

// place gives offsets to the segments whose predecessors now all have a size.
func (r *result) place() {
	for ; r.placed < len(r.segments); r.placed++ {
		seg := r.segments[r.placed]
		seg.offset = r.placedBytes
		if seg.size == unknownSize {
			return
		}
		r.placedBytes += seg.size
	}
}

// requestSegment has one more segment pulled, opening the content if need be.
func (r *result) requestSegment() {
	if r.ended || r.pulling {
		return
	}
	r.pulling = true
	if r.opened {
		r.pullMore.Signal()
		return
	}
	r.opened = true
	open := r.source.Open
	r.spool.workers.Go(func() { r.runContent(open) })
}

// runContent owns the content from its opening to its closing.
func (r *result) runContent(open func(context.Context) (Content, error)) {
	var content Content
	err := budget.Guard(func() (err error) {
		content, err = open(r.ctx)
		if err != nil {
			return err
		}
		r.spool.mu.Lock()
		r.progress = content.Progress
		r.spool.mu.Unlock()
		for next, err := range content.Segments {
			if err != nil {
				return err
			}
			if !r.add(next) {
				break
			}
		}
		return r.ctx.Err() // a cancelled sequence that ends quietly is not complete
	})
	r.end(err)

	<-r.ctx.Done()
	r.producers.Wait()
	r.sources.closeAll()
	if content.Close != nil {
		_ = budget.Guard(func() error { content.Close(); return nil }) // Guard logs a panic
	}
}

// add appends a segment, and waits until another is wanted or the content is closed.
func (r *result) add(next encode.Segment) (more bool) {
	r.spool.mu.Lock()
	defer r.spool.mu.Unlock()
	if r.ctx.Err() != nil {
		return false
	}
	if next.Produce == nil {
		r.addRange(next)
	} else {
		next.Source = store.Object{}
		r.append(next, unknownSize)
	}
	r.pulling = false
	r.advance()
	for !r.pulling && r.ctx.Err() == nil {
		r.pullMore.Wait()
	}
	return r.ctx.Err() == nil
}

func (r *result) append(next encode.Segment, size int64) {
	r.segments = append(r.segments, &segment{Segment: next, result: r, index: len(r.segments), size: size})
}

func (r *result) end(err error) {
	r.spool.mu.Lock()
	defer r.spool.mu.Unlock()
	r.ended, r.endErr, r.pulling = true, err, false
	if err != nil {
		r.unshare()
	}
	r.advance()
}

// advance draws the consequences of a new segment, size or failure.
func (r *result) advance() {
	r.place()
	r.plan()
	if r.finished() && !r.working() && !r.copies && r.selfContained() {
		r.endScan()
	}
	r.wakeSettled()
}

// unshare keeps new readers away, so that they try again from the start.
func (r *result) unshare() {
	if r.spool.byKey[r.source.Key] == r {
		delete(r.spool.byKey, r.source.Key)
	}
}

func (r *result) stopSegments() {
	for i := 0; r.running > 0 && i < len(r.segments); i++ {
		for _, u := range r.segments[i].runs {
			u.cancel()
		}
	}
}

// closeContent ends all production. The blocks at hand stay readable.
func (r *result) closeContent() {
	r.cancel()
	r.pullMore.Signal()
	// These refer to the plan and its run, which may be large.
	r.progress, r.source.Open, r.source.Estimate, r.source.Failed, r.source.Succeeded = nil, nil, nil, nil, nil
	for _, seg := range r.segments {
		seg.Produce = nil
	}
}

// discard frees the result.
func (r *result) discard() {
	r.endScan()
	r.unshare()
	r.closeContent()
	r.spool.removeFromIdle(r)
	delete(r.spool.results, r)
	for _, seg := range r.segments {
		seg.dropBlocks(0, len(seg.blocks))
	}
	for w := range r.waiters {
		w.wake()
	}
}
