package parquet

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/vector"
)

// Matching says how a table's fields are found in a file, and how they may differ from it.
type Matching struct {
	ByID       bool
	IgnoreCase bool // a name that has no exact match may match in another case
	NeverRound bool // a time that is finer than the table's unit is an error, not cut short
	// Names gives, by id, the names that a field has where the file has no id for it.
	Names map[int32][]string
	// Default, if set, returns the one row of a field that the file lacks, or nil for null.
	Default func(id int32) *vector.Vector
}

// Column is a table's column, or a part of one, as one file stores it.
type Column struct {
	typ      *vector.Type   // the table's
	node     *Node          // nil if the file lacks it
	fill     *vector.Vector // the one row that it then has, or nil for null
	children []*Column
	// shape is a leaf read only for its levels, when none of the wanted fields of a
	// struct is in the file.
	shape *Node
	// onlyChild says that the column's values are those of its one child. See missingAt.
	onlyChild bool

	// The file's values are read as readAs, and the conversions, in turn, make them typ.
	readAs      *vector.Type
	conversions []conversion
}

// binder makes the Columns of one file.
type binder struct {
	Matching
	footer *Footer
}

// Column finds the field that path leads to from the table's top level.
func (f *Footer) Column(path []vector.Field, matching Matching) (*Column, error) {
	if matching.ByID && matching.Names == nil && !slices.ContainsFunc(f.Columns, func(n *Node) bool { return n.Field.HasID }) {
		return nil, fmt.Errorf("the table finds column %q by its field id, and the file has no field ids", path[0].Name)
	}
	candidates := f.Columns
	// Looking through all of them for each would make a wide table of many files slow.
	if i, ok := f.byName[cmp.Or(path[0].Physical, path[0].Name)]; ok && !matching.ByID {
		candidates = candidates[i : i+1]
	}
	return binder{matching, f}.descend(nil, candidates, path)
}

// descend follows a path from the members of a struct, or from the top level if parent is nil.
func (b binder) descend(parent *Node, members []*Node, path []vector.Field) (*Column, error) {
	field, wanted := path[0], path[len(path)-1]
	switch node := b.find(members, field); {
	case node == nil:
		return b.missingAt(parent, path), nil
	case len(path) == 1 || node.Field.Type.Kind == vector.Null:
		return b.bind(node, wanted)
	case isShredded(node) && (field.Type.Variant || node.Field.Type.Variant):
		return b.bindVariantMember(node, field, wanted)
	case node.Field.Type.Kind != vector.Struct:
		return b.bindMismatch(node, field, wanted.Type)
	default:
		return b.descend(node, node.Children, path[1:])
	}
}

// find returns the node that holds a field, or nil.
func (m Matching) find(nodes []*Node, field vector.Field) *Node {
	name, byID := cmp.Or(field.Physical, field.Name), m.ByID && field.HasID
	for _, node := range nodes {
		if byID && m.hasID(node, field.ID) || !byID && node.Field.Name == name {
			return node
		}
	}
	if m.IgnoreCase && !byID && !field.ExactCase {
		for _, node := range nodes {
			if strings.EqualFold(node.Field.Name, name) {
				return node
			}
		}
	}
	return nil
}

func (m Matching) hasID(node *Node, id int32) bool {
	if node.Field.HasID {
		return node.Field.ID == id
	}
	return slices.Contains(m.Names[id], node.Field.Name)
}

// bind reads a node, which may be nil, as a field.
func (b binder) bind(node *Node, field vector.Field) (*Column, error) {
	c := &Column{typ: field.Type, readAs: field.Type, node: node}
	switch {
	case node == nil:
		return b.missing(field), nil
	case node.Field.Type.Kind == vector.Null || field.Type.Kind == vector.Null:
		c.node = nil
		return c, nil
	case node.Element != nil:
		if !b.planConversions(c, field) {
			return b.bindMismatch(node, field, field.Type)
		}
		return c, nil
	case node.Field.Type.Kind != field.Type.Kind:
		return b.bindMismatch(node, field, field.Type)
	case isShredded(node) && (field.Type.Variant || node.Field.Type.Variant):
		return b.bindShredded(node, field)
	}
	for i, wanted := range field.Type.Fields {
		var child *Node
		if field.Type.Kind == vector.Struct {
			child = b.find(node.Children, wanted)
		} else {
			child = node.Children[i]
		}
		bound, err := b.bind(child, wanted)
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

// bindMismatch is for a node whose type is not the field's. Writers guess a type for a
// column of nulls, so such a node reads as nulls of the wanted type. It is still read, in
// case its null counts are wrong.
func (b binder) bindMismatch(node *Node, field vector.Field, wanted *vector.Type) (*Column, error) {
	if !b.footer.OnlyNulls(node) {
		return nil, mismatch(node, field)
	}
	c := storedColumn(node)
	c.typ, c.conversions = wanted, []conversion{onlyNulls(wanted, mismatch(node, field))}
	return c, nil
}

func mismatch(node *Node, field vector.Field) error {
	return fmt.Errorf("column %q is %s in the file, but %s in the table", field.Name, node.Field.Type, field.Type)
}

// storedColumn reads a node exactly as it is stored.
func storedColumn(node *Node) *Column {
	c := &Column{typ: node.Field.Type, readAs: node.asStored().Field.Type}
	if c.typ.Kind != vector.Null {
		c.node = node.asStored()
		for _, child := range c.node.Children {
			c.children = append(c.children, storedColumn(child))
		}
	}
	return c
}

// Stored returns the file's own column if it has exactly the table's type and values, or nil.
func (c *Column) Stored() *Node {
	if c.node == nil || c.onlyChild || c.conversions != nil || !c.node.Field.Type.Equal(c.typ) {
		return nil
	}
	for i, child := range c.children {
		if child.Stored() != c.node.Children[i] {
			return nil
		}
	}
	return c.node
}

// Leaves returns the leaves that reading the column touches, in a slice that must not be changed.
func (c *Column) Leaves() []*Node {
	switch {
	case c.node == nil:
		return nil
	case c.shape != nil:
		return c.shape.alone
	case c.isLeaf():
		return c.node.alone
	}
	var leaves []*Node
	for _, child := range c.children {
		leaves = append(leaves, child.Leaves()...)
	}
	return leaves
}

func (c *Column) isLeaf() bool { return c.node != nil && c.node.Element != nil }
