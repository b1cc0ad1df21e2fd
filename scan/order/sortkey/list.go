package sortkey

import (
	"encoding/binary"
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// List holds keys end to end, where the garbage collector need not look at them.
type List struct {
	bytes  []byte // with room for a word after them
	starts []int  // of each key and then of the next, or empty
}

// Len returns the number of keys.
func (l *List) Len() int { return max(len(l.starts)-1, 0) }

// Size returns the bytes that it holds, and those that sorting the keys will need.
func (l *List) Size() int64 {
	const perKey = 4 + 2*unsafe.Sizeof(entry{})
	return int64(cap(l.bytes) + 8*cap(l.starts) + int(perKey)*l.Len())
}

// Append adds a copy of key.
func (l *List) Append(key string) {
	l.bytes = append(budget.GrowArray(l.bytes, len(key)+WordSize), key...)
	l.extend(1)[0] = len(l.bytes)
}

// extend adds so many keys, and returns where to note their ends.
func (l *List) extend(keys int) []int {
	first := l.Len() + 1
	l.starts = budget.GrowArray(l.starts, keys+1)[:first+keys]
	return l.starts[first:]
}

// At returns key i, lent until Reset.
func (l *List) At(i int32) string { return vector.AsString(l.bytes[l.starts[i]:l.starts[i+1]]) }

// Pick sets dst to some keys, lent until Reset.
func (l *List) Pick(dst []string, rows []int32) {
	simd.PrefetchRows(l.starts, 1, rows)
	for i, row := range rows {
		dst[i] = l.At(row)
	}
}

// Reset empties the list and keeps its memory.
func (l *List) Reset() { l.bytes, l.starts = l.bytes[:0], l.starts[:0] }

// WordSize is the number of key bytes that are compared at once.
const WordSize = 8

// Word returns the bytes of key from at as a number, with zeros past its end.
func Word(key string, at int) uint64 {
	rest := unsafe.Slice(unsafe.StringData(key), len(key))[min(at, len(key)):]
	// Short keys are read in overlapping pieces, which takes fewer branches than a loop.
	switch n := uint(len(rest)); {
	case n >= WordSize:
		return binary.BigEndian.Uint64(rest)
	case n >= 4:
		return uint64(binary.BigEndian.Uint32(rest))<<32 | uint64(binary.BigEndian.Uint32(rest[n-4:]))<<(64-8*n)
	case n > 0:
		return uint64(rest[0])<<56 | uint64(rest[n/2])<<(56-8*(n/2)) | uint64(rest[n-1])<<(64-8*n)
	}
	return 0
}
