package aggregate

import (
	"encoding/binary"
	"slices"
	"strings"

	"prunefs/scan/aggregate/hashagg"
	"prunefs/scan/budget"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// valueLog keeps every value that is not null, for the functions that need them all. Values are
// appended as they come, each with its group, and are put together only when they are read.
//
// They are stored as integers or as strings, either of which sort as the function needs.
type valueLog struct {
	withPositions bool // each text follows its row's position, and so sorts by that

	groupCount int
	values     *vector.Builder
	// Added values have an entry of groups each. Merged ones come in runs, which have an
	// entry and a length each. A table does one or the other until it is emptied.
	groups, lengths []int32
	spilled         map[int]spilledValues // by group

	// The values of group g are those of sorted from starts[g] to starts[g+1]. Adding empties starts.
	sorted vector.Vector
	starts []int32

	encoder                 sortkey.Encoder
	flat, encoded, picked   vector.Vector
	exported, exportedItems vector.Vector
	rows                    []int32
	text                    []byte
}

type spilledValues struct {
	count  int64
	pieces []hashagg.Saved
}

func newValueLog(t *vector.Type, withPositions bool) *valueLog {
	stored := vector.BinaryType
	if storage := t.Storage(); storage == vector.Ints || storage == vector.Floats {
		stored = vector.Int64Type
	}
	l := &valueLog{withPositions: withPositions, values: vector.NewBuilder(stored)}
	l.exported.Type = &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: stored}}}
	l.exported.Children = []*vector.Vector{&l.exportedItems}
	return l
}

func (l *valueLog) Resize(groups int) {
	if groups == 0 {
		l.values.Reset()
		l.groups, l.lengths, l.spilled = l.groups[:0], l.lengths[:0], nil
	}
	l.groupCount, l.starts = groups, l.starts[:0]
}

// Size includes what reading the values will need.
func (l *valueLog) Size() int64 {
	v := l.values.Vector()
	sorted := 8*len(v.Ints) + 16*len(v.Strings)
	return l.values.Size() + int64(4*(cap(l.groups)+cap(l.lengths)+l.groupCount)+sorted)
}

func (l *valueLog) addEach(groups []int32, in arguments) {
	v := in.first.Flat(&l.flat)
	values := l.encode(v, in.position)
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
	l.groups = append(budget.GrowArray(l.groups, len(groups)), groups...)
}

func (l *valueLog) encode(v *vector.Vector, position int64) *vector.Vector {
	if v.Type.Storage() == vector.Ints {
		l.encoded = vector.Vector{Type: vector.Int64Type, Len: v.Len, Ints: v.Ints}
		return &l.encoded
	}
	out := l.encoded.Reset(l.values.Vector().Type, v.Len)
	switch storage := v.Type.Storage(); {
	case storage == vector.Floats:
		for i, f := range v.Floats {
			out.Ints[i] = sortkey.FloatRank(f)
		}
	case l.withPositions:
		l.text = l.text[:0]
		for i, s := range v.Strings {
			l.text = append(binary.BigEndian.AppendUint64(l.text, uint64(position)+uint64(i)), s...)
			out.Strings[i] = vector.AsString(l.text[len(l.text)-len(s)-positionBytes:])
		}
	default:
		copy(out.Strings, l.encoder.EncodeColumn(v))
	}
	return out
}

// inMemory returns a group's integers or its strings. The caller may reorder them.
func (l *valueLog) inMemory(group int) (ints []int64, texts []string) {
	v := l.values.Vector()
	if l.groupCount == 1 {
		return v.Ints, v.Strings
	}
	if len(l.starts) == 0 {
		l.starts = resized(l.starts, l.groupCount+2)
		l.sorted.Ints = sortByGroup(l, l.sorted.Ints, v.Ints)
		l.sorted.Strings = sortByGroup(l, l.sorted.Strings, v.Strings)
	}
	from, to := l.starts[group], l.starts[group+1]
	if v.Type.Storage() == vector.Ints {
		return l.sorted.Ints[from:to], nil
	}
	return nil, l.sorted.Strings[from:to]
}

// sortByGroup is a counting sort that fills in l.starts. Each group's count begins two places on,
// becomes its start one place on, and is then moved along to its end, which is the next group's start.
func sortByGroup[T any](l *valueLog, sorted, values []T) []T {
	if len(values) == 0 {
		return sorted[:0]
	}
	sorted = budget.GrowArray(sorted[:0], len(values))[:len(values)]
	starts, inRuns := l.starts, len(l.lengths) > 0
	for i, group := range l.groups {
		if inRuns {
			starts[group+2] += l.lengths[i]
		} else {
			starts[group+2]++
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	if inRuns {
		for i, length := range l.lengths {
			next := &starts[l.groups[i]+1]
			copy(sorted[*next:], values[:length])
			*next, values = *next+length, values[length:]
		}
		return sorted
	}
	for i, group := range l.groups {
		sorted[starts[group+1]] = values[i]
		starts[group+1]++
	}
	return sorted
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
	l.groups = append(l.groups, groups...)
	for i := range groups {
		l.lengths = append(l.lengths, offsets[i+1]-offsets[i])
	}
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
	for group := range l.groupCount { // of which there are few, or the table would be divided instead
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
	l.groups, l.lengths, l.starts = nil, nil, nil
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

// joined returns a group's texts in the order of their rows.
func (l *valueLog) joined(group int, separator string) string {
	_, texts := l.inMemory(group)
	texts = slices.Clone(texts)
	slices.Sort(texts)
	for i, text := range texts {
		texts[i] = text[positionBytes:]
	}
	return strings.Join(texts, separator)
}
