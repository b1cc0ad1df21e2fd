package sortkey

import (
	"encoding/binary"
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// List holds keys end to end, where the garbage collector need not look at them.
type List struct {
	bytes []byte
	ends  []int
}

// Len returns the number of keys.
func (l *List) Len() int { return len(l.ends) }

// Size returns the bytes that it holds, and those that sorting the keys will need.
func (l *List) Size() int64 {
	const perKey = 4 + 2*unsafe.Sizeof(entry{})
	return int64(cap(l.bytes) + 8*cap(l.ends) + int(perKey)*len(l.ends))
}

// Append adds a copy of key.
func (l *List) Append(key []byte) {
	if len(key) > cap(l.bytes)-len(l.bytes) || len(l.ends) == cap(l.ends) {
		l.bytes, l.ends = budget.GrowArray(l.bytes, len(key)), budget.GrowArray(l.ends, 1)
	}
	l.bytes = append(l.bytes, key...)
	l.ends = append(l.ends, len(l.bytes))
}

// At returns key i, lent until Reset.
func (l *List) At(i int32) string {
	start := 0
	if i > 0 {
		start = l.ends[i-1]
	}
	return vector.AsString(l.bytes[start:l.ends[i]])
}

// Reset empties the list and keeps its memory.
func (l *List) Reset() { l.bytes, l.ends = l.bytes[:0], l.ends[:0] }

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
