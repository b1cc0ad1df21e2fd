package join

import (
	"context"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// hashTable is the right side of a join. It never changes once loaded.
//
// The row number rows stands for no match. The added columns hold a null there, so an
// outer join gathers it like any other row.
type hashTable struct {
	rows  int32
	keys  []*vector.Vector
	added []*vector.Vector
	next  []int32 // for each row, the following one that has the same keys

	unique bool // no two rows have the same keys
	nested bool // some added column has lists or structs

	// One of these gives the first row of each key. The first two are for a single integer.
	dense   []int32 // by the key's distance from lowest
	lowest  int64
	sparse  map[int64]int32
	encoded map[string]int32
}

// indexBytesPerRow is about the most that a row takes in next and in a map.
const indexBytesPerRow = 48

// load reads a plan of some keys and the added columns, and tells grow the size of its table so far.
func load(ctx context.Context, env *scan.Env, plan scan.Plan, keys int, grow func(int64) error) (*hashTable, error) {
	run := scan.NewRun(env)
	defer run.Close()
	t := &hashTable{}
	var builders []*vector.Builder
	for _, field := range plan.Fields() {
		builders = append(builders, vector.NewBuilder(field.Type))
	}
	add := func(batch *vector.Batch) error {
		rows := int64(t.rows) + int64(batch.Rows)
		size := rows * indexBytesPerRow
		// One row can spell out to any size, so it is measured before it is copied.
		if batch.Rows == 1 && int64(batch.Size()) > env.Budget.Tables.Size() {
			return budget.ErrTableTooLarge
		}
		for i, builder := range builders {
			builder.Append(batch.Columns[i])
			size += builder.Size()
			if i < keys && keys > 1 {
				size += builder.Size() // for its copy in the encoded keys
			}
		}
		if rows >= math.MaxInt32 {
			return budget.ErrTableTooLarge
		}
		t.rows = int32(rows)
		return grow(size)
	}
	for part, err := range plan.Parts(ctx, run, scan.Slices) {
		if err == nil {
			err = part.Produce(ctx, add)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, builder := range builders[:keys] {
		t.keys = append(t.keys, builder.Vector())
	}
	for _, builder := range builders[keys:] {
		builder.AppendValue(vector.Value{Null: true})
		t.added = append(t.added, builder.Vector())
		t.nested = t.nested || builder.Vector().Type.Storage() == vector.Nested
	}
	t.index()
	return t, nil
}

// index links the rows of each key. It goes backwards, so that they come out in order.
func (t *hashTable) index() {
	t.next, t.unique = slices.Repeat([]int32{t.rows}, int(t.rows)+1), true
	replace := t.newIndex()
	for row := t.rows - 1; row >= 0; row-- {
		if !hasNull(t.keys, int(row)) {
			t.next[row] = replace(row)
			t.unique = t.unique && t.next[row] == t.rows
		}
	}
}

// newIndex makes the kind of index that suits the keys. It returns a function that makes a
// row the first of its key, and returns the row that was.
func (t *hashTable) newIndex() (replace func(row int32) int32) {
	if len(t.keys) > 1 || t.keys[0].Type.Storage() != vector.Ints {
		var reader keyReader
		t.encoded = make(map[string]int32, t.rows)
		return func(row int32) int32 {
			key := reader.encode(t.keys, int(row))
			if !isText(t.keys) {
				key = strings.Clone(key) // the reader will reuse its bytes
			}
			return exchange(t.encoded, key, row, t.rows)
		}
	}
	ints := t.keys[0].Ints
	if len(ints) > 0 {
		const slotsPerRow = indexBytesPerRow/4 - 1
		t.lowest = slices.Min(ints)
		if span := uint64(slices.Max(ints) - t.lowest); span < slotsPerRow*uint64(t.rows) {
			t.dense = slices.Repeat([]int32{t.rows}, int(span)+1)
			return func(row int32) (first int32) {
				slot := &t.dense[ints[row]-t.lowest]
				first, *slot = *slot, row
				return first
			}
		}
	}
	t.sparse = make(map[int64]int32, t.rows)
	return func(row int32) int32 { return exchange(t.sparse, ints[row], row, t.rows) }
}

func exchange[K comparable](index map[K]int32, key K, row, none int32) int32 {
	first := lookUp(index, key, none)
	index[key] = row
	return first
}

func lookUp[K comparable](index map[K]int32, key K, none int32) int32 {
	if row, ok := index[key]; ok {
		return row
	}
	return none
}

// find returns, in the memory of dst, the first row that matches each row of some flat keys.
func (t *hashTable) find(dst []int32, keys []*vector.Vector, reader *keyReader) []int32 {
	dst = vector.Resize(dst, keys[0].Len)
	switch {
	case t.dense != nil:
		for i, key := range keys[0].Ints[:len(dst)] {
			dst[i] = t.rows
			if slot := uint64(key - t.lowest); slot < uint64(len(t.dense)) {
				dst[i] = t.dense[slot]
			}
		}
	case t.sparse != nil:
		for i, key := range keys[0].Ints[:len(dst)] {
			dst[i] = lookUp(t.sparse, key, t.rows)
		}
	default:
		for i := range dst {
			dst[i] = lookUp(t.encoded, reader.encode(keys, i), t.rows)
		}
	}
	for _, key := range keys {
		for i, null := range key.Nulls {
			if null {
				dst[i] = t.rows
			}
		}
	}
	return dst
}

func (t *hashTable) weigh(row int32) int {
	if !t.nested {
		return 0
	}
	return weigh(t.added, row, row+1)
}

func hasNull(keys []*vector.Vector, row int) bool {
	return slices.ContainsFunc(keys, func(key *vector.Vector) bool { return key.IsNull(row) })
}

func isText(keys []*vector.Vector) bool {
	return len(keys) == 1 && keys[0].Type.Storage() == vector.Strings
}

// keyReader holds the scratch memory for reading keys, for one goroutine.
type keyReader struct {
	scratch []vector.Vector
	vectors []*vector.Vector
	bytes   []byte
}

// flat returns the keys without their dictionaries.
func (r *keyReader) flat(keys []*vector.Vector) []*vector.Vector {
	r.scratch, r.vectors = vector.Resize(r.scratch, len(keys)), r.vectors[:0]
	for i, key := range keys {
		r.vectors = append(r.vectors, key.Flat(&r.scratch[i]))
	}
	return r.vectors
}

// encode returns text that is equal just for equal keys, and is good until the next call.
func (r *keyReader) encode(keys []*vector.Vector, row int) string {
	if isText(keys) {
		return keys[0].Strings[row]
	}
	b := r.bytes[:0]
	for _, key := range keys {
		switch key.Type.Storage() {
		case vector.Ints:
			b = binary.LittleEndian.AppendUint64(b, uint64(key.Ints[row]))
		case vector.Floats:
			b = binary.LittleEndian.AppendUint64(b, canonicalBits(key.Floats[row]))
		case vector.Wides:
			b = binary.LittleEndian.AppendUint64(b, uint64(key.Wides[row].Hi))
			b = binary.LittleEndian.AppendUint64(b, key.Wides[row].Lo)
		default:
			b = append(binary.AppendUvarint(b, uint64(len(key.Strings[row]))), key.Strings[row]...)
		}
	}
	r.bytes = b
	return vector.AsString(b)
}

// canonicalBits makes -0.0 equal to 0.0, and each NaN to every other, as they are in SQL.
func canonicalBits(f float64) uint64 {
	switch {
	case f == 0:
		return 0
	case math.IsNaN(f):
		return math.Float64bits(math.NaN())
	}
	return math.Float64bits(f)
}
