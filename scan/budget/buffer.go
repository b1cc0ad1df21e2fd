package budget

import (
	"math/bits"
	"strings"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Buffers are recycled in size classes, four to each doubling, because fresh
// memory costs a page fault and a clearing for every 4 KiB. The smallest class
// is small because a scan of thousands of columns holds several for each.
const (
	smallestBuffer = 512
	largestBuffer  = 64 << 20
)

// buffers has the free ones by class, each as its first byte. Like the heap that it stands in
// front of, it belongs to the process, and nothing that is computed depends on it.
var buffers [4*27 + 1]Pool[byte]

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
	// A buffer that is somewhat too large is still far cheaper than a fresh one.
	const classesTried = 4
	class, capacity := sizeClass(n)
	for i, larger := 0, capacity; i < classesTried && larger <= largestBuffer; i++ {
		if first := buffers[class].Take(); first != nil {
			return unsafe.Slice(first, larger)[:n]
		}
		class, larger = sizeClass(larger + 1)
	}
	if b := spare.cut(capacity); b != nil {
		return b[:n]
	}
	return freshBuffer(capacity)[:n]
}

// freeBytes returns the memory in the free buffers of the class of n bytes.
func freeBytes(n int) int64 {
	class, capacity := sizeClass(min(n, largestBuffer))
	return int64(buffers[class].len()) * int64(capacity)
}

// freshBuffer takes memory from the heap, and has the kernel map it.
func freshBuffer(capacity int) []byte {
	start := time.Now()
	b := uncleared(capacity)
	prefault(b)
	hugeHeap.noteFresh(capacity, time.Since(start))
	return b
}

// uncleared is make without the clearing, which only a strings.Builder offers.
func uncleared(n int) []byte {
	var b strings.Builder
	b.Grow(n)
	b.WriteByte(0)
	return unsafe.Slice(unsafe.StringData(b.String()), n)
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
