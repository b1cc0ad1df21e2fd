package text

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"prunefs/scan/vector"
)

const asciiZeros = 0x3030303030303030

// eightDigits returns the digits of n, below 1e8, one to a byte and the first lowest.
// It halves every lane of the word at once, so it needs no loop and no table.
func eightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F0000007F
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000F000F000F000F
	return tens | (pairs-10*tens)<<8
}

// appendLow appends the lowest n bytes of a word.
func appendLow(dst []byte, word uint64, n int) []byte {
	return binary.LittleEndian.AppendUint64(dst, word)[:len(dst)+n]
}

// appendPadded appends the last width digits of n.
func appendPadded(dst []byte, n uint64, width int) []byte {
	if width > 8 {
		dst, n, width = appendPadded(dst, n/1e8, width-8), n%1e8, 8
	}
	return appendLow(dst, (eightDigits(n)|asciiZeros)>>(64-8*width), width)
}

func appendUint(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return binary.LittleEndian.AppendUint64(appendUint(dst, n/1e8), eightDigits(n%1e8)|asciiZeros)
	}
	digits := eightDigits(n)
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	return appendLow(dst, (digits|asciiZeros)>>(8*zeros), 8-zeros)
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
		digits := eightDigits(n)
		whole := 8 - scale
		zeros := min(bits.TrailingZeros64(digits)/8, whole-1)
		digits |= asciiZeros
		dst = append(appendLow(dst, digits>>(8*zeros), whole-zeros), '.')
		return appendLow(dst, digits>>(8*whole), scale)
	}
	one := vector.Pow10(scale).Lo
	return appendPadded(append(appendUint(dst, n/one), '.'), n%one, scale)
}

func appendWideDecimal(dst []byte, unscaled vector.Int128, scale int) []byte {
	start := len(dst)
	if n, fits := unscaled.Int64(); fits {
		return insertPoint(appendInt(dst, n), start, scale)
	}
	if unscaled.Hi < 0 {
		dst = append(dst, '-')
	}
	high, low := unscaled.QuoRem(1e19)
	if high.Lo == 0 {
		return insertPoint(appendUint(dst, low), start, scale)
	}
	return insertPoint(appendPadded(appendUint(dst, high.Lo), low, 19), start, scale)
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
	return slices.Insert(dst, len(dst)-scale, '.')
}

// appendFloat appends the shortest text that reads back as f.
func appendFloat(dst []byte, f float64, size int) []byte {
	magnitude := math.Abs(f)
	// Most floats in tables are short decimals. If one of at most 15 digits reads back
	// as f, no other of that length does, so without its zeros it is the shortest.
	if size == 64 && magnitude >= 1e-4 && magnitude < 1e9 {
		if millionths := int64(magnitude*1e6 + 0.5); float64(millionths)/1e6 == magnitude {
			dst, _ = appendSign(dst, int64(math.Float64bits(f)))
			dst = append(appendUint(dst, uint64(millionths)/1e6), '.')
			digits := eightDigits(uint64(millionths)%1e6) >> 16
			return appendLow(dst, digits|asciiZeros, (bits.Len64(digits|1)+7)/8)
		}
	}
	switch {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "inf"...)
	case math.IsInf(f, -1):
		return append(dst, "-inf"...)
	case magnitude >= 1e16 || magnitude != 0 && magnitude < 1e-4 && float32(magnitude) != 1e-4:
		return strconv.AppendFloat(dst, f, 'e', -1, size)
	}
	start := len(dst)
	if dst = strconv.AppendFloat(dst, f, 'f', -1, size); bytes.IndexByte(dst[start:], '.') < 0 {
		dst = append(dst, ".0"...)
	}
	return dst
}
