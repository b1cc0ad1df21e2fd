package parquetout

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/filescan"
	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

// node is a column of the output, or a part of one, and how it is stored. Lists
// and maps always have the standard three levels.
type node struct {
	name     string
	path     []string // of schema element names
	typ      *vector.Type
	optional bool
	children []*node
	// The definition level at which the node is not null, and the repetition level
	// of the innermost list around it.
	defined, repeated uint8

	// For leaves only:
	physical format.Type
	length   int // of a fixed-length byte array
}

const (
	uuidSize     = 16
	intervalSize = 12
	wideSize     = 16 // the longest decimal that Polars reads
)

// chooseSchema picks a physical form for each field. Where the format leaves a
// choice it follows the file of model, which may be nil, since the row groups to be
// copied most likely come from that file or one like it.
func chooseSchema(fields []vector.Field, model *filescan.Origin) ([]*node, error) {
	if len(fields) == 0 {
		return nil, errors.New("a Parquet file needs at least one column")
	}
	columns := make([]*node, len(fields))
	for i, field := range fields {
		var err error
		columns[i], err = newNode(field, parentElement{}, modelColumn(model, i, field))
		if err != nil {
			return nil, unwritable(field.Name, err)
		}
	}
	return columns, nil
}

// modelColumn finds a field in the model's file. It is only a hint, so a column
// that merely has the same name will do.
func modelColumn(model *filescan.Origin, i int, field vector.Field) *parquet.Node {
	switch {
	case model == nil || model.Footer == nil:
		return nil
	case model.Stored != nil:
		return model.Stored[i]
	}
	for _, column := range model.Footer.Columns {
		if column.Field.Name == cmp.Or(field.Physical, field.Name) && column.Field.Type.Equal(field.Type) {
			return column
		}
	}
	return nil
}

// parentElement is the path and the levels of the schema element that holds a node.
type parentElement struct {
	path              []string
	defined, repeated uint8
	mapKey            bool
}

func newNode(field vector.Field, parent parentElement, model *parquet.Node) (*node, error) {
	if parent.defined > math.MaxUint8-2 {
		return nil, errors.New("it is nested too deeply")
	}
	n := &node{name: field.Name, typ: field.Type, defined: parent.defined, repeated: parent.repeated}
	n.path = append(slices.Clip(parent.path), n.name)
	n.optional = !parent.mapKey &&
		(field.Nullable || n.typ.Kind == vector.Null || model != nil && model.Field.Nullable)
	if n.optional {
		n.defined++
	}
	if n.typ.Storage() != vector.Nested {
		n.choosePhysical(model)
		return n, nil
	}
	if len(n.typ.Fields) == 0 {
		return nil, errors.New("it has a struct with no fields")
	}
	inner := parentElement{path: n.path, defined: n.defined, repeated: n.repeated}
	names := repeatedNames[n.typ.Kind]
	if names != nil {
		inner = parentElement{path: append(slices.Clip(n.path), names[0]), defined: n.defined + 1, repeated: n.repeated + 1}
	}
	for i, field := range n.typ.Fields {
		if names != nil {
			field.Name = names[1+i]
		}
		inner.mapKey = n.typ.Kind == vector.Map && i == 0
		var childModel *parquet.Node
		if model != nil && model.Children != nil {
			childModel = model.Children[i]
		}
		child, err := newNode(field, inner, childModel)
		if err != nil {
			return nil, err
		}
		n.children = append(n.children, child)
	}
	return n, nil
}

// repeatedNames has the standard names of the repeated group and of its children.
var repeatedNames = map[vector.Kind][]string{
	vector.List: {"list", "element"},
	vector.Map:  {"key_value", "key", "value"},
}

func (n *node) choosePhysical(model *parquet.Node) {
	t := n.typ
	switch {
	case t.Kind == vector.Decimal:
		n.chooseDecimal(model)
	case t.Kind == vector.Bool:
		n.physical = format.Boolean
	case t.Kind == vector.Float && t.Bits == 32:
		n.physical = format.Float
	case t.Kind == vector.Float:
		n.physical = format.Double
	case t.Kind == vector.UUID:
		n.physical, n.length = format.FixedLenByteArray, uuidSize
	case t.Kind == vector.Interval:
		n.physical, n.length = format.FixedLenByteArray, intervalSize
	case t.Kind == vector.Binary && t.Length > 0:
		n.physical, n.length = format.FixedLenByteArray, t.Length
	case t.Storage() == vector.Strings:
		n.physical = format.ByteArray
	case t.Kind == vector.Null, t.Kind == vector.Date, t.IsInteger() && t.Bits <= 32,
		t.Kind == vector.Time && t.Unit <= vector.Millis:
		n.physical = format.Int32
	default:
		n.physical = format.Int64
	}
}

// chooseDecimal keeps the model's form if it is one that all readers know and that
// holds every value of the type.
func (n *node) chooseDecimal(model *parquet.Node) {
	size := min(int(math.Ceil((float64(n.typ.Precision)*math.Log2(10)+1)/8)), vector.HugeDecimalSize)
	var was parquet.Element
	if model != nil {
		was = *model.Element
	}
	switch length := int(was.TypeLength); {
	case was.Physical == format.FixedLenByteArray && size <= length && length <= max(size, wideSize):
		n.physical, n.length = format.FixedLenByteArray, length
	case size <= 4 && was.Physical != format.Int64:
		n.physical = format.Int32
	case size <= 8:
		n.physical = format.Int64
	default:
		n.physical, n.length = format.FixedLenByteArray, size
	}
}

// inSeconds reports whether the leaf counts seconds, which Parquet has no unit for.
// It is stored as milliseconds.
func (n *node) inSeconds() bool {
	return n.typ.Unit == vector.Seconds && n.typ.Kind != vector.Duration
}

// unit returns the unit in which a time, timestamp or duration is stored.
func (n *node) unit() vector.Unit {
	if n.inSeconds() {
		return vector.Millis
	}
	return n.typ.Unit
}

func leavesOf(nodes ...*node) (leaves []*node) {
	for _, n := range nodes {
		if n.children == nil {
			leaves = append(leaves, n)
		}
		leaves = append(leaves, leavesOf(n.children...)...)
	}
	return leaves
}
