package snappy

import (
	"encoding/binary"
	"slices"

	"prunefs/scan/vector"
)

const (
	word         = 8
	shortestCopy = 4
	longestLow   = word - shortestCopy
)

// pairs has, for each number of low bytes from one up, a literal of those and then a copy of the
// others from the word before. Together they fit in a word.
var pairs = func() (pairs [longestLow]struct {
	headers, lowBytes uint64
	size              int
}) {
	for i := range pairs {
		low := i + 1
		fromLast := uint64(word<<8 | (word-low-shortestCopy)<<2 | copy1)
		pairs[i].headers = uint64((low-1)<<2+literal) | fromLast<<(8+8*low)
		pairs[i].lowBytes, pairs[i].size = (1<<(8*low)-1)<<8, 1+low+2
	}
	return pairs
}()

// AppendAscending appends the elements for data, without its size, if that is 64-bit words that ascend
// in small steps, as ids and timestamps do. Otherwise it reports false, usually within a few words.
//
// Such words repeat the high bytes of the one before. A compressor's search finds little more than
// that, and takes several times as long.
func AppendAscending(dst, data []byte) (_ []byte, ok bool) {
	const leastWords = 64
	words := vector.Cast[uint64](data)
	if len(words) < leastWords || len(data)%word != 0 {
		return dst, false
	}
	at := len(dst)
	out := slices.Grow(dst, len(data))[:at+len(data)] // all but a few take at most seven bytes
	// The first word, repeats and large steps are put as they are, so it gives up if they are many.
	allowed, last := len(words)/16, words[0]
	for _, w := range words {
		if w < last {
			return dst, false
		}
		if differs := w ^ last; differs == 0 || differs>>(8*longestLow) != 0 {
			if allowed--; allowed < 0 {
				return dst, false
			}
			out[at] = (word-1)<<2 + literal
			binary.LittleEndian.PutUint64(out[at+1:], w)
			at += 1 + word
		} else {
			pair := &pairs[(vector.Bit(differs >= 1<<8)+vector.Bit(differs >= 1<<16)+vector.Bit(differs >= 1<<24))%longestLow]
			binary.LittleEndian.PutUint64(out[at:at+word], pair.headers|w<<8&pair.lowBytes)
			at += pair.size
		}
		last = w
	}
	return out[:at], true
}
