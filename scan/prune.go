package scan

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

// fileScan is a file that the table's own metadata could not rule out.
type fileScan struct {
	*layout
	index int
	file  File
	open  []*filter // those not proven for the whole file
	// tableBounds gives, by slot, what the table's metadata proves about a file.
	tableBounds func(slot, file int) expr.Bounds

	// Set by load:
	footer    *parquet.Footer
	columns   []*parquet.Column // by slot; nil for one that is not stored
	constants []*vector.Vector  // by slot: a partition's value, or the file's name
	deleted   *roaring64.Bitmap
}

// files yields the files that may hold rows, and opens none of them.
func (l *layout) files() iter.Seq[*fileScan] {
	return func(yield func(*fileScan) bool) {
		tableBounds := l.tableBounds()
		var index int
		boundsOf := func(slot int) expr.Bounds { return tableBounds(slot, index) }
		for index = range l.table.Files.Len() {
			open, possible := judge(l.filters, boundsOf)
			if possible && !yield(&fileScan{layout: l, index: index, file: l.table.Files.File(index), open: open, tableBounds: tableBounds}) {
				return
			}
		}
	}
}

// tableBounds asks the table about a column only when it is first needed, since that
// may parse the statistics of every file.
func (l *layout) tableBounds() func(slot, file int) expr.Bounds {
	sources := make([]func() func(int) expr.Bounds, len(l.slots))
	for slot := range sources {
		sources[slot] = sync.OnceValue(func() func(int) expr.Bounds { return l.fileBounds(slot) })
	}
	return func(slot, file int) expr.Bounds {
		if bounds := sources[slot](); bounds != nil {
			return bounds(file)
		}
		return expr.Bounds{}
	}
}

// fileBounds returns nil if the table knows nothing of a slot's column.
func (l *layout) fileBounds(slot int) func(file int) expr.Bounds {
	switch {
	case l.isFilename(slot):
		return func(file int) expr.Bounds { return constantBounds(nameOf(l.table.Files.File(file)), Unknown) }
	case l.isRowNumber(slot):
		return nil
	}
	return l.table.Files.Bounds(l.slots[slot])
}

func nameOf(f File) *vector.Vector { return vector.Of(vector.StringType, vector.Value{Text: f.Name}) }

// liveRows returns the rows that the table's metadata counts in the file, or Unknown.
func (f *File) liveRows() int64 {
	if f.Rows == Unknown || f.Deletions == nil {
		return f.Rows
	}
	return f.Rows - f.Deletions.Count
}

// summarised reports whether the file's rows all pass and are counted already.
func (f *fileScan) summarised() bool {
	return len(f.open) == 0 && f.file.Rows != Unknown && f.file.Err == nil
}

// load returns a copy of f with its footer read and its columns found.
func (f fileScan) load(ctx context.Context, env *Env) (_ *fileScan, err error) {
	if f.file.Err != nil {
		return nil, f.file.Err
	}
	object := f.file.Object
	object.WantedWhole = object.Version == "" && object.Size <= f.fetchWhole
	if f.footer, err = env.Footer(ctx, object); err != nil {
		return nil, err
	}
	f.columns, f.constants = make([]*parquet.Column, len(f.slots)), make([]*vector.Vector, len(f.slots))
	matching := parquet.Matching{ByID: f.table.MatchByID, IgnoreCase: f.table.IgnoreCase}
	for slot, c := range f.slots {
		switch partition := slices.Index(f.table.Partitions, c.Index); {
		case partition >= 0:
			f.constants[slot] = vector.Of(c.Type(), f.file.Partition[partition])
		case f.isFilename(slot):
			f.constants[slot] = nameOf(f.file)
		case !f.isRowNumber(slot):
			if f.columns[slot], err = f.footer.Column(f.path(slot), matching); err != nil {
				return nil, inFile(f.file.Object, err)
			}
		}
	}
	return &f, f.loadDeletions(ctx)
}

func (f *fileScan) loadDeletions(ctx context.Context) (err error) {
	if f.file.Deletions == nil {
		return nil
	}
	if f.deleted, err = f.file.Deletions.Load(ctx); err != nil {
		return err
	}
	if !f.deleted.IsEmpty() && f.deleted.Maximum() >= uint64(f.footer.Rows) {
		return inFile(f.file.Object, fmt.Errorf("its deletion vector names row %d, but it has %d rows", f.deleted.Maximum(), f.footer.Rows))
	}
	return nil
}

// rowGroupBounds gives what the footer proves about a slot in a row group.
func (f *fileScan) rowGroupBounds(rowGroup, slot int) expr.Bounds {
	group := &f.footer.RowGroups[rowGroup]
	switch {
	case f.constants[slot] != nil:
		return constantBounds(f.constants[slot], group.Rows)
	case f.isRowNumber(slot):
		return rowNumberBounds(group.FirstRow, group.FirstRow+group.Rows)
	}
	return f.footer.ColumnBounds(rowGroup, f.columns[slot])
}

func rowNumberBounds(from, to int64) expr.Bounds {
	return expr.Bounds{
		Min: vector.Value{Int: from}, Max: vector.Value{Int: to - 1}, HasMin: true, HasMax: true,
		Exact: true, NoNulls: true, NoNaN: true, HasNullCount: true,
	}
}

// sliceRows is about what DuckDB puts in a row group, and a whole number of batches. A
// page at the edge of two slices is decompressed by both, so a view with few columns,
// whose slices give little output, has longer ones.
func (l *layout) sliceRows() int64 {
	const rows, narrow = 128 << 10, 8
	if len(l.outputs) <= narrow {
		return 2 * rows
	}
	return rows
}

// pieces yields the row groups, or slices of them, that the footer cannot rule out.
func (f *fileScan) pieces(run *Run, grain Grain) iter.Seq[*piece] {
	return func(yield func(*piece) bool) {
		for rowGroup, group := range f.footer.RowGroups {
			open, possible := judge(f.open, func(slot int) expr.Bounds { return f.rowGroupBounds(rowGroup, slot) })
			if !possible {
				continue
			}
			// Each slice of a remote row group would fetch the dictionaries again.
			split := grain == Slices && group.Rows > 2*f.sliceRows() && !f.file.Object.Store.Remote() && f.footer.Splittable()
			var dictionaries *parquet.Dictionaries
			if split {
				dictionaries = new(parquet.Dictionaries)
			}
			for from, to := int64(0), int64(0); from < group.Rows; from = to {
				if to = group.Rows; split {
					to = min(from+f.sliceRows(), to)
				}
				p := &piece{
					fileScan: f, run: run, rowGroup: rowGroup, rows: parquet.RowRange{From: from, To: to},
					open: open, outputs: f.outputs, dictionaries: dictionaries,
				}
				if p.liveRows() > 0 && !yield(p) {
					return
				}
			}
		}
	}
}

// loadFiles yields the surviving files, loaded a few ahead. With summaries, those that
// are summarised come as they are.
func (s *tableScan) loadFiles(ctx context.Context, env *Env, files iter.Seq[*fileScan], summaries bool) iter.Seq2[*fileScan, error] {
	width := func(f *fileScan, yielded int) int {
		full := env.width(f.file.Err == nil && f.file.Object.Store.Remote())
		if s.limited {
			return min(full, yielded+1)
		}
		return full
	}
	return inOrder(ctx, infallible(files), width, func(ctx context.Context, f *fileScan) (*fileScan, error) {
		if summaries && f.summarised() {
			return f, nil
		}
		return f.load(ctx, env)
	})
}

// worthFetchingWhole returns the size up to which a file named by a log is fetched with
// its footer. The log has ruled out what it could, so the rows are nearly always wanted next.
func (l *layout) worthFetchingWhole() int64 {
	switch read := l.tableColumns(); {
	case read == 0:
		return 0
	case read < int64(len(l.table.Fields)):
		return worthARoundTrip / 4
	}
	return worthARoundTrip
}

func (s *tableScan) Parts(ctx context.Context, run *Run, grain Grain) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		l := s.layout()
		l.fetchWhole = l.worthFetchingWhole()
		// A scan that may read only some of its parts is refused when it reaches the limit.
		if run.Env.MaxScan > 0 && !s.limited && grain != Summaries {
			if err := s.checkSize(ctx, run, l); err != nil {
				yield(Part{}, err)
				return
			}
		}
		progress := forecast{run: run, files: l.table.Files.Len()}
		for f, err := range s.loadFiles(ctx, run.Env, l.files(), grain == Summaries) {
			if err != nil {
				yield(Part{}, err)
				return
			}
			if f.footer == nil {
				if f.file.liveRows() > 0 && !yield(f.summary(run), nil) {
					return
				}
				continue
			}
			pieces := slices.Collect(f.pieces(run, grain))
			progress.add(f.index, pieces)
			for _, p := range pieces {
				if !yield(p.part(), nil) {
					return
				}
			}
		}
		progress.add(progress.files-1, nil)
	}
}

// forecast tells a run how many rows to expect, taking the files not yet seen to be
// like those that were.
type forecast struct {
	run          *Run
	files        int
	seen, issued int64
}

func (f *forecast) add(file int, pieces []*piece) {
	for _, p := range pieces {
		f.seen += p.rows.To - p.rows.From
	}
	expected := int64(float64(f.seen) * float64(f.files) / float64(max(file+1, 1)))
	f.run.plan(expected - f.issued)
	f.issued = expected
}

func (s *tableScan) checkSize(ctx context.Context, run *Run, l *layout) error {
	var bytes int64
	for f, err := range s.loadFiles(ctx, run.Env, l.files(), false) {
		if err != nil {
			return err
		}
		for p := range f.pieces(run, RowGroups) {
			stored, _ := p.size(p.slotsToRead())
			bytes += stored
		}
		if err := run.Env.allowScan(bytes); err != nil {
			return err
		}
	}
	return nil
}

// summary returns the whole of a summarised file as one part.
func (f *fileScan) summary(run *Run) Part {
	rows := f.file.liveRows()
	bounds := func(column int) expr.Bounds { return f.tableBounds(f.outputs[column], f.index) }
	produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
		loaded, err := f.load(ctx, run.Env)
		if err != nil {
			return err
		}
		if loaded.footer.Rows != f.file.Rows {
			return inFile(f.file.Object, fmt.Errorf("it has %d rows, but the table's log says %d", loaded.footer.Rows, f.file.Rows))
		}
		for p := range loaded.pieces(run, RowGroups) {
			if err := p.produce(ctx, emit); err != nil {
				return err
			}
		}
		return nil
	}
	return Part{Rows: rows, Produce: produce, Bounds: bounds, Origin: &Origin{File: f.file, FileIndex: f.index}}
}
