package icebergtable

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/parquet-go/parquet-go"
)

// The reserved field id of a position delete's file_path.
const filePathID = 2147483546

// File is a data or delete file that may be committed.
type File struct {
	Name string // its path within the table
	Rows []Row  // of a data file
	// Entry is its data_file record in a manifest, which a test may change.
	Entry map[string]any

	spec int
}

// DropStatistics leaves only its partition values to say what a file holds.
func (f File) DropStatistics() {
	for _, name := range []string{"null_value_counts", "nan_value_counts", "lower_bounds", "upper_bounds"} {
		f.Entry[name] = nil
	}
}

// WriteData writes a file for each partition that some rows fall in.
func (t *Table) WriteData(rows ...Row) []File {
	var partitions [][]Row
	positions := map[string]int{}
	for _, row := range rows {
		key := fmt.Sprintf("%#v", t.partitionOf(row))
		if _, seen := positions[key]; !seen {
			positions[key], partitions = len(partitions), append(partitions, nil)
		}
		partitions[positions[key]] = append(partitions[positions[key]], row)
	}
	files := make([]File, len(partitions))
	for i, rows := range partitions {
		files[i] = t.Describe(rows...)
		writeParquet(t, files[i], rows)
	}
	return files
}

func (t *Table) partitionOf(row Row) object {
	values := object{}
	for _, field := range t.specs[len(t.specs)-1] {
		values[field.Name] = field.valueOf(row)
	}
	return values
}

// Describe returns the data file of some rows of one partition, and does not write it.
func (t *Table) Describe(rows ...Row) File {
	f := t.newFile(0, ".parquet", len(t.specs)-1, t.partitionOf(rows[0]), len(rows))
	f.Rows = rows
	var nulls, nans, lower, upper []object
	for id := 1; id <= 4; id++ {
		var r valueRange
		for _, row := range rows {
			r.add(row.column(id))
		}
		nulls, nans = append(nulls, object{"key": id, "value": r.nulls}), append(nans, object{"key": id, "value": r.nans})
		if r.lower != nil {
			lower, upper = append(lower, object{"key": id, "value": encode(r.lower)}), append(upper, object{"key": id, "value": encode(r.upper)})
		}
	}
	f.Entry["null_value_counts"], f.Entry["nan_value_counts"], f.Entry["lower_bounds"], f.Entry["upper_bounds"] = nulls, nans, lower, upper
	return f
}

func (t *Table) newFile(content int, ending string, spec int, partition any, rows int) File {
	name := t.newName("data", ending)
	return File{Name: name, spec: spec, Entry: object{
		"content": content, "file_path": t.Location + "/" + name, "file_format": "PARQUET",
		"partition": partition, "record_count": rows, "file_size_in_bytes": 1 << 20,
	}}
}

func writeParquet[T any](t *Table, f File, rows []T) {
	var content bytes.Buffer
	t.fail(parquet.Write(&content, rows, parquet.Compression(&parquet.Snappy)))
	f.Entry["file_size_in_bytes"] = content.Len()
	t.put(f.Name, content.Bytes())
}

// WritePositions writes a position delete file for some rows of a data file, in order.
func (t *Table) WritePositions(data File, positions ...int64) File {
	type deletion struct {
		Path     string `parquet:"file_path,dict,id(2147483546)"`
		Position int64  `parquet:"pos,id(2147483545)"`
	}
	path := data.Entry["file_path"].(string)
	rows := make([]deletion, len(positions))
	for i, position := range positions {
		rows[i] = deletion{path, position}
	}
	f := t.newFile(1, "-positions.parquet", data.spec, data.Entry["partition"], len(rows))
	bound := []object{{"key": filePathID, "value": []byte(path)}}
	f.Entry["lower_bounds"], f.Entry["upper_bounds"] = bound, bound
	writeParquet(t, f, rows)
	return f
}

// WriteEqualities writes a file that deletes the older rows with some ids, in every partition.
func (t *Table) WriteEqualities(ids ...int64) File {
	type deletion struct {
		ID int64 `parquet:"id,id(1)"`
	}
	rows := make([]deletion, len(ids))
	for i, id := range ids {
		rows[i].ID = id
	}
	f := t.newFile(2, "-equalities.parquet", 0, object{}, len(rows))
	f.Entry["equality_ids"] = []int{1}
	writeParquet(t, f, rows)
	return f
}

// WriteVector writes a Puffin file with the deletion vector of a data file. Its footer lists
// no blob, since readers go by the manifest.
func (t *Table) WriteVector(data File, positions ...int64) File {
	const puffin, footer = "PFA1", `{"blobs":[]}`
	bitmap := roaring64.New()
	for _, position := range positions {
		bitmap.Add(uint64(position))
	}
	vector, err := bitmap.ToBytes()
	t.fail(err)
	vector = append([]byte{0xD1, 0xD3, 0x39, 0x64}, vector...)
	blob := append(binary.BigEndian.AppendUint32(nil, uint32(len(vector))), vector...)
	blob = binary.BigEndian.AppendUint32(blob, crc32.ChecksumIEEE(vector))
	content := binary.LittleEndian.AppendUint32([]byte(puffin+string(blob)+puffin+footer), uint32(len(footer)))
	content = append(content, "\x00\x00\x00\x00"+puffin...)

	f := t.newFile(1, ".puffin", data.spec, data.Entry["partition"], int(bitmap.GetCardinality()))
	f.Entry["file_format"], f.Entry["file_size_in_bytes"], f.Entry["referenced_data_file"] = "PUFFIN", len(content), data.Entry["file_path"]
	f.Entry["content_offset"], f.Entry["content_size_in_bytes"] = len(puffin), len(blob)
	t.put(f.Name, content)
	return f
}
