// Package texttable reads .csv, .tsv and .txt files as tables whose columns are all text.
//
// They are the id lists and look-up tables that people type or save from a spreadsheet, so
// the usual differences in saving give the same rows, and a file that could be read two ways
// is an error that names the line. Each version of a file is read through once, to find its
// layout and its faults. Only the layout is kept, and each scan reads the file again.
package texttable

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/expr"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

const maxFileSize = 256 << 20

type format struct {
	env    *scan.Env
	pinned sync.Map // the store.Object of each pinned file, by its Key
}

// New returns the format of text tables.
func New(lake *table.Lake) table.Format { return &format{env: lake.Env} }

func (*format) Traits() table.Traits {
	isTable := func(name string) bool {
		kind := extension(name)
		return kind == ".csv" || kind == ".tsv" || kind == ".txt"
	}
	return table.Traits{Name: "a text table", Marker: table.Marker{File: isTable}}
}

func extension(name string) string { return strings.ToLower(path.Ext(name)) }

func (f *format) Open(source table.Source) table.Table { return &textTable{f, source} }

type textTable struct {
	*format
	source table.Source
}

func (t *textTable) Check(ctx context.Context) error {
	_, err := t.Snapshot(ctx, table.Request{})
	return err
}

func (t *textTable) Snapshot(ctx context.Context, _ table.Request) (*table.Snapshot, error) {
	object, err := t.current(ctx)
	if err != nil {
		return nil, err
	}
	if object.Size > maxFileSize {
		return nil, fmt.Errorf("%s: has %s, and the limit for a text table is %s; convert it to Parquet",
			object.URL(), humanize.IBytes(uint64(object.Size)), humanize.IBytes(maxFileSize))
	}
	f, err := metacache.Get(ctx, t.env.Cache, "text table "+object.Identity(), func(ctx context.Context) (*file, int64, error) {
		f, err := inspect(ctx, object)
		if err != nil {
			return nil, 0, err
		}
		return f, f.size(), nil
	})
	if err != nil {
		return nil, err
	}
	return &table.Snapshot{
		Name: t.source.Name, Fields: f.fields, Identity: object.Identity(), ModTime: object.ModTime,
		Files: noFiles{}, Rows: scan.Generate(f.fields, f.parts), Locate: f.locate,
	}, nil
}

type noFiles struct{}

func (noFiles) Len() int                                       { return 0 }
func (noFiles) File(int) table.File                            { return table.File{} }
func (noFiles) Bounds(*expr.Column) func(file int) expr.Bounds { return nil }

// current returns the version of the file to read.
func (t *textTable) current(ctx context.Context) (store.Object, error) {
	at, maxAge := t.source.At, t.source.Refresh
	if pinned, ok := t.pinned.Load(at.Key()); ok && t.source.Pin {
		return pinned.(store.Object), nil
	}
	if !at.Store.Remote() {
		maxAge = 0 // a look costs nothing, and people read a list right after they edit it
	}
	object, err := metacache.Refresh(ctx, t.env.Cache, "text file "+at.Key(), maxAge,
		func(ctx context.Context, _ store.Object) (store.Object, int64, error) {
			object, err := at.Store.Stat(ctx, at.Path)
			return object, int64(len(object.Path) + len(object.Version)), err
		})
	if err != nil || !t.source.Pin {
		return object, err
	}
	pinned, _ := t.pinned.LoadOrStore(at.Key(), object)
	return pinned.(store.Object), nil
}

// batchBytes is the size at which a batch ends, if it has not enough rows by then.
const batchBytes = 1 << 20

func (f *file) parts(_ context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
	produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
		shares, source := run.Env.Budget, budget.Local
		if f.object.Store.Remote() {
			source = f.object.Store.URL("")
		}
		// The parser, the batch and its consumer each hold copies of a row.
		memory, err := shares.Scans.ReserveFor(ctx, source, readSize+8*(batchBytes+f.longestRow))
		if err != nil {
			return err
		}
		defer memory.Release()
		return shares.Work(ctx, func() error { return f.emitBatches(ctx, shares, emit) })
	}
	return func(yield func(scan.Part, error) bool) { yield(scan.Part{Rows: f.rows, Produce: produce}, nil) }
}

func (f *file) emitBatches(ctx context.Context, shares *budget.Budget, emit func(*vector.Batch) error) error {
	var (
		batch    vector.Batch
		builders []*vector.Builder
		bytes    int
	)
	for _, field := range f.fields {
		builder := vector.NewBuilder(field.Type)
		builders, batch.Columns = append(builders, builder), append(batch.Columns, builder.Vector())
	}
	flush := func() error {
		if batch.Rows == 0 {
			return nil
		}
		if err := emit(&batch); err != nil {
			return err
		}
		for _, builder := range builders {
			builder.Reset()
		}
		batch.Rows, bytes = 0, 0
		return shares.Yield(ctx)
	}
	for row, err := range f.dataRows(ctx, shares.Wait) {
		if err != nil {
			return err
		}
		for i, position := range f.positions {
			value := row.values[position]
			builders[i].AppendValue(vector.Value{Text: value, Null: value == ""})
			bytes += len(value) + vector.ValueBytes
		}
		batch.Rows++
		if batch.Rows < vector.BatchRows && bytes < batchBytes {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
}

// locate implements table.Snapshot.Locate.
func (f *file) locate(field int, value string) string {
	const enough = 30 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), enough)
	defer cancel()
	for row, err := range f.dataRows(ctx, waitInPlace) {
		if err == nil && row.values[f.positions[field]] == value {
			return f.place(row.line)
		}
	}
	return f.object.URL()
}

// lineError is a fault in the text of a file, as opposed to a failure to read it.
type lineError struct {
	line int
	error
}

func (f *file) place(line int) string { return fmt.Sprintf("%s, line %d", f.object.URL(), line) }

func (f *file) errorAt(line int, format string, args ...any) error {
	return &lineError{line, fmt.Errorf("%s: %w", f.place(line), fmt.Errorf(format, args...))}
}

func (e *lineError) Unwrap() error { return e.error }

func lineOf(err error) (line int, ok bool) {
	fault, ok := errors.AsType[*lineError](err)
	if !ok {
		return 0, false
	}
	return fault.line, true
}
