package join

import (
	"slices"

	"prunefs/scan/hashindex"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// hashTable is the right side of a join. It never changes once loaded.
//
// The row number rows stands for no match. The added columns hold a null there, so an
// outer join gathers it like any other row.
type hashTable struct {
	rows  int32
	keys  []*vector.Vector
	added []column
	next  []int32 // for each row, the following one that has the same keys

	unique bool             // no two rows have the same keys
	nested []*vector.Vector // the added columns that have lists or structs

	// One of these gives the first row of each key.
	hashed *hashindex.Index
	dense  []int32 // by the key's distance from lowest; the last entry is for all others
	lowest int64
}

// indexBytesPerRow is about the most that a row takes in next and in an index.
const indexBytesPerRow = 48

// index links the rows of each key, in order.
func (t *hashTable) index() {
	t.next = make([]int32, t.rows+1)
	if !t.indexDensely() {
		t.hashed = hashindex.New(t.keys, t.next)
	}
	t.next[t.rows] = t.rows
	t.unique = slices.Min(t.next) == t.rows
}

// indexDensely reports false unless the key is one integer, with few gaps between its values.
func (t *hashTable) indexDensely() bool {
	const slotsPerRow = indexBytesPerRow/4 - 1
	key := t.keys[0]
	if len(t.keys) > 1 || key.Type.Storage() != vector.Ints || t.rows == 0 {
		return false
	}
	lowest, highest := simd.Range(key.Ints)
	span := uint64(highest - lowest)
	if span >= slotsPerRow*uint64(t.rows) {
		return false
	}
	t.lowest, t.dense = lowest, slices.Repeat([]int32{t.rows}, int(span)+2)
	for row := t.rows - 1; row >= 0; row-- {
		t.next[row] = t.rows
		if !key.IsNull(int(row)) {
			first := &t.dense[key.Ints[row]-lowest]
			t.next[row], *first = *first, row
		}
	}
	return true
}

// find returns, in the memory of dst, the first row that matches each row of some flat keys.
func (t *hashTable) find(dst []int32, keys []*vector.Vector) []int32 {
	dst = vector.Resize(dst, keys[0].Len)
	if t.hashed != nil {
		t.hashed.Find(dst, keys)
		return dst
	}
	dense, lowest := t.dense, t.lowest
	for i, key := range keys[0].Ints[:len(dst)] {
		dst[i] = dense[min(uint64(key-lowest), uint64(len(dense)-1))]
	}
	for i, null := range keys[0].Nulls {
		if null {
			dst[i] = t.rows
		}
	}
	return dst
}

// chainsAtOnce is how many keys' rows prefetchChains takes.
const chainsAtOnce = 128

// prefetchChains loads the links between the rows of some keys, given their first. Following one
// chain waits for each link in turn, so it takes a step along all of them before the next.
func (t *hashTable) prefetchChains(firsts []int32) {
	const mostSteps = 64 // so that the first links are still in the cache at the end
	if t.unique || 4*len(t.next) <= simd.CacheBytes {
		return
	}
	var scratch [chainsAtOnce]int32
	rows := scratch[:copy(scratch[:], firsts)]
	for step := 0; step < mostSteps && len(rows) > 0; step++ {
		rows = slices.DeleteFunc(vector.Pick(rows, t.next, rows), func(row int32) bool { return row == t.rows })
	}
}
