package parquetout

import (
	"encoding/binary"
	"math/bits"
	"runtime"

	"github.com/zeebo/xxh3"

	"prunefs/scan/budget"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// dictionary numbers distinct stored values in the order they are first seen. Its slices
// grow with budget.Grow, and hold no pointer for the collector to follow.
type dictionary struct {
	prefix int // the bytes of length ahead of each array

	words  []int64
	arrays []byte  // in the PLAIN encoding
	ends   []int32 // of each of the arrays, after a 0 for the start of the first
	// slots is an open-addressed table of entry numbers plus one, at most half full. For arrays,
	// the bits that no such number needs hold some of the hash, which spares most comparisons.
	slots []int32
}

func (d *dictionary) reset() {
	d.words, d.arrays = budget.Empty(d.words), budget.Empty(d.arrays)
	d.ends, d.slots = budget.Empty(d.ends), budget.Empty(d.slots)
}

func (d *dictionary) len() int { return len(d.words) + max(len(d.ends)-1, 0) }

func (d *dictionary) memory() int {
	return 8*len(d.words) + len(d.arrays) + 4*(len(d.ends)+len(d.slots))
}

func (d *dictionary) array(entry int32) string {
	return vector.AsString(d.arrays[int(d.ends[entry])+d.prefix : d.ends[entry+1]])
}

// arrayBytes returns the bytes in the arrays that some codes stand for.
func (d *dictionary) arrayBytes(codes []int32) (size int) {
	if len(d.ends) > 0 {
		for _, code := range codes {
			size += len(d.array(code))
		}
	}
	return size
}

// pick returns the values that some codes stand for, in the memory of c.
func (d *dictionary) pick(c *converter, codes []int32) stored {
	if len(d.words) > 0 {
		c.words = vector.Pick(c.words, d.words, codes)
		return stored{words: c.words}
	}
	c.arrays = vector.Resize(c.arrays, len(codes))
	for i, code := range codes {
		c.arrays[i] = d.array(code)
	}
	return stored{arrays: c.arrays}
}

// hashWord is Fibonacci hashing, whose high bits are good. The fold first brings
// down the bits in which floats differ.
func hashWord(word int64) uint64 {
	return (uint64(word) ^ uint64(word)>>32) * 0x9E3779B97F4A7C15
}

// intern sets codes to the numbers of values, and appends to added the positions
// of those that were new.
func (d *dictionary) intern(codes []int32, values stored, added []int32) []int32 {
	// Room is made as if every value were new, so a step at a time keeps the table small.
	const step = 256
	d.warm(values.len())
	for from := 0; from < values.len(); from += step {
		to := min(from+step, values.len())
		d.reserve(to - from)
		if len(values.words) > 0 {
			added = d.internWords(codes, values.words[:to], from, added)
		} else {
			added = d.internArrays(codes, values.arrays[:to], from, added)
		}
	}
	return added
}

func (d *dictionary) internWords(codes []int32, values []int64, from int, added []int32) []int32 {
	slots, mask, shift := d.slots, uint64(len(d.slots)-1), d.shift()
	words := budget.Grow(d.words, len(values)-from)
	for i := from; i < len(values); i++ {
		word := values[i]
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
	d.words = words
	return added
}

func (d *dictionary) internArrays(codes []int32, values []string, from int, added []int32) []int32 {
	slots, mask, shift := d.slots, uint64(len(d.slots)-1), d.shift()
	d.ends = budget.Grow(d.ends, 1+len(values)-from)
	if len(d.ends) == 0 {
		d.ends = append(d.ends, 0)
	}
	for i := from; i < len(values); i++ {
		array := values[i]
		if i > 0 && array == values[i-1] { // as in sorted rows
			codes[i] = codes[i-1]
			continue
		}
		hash := xxh3.HashString(array)
		slot, tag, number := hash>>shift, int32(hash&^mask), int32(mask)
		for slots[slot] != 0 && (slots[slot]&^number != tag || d.array(slots[slot]&number-1) != array) {
			slot = (slot + 1) & mask
		}
		if slots[slot] == 0 {
			slots[slot], added = tag|int32(len(d.ends)), append(added, int32(i))
			d.addArray(array)
		}
		codes[i] = slots[slot]&number - 1
	}
	return added
}

func (d *dictionary) addArray(array string) {
	d.arrays = budget.Grow(d.arrays, d.prefix+len(array))
	if d.prefix > 0 {
		d.arrays = binary.LittleEndian.AppendUint32(d.arrays, uint32(len(array)))
	}
	d.arrays = append(d.arrays, array...)
	d.ends = append(d.ends, int32(len(d.arrays)))
}

// warm reads the dictionary in order before n lookups that would touch most of it. Decoding
// the batch has pushed it out of the processor's cache, and fetching it back line by
// line at random costs several times as much.
func (d *dictionary) warm(n int) {
	const lineBytes, linesPerLookUp = 64, 8
	if d.memory() > n*linesPerLookUp*lineBytes {
		return
	}
	var sum byte
	for _, memory := range [][]byte{spill.Bytes(d.slots), spill.Bytes(d.words), spill.Bytes(d.ends), d.arrays} {
		for i := 0; i < len(memory); i += lineBytes {
			sum += memory[i]
		}
	}
	runtime.KeepAlive(sum)
}

func (d *dictionary) shift() uint { return uint(bits.LeadingZeros64(uint64(len(d.slots)-1))) & 63 }

// reserve makes sure that the table stays at most half full with n more entries.
func (d *dictionary) reserve(n int) {
	const quickGrowth = 16 << 10 // a small table grows fourfold, so that it is rebuilt less often
	needed := max(2*(d.len()+n), 2)
	if needed <= len(d.slots) {
		return
	}
	if needed <= quickGrowth {
		needed *= 2
	}
	d.slots, _ = budget.Extend(budget.Empty(d.slots), 1<<bits.Len(uint(needed-1)))
	slots, mask, shift := d.slots, uint64(len(d.slots)-1), d.shift()
	clear(slots)
	for entry := range int32(d.len()) {
		var slot, tag uint64
		if len(d.words) > 0 {
			slot = hashWord(d.words[entry]) >> shift
		} else {
			hash := xxh3.HashString(d.array(entry))
			slot, tag = hash>>shift, hash&^mask
		}
		for slots[slot] != 0 {
			slot = (slot + 1) & mask
		}
		slots[slot] = int32(tag) | (entry + 1)
	}
}
