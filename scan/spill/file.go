package spill

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"

	"github.com/dustin/go-humanize"

	"prunefs/scan/budget"
)

// File is a temporary file whose bytes count against the mount's --spill-size. It is made
// when first written to, and is safe for parallel use. It must be closed.
//
// It has no name, so the kernel frees it even if the daemon is killed.
type File struct {
	dir   string
	limit *budget.MemoryPool

	mu     sync.Mutex
	file   *os.File
	size   int64
	closed bool
}

var errClosed = errors.New("the view was closed")

// NewFile returns an empty file in dir, or in the system's temporary folder if that is "".
func NewFile(b *budget.Budget, dir string) *File {
	if dir == "" {
		dir = os.TempDir()
	}
	return &File{dir: dir, limit: b.Spill}
}

// Append writes data at the end of the file and returns its offset.
func (f *File) Append(data []byte) (int64, error) {
	offset, err := f.extend(int64(len(data)))
	if err != nil {
		return 0, err
	}
	_, err = f.file.WriteAt(data, offset)
	return offset, f.explain(err)
}

// extend claims size more bytes and returns where they start.
func (f *File) extend(size int64) (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.closed {
		return 0, errClosed
	}
	if f.file == nil {
		file, err := createUnnamed(f.dir, unnamedFlag)
		if err != nil {
			return 0, f.explain(err)
		}
		f.file = file
	}
	if !f.limit.TryReserve(size) {
		return 0, fmt.Errorf("rows that do not fit in memory need more than the %s of disk that --spill-size allows "+
			"all views together; raise --spill-size or --memory, or select fewer rows or columns", humanize.IBytes(uint64(f.limit.Size())))
	}
	f.size += size
	return f.size - size, nil
}

// createUnnamed opens dir with a flag that makes a file without a name. Where the system
// has no such flag (0), or the filesystem refuses it, it makes a file and removes its name.
func createUnnamed(dir string, flag int) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if flag != 0 {
		if file, err := os.OpenFile(dir, os.O_RDWR|flag, 0o600); err == nil {
			return file, nil
		}
	}
	file, err := os.CreateTemp(dir, "spill-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// ReadAt reads bytes that Append has written.
func (f *File) ReadAt(data []byte, offset int64) (int, error) {
	n, err := f.file.ReadAt(data, offset) // f.file is set once, before any offset is handed out
	return n, f.explain(err)
}

func (f *File) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("the disk of %s is too full for rows that do not fit in memory; "+
			"free some space, move --cache-dir or raise --memory: %w", f.dir, err)
	default:
		return fmt.Errorf("keeping rows that do not fit in memory in %s: %w", f.dir, err)
	}
}

// Close gives back the disk. It may be called again.
func (f *File) Close() {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file != nil {
		_ = f.file.Close() // its content is not wanted
	}
	f.limit.Release(f.size)
	f.closed, f.size = true, 0
}
