package iceberg

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/zeebo/xxh3"

	"prunefs/scan/expr"
	"prunefs/scan/lazyregexp"
	"prunefs/scan/vector"
)

// maxSchemaDepth limits how deeply a table's types nest.
const maxSchemaDepth = 100

// schema is the columns of a table at one time.
type schema struct {
	fields  []vector.Field
	columns map[int32]*column // at every depth, by id
	digest  uint64
}

// column is a field at any depth.
type column struct {
	typ *vector.Type
	// initial is the one row that the field has in files from before it was added, or nil for null.
	initial *vector.Vector
	// ordered says that its bounds are values of its type, which a geometry's are not.
	ordered bool
	// ref and top lead to it from the top level. ref is nil inside a list or a map.
	ref *expr.Column
	top vector.Field
}

// typeJSON is a type as Iceberg writes it: the name of a primitive, or an object.
type typeJSON struct {
	Type   string      `json:"type"`
	Fields []fieldJSON `json:"fields"`

	ElementID       *int32          `json:"element-id"`
	Element         json.RawMessage `json:"element"`
	ElementRequired bool            `json:"element-required"`

	KeyID         *int32          `json:"key-id"`
	Key           json.RawMessage `json:"key"`
	ValueID       *int32          `json:"value-id"`
	Value         json.RawMessage `json:"value"`
	ValueRequired bool            `json:"value-required"`
}

type fieldJSON struct {
	ID       *int32          `json:"id"`
	Name     string          `json:"name"`
	Required bool            `json:"required"`
	Type     json.RawMessage `json:"type"`
	Initial  json.RawMessage `json:"initial-default"`
}

func parseSchema(text json.RawMessage) (*schema, error) {
	var root typeJSON
	if err := json.Unmarshal(text, &root); err != nil {
		return nil, err
	}
	if len(root.Fields) == 0 {
		return nil, errors.New("it has no columns")
	}
	s := &schema{columns: map[int32]*column{}, digest: xxh3.Hash(text)}
	row, err := s.parseNested(vector.Struct, root.Fields, 0)
	if err != nil {
		return nil, err
	}
	s.fields = row.Fields
	for i, field := range s.fields {
		s.link(&expr.Column{Index: i, Field: field})
	}
	return s, nil
}

// link records the way to a column and to the struct fields inside it.
func (s *schema) link(ref *expr.Column) {
	c := s.columns[ref.Field.ID]
	c.ref, c.top = ref, s.fields[ref.Index]
	if c.typ.Kind == vector.Struct && c.typ != vector.VariantType {
		for i := range c.typ.Fields {
			s.link(ref.Child(i))
		}
	}
}

func (s *schema) parseNested(kind vector.Kind, children []fieldJSON, depth int) (*vector.Type, error) {
	if depth > maxSchemaDepth {
		return nil, fmt.Errorf("types nest deeper than the limit of %d", maxSchemaDepth)
	}
	t := &vector.Type{Kind: kind}
	seen := map[string]bool{}
	for _, child := range children {
		if child.Name == "" || seen[child.Name] {
			return nil, fmt.Errorf("the column name %q is missing or repeated", child.Name)
		}
		seen[child.Name] = true
		field, err := s.parseField(child, depth)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", child.Name, err)
		}
		t.Fields = append(t.Fields, field)
	}
	return t, nil
}

func (s *schema) parseField(f fieldJSON, depth int) (_ vector.Field, err error) {
	if f.ID == nil || s.columns[*f.ID] != nil {
		return vector.Field{}, errors.New("its id is missing or repeated")
	}
	c := &column{}
	s.columns[*f.ID] = c
	var name string
	if json.Unmarshal(f.Type, &name) == nil {
		c.typ, err = primitiveType(name)
		c.ordered = err == nil && c.typ.Storage() != vector.Nested && c.typ.Kind != vector.Null && !isSpatial(name)
	} else {
		c.typ, err = s.parseObject(f.Type, depth+1)
	}
	if err != nil {
		return vector.Field{}, err
	}
	if !isNull(f.Initial) {
		c.initial, err = s.parseDefault(c.typ, f.Initial)
		if err != nil {
			return vector.Field{}, fmt.Errorf("its initial-default: %w", err)
		}
	}
	return vector.Field{Name: f.Name, Type: c.typ, Nullable: !f.Required || c.typ.Kind == vector.Null, ID: *f.ID, HasID: true}, nil
}

func (s *schema) parseObject(text json.RawMessage, depth int) (*vector.Type, error) {
	var t typeJSON
	if err := json.Unmarshal(text, &t); err != nil {
		return nil, fmt.Errorf("its type is missing or bad: %w", err)
	}
	switch t.Type {
	case "struct":
		return s.parseNested(vector.Struct, t.Fields, depth)
	case "list":
		return s.parseNested(vector.List, []fieldJSON{{ID: t.ElementID, Name: "element", Required: t.ElementRequired, Type: t.Element}}, depth)
	case "map":
		return s.parseNested(vector.Map, []fieldJSON{
			{ID: t.KeyID, Name: "key", Required: true, Type: t.Key},
			{ID: t.ValueID, Name: "value", Required: t.ValueRequired, Type: t.Value},
		}, depth)
	}
	return nil, fmt.Errorf("the type %q is not supported", t.Type)
}

var (
	plainTypes = map[string]*vector.Type{
		"unknown": vector.NullType, "boolean": vector.BoolType, "int": vector.Int32Type, "long": vector.Int64Type,
		"float": vector.Float32Type, "double": vector.Float64Type, "string": vector.StringType, "binary": vector.BinaryType,
		"uuid": {Kind: vector.UUID}, "date": vector.DateType, "time": {Kind: vector.Time, Unit: vector.Micros},
		"timestamp": vector.TimestampType(vector.Micros, false), "timestamptz": instantType,
		"timestamp_ns": vector.TimestampType(vector.Nanos, false), "timestamptz_ns": vector.TimestampType(vector.Nanos, true),
		"variant": vector.VariantType,
	}
	instantType = vector.TimestampType(vector.Micros, true)
	decimalName = lazyregexp.New(`^decimal\s*\(\s*(\d{1,2})\s*,\s*(\d{1,2})\s*\)$`)
	fixedName   = lazyregexp.New(`^fixed\s*\[\s*([1-9]\d{0,8})\s*\]$`)
)

func primitiveType(name string) (*vector.Type, error) {
	lower := strings.ToLower(name)
	if t := plainTypes[lower]; t != nil {
		return t, nil
	}
	if isSpatial(lower) { // as well-known binary
		return vector.BinaryType, nil
	}
	if match := fixedName().FindStringSubmatch(lower); match != nil {
		length, _ := strconv.Atoi(match[1])
		return &vector.Type{Kind: vector.Binary, Length: length}, nil
	}
	if match := decimalName().FindStringSubmatch(lower); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if precision >= 1 && precision <= vector.MaxWideDigits && scale <= precision {
			return vector.DecimalType(precision, scale), nil
		}
	}
	return nil, fmt.Errorf("the type %q is not supported", name)
}

func isSpatial(name string) bool {
	base, _, _ := strings.Cut(strings.ToLower(name), "(")
	return slices.Contains([]string{"geometry", "geography"}, strings.TrimSpace(base))
}

// mappedField is an entry of a name mapping, which says what a field is called in the files
// that were imported without field ids.
type mappedField struct {
	ID     *int32        `json:"field-id"`
	Names  []string      `json:"names"`
	Fields []mappedField `json:"fields"`
}

// parseNameMapping returns the names by id, or nil for no text. The nesting can be dropped,
// because a field never moves from one struct to another.
func parseNameMapping(text string) (map[int32][]string, error) {
	if text == "" {
		return nil, nil
	}
	var pending []mappedField
	if err := json.Unmarshal([]byte(text), &pending); err != nil {
		return nil, err
	}
	names := map[int32][]string{}
	for ; len(pending) > 0; pending = append(pending[1:], pending[0].Fields...) {
		if field := pending[0]; field.ID != nil {
			names[*field.ID] = field.Names
		}
	}
	return names, nil
}
