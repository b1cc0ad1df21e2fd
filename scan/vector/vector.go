package vector

import (
	"slices"

	"prunefs/scan/simd"
)

// BatchRows is the most rows in a batch: few enough that a handful of columns
// stay in the processor's cache, and enough that per-batch costs vanish.
const BatchRows = 4096

// Batch is a run of rows, by column. Every row counts: filters are applied before
// a batch is handed on. It may have no columns, and still has its Rows.
type Batch struct {
	Rows    int
	Columns []*Vector
}

// Vector is a column of Len values.
//
// If Dict is set, row i is row Codes[i] of Dict and no other slice is in use.
// Dict is flat, never nested, and never changes, so results for its entries may
// be kept for as long as the same pointer comes back. Its contents, like a
// batch's, may be read only while a batch that refers to it is lent.
//
// Otherwise the slice for the type's Storage holds the values, and that of a null
// row is zero. The children of a struct have one row for each of its rows, null
// where it is null. Row i of a list or map is rows Offsets[i] up to Offsets[i+1]
// of the children. Children may be dictionary-coded.
type Vector struct {
	Type *Type
	Len  int

	Dict  *Vector
	Codes []int32

	Nulls    []bool // empty if no row is null
	Ints     []int64
	Floats   []float64
	Wides    []Int128
	Strings  []string
	Offsets  []int32
	Children []*Vector

	Arena []byte // empty, with room for the bytes of Strings; whoever fills those in may reuse it each time
}

// Of returns a flat vector of the given values of a flat type.
func Of(t *Type, values ...Value) *Vector {
	b := NewBuilder(t)
	for _, value := range values {
		b.AppendValue(value)
	}
	return b.Vector()
}

var zeroCodes = make([]int32, BatchRows)

// Repeat returns a vector of n rows that all equal the first row of the flat
// vector dict.
func Repeat(dict *Vector, n int) *Vector {
	if dict.Type.Storage() == Nested {
		return new(Vector).Gather(dict, make([]int32, n))
	}
	codes := zeroCodes
	if n > len(codes) {
		codes = make([]int32, n)
	}
	return &Vector{Type: dict.Type, Len: n, Dict: dict, Codes: codes[:n:n]}
}

// Resolve returns the flat vector and the position in it that hold row i.
func (v *Vector) Resolve(i int) (*Vector, int) {
	if v.Dict != nil {
		return v.Dict, int(v.Codes[i])
	}
	return v, i
}

// IsNull reports whether row i is null.
func (v *Vector) IsNull(i int) bool {
	v, i = v.Resolve(i)
	return len(v.Nulls) > 0 && v.Nulls[i]
}

// Value returns row i of a vector of a flat type. Its Text is lent like the vector.
func (v *Vector) Value(i int) Value {
	if v.IsNull(i) {
		return Value{Null: true}
	}
	v, i = v.Resolve(i)
	switch v.Type.Storage() {
	case Floats:
		return Value{Float: v.Floats[i]}
	case Wides:
		return Value{Wide: v.Wides[i]}
	case Strings:
		return Value{Text: v.Strings[i]}
	default:
		return Value{Int: v.Ints[i]}
	}
}

// Reset makes v a flat vector of n non-null rows of type t, reusing its memory.
// The values are left for the caller to fill in.
func (v *Vector) Reset(t *Type, n int) *Vector {
	v.Type, v.Len, v.Dict, v.Nulls = t, n, nil, v.Nulls[:0]
	switch t.Storage() {
	case Ints:
		v.Ints = Resize(v.Ints, n)
	case Floats:
		v.Floats = Resize(v.Floats, n)
	case Wides:
		v.Wides = Resize(v.Wides, n)
	case Strings:
		v.Strings = Resize(v.Strings, n)
	}
	return v
}

// Gather sets v to the given rows of src and returns it. A dictionary stays a
// dictionary, and strings still point at the bytes of src. v must not be src.
func (v *Vector) Gather(src *Vector, rows []int32) *Vector {
	if src.Dict != nil {
		v.Type, v.Len, v.Dict, v.Nulls = src.Type, len(rows), src.Dict, v.Nulls[:0]
		v.Codes = PickScattered(v.Codes, src.Codes, rows)
		return v
	}
	v.Reset(src.Type, len(rows))
	if len(src.Nulls) > 0 {
		v.Nulls = Pick(v.Nulls, src.Nulls, rows)
	}
	switch src.Type.Storage() {
	case Ints:
		PickScattered(v.Ints, src.Ints, rows)
	case Floats:
		PickScattered(v.Floats, src.Floats, rows)
	case Wides:
		PickScattered(v.Wides, src.Wides, rows)
	case Strings:
		PickScattered(v.Strings, src.Strings, rows)
	case Nested:
		v.gatherChildren(src, rows)
	}
	return v
}

func (v *Vector) gatherChildren(src *Vector, rows []int32) {
	if src.Type.Kind != Struct {
		elements := v.Codes[:0] // a list has no other use for that memory
		v.Offsets = append(v.Offsets[:0], 0)
		for _, row := range rows {
			for e := src.Offsets[row]; e < src.Offsets[row+1]; e++ {
				elements = append(elements, e)
			}
			v.Offsets = append(v.Offsets, int32(len(elements)))
		}
		rows, v.Codes = elements, elements[:0]
	}
	v.Children = resizeChildren(v.Children, len(src.Children))
	for i, child := range src.Children {
		v.Children[i].Gather(child, rows)
	}
}

// resizeChildren returns n vectors to overwrite, which are the given ones as far as those go.
func resizeChildren(children []*Vector, n int) []*Vector {
	children = Resize(children, n)
	for i, child := range children {
		if child == nil {
			children[i] = new(Vector)
		}
	}
	return children
}

// Flat returns v without a dictionary at its top level, using scratch if needed.
func (v *Vector) Flat(scratch *Vector) *Vector {
	if v.Dict == nil {
		return v
	}
	return scratch.Gather(v.Dict, v.Codes)
}

// Slice returns rows from up to to of v, sharing its memory.
func (v *Vector) Slice(from, to int) *Vector {
	// Setting a field makes the first touch a write. Fresh memory that is read first takes two page faults.
	return v.SliceInto(&Vector{Len: to - from}, from, to)
}

// SliceInto is Slice with a place for the result: a Vector with no Type, or an earlier result that
// is no longer needed and is not v.
func (v *Vector) SliceInto(out *Vector, from, to int) *Vector {
	var fields []*Vector
	if out.Type != nil && out.Type.Kind == Struct { // a list shares its children
		fields = out.Children
	}
	*out = Vector{Type: v.Type, Len: to - from, Dict: v.Dict}
	if v.Dict != nil {
		out.Codes = v.Codes[from:to]
		return out
	}
	if len(v.Nulls) > 0 {
		out.Nulls = v.Nulls[from:to]
	}
	switch storage := v.Type.Storage(); {
	case storage == Ints:
		out.Ints = v.Ints[from:to]
	case storage == Floats:
		out.Floats = v.Floats[from:to]
	case storage == Wides:
		out.Wides = v.Wides[from:to]
	case storage == Strings:
		out.Strings = v.Strings[from:to]
	case v.Type.Kind == Struct:
		out.Children = resizeChildren(fields, len(v.Children))
		for i, child := range v.Children {
			child.SliceInto(out.Children[i], from, to)
		}
	default:
		out.Offsets, out.Children = v.Offsets[from:to+1], v.Children
	}
	return out
}

// Slice returns rows from up to to of b, sharing its memory.
func (b *Batch) Slice(from, to int) *Batch {
	out := &Batch{Rows: to - from, Columns: make([]*Vector, len(b.Columns))}
	for i, column := range b.Columns {
		out.Columns[i] = column.Slice(from, to)
	}
	return out
}

// Resize returns s with length n and unspecified contents, reusing its memory.
func Resize[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// Pick returns the given rows of src, in the memory of dst. If rows ascend, dst
// may be src.
func Pick[T any, Row int32 | int](dst, src []T, rows []Row) []T {
	dst = Resize(dst, len(rows))[:len(rows)]
	i := 0
	for ; i < len(rows)-3; i += 4 { // the loop's own steps would cost as much as one row
		dst[i], dst[i+1], dst[i+2], dst[i+3] = src[rows[i]], src[rows[i+1]], src[rows[i+2]], src[rows[i+3]]
	}
	for ; i < len(rows); i++ {
		dst[i] = src[rows[i]]
	}
	return dst
}

// PickScattered is Pick from a src that may be far larger than the processor's cache.
func PickScattered[T any](dst, src []T, rows []int32) []T {
	simd.PrefetchRows(src, 1, rows)
	return Pick(dst, src, rows)
}

// Fill sets all of dst. It doubles what it has written, since copying is faster than a
// loop of stores.
func Fill[T any](dst []T, value T) {
	const seed = 16
	for i := range dst[:min(len(dst), seed)] {
		dst[i] = value
	}
	for done := seed; done < len(dst); done *= 2 {
		copy(dst[done:], dst[:done])
	}
}

// Bit returns 1 for true and 0 for false. It compiles to code with no branch to mispredict.
func Bit(b bool) int {
	if b {
		return 1
	}
	return 0
}
