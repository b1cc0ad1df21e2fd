package parquet

import (
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// missing returns the column of a field that the file lacks.
func (m Matching) missing(field vector.Field) *Column {
	c := &Column{typ: field.Type}
	if m.Default != nil && field.HasID {
		c.fill = m.Default(field.ID)
	}
	return c
}

// missingAt returns the column at the end of a path whose first field the file lacks.
// parent is the struct that would hold that field, or nil at the top level.
func (m Matching) missingAt(parent *Node, path []vector.Field) *Column {
	last := path[len(path)-1]
	for _, above := range path[:len(path)-1] {
		if m.missing(above).fill == nil { // the fields of a null struct are null
			return &Column{typ: last.Type}
		}
	}
	c := m.missing(last)
	if c.fill == nil || parent == nil {
		return c
	}
	// The default holds only in the rows where the parent is not null.
	holder := &vector.Type{Kind: vector.Struct, Fields: []vector.Field{last}}
	return &Column{
		typ: holder, readAs: holder,
		node: parent, shape: parent.firstLeaf(), children: []*Column{c}, onlyChild: true,
	}
}

// missingBounds describes some rows of a column that the file lacks.
func (c *Column) missingBounds(rows int64) expr.Bounds {
	switch {
	case c.fill == nil:
		return expr.ConstantBounds(vector.Value{Null: true}, rows)
	case c.typ.Storage() == vector.Nested:
		return expr.Bounds{NoNulls: true}
	}
	bounds := expr.ConstantBounds(c.fill.Value(0), rows)
	bounds.Values = c.fill
	return bounds
}

// fillField returns the rows of a field that the file lacks, inside a struct that it has.
func (r *ColumnReader) fillField(parent *vector.Vector, rows int) *vector.Vector {
	if r.column.fill == nil || len(parent.Nulls) == 0 {
		return vector.Repeat(r.constant, rows)
	}
	defaultAndNull := vector.NewBuilder(r.column.typ)
	defaultAndNull.Append(r.constant)
	defaultAndNull.AppendValue(vector.Value{Null: true})
	r.offsets = vector.Resize(r.offsets, rows)
	for i, isNull := range parent.Nulls {
		r.offsets[i] = 0
		if isNull {
			r.offsets[i] = 1
		}
	}
	return r.out.Gather(defaultAndNull.Vector(), r.offsets)
}
