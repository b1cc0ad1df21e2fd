package simd

// pickBitsAVX2 stops before a block whose bits do not lie in 32 bytes of the bitmap.
//
//go:noescape
func pickBitsAVX2(dst *int32, bitmap []byte, positions *int32, n int) (done int)

//go:noescape
func pickBitsOfWordAVX2(dst *byte, word uint32, positions *int32, n int)
