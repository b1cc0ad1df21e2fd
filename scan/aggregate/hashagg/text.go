package hashagg

import (
	"encoding/binary"
	"unsafe"

	"github.com/zeebo/xxh3"

	"prunefs/scan/vector"
)

// A string key is encoded as three columns, so that most of the work on it is done on integers.
// A short string is two words: its first eight bytes, and the others above its length. A long one
// is zero, its hash above longMark, and then itself. The third column has no rows if none is long.
const (
	textColumns = 3
	maxShort    = 15
	longMark    = 0xFF
)

// textKeys is the encoding of some strings.
type textKeys struct{ low, high, long vector.Vector }

// isTwoWords reports whether each value of a type is 16 bytes. Those fill both words, and are never long.
func isTwoWords(t *vector.Type) bool {
	return t.Kind == vector.UUID || t.Kind == vector.Decimal && t.Storage() == vector.Wides
}

// encode takes a flat vector.
func (k *textKeys) encode(v *vector.Vector) {
	lows, highs := k.low.Reset(vector.Int64Type, v.Len).Ints, k.high.Reset(vector.Int64Type, v.Len).Ints
	k.low.Nulls = append(k.low.Nulls, v.Nulls...)
	k.long.Reset(vector.BinaryType, 0)
	switch {
	case !isTwoWords(v.Type):
		k.encodeStrings(v.Strings[:v.Len])
	case v.Type.Kind == vector.UUID:
		for i, id := range v.Strings[:v.Len] {
			var b [16]byte // a null has none
			if len(id) == len(b) {
				copy(b[:], id[:len(b)])
			}
			lows[i], highs[i] = int64(binary.LittleEndian.Uint64(b[:])), fromCell(binary.LittleEndian.Uint64(b[8:]))
		}
	default:
		for i, n := range v.Wides[:v.Len] {
			lows[i], highs[i] = int64(n.Lo), fromCell(uint64(n.Hi))
		}
	}
}

func (k *textKeys) encodeStrings(strings []string) {
	lows, highs := k.low.Ints[:len(strings)], k.high.Ints[:len(strings)]
	for i, s := range strings {
		// Reading in overlapping pieces is faster than copying.
		var low, high uint64
		switch b, n := unsafe.Slice(unsafe.StringData(s), len(s)), uint(len(s)); {
		case n > maxShort:
			if k.long.Len == 0 {
				clear(k.long.Reset(vector.BinaryType, len(strings)).Strings)
			}
			k.long.Strings[i], high = s, xxh3.HashString(s)|longMark
		case n >= 8:
			low, high = binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:])>>(8*(maxShort-n)%64)&^0xFF|uint64(n)
		case n >= 4:
			low, high = uint64(binary.LittleEndian.Uint32(b))|uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4)%64), uint64(n)
		case n > 0:
			low, high = uint64(b[0])|uint64(b[n/2])<<(8*(n/2))|uint64(b[n-1])<<(8*(n-1)), uint64(n)
		}
		lows[i], highs[i] = int64(low), int64(high)
	}
}

// gather sets k to some rows of other keys.
func (k *textKeys) gather(from *textKeys, rows []int32) {
	k.low.Gather(&from.low, rows)
	k.high.Gather(&from.high, rows)
	k.long.Reset(vector.BinaryType, 0)
	if from.long.Len > 0 {
		k.long.Gather(&from.long, rows)
	}
}

// textEncoder encodes the strings of one key.
type textEncoder struct {
	rows, entries textKeys
	flat          vector.Vector

	dict     *vector.Vector
	dictRows int // how many rows have come with it; entries is set once they outnumber its own
}

// encode appends the columns of v, which are lent until the next call.
func (e *textEncoder) encode(columns []*vector.Vector, v *vector.Vector) []*vector.Vector {
	if v.Dict != e.dict {
		e.dict, e.dictRows = v.Dict, 0
	}
	before := e.dictRows
	e.dictRows += v.Len
	if !hasSmallDictionary(v) || e.dictRows <= v.Dict.Len {
		e.rows.encode(v.Flat(&e.flat))
	} else {
		if before <= v.Dict.Len {
			e.entries.encode(v.Dict)
		}
		e.rows.gather(&e.entries, v.Codes)
	}
	return append(columns, &e.rows.low, &e.rows.high, &e.rows.long)
}
