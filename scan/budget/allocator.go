package budget

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"
)

const (
	// leastAllowance is what an Allocator may hold however little was reserved for it.
	leastAllowance = 4 << 20
	// MappingUnit is about how much of a mapped file becomes resident when one byte is read.
	MappingUnit = 64 << 10
	// smallestMapping keeps the number of files far below what the kernel lets a process map.
	smallestMapping = 16 << 10
)

// Allocator hands out the buffers of one task, whose needs are known only as it reads on.
// Those that fit in its reservation are ordinary memory. Each of the others is a temporary
// file mapped into memory: it is used like any slice, but after Evict only the parts touched
// since are resident. So a task never waits for memory halfway, and still keeps to the budget.
//
// A nil Allocator has no limit. An Allocator is for one goroutine, and must be closed.
type Allocator struct {
	reservation *Reservation
	disk        *MemoryPool
	dir         string

	used   int64
	mapped map[*byte][]byte // by first byte
}

// NewAllocator returns an allocator that grows r while it can, and then makes files in dir.
// r may be nil, for the least allowance.
func (b *Budget) NewAllocator(r *Reservation, dir string) *Allocator {
	return &Allocator{reservation: r, disk: b.Spill, dir: dir, mapped: map[*byte][]byte{}}
}

// Charge counts n bytes, which may be negative, that the task holds besides its buffers.
func (a *Allocator) Charge(n int64) {
	if a == nil {
		return
	}
	if !a.Fits(n) && a.reservation != nil {
		a.reservation.overdraw(a.used + n - a.reservation.Size())
	}
	a.used += n
}

// Fits reports whether n more bytes can be held in memory, and reserves them if need be.
func (a *Allocator) Fits(n int64) bool {
	if a == nil || a.used+n <= leastAllowance {
		return true
	}
	if a.reservation == nil {
		return false
	}
	missing := a.used + n - a.reservation.Size()
	return missing <= 0 || a.reservation.TryGrow(missing)
}

// Buffer returns n bytes with unspecified contents, for the allocator's Recycle. If the
// disk has no room either, they are memory after all: a scan is not failed for that.
func (a *Allocator) Buffer(n int) []byte {
	if a == nil {
		return Buffer(n)
	}
	if !a.Fits(int64(n)) && n >= smallestMapping && a.disk.TryReserve(int64(n)) {
		b, err := mapTemporaryFile(a.dir, n)
		if err == nil {
			a.mapped[&b[0]] = b
			return b
		}
		a.disk.Release(int64(n))
	}
	b := Buffer(n)
	a.Charge(int64(cap(b)))
	return b
}

// Recycle takes back a buffer, or does nothing with nil. Nothing may refer to it afterwards.
func (a *Allocator) Recycle(b []byte) {
	if whole := a.mapping(b); whole != nil {
		a.unmap(whole)
		return
	}
	if a != nil {
		a.used -= int64(cap(b))
	}
	Recycle(b)
}

// IsMapped reports whether a buffer is in a file.
func (a *Allocator) IsMapped(b []byte) bool { return a.mapping(b) != nil }

// Evict makes those of the buffers that are in files non-resident. Their contents stay.
func (a *Allocator) Evict(buffers ...[]byte) {
	for _, b := range buffers {
		if whole := a.mapping(b); whole != nil {
			_ = unix.Madvise(whole, unix.MADV_DONTNEED) // a refusal only costs memory
		}
	}
}

// Close removes the files of the buffers that were not recycled.
func (a *Allocator) Close() {
	for _, whole := range a.mapped {
		a.unmap(whole)
	}
}

func (a *Allocator) mapping(b []byte) []byte {
	if a == nil || len(a.mapped) == 0 {
		return nil
	}
	return a.mapped[unsafe.SliceData(b)]
}

func (a *Allocator) unmap(whole []byte) {
	delete(a.mapped, &whole[0])
	_ = unix.Munmap(whole) // fails only for a range that is not mapped
	a.disk.Release(int64(len(whole)))
}

// mapTemporaryFile returns the bytes of a new file with no name, which goes when they are unmapped.
func mapTemporaryFile(dir string, n int) ([]byte, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, "page-")
	if err != nil {
		return nil, err
	}
	defer file.Close()
	err = os.Remove(file.Name())
	// Writing the file out finds a full disk now, as an error rather than a fault. Small
	// writes keep small the units in which the kernel caches it, and so maps it.
	zeros := Buffer(MappingUnit)
	defer Recycle(zeros)
	clear(zeros)
	for left := n; left > 0 && err == nil; left -= len(zeros) {
		_, err = file.Write(zeros[:min(left, len(zeros))])
	}
	if err != nil {
		return nil, err
	}
	return unix.Mmap(int(file.Fd()), 0, n, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
}
