package iceberg

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sort"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"github.com/zeebo/xxh3"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/table"
)

// deleteIndex finds the delete files that apply to a data file:
//
//	a deletion vector   that names it, and is at least as new; it replaces position deletes
//	position deletes    in its partition or that name it, and are at least as new
//	equality deletes    in its partition or in none, and are newer
//
// Age is the data sequence number, and a partition is its spec as well as its values.
type deleteIndex struct {
	vectors     map[string]*entry       // by the name of their data file
	byTarget    map[string]*deleteRun   // position deletes of one data file, by its name
	byPartition map[string]*deleteRun   // other position deletes
	equalities  map[string][]*deleteRun // by partition or everywhere; a run for each set of key columns
}

// everywhere stands for the partition of the equality deletes that reach the whole table.
const everywhere = ""

// deleteRun is delete files of one kind, oldest first, so that those which apply to a data
// file are a tail of it.
type deleteRun struct {
	files   []*entry
	digests []xxh3.Uint128 // of each tail
}

// from returns the files of at least a sequence number. r may be nil.
func (r *deleteRun) from(sequence int64) deleteRun {
	if r == nil {
		return deleteRun{}
	}
	i := sort.Search(len(r.files), func(i int) bool { return r.files[i].sequence >= sequence })
	return deleteRun{r.files[i:], r.digests[i:]}
}

// id differs whenever the files do, and is the same on every machine.
func (r deleteRun) id() string {
	if len(r.files) == 0 {
		return ""
	}
	return fmt.Sprintf("%x ", r.digests[0].Bytes())
}

func (r *deleteRun) computeDigests() {
	r.digests = make([]xxh3.Uint128, len(r.files))
	var rest xxh3.Uint128
	for i, e := range slices.Backward(r.files) {
		rest = xxh3.Hash128(fmt.Appendln(nil, rest, e.location(), e.sequence, e.addedBy))
		r.digests[i] = rest
	}
}

// indexDeletes returns nil if no delete file can apply. The data files are oldest first.
func (s *state) indexDeletes(deletes, data []liveFile) (*deleteIndex, error) {
	if len(deletes) == 0 || len(data) == 0 {
		return nil, nil
	}
	index := &deleteIndex{
		vectors: map[string]*entry{}, byTarget: map[string]*deleteRun{},
		byPartition: map[string]*deleteRun{}, equalities: map[string][]*deleteRun{},
	}
	slices.SortStableFunc(deletes, bySequence)
	var runs []*deleteRun
	for _, f := range deletes {
		e := f.entry()
		if e.deletes.content == positionDeletes && e.format.Value() == puffinFormat {
			target := s.paths.name(e.deletes.target)
			if target == "" || index.vectors[target] != nil {
				return nil, fmt.Errorf("the deletion vector in %s names no data file, or one that has another", e.location())
			}
			index.vectors[target] = e
			continue
		}
		if e.sequence < data[0].entry().sequence {
			continue
		}
		run := s.runFor(index, f)
		run.files = append(run.files, e)
		if len(run.files) == 1 {
			runs = append(runs, run)
		}
	}
	for _, run := range runs {
		run.computeDigests()
	}
	return index, nil
}

// runFor returns the run that a delete file belongs in, which it adds to the index if need be.
func (s *state) runFor(index *deleteIndex, f liveFile) *deleteRun {
	details, key := f.entry().deletes, s.partitionKey(f)
	if details.content == equalityDeletes {
		if f.manifest.spec.unpartitioned() {
			key = everywhere
		}
		for _, run := range index.equalities[key] {
			if slices.Equal(run.files[0].deletes.keys, details.keys) {
				return run
			}
		}
		run := &deleteRun{}
		index.equalities[key] = append(index.equalities[key], run)
		return run
	}
	runs := index.byPartition
	if details.target != "" {
		runs, key = index.byTarget, s.paths.name(details.target)
	}
	if runs[key] == nil {
		runs[key] = &deleteRun{}
	}
	return runs[key]
}

// partitionKey is equal for the files of one partition, even if a column was widened between them.
func (s *state) partitionKey(f liveFile) string {
	spec := f.manifest.spec
	key := binary.AppendVarint(nil, int64(spec.ID))
	for k, field := range spec.Fields {
		t := field.resultType(s.column(field.SourceID))
		value, _ := f.partition()[k].decode(t)
		key = appendKey(key, t, value)
	}
	return string(key)
}

// applicable is the deletes of one data file.
type applicable struct {
	*state
	data     table.File
	name     string
	sequence int64

	vector     *entry
	equalities []*deleteRun // whole, since their keys are shared with other data files
}

// deletionsOf returns nil if no delete file applies to a data file.
func (l *fileList) deletionsOf(f liveFile, name string, data table.File) (*table.Deletions, error) {
	index, partition := l.deletes, l.partitionKey(f)
	a := &applicable{state: l.state, data: data, name: name, sequence: f.entry().sequence}
	deletions := &table.Deletions{Count: scan.Unknown}
	var positions []deleteRun
	if vector := index.vectors[name]; vector != nil && vector.sequence >= a.sequence {
		if vector.rows > data.Rows {
			return nil, fmt.Errorf("%s has %d rows, and its deletion vector deletes %d", data.Object.URL(), data.Rows, vector.rows)
		}
		a.vector, deletions.Count = vector, vector.rows
		deletions.ID = fmt.Sprintln(vector.location(), vector.addedBy, vector.deletes.offset)
	} else {
		positions = []deleteRun{index.byTarget[name].from(a.sequence), index.byPartition[partition].from(a.sequence)}
	}
	for _, run := range positions {
		deletions.ID += run.id()
	}
	for _, run := range slices.Concat(index.equalities[everywhere], index.equalities[partition]) {
		if newer := run.from(a.sequence + 1); len(newer.files) > 0 {
			a.equalities, deletions.Count = append(a.equalities, run), scan.Unknown
			deletions.ID += newer.id()
		}
	}
	if deletions.ID == "" {
		return nil, nil
	}
	deletions.Load = func(ctx context.Context) (*roaring64.Bitmap, error) {
		key := fmt.Sprint("iceberg deleted ", l.paths.key, " ", deletions.ID, " ", data.Object.Identity())
		return metacache.Get(ctx, l.env.Cache, key, func(ctx context.Context) (*roaring64.Bitmap, int64, error) {
			return a.load(ctx, positions)
		})
	}
	return deletions, nil
}

func (a *applicable) load(ctx context.Context, positions []deleteRun) (deleted *roaring64.Bitmap, size int64, err error) {
	if a.vector != nil {
		deleted, err = a.readVector(ctx, a.vector)
	} else {
		deleted, err = a.deletedPositions(ctx, a.name, positions)
	}
	for _, run := range a.equalities {
		if err == nil {
			err = a.addEqualRows(ctx, run, deleted)
		}
	}
	if err != nil {
		return nil, 0, fmt.Errorf("the deletes of %s: %w", a.data.Object.URL(), err)
	}
	return deleted, int64(deleted.GetSizeInBytes()), nil
}
