package iceberg

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unique"
	"unsafe"

	"prunefs/metacache"
	"prunefs/scan"
)

// manifest is the live entries of a manifest file. It never changes.
//
// Statistics are most of a manifest, and a scan needs those of its filter's columns alone. So
// only they are kept, and the file is decoded again when a filter names another column.
type manifest struct {
	spec       *spec
	entries    []entry
	partitions [][]datum             // the distinct tuples, with a value for each field of the spec
	statistics map[int32]*statistics // by column id
	size       int64
}

// The kinds of file that a manifest lists.
const (
	dataFile = iota
	positionDeletes
	equalityDeletes
)

// The formats that prunefs reads: one for rows, and one for deletion vectors.
const (
	parquetFormat = "parquet"
	puffinFormat  = "puffin"
)

// entry is one data or delete file.
type entry struct {
	folder     unique.Handle[string] // the location up to its last slash, which many share
	base       string
	rows, size int64
	// sequence orders the file's rows against deletes. A rewritten file may keep an old one.
	sequence  int64
	addedBy   int64 // a snapshot id
	partition int32 // in the manifest's partitions
	encrypted bool
	format    unique.Handle[string] // in lower case
	deletes   *deleteDetails        // nil for a data file
}

func (e *entry) location() string { return e.folder.Value() + e.base }

// deleteDetails is what only the entry of a delete file has.
type deleteDetails struct {
	content int32
	keys    []int32 // the columns that equality deletes compare
	// Position deletes name no data file before first or after last. Either may be "" for unknown.
	first, last    string
	target         string // the one data file that they name, if that is known
	offset, length int64  // of a deletion vector in its Puffin file
}

// entryRecord is a record of a manifest.
type entryRecord struct {
	Status     int32  `avro:"status"`
	SnapshotID *int64 `avro:"snapshot_id"`
	Sequence   *int64 `avro:"sequence_number"`
	File       struct {
		Content     int32              `avro:"content"`
		Path        string             `avro:"file_path"`
		Format      string             `avro:"file_format"`
		Partition   map[string]any     `avro:"partition"`
		Rows        int64              `avro:"record_count"`
		Size        int64              `avro:"file_size_in_bytes"`
		Nulls       []byColumn[int64]  `avro:"null_value_counts"`
		NaNs        []byColumn[int64]  `avro:"nan_value_counts"`
		Lower       []byColumn[string] `avro:"lower_bounds"`
		Upper       []byColumn[string] `avro:"upper_bounds"`
		KeyMetadata []byte             `avro:"key_metadata"`
		EqualityIDs []int32            `avro:"equality_ids"`
		Referenced  string             `avro:"referenced_data_file"`
		Offset      int64              `avro:"content_offset"`
		Length      int64              `avro:"content_size_in_bytes"`
	} `avro:"data_file"`
}

// The statuses of an entry.
const (
	statusExisting = iota
	statusAdded
	statusDeleted
)

// loadManifest returns a manifest with the statistics of at least the given columns.
func (s *state) loadManifest(ctx context.Context, ref *manifestRef, columns []int32) (*manifest, error) {
	file, err := s.paths.locate(s.paths.name(ref.location))
	if err != nil {
		return nil, err
	}
	file.Size, file.ModTime = ref.length, stamp(ref.addedBy)
	key := fmt.Sprint("iceberg manifest ", s.paths.key, " ", ref.addedBy, " ", ref.sequence, " ", ref.location)
	for maxAge := metacache.Forever; ; maxAge = 0 {
		m, err := metacache.Refresh(ctx, s.env.Cache, key, maxAge, func(ctx context.Context, previous *manifest) (*manifest, int64, error) {
			d := manifestDecoder{manifest: &manifest{statistics: map[int32]*statistics{}}, ref: ref}
			if previous != nil {
				maps.Copy(d.statistics, previous.statistics)
			}
			err := readAvro(ctx, s.env, file, func(c *container) error { return d.decode(ctx, c, s.metadata.specs, columns) })
			return d.manifest, d.size, err
		})
		if err != nil || !slices.ContainsFunc(columns, func(id int32) bool { return m.statistics[id] == nil }) {
			return m, err
		}
	}
}

// manifestDecoder fills in a manifest.
type manifestDecoder struct {
	*manifest
	ref    *manifestRef
	record entryRecord

	wanted     []*statistics
	fieldNames []string         // of the partition record, for each field of the spec
	tuples     map[string]int32 // the positions in partitions, by their bytes
	scratch    []byte
}

func (d *manifestDecoder) decode(ctx context.Context, c *container, specs map[int32]*spec, columns []int32) error {
	specID := int(d.ref.specID)
	if specID == scan.Unknown {
		specID, _ = strconv.Atoi(c.Meta["partition-spec-id"]) // the oldest tables have only spec 0
	}
	d.spec = specs[int32(specID)]
	if d.spec == nil {
		return fmt.Errorf("it has partition spec %d, and the table does not", specID)
	}
	for _, f := range d.spec.Fields {
		d.fieldNames = append(d.fieldNames, strconv.Itoa(int(f.ID)))
	}
	for _, id := range columns {
		if d.statistics[id] == nil {
			d.statistics[id] = &statistics{column: id}
			d.wanted = append(d.wanted, d.statistics[id])
		}
	}
	d.tuples = map[string]int32{}
	d.record.Status, d.record.File.Rows = scan.Unknown, scan.Unknown // in case the schema lacks them
	if err := c.each(ctx, &d.record, d.add); err != nil {
		return err
	}
	// A file that is cut off between two blocks is still good Avro.
	if len(d.entries) < d.ref.liveFiles {
		return fmt.Errorf("it is cut short: it has %d live files, and the manifest list says %d", len(d.entries), d.ref.liveFiles)
	}
	d.entries = slices.Clone(d.entries) // without the spare room
	d.size += int64(len(d.entries)) * int64(unsafe.Sizeof(entry{}))
	for _, s := range d.statistics {
		d.size += s.size()
	}
	return nil
}

// add takes in the record just decoded.
func (d *manifestDecoder) add() (err error) {
	r, f := &d.record, &d.record.File
	switch {
	case r.Status < statusExisting || r.Status > statusDeleted || f.Path == "" || f.Rows < 0:
		return errors.New("it is not a manifest: an entry has no status, file_path or record_count")
	case r.Status == statusDeleted:
		return nil
	case f.Content < dataFile || f.Content > equalityDeletes || (f.Content != dataFile) != d.ref.deletes:
		return fmt.Errorf("%s has content %d, which does not belong in this manifest", f.Path, f.Content)
	}
	slash := strings.LastIndexByte(f.Path, '/') + 1
	e := entry{
		folder: unique.Make(f.Path[:slash]), base: strings.Clone(f.Path[slash:]), rows: f.Rows, size: f.Size,
		sequence: d.ref.sequence, addedBy: d.ref.addedBy, encrypted: len(f.KeyMetadata) > 0,
		format: unique.Make(strings.ToLower(f.Format)),
	}
	if r.SnapshotID != nil {
		e.addedBy = *r.SnapshotID
	}
	if r.Sequence != nil {
		e.sequence = *r.Sequence
	} else if r.Status != statusAdded && d.ref.sequence != 0 {
		return fmt.Errorf("%s is not new, so it must have a sequence number", f.Path)
	}
	e.partition, err = d.addPartition()
	if err != nil {
		return fmt.Errorf("%s: %w", f.Path, err)
	}
	if d.ref.deletes {
		e.deletes = r.deleteDetails()
		d.size += int64(128 + len(e.deletes.first) + len(e.deletes.last) + len(e.deletes.target))
	}
	for _, s := range d.wanted {
		s.add(r)
	}
	d.entries = append(d.entries, e)
	d.size += int64(len(e.base))
	return nil
}

func (r *entryRecord) deleteDetails() *deleteDetails {
	f := &r.File
	d := &deleteDetails{
		content: f.Content, keys: slices.Clone(f.EqualityIDs), target: strings.Clone(f.Referenced), offset: f.Offset, length: f.Length,
		first: ownDatum(find(f.Lower, filePathID)).bytes, last: ownDatum(find(f.Upper, filePathID)).bytes,
	}
	// The suffix shows that the bounds were not cut short.
	if d.target == "" && d.first == d.last && strings.HasSuffix(d.first, ".parquet") {
		d.target = d.first
	}
	return d
}

// addPartition returns the position of the record's partition values among the distinct ones.
func (d *manifestDecoder) addPartition() (int32, error) {
	tuple := make([]datum, len(d.spec.Fields))
	d.scratch = d.scratch[:0]
	for i, name := range d.fieldNames {
		value, found := d.record.File.Partition[name]
		var ok bool
		tuple[i], ok = datumOf(value)
		if !ok || !found && d.spec.Fields[i].kind != void {
			return 0, fmt.Errorf("its partition value %s is missing or not a primitive", d.spec.Fields[i].Name)
		}
		d.scratch = tuple[i].appendTo(d.scratch)
	}
	position, seen := d.tuples[string(d.scratch)]
	if !seen {
		position = int32(len(d.partitions))
		d.tuples[string(d.scratch)] = position
		d.partitions = append(d.partitions, tuple)
		// The folder of a partition's files is counted here, as it is usually their own.
		d.size += int64(len(d.scratch) + 32*(len(tuple)+1) + len(d.record.File.Path))
	}
	return position, nil
}

// datumOf converts an Avro primitive.
func datumOf(value any) (datum, bool) {
	var bytes []byte
	switch value := value.(type) {
	case nil:
		return datum{}, true
	case bool:
		bytes, _ = binary.Append(nil, binary.LittleEndian, value)
	case int32:
		bytes = binary.LittleEndian.AppendUint32(bytes, uint32(value))
	case int64:
		bytes = binary.LittleEndian.AppendUint64(bytes, uint64(value))
	case float32:
		bytes = binary.LittleEndian.AppendUint32(bytes, math.Float32bits(value))
	case float64:
		bytes = binary.LittleEndian.AppendUint64(bytes, math.Float64bits(value))
	case string:
		bytes = []byte(value)
	case []byte:
		bytes = value
	default:
		return datum{}, false
	}
	return datum{string(bytes), true}, true
}
