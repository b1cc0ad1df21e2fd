package simd

import (
	"slices"
	"unicode/utf8"
)

// ByteSet is a set of ASCII bytes. Bit h of entry l stands for the byte whose high four
// bits are h and whose low four are l, a form in which one shuffle looks up 32 bytes.
type ByteSet [16]byte

// NewByteSet returns the set of the bytes of an ASCII string.
func NewByteSet(members string) *ByteSet {
	set := new(ByteSet)
	for _, b := range []byte(members) {
		set.add(b)
	}
	return set
}

func (set *ByteSet) add(b byte) { set[b&15] |= 1 << (b >> 4) }

func (set *ByteSet) has(b byte) bool { return uint(set[b&15])>>(b>>4)&1 != 0 }

// In reports whether s holds any byte of the set.
func (set *ByteSet) In(s string) bool { return set.in(s) }

func (set *ByteSet) inPortable(s string) bool {
	for i := range len(s) {
		if set.has(s[i]) {
			return true
		}
	}
	return false
}

// Escaper replaces some ASCII bytes by short strings. It never changes.
type Escaper struct {
	set          ByteSet
	replacements [utf8.RuneSelf]replacement
}

const longestReplacement = 7

type replacement struct {
	text   [longestReplacement]byte
	length uint8
}

// NewEscaper takes replacements of at most seven bytes each.
func NewEscaper(replacements map[byte]string) *Escaper {
	e := new(Escaper)
	for b, text := range replacements {
		e.set.add(b)
		r := &e.replacements[b]
		r.length = uint8(copy(r.text[:len(text)], text))
	}
	return e
}

// Set returns the bytes that are replaced.
func (e *Escaper) Set() *ByteSet { return &e.set }

// Append makes room for the worst case of a chunk of its input at a time. So it does not
// move a slice that has the capacity for the result and EscapeSlack more.
const (
	escapeChunk = 2 << 10
	EscapeSlack = longestReplacement*escapeChunk + Stride
)

// Append appends s with its replacements made, and reports whether s is all ASCII.
func (e *Escaper) Append(dst []byte, s string) (out []byte, ascii bool) {
	ascii = true
	for s != "" {
		n := min(len(s), escapeChunk)
		dst = slices.Grow(dst, longestReplacement*n+Stride)
		written, chunkASCII := e.escape(dst[len(dst):cap(dst)], s[:n])
		dst, s, ascii = dst[:len(dst)+written], s[n:], ascii && chunkASCII
	}
	return dst, ascii
}

func (e *Escaper) escapePortable(dst []byte, s string) (written int, ascii bool) {
	var all byte
	for i := range len(s) {
		b := s[i]
		all |= b
		if e.set.has(b) {
			r := &e.replacements[b]
			written += copy(dst[written:], r.text[:r.length])
		} else {
			dst[written] = b
			written++
		}
	}
	return written, all < utf8.RuneSelf
}
