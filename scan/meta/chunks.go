package meta

import (
	"context"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/encoding/thrift"

	"prunefs/scan/parquet"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

var (
	blobMapType = &vector.Type{Kind: vector.Map, Fields: []vector.Field{
		{Name: "key", Type: vector.BinaryType}, column("value", vector.BinaryType),
	}}
	boxType = &vector.Type{Kind: vector.Struct, Fields: []vector.Field{
		column("xmin", vector.Float64Type), column("xmax", vector.Float64Type),
		column("ymin", vector.Float64Type), column("ymax", vector.Float64Type),
		column("zmin", vector.Float64Type), column("zmax", vector.Float64Type),
		column("mmin", vector.Float64Type), column("mmax", vector.Float64Type),
	}}
)

var chunkFields = []vector.Field{
	column("file_name", textType),
	column("row_group_id", integerType),
	column("row_group_num_rows", integerType),
	column("row_group_num_columns", integerType),
	column("row_group_bytes", integerType),
	column("column_id", integerType),
	column("file_offset", integerType),
	column("num_values", integerType),
	column("path_in_schema", textType),
	column("type", textType),
	column("stats_min", textType),
	column("stats_max", textType),
	column("stats_null_count", integerType),
	column("stats_distinct_count", integerType),
	column("stats_min_value", textType),
	column("stats_max_value", textType),
	column("compression", textType),
	column("encodings", textType),
	column("index_page_offset", integerType),
	column("dictionary_page_offset", integerType),
	column("data_page_offset", integerType),
	column("total_compressed_size", integerType),
	column("total_uncompressed_size", integerType),
	column("key_value_metadata", blobMapType),
	column("bloom_filter_offset", integerType),
	column("bloom_filter_length", integerType),
	column("min_is_exact", vector.BoolType),
	column("max_is_exact", vector.BoolType),
	column("row_group_compressed_bytes", integerType),
	column("geo_bbox", boxType),
	column("geo_types", textsType),
}

func chunkRows(ctx context.Context, file source, out *rowWriter) error {
	rest, err := file.details(ctx)
	if err != nil {
		return err
	}
	for g, group := range file.footer.RowGroups {
		groupRest := &rest.RowGroups[g]
		for i, leaf := range file.footer.Leaves {
			c, d := &group.Chunks[i], &groupRest.Chunks[i].MetaData
			s := &c.Statistics
			out.add(file.Name, g, group.Rows, len(group.Chunks), groupRest.Bytes,
				i, groupRest.Chunks[i].FileOffset, c.Values, strings.Join(leaf.Path, ", "), leaf.Element.Physical.String(),
				bound(leaf, s.LegacyMin), bound(leaf, s.LegacyMax),
				nullUnless(s.Nulls >= 0, s.Nulls), nullUnless(s.Distinct >= 0, s.Distinct),
				bound(leaf, s.Min), bound(leaf, s.Max),
				c.Codec.String(), d.encodings(), optional(d.IndexOffset), optional(d.DictionaryOffset), c.DataOffset,
				d.Size, c.Uncompressed, d.keyValues(),
				nullUnless(c.BloomFilter.Offset > 0, c.BloomFilter.Offset),
				nullUnless(c.BloomFilter.Length > 0, c.BloomFilter.Length),
				flag(s.MinExact), flag(s.MaxExact), optional(groupRest.CompressedBytes),
				d.Geospatial.Box.cell(), d.geometryTypes())
		}
		if out.err != nil {
			break
		}
	}
	return out.err
}

func flag(f parquet.Flag) any { return nullUnless(f != parquet.Absent, f == parquet.True) }

// bound spells a statistic as data.csv would the value, or as bytes if it is none.
func bound(leaf *parquet.Node, data []byte) any {
	if data == nil {
		return nil
	}
	t := leaf.Field.Type
	value, ok := parquet.Statistic(leaf, data)
	if !ok || t.IsText() && !utf8.Valid(data) {
		return spellBytes(data)
	}
	return string(text.Append(nil, t, value))
}

func spellBytes(data []byte) string {
	return string(text.Append(nil, vector.BinaryType, vector.Value{Text: string(data)}))
}

func (d *chunkDetails) encodings() string {
	names := make([]string, len(d.Encodings))
	for i, encoding := range d.Encodings {
		names[i] = encoding.String()
	}
	return strings.Join(names, ", ")
}

func (d *chunkDetails) keyValues() *vector.Vector {
	var keys, values []string
	for _, entry := range d.KeyValues {
		keys, values = append(keys, entry.Key), append(values, entry.Value)
	}
	return oneEntry(blobMapType, keys, values)
}

func (b *boundingBox) cell() any {
	if b == nil {
		return nil
	}
	v := &vector.Vector{Type: boxType, Len: 1}
	for _, edge := range []thrift.Null[float64]{b.XMin, b.XMax, b.YMin, b.YMax, b.ZMin, b.ZMax, b.MMin, b.MMax} {
		v.Children = append(v.Children, vector.Of(vector.Float64Type, valueOf(optional(edge))))
	}
	return v
}

var (
	shapeNames = []string{
		"geometry", "point", "linestring", "polygon", "multipoint", "multilinestring", "multipolygon", "geometrycollection",
	}
	dimensionSuffixes = []string{"", "_z", "_m", "_zm"}
)

// geometryTypes names WKB type codes, whose thousands give the dimensions.
func (d *chunkDetails) geometryTypes() any {
	var names []string
	for _, code := range d.Geospatial.Types {
		shape, known := nameOf(shapeNames, code%1000).(string)
		suffix, alsoKnown := nameOf(dimensionSuffixes, code/1000).(string)
		if !known || !alsoKnown {
			shape, suffix = "unknown", ""
		}
		names = append(names, shape+suffix)
	}
	return nullUnless(names != nil, names)
}
