package parquet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/vector"
)

// group is an element of the schema as written, with its children.
type group struct {
	*Element
	children []*group
	path     []string
	// The levels of a value that is present, this element's own repetition included.
	defined, repeated uint8
}

// buildSchema turns the flat list of elements into Columns and Leaves.
func (f *Footer) buildSchema() error {
	root := &group{Element: &f.Elements[0]}
	rest, err := root.adopt(f.Elements[1:])
	if err != nil {
		return err
	}
	if len(rest) > 0 {
		return errors.New("damaged footer: the schema has columns outside its root")
	}
	f.Columns, err = f.members(root)
	return err
}

// adopt takes g's descendants off the front of elements.
func (g *group) adopt(elements []Element) (rest []Element, err error) {
	if g.NumChildren > 0 && len(g.path) >= maxNesting {
		return nil, fmt.Errorf("column %q is nested past the limit of %d levels", g.path[0], maxNesting)
	}
	for range g.NumChildren {
		if len(elements) == 0 {
			return nil, errors.New("damaged footer: the schema is cut short")
		}
		child := &group{Element: &elements[0], defined: g.defined, repeated: g.repeated}
		child.path = append(slices.Clip(g.path), child.Name)
		switch child.Repetition {
		case format.Required:
		case format.Optional:
			child.defined++
		case format.Repeated:
			child.defined++
			child.repeated++
		default:
			return nil, fmt.Errorf("damaged footer: column %q has an unknown repetition", child.Name)
		}
		elements, err = child.adopt(elements[1:])
		if err != nil {
			return nil, err
		}
		g.children = append(g.children, child)
	}
	return elements, nil
}

// members resolves g's children. A repeated name gets a suffix, as in DuckDB, so
// that every column can be named.
func (f *Footer) members(g *group) ([]*Node, error) {
	nodes := make([]*Node, len(g.children))
	uses := make(map[string]int, len(nodes))
	for i, child := range g.children {
		node, err := f.member(child)
		if err != nil {
			return nil, err
		}
		for uses[node.Field.Name] > 0 {
			node.Field.Name = fmt.Sprintf("%s_%d", child.Name, uses[child.Name])
			uses[child.Name]++
		}
		uses[node.Field.Name]++
		nodes[i] = node
	}
	return nodes, nil
}

// member resolves a field of a struct. A bare repeated field is a required list.
func (f *Footer) member(g *group) (*Node, error) {
	node, err := f.value(g)
	if err != nil || g.Repetition != format.Repeated || g.storesNothing() {
		return node, err
	}
	list := g.nested(vector.List, node)
	list.Defined, list.Repeated = g.defined-1, g.repeated-1
	return list, nil
}

// value resolves one occurrence of g, whether or not g repeats.
func (f *Footer) value(g *group) (*Node, error) {
	if g.storesNothing() {
		return g.node(vector.NullType), nil
	}
	if len(g.children) == 0 {
		return f.leaf(g)
	}
	if inner := g.children[0]; len(g.children) == 1 && inner.Repetition == format.Repeated {
		switch kind := g.annotation().Kind; {
		case kind == LogicalMap && len(inner.children) == 2:
			entries, err := f.members(inner)
			if err != nil {
				return nil, err
			}
			return g.nested(vector.Map, entries...), nil
		case kind == LogicalMap || kind == LogicalList:
			// A map with no values is a list of its keys.
			element, err := f.listElement(g, inner)
			if err != nil {
				return nil, err
			}
			return g.nested(vector.List, element), nil
		}
	}
	members, err := f.members(g)
	if err != nil {
		return nil, err
	}
	node := g.nested(vector.Struct, members...)
	if g.annotation().Kind == LogicalVariant {
		return variantNode(node), nil
	}
	return node, nil
}

// storesNothing reports whether g is a group with no leaf below it. With no levels to
// say whether it is there, it reads as null.
func (g *group) storesNothing() bool {
	if len(g.children) == 0 {
		return !g.HasPhysical
	}
	return !slices.ContainsFunc(g.children, func(child *group) bool { return !child.storesNothing() })
}

// listElement applies the format's backward-compatibility rules, which say when the
// repeated field is itself the element and not a wrapper around it.
func (f *Footer) listElement(list, repeated *group) (*Node, error) {
	if len(repeated.children) != 1 || repeated.children[0].Repetition == format.Repeated ||
		repeated.Name == "array" || repeated.Name == list.Name+"_tuple" {
		return f.value(repeated)
	}
	return f.value(repeated.children[0])
}

func (f *Footer) leaf(g *group) (*Node, error) {
	t, err := g.leafType()
	if err != nil {
		return nil, fmt.Errorf("column %q: %w", strings.Join(g.path, "."), err)
	}
	node := g.node(t)
	node.Leaf, node.Path, node.Element, node.alone = len(f.Leaves), g.path, g.Element, []*Node{node}
	f.Leaves = append(f.Leaves, node)
	return node, nil
}

func (g *group) node(t *vector.Type) *Node {
	nullable := g.Repetition == format.Optional || t.Kind == vector.Null
	return &Node{
		Field:   vector.Field{Name: g.Name, Type: t, Nullable: nullable, ID: g.FieldID, HasID: g.HasFieldID},
		Defined: g.defined, Repeated: g.repeated,
	}
}

func (g *group) nested(kind vector.Kind, children ...*Node) *Node {
	node := g.node(&vector.Type{Kind: kind, Fields: fieldsOf(children)})
	node.Children = children
	return node
}

func fieldsOf(nodes []*Node) []vector.Field {
	fields := make([]vector.Field, len(nodes))
	for i, node := range nodes {
		fields[i] = node.Field
	}
	return fields
}

// firstLeaf returns nil for a group that stores nothing.
func (n *Node) firstLeaf() *Node {
	if n.Element != nil {
		return n
	}
	for _, child := range n.asStored().Children {
		if leaf := child.firstLeaf(); leaf != nil {
			return leaf
		}
	}
	return nil
}

// asStored returns the node that has n's leaves below it.
func (n *Node) asStored() *Node { return cmp.Or(n.shredded, n) }

// IsInt96 reports whether n is a timestamp in the old form, which does not say if it has a zone.
func (n *Node) IsInt96() bool { return n.Element != nil && n.Element.Physical == format.Int96 }

// name spells a leaf in messages.
func (n *Node) name() string { return strings.Join(n.Path, ".") }
