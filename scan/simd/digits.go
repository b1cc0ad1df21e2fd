package simd

import (
	"encoding/binary"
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

func asWords(floats []float64) []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(floats))), len(floats))
}
