package parquetout

import (
	"math/bits"

	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/vector"
)

// schemaElements lists a schema as the footer does: the root, then depth first.
func schemaElements(columns []*node) []format.SchemaElement {
	elements := []format.SchemaElement{groupElement("schema", format.Required, len(columns))}
	for _, column := range columns {
		elements = column.appendElements(elements)
	}
	return elements
}

func groupElement(name string, repetition format.FieldRepetitionType, children int) format.SchemaElement {
	return format.SchemaElement{
		Name: name, RepetitionType: thrift.New(repetition), NumChildren: thrift.New(int32(children)),
	}
}

func (n *node) appendElements(elements []format.SchemaElement) []format.SchemaElement {
	e := format.SchemaElement{Name: n.name, RepetitionType: thrift.New(format.Required)}
	if n.optional {
		e.RepetitionType.Set(format.Optional)
	}
	var converted deprecated.ConvertedType
	e.LogicalType.Value, converted = n.annotation()
	if converted != notConverted {
		e.ConvertedType.Set(converted)
	}
	switch n.typ.Kind {
	case vector.Struct:
		e.NumChildren.Set(int32(len(n.children)))
		elements = append(elements, e)
	case vector.List, vector.Map:
		e.NumChildren.Set(1)
		elements = append(elements, e, groupElement(repeatedNames[n.typ.Kind][0], format.Repeated, len(n.children)))
	default:
		e.Type.Set(n.physical)
		if n.length > 0 {
			e.TypeLength.Set(int32(n.length))
		}
		if n.typ.Kind == vector.Decimal {
			e.Precision.Set(int32(n.typ.Precision))
			e.Scale.Set(int32(n.typ.Scale))
		}
		elements = append(elements, e)
	}
	for _, child := range n.children {
		elements = child.appendElements(elements)
	}
	return elements
}

const notConverted deprecated.ConvertedType = -1

// annotation returns the node's logical type, and its older equivalent.
func (n *node) annotation() (format.LogicalTypeValue, deprecated.ConvertedType) {
	switch t := n.typ; t.Kind {
	case vector.Null:
		return &format.NullType{}, notConverted
	case vector.Int, vector.Uint:
		return integerAnnotation(t)
	case vector.Decimal:
		return &format.DecimalType{Scale: int32(t.Scale), Precision: int32(t.Precision)}, deprecated.Decimal
	case vector.Date:
		return &format.DateType{}, deprecated.Date
	case vector.Time:
		unit, converted := n.timeUnit(deprecated.TimeMillis, deprecated.TimeMicros)
		return &format.TimeType{IsAdjustedToUTC: t.UTC, Unit: unit}, converted
	case vector.Timestamp:
		unit, converted := n.timeUnit(deprecated.TimestampMillis, deprecated.TimestampMicros)
		return &format.TimestampType{IsAdjustedToUTC: t.UTC, Unit: unit}, converted
	case vector.Interval:
		return nil, deprecated.Interval
	case vector.String:
		return &format.StringType{}, deprecated.UTF8
	case vector.JSON:
		return &format.JsonType{}, deprecated.Json
	case vector.Enum:
		return &format.EnumType{}, deprecated.Enum
	case vector.UUID:
		return &format.UUIDType{}, notConverted
	case vector.List:
		return &format.ListType{}, deprecated.List
	case vector.Map:
		return &format.MapType{}, deprecated.Map
	case vector.Struct:
		if t.Variant {
			return &format.VariantType{SpecificationVersion: 1}, notConverted
		}
	}
	return nil, notConverted
}

func integerAnnotation(t *vector.Type) (format.LogicalTypeValue, deprecated.ConvertedType) {
	signed, narrowest := t.Kind == vector.Int, deprecated.Uint8
	if signed {
		if t.Bits >= 32 {
			return nil, notConverted
		}
		narrowest = deprecated.Int8
	}
	doublings := deprecated.ConvertedType(bits.TrailingZeros(uint(t.Bits / 8)))
	return &format.IntType{BitWidth: int8(t.Bits), IsSigned: signed}, narrowest + doublings
}

// timeUnit gives a converted type only for instants, since that is what one means.
func (n *node) timeUnit(millis, micros deprecated.ConvertedType) (format.TimeUnit, deprecated.ConvertedType) {
	if !n.typ.UTC {
		millis, micros = notConverted, notConverted
	}
	switch n.unit() {
	case vector.Millis:
		return format.TimeUnit{Value: &format.MilliSeconds{}}, millis
	case vector.Micros:
		return format.TimeUnit{Value: &format.MicroSeconds{}}, micros
	default:
		return format.TimeUnit{Value: &format.NanoSeconds{}}, notConverted
	}
}
