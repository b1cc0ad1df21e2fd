package filescan

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parallel"
	"prunefs/scan/vector"
)

// loadFiles yields the surviving files, loaded a few ahead. With summaries, those that
// are summarised come as they are.
func (l *layout) loadFiles(ctx context.Context, env *scan.Env, files iter.Seq[*fileScan], summaries bool) iter.Seq2[*fileScan, error] {
	width := func(f *fileScan, yielded int) int {
		full := env.Parallelism(f.file.Err == nil && f.file.Object.Store.Remote())
		if l.limited {
			return min(full, yielded+1)
		}
		return full
	}
	quick := func(f *fileScan) bool {
		return !l.limited && f.file.Err == nil && f.file.Deletions == nil && HasQuickFooter(f.file.Object)
	}
	return parallel.MapQuick(ctx, files, quick, width, func(ctx context.Context, f *fileScan) (*fileScan, error) {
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
	case read < int64(len(l.snapshot.Fields)):
		return worthARoundTrip / 4
	}
	return worthARoundTrip
}

func (s *tableScan) Parts(ctx context.Context, run *scan.Run, grain scan.Grain) iter.Seq2[scan.Part, error] {
	return func(yield func(scan.Part, error) bool) {
		l, err := s.listedLayout(ctx)
		if err != nil {
			yield(scan.Part{}, err)
			return
		}
		l.fetchWhole = l.worthFetchingWhole()
		// A scan that may read only some of its parts is refused when it reaches the limit.
		if run.Env.MaxScan > 0 && !l.limited && grain != scan.Summaries {
			if err := l.checkSize(ctx, run); err != nil {
				yield(scan.Part{}, err)
				return
			}
		}
		progress := forecast{run: run, files: l.snapshot.Files.Len()}
		for f, err := range l.loadFiles(ctx, run.Env, l.files(), grain == scan.Summaries) {
			if err != nil {
				yield(scan.Part{}, err)
				return
			}
			if f.footer == nil {
				if f.file.LiveRows() > 0 && !yield(f.summary(run), nil) {
					return
				}
				continue
			}
			splits := slices.Collect(f.splits(run))
			progress.add(f.index, splits)
			for _, p := range splits {
				part := p.part()
				parts := []scan.Part{part}
				if grain == scan.Slices {
					parts = part.Sliced(ctx)
				}
				for _, part := range parts {
					if !yield(part, nil) {
						return
					}
				}
			}
		}
		progress.add(progress.files-1, nil)
	}
}

// forecast tells a run how many rows to expect, taking the files not yet seen to be
// like those that were.
type forecast struct {
	run          *scan.Run
	files        int
	seen, issued int64
}

func (f *forecast) add(file int, splits []*split) {
	for _, p := range splits {
		f.seen += p.rows.To - p.rows.From
	}
	expected := int64(float64(f.seen) * float64(f.files) / float64(max(file+1, 1)))
	f.run.Expect(expected - f.issued)
	f.issued = expected
}

func (l *layout) checkSize(ctx context.Context, run *scan.Run) error {
	var bytes int64
	for f, err := range l.loadFiles(ctx, run.Env, l.files(), false) {
		if err != nil {
			return err
		}
		for p := range f.splits(run) {
			bytes += p.storedBytes(p.slotsToRead())
		}
		if err := run.Env.AllowScan(bytes); err != nil {
			return err
		}
	}
	return nil
}

// summary returns the whole of a summarised file as one part.
func (f *fileScan) summary(run *scan.Run) scan.Part {
	rows := f.file.LiveRows()
	bounds := func(column int) expr.Bounds { return f.tableBounds(f.outputs[column], f.index) }
	produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
		loaded, err := f.load(ctx, run.Env)
		if err != nil {
			return err
		}
		if loaded.footer.Rows != f.file.Rows {
			return inFile(f.file.Object, fmt.Errorf("it has %d rows, but the table's log says %d", loaded.footer.Rows, f.file.Rows))
		}
		for p := range loaded.splits(run) {
			if err := p.produce(ctx, emit); err != nil {
				return err
			}
		}
		return nil
	}
	return scan.Part{Rows: rows, Produce: produce, Bounds: bounds, Origin: &Origin{File: f.file, FileIndex: f.index}}
}
