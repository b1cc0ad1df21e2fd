package folder

import (
	"cmp"
	"slices"

	"prunefs/scan/geoparquet"
	"prunefs/scan/vector"
)

// resolver chooses a table's fields from the ways in which its files store them.
type resolver struct {
	respelled bool // it took two spellings for one field
}

// fields returns the fields at one place, which several storedFields may have recorded: one
// for each way of storing the field around them. prefix is that field's name, for messages.
func (r *resolver) fields(prefix string, places []*storedFields) []vector.Field {
	var all []*storedField
	files, split := 0, map[string]bool{}
	for _, place := range places {
		all, files = append(all, place.all...), files+place.files
		for folded, name := range place.byFold {
			split[folded] = split[folded] || name.split
		}
	}
	slices.SortStableFunc(all, func(a, b *storedField) int { return cmp.Compare(a.rank, b.rank) })

	type identity struct{ folded, spelling string }
	var groups [][]*storedField
	positions := map[identity]int{}
	for _, stored := range all {
		id := identity{folded: stored.name.folded}
		if split[id.folded] {
			id.spelling = stored.Name
		}
		if _, seen := positions[id]; !seen {
			positions[id], groups = len(groups), append(groups, nil)
		}
		groups[positions[id]] = append(groups[positions[id]], stored)
	}

	fields := make([]vector.Field, len(groups))
	for i, group := range groups {
		field, having := group[0].Field, 0
		for _, stored := range group {
			field.Nullable, having = field.Nullable || stored.Nullable, having+stored.files
			r.respelled = r.respelled || stored.Name != field.Name
		}
		field.Type = r.typeOf(prefix+field.Name, group)
		field.Nullable = field.Nullable || having < files || field.Type.Conflict != nil
		field.ExactCase = split[group[0].name.folded]
		fields[i] = field
	}
	return fields
}

// typeOf returns the type of one field, which is a Conflict if its files have none in common.
func (r *resolver) typeOf(name string, all []*storedField) *vector.Type {
	all = slices.DeleteFunc(slices.Clone(all), func(s *storedField) bool { return s.Type.Kind == vector.Null })
	if len(all) == 0 {
		return vector.NullType
	}
	united, voters := uniteExactly(all), withMostEvidence(all)
	if united == nil {
		united, all = uniteByVote(voters, all)
	}
	if united == nil {
		return conflictAmong(name, voters)
	}
	t := *united
	switch {
	case t.Storage() == vector.Nested:
		var places []*storedFields
		for _, stored := range all {
			places, t.Variant = append(places, &stored.children), t.Variant || stored.Type.Variant
		}
		t.Fields = r.fields(name+".", places)
	case t.Kind == vector.Timestamp && t.Unit == vector.Nanos:
		t.Unit = unitThatHolds(all)
	}
	t.Geometry = voters[0].geometry
	for _, stored := range voters[1:] {
		t.Geometry = geoparquet.Merge(t.Geometry, stored.geometry)
	}
	return &t
}

// withMostEvidence returns the fields that have a say in a clash: those with values or, if
// there are none, those with rows.
func withMostEvidence(all []*storedField) []*storedField {
	most := slices.MaxFunc(all, func(a, b *storedField) int { return cmp.Compare(a.evidence, b.evidence) }).evidence
	return slices.DeleteFunc(slices.Clone(all), func(s *storedField) bool { return s.evidence < most })
}

// uniteByVote settles a clash. It returns the voters' type, widened for each of the others
// that fits it, and the fields that went into it. The rest will read as nulls.
func uniteByVote(voters, all []*storedField) (*vector.Type, []*storedField) {
	united := cmp.Or(uniteExactly(voters), uniteWithCheck(voters))
	if united == nil && voters[0].evidence < someValues {
		united, voters = voters[0].Type, voters[:1]
	}
	if united == nil {
		return nil, nil
	}
	var used []*storedField
	for _, stored := range all {
		wider := united
		if !slices.Contains(voters, stored) {
			wider = uniteOuter(united, stored.Type)
		}
		if wider != nil {
			united, used = wider, append(used, stored)
		}
	}
	return united, used
}

// uniteExactly returns the type that holds every possible value of some fields, or nil.
// INT96 does not say whether it has a zone, so it follows the others.
func uniteExactly(fields []*storedField) *vector.Type {
	zoned := slices.IndexFunc(fields, func(s *storedField) bool { return s.Type.Kind == vector.Timestamp && s.Type.UTC })
	united := vector.NullType
	for i := 0; i < len(fields) && united != nil; i++ {
		t := fields[i].Type
		if fields[i].int96 && zoned >= 0 {
			t = &vector.Type{Kind: t.Kind, Unit: t.Unit, UTC: true, Zone: fields[zoned].Type.Zone}
		}
		united = uniteOuter(united, t)
	}
	return united
}

// uniteOuter is vector.Unite, but does not look inside lists, maps and structs other than
// variants. It returns nil for a clash.
func uniteOuter(a, b *vector.Type) *vector.Type {
	if a.Storage() == vector.Nested && a.Kind == b.Kind && !a.Variant && !b.Variant {
		return a
	}
	united, _ := vector.Unite(a, b)
	return united
}

// uniteWithCheck returns float64 for floats among other numbers, or nil. The scan refuses
// a value that would change.
func uniteWithCheck(fields []*storedField) *vector.Type {
	if slices.ContainsFunc(fields, func(s *storedField) bool { return s.Type.Kind == vector.Float }) &&
		!slices.ContainsFunc(fields, func(s *storedField) bool { return !s.Type.IsNumber() }) {
		return vector.Float64Type
	}
	return nil
}

// unitThatHolds returns the unit for timestamps of which some are in nanoseconds. If another
// file has a date beyond their span, it is the finest of the other units, and the scan
// refuses a value that would be rounded.
func unitThatHolds(fields []*storedField) vector.Unit {
	if !slices.ContainsFunc(fields, func(s *storedField) bool { return s.beyondNanos }) {
		return vector.Nanos
	}
	var finest vector.Unit
	for _, stored := range fields {
		if stored.Type.Unit < vector.Nanos {
			finest = max(finest, stored.Type.Unit)
		}
	}
	return cmp.Or(finest, vector.Micros) // dates have no unit
}

// conflictAmong names two files whose types clash.
func conflictAmong(name string, fields []*storedField) *vector.Type {
	a, b := clashingPair(fields)
	return &vector.Type{Kind: vector.String, Conflict: &vector.Conflict{
		Column: name, Types: [2]*vector.Type{a.Type, b.Type}, Files: [2]string{a.example.URL(), b.example.URL()},
	}}
}

func clashingPair(fields []*storedField) (a, b *storedField) {
	for i, second := range fields {
		for _, first := range fields[:i] {
			if pair := []*storedField{first, second}; uniteExactly(pair) == nil && uniteWithCheck(pair) == nil {
				return first, second
			}
		}
	}
	return fields[0], fields[len(fields)-1]
}
