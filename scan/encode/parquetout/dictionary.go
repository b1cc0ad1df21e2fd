package parquetout

import (
	"math/bits"
	"runtime"

	"github.com/zeebo/xxh3"

	"prunefs/scan/vector"
)

// dictionary numbers distinct stored values in the order they are first seen.
type dictionary struct {
	entries stored
	arena   []byte  // holds the newest arrays
	size    int     // of all the arrays
	slots   []int32 // an open-addressed table of entry numbers plus one
}

func (d *dictionary) reset() {
	clear(d.entries.arrays)
	d.entries = stored{words: d.entries.words[:0], arrays: d.entries.arrays[:0]}
	d.arena, d.size = d.arena[:0], 0
	clear(d.slots)
}

// hashWord is Fibonacci hashing, whose high bits are good. The fold first brings
// down the bits in which floats differ.
func hashWord(word int64) uint64 {
	return (uint64(word) ^ uint64(word)>>32) * 0x9E3779B97F4A7C15
}

// intern sets codes to the numbers of values, and appends to added the positions
// of those that were new.
func (d *dictionary) intern(codes []int32, values stored, added []int32) []int32 {
	d.reserve(values.len())
	d.warm(values.len())
	slots, mask, shift := d.slots, uint64(len(d.slots)-1), d.shift()
	words := d.entries.words
	for i, word := range values.words {
		slot := hashWord(word) >> shift
		for slots[slot] != 0 && words[slots[slot]-1] != word {
			slot = (slot + 1) & mask
		}
		if slots[slot] == 0 {
			words, added = append(words, word), append(added, int32(i))
			slots[slot] = int32(len(words))
		}
		codes[i] = slots[slot] - 1
	}
	d.entries.words = words
	for i, array := range values.arrays {
		slot := xxh3.HashString(array) >> shift
		for slots[slot] != 0 && d.entries.arrays[slots[slot]-1] != array {
			slot = (slot + 1) & mask
		}
		if slots[slot] == 0 {
			d.addArray(array)
			slots[slot], added = int32(len(d.entries.arrays)), append(added, int32(i))
		}
		codes[i] = slots[slot] - 1
	}
	return added
}

// warm reads the table in order before n lookups that would touch most of it. Decoding
// the batch has pushed it out of the processor's cache, and fetching it back line by
// line at random costs several times as much.
func (d *dictionary) warm(n int) {
	const slotsPerLine = 16
	if 4*n*slotsPerLine < len(d.slots) {
		return
	}
	var sum int32
	for i := 0; i < len(d.slots); i += slotsPerLine {
		sum += d.slots[i]
	}
	runtime.KeepAlive(sum)
}

func (d *dictionary) addArray(array string) {
	if len(array) > cap(d.arena)-len(d.arena) {
		// Earlier entries keep the old block alive.
		d.arena = make([]byte, 0, max(2*cap(d.arena), len(array)))
	}
	d.arena = append(d.arena, array...)
	d.entries.arrays = append(d.entries.arrays, vector.AsString(d.arena[len(d.arena)-len(array):]))
	d.size += len(array)
}

func (d *dictionary) shift() uint { return uint(bits.LeadingZeros64(uint64(len(d.slots)-1))) & 63 }

// reserve makes sure that the table stays at most half full with n more entries.
func (d *dictionary) reserve(n int) {
	needed := max(2*(d.entries.len()+n), 2)
	if needed <= len(d.slots) {
		return
	}
	d.slots = make([]int32, 1<<bits.Len(uint(needed-1)))
	mask, shift := uint64(len(d.slots)-1), d.shift()
	place := func(entry int, hash uint64) {
		slot := hash >> shift
		for d.slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		d.slots[slot] = int32(entry + 1)
	}
	for entry, word := range d.entries.words {
		place(entry, hashWord(word))
	}
	for entry, array := range d.entries.arrays {
		place(entry, xxh3.HashString(array))
	}
}

// recoder translates the codes of an incoming dictionary into ours. Only entries
// that rows use are looked up, each once.
type recoder struct {
	source *vector.Vector
	ours   []int32 // for each of its entries, our code plus one, or 0
	unseen []int32
}

// recode sets dst to our codes for the rows of v, and reports whether all were known.
func (r *recoder) recode(dst []int32, v *vector.Vector) bool {
	if r.source != v.Dict {
		r.source, r.ours = v.Dict, vector.Resize(r.ours, v.Dict.Len)
		clear(r.ours)
		return false
	}
	dst, ours, signs := dst[:len(v.Codes)], r.ours, int32(0)
	for i, code := range v.Codes {
		dst[i] = ours[code] - 1
		signs |= dst[i]
	}
	return signs >= 0
}

// newEntries returns the entries that recode did not know, each once. The caller
// passes our codes for them to learn. A branch here would be hard to predict.
func (r *recoder) newEntries(codes []int32) []int32 {
	ours, unseen, count := r.ours, vector.Resize(r.unseen, len(codes)), int32(0)
	for _, code := range codes {
		isNew := int32(oneUnless(ours[code] != 0))
		ours[code] |= isNew
		unseen[count] = code
		count += isNew
	}
	r.unseen = unseen[:count]
	return r.unseen
}

func (r *recoder) learn(codes []int32) {
	for i, entry := range r.unseen {
		r.ours[entry] = codes[i] + 1
	}
}
