package parquet

import (
	"errors"
	"fmt"

	"prunefs/scan/vector"
)

// ColumnReader reads one column of one row group, never going back.
type ColumnReader struct {
	column   *Column
	leaf     *leafReader // for a leaf, or for the shape of a nested column
	convert  converter   // nil if the values are the table's as stored
	children []*ColumnReader
	constant *vector.Vector // its default or one null, if the file lacks the column

	out, selected vector.Vector
	offsets       []int32
}

// Read returns rows from up to to of the row group or, if selection is not nil,
// those at its ascending offsets from from. The vector is lent until the next call.
func (r *ColumnReader) Read(from, to int64, selection []int32) (*vector.Vector, error) {
	rows, err := r.read(from, to, selection)
	if err == nil && r.column.onlyChild {
		return rows.Children[0], nil
	}
	return rows, err
}

func (r *ColumnReader) read(from, to int64, selection []int32) (*vector.Vector, error) {
	switch {
	case r.constant != nil && selection != nil:
		return vector.Repeat(r.constant, len(selection)), nil
	case r.constant != nil:
		return vector.Repeat(r.constant, int(to-from)), nil
	case r.column.isLeaf():
		return r.finishLeaf(r.leaf.readFlat(from, to, selection))
	case selection == nil:
		return r.assemble(from, to, 0, int(to-from))
	}
	// Only the rows from the first selected to the last are assembled.
	first, last := selection[0], selection[len(selection)-1]
	span, err := r.assemble(from+int64(first), from+int64(last)+1, 0, int(last-first)+1)
	if err != nil {
		return nil, err
	}
	r.offsets = r.offsets[:0]
	for _, offset := range selection {
		r.offsets = append(r.offsets, offset-first)
	}
	return r.selected.Gather(span, r.offsets), nil
}

func (r *ColumnReader) finishLeaf(err error) (*vector.Vector, error) {
	out := &r.leaf.out
	if err == nil && r.convert != nil {
		out, err = r.convert(out)
	}
	return out, r.leaf.describe(err)
}

func (r *leafReader) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %q of row group %d: %w", r.leaf.name(), r.group.index, err)
}

var errLevelsDisagree = errors.New("its levels disagree with those of its neighbours")

// assemble builds the vector of a node for a run of rows. The node has a place for
// each entry that is defined up to slot, which is where the innermost list around it
// has an element. expected is the number of such places, or -1 if not yet known.
func (r *ColumnReader) assemble(from, to int64, slot uint8, expected int) (out *vector.Vector, err error) {
	if r.column.isLeaf() {
		out, err = r.finishLeaf(r.leaf.readNested(from, to, slot))
	} else {
		out, err = r.assembleNested(from, to, slot)
	}
	if err == nil && expected >= 0 && out.Len != expected {
		err = r.firstLeaf().describe(errLevelsDisagree)
	}
	return out, err
}

func (r *ColumnReader) assembleNested(from, to int64, slot uint8) (*vector.Vector, error) {
	childSlot := slot
	if r.column.readAs.Kind != vector.Struct {
		childSlot = r.column.node.Defined + 1
	}
	if r.leaf != nil {
		if err := r.leaf.readNested(from, to, r.leaf.leaf.Defined); err != nil {
			return nil, r.leaf.describe(err)
		}
	}
	out := &r.out
	out.Children = vector.Resize(out.Children, len(r.children))
	for i, child := range r.children {
		if child.constant == nil {
			var err error
			if out.Children[i], err = child.assemble(from, to, childSlot, -1); err != nil {
				return nil, err
			}
		}
	}
	levels := r.firstLeaf()
	childRows := r.outline(levels.defs, levels.reps, slot)
	for i, child := range r.children {
		if child.constant != nil {
			out.Children[i] = child.fillField(out, childRows)
		} else if out.Children[i].Len != childRows {
			return nil, child.firstLeaf().describe(errLevelsDisagree)
		}
	}
	if r.convert == nil {
		return out, nil
	}
	out, err := r.convert(out)
	return out, levels.describe(err)
}

// outline sets the rows, nulls and offsets of r.out from the levels of any leaf below
// it, and returns how many rows its children must have.
func (r *ColumnReader) outline(defs, reps []uint8, slot uint8) int {
	out, node := &r.out, r.column.node
	out.Type, out.Nulls, out.Offsets = r.column.readAs, out.Nulls[:0], out.Offsets[:0]
	isList, anyNull, elements := out.Type.Kind != vector.Struct, false, int32(0)
	for i, def := range defs {
		if reps[i] <= node.Repeated && def >= slot {
			out.Nulls = append(out.Nulls, def < node.Defined)
			anyNull = anyNull || def < node.Defined
			if isList {
				out.Offsets = append(out.Offsets, elements)
			}
		}
		if reps[i] <= node.Repeated+1 && def > node.Defined {
			elements++
		}
	}
	if out.Len = len(out.Nulls); !anyNull {
		out.Nulls = out.Nulls[:0]
	}
	if !isList {
		return out.Len
	}
	out.Offsets = append(out.Offsets, elements)
	return int(elements)
}

func (r *ColumnReader) firstLeaf() *leafReader {
	for _, child := range r.children {
		if child.constant == nil {
			return child.firstLeaf()
		}
	}
	return r.leaf
}

// Dictionary returns every value that the column has in this row group, and a null
// if it may have one. It returns nil unless the footer proves that all its pages use
// the dictionary.
func (r *ColumnReader) Dictionary() (*vector.Vector, error) {
	if !r.column.isLeaf() || r.convert != nil || !r.leaf.pager.chunk.OnlyDictionary {
		return nil, nil
	}
	if err := r.leaf.loadDictionary(); err != nil {
		if errors.Is(err, errNoDictionary) {
			return nil, nil
		}
		return nil, r.leaf.describe(err)
	}
	return r.leaf.dictionary, nil
}
