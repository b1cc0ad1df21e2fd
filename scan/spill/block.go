package spill

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unsafe"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// A block is its columns one after the other. It is read only by the process that
// wrote it, so it is in the machine's byte order and is not checked.
//
//	column   = rows, null flags (a count and the bytes), values
//	integers = the least, a width of 0 to 6 bytes, each one's excess over the least;
//	           or 0, a width of 8, and the integers as they are
//	wides    = their low halves as integers, then how far each high half is from its low half's sign
//	strings  = their lengths as integers, then their bytes
//	lists    = their offsets as integers, then a column for each child

// Packer turns columns into blocks.
type Packer struct {
	flat vector.Vector
	ints []int64
}

// Pack appends a block of the columns to dst.
func (p *Packer) Pack(dst []byte, columns ...*vector.Vector) []byte {
	for _, column := range columns {
		dst = p.packColumn(dst, column.Flat(&p.flat))
	}
	return dst
}

func (p *Packer) packColumn(dst []byte, v *vector.Vector) []byte {
	dst = binary.AppendUvarint(dst, uint64(v.Len))
	if bytes.IndexByte(Bytes(v.Nulls), 1) >= 0 {
		dst = append(binary.AppendUvarint(dst, uint64(v.Len)), Bytes(v.Nulls)...)
	} else {
		dst = append(dst, 0)
	}
	switch storage := v.Type.Storage(); {
	case storage == vector.Ints:
		return packInts(dst, v.Ints)
	case storage == vector.Floats:
		return append(dst, Bytes(v.Floats)...)
	case storage == vector.Wides:
		return p.packWides(dst, v.Wides)
	case storage == vector.Strings:
		return p.packStrings(dst, v.Strings)
	case v.Type.Kind == vector.Struct:
		return p.Pack(dst, v.Children...)
	}
	first, last := v.Offsets[0], v.Offsets[v.Len]
	p.ints = vector.Resize(p.ints, v.Len+1)
	for i, offset := range v.Offsets[:v.Len+1] {
		p.ints[i] = int64(offset - first)
	}
	dst = packInts(dst, p.ints)
	for _, child := range v.Children {
		dst = p.Pack(dst, child.Slice(int(first), int(last)))
	}
	return dst
}

// packWides takes no room for the high halves of numbers that fit in a word, as most sums do.
func (p *Packer) packWides(dst []byte, values []vector.Int128) []byte {
	p.ints = vector.Resize(p.ints, 2*len(values))
	lows, highs := p.ints[:len(values)], p.ints[len(values):][:len(values)]
	for i, n := range values {
		lows[i], highs[i] = int64(n.Lo), n.Hi-int64(n.Lo)>>63
	}
	return packInts(packInts(dst, lows), highs)
}

func (p *Packer) packStrings(dst []byte, values []string) []byte {
	p.ints = vector.Resize(p.ints, len(values))
	for i, s := range values {
		p.ints[i] = int64(len(s))
	}
	simd.PrefetchStrings(values)
	dst = packInts(dst, p.ints)
	for _, s := range values {
		dst = append(dst, s...)
	}
	return dst
}

func packInts(dst []byte, values []int64) []byte {
	var least, most int64
	if len(values) > 0 {
		least, most = simd.Range(values)
	}
	width := (bits.Len64(uint64(most-least)) + 7) / 8
	if width >= wordSize-1 {
		return append(append(dst, 0, wordSize), Bytes(values)...)
	}
	dst = append(binary.AppendVarint(dst, least), byte(width))
	if width == 0 {
		return dst
	}
	// Each value is written as a whole word, whose spare bytes the next overwrites.
	at, end := len(dst), len(dst)+width*len(values)+wordSize
	dst = slices.Grow(dst, end-at)[:end]
	for _, n := range values {
		binary.LittleEndian.PutUint64(dst[at:at+wordSize], uint64(n-least))
		at += width
	}
	return dst
}

const wordSize = 8

// Bytes views the memory of values that hold no pointers.
func Bytes[T any](values []T) []byte {
	var one T
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(one)))
}

// Block is an unpacked block. Its columns are flat at every depth, and last until
// it is loaded again.
type Block struct {
	Columns []*vector.Vector

	read []byte // the bytes behind its strings, if they came from disk
	rest []byte
	ints []int64
}

// Load unpacks a block of columns of the given types.
func (b *Block) Load(store *Store, chunk Chunk, types []*vector.Type) error {
	data, err := store.Get(chunk, &b.read)
	if err != nil {
		return err
	}
	b.rest, b.Columns = data, vectors(b.Columns, len(types))
	for i, t := range types {
		b.unpack(b.Columns[i], t)
	}
	return nil
}

func vectors(reused []*vector.Vector, n int) []*vector.Vector {
	for len(reused) < n {
		reused = append(reused, new(vector.Vector))
	}
	return reused[:n]
}

func (b *Block) unpack(v *vector.Vector, t *vector.Type) {
	v.Reset(t, b.count())
	v.Nulls = vector.Resize(v.Nulls, b.count())
	b.fill(Bytes(v.Nulls))
	switch t.Storage() {
	case vector.Ints:
		b.unpackInts(v.Ints)
	case vector.Floats:
		b.fill(Bytes(v.Floats))
	case vector.Wides:
		b.unpackWides(v.Wides)
	case vector.Strings:
		b.unpackStrings(v.Strings)
	case vector.Nested:
		b.unpackNested(v)
	}
}

func (b *Block) unpackWides(values []vector.Int128) {
	b.ints = vector.Resize(b.ints, 2*len(values))
	lows, highs := b.ints[:len(values)], b.ints[len(values):][:len(values)]
	b.unpackInts(lows)
	b.unpackInts(highs)
	for i, low := range lows {
		values[i] = vector.Int128{Lo: uint64(low), Hi: highs[i] + low>>63}
	}
}

func (b *Block) unpackStrings(values []string) {
	b.ints = vector.Resize(b.ints, len(values))
	b.unpackInts(b.ints)
	text, at := vector.AsString(b.rest), int64(0)
	for i, length := range b.ints {
		values[i] = text[at : at+length]
		at += length
	}
	b.rest = b.rest[at:]
}

func (b *Block) unpackNested(v *vector.Vector) {
	if v.Type.Kind != vector.Struct {
		b.ints = vector.Resize(b.ints, v.Len+1)
		b.unpackInts(b.ints)
		v.Offsets = vector.Resize(v.Offsets, v.Len+1)
		for i, offset := range b.ints {
			v.Offsets[i] = int32(offset)
		}
	}
	v.Children = vectors(v.Children, len(v.Type.Fields))
	for i, field := range v.Type.Fields {
		b.unpack(v.Children[i], field.Type)
	}
}

func (b *Block) unpackInts(values []int64) {
	least, size := binary.Varint(b.rest)
	width, packed := int(b.rest[size]), b.rest[size+1:]
	b.rest = packed
	switch width {
	case 0:
		vector.Fill(values, least)
		return
	case wordSize:
		b.fill(Bytes(values))
		return
	}
	mask, at := uint64(1)<<(8*width)-1, 0
	for i := range values {
		values[i] = least + int64(binary.LittleEndian.Uint64(packed[at:at+wordSize])&mask)
		at += width
	}
	b.rest = packed[at+wordSize:]
}

func (b *Block) count() int {
	n, size := binary.Uvarint(b.rest)
	b.rest = b.rest[size:]
	return int(n)
}

func (b *Block) fill(dst []byte) { b.rest = b.rest[copy(dst, b.rest):] }
