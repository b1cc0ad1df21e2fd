package spool

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

const (
	slotSize = 16 << 10
	// retryDelay is how long a disk that refused a write is left alone.
	retryDelay = 10 * time.Second
)

func slotsFor(length int64) int64 { return (length + slotSize - 1) / slotSize }

// slotFile is the spool's space on disk: one file, cut into slots that are used again,
// so that it never outgrows its limit. It has no name, so even a killed daemon leaves
// nothing behind. The spool's mutex guards the slots; read and write need none.
type slotFile struct {
	dir      string
	capacity int64 // in slots
	length   int64 // the slots ever handed out
	unused   []int64
	retryAt  time.Time

	opening sync.Mutex
	file    *os.File
}

// allocate returns n slots, or nil if there are not that many.
func (f *slotFile) allocate(n int64) []int64 {
	reused := min(n, int64(len(f.unused)))
	if f.length+n-reused > f.capacity || time.Now().Before(f.retryAt) {
		return nil
	}
	slots := append(make([]int64, 0, n), f.unused[:reused]...)
	f.unused = f.unused[reused:]
	for ; int64(len(slots)) < n; f.length++ {
		slots = append(slots, f.length)
	}
	return slots
}

// free takes slots back. With the last of them the file goes.
func (f *slotFile) free(slots []int64) {
	f.unused = append(f.unused, slots...)
	if int64(len(f.unused)) == f.length {
		f.unused, f.length = nil, 0
		f.close()
	}
}

func (f *slotFile) failed() { f.retryAt = time.Now().Add(retryDelay) }

func (f *slotFile) hasFailed() bool { return !f.retryAt.IsZero() }

func (f *slotFile) close() {
	f.opening.Lock()
	defer f.opening.Unlock()
	if file := f.file; file != nil {
		f.file = nil
		go func() { _ = file.Close() }() // freeing gigabytes takes a while
	}
}

func (f *slotFile) open() (*os.File, error) {
	f.opening.Lock()
	defer f.opening.Unlock()
	if f.file != nil {
		return f.file, nil
	}
	file, err := os.CreateTemp(f.dir, "spool-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(file.Name()); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	f.file = file
	return file, nil
}

func (f *slotFile) write(slots []int64, data []byte) error {
	return f.transfer(slots, 0, data, (*os.File).WriteAt)
}

func (f *slotFile) read(slots []int64, offset int64, data []byte) error {
	if err := f.transfer(slots, offset, data, (*os.File).ReadAt); err != nil {
		return fmt.Errorf("reading a result back from the cache folder: %w", err)
	}
	return nil
}

// transfer moves data to or from an offset within slots, one call for each run of them.
func (f *slotFile) transfer(slots []int64, offset int64, data []byte, call func(*os.File, []byte, int64) (int, error)) error {
	file, err := f.open()
	if err != nil {
		return err
	}
	slots, offset = slots[offset/slotSize:], offset%slotSize
	for len(data) > 0 {
		run := 1
		for run < len(slots) && slots[run] == slots[run-1]+1 {
			run++
		}
		n := min(int64(len(data)), int64(run)*slotSize-offset)
		if _, err := call(file, data[:n], slots[0]*slotSize+offset); err != nil {
			return err
		}
		slots, offset, data = slots[run:], 0, data[n:]
	}
	return nil
}
