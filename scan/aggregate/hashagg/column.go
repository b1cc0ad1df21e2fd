package hashagg

import (
	"math/bits"
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// keyColumn holds one key of all the groups of an index. Its methods that take encoded columns
// use the first ones, which are its own.
type keyColumn struct {
	isText bool
	len    int
	nulls  []bool // empty if no key is null
	ints   []int64

	cells      []cell
	blocks     [][]byte // the long strings
	blockBytes int

	exported textKeys
	picked   []cell
	wanted   []string // scratch for prefetching
}

// A cell is the two words of a string key, so comparing a short one takes one cache miss. The
// second is rotated, which puts the bytes of a short string in a row. The first word of a
// long one is the number of its block, its offset there and its length. The last two have placeBits each.
// A key that isTwoWords is its 16 bytes in a row. The fields have the names that budget.Element asks for.
type cell struct{ Low, High uint64 }

func toCell(high int64) uint64   { return bits.RotateLeft64(uint64(high), -8) }
func fromCell(high uint64) int64 { return int64(bits.RotateLeft64(high, 8)) }

func (c *cell) isLong() bool { return c.High>>56 == longMark }

const (
	placeBits = 20
	placeMask = 1<<placeBits - 1
	// maxBlock is the size that blocks grow to. A longer string is all of its block, and its length is given as 0.
	maxBlock = 256 << 10
)

// text returns the string of a cell. A short one points into it.
func (k *keyColumn) text(c *cell) string {
	if !c.isLong() {
		return unsafe.String((*byte)(unsafe.Pointer(c)), c.High>>56)
	}
	block := k.blocks[c.Low>>(2*placeBits)]
	if length := c.Low & placeMask; length > 0 {
		block = block[c.Low>>placeBits&placeMask:][:length]
	}
	return vector.AsString(block)
}

// width returns how many columns the key is encoded as.
func (k *keyColumn) width() int {
	if k.isText {
		return textColumns
	}
	return 1
}

func (k *keyColumn) size() int64 {
	return int64(cap(k.nulls) + 8*cap(k.ints) + int(unsafe.Sizeof(cell{}))*cap(k.cells) + k.blockBytes)
}

func (k *keyColumn) reset() {
	for _, block := range k.blocks {
		budget.Recycle(block)
	}
	k.len, k.nulls, k.ints, k.cells, k.blocks, k.blockBytes = 0, k.nulls[:0], k.ints[:0], k.cells[:0], nil, 0
}

// release gives its arrays to other users. It is not used again.
func (k *keyColumn) release() {
	k.reset()
	k.ints, k.cells = budget.Empty(k.ints), budget.Empty(k.cells)
}

// grow makes room for so many more keys.
func (k *keyColumn) grow(more int) {
	if k.isText {
		k.cells = budget.Grow(k.cells, more)
	} else {
		k.ints = budget.Grow(k.ints, more)
	}
}

// add appends some rows, for which there must be room.
func (k *keyColumn) add(columns []*vector.Vector, rows []int32) {
	first, start := columns[0], k.len
	k.len += len(rows)
	if len(first.Nulls) > 0 || len(k.nulls) > 0 {
		k.nulls = append(k.nulls, make([]bool, k.len-len(k.nulls))...)
	}
	if len(first.Nulls) > 0 {
		vector.Pick(k.nulls[start:], first.Nulls, rows)
	}
	if !k.isText {
		k.ints = k.ints[:k.len]
		vector.Pick(k.ints[start:], first.Ints, rows)
		return
	}
	k.cells = k.cells[:k.len]
	cells, lows, highs := k.cells[start:][:len(rows)], first.Ints, columns[1].Ints[:len(first.Ints)]
	for i, row := range rows {
		cells[i] = cell{uint64(lows[row]), toCell(highs[row])}
	}
	if long := columns[2]; long.Len > 0 {
		for i, row := range rows {
			if cells[i].isLong() {
				cells[i].Low = k.keep(long.Strings[row])
			}
		}
	}
}

// keep copies a long string, and returns the first word of its cell.
func (k *keyColumn) keep(s string) uint64 {
	last := len(k.blocks) - 1
	if last < 0 || len(k.blocks[last])+len(s) > min(cap(k.blocks[last]), maxBlock) {
		block := budget.Buffer(max(len(s), min(k.blockBytes, maxBlock)))[:0]
		k.blocks, k.blockBytes, last = append(k.blocks, block), k.blockBytes+cap(block), last+1
	}
	offset, length := len(k.blocks[last]), len(s)*vector.Bit(len(s) <= maxBlock)
	k.blocks[last] = append(k.blocks[last], s...)
	return (uint64(last)<<placeBits|uint64(offset))<<placeBits | uint64(length)
}

// export appends the encoded keys of some groups, which last until the column is next used.
func (k *keyColumn) export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	out := &k.exported
	lows := out.low.Reset(vector.Int64Type, len(groups)).Ints[:len(groups)]
	if len(k.nulls) > 0 {
		out.low.Nulls = vector.Pick(out.low.Nulls, k.nulls, groups)
	}
	if !k.isText {
		vector.Pick(lows, k.ints, groups)
		return append(columns, &out.low)
	}
	cells, highs := k.cells, out.high.Reset(vector.Int64Type, len(groups)).Ints[:len(groups)]
	for i, group := range groups {
		c := cells[group]
		lows[i], highs[i] = int64(c.Low), fromCell(c.High)
	}
	out.long.Reset(vector.BinaryType, 0)
	if len(k.blocks) > 0 {
		long := out.long.Reset(vector.BinaryType, len(groups)).Strings
		for i, group := range groups {
			long[i] = ""
			if c := &cells[group]; c.isLong() {
				lows[i], long[i] = 0, k.text(c)
			}
		}
	}
	return append(columns, &out.low, &out.high, &out.long)
}

// values sets v to the integers or strings of the groups from up to to. The strings last until
// the column next changes.
func (k *keyColumn) values(v *vector.Vector, from, to int) *vector.Vector {
	if k.isText {
		strings := v.Reset(vector.BinaryType, to-from).Strings
		for i := range strings {
			strings[i] = k.text(&k.cells[from+i])
		}
	} else {
		copy(v.Reset(vector.Int64Type, to-from).Ints, k.ints[from:to])
	}
	if len(k.nulls) > 0 {
		v.Nulls = append(v.Nulls, k.nulls[from:to]...)
	}
	return v
}

// twoWordValues is values for a key that isTwoWords. It fills v, which has the key's type.
func (k *keyColumn) twoWordValues(v *vector.Vector, from int) *vector.Vector {
	cells := k.cells[from:][:v.Len]
	if len(k.nulls) > 0 {
		v.Nulls = append(v.Nulls, k.nulls[from:][:v.Len]...)
	}
	if v.Type.Kind != vector.UUID {
		copy(v.Wides, vector.Cast[vector.Int128](cells))
		return v
	}
	for i := range cells {
		v.Strings[i] = ""
		if !v.IsNull(i) {
			v.Strings[i] = vector.AsString(vector.Cast[byte](cells[i : i+1]))
		}
	}
	return v
}

// appendUnequal appends the rows that are not the key of their group, some perhaps twice.
func (k *keyColumn) appendUnequal(rows []int32, columns []*vector.Vector, groups []int32) []int32 {
	first := columns[0]
	if k.isText {
		rows = k.appendUnequalTexts(rows, columns, groups)
	} else {
		stored := k.ints
		simd.PrefetchRows(stored, 1, groups)
		for row, key := range first.Ints[:len(groups)] {
			if key != stored[groups[row]] {
				rows = append(rows, int32(row))
			}
		}
	}
	if len(first.Nulls) == 0 && len(k.nulls) == 0 {
		return rows
	}
	for row, group := range groups {
		if (len(first.Nulls) > 0 && first.Nulls[row]) != (len(k.nulls) > 0 && k.nulls[group]) {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

func (k *keyColumn) appendUnequalTexts(rows []int32, columns []*vector.Vector, groups []int32) []int32 {
	k.picked = vector.PickScattered(k.picked, k.cells, groups)
	picked := k.picked
	lows, highs, long := columns[0].Ints[:len(picked)], columns[1].Ints[:len(picked)], columns[2].Strings
	anyLong := columns[2].Len > 0
	if anyLong {
		k.prefetchPicked()
	}
	for row := range picked {
		stored := &picked[row]
		equal := stored.High == toCell(highs[row])
		if equal && anyLong && stored.isLong() {
			equal = k.text(stored) == long[row]
		} else if equal {
			equal = stored.Low == uint64(lows[row])
		}
		if !equal {
			rows = append(rows, int32(row))
		}
	}
	return rows
}

// prefetchPicked loads the long strings that are about to be compared with others.
func (k *keyColumn) prefetchPicked() {
	k.wanted = k.wanted[:0]
	for i := range k.picked {
		if c := &k.picked[i]; c.isLong() {
			k.wanted = append(k.wanted, k.text(c))
		}
	}
	simd.PrefetchStrings(k.wanted)
	clear(k.wanted)
}
