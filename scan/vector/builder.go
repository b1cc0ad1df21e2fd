package vector

import (
	"unsafe"

	"prunefs/scan/budget"
)

// Builder collects rows into a flat vector that owns all its memory.
type Builder struct {
	out      Vector
	children []*Builder
	scratch  Vector

	arena       []byte   // the block that new strings are copied into
	full, spare [][]byte // the other blocks of the largest size, with strings and without
	held        int64    // the size of all blocks
}

// NewBuilder returns an empty builder of vectors of type t.
func NewBuilder(t *Type) *Builder {
	b := &Builder{out: Vector{Type: t}}
	for _, f := range t.Fields {
		child := NewBuilder(f.Type)
		b.children = append(b.children, child)
		b.out.Children = append(b.out.Children, &child.out)
	}
	if t.Kind == List || t.Kind == Map {
		b.out.Offsets = []int32{0}
	}
	return b
}

// Vector returns the rows so far. Later appends extend the same vector.
func (b *Builder) Vector() *Vector { return &b.out }

// Grow makes room for so many more rows, but not for their strings or children.
func (b *Builder) Grow(rows int) {
	switch v := &b.out; v.Type.Storage() {
	case Ints:
		v.Ints = budget.GrowArray(v.Ints, rows)
	case Floats:
		v.Floats = budget.GrowArray(v.Floats, rows)
	case Wides:
		v.Wides = budget.GrowArray(v.Wides, rows)
	case Strings:
		v.Strings = budget.GrowArray(v.Strings, rows)
	}
}

// GrowFor makes room for the rows of src at every depth, but not for their strings.
func (b *Builder) GrowFor(src *Vector) { b.growFor(src, 0, src.Len) }

func (b *Builder) growFor(src *Vector, from, to int) {
	b.Grow(to - from)
	if kind := src.Type.Kind; kind == List || kind == Map {
		b.out.Offsets = budget.GrowArray(b.out.Offsets, to-from)
		from, to = int(src.Offsets[from]), int(src.Offsets[to])
	}
	for i, child := range b.children {
		child.growFor(src.Children[i], from, to)
	}
}

// Reset empties the builder and keeps its arrays and one block of strings, so earlier rows are overwritten.
func (b *Builder) Reset() { b.reset(false) }

// Rewind is Reset that keeps all the blocks, for when as many strings will follow. Size still counts them.
func (b *Builder) Rewind() { b.reset(true) }

func (b *Builder) reset(keepBlocks bool) {
	b.out.Reset(b.out.Type, 0)
	b.out.Offsets = b.out.Offsets[:min(len(b.out.Offsets), 1)]
	if keepBlocks {
		b.full, b.spare = b.full[:0], append(b.spare, b.full...)
	} else {
		b.full, b.spare = nil, nil
	}
	b.arena, b.held = b.arena[:0], int64(cap(b.arena)+largestBlock*len(b.spare))
	for _, child := range b.children {
		child.reset(keepBlocks)
	}
}

// Size returns about how many bytes the builder holds.
func (b *Builder) Size() int64 {
	v := &b.out
	size := b.held + int64(cap(v.Nulls)+4*cap(v.Offsets)+
		8*(cap(v.Ints)+cap(v.Floats))+16*(cap(v.Wides)+cap(v.Strings)))
	for _, child := range b.children {
		size += child.Size()
	}
	return size
}

// AppendValue adds a value of a flat type, or a null of any type.
func (b *Builder) AppendValue(value Value) {
	v := &b.out
	if value.Null {
		value = Value{Null: true}
	}
	if value.Null || len(v.Nulls) > 0 {
		v.Nulls = append(padded(v.Nulls, v.Len), value.Null)
	}
	v.Len++
	switch storage := v.Type.Storage(); {
	case storage == Ints:
		v.Ints = append(v.Ints, value.Int)
	case storage == Floats:
		v.Floats = append(v.Floats, value.Float)
	case storage == Wides:
		v.Wides = append(v.Wides, value.Wide)
	case storage == Strings:
		v.Strings = append(v.Strings, b.own(value.Text))
	case v.Type.Kind == Struct:
		for _, child := range b.children {
			child.AppendValue(value)
		}
	default:
		v.Offsets = append(v.Offsets, v.Offsets[len(v.Offsets)-1])
	}
}

// AppendRows adds the given rows of src.
func (b *Builder) AppendRows(src *Vector, rows []int32) {
	b.Append(new(Vector).Gather(src, rows))
}

// Append adds all the rows of src.
func (b *Builder) Append(src *Vector) {
	v := &b.out
	src = src.Flat(&b.scratch)
	if len(src.Nulls) > 0 || len(v.Nulls) > 0 {
		v.Nulls = padded(append(padded(v.Nulls, v.Len), src.Nulls...), v.Len+src.Len)
	}
	v.Len += src.Len
	switch storage := v.Type.Storage(); {
	case storage == Ints:
		v.Ints = append(v.Ints, src.Ints...)
	case storage == Floats:
		v.Floats = append(v.Floats, src.Floats...)
	case storage == Wides:
		v.Wides = append(v.Wides, src.Wides...)
	case storage == Strings:
		for _, s := range src.Strings {
			v.Strings = append(v.Strings, b.own(s))
		}
	case v.Type.Kind == Struct:
		for i, child := range b.children {
			child.Append(src.Children[i])
		}
	default:
		first, last := src.Offsets[0], src.Offsets[src.Len]
		shift := v.Offsets[len(v.Offsets)-1] - first
		for _, offset := range src.Offsets[1:] {
			v.Offsets = append(v.Offsets, offset+shift)
		}
		for i, child := range b.children {
			child.Append(src.Children[i].Slice(int(first), int(last)))
		}
	}
}

// own copies s into a block shared with its neighbours, which spares an
// allocation per string.
func (b *Builder) own(s string) string {
	if s == "" {
		return ""
	}
	if len(s) > cap(b.arena)-len(b.arena) {
		b.nextBlock(len(s))
	}
	b.arena = append(b.arena, s...)
	return AsString(b.arena[len(b.arena)-len(s):])
}

// largestBlock is the size that blocks grow to. A longer string has one to itself.
const largestBlock = 256 << 10

// nextBlock moves to a block with room for so many bytes.
func (b *Builder) nextBlock(size int) {
	if cap(b.arena) == largestBlock {
		b.full = append(b.full, b.arena[:0])
	}
	if last := len(b.spare) - 1; last >= 0 && size <= largestBlock {
		b.arena, b.spare = b.spare[last], b.spare[:last]
		return
	}
	b.arena = make([]byte, 0, max(size, min(2*cap(b.arena), largestBlock)))
	b.held += int64(cap(b.arena))
}

func padded(nulls []bool, n int) []bool {
	return append(nulls, make([]bool, n-len(nulls))...)
}

// AsString views bytes as a string without copying. They must not change while
// the string is in use.
func AsString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }
