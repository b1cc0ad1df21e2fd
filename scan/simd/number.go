package simd

import (
	"math"
	"math/bits"
	"slices"
)

// numberWriter writes numbers in plain decimal notation, a tile of them at a time and in
// three passes: each value becomes a decimal, the decimals become rows of digits, and the
// digits that matter are copied out around a point.
type numberWriter struct {
	// A value is (whole + tenths/10) × 10^(point − wholeEnd), with whole below 2^53. The
	// two are floats because AVX2 multiplies no integers of that size.
	whole, tenths [numberTile]float64
	// points has the position of each value's point in its row, perhaps with flags.
	points [numberTile]int64
	// A row has the 16 digits of whole and then tenths, between zeros. Copying may read
	// into the row after the last.
	rows [numberTile + 1]digitRow

	suffix      string
	suffixStart [Stride]byte
}

const numberTile = 64

type digitRow [32]byte

const (
	wholeStart, wholeEnd = 8, 24

	// The flags, which stop the copying, lie above the 32 bits of a position.
	notPlain = 1 << 32 // the value is for the caller to write
	unproven = 1 << 33 // and its digits may not be the right ones
)

// Other appends the value of a row that AppendFloats or AppendDecimals leaves to it.
type Other func(dst []byte, row int, shortest Scientific) []byte

// Scientific is the magnitude of a float: its first Length digits, with a point after the
// first, times 10^Exponent. A Length of zero says that it is not known.
type Scientific struct {
	Digits           [17]byte
	Length, Exponent int
}

// AppendFloats appends each value and a suffix, and records in spans where they lie in dst.
// A value has the fewest digits that read back as it, and at least one after its point.
// Values that would better have an exponent, and a very few more, are left to other.
func AppendFloats(dst []byte, spans []Span, values []float64, format *FloatFormat, suffix string, other Other) []byte {
	var w numberWriter
	w.setSuffix(suffix)
	for from := 0; from < len(values); from += numberTile {
		tile := values[from:min(from+numberTile, len(values))]
		w.shortest(tile, format)
		dst = w.appendTile(dst, spans[from:][:len(tile)], asWords(tile), 1, from, other)
	}
	return dst
}

// AppendDecimals is AppendFloats for integers that stand for a multiple of 10^-scale. They
// have scale digits after the point, and no point if that is 0. Those beyond 2^51 are left
// to other. The scale is at most 18.
func AppendDecimals(dst []byte, spans []Span, values []int64, scale int, suffix string, other Other) []byte {
	var w numberWriter
	w.setSuffix(suffix)
	for from := 0; from < len(values); from += numberTile {
		tile := values[from:min(from+numberTile, len(values))]
		w.magnitudes(tile, int64(wholeEnd-scale))
		dst = w.appendTile(dst, spans[from:][:len(tile)], tile, scale, from, other)
	}
	return dst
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

// appendTile is the last two passes. Of signs, only the top bits count. A value has at
// least decimals digits after its point.
func (w *numberWriter) appendTile(dst []byte, spans []Span, signs []int64, decimals, firstRow int, other Other) []byte {
	w.spell(len(spans))
	for i := 0; i < len(spans); i++ {
		dst = slices.Grow(dst, (len(spans)-i)*(len(digitRow{})+len(w.suffix))+2*Stride)
		dst, i = w.layOut(dst, spans, signs, decimals, i)
		if i == len(spans) {
			break
		}
		start := len(dst)
		dst = append(other(dst, firstRow+i, w.scientific(i)), w.suffix...)
		spans[i] = Span{uint32(start), uint32(len(dst) - start)}
	}
	return dst
}

func (w *numberWriter) spellPortable(n int) {
	for i := range n {
		whole := uint64(w.whole[i])
		w.rows[i].setWords(0, EightDigits(whole/1e8%1e8), EightDigits(whole%1e8), uint64(w.tenths[i])&15)
	}
}

// layOutPortable appends the values from i on up to one that has a flag, and returns its row.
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

func (w *numberWriter) scientific(i int) (s Scientific) {
	if w.points[i]&unproven != 0 {
		return s
	}
	shown := w.rows[i].nonZeros()
	first := bits.TrailingZeros32(shown)
	s.Length, s.Exponent = copy(s.Digits[:], w.rows[i][first:bits.Len32(shown)]), int(int32(w.points[i]))-first-1
	return s
}
