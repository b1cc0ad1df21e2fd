package aggregate

import (
	"cmp"
	"math/bits"
	"slices"

	"prunefs/scan/vector"
)

// histogram counts integers, or the ranks of floats, in at most maxBuckets buckets. Each value
// has its own until there are too many. From then on, values that agree in their leading bits
// share one, and as few bits are dropped as will do. So an error is a small part of the value,
// typically under 0.3%, and the buckets do not depend on the order of the values.
type histogram struct {
	ofFloats bool
	dropped  int      // of 64 bits, counted from an integer's highest that is set
	slots    []bucket // a hash table with open addressing, at most half full
	used     int
	sorted   []bucket // set by nth
}

type bucket struct{ least, count int64 }

const maxBuckets = 1 << 14

// key is equal for the values of one bucket.
func (h *histogram) key(value int64) int64 {
	drop := h.dropped
	if !h.ofFloats {
		drop = max(drop-bits.LeadingZeros64(uint64(value^value>>63)), 0)
	}
	return value &^ (1<<(drop&63) - 1)
}

func (h *histogram) add(values []int64) {
	for _, value := range values {
		if 2*h.used >= len(h.slots) {
			h.makeRoom()
		}
		h.insert(bucket{value, 1})
	}
}

func (h *histogram) insert(b bucket) {
	key, mask := h.key(b.least), uint64(len(h.slots)-1)
	at := vector.Mix(uint64(key))
	for h.slots[at&mask].count > 0 && h.key(h.slots[at&mask].least) != key {
		at++
	}
	slot := &h.slots[at&mask]
	if slot.count == 0 {
		slot.least = b.least
		h.used++
	}
	slot.least, slot.count = min(slot.least, b.least), slot.count+b.count
}

// makeRoom doubles the table, or joins buckets once it is as large as it may be.
func (h *histogram) makeRoom() {
	buckets := h.inOrder()
	for h.keysAmong(buckets) >= maxBuckets {
		h.dropped++
	}
	h.slots, h.used = make([]bucket, min(max(2*len(h.slots), 64), 2*maxBuckets)), 0
	for _, b := range buckets {
		h.insert(b)
	}
}

func (h *histogram) keysAmong(sorted []bucket) (keys int) {
	for i, b := range sorted {
		keys += vector.Bit(i == 0 || h.key(b.least) != h.key(sorted[i-1].least))
	}
	return keys
}

// inOrder returns the buckets in ascending order. It spoils the table.
func (h *histogram) inOrder() []bucket {
	buckets := slices.DeleteFunc(h.slots, func(b bucket) bool { return b.count == 0 })
	slices.SortFunc(buckets, func(a, b bucket) int { return cmp.Compare(a.least, b.least) })
	return buckets
}

// nth returns the least value in the bucket that holds the nth least, counting from zero.
// Nothing may be added afterwards.
func (h *histogram) nth(n int64) int64 {
	if h.sorted == nil {
		if h.used >= maxBuckets { // as add would have, had the last value not come last
			h.makeRoom()
		}
		h.sorted = h.inOrder()
	}
	at := 0
	for ; n >= h.sorted[at].count; at++ {
		n -= h.sorted[at].count
	}
	return h.sorted[at].least
}
