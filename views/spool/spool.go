// Package spool serves files made of segments, at any offset and to many readers.
//
// A result is the shared state of one file: the table of its segments, and those
// of their bytes that are at hand. A segment gets its offset once all before it
// have a size, which for produced bytes means that they were produced once:
//
//	segments  | header | part 0 | part 1 | part 2 | part 3 | ...not pulled yet
//	           <------ placed ---------->  running  running
//	blocks                  ####  ########  #####    ##
//	                           ^ reader
//
// Readers only state what they want; result.plan starts the segments that follow
// from it, a few ahead of each reader. A started segment runs to its end, unless it
// is so large that its bytes would not fit: then it pauses for its reader (pause.go).
//
// Emitted blocks are readable at once. Each is admitted to memory, and then the
// blocks that will be needed last move to disk, or are dropped to be made again on
// demand. Bytes that a reader is waiting for, or that were made ahead of it, are never
// dropped, so a sequential read makes each segment once however small the limits are.
// Ranges of a source are read when asked for.
//
// One mutex guards everything. No I/O, production or callback happens under it.
package spool

import (
	"container/list"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"prunefs/scan/budget"
)

// How long a result with no reader stays, and how many may.
const (
	keepFinished   = 2 * time.Minute
	keepUnfinished = 3 * time.Second
	maxIdle        = 256
)

var errClosed = errors.New("the file system is shutting down")

// Spool holds the output files of one mount. Its methods may be called in parallel.
type Spool struct {
	budget  *budget.Budget
	threads int
	workers sync.WaitGroup

	mu             sync.Mutex
	closed         bool
	byKey          map[string]*result   // what a new reader may join
	results        map[*result]struct{} // also those that only their present readers can use
	idle           list.List            // of *result, oldest first
	memory         tier
	disk           tier
	file           slotFile
	runningLocal   int // segments in production that compete for threads
	withPausedRuns map[*result]struct{}
	started        int64 // segments ever started, counting a bunch by its parts
	onScanEnd      func(Scan)
}

// New returns a spool that keeps its share of b in memory and diskBytes in dir.
func New(b *budget.Budget, dir string, diskBytes int64) (*Spool, error) {
	if diskBytes > 0 && dir != "" {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			return nil, fmt.Errorf("cache folder: %w", err)
		}
	}
	return &Spool{
		budget:         b,
		withPausedRuns: map[*result]struct{}{},
		threads:        max(b.Threads, 1),
		byKey:          map[string]*result{},
		results:        map[*result]struct{}{},
		memory:         newTier(b.Spool.Size()),
		disk:           newTier(diskBytes),
		file:           slotFile{dir: dir, capacity: diskBytes / slotSize},
	}, nil
}

// Open returns a handle on the source's bytes. It starts no work.
func (s *Spool) Open(source *Source) *Handle {
	s.mu.Lock()
	defer s.mu.Unlock()
	h := &Handle{spool: s, source: source}
	h.join()
	return h
}

// KnownSize returns the size of the file with a key, if no work is needed to tell.
func (s *Spool) KnownSize(key string) (size int64, known bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if r := s.byKey[key]; r != nil && r.finished() {
		return r.placedBytes, true
	}
	return 0, false
}

// Close stops all production, waits for it and frees everything. Reads then fail.
func (s *Spool) Close() {
	s.mu.Lock()
	s.closed = true
	for r := range s.results {
		r.discard()
	}
	s.mu.Unlock()
	s.workers.Wait()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.file.close()
}

// keepIdle keeps a result that lost its last reader, in case another comes soon.
func (s *Spool) keepIdle(r *result) {
	r.endScan()
	// A pull may be a whole sort, and only ending the content stops it.
	if s.byKey[r.source.Key] != r || !r.opened || r.pulling {
		r.discard()
		return
	}
	r.stopSegments()
	go r.sources.closeAll()
	stay := keepUnfinished
	if r.finished() && r.selfContained() {
		r.closeContent() // it may hold a sort's memory
		stay = keepFinished
	} else if r.finished() && r.keep {
		stay = keepFinished
	}
	place := s.idle.PushBack(r)
	r.idlePlace = place
	r.idleTimer = time.AfterFunc(stay, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if r.idlePlace == place {
			r.discard()
		}
	})
	if s.idle.Len() > maxIdle {
		s.idle.Front().Value.(*result).discard()
	}
}

func (s *Spool) removeFromIdle(r *result) {
	if r.idlePlace != nil {
		s.idle.Remove(r.idlePlace)
		r.idleTimer.Stop()
		r.idlePlace, r.idleTimer = nil, nil
	}
}

// Threads returns how many segments are computed at once.
func (s *Spool) Threads() int { return s.threads }

// ReadSize returns the best size for a read. Large reads are cheapest, but each that
// waits holds a buffer of its size, so a small memory gets smaller ones.
func (s *Spool) ReadSize() int {
	const smallest, largest, readers = 128 << 10, 1 << 20, 128
	size := largest
	for size > smallest && int64(size)*readers > s.memory.limit {
		size /= 2
	}
	return size
}
