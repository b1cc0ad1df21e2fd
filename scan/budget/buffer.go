package budget

import (
	"math/bits"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Buffers are recycled in size classes, four to each doubling, because fresh
// memory costs a page fault and a clearing for every 4 KiB.
const (
	smallestBuffer = 4 << 10
	largestBuffer  = 64 << 20
)

var buffers [4*27 + 1]Pool[byte] // by class, each as its first byte

func sizeClass(n int) (class, capacity int) {
	n = max(n, smallestBuffer)
	shift := bits.Len(uint(n-1)) - 3
	steps := (n-1)>>shift + 1
	return 4*shift + steps, steps << shift
}

// Buffer returns n bytes with unspecified contents and perhaps more capacity.
func Buffer(n int) []byte {
	if n > largestBuffer {
		return make([]byte, n)
	}
	class, capacity := sizeClass(n)
	if first := buffers[class].Take(); first != nil {
		return unsafe.Slice(first, capacity)[:n]
	}
	return prefault(make([]byte, n, capacity))
}

// Recycle offers a slice for reuse by Buffer. Nothing may refer to it afterwards.
func Recycle(b []byte) {
	if cap(b) > largestBuffer {
		// The collector might not free it before the next one of its size is made.
		_ = unix.Madvise(b[:cap(b)], unix.MADV_DONTNEED)
		return
	}
	if class, capacity := sizeClass(cap(b)); capacity == cap(b) {
		buffers[class].Put(unsafe.SliceData(b))
	}
}
