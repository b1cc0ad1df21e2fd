package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/format"
	"github.com/parquet-go/parquet-go/variant"

	"prunefs/scan/vector"
)

// A variant is a group of two binary fields: metadata, which lists the names in the value,
// and value. A writer may shred it, which moves what fits some type out of value into
// typed_value: a leaf, or a list or struct of more such pairs. Each file shreds in its own
// way, so the reader puts the value back together, and a table sees only the two fields.

const (
	metadataField = "metadata"
	valueField    = "value"
	typedField    = "typed_value"
)

// variantNode returns the node of a group that is annotated as a variant. One that is not
// laid out as a variant stays a struct.
func variantNode(group *Node) *Node {
	switch {
	case hasVariantFields(group.Field.Type):
		group.Field.Type.Variant = true
	case isShredded(group):
		whole := &Node{Field: group.Field, Defined: group.Defined, Repeated: group.Repeated, shredded: group}
		whole.Field.Type = vector.VariantType
		return whole
	}
	return group
}

func hasVariantFields(t *vector.Type) bool {
	return len(t.Fields) == 2 && binaryField(t, metadataField) >= 0 && binaryField(t, valueField) >= 0
}

// isShredded reports whether a node is laid out as a shredded variant, annotated or not.
func isShredded(node *Node) bool {
	t := node.asStored().Field.Type
	return t.Kind == vector.Struct && binaryField(t, metadataField) >= 0 && fieldNamed(t, typedField) >= 0
}

func fieldNamed(t *vector.Type, name string) int {
	return slices.IndexFunc(t.Fields, func(f vector.Field) bool { return f.Name == name })
}

func binaryField(t *vector.Type, name string) int {
	return slices.IndexFunc(t.Fields, func(f vector.Field) bool { return f.Name == name && f.Type.Kind == vector.Binary })
}

// bindShredded reads a shredded variant as a field of the two variant fields.
func (b binder) bindShredded(node *Node, field vector.Field) (*Column, error) {
	if !hasVariantFields(field.Type) {
		return nil, mismatch(node, field)
	}
	layout, err := newShredding(node.asStored())
	if err != nil {
		return nil, fmt.Errorf("column %q is a shredded variant that cannot be read: %w", field.Name, err)
	}
	c := storedColumn(node)
	c.typ = field.Type
	c.conversions = []conversion{{start: func() converter {
		return (&unshredder{layout: layout, typ: field.Type, metadata: binaryField(c.readAs, metadataField)}).convert
	}}}
	return c, nil
}

// bindVariantMember reads the metadata or the value of a shredded variant.
func (b binder) bindVariantMember(node *Node, field, member vector.Field) (*Column, error) {
	c, err := b.bindShredded(node, field)
	if err != nil {
		return nil, err
	}
	position := fieldNamed(field.Type, member.Name)
	pick := func(v *vector.Vector) (*vector.Vector, error) { return v.Children[position], nil } //nolint:unparam // A converter may fail.
	c.typ, c.conversions = member.Type, append(c.conversions, conversion{start: func() converter { return pick }})
	return c, nil
}

// shredding is the layout of one pair of value and typed_value.
type shredding struct {
	value, typed int // positions in their group, or -1
	// What typed_value holds is one of these.
	scalar  func(vector.Value) variant.Value
	element *shredding
	members []*shredding
}

func newShredding(group *Node) (*shredding, error) {
	t := group.Field.Type
	s := &shredding{value: binaryField(t, valueField), typed: fieldNamed(t, typedField)}
	if t.Kind != vector.Struct || s.value < 0 && s.typed < 0 {
		return nil, fmt.Errorf("%q has neither a value nor a typed_value", group.Field.Name)
	}
	if s.typed < 0 {
		return s, nil
	}
	var err error
	switch typed := group.Children[s.typed]; typed.Field.Type.Kind {
	case vector.Null:
		s.typed = -1
	case vector.List:
		s.element, err = newShredding(typed.Children[0])
	case vector.Struct:
		s.members = make([]*shredding, len(typed.Children))
		for i := 0; i < len(s.members) && err == nil; i++ {
			s.members[i], err = newShredding(typed.Children[i])
		}
	default:
		s.scalar = scalarOf(typed)
		if s.scalar == nil {
			err = fmt.Errorf("a variant cannot hold the type %s", typed.Field.Type)
		}
	}
	return s, err
}

// scalarOf returns what makes a variant of a leaf's value, or nil if its type has none.
func scalarOf(leaf *Node) func(vector.Value) variant.Value {
	t := leaf.Field.Type
	if t.Kind == vector.Decimal {
		return decimalOf(leaf)
	}
	return scalars[t.String()]
}

var scalars = map[string]func(vector.Value) variant.Value{
	"boolean":         func(v vector.Value) variant.Value { return variant.Bool(v.Int != 0) },
	"int8":            func(v vector.Value) variant.Value { return variant.Int8(int8(v.Int)) },
	"int16":           func(v vector.Value) variant.Value { return variant.Int16(int16(v.Int)) },
	"int32":           func(v vector.Value) variant.Value { return variant.Int32(int32(v.Int)) },
	"int64":           func(v vector.Value) variant.Value { return variant.Int64(v.Int) },
	"float32":         func(v vector.Value) variant.Value { return variant.Float(float32(v.Float)) },
	"float64":         func(v vector.Value) variant.Value { return variant.Double(v.Float) },
	"date":            func(v vector.Value) variant.Value { return variant.Date(int32(v.Int)) },
	"time(us)":        func(v vector.Value) variant.Value { return variant.Time(v.Int) },
	"timestamptz(us)": func(v vector.Value) variant.Value { return variant.Timestamp(v.Int) },
	"timestamptz(ns)": func(v vector.Value) variant.Value { return variant.TimestampNanos(v.Int) },
	"timestamp(us)":   func(v vector.Value) variant.Value { return variant.TimestampNTZ(v.Int) },
	"timestamp(ns)":   func(v vector.Value) variant.Value { return variant.TimestampNTZNanos(v.Int) },
	"binary":          func(v vector.Value) variant.Value { return variant.Binary([]byte(v.Text)) },
	"string":          func(v vector.Value) variant.Value { return variant.String(v.Text) },
	"uuid":            func(v vector.Value) variant.Value { return variant.UUID([16]byte([]byte(v.Text))) },
}

// decimalOf goes by the physical type, which says how wide the variant's decimal is.
func decimalOf(leaf *Node) func(vector.Value) variant.Value {
	t := leaf.Field.Type
	if t.Precision > vector.MaxWideDigits {
		return nil
	}
	return func(v vector.Value) variant.Value {
		switch {
		case leaf.Element.Physical == format.Int32:
			return variant.Decimal4(int32(v.Int), byte(t.Scale))
		case leaf.Element.Physical == format.Int64:
			return variant.Decimal8(v.Int, byte(t.Scale))
		case t.Storage() == vector.Ints:
			v.Wide = vector.Widen(v.Int)
		}
		var unscaled [16]byte
		binary.LittleEndian.PutUint64(unscaled[:8], v.Wide.Lo)
		binary.LittleEndian.PutUint64(unscaled[8:], uint64(v.Wide.Hi))
		return variant.Decimal16(unscaled, byte(t.Scale))
	}
}

// has reports whether a row of a group has the field at a position, which may be -1.
func has(group *vector.Vector, position, row int) bool {
	return position >= 0 && !group.Children[position].IsNull(row)
}

var errTwoValues = errors.New("both value and typed_value are set, and they are not parts of one object")

// read returns a row of a group. One with neither field is the variant null.
func (s *shredding) read(group *vector.Vector, row int, names variant.Metadata) (rest variant.Value, err error) {
	rest, hasRest := variant.Null(), has(group, s.value, row)
	if hasRest {
		rest, err = variant.Decode(names, []byte(group.Children[s.value].Value(row).Text))
	}
	if err != nil || !has(group, s.typed, row) {
		return rest, err
	}
	switch typed := group.Children[s.typed]; {
	case hasRest && (s.members == nil || rest.Basic() != variant.BasicObject):
		return rest, errTwoValues
	case s.scalar != nil:
		return s.scalar(typed.Value(row)), nil
	case s.element != nil:
		return s.readArray(typed, row, names)
	default:
		return s.readObject(typed, row, names, rest.ObjectValue().Fields)
	}
}

func (s *shredding) readArray(list *vector.Vector, row int, names variant.Metadata) (_ variant.Value, err error) {
	first := int(list.Offsets[row])
	elements := make([]variant.Value, int(list.Offsets[row+1])-first)
	for i := 0; i < len(elements) && err == nil; i++ {
		elements[i], err = s.element.read(list.Children[0], first+i, names)
	}
	return variant.MakeArray(elements), err
}

// readObject joins the shredded members to the rest. Where both have a name, the shredded
// one counts, even if it is absent from this row.
func (s *shredding) readObject(object *vector.Vector, row int, names variant.Metadata, rest []variant.Field) (variant.Value, error) {
	fields := slices.DeleteFunc(rest, func(f variant.Field) bool { return fieldNamed(object.Type, f.Name) >= 0 })
	for i, member := range s.members {
		group := object.Children[i]
		if !has(group, member.value, row) && !has(group, member.typed, row) {
			continue
		}
		value, err := member.read(group, row, names)
		if err != nil {
			return value, err
		}
		fields = append(fields, variant.Field{Name: object.Type.Fields[i].Name, Value: value})
	}
	slices.SortFunc(fields, func(a, b variant.Field) int { return strings.Compare(a.Name, b.Name) })
	return variant.MakeObject(fields), nil
}

// unshredder puts the rows of one shredded variant back together.
type unshredder struct {
	layout   *shredding
	metadata int          // the field's position as stored
	typ      *vector.Type // of the result

	// Rows often share their metadata, so the last is kept decoded.
	lastMetadata string
	names        variant.Metadata
	dictionary   variant.MetadataBuilder
}

func (u *unshredder) convert(stored *vector.Vector) (*vector.Vector, error) {
	metadatas, values := vector.NewBuilder(vector.BinaryType), vector.NewBuilder(vector.BinaryType)
	encoder := variant.NewBuilderWithMetadata(&u.dictionary)
	for row := range stored.Len {
		metadata, value := stored.Children[u.metadata].Value(row), vector.Value{Null: true}
		switch {
		case stored.IsNull(row):
		case has(stored, u.layout.value, row) && !has(stored, u.layout.typed, row):
			value = stored.Children[u.layout.value].Value(row)
		default:
			var err error
			value.Null = false
			metadata.Text, value.Text, err = u.encode(encoder, stored, row, metadata.Text)
			if err != nil {
				return nil, fmt.Errorf("a shredded variant is damaged: %w", err)
			}
		}
		metadatas.AppendValue(metadata)
		values.AppendValue(value)
	}
	out := &vector.Vector{Type: u.typ, Len: stored.Len, Nulls: stored.Nulls, Children: make([]*vector.Vector, 2)}
	out.Children[fieldNamed(u.typ, metadataField)] = metadatas.Vector()
	out.Children[fieldNamed(u.typ, valueField)] = values.Vector()
	return out, nil
}

// encode returns the two fields of a row. The value is lent until the encoder's next use.
func (u *unshredder) encode(encoder *variant.Builder, stored *vector.Vector, row int, metadata string) (_, _ string, err error) {
	if metadata != u.lastMetadata || metadata == "" {
		u.lastMetadata = ""
		u.names, err = variant.DecodeMetadata([]byte(metadata))
		if err != nil {
			return "", "", err
		}
		u.dictionary.Reset()
		for _, name := range u.names.Strings {
			u.dictionary.Add(name)
		}
		u.lastMetadata = strings.Clone(metadata)
	}
	whole, err := u.layout.read(stored, row, u.names)
	if err != nil {
		return "", "", err
	}
	encoder.Reset()
	whole.Write(encoder)
	value, err := encoder.Bytes()
	if !u.dictionaryIsStored() {
		metadata, u.lastMetadata = string(u.dictionary.AppendTo(nil)), ""
	}
	return metadata, vector.AsString(value), err
}

// dictionaryIsStored is false if the stored metadata repeats a name, or lacks a shredded
// one, so that the encoder's numbers for names are not the stored ones.
func (u *unshredder) dictionaryIsStored() bool {
	size, count := 0, len(u.names.Strings)
	for _, name := range u.names.Strings {
		size += len(name)
	}
	return size == u.dictionary.Size() && (count == 0 || u.dictionary.Add(u.names.Strings[count-1]) == count-1)
}
