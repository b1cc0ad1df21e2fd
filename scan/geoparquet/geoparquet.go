// Package geoparquet carries GeoParquet's metadata from a table's files to a view's output.
//
// The metadata is one JSON entry in the footer that says which columns hold geometry, how
// it is encoded and in which coordinate system. Parse puts each column's part on its type,
// as a vector.Geometry, so that it follows the column through any step, and Entry makes a
// new entry from the columns that arrive. A bounding box holds only for a whole file, and
// is never kept.
package geoparquet

import (
	"cmp"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"prunefs/scan/vector"
)

// Key is the entry's name in a footer's key-value metadata.
const Key = "geo"

// The properties of a column that need more than copying.
const (
	boxProperty      = "bbox"
	typesProperty    = "geometry_types"
	coveringProperty = "covering"
)

type entry struct {
	Version string                    `json:"version"`
	Primary string                    `json:"primary_column"`
	Columns map[string]map[string]any `json:"columns"`
}

// Parse returns what an entry says, by column. A damaged entry says nothing.
func Parse(text string) map[string]*vector.Geometry {
	var parsed entry
	if json.Unmarshal([]byte(text), &parsed) != nil {
		return nil
	}
	described := map[string]*vector.Geometry{}
	for _, name := range slices.Sorted(maps.Keys(parsed.Columns)) {
		properties := parsed.Columns[name]
		if properties["encoding"] == nil {
			continue
		}
		delete(properties, boxProperty)
		described[name] = &vector.Geometry{
			Column: name, Version: parsed.Version, Primary: name == parsed.Primary,
			Meaning: meaningOf(properties), Properties: properties,
		}
		if boxes := coveringColumn(properties); boxes != "" && described[boxes] == nil {
			described[boxes] = &vector.Geometry{Column: name, IsCovering: true}
		}
	}
	return described
}

// meaningOf spells the properties on which files must agree. A coordinate system that has
// an id goes by that, since libraries describe one system in several ways.
func meaningOf(properties map[string]any) string {
	crs, stated := properties["crs"]
	if !stated {
		crs = map[string]any{"id": map[string]any{"authority": "OGC", "code": "CRS84"}}
	}
	if object, _ := crs.(map[string]any); object["id"] != nil {
		crs = object["id"]
	}
	edges, _ := properties["edges"].(string)
	spelled, _ := json.Marshal([]any{properties["encoding"], crs, cmp.Or(edges, "planar"), properties["epoch"]})
	return string(spelled)
}

// coveringColumn returns the name of the struct column that holds each row's bounding box, or "".
func coveringColumn(properties map[string]any) string {
	covering, _ := properties[coveringProperty].(map[string]any)
	corners, _ := covering[boxProperty].(map[string]any)
	path, _ := corners["xmin"].([]any)
	if len(path) == 0 {
		return ""
	}
	name, _ := path[0].(string)
	return name
}

// Merge returns what is true of a column in two files, or nil if they disagree about its
// meaning. Either may be nil.
func Merge(a, b *vector.Geometry) *vector.Geometry {
	switch {
	case a == nil || b == nil || a.Meaning != b.Meaning || a.IsCovering && a.Column != b.Column:
		return nil
	case a.IsCovering:
		return a
	}
	merged := *a
	merged.Version, merged.Properties = max(a.Version, b.Version), maps.Clone(a.Properties)
	for _, optional := range []string{"orientation", coveringProperty} {
		if !reflect.DeepEqual(a.Properties[optional], b.Properties[optional]) {
			delete(merged.Properties, optional)
		}
	}
	merged.Properties[typesProperty] = mergeTypes(a.Properties[typesProperty], b.Properties[typesProperty])
	return &merged
}

// mergeTypes joins two lists of geometry types. An empty list stands for any type.
func mergeTypes(a, b any) []any {
	first, _ := a.([]any)
	second, _ := b.([]any)
	if len(first) == 0 || len(second) == 0 {
		return []any{}
	}
	all := slices.Clone(first)
	for _, name := range second {
		if !slices.ContainsFunc(all, func(known any) bool { return reflect.DeepEqual(known, name) }) {
			all = append(all, name)
		}
	}
	return all
}

// Entry returns the entry for a file of these columns, or "" if none is geometry.
func Entry(fields []vector.Field) string {
	out := entry{Columns: map[string]map[string]any{}}
	wasPrimary := false
	for _, f := range fields {
		g := f.Type.Geometry
		if g == nil || g.IsCovering {
			continue
		}
		properties := maps.Clone(g.Properties)
		if f.Name != g.Column || !hasCovering(fields, g) {
			delete(properties, coveringProperty)
		}
		if len(out.Columns) == 0 || g.Primary && !wasPrimary {
			out.Primary, wasPrimary = f.Name, g.Primary
		}
		out.Columns[f.Name], out.Version = properties, max(out.Version, g.Version)
	}
	if len(out.Columns) == 0 {
		return ""
	}
	text, _ := json.Marshal(out) // all of it came from JSON
	return string(text)
}

// hasCovering reports whether g's own bounding boxes are among the fields, under their own name.
func hasCovering(fields []vector.Field, g *vector.Geometry) bool {
	return slices.ContainsFunc(fields, func(f vector.Field) bool {
		boxes := f.Type.Geometry
		return boxes != nil && boxes.IsCovering && boxes.Column == g.Column && f.Name == coveringColumn(g.Properties)
	})
}
