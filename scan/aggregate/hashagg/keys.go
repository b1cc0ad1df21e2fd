package hashagg

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// keyEncoder turns keys of any type into flat columns of integers or of bytes, which are
// equal exactly when SQL takes the keys to be. Integers and strings stay as they are, floats
// become their ranks, and all else becomes sort keys.
type keyEncoder struct {
	scratch []keyScratch
	columns []*vector.Vector
}

type keyScratch struct {
	flat, converted vector.Vector
	ranks           []int64
	sortKeys        sortkey.Encoder
}

func encodedType(t *vector.Type) *vector.Type {
	if storage := t.Storage(); storage == vector.Ints || storage == vector.Floats {
		return vector.Int64Type
	}
	return vector.BinaryType
}

// encode returns columns that are lent until its next call.
func (e *keyEncoder) encode(keys []*vector.Vector) []*vector.Vector {
	e.scratch, e.columns = vector.Resize(e.scratch, len(keys)), e.columns[:0]
	for i, key := range keys {
		e.columns = append(e.columns, e.scratch[i].encode(key))
	}
	return e.columns
}

func (s *keyScratch) encode(v *vector.Vector) *vector.Vector {
	switch v.Type.Storage() {
	case vector.Ints, vector.Strings:
		s.converted = *v.Flat(&s.flat)
	case vector.Floats:
		v = v.Flat(&s.flat)
		s.ranks = vector.Resize(s.ranks, v.Len)
		s.converted = vector.Vector{Type: vector.Int64Type, Len: v.Len, Nulls: v.Nulls, Ints: s.ranks}
		for i, f := range v.Floats {
			if f == 0 {
				f = 0 // not -0.0
			}
			s.converted.Ints[i] = sortkey.FloatRank(f)
		}
	default:
		s.converted = vector.Vector{Type: vector.BinaryType, Len: v.Len, Strings: s.sortKeys.EncodeColumn(v)}
	}
	if bytes.IndexByte(spill.Bytes(s.converted.Nulls), 1) < 0 {
		s.converted.Nulls = nil
	}
	return &s.converted
}

// decodeKey undoes a keyEncoder. It may change v, but not the bytes of its strings.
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

// Hasher hashes the rows of a column, alike where SQL takes them to be equal.
type Hasher struct {
	scratch keyScratch
	hashes  []uint64
}

// Hash returns the hash of each row, lent until the next call.
func (h *Hasher) Hash(v *vector.Vector) []uint64 {
	h.hashes = hashRows(h.hashes, []*vector.Vector{h.scratch.encode(v)}, v.Len)
	return h.hashes
}

// hashRows returns the hash of each row of encoded keys, in the memory of dst.
func hashRows(dst []uint64, keys []*vector.Vector, rows int) []uint64 {
	const seed = 0x243F6A8885A308D3
	hashes := vector.Resize(dst, rows)
	vector.Fill(hashes, seed)
	for _, key := range keys {
		if key.Type.Storage() == vector.Ints {
			for i, n := range key.Ints[:len(hashes)] {
				hashes[i] = Mix(hashes[i] ^ uint64(n))
			}
		} else {
			for i, s := range key.Strings[:len(hashes)] {
				hashes[i] = Mix(hashes[i] ^ xxh3.HashString(s))
			}
		}
		for i, null := range key.Nulls {
			if null { // it holds a zero, and should not collide with one
				hashes[i] = ^hashes[i]
			}
		}
	}
	return hashes
}

// Mix makes each bit of its result depend on all bits of n.
func Mix(n uint64) uint64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	hi, lo := bits.Mul64(n, goldenRatio)
	hi, lo = bits.Mul64(hi^lo, goldenRatio)
	return hi ^ lo
}
