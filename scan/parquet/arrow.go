package parquet

import (
	"encoding/base64"
	"encoding/binary"

	flatbuffers "github.com/google/flatbuffers/go"

	"prunefs/scan/vector"
)

// Parquet has no durations and no zone names. Arrow writers keep them in a
// flatbuffer among the file's metadata. These are its key, slots and tags.
const (
	arrowSchemaKey = "ARROW:schema"

	arrowMessageHeader   = 2
	arrowSchemaFields    = 1
	arrowFieldName       = 0
	arrowFieldTag        = 2
	arrowFieldType       = 3
	arrowFieldDictionary = 4
	arrowFieldChildren   = 5
	arrowUnit            = 0
	arrowZone            = 1

	arrowTimestamp = 10
	arrowDuration  = 18
)

var arrowUnits = [...]vector.Unit{vector.Seconds, vector.Millis, vector.Micros, vector.Nanos}

// applyArrowSchema restores zone names and durations, and notes which columns were dense arrays.
// The entry is only a hint, and may be stale, so fields are matched by name and a damaged
// one is ignored.
func (f *Footer) applyArrowSchema() {
	// The flatbuffers library panics on a bad offset instead of returning an error.
	defer func() { _ = recover() }()
	for _, entry := range f.KeyValues {
		if entry.Key != arrowSchemaKey {
			continue
		}
		message, err := base64.StdEncoding.DecodeString(entry.Value)
		if err != nil {
			return
		}
		const continuation = 0xFFFFFFFF
		if binary.LittleEndian.Uint32(message) == continuation {
			message = message[4:]
		}
		message = message[4:] // the length
		root := arrowTable{flatbuffers.Table{Bytes: message, Pos: flatbuffers.GetUOffsetT(message)}}
		annotateMembers(f.Columns, root.table(arrowMessageHeader).tables(arrowSchemaFields))
	}
}

func annotateMembers(nodes []*Node, fields []arrowTable) {
	byName := make(map[string]arrowTable, len(fields))
	for _, field := range fields {
		byName[field.text(arrowFieldName)] = field
	}
	for _, node := range nodes {
		if field, ok := byName[node.Field.Name]; ok {
			annotate(node, field)
		}
	}
}

func annotate(node *Node, field arrowTable) {
	t := *node.Field.Type
	tag := field.GetByteSlot(arrowSlot(arrowFieldTag), 0)
	node.fromDenseArray = field.offset(arrowFieldDictionary) == 0
	switch children := field.tables(arrowFieldChildren); {
	case t.Kind == vector.Timestamp && t.UTC && tag == arrowTimestamp:
		t.Zone = field.table(arrowFieldType).text(arrowZone)
	case t.Equal(vector.Int64Type) && tag == arrowDuration:
		unit := field.table(arrowFieldType)
		t = vector.Type{Kind: vector.Duration, Unit: arrowUnits[unit.GetInt16Slot(arrowSlot(arrowUnit), 1)]}
	case t.Kind == vector.Struct && !t.Variant:
		annotateMembers(node.Children, children)
	case t.Kind == vector.List && len(children) == 1:
		annotate(node.Children[0], children[0])
	case t.Kind == vector.Map && len(children) == 1:
		if entry := children[0].tables(arrowFieldChildren); len(entry) == 2 {
			annotate(node.Children[0], entry[0])
			annotate(node.Children[1], entry[1])
		}
	default:
		return
	}
	t.Fields = fieldsOf(node.Children)
	node.Field.Type = &t
}

type arrowTable struct{ flatbuffers.Table }

func arrowSlot(slot int) flatbuffers.VOffsetT { return flatbuffers.VOffsetT(4 + 2*slot) }

func (t arrowTable) offset(slot int) flatbuffers.UOffsetT {
	return flatbuffers.UOffsetT(t.Offset(arrowSlot(slot)))
}

func (t arrowTable) at(position flatbuffers.UOffsetT) arrowTable {
	return arrowTable{flatbuffers.Table{Bytes: t.Bytes, Pos: t.Indirect(position)}}
}

func (t arrowTable) table(slot int) arrowTable { return t.at(t.Pos + t.offset(slot)) }

func (t arrowTable) text(slot int) string {
	if offset := t.offset(slot); offset != 0 {
		return string(t.ByteVector(t.Pos + offset))
	}
	return ""
}

func (t arrowTable) tables(slot int) []arrowTable {
	var items []arrowTable
	if offset := t.offset(slot); offset != 0 {
		for i := range flatbuffers.UOffsetT(t.VectorLen(offset)) {
			items = append(items, t.at(t.Vector(offset)+4*i))
		}
	}
	return items
}
