package simd

import "unsafe"

func (set *ByteSet) in(s string) bool {
	if !useAVX2 || s == "" {
		return set.inPortable(s)
	}
	return inAVX2(set, unsafe.StringData(s), len(s))
}

func (e *Escaper) escape(dst []byte, s string) (written int, ascii bool) {
	if !useAVX2 {
		return e.escapePortable(dst, s)
	}
	return escapeAVX2(e, &dst[0], unsafe.StringData(s), len(s))
}

func (p *Plain) copy(dst []byte, spans []Span, values []string, i int) ([]byte, int) {
	if !useAVX2 {
		return p.copyPortable(dst, spans, values, i)
	}
	length, next := copyPlainAVX2(p, &dst[:1][0], len(dst), cap(dst)-p.room(), &spans[0], &values[0], i, len(values))
	return dst[:length], next
}

//go:noescape
func copyPlainAVX2(p *Plain, dst *byte, length, limit int, spans *Span, values *string, from, to int) (newLength, next int)

//go:noescape
func inAVX2(set *ByteSet, s *byte, n int) bool

//go:noescape
func escapeAVX2(e *Escaper, dst, s *byte, n int) (written int, ascii bool)
