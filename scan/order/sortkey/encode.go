// Package sortkey spells rows as bytes whose order is the rows' SQL order.
//
// Sorting and merging then need one comparison for all types, and rows
// are equal exactly when their keys are: -0.0 is 0.0, and all NaNs are one. A key
// is its columns' spellings in a row, and no spelling is the start of another.
//
//	null          FF
//	integer       80+n, or 7F-n if negative, then its n significant bytes
//	128-bit       its high half as an integer, then 8 bytes
//	float         01, then its bits, turned so that they ascend
//	string        01, its bytes with 00 and 01 as 01 01 and 01 02, then 00
//	struct        01, its fields
//	list or map   01, its elements, then 00
//
// A descending column has each byte inverted, unless it is null: nulls stay last.
package sortkey

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

const (
	endMark     = 0x00
	valueMark   = 0x01
	escapeMark  = 0x01
	integerMark = 0x80
	nullMark    = 0xFF
	signBit     = 1 << 63
)

// Null is the spelling of a null.
const Null = "\xff"

// Supports reports whether keys follow the order of a type. They do not for intervals,
// of which 1 month equals 30 days; see expr.Sortable.
func Supports(t *vector.Type) bool {
	return t.Kind != vector.Interval &&
		!slices.ContainsFunc(t.Fields, func(f vector.Field) bool { return !Supports(f.Type) })
}

// Encoder makes the keys of batches. The zero value sorts every column ascending.
type Encoder struct {
	Descending []bool // for each column, if any is
	// Exact keeps every bit of a float, for rows that are to be decoded and not compared.
	Exact bool

	columns []column
	list    List
	keys    []string
}

// column is what the inner loop needs of a vector.
type column struct {
	*vector.Vector         // flat
	codes          []int32 // nil unless the rows are those of a dictionary
	storage        vector.Storage
	inversion      int64 // all ones if it descends
}

// Encode returns a key for each row, lent until the next call.
func (e *Encoder) Encode(columns []*vector.Vector, rows int) []string {
	if cap(e.list.bytes) > 2*vector.BatchBytes {
		e.list = List{}
		clear(e.keys[:cap(e.keys)])
	}
	e.list.Reset()
	e.AppendTo(&e.list, columns, rows)
	e.keys = vector.Resize(e.keys, rows)
	for i := range e.keys {
		e.keys[i] = e.list.At(int32(i))
	}
	return e.keys
}

// EncodeColumn is Encode for one column.
func (e *Encoder) EncodeColumn(v *vector.Vector) []string {
	return e.Encode([]*vector.Vector{v}, v.Len)
}

// AppendTo adds the key of each row to a list.
func (e *Encoder) AppendTo(list *List, vectors []*vector.Vector, rows int) {
	columns := e.columns[:0]
	for i, v := range vectors {
		c := column{Vector: v, storage: v.Type.Storage()}
		if i < len(e.Descending) && e.Descending[i] {
			c.inversion = -1
		}
		if v.Dict != nil {
			c.Vector, c.codes = v.Dict, v.Codes
		}
		columns = append(columns, c)
	}
	e.columns = columns
	keys, starts := list.bytes, list.extend(rows)
	for row := range starts {
		keys = budget.GrowArray(keys, usualKey)
		for i := range columns {
			c, at, start := &columns[i], row, len(keys)
			if c.codes != nil {
				at = int(c.codes[row])
			}
			switch {
			case at < len(c.Nulls) && c.Nulls[at]:
				keys = append(keys, nullMark)
			case c.storage == vector.Ints: // inverting a number inverts its spelling
				keys = appendInt(keys, c.Ints[at]^c.inversion)
				continue
			case c.storage == vector.Strings:
				keys = appendString(keys, c.Strings[at])
			case c.storage == vector.Floats && !e.Exact:
				keys = appendRank(keys, FloatKey(c.Floats[at])^c.inversion)
				keys[start] ^= byte(c.inversion)
				continue
			default:
				keys = appendRow(keys, c.Vector, at, e.Exact)
			}
			if c.inversion != 0 {
				invert(keys[start:])
			}
		}
		starts[row] = len(keys)
	}
	list.bytes = budget.GrowArray(keys, WordSize)
}

// usualKey is the room that is made before each key. A longer one makes its own.
const usualKey = 256

// invert turns an ascending spelling into the descending one, and back.
func invert(spelling []byte) {
	if spelling[0] == nullMark {
		return
	}
	for ; len(spelling) >= WordSize; spelling = spelling[WordSize:] {
		binary.NativeEndian.PutUint64(spelling, ^binary.NativeEndian.Uint64(spelling))
	}
	for i, b := range spelling {
		spelling[i] = ^b
	}
}

// AppendExact appends what an Exact Encoder makes of one value.
func AppendExact(dst []byte, v *vector.Vector, row int) []byte { return appendRow(dst, v, row, true) }

func appendRow(key []byte, v *vector.Vector, row int, exact bool) []byte {
	if v.IsNull(row) {
		return append(key, nullMark)
	}
	v, row = v.Resolve(row)
	switch storage := v.Type.Storage(); {
	case storage == vector.Ints:
		return appendInt(key, v.Ints[row])
	case storage == vector.Floats && exact:
		return appendRank(key, flipNegative(int64(math.Float64bits(v.Floats[row]))))
	case storage == vector.Floats:
		return appendRank(key, FloatKey(v.Floats[row]))
	case storage == vector.Strings:
		return appendString(key, v.Strings[row])
	case storage == vector.Wides:
		return appendWide(key, v.Wides[row])
	case v.Type.Kind == vector.Struct:
		return appendChildren(append(key, valueMark), v, row, row+1, exact)
	default:
		key = appendChildren(append(key, valueMark), v, int(v.Offsets[row]), int(v.Offsets[row+1]), exact)
		return append(key, endMark)
	}
}

func appendChildren(key []byte, v *vector.Vector, from, to int, exact bool) []byte {
	for row := from; row < to; row++ {
		for _, child := range v.Children {
			key = appendRow(key, child, row, exact)
		}
	}
	return key
}

func appendInt(key []byte, n int64) []byte {
	sign := n >> 63
	size := (bits.Len64(uint64(n^sign)) + 7) / 8
	key = append(key, byte(integerMark+size)^byte(sign))
	return binary.BigEndian.AppendUint64(key, uint64(n)<<(64-8*size))[:len(key)+size]
}

func appendWide(key []byte, n vector.Int128) []byte {
	return binary.BigEndian.AppendUint64(appendInt(key, n.Hi), n.Lo)
}

// FloatKey is FloatRank for keys, in which the two zeros are equal.
func FloatKey(f float64) int64 {
	if f == 0 {
		f = 0 // not -0.0
	}
	return FloatRank(f)
}

func appendRank(key []byte, rank int64) []byte {
	return binary.BigEndian.AppendUint64(append(key, valueMark), uint64(rank)^signBit)
}

// FloatRank returns an integer that ascends as floats do, with -0.0 just below 0.0
// and every NaN at one place above them all.
func FloatRank(f float64) int64 {
	const infinity = 0x7FF << 52
	raw := math.Float64bits(f)
	if raw<<1 > infinity<<1 { // which is quicker to test than the float
		raw = math.Float64bits(math.NaN())
	}
	return flipNegative(int64(raw))
}

// RankedFloat undoes FloatRank.
func RankedFloat(rank int64) float64 { return math.Float64frombits(uint64(flipNegative(rank))) }

func flipNegative(n int64) int64 { return n ^ int64(uint64(n>>63)>>1) }

func appendString(key []byte, s string) []byte {
	// The usual string is tested and copied as two words, which may overlap.
	if at, n := len(key), len(s); n >= WordSize && n <= 2*WordSize && at+n+2 <= cap(key) {
		b := unsafe.Slice(unsafe.StringData(s), n)
		if first, last := binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-WordSize:]); marksIn(first)|marksIn(last) == 0 {
			key = key[:at+n+2]
			binary.LittleEndian.PutUint64(key[at+1:], first)
			binary.LittleEndian.PutUint64(key[at+1+n-WordSize:], last)
			key[at], key[at+1+n] = valueMark, endMark
			return key
		}
	}
	key = append(key, valueMark)
	for i := findMark(s); i < len(s); i = findMark(s) {
		key, s = append(append(key, s[:i]...), escapeMark, s[i]+1), s[i+1:]
	}
	return append(append(key, s...), endMark)
}

// marksIn returns zero unless a word has an endMark or an escapeMark. The lowest bit that
// is set is in the first of them.
func marksIn(word uint64) uint64 {
	const ones = 0x0101010101010101
	return (word - ones*(escapeMark+1)) &^ word & (ones << 7)
}

// findMark returns the position of the first endMark or escapeMark in s, or its length.
func findMark(s string) (n int) {
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	for n < len(b) && len(b) >= WordSize {
		at := min(n, len(b)-WordSize) // the last word may overlap the one before
		if marks := marksIn(binary.LittleEndian.Uint64(b[at:])); marks != 0 {
			return at + bits.TrailingZeros64(marks)/8
		}
		n = at + WordSize
	}
	for n < len(b) && b[n] > escapeMark {
		n++
	}
	return n
}
