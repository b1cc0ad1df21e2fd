package simd

import (
	"encoding/binary"
	"math"
	"slices"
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

	// The flags lie above the 32 bits of a position.
	notPlain = 1 << 32 // the value may have an exponent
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
			if w.points[i]&unproven == 0 {
				dst, i = w.layOut(dst, spans, asWords(tile), 1, i)
			}
			if i == len(tile) {
				break
			}
			start := len(dst)
			dst = w.makeRoom(append(other(dst, from+i), suffix...), len(tile))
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

// layOutPortable appends the values from i on up to one that it cannot write, and returns its row.
// words has the values' bits. One with no exponent has at least decimals digits after its point.
func (w *numberWriter) layOutPortable(dst []byte, spans []Span, words []int64, decimals, i int) ([]byte, int) {
	for ; i < len(spans); i++ {
		plain := uint64(w.points[i]) < notPlain
		if !plain && (w.points[i]&unproven != 0 || !surelyHasExponent(math.Float64frombits(uint64(words[i])))) {
			break
		}
		start, row, point := len(dst), &w.rows[i], int(int32(w.points[i]))
		if words[i] < 0 {
			dst = append(dst, '-')
		}
		if plain {
			dst = row.appendPlain(dst, point, decimals)
		} else {
			dst = row.appendScientific(dst, point)
		}
		dst = append(dst, w.suffix...)
		spans[i] = Span{uint32(start), uint32(len(dst) - start)}
	}
	return dst, i
}
