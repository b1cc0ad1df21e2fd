package grammar

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"prunefs/scan/vector"
	"prunefs/views/suggest"
)

// namedTypes has DuckDB's names and most of those of schema.csv. Where the two
// clash, in int8, DuckDB's eight bytes win.
var namedTypes = func() map[string]*vector.Type {
	types := map[string]*vector.Type{}
	for names, t := range map[string]*vector.Type{
		"boolean bool":                    vector.BoolType,
		"tinyint int1":                    {Kind: vector.Int, Bits: 8},
		"smallint int2 int16 short":       {Kind: vector.Int, Bits: 16},
		"integer int int4 int32":          vector.Int32Type,
		"bigint int8 int64 long":          vector.Int64Type,
		"hugeint int128":                  vector.DecimalType(vector.MaxWideDigits, 0),
		"utinyint uint8":                  {Kind: vector.Uint, Bits: 8},
		"usmallint uint16":                {Kind: vector.Uint, Bits: 16},
		"uinteger uint32":                 {Kind: vector.Uint, Bits: 32},
		"ubigint uint64":                  {Kind: vector.Uint, Bits: 64},
		"float real float4 float32":       vector.Float32Type,
		"double float8 float64":           vector.Float64Type,
		"decimal numeric":                 vector.DecimalType(18, 3),
		"text varchar string char":        vector.StringType,
		"blob binary bytea":               vector.BinaryType,
		"uuid":                            {Kind: vector.UUID},
		"date":                            vector.DateType,
		"time":                            {Kind: vector.Time, Unit: vector.Micros},
		"timestamp datetime timestamp_us": vector.TimestampType(vector.Micros, false),
		"timestamp_ms":                    vector.TimestampType(vector.Millis, false),
		"timestamp_ns":                    vector.TimestampType(vector.Nanos, false),
		"timestamptz":                     vector.TimestampType(vector.Micros, true),
		"interval":                        {Kind: vector.Interval},
	} {
		for name := range strings.FieldsSeq(names) {
			types[name] = t
		}
	}
	return types
}()

// typeNamed returns the type for a name such as bigint or decimal(12,2).
func typeNamed(written string) (*vector.Type, error) {
	name, parameters, hasParameters := strings.Cut(strings.TrimSuffix(written, ")"), "(")
	t := namedTypes[name]
	switch {
	case t == nil:
		if nearest, ok := suggest.Nearest(name, slices.Sorted(maps.Keys(namedTypes))); ok {
			return nil, fmt.Errorf("no type %q; did you mean %q?", name, nearest)
		}
		return nil, fmt.Errorf("no type %q; the usual ones are bigint, double, decimal(12,2), text, boolean, date and timestamp", name)
	case !hasParameters || t.IsText():
		return t, nil
	case name != "decimal" && name != "numeric":
		return nil, fmt.Errorf("the type %s takes nothing in brackets", name)
	}
	digits, places, hasPlaces := strings.Cut(parameters, ",")
	precision, _ := strconv.Atoi(digits)
	scale, err := strconv.Atoi(places)
	if hasPlaces && err != nil || precision < 1 || precision > vector.MaxWideDigits || scale > precision {
		return nil, fmt.Errorf("no type %s; a decimal has 1 to 38 digits, and no more places than digits", written)
	}
	return vector.DecimalType(precision, scale), nil
}
