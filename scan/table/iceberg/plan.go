package iceberg

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"unsafe"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parallel"
	"prunefs/scan/table"
)

// plan is the files of a snapshot that lie in the manifests that a filter could not rule out.
type plan struct {
	files   []liveFile // in row order
	deletes *deleteIndex
	// partitions are the positions of the columns that every file is partitioned by as they are.
	partitions []int
	// withStatistics are the ids of the columns whose statistics were read.
	withStatistics []int32

	manifestsRead, manifests int
	filesSkipped             int
	size                     int64
}

// liveFile is an entry of a manifest.
type liveFile struct {
	manifest *manifest
	index    int32
}

func (f liveFile) entry() *entry      { return &f.manifest.entries[f.index] }
func (f liveFile) partition() []datum { return f.manifest.partitions[f.entry().partition] }

func bySequence(a, b liveFile) int { return cmp.Compare(a.entry().sequence, b.entry().sequence) }

// list implements table.LazyFiles.
func (s *state) list(ctx context.Context, filter *table.FileFilter) (*table.Snapshot, error) {
	files, err := s.fileList(ctx, filter)
	if err != nil {
		return nil, err
	}
	listed := s.snapshot()
	listed.Lazy, listed.Files, listed.Partitions, listed.Unlisted = nil, files, files.partitions, files.filesSkipped
	listed.Notes = append(listed.Notes, scan.Note{Key: "manifests", Value: fmt.Sprint(files.manifestsRead, "/", files.manifests)})
	return listed, nil
}

func (s *state) fileList(ctx context.Context, filter *table.FileFilter) (*fileList, error) {
	if filter != nil {
		p, err := s.plan(ctx, filter)
		return &fileList{s, p}, err
	}
	// The whole list is asked for at each lookup under parts/.
	p, err := metacache.Get(ctx, s.env.Cache, "iceberg plan "+s.identity(), func(ctx context.Context) (*plan, int64, error) {
		p, err := s.plan(ctx, &table.FileFilter{})
		if err != nil {
			return nil, 0, err
		}
		return p, p.size, nil
	})
	return &fileList{s, p}, err
}

// plan reads the manifests that may have rows for a filter. One with no MayMatch skips none.
func (s *state) plan(ctx context.Context, filter *table.FileFilter) (*plan, error) {
	refs, err := s.manifestRefs(ctx)
	if err != nil {
		return nil, err
	}
	p := &plan{manifests: len(refs)}
	for _, c := range filter.Columns {
		if known := s.columnAt(c); known != nil && known.ordered {
			p.withStatistics = append(p.withStatistics, known.ref.Field.ID)
		}
	}
	kept, specs := s.skipManifests(p, refs, filter)
	manifests := make([]*manifest, len(kept))
	err = parallel.Each(ctx, len(kept), s.env.Parallelism(s.remote()), func(ctx context.Context, i int) (err error) {
		columns := p.withStatistics
		if kept[i].deletes {
			columns = nil
		}
		manifests[i], err = s.loadManifest(ctx, kept[i], columns)
		return err
	})
	if err != nil {
		return nil, err
	}
	var deleteFiles []liveFile
	for i, m := range manifests {
		files := &deleteFiles
		if !kept[i].deletes {
			files, specs = &p.files, append(specs, m.spec)
		}
		for index := range m.entries {
			*files = append(*files, liveFile{m, int32(index)})
		}
		p.size += m.size + int64(len(m.entries))*int64(unsafe.Sizeof(liveFile{}))
	}
	slices.SortStableFunc(p.files, bySequence)
	p.manifestsRead, p.partitions = len(kept), s.sharedPartitions(specs)
	p.deletes, err = s.indexDeletes(deleteFiles, p.files)
	return p, err
}

// skipManifests returns the manifests that must be read, and the specs of the data files in
// the others, which it counts. Deletes reach only the data files of their own partition, so
// a manifest of them is skipped by the same proof.
func (s *state) skipManifests(p *plan, refs []manifestRef, filter *table.FileFilter) (kept []*manifestRef, specs []*spec) {
	for i := range refs {
		switch ref := &refs[i]; {
		case ref.liveFiles == 0:
		case filter.MayMatch == nil || s.mayMatch(ref, filter):
			kept = append(kept, ref)
		case !ref.deletes:
			p.filesSkipped += max(ref.liveFiles, 0)
			specs = append(specs, s.metadata.specs[ref.specID])
		}
	}
	return kept, specs
}

// mayMatch judges a manifest by the ranges of its partition values.
func (s *state) mayMatch(ref *manifestRef, filter *table.FileFilter) bool {
	spec := s.metadata.specs[ref.specID]
	if spec == nil || len(ref.partitions) != len(spec.Fields) {
		return true
	}
	bounds := make([]expr.Bounds, len(filter.Columns))
	for i, c := range filter.Columns {
		source := s.columnAt(c)
		for k := range spec.Fields {
			if field := &spec.Fields[k]; source != nil && field.SourceID == source.ref.Field.ID {
				bounds[i] = intersect(source.typ, bounds[i], field.sourceBounds(source, ref.partitions[k]))
			}
		}
	}
	return filter.MayMatch(bounds)
}

// columnAt returns the column that the scan refers to, or nil for a part of a variant.
func (s *state) columnAt(ref *expr.Column) *column {
	field := s.schema.fields[ref.Index]
	for _, i := range ref.Path {
		field = field.Type.Fields[i]
	}
	if !field.HasID {
		return nil
	}
	return s.schema.columns[field.ID]
}

// sharedPartitions returns the positions of the top-level columns that all the specs have as
// identity partitions.
func (s *state) sharedPartitions(specs []*spec) (positions []int) {
	if len(specs) == 0 {
		return nil
	}
	for _, field := range specs[0].Fields {
		c := s.schema.columns[field.SourceID]
		lacking := func(other *spec) bool { return other.identityOf(field.SourceID) < 0 }
		if field.kind == identity && c != nil && c.ordered && c.ref != nil && len(c.ref.Path) == 0 &&
			!slices.ContainsFunc(specs, lacking) && !slices.Contains(positions, c.ref.Index) {
			positions = append(positions, c.ref.Index)
		}
	}
	return positions
}
