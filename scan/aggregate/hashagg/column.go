package hashagg

import (
	"encoding/binary"
	"runtime"
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// keyColumn holds one encoded key column of all the groups of an index.
type keyColumn struct {
	isText bool
	len    int
	nulls  []bool // empty if no key is null
	ints   []int64

	cells      []cell
	blocks     [][]byte // the long strings
	blockBytes int

	picked []cell
}

// A cell is a string in 16 bytes with no pointer. A short one is in the cell itself, so comparing
// it takes one cache miss: its bytes, zeros, and its length. A long one is the number of its block,
// its offset there, and its length with longMark.
type cell [16]byte

const (
	maxShort = len(cell{}) - 1
	longMark = 1 << 63
)

func (c *cell) words() (low, high uint64) {
	return binary.LittleEndian.Uint64(c[:8]), binary.LittleEndian.Uint64(c[8:])
}

func (c *cell) set(low, high uint64) {
	binary.LittleEndian.PutUint64(c[:8], low)
	binary.LittleEndian.PutUint64(c[8:], high)
}

// shortWords returns the words of a short string's cell. It reads the string in overlapping
// pieces, which is faster than copying it.
func shortWords(s string) (low, high uint64) {
	b, n := unsafe.Slice(unsafe.StringData(s), len(s)), uint(len(s))
	switch {
	case n >= 8:
		low, high = binary.LittleEndian.Uint64(b), binary.LittleEndian.Uint64(b[n-8:])>>(8*(16-n))
	case n >= 4:
		low = uint64(binary.LittleEndian.Uint32(b)) | uint64(binary.LittleEndian.Uint32(b[n-4:]))<<(8*(n-4))
	case n > 0:
		low = uint64(b[0]) | uint64(b[n/2])<<(8*(n/2)) | uint64(b[n-1])<<(8*(n-1))
	}
	return low, high | uint64(n)<<56
}

// text returns the string of a cell. A short one points into it.
func (k *keyColumn) text(c *cell) string {
	low, high := c.words()
	if high < longMark {
		return unsafe.String(&c[0], high>>56)
	}
	return unsafe.String(&k.blocks[low>>32][uint32(low)], high-longMark)
}

func (k *keyColumn) size() int64 {
	return int64(cap(k.nulls) + 8*cap(k.ints) + len(cell{})*cap(k.cells) + k.blockBytes)
}

func (k *keyColumn) reset() {
	for _, block := range k.blocks {
		budget.Recycle(block)
	}
	k.len, k.nulls, k.ints, k.cells, k.blocks, k.blockBytes = 0, k.nulls[:0], k.ints[:0], k.cells[:0], nil, 0
}

// grow makes room for so many more keys.
func (k *keyColumn) grow(more int) {
	if k.isText {
		k.cells = budget.GrowArray(k.cells, more)
	} else {
		k.ints = budget.GrowArray(k.ints, more)
	}
}

// add appends some rows of v, for which there must be room.
func (k *keyColumn) add(v *vector.Vector, rows []int32) {
	start := k.len
	k.len += len(rows)
	if len(v.Nulls) > 0 || len(k.nulls) > 0 {
		k.nulls = append(k.nulls, make([]bool, k.len-len(k.nulls))...)
	}
	if len(v.Nulls) > 0 {
		vector.Pick(k.nulls[start:], v.Nulls, rows)
	}
	if !k.isText {
		k.ints = k.ints[:k.len]
		vector.Pick(k.ints[start:], v.Ints, rows)
		return
	}
	k.cells = k.cells[:k.len]
	for i, row := range rows {
		if s := v.Strings[row]; len(s) <= maxShort {
			k.cells[start+i].set(shortWords(s))
		} else {
			k.cells[start+i].set(k.keep(s), uint64(len(s))|longMark)
		}
	}
}

// keep copies a long string, and returns its block and its offset as one word.
func (k *keyColumn) keep(s string) uint64 {
	const maxBlock = 256 << 10
	last := len(k.blocks) - 1
	if last < 0 || len(s) > cap(k.blocks[last])-len(k.blocks[last]) {
		block := budget.Buffer(max(len(s), min(k.blockBytes, maxBlock)))[:0]
		k.blocks, k.blockBytes, last = append(k.blocks, block), k.blockBytes+cap(block), last+1
	}
	offset := len(k.blocks[last])
	k.blocks[last] = append(k.blocks[last], s...)
	return uint64(last)<<32 | uint64(offset)
}

// gather sets v to the keys of some groups. Its strings last until the column next changes.
func (k *keyColumn) gather(v *vector.Vector, groups []int32) *vector.Vector {
	if k.isText {
		v.Reset(vector.BinaryType, len(groups))
		for i, group := range groups {
			v.Strings[i] = k.text(&k.cells[group])
		}
	} else {
		vector.Pick(v.Reset(vector.Int64Type, len(groups)).Ints, k.ints, groups)
	}
	if len(k.nulls) > 0 {
		v.Nulls = vector.Pick(v.Nulls, k.nulls, groups)
	}
	return v
}

// appendUnequal appends the rows of v that are not the key of their group, some perhaps twice.
func (k *keyColumn) appendUnequal(rows []int32, v *vector.Vector, groups []int32) []int32 {
	if k.isText {
		rows = k.appendUnequalStrings(rows, v.Strings, groups)
	} else {
		stored := k.ints
		for row, key := range v.Ints[:len(groups)] {
			if key != stored[groups[row]] {
				rows = append(rows, int32(row))
			}
		}
	}
	if len(v.Nulls) == 0 && len(k.nulls) == 0 {
		return rows
	}
	for row, group := range groups {
		if (len(v.Nulls) > 0 && v.Nulls[row]) != (len(k.nulls) > 0 && k.nulls[group]) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func (k *keyColumn) appendUnequalStrings(rows []int32, keys []string, groups []int32) []int32 {
	k.picked = vector.Pick(k.picked, k.cells, groups)
	if len(k.blocks) > 0 {
		k.prefetchPicked()
	}
	for row, key := range keys[:len(k.picked)] {
		var equal bool
		if stored := &k.picked[row]; len(key) <= maxShort {
			low, high := shortWords(key)
			storedLow, storedHigh := stored.words()
			equal = (low^storedLow)|(high^storedHigh) == 0
		} else {
			equal = key == k.text(stored)
		}
		if !equal {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// prefetchPicked loads both ends of each string, so that the processor waits for many at once.
func (k *keyColumn) prefetchPicked() {
	var sum byte
	for i := range k.picked {
		if s := k.text(&k.picked[i]); s != "" {
			sum += s[0] + s[len(s)-1]
		}
	}
	runtime.KeepAlive(sum)
}
