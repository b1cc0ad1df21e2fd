package budget

import (
	"sync/atomic"
	"unsafe"
)

// Element is what a slice that lives in a Buffer may hold: a number, or a pair of them. The collector
// would not see a pointer there.
type Element interface {
	~uint8 | ~int32 | ~int64 | ~uint64 | ~struct{ Start, Length uint32 } | ~struct{ Low, High uint64 }
}

// leastRecycled is the size in bytes under which a slice is left to the collector.
const leastRecycled = 4 << 10

// outgrownLimit is the bytes of free buffers of one size at which Grow recycles no more of them. Many
// columns that grow in step would otherwise leave twice as much memory idle as they use. New sets it.
var outgrownLimit atomic.Int64

// Grow is slices.Grow for a slice that takes its memory from Buffer, and recycles what it
// outgrows. s must be nil or come from Grow, Extend or Empty, and nothing else may refer to it.
func Grow[T Element](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return move(s, max(len(s)+n, 2*cap(s)))
}

func move[T Element](s []T, capacity int) []T {
	size := int(unsafe.Sizeof(*new(T)))
	var moved []T
	if capacity*size < leastRecycled {
		moved = make([]T, len(s), capacity)
	} else {
		b := Buffer(capacity * size)
		moved = unsafe.Slice((*T)(unsafe.Pointer(&b[0])), cap(b)/size)[:len(s)]
	}
	copy(moved, s)
	if freeBytes(cap(s)*size) <= outgrownLimit.Load() {
		Empty(s)
	}
	return moved
}

// Extend lengthens a slice, as Grow does, by n elements of unspecified content. It also returns those.
func Extend[T Element](s []T, n int) (all, added []T) {
	all = Grow(s, n)[:len(s)+n]
	return all, all[len(s):]
}

// Empty returns an empty slice in place of one from Grow, whose memory it recycles unless that is small.
func Empty[T Element](s []T) []T {
	bytes := cap(s) * int(unsafe.Sizeof(*new(T)))
	if bytes < leastRecycled {
		return s[:0]
	}
	Recycle(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(s))), bytes))
	return nil
}
