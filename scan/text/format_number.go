package text

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// appendLow appends the lowest n bytes of a word.
func appendLow(dst []byte, word uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+n]
}

// appendPadded appends the last width digits of n.
func appendPadded(dst []byte, n uint64, width int) []byte {
	if width > 8 {
		dst, n, width = appendPadded(dst, n/1e8, width-8), n%1e8, 8
	}
	return appendLow(dst, (simd.EightDigits(n)|simd.ASCIIZeros)>>(64-8*width), width)
}

func appendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendUint(dst, n/1e8), simd.EightDigits(n%1e8)|simd.ASCIIZeros)
	}
	digits := simd.EightDigits(n)
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	return appendLow(dst, (digits|simd.ASCIIZeros)>>(8*zeros), 8-zeros)
}

// appendSign appends a minus if n needs one, with no branch, and returns its magnitude.
func appendSign(dst []byte, n int64) ([]byte, uint64) {
	negative := n >> 63
	return append(dst, '-')[:len(dst)-int(negative)], uint64(n ^ negative - negative)
}

func appendInt(dst []byte, n int64) []byte { return appendUint(appendSign(dst, n)) }

func appendDecimal(dst []byte, unscaled int64, scale int) []byte {
	dst, n := appendSign(dst, unscaled)
	if n < 1e8 && scale < 8 {
		digits := simd.EightDigits(n)
		whole := 8 - scale
		zeros := min(bits.TrailingZeros64(digits)/8, whole-1)
		digits |= simd.ASCIIZeros
		dst = append(appendLow(dst, digits>>(8*zeros), whole-zeros), '.')
		return appendLow(dst, digits>>(8*whole), scale)
	}
	one := vector.Pow10(scale).Lo
	return appendPadded(append(appendUint(dst, n/one), '.'), n%one, scale)
}

func appendWideDecimal(dst []byte, unscaled vector.Int128, scale int) []byte {
	start := len(dst)
	if unscaled.Hi == 0 {
		return insertPoint(appendUint(dst, unscaled.Lo), start, scale)
	}
	if n, fits := unscaled.Int64(); fits {
		return insertPoint(appendInt(dst, n), start, scale)
	}
	if unscaled.Hi < 0 {
		dst = append(dst, '-')
	}
	high, low := unscaled.QuoRem(vector.Int128{Lo: 1e19})
	if high, low = high.Abs(), low.Abs(); high.Lo == 0 {
		return insertPoint(appendUint(dst, low.Lo), start, scale)
	}
	return insertPoint(appendPadded(appendUint(dst, high.Lo), low.Lo, 19), start, scale)
}

// insertPoint scales the integer that was appended at start.
func insertPoint(dst []byte, start, scale int) []byte {
	if scale == 0 {
		return dst
	}
	if dst[start] == '-' {
		start++
	}
	for len(dst)-start <= scale {
		dst = slices.Insert(dst, start, '0')
	}
	point := len(dst) - scale
	dst = append(dst, 0)
	copy(dst[point+1:], dst[point:])
	dst[point] = '.'
	return dst
}

// hasExponent reports whether a finite float of this magnitude is written with an exponent.
// The float32 for 0.0001 is a little below it, and is not.
func hasExponent(magnitude float64) bool {
	return magnitude >= 1e16 || magnitude != 0 && magnitude < 1e-4 && float32(magnitude) != 1e-4
}

// appendFloat appends the shortest text that reads back as f.
func appendFloat(dst []byte, f float64, size int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case hasExponent(math.Abs(f)):
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	}
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'f', -1, size)
	if bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}
