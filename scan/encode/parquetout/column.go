package parquetout

import (
	"errors"

	"prunefs/scan/vector"
)

// columnWriter shreds the vectors of one node into the levels and values of its
// leaves, a whole batch and one level of nesting at a time.
type columnWriter struct {
	node     *node
	children []*columnWriter
	chunk    *chunkWriter // of a leaf
	slots    slots        // as passed on to the children
}

// slots are the entries that a batch has in every leaf below a node. There is one
// for each value, and one for each null or empty list that stands in for values.
type slots struct {
	rows        []int32 // in the node's vector, or -1 if the slot ended further up
	definitions []uint8 // of the slots that ended
	repetitions []uint8
}

func (s *slots) reset() {
	s.rows, s.definitions, s.repetitions = s.rows[:0], s.definitions[:0], s.repetitions[:0]
}

func (s *slots) add(row int32, definition, repetition uint8) {
	s.rows = append(s.rows, row)
	s.definitions = append(s.definitions, definition)
	s.repetitions = append(s.repetitions, repetition)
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
	staysCoded := v.Dict != nil && !w.chunk.isPlain
	if !staysCoded && weight(v, 0, v.Len) > pageBytes {
		if v.Len > 1 {
			if err := w.append(v.Slice(0, v.Len/2)); err != nil {
				return err
			}
			return w.append(v.Slice(v.Len/2, v.Len))
		}
		for _, chunk := range w.chunks() {
			if err := chunk.dropDictionary(); err != nil {
				return err
			}
		}
	}
	if w.chunk != nil {
		return w.appendFlat(v)
	}
	var top slots
	for row := range int32(v.Len) {
		top.add(row, 0, 0)
	}
	return w.appendNested(v, &top)
}

// weight returns about how many bytes rows from up to to of v take when plain.
func weight(v *vector.Vector, from, to int) int {
	const perValue = 4
	total := perValue * (to - from)
	switch storage := v.Type.Storage(); {
	case storage == vector.Strings && v.Dict != nil:
		entries := v.Dict.Strings
		for _, code := range v.Codes[from:to] {
			total += len(entries[code])
		}
	case storage == vector.Strings:
		for _, s := range v.Strings[from:to] {
			total += len(s)
		}
	case storage == vector.Nested:
		if v.Type.Kind != vector.Struct {
			from, to = int(v.Offsets[from]), int(v.Offsets[to])
		}
		for _, child := range v.Children {
			total += weight(child, from, to)
		}
	}
	return total
}

// appendFlat is the common case, in which each row is one slot.
func (w *columnWriter) appendFlat(v *vector.Vector) error {
	c := w.chunk
	definitions, _ := c.addLevels(v.Len)
	nulls, codes := v.Nulls, []int32(nil)
	if v.Dict != nil {
		nulls, codes = v.Dict.Nulls, v.Codes
	}
	if len(nulls) == 0 && v.Type.Kind != vector.Null {
		vector.Fill(definitions, 1)
		return c.addValues(v)
	}
	if definitions == nil {
		definitions = make([]uint8, v.Len)
	}
	count := 0
	if v.Type.Kind == vector.Null {
		clear(definitions)
	} else {
		count = markPresent(definitions, nulls, codes)
	}
	if count == v.Len {
		return c.addValues(v)
	}
	if !w.node.optional {
		return errNull
	}
	rows, next := vector.Resize(c.rows, v.Len+1), 0
	for row, defined := range definitions {
		rows[next] = int32(row)
		next += int(defined)
	}
	c.rows = rows
	return c.addValues(c.present.Gather(v, rows[:count]))
}

// markPresent sets 1 for each row that is not null and 0 for the others, and counts
// the former. codes is nil for a flat vector.
func markPresent(marks []uint8, nulls []bool, codes []int32) (count int) {
	if codes == nil {
		for i, null := range nulls[:len(marks)] {
			marks[i] = oneUnless(null)
			count += int(oneUnless(null))
		}
		return count
	}
	for i, code := range codes[:len(marks)] {
		mark := oneUnless(nulls[code])
		marks[i] = mark
		count += int(mark)
	}
	return count
}

// oneUnless compiles to code with no branch.
func oneUnless(b bool) uint8 {
	if b {
		return 0
	}
	return 1
}

func (w *columnWriter) appendNested(v *vector.Vector, in *slots) error {
	n, out := w.node, &w.slots
	out.reset()
	for i, row := range in.rows {
		repetition := in.repetitions[i]
		switch {
		case row < 0:
			out.add(-1, in.definitions[i], repetition)
		case n.typ.Kind == vector.Null || v.IsNull(int(row)):
			if !n.optional {
				return errNull
			}
			out.add(-1, n.defined-1, repetition)
		case n.typ.Kind != vector.List && n.typ.Kind != vector.Map:
			out.add(row, n.defined, repetition)
		case v.Offsets[row] == v.Offsets[row+1]:
			out.add(-1, n.defined, repetition)
		default:
			for element := v.Offsets[row]; element < v.Offsets[row+1]; element++ {
				out.add(element, 0, repetition)
				repetition = n.repeated + 1
			}
		}
	}
	if w.chunk != nil {
		return w.appendLeaf(v, out)
	}
	for i, child := range w.children {
		if err := child.appendNested(v.Children[i], out); err != nil {
			return err
		}
	}
	return nil
}

func (w *columnWriter) appendLeaf(v *vector.Vector, s *slots) error {
	c := w.chunk
	definitions, repetitions := c.addLevels(len(s.rows))
	copy(definitions, s.definitions)
	copy(repetitions, s.repetitions)
	c.rows = c.rows[:0]
	for _, row := range s.rows {
		if row >= 0 {
			c.rows = append(c.rows, row)
		}
	}
	return c.addValues(c.present.Gather(v, c.rows))
}
