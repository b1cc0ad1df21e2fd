package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"prunefs/scan/vector"
)

// ColumnReader reads one column of one row group, never going back. It is asked for some rows
// with Request, and gives them in as many pieces as their size calls for: Ready says how many
// can be had next, and Take returns them.
type ColumnReader struct {
	column   *Column
	leaf     *leafReader // for a leaf, or for the shape of a nested column
	convert  converter   // nil if the values are the table's as stored
	children []*ColumnReader
	constant *vector.Vector // its default or one null, if the file lacks the column
	// place is the definition level from which an entry has a row in the column's vector,
	// which is where the innermost list around it has an element.
	place  uint8
	leaves []*leafReader // all below it; set only at the top

	out     *vector.Vector // nil for a stored leaf, whose own is used
	offsets []int32
}

// Request asks for rows from up to to of the row group or, if selection is not nil, those
// at its ascending offsets from from. selection must not change until they are all taken.
func (r *ColumnReader) Request(from, to int64, selection []int32) {
	q := request{base: from, next: from, end: to, selection: selection, selective: selection != nil}
	q.scattered = q.selective && RowRange{from, to}.Scatters(len(selection))
	for _, leaf := range r.leaves {
		leaf.ask(q)
	}
}

// Ready decodes some of the requested rows if need be, and returns how many can be taken: at
// least one, and at most limit. size is no less than their vector.Size before any conversion.
// Where it stops depends on the file and the requests alone.
func (r *ColumnReader) Ready(limit int) (rows, size int, err error) {
	for _, leaf := range r.leaves {
		if leaf.decoded.rows == 0 {
			if err := leaf.decodeRows(); err != nil {
				return 0, 0, leaf.describe(err)
			}
		}
		limit, size = min(limit, leaf.decoded.rows), size+leaf.decoded.size
	}
	return limit, size, nil
}

// Take returns the next n rows, which must be ready. The vector is lent until the next Ready.
func (r *ColumnReader) Take(n int) (*vector.Vector, error) {
	if r.constant != nil {
		return vector.Repeat(r.constant, n), nil
	}
	out, err := r.assemble(n)
	switch {
	case err != nil:
		return nil, err
	case out.Len != n:
		return nil, r.firstLeaf().describe(errLevelsDisagree)
	case r.column.onlyChild:
		return out.Children[0], nil
	}
	return out, nil
}

func (r *leafReader) describe(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("column %q of row group %d: %w", r.leaf.name(), r.group.index, err)
}

var errLevelsDisagree = errors.New("its levels disagree with those of its neighbours")

// assemble builds the vector of a node for the next rows of the table.
func (r *ColumnReader) assemble(rows int) (out *vector.Vector, err error) {
	if r.column.isLeaf() {
		out = r.leaf.take(rows)
	} else {
		out, err = r.assembleNested(rows)
	}
	if err != nil || r.convert == nil {
		return out, err
	}
	out, err = r.convert(out)
	return out, r.firstLeaf().describe(err)
}

func (r *ColumnReader) assembleNested(rows int) (_ *vector.Vector, err error) {
	if r.leaf != nil {
		r.leaf.take(rows)
	}
	out := r.out
	out.Children = vector.Resize(out.Children, len(r.children))
	for i, child := range r.children {
		if child.constant != nil {
			continue
		}
		out.Children[i], err = child.assemble(rows)
		if err != nil {
			return nil, err
		}
	}
	childRows := r.outline(r.firstLeaf())
	for i, child := range r.children {
		if child.constant != nil {
			out.Children[i] = child.fillField(out, childRows)
		} else if out.Children[i].Len != childRows {
			return nil, child.firstLeaf().describe(errLevelsDisagree)
		}
	}
	return out, nil
}

// outline sets the rows, nulls and offsets of r.out from the levels just taken from a leaf
// below it, and returns how many rows its children must have.
func (r *ColumnReader) outline(leaf *leafReader) int {
	out, node, defs, reps := r.out, r.column.node, leaf.taken.defs, leaf.taken.reps
	out.Type, out.Nulls, out.Offsets = r.column.readAs, out.Nulls[:0], out.Offsets[:0]
	isList := out.Type.Kind != vector.Struct
	switch {
	case !isList && leaf.leaf.Repeated == node.Repeated:
		// No list lies between it and the leaf, so each entry that has a place is one of its rows.
		rows := countAtLeast(defs, r.place)
		if out.Len = rows; countAtLeast(defs, node.Defined) == rows {
			return rows
		}
		if rows == len(defs) {
			out.Nulls = vector.Resize(out.Nulls, rows)
			markBelow(out.Nulls, defs, node.Defined)
			return rows
		}
	case isList && leaf.leaf.Repeated == 1 && countAtLeast(defs, node.Defined+1) == len(defs): // none is null or empty
		out.Len = bytes.Count(reps, []byte{0})
		out.Offsets = vector.Resize(out.Offsets, out.Len+1)
		findZeros(out.Offsets, reps)
		return len(defs)
	}
	// Each entry writes the next row, and only one that starts a row moves on from it.
	nulls, offsets := vector.Resize(out.Nulls, len(defs)+1), vector.Resize(out.Offsets, len(defs)+1)
	var rows, elements uint64
	for i, def := range defs {
		var rep uint8
		if i < len(reps) {
			rep = reps[i]
		}
		nulls[rows], offsets[rows] = def < node.Defined, int32(elements)
		rows += atLeast(node.Repeated, rep) & atLeast(def, r.place)
		elements += atLeast(node.Repeated+1, rep) & atLeast(def, node.Defined+1)
	}
	out.Len, out.Nulls, out.Offsets = int(rows), nulls[:rows], offsets[:0]
	if !slices.Contains(out.Nulls, true) {
		out.Nulls = nulls[:0]
	}
	if !isList {
		return out.Len
	}
	out.Offsets = append(offsets[:rows], int32(elements))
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
	if !r.column.isLeaf() || r.convert != nil || !r.leaf.pager.chunk.OnlyDictionary || r.leaf.isBoolean() {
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
