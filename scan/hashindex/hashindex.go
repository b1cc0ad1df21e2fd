// Package hashindex finds rows by their keys, for joins and IN. An index holds only row numbers,
// and compares keys where they lie in their columns.
//
// A large one is far from the processor's cache. So it takes a chunk of rows through one short loop
// after another, and each loop's memory is prefetched: slots, then keys, then the bytes of strings.
package hashindex

import (
	"math/bits"
	"slices"

	"github.com/zeebo/xxh3"

	"prunefs/scan/budget"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Index never changes, so it may be used in parallel. Keys are equal as they are in SQL: a null
// equals nothing, -0.0 equals 0.0, and NaN equals NaN.
type Index struct {
	keys  []*vector.Vector
	none  int32  // the number of rows, which stands for no row
	slots []slot // open addressing with linear probing, at most half full
}

// slot is zero if it is empty.
type slot struct {
	tag     uint32 // the upper half of the hash; the lower half says where probing starts
	fromEnd int32  // how far the row is from the end, so that an empty slot gives none
}

const (
	chunkRows   = 512
	cachedSlots = 16 << 10 // stay in the processor's cache
)

// New indexes flat columns, which must not change. Unless next is nil, it sets there for each row the
// following one that has the same keys, or else the number of rows.
func New(keys []*vector.Vector, next []int32) *Index {
	// A small table is kept nearly empty, so that most absent keys meet an empty slot at once.
	const sparseness = 64
	rows := keys[0].Len
	size := 1 << bits.Len(uint(max(2*rows, min(sparseness*(rows+4), cachedSlots))-1))
	x := &Index{keys: keys, none: int32(rows), slots: budget.GrowArray([]slot(nil), size)[:size]}
	var c chunk
	for to := rows; to > 0; to -= chunkRows { // backwards, so that the first row of a key stays
		from := max(to-chunkRows, 0)
		c.start(x, keys, from, to)
		for row := to - 1; row >= from; row-- {
			following := x.none
			if hash := c.hashes[row-from]; !hasNull(keys, row) {
				s := x.slotOf(hash, keys, row)
				following -= s.fromEnd
				*s = slot{tagOf(hash), int32(rows - row)}
			}
			if next != nil {
				next[row] = following
			}
		}
	}
	return x
}

// Find sets dst to the first row that has each of some flat keys, or else to the number of rows.
func (x *Index) Find(dst []int32, keys []*vector.Vector) {
	var c chunk
	for from := 0; from < len(dst); from += chunkRows {
		found := dst[from:min(from+chunkRows, len(dst))]
		c.start(x, keys, from, from+len(found))
		if c.confirm(x, c.findTags(x, found), found, keys, from) {
			continue
		}
		for i := range found { // two keys have the same tag, which is very rare
			found[i] = x.none - x.slotOf(c.hashes[i], keys, from+i).fromEnd
		}
	}
	for _, key := range keys {
		for i, null := range key.Nulls {
			if null {
				dst[i] = x.none
			}
		}
	}
}

// slotOf returns the slot that has the keys of a row, or the empty one where they would go.
func (x *Index) slotOf(hash uint64, keys []*vector.Vector, row int) *slot {
	for place := uint32(hash); ; place++ {
		s := &x.slots[place&uint32(len(x.slots)-1)]
		if s.fromEnd == 0 || s.tag == tagOf(hash) && x.has(int(x.none-s.fromEnd), keys, row) {
			return s
		}
	}
}

func (x *Index) has(own int, keys []*vector.Vector, row int) bool {
	for i, key := range keys {
		if !equalValues(x.keys[i], own, key, row) {
			return false
		}
	}
	return true
}

func equalValues(a *vector.Vector, i int, b *vector.Vector, j int) bool {
	switch a.Type.Storage() {
	case vector.Ints:
		return a.Ints[i] == b.Ints[j]
	case vector.Floats:
		return sortkey.FloatKey(a.Floats[i]) == sortkey.FloatKey(b.Floats[j])
	case vector.Wides:
		return a.Wides[i] == b.Wides[j]
	}
	return a.Strings[i] == b.Strings[j]
}

func hasNull(keys []*vector.Vector, row int) bool {
	return slices.ContainsFunc(keys, func(key *vector.Vector) bool { return key.IsNull(row) })
}

// chunk is the scratch memory for some rows. It is small enough for a goroutine's stack.
type chunk struct {
	hashes           [chunkRows]uint64
	matched, scratch [chunkRows]int32
}

// start hashes the keys of the rows from up to to, and prefetches their slots.
func (c *chunk) start(x *Index, keys []*vector.Vector, from, to int) {
	hashes, mask := c.hashes[:to-from], uint32(len(x.slots)-1)
	vector.Fill(hashes, seed)
	for _, key := range keys {
		mixIn(hashes, key, from)
	}
	if len(x.slots) > cachedSlots {
		for i, hash := range hashes {
			c.scratch[i] = int32(uint32(hash) & mask)
		}
		simd.PrefetchRows(x.slots, 1, c.scratch[:len(hashes)])
	}
}

// findTags gives each row the first one that has its tag, and returns those that found any. It has
// no branch, since none could be predicted.
func (c *chunk) findTags(x *Index, found []int32) (matched []int32) {
	slots, mask, none := x.slots, uint32(len(x.slots)-1), x.none
	count, matches := 0, 0
	for i, hash := range c.hashes[:len(found)] { // most absent keys go no further
		found[i], c.scratch[count%chunkRows] = none, int32(i)
		count += vector.Bit(slots[uint32(hash)&mask].fromEnd != 0)
	}
	for distance := uint32(0); count > 0; distance++ {
		unplaced := c.scratch[:count]
		count = 0
		for _, i := range unplaced {
			hash := c.hashes[i]
			s := slots[(uint32(hash)+distance)&mask]
			used, same := vector.Bit(s.fromEnd != 0), vector.Bit(s.tag == tagOf(hash))
			found[i], unplaced[count], c.matched[matches] = none-s.fromEnd, i, i
			count, matches = count+used&^same, matches+used&same
		}
	}
	return c.matched[:matches]
}

// confirm reports whether some rows of the chunk, which starts at from, have the keys of those that they found.
func (c *chunk) confirm(x *Index, matched, found []int32, keys []*vector.Vector, from int) bool {
	rows := vector.Pick(c.scratch[:0], found, matched)
	for i, key := range keys {
		var equal bool
		switch own := x.keys[i]; own.Type.Storage() {
		case vector.Ints:
			equal = allEqual(own.Ints, rows, key.Ints[from:], matched)
		case vector.Floats:
			equal = allEqual(own.Floats, rows, key.Floats[from:], matched) // NaN takes the slow way
		case vector.Wides:
			equal = allEqual(own.Wides, rows, key.Wides[from:], matched)
		default:
			prefetchStrings(own.Strings, rows)
			equal = allEqual(own.Strings, rows, key.Strings[from:], matched)
		}
		if !equal {
			return false
		}
	}
	return true
}

func allEqual[T comparable](own []T, rows []int32, others []T, otherRows []int32) bool {
	simd.PrefetchRows(own, 1, rows)
	for i, row := range rows {
		if own[row] != others[otherRows[i]] {
			return false
		}
	}
	return true
}

func prefetchStrings(values []string, rows []int32) {
	const likelyBytes = 32
	if likelyBytes*len(values) > simd.CacheBytes {
		var picked [chunkRows]string
		simd.PrefetchStrings(vector.PickScattered(picked[:0], values, rows))
	}
}

const seed = 0x243F6A8885A308D3

func tagOf(hash uint64) uint32 { return uint32(hash >> 32) }

// mixIn adds to each hash a value of a column, from a row on.
func mixIn(hashes []uint64, key *vector.Vector, from int) {
	switch key.Type.Storage() {
	case vector.Ints:
		for i, n := range key.Ints[from:][:len(hashes)] {
			hashes[i] = vector.Mix(hashes[i] ^ uint64(n))
		}
	case vector.Floats:
		for i, f := range key.Floats[from:][:len(hashes)] {
			hashes[i] = vector.Mix(hashes[i] ^ uint64(sortkey.FloatKey(f)))
		}
	case vector.Wides:
		for i, n := range key.Wides[from:][:len(hashes)] {
			hashes[i] = vector.Mix(vector.HalfMix(hashes[i]^n.Lo) ^ uint64(n.Hi))
		}
	default:
		for i, s := range key.Strings[from:][:len(hashes)] {
			hashes[i] = vector.Mix(hashes[i] ^ xxh3.HashString(s))
		}
	}
}
