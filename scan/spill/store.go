// Package spill keeps the rows of sorts and aggregates, in memory while the budget
// allows and on disk after that.
//
// Rows are always packed into blocks (see Packer), wherever they end up. So there is
// one way to read them back, and no result can depend on how much memory there was.
package spill

import (
	"sync"

	"prunefs/scan/budget"
)

// Store holds chunks of bytes until it is closed. It is safe for parallel use.
type Store struct {
	disk *File

	mu     sync.Mutex
	memory Lease
	closed bool
}

// Chunk refers to bytes in a Store.
type Chunk struct {
	memory []byte // nil if it is on disk
	offset int64
	size   int
}

// ChunkSize is a size of chunk at which writes cost little more than their bytes.
const ChunkSize = 256 << 10

// NewStore returns a store that spills into dir once its StoreLease is used up.
func NewStore(b *budget.Budget, dir string) *Store {
	return &Store{disk: NewFile(b, dir), memory: StoreLease(b)}
}

// Put stores a copy of data.
func (s *Store) Put(data []byte) (Chunk, error) {
	if s.reserve(len(data)) {
		return Chunk{memory: append([]byte{}, data...), size: len(data)}, nil
	}
	offset, err := s.disk.Append(data)
	return Chunk{offset: offset, size: len(data)}, err
}

func (s *Store) reserve(size int) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.closed && s.memory.Cover(s.memory.held+int64(size))
}

// Free gives back the memory of a chunk that Put returned, and empties it. Disk is given back by Close.
func (s *Store) Free(c *Chunk) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.closed {
		s.memory.pool.Release(int64(len(c.memory)))
		s.memory.held -= int64(len(c.memory))
	}
	*c = Chunk{}
}

// Slice returns bytes from up to to of the chunk.
func (c Chunk) Slice(from, to int) Chunk {
	if c.memory != nil {
		return Chunk{memory: c.memory[from:to], size: to - from}
	}
	return Chunk{offset: c.offset + int64(from), size: to - from}
}

// Size returns the chunk's length in bytes.
func (c Chunk) Size() int { return c.size }

// Get returns the bytes of a chunk, in scratch if they have to be read. They must not be changed.
func (s *Store) Get(c Chunk, scratch *[]byte) ([]byte, error) {
	if c.memory != nil {
		return c.memory, nil
	}
	// Scratch that one huge chunk has stretched is not kept for the small ones after it.
	if cap(*scratch) < c.size || cap(*scratch) > 2*c.size+ChunkSize {
		*scratch = make([]byte, c.size+min(c.size/4, ChunkSize))
	}
	data := (*scratch)[:c.size]
	_, err := s.disk.ReadAt(data, c.offset)
	return data, err
}

// Close gives back the memory and the disk. It may be called again.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.memory.Release()
	s.disk.Close()
}
