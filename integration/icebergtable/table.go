// Package icebergtable writes small and large Iceberg tables for tests and benchmarks. It
// follows the specification and shares no code with the reader.
//
// Every table has the columns of Row. Its files go into a local folder, whatever location
// its metadata records. After a failure the methods do nothing, and Err says why.
package icebergtable

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// Row is one row of any table. Time is in microseconds since 1970.
type Row struct {
	ID    int64    `parquet:"id,id(1)"`
	Time  *int64   `parquet:"ts,id(2),timestamp(microsecond)"`
	Name  *string  `parquet:"name,id(3)"`
	Value *float64 `parquet:"value,id(4)"`
}

const schemaJSON = `{"type": "struct", "schema-id": 0, "fields": [
	{"id": 1, "name": "id", "required": true, "type": "long"},
	{"id": 2, "name": "ts", "required": false, "type": "timestamptz"},
	{"id": 3, "name": "name", "required": false, "type": "string"},
	{"id": 4, "name": "value", "required": false, "type": "double"}]}`

type object = map[string]any

// Table is a table being written. It is not for use in parallel.
type Table struct {
	Dir, Location string
	// Version is the format version, 2 unless it is set before the first commit.
	Version int
	// Edit, if set, may change each metadata file before it is written.
	Edit func(metadata map[string]any)
	Err  error

	specs     [][]partitionField
	manifests []object // of the current snapshot, newest first
	snapshots []object
	log       []object
	refs      map[string]object
	files     int // written so far, of any kind
	versions  int // metadata files written so far
}

// Create writes an empty, unpartitioned table into dir. Its location is dir if that is "".
func Create(dir, location string) *Table {
	if location == "" {
		location = dir
	}
	t := &Table{Dir: dir, Location: location, Version: 2, specs: [][]partitionField{{}}, refs: map[string]object{}}
	t.writeMetadata()
	return t
}

func (t *Table) fail(err error) {
	if t.Err == nil {
		t.Err = err
	}
}

// put writes a file all at once, as a store would show it.
func (t *Table) put(name string, content []byte) {
	path := filepath.Join(t.Dir, name)
	if t.fail(os.MkdirAll(filepath.Dir(path), 0o755)); t.Err == nil {
		t.fail(os.WriteFile(path+".tmp", content, 0o644))
		t.fail(os.Rename(path+".tmp", path))
	}
}

// newName returns a path within the table that no file has yet.
func (t *Table) newName(folder, ending string) string {
	t.files++
	return fmt.Sprintf("%s/%06d%s", folder, t.files, ending)
}

// CommitTime returns the time of a table's nth commit, counting from 1. They are a day apart.
func CommitTime(n int) time.Time { return time.Date(2026, time.January, n, 12, 0, 0, 0, time.UTC) }

// Commit adds data and delete files to the table, and returns the snapshot's id.
func (t *Table) Commit(files ...File) int64 {
	sequence := len(t.snapshots) + 1
	id := 1<<62 + int64(sequence) // which a float64 cannot tell from the next
	t.manifests = slices.Concat(t.writeManifests(files, id, sequence), t.manifests)
	data := len(slices.DeleteFunc(slices.Clone(files), func(f File) bool { return f.Rows == nil }))
	snapshot := object{
		"snapshot-id": id, "sequence-number": sequence, "timestamp-ms": CommitTime(sequence).UnixMilli(), "schema-id": 0,
		"summary":       object{"operation": "overwrite", "added-data-files": fmt.Sprint(data), "added-delete-files": fmt.Sprint(len(files) - data)},
		"manifest-list": t.Location + "/" + t.writeAvro("-list.avro", manifestListSchema(), nil, t.manifests),
	}
	if sequence > 1 {
		snapshot["parent-snapshot-id"] = id - 1
	}
	t.snapshots = append(t.snapshots, snapshot)
	t.log = append(t.log, object{"snapshot-id": id, "timestamp-ms": snapshot["timestamp-ms"]})
	t.SetRef("main", "branch", id)
	return id
}

// Replace is Commit for files that take the place of all the table's others.
func (t *Table) Replace(files ...File) int64 {
	t.manifests = nil
	return t.Commit(files...)
}

// SetRef points a "branch" or a "tag" at a snapshot.
func (t *Table) SetRef(name, kind string, snapshot int64) {
	t.refs[name] = object{"snapshot-id": snapshot, "type": kind}
	t.writeMetadata()
}

// MetadataFile returns the path of the newest metadata file within the table.
func (t *Table) MetadataFile() string { return fmt.Sprintf("metadata/v%d.metadata.json", t.versions) }

func (t *Table) writeMetadata() {
	metadata := object{
		"format-version": t.Version, "table-uuid": "5f0c1c4e-7a52-4b0e-9d0a-3c8e1f6b2a71", "location": t.Location,
		"last-sequence-number": len(t.snapshots), "last-updated-ms": CommitTime(len(t.snapshots)).UnixMilli(),
		"schemas": []any{json.RawMessage(schemaJSON)}, "current-schema-id": 0, "last-column-id": 4,
		"default-spec-id": len(t.specs) - 1, "last-partition-id": firstPartitionID + 100*len(t.specs),
		"sort-orders": []object{{"order-id": 0, "fields": []any{}}}, "default-sort-order-id": 0, "refs": t.refs,
	}
	var specs, earlier []object
	for id, fields := range t.specs {
		specs = append(specs, object{"spec-id": id, "fields": fields})
	}
	metadata["partition-specs"] = specs
	for version := 1; version <= t.versions; version++ {
		earlier = append(earlier, object{"metadata-file": fmt.Sprintf("%s/metadata/v%d.metadata.json", t.Location, version), "timestamp-ms": 0})
	}
	if t.snapshots != nil {
		metadata["snapshots"], metadata["snapshot-log"], metadata["metadata-log"] = t.snapshots, t.log, earlier
		metadata["current-snapshot-id"] = t.refs["main"]["snapshot-id"]
	}
	if t.Edit != nil {
		t.Edit(metadata)
	}
	content, err := json.Marshal(metadata)
	t.fail(err)
	t.versions++
	t.put(t.MetadataFile(), content)
}
