package iceberg

import (
	"encoding/json"
	"strconv"

	"github.com/twmb/avro"
)

// partitionRecordID is the field id of a manifest entry's partition values.
const partitionRecordID = 102

// fieldNames has the specification's names of the fields that are read, by id.
var fieldNames = map[float64]string{
	0: "status", 1: "snapshot_id", 2: "data_file", 3: "sequence_number",
	100: "file_path", 101: "file_format", partitionRecordID: "partition", 103: "record_count", 104: "file_size_in_bytes",
	110: "null_value_counts", 121: "key", 122: "value", 137: "nan_value_counts", 138: "key", 139: "value",
	125: "lower_bounds", 126: "key", 127: "value", 128: "upper_bounds", 129: "key", 130: "value",
	131: "key_metadata", 134: "content", 135: "equality_ids",
	143: "referenced_data_file", 144: "content_offset", 145: "content_size_in_bytes",
	500: "manifest_path", 501: "manifest_length", 502: "partition_spec_id", 503: "added_snapshot_id",
	504: "added_files_count", 505: "existing_files_count", 507: "partitions", 509: "contains_null",
	510: "lower_bound", 511: "upper_bound", 515: "sequence_number", 517: "content", 518: "contains_nan", 519: "key_metadata",
}

// standardSchema returns a schema for the same bytes as a writer's, with the names in
// fieldNames. Partition fields are named by their id, and logical types are plain ones.
func standardSchema(text string) (*avro.Schema, error) {
	var root any
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		return nil, err
	}
	standardize(root)
	standard, err := json.Marshal(root)
	if err != nil {
		return nil, err
	}
	return avro.Parse(string(standard), avro.WithLaxNames(nil))
}

func standardize(node any) {
	switch node := node.(type) {
	case []any:
		for _, item := range node {
			standardize(item)
		}
	case map[string]any:
		for _, attribute := range []string{"logicalType", "default", "aliases"} {
			delete(node, attribute)
		}
		if id, ok := node["field-id"].(float64); ok && fieldNames[id] != "" {
			node["name"] = fieldNames[id]
		}
		for _, child := range node {
			standardize(child)
		}
		if record, ok := node["type"].(map[string]any); ok && node["name"] == fieldNames[partitionRecordID] {
			namePartitionFields(record)
		}
	}
}

func namePartitionFields(record map[string]any) {
	fields, _ := record["fields"].([]any)
	for i, field := range fields {
		if field, ok := field.(map[string]any); ok {
			id, ok := field["field-id"].(float64)
			if !ok {
				id = float64(firstPartitionID + i)
			}
			field["name"] = strconv.Itoa(int(id))
		}
	}
}
