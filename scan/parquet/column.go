package parquet

import (
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// Matching says how a table's fields are found in a file.
type Matching struct {
	ByID       bool
	IgnoreCase bool
	// Names gives, by id, the names that a field has where the file has no id for it.
	Names map[int32][]string
	// Default, if set, returns the one row of a field that the file lacks, or nil for null.
	Default func(id int32) *vector.Vector
}

// Column is a table's column, or a part of one, as one file stores it.
type Column struct {
	typ      *vector.Type
	node     *Node          // nil if the file lacks it
	fill     *vector.Vector // the one row that it then has, or nil for null
	children []*Column
	// shape is a leaf read only for its levels, when none of the wanted fields of a
	// struct is in the file.
	shape *Node
	cast  expr.Expr // from the leaf's type to typ, if they are stored differently
	// onlyChild says that the column's values are those of its one child. See missingAt.
	onlyChild bool
}

// Column finds the field that path leads to from the table's top level.
func (f *Footer) Column(path []vector.Field, matching Matching) (*Column, error) {
	if matching.ByID && matching.Names == nil && !slices.ContainsFunc(f.Columns, func(n *Node) bool { return n.Field.HasID }) {
		return nil, fmt.Errorf("the table finds column %q by its field id, and the file has no field ids", path[0].Name)
	}
	var node *Node
	siblings := f.Columns
	for depth, field := range path {
		parent := node
		if node = matching.find(siblings, field); node == nil {
			return matching.missingAt(parent, path[depth:]), nil
		}
		if node.Field.Type.Kind == vector.Null {
			break
		}
		if depth < len(path)-1 && node.Field.Type.Kind != vector.Struct {
			return nil, mismatch(node, field)
		}
		if err := refuseShredded(node, field); err != nil {
			return nil, err
		}
		siblings = node.Children
	}
	return matching.bind(node, path[len(path)-1])
}

func (m Matching) find(nodes []*Node, field vector.Field) *Node {
	name := field.Name
	if field.Physical != "" {
		name = field.Physical
	}
	var folded *Node
	for _, node := range nodes {
		switch {
		case m.ByID && field.HasID:
			if node.Field.HasID && node.Field.ID == field.ID ||
				!node.Field.HasID && slices.Contains(m.Names[field.ID], node.Field.Name) {
				return node
			}
		case node.Field.Name == name:
			return node
		case m.IgnoreCase && folded == nil && strings.EqualFold(node.Field.Name, name):
			folded = node
		}
	}
	return folded
}

func mismatch(node *Node, field vector.Field) error {
	return fmt.Errorf("column %q is %s in the file, but %s in the table", field.Name, node.Field.Type, field.Type)
}

func (m Matching) bind(node *Node, field vector.Field) (*Column, error) {
	if node == nil {
		return m.missing(field), nil
	}
	c := &Column{typ: field.Type, node: node}
	if node.Field.Type.Kind == vector.Null || field.Type.Kind == vector.Null {
		c.node = nil
		return c, nil
	}
	from := node.Field.Type
	if from.Storage() != vector.Nested {
		return c, c.convert(field)
	}
	if from.Kind != field.Type.Kind {
		return nil, mismatch(node, field)
	}
	if err := refuseShredded(node, field); err != nil {
		return nil, err
	}
	for i, wanted := range field.Type.Fields {
		var child *Node
		if from.Kind == vector.Struct {
			child = m.find(node.Children, wanted)
		} else {
			child = node.Children[i]
		}
		bound, err := m.bind(child, wanted)
		if err != nil {
			return nil, fmt.Errorf("in %q: %w", field.Name, err)
		}
		c.children = append(c.children, bound)
	}
	if !slices.ContainsFunc(c.children, func(child *Column) bool { return child.node != nil }) {
		c.shape = node.firstLeaf()
	}
	return c, nil
}

// refuseShredded fails for a variant whose values lie partly outside its value field.
func refuseShredded(node *Node, field vector.Field) error {
	if isVariant(field.Type) && (Matching{}).find(node.Children, vector.Field{Name: "typed_value"}) != nil {
		return fmt.Errorf("column %q is a shredded variant, and variantShredding is not supported", field.Name)
	}
	return nil
}

func isVariant(t *vector.Type) bool {
	has := func(name string) bool {
		return slices.ContainsFunc(t.Fields, func(f vector.Field) bool { return f.Name == name && f.Type.Kind == vector.Binary })
	}
	return t.Kind == vector.Struct && len(t.Fields) == 2 && has("metadata") && has("value")
}

// convert decides how a leaf's values become the table's: as they are, or by a cast
// that keeps their order and fails on a value that does not fit.
func (c *Column) convert(field vector.Field) (err error) {
	from, to := c.node.Field.Type, field.Type
	if storedAlike(from, to) {
		return nil
	}
	switch {
	case from.IsInteger() && to.IsNumber(),
		from.Kind == vector.Decimal && to.Kind == vector.Decimal && from.Scale <= to.Scale,
		from.Kind == vector.Date && to.Kind == vector.Timestamp,
		from.Kind == to.Kind && from.Unit != 0:
		c.cast, err = expr.Cast(&expr.Column{Field: vector.Field{Name: field.Name, Type: from, Nullable: true}}, to)
		return err
	}
	return mismatch(c.node, field)
}

// storedAlike reports whether every value of one type is, bit for bit, the same
// value of another.
func storedAlike(from, to *vector.Type) bool {
	anyBytes := func(t *vector.Type) bool { return t.IsText() || t.Kind == vector.Binary }
	switch {
	case from.Storage() != to.Storage():
		return false
	case anyBytes(from) && anyBytes(to):
		return to.Length == 0 || to.Length == from.Length
	case from.Kind == vector.Uint && to.Kind == vector.Int:
		return from.Bits < to.Bits
	default:
		return from.Kind == to.Kind && from.Bits <= to.Bits && from.Unit == to.Unit &&
			from.Scale == to.Scale && from.Precision <= to.Precision
	}
}

// Stored returns the file's own column if it has exactly the table's type, or nil.
func (c *Column) Stored() *Node {
	if c.node == nil || c.onlyChild || !c.node.Field.Type.Equal(c.typ) {
		return nil
	}
	for i, child := range c.children {
		if child.Stored() != c.node.Children[i] {
			return nil
		}
	}
	return c.node
}

// Leaves returns the leaves that reading the column touches.
func (c *Column) Leaves() []*Node {
	switch {
	case c.node == nil:
		return nil
	case c.shape != nil:
		return []*Node{c.shape}
	case c.isLeaf():
		return []*Node{c.node}
	}
	var leaves []*Node
	for _, child := range c.children {
		leaves = append(leaves, child.Leaves()...)
	}
	return leaves
}

func (c *Column) isLeaf() bool { return c.node != nil && c.node.Element != nil }
