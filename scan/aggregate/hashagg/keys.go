package hashagg

import (
	"bytes"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// keyEncoder turns keys of any type into flat columns that are equal exactly when SQL takes the
// keys to be. Integers keep their bits, floats become their ranks, and all else becomes text
// (see textKeys): strings and values of 16 bytes as they are, and the rest as sort keys.
type keyEncoder struct {
	scratch []keyScratch
	columns []*vector.Vector
}

func isText(t *vector.Type) bool {
	return t.Storage() != vector.Ints && t.Storage() != vector.Floats && t.Kind != vector.Uint
}

type keyScratch struct {
	flat, converted vector.Vector
	words           []int64
	sortKeys        sortkey.Encoder
	text            textEncoder
}

// encode returns columns that are lent until its next call.
func (e *keyEncoder) encode(keys []*vector.Vector) []*vector.Vector {
	e.scratch, e.columns = vector.Resize(e.scratch, len(keys)), e.columns[:0]
	for i, key := range keys {
		s, first := &e.scratch[i], len(e.columns)
		switch {
		case key.Type.Storage() == vector.Strings || isTwoWords(key.Type):
			e.columns = s.text.encode(e.columns, key)
		case isText(key.Type):
			e.columns = s.text.encode(e.columns, s.convert(key))
		default:
			e.columns = append(e.columns, s.convert(key))
		}
		if v := e.columns[first]; bytes.IndexByte(spill.Bytes(v.Nulls), 1) < 0 {
			v.Nulls = v.Nulls[:0]
		}
	}
	return e.columns
}

// size returns the bytes that it keeps of dictionaries.
func (e *keyEncoder) size() (size int64) {
	for i := range e.scratch {
		entries := &e.scratch[i].text.entries
		size += int64(16 * (cap(entries.low.Ints) + cap(entries.long.Strings)))
	}
	return size
}

// convert returns v as flat integers or strings.
func (s *keyScratch) convert(v *vector.Vector) *vector.Vector {
	storage := v.Type.Storage()
	switch {
	case storage == vector.Ints || storage == vector.Strings:
		s.converted = *v.Flat(&s.flat)
	case isText(v.Type):
		s.converted = vector.Vector{Type: vector.BinaryType, Len: v.Len, Strings: s.sortKeys.EncodeColumn(v)}
	default:
		v = v.Flat(&s.flat)
		s.words = vector.Resize(s.words, v.Len)
		s.converted = vector.Vector{Type: vector.Int64Type, Len: v.Len, Nulls: v.Nulls, Ints: s.words}
		if words := s.words; storage == vector.Floats {
			for i, f := range v.Floats {
				words[i] = sortkey.FloatKey(f)
			}
		} else {
			vector.LowWords(words, v.Wides) // they are unsigned
		}
	}
	return &s.converted
}

// gatherer is the memory for some rows of several columns.
type gatherer struct{ columns []*vector.Vector }

// gather returns some rows of the columns, lent until its next call. A column with no rows, as
// an encoded key may have, stays so.
func (g *gatherer) gather(columns []*vector.Vector, rows []int32) []*vector.Vector {
	for len(g.columns) < len(columns) {
		g.columns = append(g.columns, new(vector.Vector))
	}
	for i, column := range columns {
		g.columns[i].Gather(column, rows[:min(len(rows), column.Len)])
	}
	return g.columns[:len(columns)]
}

// decodeKey returns the keys of some groups in v, lent until their column next changes.
func decodeKey(t *vector.Type, k *keyColumn, v *vector.Vector, from, to int) *vector.Vector {
	if isTwoWords(t) {
		return k.twoWordValues(v.Reset(t, to-from), from)
	}
	k.values(v, from, to)
	switch storage := t.Storage(); {
	case storage == vector.Ints || storage == vector.Strings:
	case isText(t):
		return sortkey.Decode(t, v.Strings)
	case storage == vector.Floats:
		v.Floats = vector.Resize(v.Floats, v.Len)
		for i, rank := range v.Ints {
			v.Floats[i] = sortkey.RankedFloat(rank)
		}
	default:
		v.Wides = vector.Resize(v.Wides, v.Len)
		for i, word := range v.Ints {
			v.Wides[i] = vector.Int128{Lo: uint64(word)}
		}
	}
	v.Type = t
	return v
}
