package aggregate

import (
	"cmp"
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
	groups     []int32
	spilled    []spilledValues

	// The values of group g are those numbered order[starts[g]:starts[g+1]]. Adding empties starts.
	order, starts []int32

	encoder               sortkey.Encoder
	flat, encoded, picked vector.Vector
	exported              vector.Vector
	rows                  []int32
	text                  []byte
}

type spilledValues struct{ groups, values hashagg.Saved }

func newValueLog(t *vector.Type, withPositions bool) *valueLog {
	stored := vector.BinaryType
	if storage := t.Storage(); storage == vector.Ints || storage == vector.Floats {
		stored = vector.Int64Type
	}
	l := &valueLog{withPositions: withPositions, values: vector.NewBuilder(stored)}
	l.exported.Type = &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: stored}}}
	l.exported.Children = []*vector.Vector{&l.picked}
	return l
}

func (l *valueLog) Resize(groups int) {
	if groups == 0 {
		l.values.Reset()
		l.groups, l.spilled = l.groups[:0], nil
	}
	l.groupCount, l.starts = groups, l.starts[:0]
}

// Size includes what reading the values will need.
func (l *valueLog) Size() int64 {
	return l.values.Size() + int64(4*cap(l.groups)+12*len(l.groups)+4*l.groupCount)
}

func (l *valueLog) addEach(groups []int32, in arguments) {
	v := in.first.Flat(&l.flat)
	values := l.encode(v, in.position)
	if firstNull(v) >= 0 {
		l.rows = l.rows[:0]
		for row, null := range v.Nulls {
			if !null {
				l.rows = append(l.rows, int32(row))
			}
		}
		values = l.picked.Gather(values, l.rows)
		groups = vector.Pick(l.rows, groups, l.rows)
	}
	l.makeRoom(values.Len)
	l.values.Append(values)
	l.groups = append(l.groups, groups...)
}

func (l *valueLog) makeRoom(more int) {
	l.groups = budget.GrowArray(l.groups, more)
	if v := l.values.Vector(); v.Type.Storage() == vector.Ints {
		v.Ints = budget.GrowArray(v.Ints, more)
	}
}

func (l *valueLog) encode(v *vector.Vector, position int64) *vector.Vector {
	out := l.encoded.Reset(l.values.Vector().Type, v.Len)
	switch storage := v.Type.Storage(); {
	case storage == vector.Ints:
		copy(out.Ints, v.Ints)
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

// rowsOf returns the numbers of a group's values in memory.
func (l *valueLog) rowsOf(group int32) []int32 {
	if len(l.starts) == 0 {
		l.sortByGroup()
	}
	return l.order[l.starts[group]:l.starts[group+1]]
}

// sortByGroup is a counting sort. Each group's count begins two places on, becomes its start
// one place on, and is then moved along to its end, which is the next group's start.
func (l *valueLog) sortByGroup() {
	l.starts, l.order = resized(l.starts, l.groupCount+2), vector.Resize(l.order, len(l.groups))
	starts, order := l.starts, l.order
	for _, group := range l.groups {
		starts[group+2]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	for row, group := range l.groups {
		order[starts[group+1]] = int32(row)
		starts[group+1]++
	}
}

// inMemory returns a copy of a group's values, lent until the next call.
func (l *valueLog) inMemory(group int) *vector.Vector {
	return l.picked.Gather(l.values.Vector(), l.rowsOf(int32(group)))
}

// Export gives a list of values for each group.
func (l *valueLog) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	v := &l.exported
	v.Len, v.Offsets, l.rows = len(groups), append(v.Offsets[:0], 0), l.rows[:0]
	for _, group := range groups {
		l.rows = append(l.rows, l.rowsOf(group)...)
		v.Offsets = append(v.Offsets, int32(len(l.rows)))
	}
	l.picked.Gather(l.values.Vector(), l.rows)
	return append(columns, v)
}

func (l *valueLog) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	offsets, values := columns[0].Offsets, columns[0].Children[0]
	l.makeRoom(values.Len)
	l.values.Append(values)
	start := len(l.groups)
	l.groups = l.groups[:start+values.Len]
	for i, group := range groups {
		vector.Fill(l.groups[start:][offsets[i]:offsets[i+1]], group)
	}
	return columns[1:]
}

// Spill moves integers out of memory, where eachPiece still finds them. Strings stay.
func (l *valueLog) Spill(save func([]byte) (hashagg.Saved, error)) error {
	const pieceValues = spill.ChunkSize / 8
	v := l.values.Vector()
	if v.Type.Storage() != vector.Ints {
		return nil
	}
	for from := 0; from < v.Len; from += pieceValues {
		to := min(from+pieceValues, v.Len)
		groups, groupsErr := save(spill.Bytes(l.groups[from:to]))
		values, err := save(spill.Bytes(v.Ints[from:to]))
		if err := cmp.Or(groupsErr, err); err != nil {
			return err
		}
		l.spilled = append(l.spilled, spilledValues{groups, values})
	}
	l.values, l.groups, l.order, l.starts = vector.NewBuilder(v.Type), nil, nil, nil
	return nil
}

// eachPiece lends visit all of a group's integers, some at a time.
func (l *valueLog) eachPiece(group int, visit func([]int64)) error {
	var groups []int32
	var values []int64
	for _, piece := range l.spilled {
		data, err := piece.groups()
		if err != nil {
			return err
		}
		groups, values = vector.Resize(groups, len(data)/4), vector.Resize(values, len(data)/4)
		copy(spill.Bytes(groups), data)
		data, err = piece.values()
		if err != nil {
			return err
		}
		copy(spill.Bytes(values), data)
		kept := values[:0]
		for i, g := range groups {
			if int(g) == group {
				kept = append(kept, values[i])
			}
		}
		visit(kept)
	}
	visit(l.inMemory(group).Ints)
	return nil
}

// joined returns a group's texts in the order of their rows.
func (l *valueLog) joined(group int, separator string) string {
	texts := l.inMemory(group).Strings
	slices.Sort(texts)
	for i, text := range texts {
		texts[i] = text[positionBytes:]
	}
	return strings.Join(texts, separator)
}
