package simd

import (
	"encoding/binary"
	"math/bits"
	"unsafe"
)

// ASCIIZeros turns the digits in the bytes of a word into text, when ORed with them.
const ASCIIZeros = 0x3030303030303030

// EightDigits returns the digits of n, below 1e8, one to a byte and the first lowest.
// It splits every lane of the word at once, so it needs no loop and no table.
func EightDigits(n uint64) uint64 {
	fours := n/10000 | n%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007F0000007F
	pairs := hundreds | (fours-100*hundreds)<<16
	tens := pairs * 103 >> 10 & 0x000F000F000F000F
	return tens | (pairs-10*tens)<<8
}

func (r *digitRow) setWords(a, b, c, d uint64) {
	binary.LittleEndian.PutUint64(r[0:], a|ASCIIZeros)
	binary.LittleEndian.PutUint64(r[8:], b|ASCIIZeros)
	binary.LittleEndian.PutUint64(r[16:], c|ASCIIZeros)
	binary.LittleEndian.PutUint64(r[24:], d|ASCIIZeros)
}

// nonZeros has a bit for each digit of the row that is not 0.
func (r *digitRow) nonZeros() uint32 {
	ofWord := func(at int) uint32 {
		const lowBits, gather = 0x0101010101010101, 0x0102040810204080
		ones := (binary.LittleEndian.Uint64(r[at:]) + 0x0F*lowBits) >> 6 & lowBits // '1' + 15 reaches bit 6
		return uint32(ones*gather>>56) << at
	}
	return ofWord(0) | ofWord(8) | ofWord(16) | ofWord(24)
}

// appendPlain appends the row with a point before a position, and at least decimals digits after that.
// With none, it has no point.
func (r *digitRow) appendPlain(dst []byte, point, decimals int) []byte {
	shown := r.nonZeros() | (1|1<<decimals)<<(point-1)
	dst = append(dst, r[bits.TrailingZeros32(shown):point]...)
	if decimals > 0 {
		dst = append(append(dst, '.'), r[point:bits.Len32(shown)]...)
	}
	return dst
}

// appendScientific appends a row that is not zero as strconv would, as in 1.5e-07.
func (r *digitRow) appendScientific(dst []byte, point int) []byte {
	shown := r.nonZeros()
	first, end := bits.TrailingZeros32(shown), bits.Len32(shown)
	if dst = append(dst, r[first]); end > first+1 {
		dst = append(append(dst, '.'), r[first+1:end]...)
	}
	exponent := exponents[largestPower+point-first-1]
	return binary.LittleEndian.AppendUint64(dst, exponent)[:len(dst)+int(exponent>>56)]
}

// exponents has the text of each from -largestPower up, such as e-07, in the low bytes of a word.
// The top byte is its length.
var exponents = func() (words [2*largestPower + 1]uint64) {
	for i := range words {
		sign, magnitude := uint64('+'), i-largestPower
		if magnitude < 0 {
			sign, magnitude = '-', -magnitude
		}
		count := 2 + min(uint64(magnitude)/100, 1)
		digits := (EightDigits(uint64(magnitude)) | ASCIIZeros) >> (64 - 8*count)
		words[i] = 'e' | sign<<8 | digits<<16 | (2+count)<<56
	}
	return words
}()

func asWords(floats []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats))
}
