package parquet

import (
	"encoding/binary"
	"errors"
	"math"
	"math/big"
	"math/bits"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// plainValues reads PLAIN values by position, never going back, into the storage of
// the leaf's logical type.
type plainValues struct {
	plainPage

	gathered []byte
	arrays   []string
}

// plainPage is the values of one page.
type plainPage struct {
	leaf *Node
	data []byte
	next int // for byte arrays, the position of the value at the start of data
	// starts is set if byte arrays have no lengths between them. It says where each starts,
	// counting from the first, and then where the last ends.
	starts []int32
	// marks may be set if they do. It says how far before the end of data every markSpacing-th starts.
	marks []int32
}

func (p *plainValues) reset(leaf *Node, data []byte) { p.plainPage = plainPage{leaf: leaf, data: data} }

// read stores count values, from a position on, in dst from row at on.
func (p *plainValues) read(dst *vector.Vector, at, position, count int) error {
	width := p.leaf.Element.width()
	if width == 0 {
		arrays := p.arraysFor(dst, at, count)
		if err := p.walk(arrays, position); err != nil {
			return err
		}
		return p.storeArrays(dst, at, arrays)
	}
	if (position+count)*width > len(p.data) {
		return errShortPage
	}
	return p.storeFixed(dst, at, p.data[position*width:(position+count)*width])
}

// pick is read for the values at some positions, which ascend unless they are known to be in the page.
func (p *plainValues) pick(dst *vector.Vector, at int, positions []int32) error {
	width := p.leaf.Element.width()
	if width > 0 && (int(positions[len(positions)-1])+1)*width > len(p.data) {
		return errShortPage
	}
	if p.isShortDecimal() {
		for i, position := range positions {
			dst.Ints[at+i] = shortDecimal(p.data, int(position)*width, width)
		}
		return nil
	}
	if p.leaf.Element.isBytes() {
		arrays := p.arraysFor(dst, at, len(positions))
		if width > 0 {
			for i, position := range positions {
				arrays[i] = vector.AsString(p.data[int(position)*width:][:width])
			}
		} else if err := p.pickArrays(arrays, positions); err != nil {
			return err
		}
		return p.storeArrays(dst, at, arrays)
	}
	if t := p.leaf.Field.Type; p.areStoredAs(t) {
		words := dst.Ints
		if t.Storage() == vector.Floats {
			words = vector.Cast[int64](dst.Floats)
		}
		vector.Pick(words[at:], vector.Cast[int64](p.data), positions)
		return nil
	}
	p.gathered = vector.Resize(p.gathered, width*len(positions))
	switch width {
	case 4:
		vector.Pick(vector.Cast[int32](p.gathered), vector.Cast[int32](p.data), positions)
	case 8:
		vector.Pick(vector.Cast[int64](p.gathered), vector.Cast[int64](p.data), positions)
	default:
		vector.Pick(vector.Cast[[12]byte](p.gathered), vector.Cast[[12]byte](p.data), positions)
	}
	return p.storeFixed(dst, at, p.gathered)
}

// arraysFor returns where to put byte arrays: in dst itself, unless they need converting.
func (p *plainValues) arraysFor(dst *vector.Vector, at, count int) []string {
	if p.leaf.Field.Type.Storage() == vector.Strings {
		return dst.Strings[at : at+count]
	}
	p.arrays = vector.Resize(p.arrays, count)
	return p.arrays
}

func (p *plainValues) storeFixed(dst *vector.Vector, at int, data []byte) error {
	e, t := p.leaf.Element, p.leaf.Field.Type
	switch {
	case p.isShortDecimal():
		width := e.width()
		for i := range len(data) / width {
			dst.Ints[at+i] = shortDecimal(data, i*width, width)
		}
	case e.Physical == format.FixedLenByteArray:
		width := e.width()
		arrays := p.arraysFor(dst, at, len(data)/width)
		for i := range arrays {
			arrays[i] = vector.AsString(data[i*width:][:width])
		}
		return p.storeArrays(dst, at, arrays)
	case e.Physical == format.Float:
		simd.WidenFloats(dst.Floats[at:], vector.Cast[float32](data))
	case e.Physical == format.Double:
		copy(dst.Floats[at:], vector.Cast[float64](data))
	case e.Physical == format.Int96:
		values := vector.Cast[[12]byte](data)
		for i := range values {
			dst.Ints[at+i] = int96Micros(&values[i])
		}
	case t.Kind == vector.Uint && e.Physical == format.Int64:
		for i, value := range vector.Cast[uint64](data) {
			dst.Wides[at+i] = vector.Int128{Lo: value}
		}
	case t.Storage() != vector.Ints:
		return errors.New("its decimals have more digits than their integer type holds")
	case e.Physical == format.Int64:
		copy(dst.Ints[at:], vector.Cast[int64](data))
	case t.Kind == vector.Uint:
		for i, value := range vector.Cast[uint32](data) {
			dst.Ints[at+i] = int64(value)
		}
	default:
		simd.WidenInts(dst.Ints[at:], vector.Cast[int32](data))
	}
	return nil
}

// areStoredAs reports whether the page's bytes are already those of a vector of a type.
func (p *plainValues) areStoredAs(t *vector.Type) bool {
	physical := p.leaf.Element.Physical
	return physical == format.Double && t.Storage() == vector.Floats || physical == format.Int64 && t.Storage() == vector.Ints
}

// isShortDecimal reports whether the values are big-endian decimals that each fit in a word.
func (p *plainValues) isShortDecimal() bool {
	e, t := p.leaf.Element, p.leaf.Field.Type
	return t.Kind == vector.Decimal && t.Storage() == vector.Ints && e.Physical == format.FixedLenByteArray && e.width() <= 8
}

// shortDecimal loads a whole word, which the page's padding allows, and shifts the excess out.
func shortDecimal(data []byte, offset, width int) int64 {
	return int64(bits.ReverseBytes64(word(data, offset))) >> (uint(64-8*width) & 63)
}

// int96Micros reads nanoseconds and a Julian day. Both are signed and the sum wraps,
// since that undoes what Spark does to dates far from 1970.
func int96Micros(value *[12]byte) int64 {
	const julianEpoch, microsPerDay = 2440588, 86400e6
	nanos := int64(binary.LittleEndian.Uint64(value[:8]))
	day := int64(int32(binary.LittleEndian.Uint32(value[8:])))
	return (day-julianEpoch)*microsPerDay + nanos/1000
}

func (p *plainValues) storeArrays(dst *vector.Vector, at int, arrays []string) error {
	switch t := p.leaf.Field.Type; t.Kind {
	case vector.Decimal:
		return storeDecimals(dst, at, arrays, t.Storage())
	case vector.Float:
		for i, s := range arrays {
			dst.Floats[at+i] = float16(uint16(s[0]) | uint16(s[1])<<8)
		}
	case vector.Interval:
		for i, s := range arrays {
			parts := vector.Cast[uint32]([]byte(s))
			dst.Wides[at+i] = vector.MakeInterval(int32(parts[0]), int32(parts[1]), 1000*int64(parts[2]))
		}
	}
	return nil
}

func float16(h uint16) float64 {
	exponent, fraction := int(h>>10&0x1F), float64(h&0x3FF)
	magnitude := math.Ldexp(1024+fraction, exponent-25)
	switch {
	case exponent == 0:
		magnitude = math.Ldexp(fraction, -24)
	case exponent == 0x1F && fraction == 0:
		magnitude = math.Inf(1)
	case exponent == 0x1F:
		return math.NaN()
	}
	if h>>15 != 0 {
		return -magnitude
	}
	return magnitude
}

var errDecimalRange = errors.New("a decimal has more digits than its type allows")

// storeDecimals reads big-endian two's complement numbers of any length.
func storeDecimals(dst *vector.Vector, at int, arrays []string, storage vector.Storage) error {
	for i, s := range arrays {
		if storage == vector.Ints && len(s) > 0 && len(s) <= 8 {
			n := int64(int8(s[0]))
			for j := 1; j < len(s); j++ {
				n = n<<8 | int64(s[j])
			}
			dst.Ints[at+i] = n
			continue
		}
		if storage == vector.Wides && len(s) > 8 && len(s) <= 16 { // two loads, which may overlap
			high, low := binary.BigEndian.Uint64([]byte(s[:8])), binary.BigEndian.Uint64([]byte(s[len(s)-8:]))
			dst.Wides[at+i] = vector.Int128{Hi: int64(high) >> (8 * (16 - len(s))), Lo: low}
			continue
		}
		var sign byte
		if s != "" && s[0] >= 0x80 {
			sign = 0xFF
		}
		for len(s) > 16 && s[0] == sign && s[1]>>7 == sign>>7 {
			s = s[1:]
		}
		if storage == vector.Strings && len(s) <= vector.HugeDecimalSize {
			n := new(big.Int).SetBytes([]byte(s))
			dst.Strings[at+i] = vector.HugeDecimal(n.Sub(n, new(big.Int).Lsh(big.NewInt(int64(sign&1)), uint(8*len(s)))))
			continue
		}
		n := vector.Widen(int64(int8(sign)))
		for j := range len(s) {
			n = vector.Int128{Hi: n.Hi<<8 | int64(n.Lo>>56), Lo: n.Lo<<8 | uint64(s[j])}
		}
		narrow, fits := n.Int64()
		switch {
		case len(s) > 16 || storage == vector.Ints && !fits:
			return errDecimalRange
		case storage == vector.Ints:
			dst.Ints[at+i] = narrow
		default:
			dst.Wides[at+i] = n
		}
	}
	return nil
}
