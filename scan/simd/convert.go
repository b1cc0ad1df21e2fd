package simd

import "math"

// Vectors hold every number in 64 bits, and files hold many in 32. Each of these sets the start of dst.

// WidenInts converts each of src.
func WidenInts(dst []int64, src []int32) {
	dst = dst[:len(src)]
	for i := convertBlocks(widenIntsAVX2, dst, src); i < len(src); i++ {
		dst[i] = int64(src[i])
	}
}

// WidenFloats converts each of src.
func WidenFloats(dst []float64, src []float32) {
	dst = dst[:len(src)]
	for i := convertBlocks(widenFloatsAVX2, dst, src); i < len(src); i++ {
		dst[i] = float64(src[i])
	}
}

// NarrowInts keeps the low half of each of src.
func NarrowInts(dst []int32, src []int64) {
	dst = dst[:len(src)]
	for i := convertBlocks(narrowIntsAVX2, dst, src); i < len(src); i++ {
		dst[i] = int32(src[i])
	}
}

// Float32Bits gives the bits of each of src as a float32.
func Float32Bits(dst []int64, src []float64) {
	dst = dst[:len(src)]
	for i := convertBlocks(float32BitsAVX2, dst, src); i < len(src); i++ {
		dst[i] = int64(math.Float32bits(float32(src[i])))
	}
}

func convertBlocks[To, From any](kernel func(dst *To, src *From, n int), dst []To, src []From) (done int) {
	if done = inBlocks(len(src)); done > 0 {
		kernel(&dst[0], &src[0], done)
	}
	return done
}
