package expr

import (
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/vector"
)

// elementOf returns the one column of the batches that elementsOf makes of a list.
func elementOf(list Expr) *Column {
	return &Column{Field: vector.Field{Name: "an element of " + list.String(), Type: list.Type().Fields[0].Type, Nullable: true}}
}

// elementsOf returns the elements of all the rows of a list as one batch.
func elementsOf(list *vector.Vector) *vector.Batch {
	elements := list.Children[0].Slice(int(list.Offsets[0]), int(list.Offsets[list.Len]))
	return &vector.Batch{Rows: elements.Len, Columns: []*vector.Vector{elements}}
}

func listType(element *vector.Type) *vector.Type {
	return &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: element, Nullable: true}}}
}

func (z Zone) contains(name string, args []Expr) (Expr, error) {
	if args[0].Type().Kind == vector.List {
		return z.listContains(name, args)
	}
	return substringTest(strings.Contains, "%", "%")(name, args)
}

// listContains compares all elements at once, and then sees whose rows matched.
func (z Zone) listContains(name string, args []Expr) (Expr, error) {
	if args[0].Type().Kind != vector.List {
		return nil, wrongType(name, "a list", args[0])
	}
	if _, constant := Constant(args[1]); !constant {
		return nil, fmt.Errorf("%s looks for a constant, not %s", name, args[1])
	}
	sides := z.Align(elementOf(args[0]), args[1])
	equal, err := Compare(Eq, sides[0], sides[1])
	if err != nil {
		return nil, err
	}
	f := &function{name: name, zone: z.name(), canFail: CanFail(equal), kernel: func(out *vector.Vector, args []*vector.Vector) error {
		offsets := args[0].Offsets
		matches, err := NewEvaluator(equal).Select(elementsOf(args[0]))
		clear(out.Ints)
		row := 0
		for _, match := range matches {
			for offsets[row+1]-offsets[0] <= match {
				row++
			}
			out.Ints[row] = 1
		}
		return err
	}}
	return f.call(vector.BoolType, args...), nil
}

// Subscript returns e[key]: an element of a list, counted from 1, the value for a key of a
// map or a variant, or a field of a struct. What is not there is null.
func Subscript(e, key Expr) (Expr, error) {
	if whole, pointer, ok := variantEntry(e); ok {
		return variantSubscript(whole, pointer, key)
	}
	switch t := e.Type(); {
	case isNull(e):
		return null(vector.NullType), nil
	case t.Kind == vector.List:
		return listExtract("list_extract", []Expr{e, key})
	case t.Kind == vector.Map:
		return mapValue(e, key)
	case t.Kind == vector.Struct:
		return structField(e, key)
	}
	return nil, wrongType("a subscript", "a list, a map or a struct", e)
}

func subscript(_ string, args []Expr) (Expr, error) { return Subscript(args[0], args[1]) }

// picking makes a kernel that takes for each row one row of the last child of its first
// argument. find returns that row, or -1 for a null.
func picking(find func(args []*vector.Vector, row int) int) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		child := args[0].Children[len(args[0].Children)-1]
		nested := out.Type.Storage() == vector.Nested
		var found, places []int32 // for a nested result; places count from a null that precedes those found
		for row := range out.Len {
			at := -1
			if !out.IsNull(row) {
				at = find(args, row)
			}
			switch {
			case !nested && at < 0:
				setNull(out, row)
			case !nested:
				setValue(out, row, child.Value(at))
			case at < 0:
				places = append(places, 0)
			default:
				found = append(found, int32(at))
				places = append(places, int32(len(found)))
			}
		}
		if nested {
			picked := vector.NewBuilder(out.Type)
			picked.AppendValue(vector.Value{Null: true})
			picked.AppendRows(child, found)
			out.Gather(picked.Vector(), places)
		}
		return nil
	}
}

// listExtract counts from 1, or back from the end if the index is negative.
func listExtract(name string, args []Expr) (Expr, error) {
	list := args[0]
	if list.Type().Kind != vector.List {
		return nil, wrongType(name, "a list", list)
	}
	index, err := accept(name, args[1:], vector.Int64Type)
	if err != nil {
		return nil, err
	}
	f := &function{name: name, makesNulls: true, kernel: picking(func(args []*vector.Vector, row int) int {
		first, end, n := int64(args[0].Offsets[row]), int64(args[0].Offsets[row+1]), clamped(args[1].Ints[row])
		at := first + n - 1
		if n < 0 {
			at = end + n
		}
		if at < first || at >= end {
			return -1
		}
		return int(at)
	})}
	return f.call(list.Type().Fields[0].Type, list, index[0]), nil
}

// mapKey converts a key to the type of a map's keys.
func mapKey(name string, m, key Expr) (Expr, error) {
	if m.Type().Kind != vector.Map || m.Type().Fields[0].Type.Storage() == vector.Nested {
		return nil, wrongType(name, "a map with plain keys", m)
	}
	keys, err := accept(name, []Expr{key}, m.Type().Fields[0].Type)
	if err != nil {
		return nil, err
	}
	return keys[0], nil
}

// findEntry returns where a row of a map has the key that the second argument gives, or -1.
func findEntry(args []*vector.Vector, row int) int {
	keys, wanted := args[0].Children[0], args[1]
	isText := keys.Type.Storage() == vector.Strings
	for at := int(args[0].Offsets[row]); at < int(args[0].Offsets[row+1]); at++ {
		if flat, i := keys.Resolve(at); isText && flat.Strings[i] != wanted.Strings[row] {
			continue // which is quick to see
		}
		if !keys.IsNull(at) && (isText || vector.Compare(keys.Type, keys.Value(at), wanted.Value(row)) == 0) {
			return at
		}
	}
	return -1
}

func mapValue(m, key Expr) (Expr, error) {
	f := &function{name: "map_extract_value", makesNulls: true, kernel: picking(findEntry)}
	key, err := mapKey("the key of "+m.String(), m, key)
	if err != nil {
		return nil, err
	}
	return f.call(m.Type().Fields[1].Type, m, key), nil
}

func mapContains(name string, args []Expr) (Expr, error) {
	key, err := mapKey(name, args[0], args[1])
	if err != nil {
		return nil, err
	}
	f := &function{name: name, kernel: eachValue(func(args []*vector.Vector, row int) (vector.Value, error) {
		return vector.Value{Int: int64(vector.Bit(findEntry(args, row) >= 0))}, nil
	})}
	return f.call(vector.BoolType, args[0], key), nil
}

// mapKeysOrValues makes map_keys and map_values, which give lists.
func mapKeysOrValues(name string, args []Expr) (Expr, error) {
	if args[0].Type().Kind != vector.Map {
		return nil, wrongType(name, "a map", args[0])
	}
	child := vector.Bit(name == "map_values")
	f := &function{name: name, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		out.Offsets, out.Children = args[0].Offsets, args[0].Children[child:child+1]
		return nil
	}}
	return f.call(listType(args[0].Type().Fields[child].Type), args...), nil
}

// structField matches a name exactly, or else ignoring case.
func structField(e, key Expr) (Expr, error) {
	name, err := constantText("a struct's subscript", "the name of a field", key)
	if err != nil {
		return nil, err
	}
	fields := e.Type().Fields
	at := slices.IndexFunc(fields, func(f vector.Field) bool { return f.Name == name })
	if at < 0 {
		at = slices.IndexFunc(fields, func(f vector.Field) bool { return strings.EqualFold(f.Name, name) })
	}
	if at < 0 {
		return nil, fmt.Errorf("%s has no field %q; it is of type %s", e, name, e.Type())
	}
	if column, ok := e.(*Column); ok {
		return column.Child(at), nil
	}
	f := &function{name: "struct_extract", makesNulls: true, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		// The rows are copied, since out owns its slices.
		child := args[0].Children[at].Flat(new(vector.Vector))
		out.Gather(child, positions(nil, out.Len))
		return nil
	}}
	return f.call(fields[at].Type, e, key), nil
}

// stringSplit gives a list of the parts of a text. An empty separator splits it into characters.
func stringSplit(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		if len(out.Children) == 0 {
			out.Children = []*vector.Vector{{}}
		}
		parts := out.Children[0].Reset(vector.StringType, 0)
		out.Offsets = append(out.Offsets[:0], 0)
		for row, s := range args[0].Strings[:out.Len] {
			switch {
			case out.IsNull(row):
			case s == "":
				parts.Strings = append(parts.Strings, s)
			default:
				parts.Strings = slices.AppendSeq(parts.Strings, strings.SplitSeq(s, args[1].Strings[row]))
			}
			out.Offsets = append(out.Offsets, int32(len(parts.Strings)))
		}
		parts.Len = len(parts.Strings)
		return nil
	}}
	return f.callConverted(listType(vector.StringType), args, vector.StringType)
}
