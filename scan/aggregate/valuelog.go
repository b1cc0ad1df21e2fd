package aggregate

import (
	"slices"

	"prunefs/scan/aggregate/hashagg"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// valueLog keeps every value that is not null, for the quantiles. They are stored as integers or as
// strings, either of which sort as the values do.
type valueLog struct {
	index   logIndex
	values  *vector.Builder
	sorted  vector.Vector
	spilled map[int]spilledValues // by group

	encoder                 sortkey.Encoder
	flat, encoded, picked   vector.Vector
	exported, exportedItems vector.Vector
	rows                    []int32
}

type spilledValues struct {
	count  int64
	pieces []hashagg.Saved
}

func newValueLog(t *vector.Type) *valueLog {
	stored := vector.BinaryType
	if storage := t.Storage(); storage == vector.Ints || storage == vector.Floats {
		stored = vector.Int64Type
	}
	l := &valueLog{values: vector.NewBuilder(stored)}
	l.exported.Type = &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: stored}}}
	l.exported.Children = []*vector.Vector{&l.exportedItems}
	return l
}

func (l *valueLog) Resize(groups int) {
	if l.index.resize(groups); groups == 0 {
		l.values.Reset()
		l.spilled = nil
	}
}

// Size includes what reading the values will need.
func (l *valueLog) Size() int64 {
	v := l.values.Vector()
	return l.values.Size() + l.index.size() + int64(8*len(v.Ints)+16*len(v.Strings))
}

func (l *valueLog) addEach(groups []int32, in arguments) {
	v := in.first.Flat(&l.flat)
	values := l.encode(v)
	if firstNull(v) >= 0 {
		l.rows = vector.Resize(l.rows, len(v.Nulls))
		known := 0
		for row, null := range v.Nulls {
			l.rows[known] = int32(row)
			known += vector.Bit(!null)
		}
		values = l.picked.Gather(values, l.rows[:known])
		groups = vector.Pick(l.rows, groups, l.rows[:known])
	}
	l.values.Grow(values.Len)
	l.values.Append(values)
	l.index.add(groups)
}

func (l *valueLog) encode(v *vector.Vector) *vector.Vector {
	if v.Type.Storage() == vector.Ints {
		l.encoded = vector.Vector{Type: vector.Int64Type, Len: v.Len, Ints: v.Ints}
		return &l.encoded
	}
	out := l.encoded.Reset(l.values.Vector().Type, v.Len)
	if v.Type.Storage() != vector.Floats {
		copy(out.Strings, l.encoder.EncodeColumn(v))
		return out
	}
	for i, f := range v.Floats {
		out.Ints[i] = sortkey.FloatRank(f)
	}
	return out
}

// inMemory returns a group's integers or its strings. The caller may reorder them.
func (l *valueLog) inMemory(group int) (ints []int64, texts []string) {
	v := l.values.Vector()
	return entriesOf(&l.index, group, v.Ints, &l.sorted.Ints), entriesOf(&l.index, group, v.Strings, &l.sorted.Strings)
}

// Export gives a list of values for each group.
func (l *valueLog) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	v, items := &l.exported, l.exportedItems.Reset(l.values.Vector().Type, 0)
	v.Len, v.Offsets = len(groups), append(v.Offsets[:0], 0)
	for _, group := range groups {
		ints, texts := l.inMemory(int(group))
		items.Ints, items.Strings = append(items.Ints, ints...), append(items.Strings, texts...)
		items.Len += len(ints) + len(texts)
		v.Offsets = append(v.Offsets, int32(items.Len))
	}
	return append(columns, v)
}

func (l *valueLog) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	offsets, values := columns[0].Offsets, columns[0].Children[0]
	l.values.Grow(values.Len)
	l.values.Append(values)
	l.index.addRuns(groups, offsets)
	return columns[1:]
}

// Spill moves integers out of memory, where eachPiece still finds them. Strings stay.
func (l *valueLog) Spill(save func([]byte) (hashagg.Saved, error)) error {
	const pieceValues = spill.ChunkSize / 8
	t := l.values.Vector().Type
	if t.Storage() != vector.Ints {
		return nil
	}
	if l.spilled == nil {
		l.spilled = map[int]spilledValues{}
	}
	for group := range l.index.groupCount { // of which there are few, or the table would be divided instead
		values, _ := l.inMemory(group)
		for piece := range slices.Chunk(values, pieceValues) {
			saved, err := save(spill.Bytes(piece))
			if err != nil {
				return err
			}
			before := l.spilled[group]
			l.spilled[group] = spilledValues{before.count + int64(len(piece)), append(before.pieces, saved)}
		}
	}
	l.values, l.sorted = vector.NewBuilder(t), vector.Vector{}
	l.index = logIndex{groupCount: l.index.groupCount}
	return nil
}

// eachPiece lends visit all of a group's integers, some at a time.
func (l *valueLog) eachPiece(group int, visit func([]int64)) error {
	for _, load := range l.spilled[group].pieces {
		data, err := load()
		if err != nil {
			return err
		}
		visit(vector.Cast[int64](data))
	}
	values, _ := l.inMemory(group)
	visit(values)
	return nil
}
