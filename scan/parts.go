package scan

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"prunefs/scan/expr"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

// loadFiles yields the surviving files, loaded a few ahead. With summaries, those that
// are summarised come as they are.
func (l *layout) loadFiles(ctx context.Context, env *Env, files iter.Seq[*fileScan], summaries bool) iter.Seq2[*fileScan, error] {
	width := func(f *fileScan, yielded int) int {
		full := env.Parallelism(f.file.Err == nil && f.file.Object.Store.Remote())
		if l.limited {
			return min(full, yielded+1)
		}
		return full
	}
	return parallel.Map(ctx, parallel.Items(files), width, func(ctx context.Context, f *fileScan) (*fileScan, error) {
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
		if run.Env.MaxScan > 0 && !l.limited && grain != Summaries {
			if err := l.checkSize(ctx, run); err != nil {
				yield(Part{}, err)
				return
			}
		}
		progress := forecast{run: run, files: l.table.Files.Len()}
		for f, err := range l.loadFiles(ctx, run.Env, l.files(), grain == Summaries) {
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

func (l *layout) checkSize(ctx context.Context, run *Run) error {
	var bytes int64
	for f, err := range l.loadFiles(ctx, run.Env, l.files(), false) {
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
