package parquetout

import (
	"errors"
	"slices"

	"prunefs/scan/vector"
)

// columnWriter shreds the vectors of one node into the levels and values of its
// leaves, many rows and one level of nesting at a time.
type columnWriter struct {
	node     *node
	children []*columnWriter
	chunk    *chunkWriter // of a leaf
	runs     []run        // as passed on to the children
}

// run stands for entries that every leaf below a node will have. It is some consecutive rows
// of the node's vector, in one list, or else one entry for a null or an empty list further up.
type run struct {
	first, rows int32 // rows is 0 if the entry ended further up
	definition  uint8 // of such an entry
	repetition  uint8 // of the first entry; the others have the node's own
}

var errNull = errors.New("it holds a null where its type allows none, as in a map's key")

func newColumnWriter(n *node, space *workspace) *columnWriter {
	w := &columnWriter{node: n}
	if n.children == nil {
		w.chunk = newChunkWriter(n, space)
	}
	for _, child := range n.children {
		w.children = append(w.children, newColumnWriter(child, space))
	}
	return w
}

func (w *columnWriter) chunks() (chunks []*chunkWriter) {
	if w.chunk != nil {
		return []*chunkWriter{w.chunk}
	}
	for _, child := range w.children {
		chunks = append(chunks, child.chunks()...)
	}
	return chunks
}

// append adds rows to a top-level column. Heavy rows go in a few at a time, which
// keeps pages near their intended size.
func (w *columnWriter) append(v *vector.Vector) error {
	switch storage := v.Type.Storage(); {
	case storage == vector.Nested:
	case storage != vector.Strings, v.Dict != nil && !w.chunk.isPlain && v.Len > 1:
		return w.appendFlat(v)
	}
	for from, to := 0, 0; from < v.Len; from = to {
		to = from + vector.RowsWithin([]*vector.Vector{v}, from, v.Len, pageBytes/2)
		if to-from == 1 && v.Size(from, to) > maxDictionaryBytes {
			for _, chunk := range w.chunks() {
				if err := chunk.dropDictionary(); err != nil {
					return err
				}
			}
		}
		var err error
		if w.chunk != nil {
			err = w.appendFlat(v.Slice(from, to))
		} else {
			err = w.appendNested(v, []run{{first: int32(from), rows: int32(to - from)}})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// nullsOf returns where the nulls of a leaf's vector are marked: by row, or if codes is
// not nil by code. nulls is empty if there are none.
func nullsOf(v *vector.Vector) (nulls []bool, codes []int32) {
	switch {
	case v.Type.Kind == vector.Null:
		return slices.Repeat([]bool{true}, v.Len), nil
	case v.Dict != nil:
		return v.Dict.Nulls, v.Codes
	}
	return v.Nulls, nil
}

// appendFlat is the common case, in which each row is one entry.
func (w *columnWriter) appendFlat(v *vector.Vector) error {
	c, count := w.chunk, v.Len
	if nulls, codes := nullsOf(v); len(nulls) > 0 {
		c.marks = vector.Resize(c.marks, v.Len)
		count = markPresent(c.marks, nulls, codes)
	}
	definitions, _ := c.addLevels(v.Len, count == v.Len)
	if count == v.Len {
		return c.addValues(v)
	}
	if !w.node.optional {
		return errNull
	}
	copy(definitions, c.marks)
	rows, next := vector.Resize(c.rows, v.Len+1), 0
	for row, mark := range c.marks {
		rows[next] = int32(row)
		next += int(mark)
	}
	c.rows = rows
	return c.addValues(c.present.Gather(v, rows[:count]))
}

// markPresent sets 1 for each row that is not null and 0 for the others, and counts
// the former. codes is nil for a flat vector.
func markPresent(marks []uint8, nulls []bool, codes []int32) (count int) {
	if codes == nil {
		for i, null := range nulls[:len(marks)] {
			marks[i] = uint8(vector.Bit(!null))
			count += vector.Bit(!null)
		}
		return count
	}
	for i, code := range codes[:len(marks)] {
		mark := vector.Bit(!nulls[code])
		marks[i] = uint8(mark)
		count += mark
	}
	return count
}

func (w *columnWriter) appendNested(v *vector.Vector, runs []run) (err error) {
	if w.chunk != nil {
		return w.appendLeaf(v, runs)
	}
	if w.node.typ.Kind != vector.Struct || len(v.Nulls) > 0 {
		runs, err = w.descend(v, runs)
		if err != nil {
			return err
		}
	}
	for i, child := range w.children {
		if err := child.appendNested(v.Children[i], runs); err != nil {
			return err
		}
	}
	return nil
}

// descend turns runs of a struct, a list or a map into those of its children.
func (w *columnWriter) descend(v *vector.Vector, runs []run) ([]run, error) {
	n, out := w.node, w.runs[:0]
	for _, r := range runs {
		if r.rows == 0 {
			out = append(out, r)
		}
		for row, repetition := r.first, r.repetition; row < r.first+r.rows; row, repetition = row+1, n.repeated {
			switch {
			case len(v.Nulls) > 0 && v.Nulls[row]:
				if !n.optional {
					return nil, errNull
				}
				out = append(out, run{definition: n.defined - 1, repetition: repetition})
			case n.typ.Kind != vector.Struct: // an empty list is a run of no rows
				out = append(out, run{v.Offsets[row], v.Offsets[row+1] - v.Offsets[row], n.defined, repetition})
			case row > r.first && out[len(out)-1].rows > 0:
				out[len(out)-1].rows++
			default:
				out = append(out, run{first: row, rows: 1, repetition: repetition})
			}
		}
	}
	w.runs = out
	return out, nil
}

// measure returns how many entries some runs have, and the rows that they lie between.
// dense says that they have each of those rows.
func measure(runs []run) (entries, from, to int, dense bool) {
	dense = true
	for _, r := range runs {
		entries += max(int(r.rows), 1)
		switch {
		case r.rows == 0:
			continue
		case to == 0:
			from = int(r.first)
		case to != int(r.first):
			dense = false
		}
		to = int(r.first + r.rows)
	}
	return entries, from, to, dense
}

func (w *columnWriter) appendLeaf(v *vector.Vector, runs []run) error {
	c, n := w.chunk, w.node
	entries, from, to, dense := measure(runs)
	v = v.Slice(from, to)
	if nulls, codes := nullsOf(v); len(nulls) > 0 {
		c.marks = vector.Resize(c.marks, v.Len)
		dense = markPresent(c.marks, nulls, codes) == v.Len && dense
	} else if !dense {
		c.marks = vector.Resize(c.marks, v.Len)
		vector.Fill(c.marks, 1)
	}
	definitions, repetitions := c.addLevels(entries, dense && entries == v.Len)
	vector.Fill(definitions, n.defined)
	vector.Fill(repetitions, n.repeated)
	at := 0
	c.rows = c.rows[:0]
	for _, r := range runs {
		if n.repeated > 0 {
			repetitions[at] = r.repetition
		}
		if r.rows == 0 {
			definitions[at] = r.definition
		} else if !dense {
			if err := w.pickPresent(r.first-int32(from), r.rows, definitions, at); err != nil {
				return err
			}
		}
		at += max(int(r.rows), 1)
	}
	if !dense {
		v = c.present.Gather(v, c.rows)
	}
	return c.addValues(v)
}

// pickPresent goes through some marked rows, whose entries start at a place in definitions.
// It lists those that have a value, and lowers the definition level of the others.
func (w *columnWriter) pickPresent(first, rows int32, definitions []uint8, at int) error {
	c := w.chunk
	for i, mark := range c.marks[first : first+rows] {
		switch {
		case mark == 1:
			c.rows = append(c.rows, first+int32(i))
		case !w.node.optional:
			return errNull
		default:
			definitions[at+i]--
		}
	}
	return nil
}
