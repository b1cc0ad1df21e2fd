// Package spill keeps the rows of sorts and aggregates, in memory while the budget
// allows and on disk after that.
//
// Rows are always packed into blocks (see Pack), wherever they end up. So there is
// one way to read them back, and no result can depend on how much memory there was.
//
// The disk file has no name from the moment it is made, so the kernel frees it when
// the view is closed or cancelled, and also when the daemon is killed.
package spill

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"

	"prunefs/scan/budget"
)

// Store holds chunks of bytes until it is closed. It is safe for parallel use.
type Store struct {
	dir string

	mu     sync.Mutex
	memory Lease
	file   *os.File
	onDisk int64
	closed bool
}

// Chunk is a stored run of bytes.
type Chunk struct {
	memory []byte // nil if it is on disk
	offset int64
	size   int
}

// ChunkSize is a size of chunk at which writes cost little more than their bytes.
const ChunkSize = 256 << 10

var errClosed = errors.New("the view was closed")

// NewStore returns a store that spills into dir. It takes at most half the pool,
// which leaves the rest for the buffers and tables that feed it.
func NewStore(pool *budget.MemoryPool, dir string) *Store {
	if dir == "" {
		dir = os.TempDir()
	}
	return &Store{dir: dir, memory: Lease{pool: pool, most: pool.Size() / 2}}
}

// Put stores a copy of data.
func (s *Store) Put(data []byte) (Chunk, error) {
	chunk, file, err := s.place(len(data))
	if err == nil && file != nil {
		_, err = file.WriteAt(data, chunk.offset)
	} else if err == nil {
		chunk.memory = append([]byte{}, data...)
	}
	return chunk, s.explain(err)
}

// place finds room for size bytes, and returns no file if that is in memory.
func (s *Store) place(size int) (Chunk, *os.File, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return Chunk{}, nil, errClosed
	}
	if s.memory.Cover(s.memory.used + int64(size)) {
		return Chunk{size: size}, nil, nil
	}
	if s.file == nil {
		file, err := createUnnamed(s.dir)
		if err != nil {
			return Chunk{}, nil, err
		}
		s.file = file
	}
	s.onDisk += int64(size)
	return Chunk{offset: s.onDisk - int64(size), size: size}, s.file, nil
}

func createUnnamed(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if file, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600); err == nil {
		return file, nil
	}
	file, err := os.CreateTemp(dir, "spill-") // not every filesystem has O_TMPFILE
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Slice returns bytes from up to to of the chunk.
func (c Chunk) Slice(from, to int) Chunk {
	if c.memory != nil {
		return Chunk{memory: c.memory[from:to], size: to - from}
	}
	return Chunk{offset: c.offset + int64(from), size: to - from}
}

// get returns the bytes of a chunk, in scratch if they have to be read.
func (s *Store) get(c Chunk, scratch *[]byte) ([]byte, error) {
	if c.memory != nil {
		return c.memory, nil
	}
	if cap(*scratch) < c.size {
		*scratch = make([]byte, c.size+c.size/4)
	}
	data := (*scratch)[:c.size]
	// The file was set before the chunk was handed out, and is never set again.
	_, err := s.file.ReadAt(data, c.offset)
	return data, s.explain(err)
}

func (s *Store) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("the disk of %s is too full for rows that do not fit in memory; "+
			"free some space, move --cache-dir or raise --memory: %w", s.dir, err)
	default:
		return fmt.Errorf("keeping rows that do not fit in memory in %s: %w", s.dir, err)
	}
}

// Close gives back the memory and the disk. It may be called again.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	s.memory.Release()
	if s.file != nil {
		_ = s.file.Close() // its content is no longer wanted
	}
}
