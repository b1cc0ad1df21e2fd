package hashagg

import (
	"bytes"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// keyEncoder turns keys of any type into flat columns that are equal exactly when SQL takes the
// keys to be. Integers stay as they are, floats become their ranks, and all else becomes text
// (see textKeys): strings as they are, and the rest as sort keys.
type keyEncoder struct {
	scratch []keyScratch
	columns []*vector.Vector
}

func isText(t *vector.Type) bool { return t.Storage() != vector.Ints && t.Storage() != vector.Floats }

type keyScratch struct {
	flat, converted vector.Vector
	ranks           []int64
	sortKeys        sortkey.Encoder
	text            textEncoder
}

// encode returns columns that are lent until its next call.
func (e *keyEncoder) encode(keys []*vector.Vector) []*vector.Vector {
	e.scratch, e.columns = vector.Resize(e.scratch, len(keys)), e.columns[:0]
	for i, key := range keys {
		s, first := &e.scratch[i], len(e.columns)
		switch {
		case key.Type.Storage() == vector.Strings:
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
	switch v.Type.Storage() {
	case vector.Ints, vector.Strings:
		s.converted = *v.Flat(&s.flat)
	case vector.Floats:
		v = v.Flat(&s.flat)
		s.ranks = vector.Resize(s.ranks, v.Len)
		s.converted = vector.Vector{Type: vector.Int64Type, Len: v.Len, Nulls: v.Nulls, Ints: s.ranks}
		for i, f := range v.Floats {
			s.converted.Ints[i] = sortkey.FloatKey(f)
		}
	default:
		s.converted = vector.Vector{Type: vector.BinaryType, Len: v.Len, Strings: s.sortKeys.EncodeColumn(v)}
	}
	return &s.converted
}

// decodeKey undoes keyScratch.convert. It may change v, but not the bytes of its strings.
func decodeKey(t *vector.Type, v *vector.Vector) *vector.Vector {
	switch t.Storage() {
	case vector.Ints, vector.Strings:
	case vector.Floats:
		v.Floats = vector.Resize(v.Floats, v.Len)
		for i, rank := range v.Ints {
			v.Floats[i] = sortkey.RankedFloat(rank)
		}
	default:
		return sortkey.Decode(t, v.Strings)
	}
	v.Type = t
	return v
}
