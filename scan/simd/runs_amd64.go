package simd

//go:noescape
func unpackRunsAVX2(dst []int32, data []byte, u *unpacking) (written, taken int)
