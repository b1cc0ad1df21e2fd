package folder

import (
	"math"
	"strconv"

	"prunefs/scan/geoparquet"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// A table's columns are decided in two steps, so that the order of its files matters only
// for spellings and positions. This file records each way in which some file stores a field,
// and resolve.go then chooses the types.

// evidence is the most that the files with some field are known to hold in it.
type evidence uint8

const (
	noRows evidence = iota
	onlyNulls
	someValues
)

// storedField is a field under one spelling and one type, as some files have it. Lists, maps
// and structs have one type each, whatever is inside them.
type storedField struct {
	vector.Field // as in the first such file, but Nullable if it is in any
	int96        bool
	geometry     *vector.Geometry
	children     storedFields

	name     *fieldName
	rank     int // the number of the first such file
	files    int
	evidence evidence
	example  store.Object // the first file with that evidence
	// beyondNanos says that it has a date that nanoseconds cannot express.
	beyondNanos bool
}

// fieldName is shared by the fields whose names differ at most in case.
type fieldName struct {
	folded   string
	lastFile int
	split    bool // some file has two of them, so they are different fields
}

// storedFields is the fields that files have at one place: at the top, or inside another field.
type storedFields struct {
	all    []*storedField // in first-seen order
	files  int            // how many have this place
	byKey  map[string][]*storedField
	byFold map[string]*fieldName
}

// fileInfo is the file that is being added.
type fileInfo struct {
	number int // from 1
	object store.Object
	footer *parquet.Footer
}

// add records a file's top-level columns.
func (s *storedFields) add(o store.Object, footer *parquet.Footer, columns []*parquet.Node) {
	s.files++
	file := &fileInfo{s.files, o, footer}
	for _, node := range columns {
		s.addField(file, node.Field.Name, node.Field, node)
	}
}

// addField records a field under a key, which is its name or, in a list or map, its position.
// The node is nil for the fields of a shredded variant.
func (s *storedFields) addField(file *fileInfo, key string, field vector.Field, node *parquet.Node) {
	stored := s.find(file, key, field, node != nil && node.IsInt96())
	stored.files++
	stored.Nullable = stored.Nullable || field.Nullable
	stored.name.split = stored.name.split || stored.name.lastFile == file.number
	stored.name.lastFile = file.number
	if stored.evidence < someValues {
		if found := evidenceIn(file.footer, node); found > stored.evidence {
			stored.evidence, stored.example = found, file.object
		}
	}
	stored.beyondNanos = stored.beyondNanos || node != nil && beyondNanos(file.footer, node)

	stored.children.files++
	for i, child := range field.Type.Fields {
		key := child.Name
		if field.Type.Kind != vector.Struct {
			key = strconv.Itoa(i)
		}
		var childNode *parquet.Node
		if node != nil && node.Children != nil {
			childNode = node.Children[i]
		}
		stored.children.addField(file, key, child, childNode)
	}
}

// find returns the record of a field, which it makes if no file had the field so before.
func (s *storedFields) find(file *fileInfo, key string, field vector.Field, int96 bool) *storedField {
	t := field.Type
	for _, known := range s.byKey[key] {
		alike := t.Kind == known.Type.Kind && t.Variant == known.Type.Variant && int96 == known.int96 &&
			(t.Storage() == vector.Nested || t.Equal(known.Type))
		if alike && t.Geometry == nil && known.geometry == nil {
			return known
		}
		if merged := geoparquet.Merge(known.geometry, t.Geometry); alike && merged != nil {
			known.geometry = merged
			return known
		}
	}
	if s.byKey == nil {
		s.byKey, s.byFold = map[string][]*storedField{}, map[string]*fieldName{}
	}
	folded := foldCase(key)
	if s.byFold[folded] == nil {
		s.byFold[folded] = &fieldName{folded: folded}
	}
	stored := &storedField{Field: field, int96: int96, geometry: t.Geometry, name: s.byFold[folded], rank: file.number, example: file.object}
	s.all, s.byKey[key] = append(s.all, stored), append(s.byKey[key], stored)
	return stored
}

func evidenceIn(footer *parquet.Footer, node *parquet.Node) evidence {
	switch {
	case footer.Rows == 0:
		return noRows
	case node != nil && footer.OnlyNulls(node):
		return onlyNulls
	}
	return someValues
}

// beyondNanos reports whether the bounds of a date or timestamp reach outside the years 1677
// to 2262, which are all that 64 bits of nanoseconds span.
func beyondNanos(footer *parquet.Footer, node *parquet.Node) bool {
	const nanosPerDay = 86400e9
	var limit int64
	switch t := node.Field.Type; {
	case t.Kind == vector.Date:
		limit = math.MaxInt64 / int64(nanosPerDay)
	case t.Kind == vector.Timestamp && t.Unit < vector.Nanos:
		limit = math.MaxInt64 / int64(vector.Nanos/t.Unit)
	default:
		return false
	}
	for i := range footer.RowGroups {
		if b := footer.Bounds(i, node); b.HasMin && (b.Min.Int < -limit || b.Max.Int > limit) {
			return true
		}
	}
	return false
}
