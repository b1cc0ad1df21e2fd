package iceberg

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// The reserved field ids of the two columns of a position delete file.
const (
	filePathID = 2147483546
	positionID = 2147483545
)

// readVector reads a deletion vector from its Puffin file. The manifest says where it lies,
// so the file's footer is not needed.
func (s *state) readVector(ctx context.Context, e *entry) (*roaring64.Bitmap, error) {
	file := s.describe(e, s.paths.name(e.location()), puffinFormat)
	if file.Err != nil {
		return nil, file.Err
	}
	return withTrueSize(ctx, file.Object, func(o store.Object) (*roaring64.Bitmap, error) {
		if e.deletes.length < 0 || e.deletes.length > table.MaxDeletionVectorBytes {
			return nil, tooLarge("the deletion vector in "+o.URL(), table.MaxDeletionVectorBytes)
		}
		if err := o.CheckRange(e.deletes.offset, int(e.deletes.length)); err != nil {
			return nil, err
		}
		reader, err := o.Store.Open(ctx, o)
		if err != nil {
			return nil, err
		}
		defer reader.Close()
		record := make([]byte, e.deletes.length)
		if err := reader.ReadAt(ctx, record, e.deletes.offset); err != nil {
			return nil, err
		}
		deleted, err := table.DecodeDeletionRecord(record, e.rows)
		if err != nil {
			return nil, fmt.Errorf("the deletion vector at offset %d of %s: %w", e.deletes.offset, o.URL(), err)
		}
		return deleted, nil
	})
}

// deletedPositions returns the rows of one data file that some position delete files name.
func (s *state) deletedPositions(ctx context.Context, name string, runs []deleteRun) (*roaring64.Bitmap, error) {
	var files []*entry
	for _, run := range runs {
		for _, e := range run.files {
			if s.mayName(e.deletes, name) {
				files = append(files, e)
			}
		}
	}
	found := make([]*roaring64.Bitmap, len(files))
	err := parallel.Each(ctx, len(files), s.env.Parallelism(s.remote()), func(ctx context.Context, i int) error {
		byName, err := s.readPositions(ctx, files[i])
		found[i] = byName[name]
		return err
	})
	deleted := roaring64.New()
	for _, positions := range found {
		if positions != nil {
			deleted.Or(positions)
		}
	}
	return deleted, err
}

// mayName is false if the bounds of a delete file prove that it does not name a data file.
// They prove it only where both start with the table's location, for then all between do too.
func (s *state) mayName(d *deleteDetails, name string) bool {
	first, firstInside := strings.CutPrefix(d.first, s.paths.location)
	last, lastInside := strings.CutPrefix(d.last, s.paths.location)
	if !firstInside || !lastInside || table.IsAbsolute(first) || table.IsAbsolute(name) {
		return true
	}
	return first <= name && (name <= last || strings.HasPrefix(name, last))
}

// readPositions returns the content of a position delete file, by the names of the data files.
func (s *state) readPositions(ctx context.Context, e *entry) (map[string]*roaring64.Bitmap, error) {
	key := fmt.Sprint("iceberg positions ", s.paths.key, " ", e.addedBy, " ", e.location())
	return metacache.Get(ctx, s.env.Cache, key, func(ctx context.Context) (_ map[string]*roaring64.Bitmap, size int64, _ error) {
		snapshot := s.tableOf(s.deleteFile(e), []vector.Field{
			{Name: "file_path", Type: vector.StringType, ID: filePathID, HasID: true, Nullable: true},
			{Name: "pos", Type: vector.Int64Type, ID: positionID, HasID: true, Nullable: true},
		})
		snapshot.NameMapping = map[int32][]string{filePathID: {"file_path"}, positionID: {"pos"}}
		set := positionSet{paths: s.paths, byName: map[string]*roaring64.Bitmap{}}
		if err := s.readRows(ctx, snapshot, readPlan(snapshot, scan.ColumnsOf(snapshot.Fields)), set.add); err != nil {
			return nil, 0, err
		}
		for name, positions := range set.byName {
			size += int64(256+len(name)) + int64(positions.GetSizeInBytes())
		}
		return set.byName, size, nil
	})
}

// positionSet gathers the rows of a position delete file, which come in runs of one data file.
type positionSet struct {
	paths  *paths
	byName map[string]*roaring64.Bitmap

	location string
	current  *roaring64.Bitmap
}

func (p *positionSet) add(batch *vector.Batch) error {
	for row := range batch.Rows {
		location, position := batch.Columns[0].Value(row), batch.Columns[1].Value(row)
		if location.Null || position.Null || position.Int < 0 {
			return errors.New("a position delete lacks its file_path or its pos")
		}
		if p.current == nil || location.Text != p.location {
			p.location = strings.Clone(location.Text)
			name := p.paths.name(p.location)
			if p.byName[name] == nil {
				p.byName[name] = roaring64.New()
			}
			p.current = p.byName[name]
		}
		p.current.Add(uint64(position.Int))
	}
	return nil
}
