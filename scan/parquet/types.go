package parquet

import (
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/vector"
)

// logicalInterval stands for the converted type INTERVAL, whose id the format reserves.
const logicalInterval LogicalKind = 9

// convertedTypes gives each ConvertedType, by number, as the LogicalType that replaced it.
var convertedTypes = [...]Logical{
	{Kind: LogicalString}, {Kind: LogicalMap}, {Kind: LogicalMap}, {Kind: LogicalList},
	{Kind: LogicalEnum}, {Kind: LogicalDecimal}, {Kind: LogicalDate},
	{Kind: LogicalTime, Unit: vector.Millis}, {Kind: LogicalTime, Unit: vector.Micros},
	{Kind: LogicalTimestamp, Unit: vector.Millis, UTC: true}, {Kind: LogicalTimestamp, Unit: vector.Micros, UTC: true},
	{Kind: LogicalInteger, Bits: 8}, {Kind: LogicalInteger, Bits: 16},
	{Kind: LogicalInteger, Bits: 32}, {Kind: LogicalInteger, Bits: 64},
	{Kind: LogicalInteger, Bits: 8, Signed: true}, {Kind: LogicalInteger, Bits: 16, Signed: true},
	{Kind: LogicalInteger, Bits: 32, Signed: true}, {Kind: LogicalInteger, Bits: 64, Signed: true},
	{Kind: LogicalJSON}, {Kind: LogicalBSON}, {Kind: logicalInterval},
}

// annotation returns the element's logical type, however it was written.
func (e *Element) annotation() Logical {
	if e.Logical.Kind != 0 || e.Converted < 0 || int(e.Converted) >= len(convertedTypes) {
		return e.Logical
	}
	l := convertedTypes[e.Converted]
	l.Scale, l.Precision = e.Scale, e.Precision
	return l
}

// width returns the size of a PLAIN value, or 0 for a byte array. It is not for booleans.
func (e *Element) width() int {
	switch e.Physical {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return int(e.TypeLength)
	default:
		return 0
	}
}

// leafType returns the type of a leaf. An annotation that is unknown, or that does
// not suit the physical type, is ignored.
func (e *Element) leafType() (*vector.Type, error) {
	if e.Physical == format.FixedLenByteArray && e.TypeLength <= 0 {
		return nil, fmt.Errorf("its fixed length is %d", e.TypeLength)
	}
	l := e.annotation()
	if l.Kind == LogicalDecimal {
		return e.decimalType(l)
	}
	if t := e.annotatedType(l); t != nil {
		return t, nil
	}
	switch e.Physical {
	case format.Boolean:
		return vector.BoolType, nil
	case format.Int32:
		return vector.Int32Type, nil
	case format.Int64:
		return vector.Int64Type, nil
	case format.Int96:
		// Microseconds, because nanoseconds end in the year 2262 and Spark's dates do not.
		return vector.TimestampType(vector.Micros, false), nil
	case format.Float:
		return vector.Float32Type, nil
	case format.Double:
		return vector.Float64Type, nil
	case format.ByteArray, format.FixedLenByteArray:
		return &vector.Type{Kind: vector.Binary, Length: e.width()}, nil
	default:
		return nil, fmt.Errorf("its physical type %d is unknown", e.Physical)
	}
}

func (e *Element) decimalType(l Logical) (*vector.Type, error) {
	switch {
	case !e.isInteger() && !e.isBytes() || l.Precision < 1 || l.Scale < 0 || l.Scale > l.Precision:
		return nil, fmt.Errorf("decimal(%d,%d) stored as %s is not a valid type", l.Precision, l.Scale, e.Physical)
	case l.Precision > vector.MaxStoredDigits:
		return nil, fmt.Errorf("decimal(%d,%d) is past the limit of %d digits", l.Precision, l.Scale, vector.MaxStoredDigits)
	}
	return vector.DecimalType(int(l.Precision), int(l.Scale)), nil
}

func (e *Element) isInteger() bool { return e.Physical == format.Int32 || e.Physical == format.Int64 }

func (e *Element) isNumber() bool { return !e.isBytes() && e.Physical != format.Boolean }

func (e *Element) isBytes() bool {
	return e.Physical == format.ByteArray || e.Physical == format.FixedLenByteArray
}

func (e *Element) annotatedType(l Logical) *vector.Type {
	fixed := func(length int32) bool { return e.Physical == format.FixedLenByteArray && e.TypeLength == length }
	switch {
	case l.Kind == LogicalNull:
		return vector.NullType
	case l.Kind == LogicalString && e.isBytes():
		return vector.StringType
	case l.Kind == LogicalEnum && e.isBytes():
		return &vector.Type{Kind: vector.Enum}
	case l.Kind == LogicalJSON && e.isBytes():
		return &vector.Type{Kind: vector.JSON}
	case l.Kind == LogicalUUID && fixed(16):
		return &vector.Type{Kind: vector.UUID}
	case l.Kind == LogicalFloat16 && fixed(2):
		return vector.Float32Type
	case l.Kind == logicalInterval && fixed(12):
		return &vector.Type{Kind: vector.Interval}
	case l.Kind == LogicalDate && e.Physical == format.Int32:
		return vector.DateType
	case l.Kind == LogicalTime && e.isInteger() && l.Unit != 0:
		return &vector.Type{Kind: vector.Time, Unit: l.Unit, UTC: l.UTC}
	case l.Kind == LogicalTimestamp && e.Physical == format.Int64 && l.Unit != 0:
		return vector.TimestampType(l.Unit, l.UTC)
	case l.Kind == LogicalInteger && e.isInteger():
		t := &vector.Type{Kind: vector.Uint, Bits: 8 * e.width()}
		if l.Signed {
			t.Kind = vector.Int
		}
		if e.Physical == format.Int32 && (l.Bits == 8 || l.Bits == 16) {
			t.Bits = l.Bits
		}
		return t
	}
	return nil
}
