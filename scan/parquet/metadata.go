package parquet

import (
	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// Footer is the metadata of one file, in a compact form that never changes.
type Footer struct {
	Elements  []Element // the schema as written, root first
	Columns   []*Node   // the top-level columns
	Leaves    []*Node   // the leaves, in the order of each row group's chunks
	RowGroups []RowGroup
	KeyValues []KeyValue
	CreatedBy string
	Version   int32
	Rows      int64 // the sum over the row groups; the footer's own total can be wrong
	Length    int64 // of the encoded footer

	// Columns and Leaves are made from these, and may belong to other footers too: see shared_schema.go.
	encodedSchema []byte
	orders        []ColumnOrder

	byName map[string]int // positions in Columns, and shared with them

	writer   writer
	calendar calendar
	dataEnd  int64 // where the footer starts
}

// Element is a node of the schema as written.
type Element struct {
	Name        string
	Physical    format.Type // if HasPhysical
	HasPhysical bool
	TypeLength  int32
	Repetition  format.FieldRepetitionType
	NumChildren int32
	Converted   int32 // a ConvertedType, or -1
	Scale       int32
	Precision   int32
	FieldID     int32 // if HasFieldID
	HasFieldID  bool
	Logical     Logical
}

// Logical is a LogicalType annotation.
type Logical struct {
	Kind      LogicalKind
	Unit      vector.Unit
	UTC       bool
	Bits      int
	Signed    bool
	Scale     int32
	Precision int32
}

// LogicalKind is the field id of a member of the LogicalType union, or 0.
type LogicalKind int16

// The annotations that the format defines.
const (
	LogicalString    LogicalKind = 1
	LogicalMap       LogicalKind = 2
	LogicalList      LogicalKind = 3
	LogicalEnum      LogicalKind = 4
	LogicalDecimal   LogicalKind = 5
	LogicalDate      LogicalKind = 6
	LogicalTime      LogicalKind = 7
	LogicalTimestamp LogicalKind = 8
	LogicalInteger   LogicalKind = 10
	LogicalNull      LogicalKind = 11
	LogicalJSON      LogicalKind = 12
	LogicalBSON      LogicalKind = 13
	LogicalUUID      LogicalKind = 14
	LogicalFloat16   LogicalKind = 15
	LogicalVariant   LogicalKind = 16
	LogicalGeometry  LogicalKind = 17
	LogicalGeography LogicalKind = 18
)

// Node is a column or a part of one, with every legacy layout resolved. Its
// Children match Field.Type.Fields, except that a shredded variant has none.
type Node struct {
	Field    vector.Field
	Children []*Node
	// The definition level at which the node is not null, and the repetition
	// level of the innermost list around it.
	Defined, Repeated uint8

	// For leaves only:
	Leaf    int      // position in Footer.Leaves and RowGroup.Chunks
	Path    []string // of element names
	Element *Element
	Order   ColumnOrder
	alone   []*Node // the leaf itself, which spares Column.Leaves an allocation

	shredded *Node // for a shredded variant, its group as stored
	// fromDenseArray says that Arrow metadata shows the leaf was not a dictionary array.
	fromDenseArray bool
}

// ColumnOrder is the order that a leaf's min_value and max_value follow.
type ColumnOrder uint8

// The column orders.
const (
	OrderAbsent ColumnOrder = iota
	OrderOfType
	OrderIEEE754
	OrderUnknown
)

// RowGroup is a run of rows with one chunk for each leaf.
type RowGroup struct {
	FirstRow int64
	Rows     int64
	Chunks   []Chunk
}

// Chunk is the pages of one leaf in one row group.
type Chunk struct {
	Bytes            store.Range // all its pages
	DataOffset       int64       // as written
	DictionaryOffset int64       // as written; 0 if absent
	Uncompressed     int64
	Values           int64 // nulls included
	Codec            format.CompressionCodec
	Encodings        uint32 // bit n is set if format.Encoding n is listed
	OnlyDictionary   bool   // the footer proves that every data page uses the dictionary
	Encrypted        bool
	// How many data pages there are, and how many of them use the dictionary; 0 if not written.
	DataPages, DictionaryCodedPages int32

	Statistics  Statistics
	ColumnIndex store.Range // empty if absent
	OffsetIndex store.Range
	BloomFilter store.Range // Length is 0 if only the offset was written
}

// Statistics are a chunk's statistics as written. Not all can be trusted.
type Statistics struct {
	Min, Max             []byte // min_value and max_value; nil if absent
	LegacyMin, LegacyMax []byte // the deprecated fields
	Nulls, NaNs          int64  // -1 if absent
	Distinct             int64  // -1 if absent
	MinExact, MaxExact   Flag
}

// Flag is an optional boolean.
type Flag uint8

// The states of a Flag.
const (
	Absent Flag = iota
	False
	True
)

// KeyValue is an entry of the file's own metadata.
type KeyValue struct {
	Key      string
	Value    string
	HasValue bool
}
