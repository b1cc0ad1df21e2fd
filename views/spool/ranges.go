package spool

import (
	"context"
	"slices"
	"sync"

	"prunefs/scan/budget"
	"prunefs/scan/encode"
	"prunefs/scan/store"
)

const (
	// fetchSize is the most that one request reads ahead from a remote source.
	fetchSize = 2 << 20
	// maxOpenSources is how many source files a result keeps open between reads.
	maxOpenSources = 4
)

func (seg *segment) isRange() bool { return seg.Source.Store != nil }

// addRange appends a range of a source. A remote one is cut up and given a Produce,
// so that it is read ahead of a sequential reader just as other segments are made.
func (r *result) addRange(whole encode.Segment) {
	if whole.Range.Length == 0 {
		return
	}
	r.copies = true
	whole.Remote = whole.Source.Store.Remote()
	if !whole.Remote {
		r.append(whole, whole.Range.Length)
		return
	}
	r.remote = true
	for offset := whole.Range.Offset; offset < whole.Range.End(); offset += fetchSize {
		part := whole
		part.Range = store.Range{Offset: offset, Length: min(fetchSize, whole.Range.End()-offset)}
		r.append(part, part.Range.Length)
		seg := r.segments[len(r.segments)-1]
		seg.Produce = func(ctx context.Context, emit func([]byte) error) error {
			data := budget.Buffer(int(part.Range.Length))
			if err := r.readRange(ctx, seg, data, 0); err != nil {
				return err
			}
			return emit(data)
		}
	}
}

// fetchAhead fetches the remote ranges before a sequential reader, each only once. The
// reach grows with what it has read, so little is fetched in vain.
func (r *result) fetchAhead(h *Handle) {
	reach := h.position + min(2*h.streakBytes, r.spool.memory.limit/4)
	for h.fetched = max(h.fetched, r.indexAt(h.position)); h.fetched < r.placed; h.fetched++ {
		seg := r.segments[h.fetched]
		if seg.offset >= reach || seg.isRange() && seg.Remote && seg.lacksFrom(h.position) && !r.startEarly(seg) {
			return
		}
	}
	if r.placed == len(r.segments) && r.placedBytes < reach {
		r.requestSegment()
	}
}

// openSources holds the source files that a result read last.
type openSources struct {
	mu   sync.Mutex
	open []*openSource // the most recently used last
}

type openSource struct {
	store.Reader
	object store.Object
	users  int // the reads in progress, and one while it is in the list
}

func (s *openSources) acquire(ctx context.Context, o store.Object) (*openSource, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	var source *openSource
	if i := slices.IndexFunc(s.open, func(c *openSource) bool { return sameVersion(c.object, o) }); i >= 0 {
		source = s.open[i]
		s.open = slices.Delete(s.open, i, i+1)
	} else {
		reader, err := o.Store.Open(ctx, o)
		if err != nil {
			return nil, err
		}
		source = &openSource{Reader: reader, object: o, users: 1}
	}
	source.users++
	s.open = append(s.open, source)
	if len(s.open) > maxOpenSources {
		s.open[0].leave()
		s.open = slices.Delete(s.open, 0, 1)
	}
	return source, nil
}

func sameVersion(a, b store.Object) bool {
	return a.Key() == b.Key() && a.Version == b.Version && a.Seen == b.Seen
}

func (s *openSources) release(source *openSource) {
	s.mu.Lock()
	defer s.mu.Unlock()
	source.leave()
}

func (s *openSource) leave() {
	s.users--
	if s.users == 0 {
		_ = s.Close() // nothing was written
	}
}

// closeAll closes each file as soon as no read uses it.
func (s *openSources) closeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, source := range s.open {
		source.leave()
	}
	s.open = nil
}
