package hashagg

import (
	"github.com/zeebo/xxh3"

	"prunefs/scan/vector"
)

const seed = 0x243F6A8885A308D3

// Hasher hashes the rows of a column, alike where SQL takes them to be equal.
type Hasher struct {
	scratch keyScratch
	hashes  []uint64
}

// Hash returns the hash of each row, lent until the next call.
func (h *Hasher) Hash(v *vector.Vector) []uint64 {
	v, h.hashes = h.scratch.convert(v), vector.Resize(h.hashes, v.Len)
	if v.Type.Storage() == vector.Ints {
		for i, n := range v.Ints[:v.Len] {
			h.hashes[i] = vector.Mix(seed ^ uint64(n))
		}
	} else {
		for i, s := range v.Strings[:v.Len] {
			h.hashes[i] = vector.Mix(seed ^ xxh3.HashString(s))
		}
	}
	invertNulls(h.hashes, v.Nulls)
	return h.hashes
}

// hash returns the hash of each row of encoded keys, lent until the index is next used.
func (x *index) hash(keys []*vector.Vector, rows int) []uint64 {
	x.hashes = vector.Resize(x.hashes, rows)
	hashes := x.hashes
	vector.Fill(hashes, seed)
	for i := range x.keys {
		words := keys[0].Ints[:len(hashes)]
		if x.keys[i].isText {
			for row, high := range keys[1].Ints[:len(hashes)] {
				hashes[row] = vector.Mix(vector.HalfMix(hashes[row]^uint64(words[row])) ^ uint64(high))
			}
		} else {
			for row, word := range words {
				hashes[row] = vector.Mix(hashes[row] ^ uint64(word))
			}
		}
		invertNulls(hashes, keys[0].Nulls)
		keys = keys[x.keys[i].width():]
	}
	return hashes
}

// invertNulls keeps a null, which holds a zero, from colliding with one.
func invertNulls(hashes []uint64, nulls []bool) {
	for i, null := range nulls {
		if null {
			hashes[i] = ^hashes[i]
		}
	}
}
