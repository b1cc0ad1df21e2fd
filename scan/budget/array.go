package budget

import (
	"time"
	"unsafe"
)

// GrowArray is slices.Grow for an array that may get large and is read at random, such as a hash
// table's. It at least doubles, where append would add a quarter and so copy far more often.
func GrowArray[T any](s []T, n int) []T {
	if n <= cap(s)-len(s) {
		return s
	}
	return moveArray(s, n)
}

// moveArray is apart so that the compiler inlines GrowArray.
func moveArray[T any](s []T, n int) []T {
	start := time.Now()
	grown := make([]T, len(s), max(len(s)+n, 2*cap(s)))
	first := unsafe.SliceData(grown)
	memory := unsafe.Slice((*byte)(unsafe.Pointer(first)), cap(grown)*int(unsafe.Sizeof(*first)))
	prefault(memory)
	hugeHeap.noteFresh(len(memory), time.Since(start))
	copy(grown, s)
	return grown
}
