// Package simd holds the few inner loops that repay being written for AVX2.
//
// Each kernel has a portable version here, which defines it. On a processor with AVX2
// the assembly does the whole blocks of eight and the portable version the rest, and
// the tests hold the two against each other. The assembly checks no bounds, so each
// function states what its caller must have made sure of.
package simd

import "math/bits"

// AllBelow reports whether every value is from 0 up to limit.
func AllBelow(values []int32, limit int32) bool {
	highest, done := highestBlocks(values)
	for _, value := range values[done:] {
		highest = max(highest, uint32(value))
	}
	return len(values) == 0 || highest < uint32(limit)
}

// Select returns, in the memory of out, the positions of the codes whose truth is 1.
// Truths are 0 or 1, every code has one, and out has room for every position.
func Select(out, codes []int32, truths []int64) []int32 {
	out = out[:len(codes)]
	n, done := selectBlocks(out, codes, truths)
	for i := done; i < len(codes); i++ {
		out[n] = int32(i)
		n += int(truths[codes[i]])
	}
	return out[:n]
}

// SetBits returns, in the memory of out, the positions of the bits that are set, counting from first.
// out has room for eight more than those.
func SetBits(out []int32, bitmap []uint64, first int32) []int32 {
	found, done := setBitsBlocks(out, bitmap, first)
	out = out[:found]
	for i := done; i < len(bitmap); i++ {
		for word := bitmap[i]; word != 0; word &= word - 1 {
			out = append(out, first+int32(64*i+bits.TrailingZeros64(word)))
		}
	}
	return out
}

// Expand fills dst with the next of src wherever a bit of present is set, and with
// filler elsewhere. src has at least the capacity of dst's length, and is other memory.
func Expand(dst, src []int32, present []uint64, filler int32) {
	src, present = src[:len(dst)], present[:(len(dst)+63)/64]
	used, done := expandBlocks(dst, src, present, filler)
	for i := done; i < len(dst); i++ {
		dst[i] = filler
		if present[i/64]>>(i%64)&1 != 0 {
			dst[i] = src[used]
			used++
		}
	}
}

// Range returns the least and the greatest of some integers, of which there is at least one.
func Range(values []int64) (low, high int64) {
	low, high, done := rangeBlocks(values)
	for _, value := range values[done:] {
		low, high = min(low, value), max(high, value)
	}
	return low, high
}

// FloatRange is Range for floats. It gives NaN if any is, and either zero for both.
func FloatRange(values []float64) (low, high float64) {
	low, high, done := floatRangeBlocks(values)
	for _, value := range values[done:] {
		if inside := low <= value && value <= high; !inside { // rare, and min and max of floats are slow
			low, high = min(low, value), max(high, value)
		}
	}
	return low, high
}

// OrShifted sets in each of dst the bits of its value, shifted left by less than 32.
func OrShifted(dst, values []int32, shift int) {
	values = values[:len(dst)]
	for i := orShiftedBlocks(dst, values, shift); i < len(dst); i++ {
		dst[i] |= values[i] << (shift & 31)
	}
}

// Add sets the start of dst to each of the values plus addend. dst may be values.
func Add(dst, values []int32, addend int32) {
	dst = dst[:len(values)]
	for i := addBlocks(dst, values, addend); i < len(values); i++ {
		dst[i] = values[i] + addend
	}
}
