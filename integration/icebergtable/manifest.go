package icebergtable

import (
	"bytes"
	"compress/flate"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"
)

func field(id int, name string, kind any) object {
	return object{"field-id": id, "name": name, "type": kind}
}

func optional(id int, name string, kind any) object {
	return object{"field-id": id, "name": name, "type": []any{"null", kind}, "default": nil}
}

func record(name string, fields ...object) object {
	return object{"type": "record", "name": name, "fields": append([]object{}, fields...)}
}

// byColumn is a map from field ids, which Avro must hold as an array.
func byColumn(id, keyID int, name, kind string) object {
	items := record(fmt.Sprintf("k%d_v%d", keyID, keyID+1), field(keyID, "key", "int"), field(keyID+1, "value", kind))
	return optional(id, name, object{"type": "array", "logicalType": "map", "items": items})
}

func manifestSchema(spec []partitionField) object {
	var partition []object
	for _, f := range spec {
		partition = append(partition, optional(f.ID, f.Name, f.avroType()))
	}
	return record("manifest_entry",
		field(0, "status", "int"), optional(1, "snapshot_id", "long"),
		optional(3, "sequence_number", "long"), optional(4, "file_sequence_number", "long"),
		field(2, "data_file", record("r2",
			field(134, "content", "int"), field(100, "file_path", "string"), field(101, "file_format", "string"),
			field(102, "partition", record("r102", partition...)),
			field(103, "record_count", "long"), field(104, "file_size_in_bytes", "long"),
			byColumn(110, 121, "null_value_counts", "long"), byColumn(137, 138, "nan_value_counts", "long"),
			byColumn(125, 126, "lower_bounds", "bytes"), byColumn(128, 129, "upper_bounds", "bytes"),
			optional(131, "key_metadata", "bytes"),
			optional(135, "equality_ids", object{"type": "array", "element-id": 136, "items": "int"}),
			optional(143, "referenced_data_file", "string"),
			optional(144, "content_offset", "long"), optional(145, "content_size_in_bytes", "long"))))
}

func manifestListSchema() object {
	summary := record("r508", field(509, "contains_null", "boolean"), optional(518, "contains_nan", "boolean"),
		optional(510, "lower_bound", "bytes"), optional(511, "upper_bound", "bytes"))
	return record("manifest_file",
		field(500, "manifest_path", "string"), field(501, "manifest_length", "long"), field(502, "partition_spec_id", "int"),
		field(517, "content", "int"), field(515, "sequence_number", "long"), field(516, "min_sequence_number", "long"),
		field(503, "added_snapshot_id", "long"),
		field(504, "added_files_count", "int"), field(505, "existing_files_count", "int"), field(506, "deleted_files_count", "int"),
		field(512, "added_rows_count", "long"), field(513, "existing_rows_count", "long"), field(514, "deleted_rows_count", "long"),
		optional(507, "partitions", object{"type": "array", "element-id": 508, "items": summary}))
}

// writeManifests writes one for each spec's data files and one for its delete files, and
// returns their records in the manifest list.
func (t *Table) writeManifests(files []File, snapshot int64, sequence int) (records []object) {
	for specID, spec := range t.specs {
		for content, contentName := range []string{"data", "deletes"} {
			var entries []object
			rows, ranges := 0, make([]valueRange, len(spec))
			for _, f := range files {
				if f.spec != specID || min(f.Entry["content"].(int), 1) != content {
					continue
				}
				entries, rows = append(entries, object{"status": 1, "snapshot_id": snapshot, "data_file": f.Entry}), rows+f.Entry["record_count"].(int)
				for k, field := range spec {
					ranges[k].add(f.Entry["partition"].(object)[field.Name])
				}
			}
			if entries == nil {
				continue
			}
			specJSON, _ := json.Marshal(spec) // which is plain data
			name := t.writeAvro("-manifest.avro", manifestSchema(spec), map[string][]byte{
				"schema": []byte(schemaJSON), "partition-spec": specJSON, "partition-spec-id": fmt.Append(nil, specID),
				"format-version": fmt.Append(nil, t.Version), "content": []byte(contentName),
			}, entries)
			records = append(records, object{
				"manifest_path": t.Location + "/" + name, "manifest_length": t.sizeOf(name), "partition_spec_id": specID, "content": content,
				"sequence_number": sequence, "min_sequence_number": sequence, "added_snapshot_id": snapshot,
				"added_files_count": len(entries), "existing_files_count": 0, "deleted_files_count": 0,
				"added_rows_count": rows, "existing_rows_count": 0, "deleted_rows_count": 0, "partitions": summaries(ranges),
			})
		}
	}
	return records
}

func summaries(ranges []valueRange) []object {
	all := make([]object, len(ranges))
	for k, r := range ranges {
		all[k] = object{"contains_null": r.nulls > 0, "contains_nan": false}
		if r.lower != nil {
			all[k]["lower_bound"], all[k]["upper_bound"] = encode(r.lower), encode(r.upper)
		}
	}
	return all
}

func (t *Table) sizeOf(name string) int64 {
	info, err := os.Stat(filepath.Join(t.Dir, name))
	if t.fail(err); err != nil {
		return 0
	}
	return info.Size()
}

// writeAvro returns the new file's path within the table.
func (t *Table) writeAvro(ending string, schema object, header map[string][]byte, records []object) string {
	content, err := encodeAvro(schema, header, records)
	t.fail(err)
	name := t.newName("metadata", ending)
	t.put(name, content)
	return name
}

func encodeAvro(schema object, header map[string][]byte, records []object) ([]byte, error) {
	text, err := json.Marshal(schema)
	if err != nil {
		return nil, err
	}
	parsed, err := avro.Parse(string(text))
	if err != nil {
		return nil, err
	}
	var content bytes.Buffer
	writer, err := ocf.NewWriter(&content, parsed, ocf.WithSchema(string(text)), ocf.WithMetadata(header), ocf.WithCodec(ocf.DeflateCodec(flate.BestSpeed)))
	if err != nil {
		return nil, err
	}
	for _, r := range records {
		if err := writer.Encode(r); err != nil {
			return nil, err
		}
	}
	err = writer.Close()
	return content.Bytes(), err
}
