package meta

import (
	"context"
	"fmt"

	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

var schemaFields = []vector.Field{
	column("file_name", textType),
	column("name", textType),
	column("type", textType),
	column("type_length", textType),
	column("repetition_type", textType),
	column("num_children", integerType),
	column("converted_type", textType),
	column("scale", integerType),
	column("precision", integerType),
	column("field_id", integerType),
	column("logical_type", textType),
	column("duckdb_type", textType),
	column("column_id", integerType),
}

func schemaRows(_ context.Context, file source, out *rowWriter) error {
	types := make(map[*parquet.Element]any, len(file.footer.Leaves))
	for _, leaf := range file.footer.Leaves {
		types[leaf.Element] = duckDBType(leaf.Field.Type)
	}
	for i := range file.footer.Elements {
		e := &file.footer.Elements[i]
		decimal := e.Precision > 0
		out.add(file.Name, e.Name,
			nullUnless(e.HasPhysical, e.Physical.String()),
			nullUnless(e.TypeLength > 0, fmt.Sprint(e.TypeLength)),
			e.Repetition.String(),
			nullUnless(!e.HasPhysical, e.NumChildren),
			nameOf(convertedNames, e.Converted),
			nullUnless(decimal, e.Scale), nullUnless(decimal, e.Precision),
			nullUnless(e.HasFieldID, e.FieldID),
			logicalName(e.Logical), types[e], i)
	}
	return nil
}

var convertedNames = []string{
	"UTF8", "MAP", "MAP_KEY_VALUE", "LIST", "ENUM", "DECIMAL", "DATE", "TIME_MILLIS", "TIME_MICROS",
	"TIMESTAMP_MILLIS", "TIMESTAMP_MICROS", "UINT_8", "UINT_16", "UINT_32", "UINT_64",
	"INT_8", "INT_16", "INT_32", "INT_64", "JSON", "BSON", "INTERVAL",
}

// nameOf returns the name of a member of an enum, or nil for a number it lacks.
func nameOf(names []string, number int32) any {
	if number < 0 || int(number) >= len(names) {
		return nil
	}
	return names[number]
}

var plainLogicalNames = map[parquet.LogicalKind]any{
	parquet.LogicalString: "StringType()", parquet.LogicalMap: "MapType()", parquet.LogicalList: "ListType()",
	parquet.LogicalEnum: "EnumType()", parquet.LogicalDate: "DateType()", parquet.LogicalNull: "NullType()",
	parquet.LogicalJSON: "JsonType()", parquet.LogicalBSON: "BsonType()", parquet.LogicalUUID: "UUIDType()",
	parquet.LogicalFloat16: "Float16Type()", parquet.LogicalVariant: "VariantType()",
	parquet.LogicalGeometry: "GeometryType()", parquet.LogicalGeography: "GeographyType()",
}

var unitNames = map[vector.Unit]string{
	vector.Millis: "TimeUnit(MILLIS=MilliSeconds(), MICROS=<null>, NANOS=<null>)",
	vector.Micros: "TimeUnit(MILLIS=<null>, MICROS=MicroSeconds(), NANOS=<null>)",
	vector.Nanos:  "TimeUnit(MILLIS=<null>, MICROS=<null>, NANOS=NanoSeconds())",
}

func logicalName(l parquet.Logical) any {
	switch l.Kind {
	case parquet.LogicalDecimal:
		return fmt.Sprintf("DecimalType(scale=%d, precision=%d)", l.Scale, l.Precision)
	case parquet.LogicalInteger:
		return fmt.Sprintf("IntType(bitWidth=%d, isSigned=%d)", l.Bits, valueOf(l.Signed).Int)
	case parquet.LogicalTime:
		return fmt.Sprintf("TimeType(isAdjustedToUTC=%d, unit=%s)", valueOf(l.UTC).Int, unitNames[l.Unit])
	case parquet.LogicalTimestamp:
		return fmt.Sprintf("TimestampType(isAdjustedToUTC=%d, unit=%s)", valueOf(l.UTC).Int, unitNames[l.Unit])
	default:
		return plainLogicalNames[l.Kind]
	}
}

var (
	duckDBIntegers = map[int]string{8: "TINYINT", 16: "SMALLINT", 32: "INTEGER", 64: "BIGINT"}
	duckDBKinds    = map[vector.Kind]string{
		vector.Null: `"NULL"`, vector.Bool: "BOOLEAN", vector.Float: "DOUBLE", vector.Decimal: "DOUBLE",
		vector.Date: "DATE", vector.Time: "TIME", vector.Timestamp: "TIMESTAMP", vector.Duration: "BIGINT",
		vector.Interval: "INTERVAL", vector.String: "VARCHAR", vector.JSON: "JSON", vector.Enum: "VARCHAR",
		vector.UUID: "UUID", vector.Binary: "BLOB",
	}
)

// duckDBType returns the type that DuckDB gives a flat column.
func duckDBType(t *vector.Type) string {
	switch {
	case t.Kind == vector.Int:
		return duckDBIntegers[t.Bits]
	case t.Kind == vector.Uint:
		return "U" + duckDBIntegers[t.Bits]
	case t.Kind == vector.Float && t.Bits == 32:
		return "FLOAT"
	case t.Kind == vector.Decimal && t.Precision <= vector.MaxWideDigits:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case t.UTC:
		return duckDBKinds[t.Kind] + " WITH TIME ZONE"
	case t.Unit == vector.Nanos && t.Kind != vector.Duration:
		return duckDBKinds[t.Kind] + "_NS"
	default:
		return duckDBKinds[t.Kind]
	}
}
