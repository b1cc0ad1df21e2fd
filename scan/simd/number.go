package simd

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"
)

// numberWriter writes numbers, a tile of them at a time and in
// three passes: each value becomes a decimal, the decimals become rows of digits, and the
// digits that matter are copied out around a point.
type numberWriter struct {
	// A value is (whole + tenths/10) × 10^(point − wholeEnd), with whole below 2^53. The
	// two are floats because AVX2 multiplies no integers of that size.
	whole, tenths [numberTile]float64
	// points has the position of each value's point in its row, perhaps with flags.
	points [numberTile]int64
	// A row has the 16 digits of whole and then tenths, between zeros. A larger integer starts
	// sooner. Copying may read into the row after the last.
	rows [numberTile + 1]digitRow

	suffix      string
	suffixStart [Stride]byte
}

const numberTile = 64

type digitRow [32]byte

const (
	wholeStart, wholeEnd = 8, 24

	// The flags, which stop the copying, lie above the 32 bits of a position.
	notPlain = 1 << 32 // the value is not for layOut
	unproven = 1 << 33 // and its digits may not be the right ones
)

// AppendFloats appends each value and a suffix, and records in spans where they lie in dst.
// A value has the fewest digits that read back as it, and an exponent or a digit after its
// point. Those with no digits, and a very few more, are left to other.
func AppendFloats(dst []byte, spans []Span, values []float64, format *FloatFormat, suffix string, other func(dst []byte, row int) []byte) []byte {
	var w numberWriter
	w.setSuffix(suffix)
	for from := 0; from < len(values); from += numberTile {
		tile := values[from:min(from+numberTile, len(values))]
		spans := spans[from:][:len(tile)]
		w.shortest(tile, format)
		w.spell(len(tile))
		dst = w.makeRoom(dst, len(tile))
		for i := 0; i < len(tile); i++ {
			if uint64(w.points[i]) < notPlain {
				dst, i = w.layOut(dst, spans, asWords(tile), 1, i)
			}
			if i == len(tile) {
				break
			}
			start := len(dst)
			if x := math.Abs(tile[i]); w.points[i]&unproven == 0 && (x >= exponentFrom || x < exponentBelow) {
				dst = w.appendScientific(dst, i, math.Float64bits(tile[i])>>63)
			} else {
				dst = w.makeRoom(append(other(dst, from+i), suffix...), len(tile))
			}
			spans[i] = Span{uint32(start), uint32(len(dst) - start)}
		}
	}
	return dst
}

// AppendDecimals is AppendFloats for integers that stand for a multiple of 10^-scale. They
// have scale digits after the point, and no point if that is 0. The scale is at most LargestScale.
func AppendDecimals(dst []byte, spans []Span, values []int64, scale int, suffix string) []byte {
	var w numberWriter
	w.setSuffix(suffix)
	for from := 0; from < len(values); from += numberTile {
		tile := values[from:min(from+numberTile, len(values))]
		spans := spans[from:][:len(tile)]
		dst = w.makeRoom(dst, len(tile))
		done := 0
		if first := tile[0]; -largestMagnitude <= first && first < largestMagnitude { // if not, most are likely large
			w.magnitudes(tile, int64(wholeEnd-scale))
			w.spell(len(tile))
			dst, done = w.layOut(dst, spans, tile, scale, 0)
		}
		if done < len(tile) {
			w.spellLarge(tile, int64(wholeEnd-scale))
			dst, _ = w.layOut(dst, spans, tile, scale, done)
		}
	}
	return dst
}

// LargestScale is the most digits that AppendDecimals writes after a point.
const LargestScale = 18

// makeRoom grows dst for so many values, and for what copying the last overwrites.
func (w *numberWriter) makeRoom(dst []byte, values int) []byte {
	return slices.Grow(dst, values*(len(digitRow{})+len("-.")+len(w.suffix))+2*Stride)
}

func (w *numberWriter) setSuffix(suffix string) {
	w.suffix = suffix
	copy(w.suffixStart[:], suffix)
}

const largestMagnitude = 1 << 51

func (w *numberWriter) magnitudesPortable(values []int64, from int, point int64) {
	for i := from; i < len(values); i++ {
		w.whole[i], w.tenths[i], w.points[i] = math.Abs(float64(values[i])), 0, point
		if values[i] < -largestMagnitude || values[i] >= largestMagnitude {
			w.points[i] |= notPlain | unproven
		}
	}
}

// spellLarge is the first two passes for integers of any size. A float holds the last 15 digits
// of one, and the four before them are added to its row afterwards.
func (w *numberWriter) spellLarge(values []int64, point int64) {
	var leading [numberTile]uint32
	for i, value := range values {
		negative := value >> 63
		n := uint64(value ^ negative - negative)
		leading[i], w.whole[i], w.points[i] = uint32(n/1e15), float64(int64(n%1e15)), point
	}
	w.spell(len(values))
	for i, n := range leading[:len(values)] {
		pairs := n/100 | n%100<<16
		tens := pairs * 103 >> 10 & 0x000F000F
		binary.LittleEndian.PutUint32(w.rows[i][wholeEnd-19:], tens|(pairs-10*tens)<<8|ASCIIZeros>>32)
	}
}

func (w *numberWriter) spellPortable(n int) {
	for i := range n {
		whole := uint64(w.whole[i])
		w.rows[i].setWords(0, EightDigits(whole/1e8%1e8), EightDigits(whole%1e8), uint64(w.tenths[i])&15)
	}
}

// layOutPortable appends the values from i on up to one that has a flag, and returns its row.
// Of signs, only the top bits count. A value has at least decimals digits after its point.
func (w *numberWriter) layOutPortable(dst []byte, spans []Span, signs []int64, decimals, i int) ([]byte, int) {
	for ; i < len(spans) && uint64(w.points[i]) < notPlain; i++ {
		start, row, point := len(dst), &w.rows[i], int(w.points[i])
		if signs[i] < 0 {
			dst = append(dst, '-')
		}
		shown := row.nonZeros() | (1|1<<decimals)<<(point-1)
		dst = append(dst, row[bits.TrailingZeros32(shown):point]...)
		if decimals > 0 {
			dst = append(append(dst, '.'), row[point:bits.Len32(shown)]...)
		}
		dst = append(dst, w.suffix...)
		spans[i] = Span{uint32(start), uint32(len(dst) - start)}
	}
	return dst, i
}

// appendScientific appends a row as strconv would, as in 1.5e-07, and the suffix. negative is 0 or 1.
func (w *numberWriter) appendScientific(dst []byte, i int, negative uint64) []byte {
	type half = [Stride / 2]byte // the most that the compiler copies without a call
	shown := w.rows[i].nonZeros()
	first := bits.TrailingZeros32(shown)
	count, exponent := bits.Len32(shown)-first, int(int32(w.points[i]))-first-1
	digits := (*[1 + len(half{})]byte)(unsafe.Add(unsafe.Pointer(&w.rows[i]), first))

	out, n := (*[2 * Stride]byte)(dst[len(dst):cap(dst)]), int(negative&1)
	out[0] = '-'
	out[n], out[n+1], *(*half)(out[n+2:]) = digits[0], '.', half(digits[1:])
	n += count + min(count-1, 1)
	out[n], out[n+1] = 'e', '+'
	if exponent < 0 {
		out[n+1], exponent = '-', -exponent
	}
	if exponent >= 100 {
		out[n+2] = byte('0' + exponent/100)
		n, exponent = n+1, exponent%100
	}
	out[n+2], out[n+3] = byte('0'+uint(exponent)/10), byte('0'+uint(exponent)%10)
	n += 4
	if len(w.suffix) > len(half{}) {
		return append(dst[:len(dst)+n], w.suffix...)
	}
	*(*half)(out[n:]) = half(w.suffixStart[:])
	return dst[:len(dst)+n+len(w.suffix)]
}
