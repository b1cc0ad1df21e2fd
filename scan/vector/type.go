// Package vector holds the engine's data model: logical types, columns of
// values, and batches of columns.
//
// There are many logical types but only four ways to store a flat value: int64,
// float64, Int128 and string. Within one storage, the natural order is the SQL
// order (NaN aside), so a kernel is written once per storage and never per type.
//
// A Vector is flat or dictionary-coded. A dictionary holds its null as an
// ordinary entry, so work done once per entry covers nulls with no further test.
// A constant is a dictionary of one entry.
//
// A batch is lent, not given: its slices, and the bytes behind its strings, are
// overwritten once the function that received it returns. A Builder keeps rows.
package vector

import (
	"fmt"
	"strings"
)

// Kind is the family of a logical type.
type Kind uint8

// The kinds, with the value that each one stores.
const (
	Null      Kind = iota // always null
	Bool                  // 0 or 1
	Int                   // signed, of Bits bits
	Uint                  // unsigned, of Bits bits
	Float                 // of 32 or 64 Bits, widened exactly to float64
	Decimal               // the unscaled integer; see Storage
	Date                  // days since 1970-01-01
	Time                  // Units since midnight
	Timestamp             // Units since 1970-01-01
	Duration              // Units
	Interval              // see MakeInterval; the stored order means nothing
	String                // UTF-8
	JSON                  // UTF-8
	Enum                  // UTF-8
	UUID                  // 16 bytes
	Binary                // any bytes, exactly Length of them if that is set
	Struct                // one child per field
	List                  // one child, the elements
	Map                   // two children, the keys and the values
)

// Unit is the number of ticks in a second.
type Unit int64

// The units of times, timestamps and durations.
const (
	Seconds Unit = 1
	Millis  Unit = 1e3
	Micros  Unit = 1e6
	Nanos   Unit = 1e9
)

// The most digits that each storage of a decimal holds.
const (
	MaxIntDigits     = 18
	MaxWideDigits    = 38
	MaxDecimalDigits = 76
	// MaxStoredDigits is for files alone. BigQuery's BIGNUMERIC uses all of 256 bits, which
	// is some numbers of 77 digits.
	MaxStoredDigits = 77
)

// Type is a logical type. Types are shared and never changed once made.
type Type struct {
	Kind      Kind
	Bits      int
	Precision int
	Scale     int
	Length    int
	Unit      Unit
	UTC       bool   // an instant, not a wall-clock reading
	Zone      string // the zone that Arrow readers display an instant in, if any
	Fields    []Field

	// Variant marks a struct of the two binary fields metadata and value, in either order,
	// as one value in Parquet's variant encoding.
	Variant bool
	// Geometry is set on a top-level column that GeoParquet metadata describes.
	Geometry *Geometry
	// Conflict is set, on a String, for a column whose files have no type in common. The
	// column can be named and dropped, but a scan that reads it fails.
	Conflict *Conflict
}

// Geometry is what GeoParquet says of a column that stays true of any subset of its rows.
// Package geoparquet reads, merges and writes it.
type Geometry struct {
	Column string // the geometry column's name in the files
	// IsCovering marks the column that holds Column's bounding boxes. It has nothing below.
	IsCovering bool

	Version string
	Primary bool
	// Meaning is equal for two columns if the same bytes are the same shape on the ground.
	Meaning string
	// Properties is the column's entry in the metadata, without its bounding box.
	Properties map[string]any
}

// Conflict is a column that two files store in types that do not unite.
type Conflict struct {
	Column string
	Types  [2]*Type
	Files  [2]string
}

func (c *Conflict) Error() string {
	return fmt.Sprintf("column %q is %s in %s but %s in %s, and no type holds both exactly; "+
		"leave it out with drop/ or select/, or choose files with files/PATTERN", c.Column, c.Types[0], c.Files[0], c.Types[1], c.Files[1])
}

// Err returns the first Conflict in t or in any type inside it, or nil.
func (t *Type) Err() error {
	if t.Conflict != nil {
		return t.Conflict
	}
	for _, f := range t.Fields {
		if err := f.Type.Err(); err != nil {
			return err
		}
	}
	return nil
}

// Field is a column, or a child of a nested type.
type Field struct {
	Name     string
	Type     *Type
	Nullable bool
	Physical string // the name in the data files, if it is not Name
	ID       int32  // the Parquet field id, if HasID
	HasID    bool
	// ExactCase is set if a sibling's name differs only in case, so that neither may be
	// taken for the other.
	ExactCase bool
}

// The types that take no parameters, and the usual widths.
var (
	NullType    = &Type{Kind: Null}
	BoolType    = &Type{Kind: Bool}
	Int32Type   = &Type{Kind: Int, Bits: 32}
	Int64Type   = &Type{Kind: Int, Bits: 64}
	Float32Type = &Type{Kind: Float, Bits: 32}
	Float64Type = &Type{Kind: Float, Bits: 64}
	DateType    = &Type{Kind: Date}
	StringType  = &Type{Kind: String}
	BinaryType  = &Type{Kind: Binary}
	VariantType = &Type{Kind: Struct, Variant: true, Fields: []Field{
		{Name: "metadata", Type: BinaryType}, {Name: "value", Type: BinaryType},
	}}
)

// DecimalType returns the type decimal(precision, scale).
func DecimalType(precision, scale int) *Type {
	return &Type{Kind: Decimal, Precision: precision, Scale: scale}
}

// TimestampType returns the type of instants if utc, or else of zoneless times.
func TimestampType(unit Unit, utc bool) *Type {
	return &Type{Kind: Timestamp, Unit: unit, UTC: utc}
}

// Storage says which slice of a Vector, and which member of a Value, is in use.
type Storage uint8

// The storages.
const (
	Ints Storage = iota
	Floats
	Wides
	Strings
	Nested
)

// Storage returns how values of the type are held. A uint64 is Wides, so that it
// sorts as a signed number. A decimal is Ints up to 18 digits, Wides up to 38,
// and beyond that Strings in the form of HugeDecimal.
func (t *Type) Storage() Storage {
	switch t.Kind {
	case Float:
		return Floats
	case Interval:
		return Wides
	case Uint:
		if t.Bits == 64 {
			return Wides
		}
	case Decimal:
		if t.Precision > MaxWideDigits {
			return Strings
		}
		if t.Precision > MaxIntDigits {
			return Wides
		}
	case String, JSON, Enum, UUID, Binary:
		return Strings
	case Struct, List, Map:
		return Nested
	}
	return Ints
}

// IsText reports whether values of the type are UTF-8 text.
func (t *Type) IsText() bool { return t.Kind == String || t.Kind == JSON || t.Kind == Enum }

// IsInteger reports whether the type is a signed or unsigned integer.
func (t *Type) IsInteger() bool { return t.Kind == Int || t.Kind == Uint }

// IsNumber reports whether the type is an integer, a float or a decimal.
func (t *Type) IsNumber() bool { return t.IsInteger() || t.Kind == Float || t.Kind == Decimal }

// Equal reports whether two types hold the same values. Nullability, display zones,
// Variant, Geometry and the names of list and map children do not count.
func (t *Type) Equal(o *Type) bool {
	if t.Kind != o.Kind || t.Bits != o.Bits || t.Precision != o.Precision || t.Scale != o.Scale ||
		t.Length != o.Length || t.Unit != o.Unit || t.UTC != o.UTC || t.Conflict != o.Conflict || len(t.Fields) != len(o.Fields) {
		return false
	}
	for i, f := range t.Fields {
		if t.Kind == Struct && f.Name != o.Fields[i].Name || !f.Type.Equal(o.Fields[i].Type) {
			return false
		}
	}
	return true
}

var kindNames = [...]string{
	"null", "boolean", "int", "uint", "float", "decimal", "date", "time", "timestamp", "duration",
	"interval", "string", "json", "enum", "uuid", "binary", "struct", "list", "map",
}

var unitNames = map[Unit]string{Seconds: "s", Millis: "ms", Micros: "us", Nanos: "ns"}

// String spells the type as schema.csv and error messages show it.
func (t *Type) String() string {
	if c := t.Conflict; c != nil {
		return fmt.Sprint(c.Types[0], " or ", c.Types[1])
	}
	name := kindNames[t.Kind]
	switch t.Kind {
	case Int, Uint, Float:
		return fmt.Sprint(name, t.Bits)
	case Decimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case Time, Timestamp, Duration:
		if t.UTC {
			name += "tz"
		}
		return name + "(" + unitNames[t.Unit] + ")"
	case Binary:
		if t.Length > 0 {
			return fmt.Sprintf("binary(%d)", t.Length)
		}
	case Struct, List, Map:
		children := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			children[i] = f.Type.String()
			if t.Kind == Struct {
				children[i] = f.Name + " " + children[i]
			}
		}
		return name + "<" + strings.Join(children, ", ") + ">"
	}
	return name
}
