// Package rowtest gives the tests of operators random rows, and a naive model of them
// that shares no code with the engine.
//
// A value is nil, an int64, a float64, a *big.Int or a string, or an []any of a
// struct's fields, a list's elements or a map's keys and values in turn.
package rowtest

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"

	"prunefs/scan/vector"
)

// FlatTypes has a type of each storage.
var FlatTypes = []*vector.Type{vector.Int64Type, vector.Float64Type, vector.DecimalType(30, 2), vector.StringType}

// RandomType returns a flat type, or now and then a nested one.
func RandomType(r *rand.Rand) *vector.Type {
	child := func(name string) vector.Field { return vector.Field{Name: name, Type: RandomType(r), Nullable: true} }
	switch r.IntN(15) {
	case 0:
		return &vector.Type{Kind: vector.Struct, Fields: []vector.Field{child("a"), child("b")}}
	case 1:
		return &vector.Type{Kind: vector.List, Fields: []vector.Field{child("element")}}
	case 2:
		return &vector.Type{Kind: vector.Map, Fields: []vector.Field{child("key"), child("value")}}
	}
	return oneOf(r, FlatTypes...)
}

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

// RandomValue favours the values at which encodings change.
func RandomValue(r *rand.Rand, t *vector.Type) any {
	if r.IntN(12) == 0 {
		return nil
	}
	number := int64(r.Uint64()) >> r.IntN(64)
	switch t.Storage() {
	case vector.Ints:
		return oneOf(r, number, number, number, oneOf[int64](r, math.MinInt64, math.MaxInt64, -257, -256, -1, 0, 255, 256))
	case vector.Floats:
		if r.IntN(200) == 0 {
			return oneOf(r, math.NaN(), -math.NaN(), math.Inf(1), math.Inf(-1))
		}
		return oneOf(r, float64(number)/8, float64(number%1000)/100, oneOf(r, 0, math.Copysign(0, -1)))
	case vector.Wides:
		return new(big.Int).Lsh(big.NewInt(number), r.UintN(30))
	case vector.Strings:
		text := strings.Repeat("shared start ", r.IntN(3))
		for range r.IntN(8) {
			text += oneOf(r, "\x00", "\x01", "\x02", "a", "b", "\xff")
		}
		return text
	}
	children, repeats := []any{}, 1
	if t.Kind != vector.Struct {
		repeats = r.IntN(3)
	}
	for _, field := range slices.Repeat(t.Fields, repeats) {
		children = append(children, RandomValue(r, field.Type))
	}
	return children
}

// RandomRows returns rows whose columns each have few or many distinct values.
func RandomRows(r *rand.Rand, types []*vector.Type, n int) [][]any {
	rows := make([][]any, n)
	for _, t := range types {
		values := make([]any, oneOf(r, 1, 3, 40, n+1))
		for i := range values {
			values[i] = RandomValue(r, t)
		}
		for i := range rows {
			rows[i] = append(rows[i], oneOf(r, values...))
		}
	}
	return rows
}

// Compare orders values as SQL does, with null above all.
func Compare(a, b any) int {
	if a == nil || b == nil {
		return compareTruths(a == nil, b == nil)
	}
	switch a := a.(type) {
	case int64:
		return cmp.Compare(a, b.(int64))
	case float64:
		return cmp.Or(compareTruths(math.IsNaN(a), math.IsNaN(b.(float64))), cmp.Compare(a, b.(float64)))
	case *big.Int:
		return a.Cmp(b.(*big.Int))
	case string:
		return cmp.Compare(a, b.(string))
	}
	return slices.CompareFunc(a.([]any), b.([]any), Compare)
}

func compareTruths(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return 1
	}
	return -1
}

// Spell returns a text that differs for all values that can be told apart.
func Spell(value any) string {
	switch value := value.(type) {
	case string:
		return fmt.Sprintf("%q", value)
	case []any:
		parts := make([]string, len(value))
		for i, child := range value {
			parts[i] = Spell(child)
		}
		return "[" + strings.Join(parts, " ") + "]"
	}
	return fmt.Sprint(value)
}

// Column returns one value of each row.
func Column(rows [][]any, column int) []any {
	values := make([]any, len(rows))
	for i, row := range rows {
		values[i] = row[column]
	}
	return values
}

// Vector returns the values as a flat vector.
func Vector(t *vector.Type, values []any) *vector.Vector {
	if t.Storage() != vector.Nested {
		b := vector.NewBuilder(t)
		for _, value := range values {
			b.AppendValue(Value(value))
		}
		return b.Vector()
	}
	v := &vector.Vector{Type: t, Len: len(values), Offsets: []int32{0}}
	children := make([][]any, len(t.Fields))
	for _, value := range values {
		items, _ := value.([]any)
		if value == nil && t.Kind == vector.Struct {
			items = make([]any, len(t.Fields))
		}
		for i, item := range items {
			children[i%len(children)] = append(children[i%len(children)], item)
		}
		v.Nulls, v.Offsets = append(v.Nulls, value == nil), append(v.Offsets, int32(len(children[0])))
	}
	for i, field := range t.Fields {
		v.Children = append(v.Children, Vector(field.Type, children[i]))
	}
	return v
}

// Value returns the engine's form of a flat value.
func Value(value any) vector.Value {
	switch value := value.(type) {
	case int64:
		return vector.Value{Int: value}
	case float64:
		return vector.Value{Float: value}
	case *big.Int:
		wide, _ := vector.Int128FromBig(value)
		return vector.Value{Wide: wide}
	case string:
		return vector.Value{Text: value}
	}
	return vector.Value{Null: true}
}

// At returns a copy of a vector's row.
func At(v *vector.Vector, row int) any {
	if v.IsNull(row) {
		return nil
	}
	switch v.Type.Storage() {
	case vector.Ints:
		return v.Value(row).Int
	case vector.Floats:
		return v.Value(row).Float
	case vector.Wides:
		return v.Value(row).Wide.Big()
	case vector.Strings:
		return strings.Clone(v.Value(row).Text)
	}
	items, from, to := []any{}, row, row+1
	if v.Type.Kind != vector.Struct {
		from, to = int(v.Offsets[row]), int(v.Offsets[row+1])
	}
	for ; from < to; from++ {
		for _, child := range v.Children {
			items = append(items, At(child, from))
		}
	}
	return items
}
