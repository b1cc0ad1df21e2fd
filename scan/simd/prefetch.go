package simd

import (
	"runtime"
	"slices"
	"unsafe"
)

// A loop over scattered memory waits for few cache misses at once, since the instructions that need
// each value pile up behind it. It is up to three times as fast to bring a batch's memory into the
// cache first, with a loop that does nothing else. These loops change nothing.

// CacheBytes is about how much memory stays in the cache of one core, and so needs no prefetching.
const CacheBytes = 1 << 20

// PrefetchRows loads the start of some rows of a table that has so many elements to a row, if it
// is large and they look scattered. Rows past its end are passed over.
func PrefetchRows[T any](table []T, width int, rows []int32) {
	first := unsafe.SliceData(table)
	if size := int(unsafe.Sizeof(*first)); size*len(table) > CacheBytes && !lookSequential(rows) {
		prefetchRows(unsafe.Slice((*byte)(unsafe.Pointer(first)), size*len(table)), size*width, rows)
	}
}

// lookSequential reports whether rows seem to ascend in steps so short that the processor will foresee them.
func lookSequential(rows []int32) bool {
	const longestStep = 8
	if len(rows) == 0 {
		return true
	}
	first, middle, last := rows[0], rows[len(rows)/2], rows[len(rows)-1]
	return first <= middle && middle <= last && int(last-first) < longestStep*len(rows)
}

func prefetchRowsPortable(table []byte, rowBytes int, rows []int32) {
	var sum byte
	for _, row := range rows {
		if at := uint(int(row) * rowBytes); at < uint(len(table)) {
			sum += table[at]
		}
	}
	runtime.KeepAlive(sum)
}

// PrefetchSlices loads both ends of some slices of a table.
func PrefetchSlices[T any](table [][]T, rows []int32) {
	PrefetchRows(table, 1, rows)
	var wanted [1024]string
	for some := range slices.Chunk(rows, len(wanted)) {
		for i, row := range some {
			first := unsafe.SliceData(table[row])
			wanted[i] = unsafe.String((*byte)(unsafe.Pointer(first)), len(table[row])*int(unsafe.Sizeof(*first)))
		}
		prefetchStrings(wanted[:len(some)])
	}
}

// PrefetchStrings loads both ends of each string.
func PrefetchStrings(values []string) { prefetchStrings(values) }

func prefetchStringsPortable(values []string) {
	var sum byte
	for _, s := range values {
		if s != "" {
			sum += s[0] + s[len(s)-1]
		}
	}
	runtime.KeepAlive(sum)
}
