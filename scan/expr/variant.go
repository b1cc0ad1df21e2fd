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

// A variant is read as the struct that Parquet stores: the binary field metadata lists the
// names in the binary field value. The reader has already put a shredded one back together.
// What a function takes out of it is text, and an object or an array is JSON.

// IsVariant reports whether t is the struct that stores a variant. Early writers do not
// annotate one, so its fields decide.
func IsVariant(t *vector.Type) bool {
	return t.Kind == vector.Struct && len(t.Fields) == 2 && binaryField(t, "metadata") >= 0 && binaryField(t, "value") >= 0
}

func binaryField(t *vector.Type, name string) int {
	return slices.IndexFunc(t.Fields, func(f vector.Field) bool { return f.Name == name && f.Type.Kind == vector.Binary })
}

// variantEntry splits a value that was taken from a variant into that variant and the JSON
// pointer to the value. For a variant itself the pointer is empty.
func variantEntry(e Expr) (whole Expr, pointer string, ok bool) {
	if IsVariant(e.Type()) {
		return e, "", true
	}
	o, ok := e.(*operation)
	if !ok {
		return nil, "", false
	}
	if f, ok := o.operator.(*function); !ok || f.name != "json_extract_string" || !IsVariant(o.args[0].Type()) {
		return nil, "", false
	}
	path, _ := Constant(o.args[1])
	return o.args[0], path.Text, strings.HasPrefix(path.Text, "/")
}

// variantSubscript goes on from a pointer to a member of an object, or to an element counted from 1.
func variantSubscript(whole Expr, pointer string, key Expr) (Expr, error) {
	value, constant := Constant(key)
	switch {
	case constant && key.Type().Kind == vector.Int && value.Int > 0:
		pointer += fmt.Sprint("/", value.Int-1)
	case constant && !value.Null && key.Type().IsText():
		pointer += "/" + strings.ReplaceAll(strings.ReplaceAll(value.Text, "~", "~0"), "/", "~1")
	default:
		return nil, fmt.Errorf("the subscript of a variant is a key in single quotes, or a position from 1, not %s", key)
	}
	return jsonExtract("json_extract_string", []Expr{whole, Quoted(pointer)})
}

// VariantJSON returns, for the text that Subscript takes from a variant, the same value as
// JSON, which tells a number from text. It returns nil for any other expression.
func VariantJSON(e Expr) Expr {
	whole, pointer, ok := variantEntry(e)
	if !ok || pointer == "" {
		return nil
	}
	asJSON, _ := jsonExtract("json_extract", []Expr{whole, Quoted(pointer)}) // any pointer is a valid path
	return asJSON
}

// extractFromVariants is the kernel of jsonExtract for a variant.
func extractFromVariants(path []jsonStep) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		reader := variantReader{
			metadata: args[0].Children[binaryField(args[0].Type, "metadata")],
			values:   args[0].Children[binaryField(args[0].Type, "value")],
		}
		asText := out.Type.Kind == vector.String
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			v, err := reader.read(row)
			if err != nil {
				return nil, fmt.Errorf("a variant is damaged: %w", err)
			}
			found := true
			for i := 0; found && i < len(path); i++ {
				v, found = path[i].followVariant(v)
			}
			switch {
			case !found || asText && v.IsNull():
				setNull(out, row)
				return dst, nil
			case asText && v.Basic() == variant.BasicPrimitive:
				t, value := variantScalar(v)
				return text.Append(dst, t, value), nil
			}
			return appendVariant(dst, v), nil
		})
	}
}

// A variantReader decodes the rows of a variant column.
type variantReader struct {
	metadata, values *vector.Vector

	// Neighbouring rows usually have the same metadata, so the last is kept decoded.
	lastMetadata string
	names        variant.Metadata
}

func (r *variantReader) read(row int) (variant.Value, error) {
	value := r.values.Value(row)
	if value.Null {
		return variant.Null(), nil
	}
	if metadata := r.metadata.Value(row).Text; metadata != r.lastMetadata || metadata == "" {
		names, err := variant.DecodeMetadata([]byte(metadata))
		if err != nil {
			return variant.Null(), err
		}
		r.lastMetadata, r.names = metadata, names
	}
	return variant.Decode(r.names, []byte(value.Text))
}

func (s jsonStep) followVariant(v variant.Value) (_ variant.Value, found bool) {
	switch {
	case s.hasKey && v.Basic() == variant.BasicObject:
		fields := v.ObjectValue().Fields
		if at := slices.IndexFunc(fields, func(f variant.Field) bool { return f.Name == s.key }); at >= 0 {
			return fields[at].Value, true
		}
	case v.Basic() == variant.BasicArray:
		elements := v.ArrayValue().Elements
		if at, ok := s.position(len(elements)); ok {
			return elements[at], true
		}
	}
	return v, false
}

// appendVariant writes a value as JSON.
func appendVariant(dst []byte, v variant.Value) []byte {
	switch v.Basic() {
	case variant.BasicObject:
		dst = append(dst, '{')
		for _, field := range v.ObjectValue().Fields {
			dst = appendVariant(appendJSONKey(dst, field.Name), field.Value)
		}
		return append(dst, '}')
	case variant.BasicArray:
		dst = append(dst, '[')
		for _, element := range v.ArrayValue().Elements {
			dst = appendVariant(separate(dst), element)
		}
		return append(dst, ']')
	}
	return text.AppendJSON(dst, vector.Of(variantScalar(v)), 0)
}

// separate adds a comma, unless an array or an object has just been opened.
func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ',')
}

func appendJSONKey(dst []byte, key string) []byte {
	return append(text.AppendJSONString(separate(dst), key), ':')
}

func variantScalar(v variant.Value) (*vector.Type, vector.Value) {
	number := vector.Value{Int: v.Int()}
	switch kind := v.Type(); kind {
	case variant.PrimitiveTrue, variant.PrimitiveFalse:
		return vector.BoolType, vector.Value{Int: int64(vector.Bit(v.BoolValue()))}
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
