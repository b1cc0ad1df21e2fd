package budget

import (
	"slices"
	"sync"
)

// spare is memory that the kernel mapped while there was no work. Buffer cuts new buffers from
// it for as long as it lasts, and they are then recycled like any others.
var spare spareMemory

type spareMemory struct {
	mu     sync.Mutex
	chunks [][]byte // what is left of each
}

const (
	// spareChunk bounds what one buffer that stays in use can keep from the collector.
	spareChunk = 4 << 20
	// leastSpareCut leaves small buffers to Go, which packs them well. Larger ones are whole pages.
	leastSpareCut = 32 << 10
)

// KeepSpareMemory makes size bytes ready for the next work, of which a short scan would otherwise
// spend up to a fifth waiting for fresh memory. It is called while there is none, by one goroutine.
func KeepSpareMemory(size int) { spare.refill(size) }

// refill replaces the chunks that were cut into, so that the collector can free them.
func (s *spareMemory) refill(size int) {
	for range size/spareChunk - s.dropUsed() {
		chunk := freshBuffer(spareChunk)
		s.mu.Lock()
		s.chunks = append(s.chunks, chunk)
		s.mu.Unlock()
	}
}

// dropUsed returns how many chunks are left.
func (s *spareMemory) dropUsed() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chunks = slices.DeleteFunc(s.chunks, func(chunk []byte) bool { return len(chunk) < spareChunk })
	return len(s.chunks)
}

// cut returns a buffer of exactly that capacity, or nil.
func (s *spareMemory) cut(capacity int) []byte {
	if capacity < leastSpareCut {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, chunk := range s.chunks {
		if capacity <= len(chunk) {
			s.chunks[i] = chunk[capacity:]
			return chunk[:capacity:capacity]
		}
	}
	return nil
}
