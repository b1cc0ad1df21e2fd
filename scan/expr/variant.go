package expr

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/variant"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// A variant is read as the struct that Parquet stores: the binary fields metadata and value
// and, if the writer shredded it, typed_value, which holds some of the value as ordinary
// columns. Functions see it as JSON text, so there is no third model of nested data.

// IsVariant reports whether t is the struct that stores a variant.
func IsVariant(t *vector.Type) bool {
	binaries := 0
	for _, field := range t.Fields {
		switch {
		case (field.Name == "metadata" || field.Name == "value") && field.Type.Kind == vector.Binary:
			binaries++
		case field.Name != "typed_value":
			return false
		}
	}
	return t.Kind == vector.Struct && binaries == 2
}

// variantSubscript returns the text of a member of an object, or of an element counted from 1.
func variantSubscript(e, key Expr) (Expr, error) {
	value, constant := Constant(key)
	switch {
	case constant && key.Type().Kind == vector.Int && value.Int > 0:
		return jsonExtract("json_extract_string", []Expr{e, Quoted(fmt.Sprintf("$[%d]", value.Int-1))})
	case constant && key.Type().IsText():
		return variantMember(e, []string{value.Text})
	}
	return nil, fmt.Errorf("the subscript of a variant is a key in single quotes, or a position from 1, not %s", key)
}

func variantMember(e Expr, keys []string) (Expr, error) {
	pointer := ""
	for _, key := range keys {
		pointer += "/" + strings.ReplaceAll(strings.ReplaceAll(key, "~", "~0"), "/", "~1")
	}
	return jsonExtract("json_extract_string", []Expr{e, Quoted(pointer)})
}

func variantAsJSON(e Expr) Expr {
	f := &function{canFail: true, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		metadata := childNamed(args[0], "metadata")
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			names, err := variant.DecodeMetadata([]byte(metadata.Value(row).Text))
			if err != nil {
				return nil, err
			}
			return appendShredded(dst, names, args[0], row)
		})
	}}
	return f.call(&vector.Type{Kind: vector.JSON}, e)
}

// childNamed returns nil if a struct has no such field.
func childNamed(v *vector.Vector, name string) *vector.Vector {
	at := slices.IndexFunc(v.Type.Fields, func(f vector.Field) bool { return f.Name == name })
	if at < 0 {
		return nil
	}
	return v.Children[at]
}

func hasRow(v *vector.Vector, row int) bool { return v != nil && !v.IsNull(row) }

// appendShredded writes as JSON a row of a struct of value and typed_value.
func appendShredded(dst []byte, names variant.Metadata, group *vector.Vector, row int) (_ []byte, err error) {
	var rest variant.Value // what was not shredded
	if encoded := childNamed(group, "value"); hasRow(encoded, row) {
		rest, err = variant.Decode(names, []byte(encoded.Value(row).Text))
	}
	typed := childNamed(group, "typed_value")
	switch {
	case err != nil:
		return nil, err
	case !hasRow(typed, row):
		return appendVariant(dst, rest), nil
	case typed.Type.Kind == vector.List:
		dst = append(dst, '[')
		for i := typed.Offsets[row]; err == nil && i < typed.Offsets[row+1]; i++ {
			dst, err = appendShredded(separate(dst), names, typed.Children[0], int(i))
		}
		return append(dst, ']'), err
	case typed.Type.Kind == vector.Struct:
		dst = appendMembers(append(dst, '{'), rest)
		for i, member := range typed.Children {
			if err == nil && (hasRow(childNamed(member, "value"), row) || hasRow(childNamed(member, "typed_value"), row)) {
				dst, err = appendShredded(appendJSONKey(dst, typed.Type.Fields[i].Name), names, member, row)
			}
		}
		return append(dst, '}'), err
	}
	return text.AppendJSON(dst, typed, row), nil
}

func appendMembers(dst []byte, object variant.Value) []byte {
	for _, field := range object.ObjectValue().Fields {
		dst = appendVariant(appendJSONKey(dst, field.Name), field.Value)
	}
	return dst
}

func appendVariant(dst []byte, v variant.Value) []byte {
	switch v.Basic() {
	case variant.BasicObject:
		return append(appendMembers(append(dst, '{'), v), '}')
	case variant.BasicArray:
		dst = append(dst, '[')
		for _, element := range v.ArrayValue().Elements {
			dst = appendVariant(separate(dst), element)
		}
		return append(dst, ']')
	case variant.BasicShortString:
		return text.AppendJSONString(dst, v.Str())
	}
	return text.AppendJSON(dst, vector.Of(variantScalar(v)), 0)
}

func variantScalar(v variant.Value) (*vector.Type, vector.Value) {
	number := vector.Value{Int: v.Int()}
	switch kind := v.Type(); kind {
	case variant.PrimitiveTrue, variant.PrimitiveFalse:
		return vector.BoolType, vector.Value{Int: int64(bit(v.BoolValue()))}
	case variant.PrimitiveInt8, variant.PrimitiveInt16, variant.PrimitiveInt32, variant.PrimitiveInt64:
		return vector.Int64Type, number
	case variant.PrimitiveFloat:
		return vector.Float32Type, vector.Value{Float: v.FloatValue()}
	case variant.PrimitiveDouble:
		return vector.Float64Type, vector.Value{Float: v.FloatValue()}
	case variant.PrimitiveDecimal4, variant.PrimitiveDecimal8:
		return vector.DecimalType(vector.MaxWideDigits, int(v.Scale())), vector.Value{Wide: vector.Widen(v.Int())}
	case variant.PrimitiveDecimal16:
		raw := v.Decimal16Value()
		wide := vector.Int128{Lo: binary.LittleEndian.Uint64(raw[:8]), Hi: int64(binary.LittleEndian.Uint64(raw[8:]))}
		return vector.DecimalType(vector.MaxWideDigits, int(v.Scale())), vector.Value{Wide: wide}
	case variant.PrimitiveDate:
		return vector.DateType, number
	case variant.PrimitiveTime:
		return &vector.Type{Kind: vector.Time, Unit: vector.Micros}, number
	case variant.PrimitiveTimestamp, variant.PrimitiveTimestampNTZ:
		return vector.TimestampType(vector.Micros, kind == variant.PrimitiveTimestamp), number
	case variant.PrimitiveTimestampNanos, variant.PrimitiveTimestampNTZNanos:
		return vector.TimestampType(vector.Nanos, kind == variant.PrimitiveTimestampNanos), number
	case variant.PrimitiveString:
		return vector.StringType, vector.Value{Text: v.Str()}
	case variant.PrimitiveBinary:
		return vector.BinaryType, vector.Value{Text: string(v.Bytes())}
	case variant.PrimitiveUUID:
		id := v.UUIDValue()
		return &vector.Type{Kind: vector.UUID}, vector.Value{Text: string(id[:])}
	}
	return vector.NullType, vector.Value{Null: true}
}
