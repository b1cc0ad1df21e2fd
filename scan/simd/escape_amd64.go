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

//go:noescape
func inAVX2(set *ByteSet, s *byte, n int) bool

//go:noescape
func escapeAVX2(e *Escaper, dst, s *byte, n int) (written int, ascii bool)
