package parquetout

import (
	"encoding/base64"
	"encoding/binary"
	"math"
	"slices"
	"strings"

	flatbuffers "github.com/google/flatbuffers/go"

	"prunefs/scan/vector"
)

// arrowSchema returns the value of the key ARROW:schema, or "" if the Parquet schema
// says everything. A source's own entry is never carried over: readers trust it
// over the real schema, and would bring back the columns that a view dropped.
func arrowSchema(columns []*node) string {
	if !slices.ContainsFunc(leavesOf(columns...), needsArrow) {
		return ""
	}
	const metadataV5, schemaHeader = int16(4), uint8(1)
	b := arrowBuilder{flatbuffers.NewBuilder(1024)}
	schema := b.table(nil, b.fields(columns))
	b.Finish(b.table(metadataV5, schemaHeader, schema))

	// An IPC message: a continuation mark, a length, and a body padded to 8 bytes.
	body := b.FinishedBytes()
	body = append(body, make([]byte, -len(body)&7)...)
	message := binary.LittleEndian.AppendUint32(nil, math.MaxUint32)
	message = binary.LittleEndian.AppendUint32(message, uint32(len(body)))
	return base64.StdEncoding.EncodeToString(append(message, body...))
}

// needsArrow reports whether a leaf has a zone or is a duration, which Parquet cannot
// express, or has a type that Polars refuses or takes for another unless told.
func needsArrow(leaf *node) bool {
	switch t := leaf.typ; t.Kind {
	case vector.Duration, vector.Interval, vector.JSON, vector.Enum, vector.Null:
		return true
	default:
		return zoneOf(t) != "UTC"
	}
}

// zoneOf returns the zone to show an instant in. Polars cannot open a file that has
// an offset such as +05:30, so those instants are shown in UTC.
func zoneOf(t *vector.Type) string {
	isOffset := strings.HasPrefix(t.Zone, "+") || strings.HasPrefix(t.Zone, "-")
	if t.Zone == "" || isOffset && !strings.HasSuffix(t.Zone, ":00") {
		return "UTC"
	}
	return t.Zone
}

// The members of the Type union in Arrow's Schema.fbs.
const (
	arrowNull        uint8 = 1
	arrowInt         uint8 = 2
	arrowFloat       uint8 = 3
	arrowBinary      uint8 = 4
	arrowUTF8        uint8 = 5
	arrowBool        uint8 = 6
	arrowDecimal     uint8 = 7
	arrowDate        uint8 = 8
	arrowTime        uint8 = 9
	arrowTimestamp   uint8 = 10
	arrowList        uint8 = 12
	arrowStruct      uint8 = 13
	arrowFixedBinary uint8 = 15
	arrowMap         uint8 = 17
	arrowDuration    uint8 = 18
)

var arrowUnits = map[vector.Unit]int16{vector.Seconds: 0, vector.Millis: 1, vector.Micros: 2, vector.Nanos: 3}

type arrowBuilder struct{ *flatbuffers.Builder }

// table writes a table with the given fields in order, leaving out those that are nil.
func (b arrowBuilder) table(fields ...any) flatbuffers.UOffsetT {
	b.StartObject(len(fields))
	for slot, field := range fields {
		switch v := field.(type) {
		case bool:
			b.PrependBool(v)
		case uint8:
			b.PrependUint8(v)
		case int16:
			b.PrependInt16(v)
		case int:
			b.PrependInt32(int32(v))
		case flatbuffers.UOffsetT:
			b.PrependUOffsetT(v)
		default:
			continue
		}
		b.Slot(slot)
	}
	return b.EndObject()
}

func (b arrowBuilder) fields(nodes []*node) flatbuffers.UOffsetT {
	fields := make([]flatbuffers.UOffsetT, len(nodes))
	for i, n := range nodes {
		children := n.children
		if n.typ.Kind == vector.Map {
			children = []*node{{name: "entries", typ: &vector.Type{Kind: vector.Struct}, children: children}}
		}
		member, details := b.typeOf(n)
		fields[i] = b.table(b.CreateString(n.name), n.optional, member, details, nil, b.fields(children))
	}
	return b.CreateVectorOfTables(fields)
}

func (b arrowBuilder) typeOf(n *node) (member uint8, details flatbuffers.UOffsetT) {
	switch t := n.typ; t.Kind {
	case vector.Null:
		return arrowNull, b.table()
	case vector.Bool:
		return arrowBool, b.table()
	case vector.Int, vector.Uint:
		return arrowInt, b.table(t.Bits, t.Kind == vector.Int)
	case vector.Float:
		return arrowFloat, b.table(int16(t.Bits / 32))
	case vector.Decimal:
		if t.Precision > vector.MaxWideDigits {
			return arrowDecimal, b.table(t.Precision, t.Scale, 256)
		}
		return arrowDecimal, b.table(t.Precision, t.Scale, 128)
	case vector.Date:
		const days = int16(0)
		return arrowDate, b.table(days)
	case vector.Time:
		return arrowTime, b.table(arrowUnits[n.unit()], 8*n.wordSize())
	case vector.Timestamp:
		var zone any
		if t.UTC {
			zone = b.CreateString(zoneOf(t))
		}
		return arrowTimestamp, b.table(arrowUnits[n.unit()], zone)
	case vector.Duration:
		return arrowDuration, b.table(arrowUnits[n.unit()])
	case vector.String, vector.JSON, vector.Enum:
		return arrowUTF8, b.table()
	case vector.Struct:
		return arrowStruct, b.table()
	case vector.List:
		return arrowList, b.table()
	case vector.Map:
		return arrowMap, b.table()
	default:
		if n.length > 0 {
			return arrowFixedBinary, b.table(n.length)
		}
		return arrowBinary, b.table()
	}
}
