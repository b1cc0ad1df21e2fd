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

	keys    [][]byte
	strings []string
	starts  []int
	flat    vector.Vector
}

// Encode returns a key for each row, lent until the next call.
func (e *Encoder) Encode(columns []*vector.Vector, rows int) [][]byte {
	for len(e.keys) < rows {
		e.keys = append(e.keys, nil)
	}
	// The memory of each key is kept for the next batch, unless there is too much in all.
	kept := 0
	for i, key := range e.keys {
		e.keys[i] = key[:0]
		kept += cap(key)
	}
	if kept > 2*vector.BatchBytes {
		clear(e.keys)
	}
	keys := e.keys[:rows]
	for i, column := range columns {
		if i < len(e.Descending) && e.Descending[i] {
			e.appendDescending(keys, column.Flat(&e.flat))
		} else {
			appendColumn(keys, column.Flat(&e.flat), e.Exact)
		}
	}
	return keys
}

// EncodeColumn is Encode for one column, with the keys as strings.
func (e *Encoder) EncodeColumn(v *vector.Vector) []string {
	e.strings = vector.Resize(e.strings, v.Len)
	for i, key := range e.Encode([]*vector.Vector{v}, v.Len) {
		e.strings[i] = vector.AsString(key)
	}
	return e.strings
}

func (e *Encoder) appendDescending(keys [][]byte, v *vector.Vector) {
	e.starts = vector.Resize(e.starts, len(keys))
	for i, key := range keys {
		e.starts[i] = len(key)
	}
	appendColumn(keys, v, e.Exact)
	for i, key := range keys {
		invert(key[e.starts[i]:])
	}
}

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

func appendColumn(keys [][]byte, v *vector.Vector, exact bool) {
	switch storage := v.Type.Storage(); {
	case storage == vector.Ints:
		appendEach(keys, v.Ints, v.Nulls, appendInt)
	case storage == vector.Floats && !exact:
		appendEach(keys, v.Floats, v.Nulls, appendFloat)
	case storage == vector.Strings:
		appendEach(keys, v.Strings, v.Nulls, appendString)
	default:
		for row := range keys {
			keys[row] = appendRow(keys[row], v, row, exact)
		}
	}
}

func appendEach[T any](keys [][]byte, values []T, nulls []bool, spell func([]byte, T) []byte) {
	for i, value := range values[:len(keys)] {
		if len(nulls) > 0 && nulls[i] {
			keys[i] = append(keys[i], nullMark)
		} else {
			keys[i] = spell(keys[i], value)
		}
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
		return appendFloat(key, v.Floats[row])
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

func appendFloat(key []byte, f float64) []byte {
	if f == 0 {
		f = 0 // not -0.0
	}
	return appendRank(key, FloatRank(f))
}

func appendRank(key []byte, rank int64) []byte {
	return binary.BigEndian.AppendUint64(append(key, valueMark), uint64(rank)^signBit)
}

// FloatRank returns an integer that ascends as floats do, with -0.0 just below 0.0
// and every NaN at one place above them all.
func FloatRank(f float64) int64 {
	if math.IsNaN(f) {
		f = math.NaN()
	}
	return flipNegative(int64(math.Float64bits(f)))
}

// RankedFloat undoes FloatRank.
func RankedFloat(rank int64) float64 { return math.Float64frombits(uint64(flipNegative(rank))) }

func flipNegative(n int64) int64 { return n ^ int64(uint64(n>>63)>>1) }

func appendString(key []byte, s string) []byte {
	key = append(key, valueMark)
	plain := 0
	for i := plainPrefix(s); i < len(s); i++ {
		if s[i] <= escapeMark {
			key = append(append(key, s[plain:i]...), escapeMark, s[i]+1)
			plain = i + 1
		}
	}
	return append(append(key, s[plain:]...), endMark)
}

// plainPrefix returns a length up to which s has no byte to escape. It tests eight at a time.
func plainPrefix(s string) (n int) {
	const ones = 0x0101010101010101
	b := unsafe.Slice(unsafe.StringData(s), len(s))
	for n < len(b) && len(b) >= WordSize {
		at := min(n, len(b)-WordSize) // the last word may overlap the one before
		if word := binary.LittleEndian.Uint64(b[at:]); (word-ones*(escapeMark+1))&^word&(ones<<7) != 0 {
			break
		}
		n = at + WordSize
	}
	return n
}
