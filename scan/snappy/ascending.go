package snappy

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"prunefs/scan/vector"
)

// AppendAscending appends the elements for data, without its size, if that is 64-bit words that ascend
// in small steps, as ids and timestamps do. Otherwise it reports false, usually within a few words.
//
// Such words repeat the high bytes of the one before. A compressor's search finds little more than
// that, and takes several times as long.
func AppendAscending(dst, data []byte) (_ []byte, ok bool) {
	const word, shortestCopy, leastWords = 8, 4, 64
	words := vector.Cast[uint64](data)
	if len(words) < leastWords || len(data)%word != 0 {
		return dst, false
	}
	at := len(dst)
	out := slices.Grow(dst, len(data))[:at+len(data)] // all but a few take at most seven bytes
	// The first word, repeats and large steps are put as they are, so it gives up if they are many.
	allowed, last := len(words)/16, words[0]
	for _, w := range words {
		low := (bits.Len64(w^last) + 7) / 8 // how many bytes differ
		if w < last {
			return dst, false
		}
		if low == 0 || low > word-shortestCopy {
			if allowed--; allowed < 0 {
				return dst, false
			}
			out[at] = (word-1)<<2 | literal
			binary.LittleEndian.PutUint64(out[at+1:], w)
			at += 1 + word
		} else {
			shift := uint(8*low) & 63
			fromLast := uint64(word<<8 | (word-low-shortestCopy)<<2 | copy1)
			binary.LittleEndian.PutUint64(out[at:], uint64((low-1)<<2|literal)|(w&(1<<shift-1)|fromLast<<shift)<<8)
			at += 1 + low + 2
		}
		last = w
	}
	return out[:at], true
}
