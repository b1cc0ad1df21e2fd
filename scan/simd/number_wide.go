package simd

import "math/bits"

// Wide is a signed integer of two words.
type Wide struct {
	Low  uint64
	High int64
}

// The limits of AppendWideDecimals, whose digits fill a row.
const (
	WideBits         = 102 // of a magnitude
	LargestWideScale = wideEnd - 1

	wideEnd = len(digitRow{}) - 1
)

// AppendWideDecimals is AppendDecimals for larger integers. It spells the last 15 digits of
// each apart from those before, and joins the two rows.
func AppendWideDecimals(dst []byte, spans []Span, values []Wide, scale int, suffix string) []byte {
	type half = [len(digitRow{}) / 2]byte
	var w, leading numberWriter
	var signs [numberTile]int64
	w.setSuffix(suffix)
	for from := 0; from < len(values); from += numberTile {
		tile := values[from:min(from+numberTile, len(values))]
		for i, value := range tile {
			negative := value.High >> 63
			low, borrow := bits.Sub64(value.Low^uint64(negative), uint64(negative), 0)
			first, last := bits.Div64(uint64(value.High^negative-negative)-borrow, low, 1e15)
			leading.whole[i], w.whole[i], w.points[i], signs[i] = float64(int64(first)), float64(int64(last)), int64(wideEnd-scale), negative
		}
		leading.spell(len(tile))
		w.spell(len(tile))
		for i := range tile {
			row := &w.rows[i]
			last := half(row[wholeEnd-15:])
			*(*half)(row[:]), *(*half)(row[len(half{}):]) = half(leading.rows[i][wholeStart:]), last
		}
		dst, _ = w.layOut(w.makeRoom(dst, len(tile)), spans[from:][:len(tile)], signs[:], scale, 0)
	}
	return dst
}
