// Package parquetout turns the parts of a plan into a Parquet file, decoding as
// little as it can.
//
// A Parquet file is a magic number, column chunks, and a footer that says where
// they are. A chunk knows neither its place nor its column's name, so one from
// another file is valid here if its column has the same physical type and levels:
//
//	PAR1 | a (copied) | b (copied) | c (encoded) | a b c (encoded) | footer
//	     |<------ a whole row group ----------->|<- filtered one ->|
//
// Each copied chunk is a segment that is only a byte range of its source. Every
// other run of chunks is a segment that produces its part and encodes it. The
// footer comes last, since it needs the sizes of the encoded chunks. If all are
// copied, the whole file is laid out from the sources' footers alone.
//
// The physical schema is fixed by the first part, whose file it imitates
// (schema.go). copy.go decides what may be copied. To encode, a column is shredded
// into levels and leaf values (column.go), and each leaf gathers its values into
// pages (chunk.go), through a dictionary for as long as one pays (trial.go). Idle
// threads help to compress them (compress.go). The pages wait in memory or on disk (store.go)
// until their row group is whole. The rows that pass a filter may come in strips of a few
// columns (scan.Stripping), which are encoded and emitted one after another.
package parquetout

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"sync/atomic"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/encode"
	"prunefs/scan/filescan"
	"prunefs/scan/vector"
)

const magic = "PAR1"

// Options are the choices that a path makes about its data.parquet.
type Options struct {
	// RowGroupRows is the rows in every row group but the last. With 0, each part
	// that has rows is a row group.
	RowGroupRows int64
}

// Segments returns the parts' rows as a Parquet file. The parts should have the
// grain scan.RowGroups.
func Segments(ctx context.Context, run *scan.Run, fields []vector.Field,
	parts iter.Seq2[scan.Part, error], options Options,
) encode.Segments {
	return func(yield func(encode.Segment, error) bool) {
		f := &file{run: run, fields: fields, groupRows: options.RowGroupRows}
		segments := f.layOut(wholeParts(parts))
		if f.groupRows > 0 {
			// Row groups that are too small for the table are refused before any is encoded.
			segments = allAtOnce(f.layOut(regroup(counted(ctx, run, parts), f.groupRows)))
		}
		segments(yield)
	}
}

// layOut returns the segments of the whole file, and pulls spans only as they are needed.
func (f *file) layOut(spans iter.Seq2[span, error]) encode.Segments {
	return func(yield func(encode.Segment, error) bool) {
		if !yield(encode.Bytes([]byte(magic)), nil) {
			return
		}
		for span, err := range spans {
			var segments []encode.Segment
			if err == nil {
				segments, err = f.add(span)
			}
			if err != nil {
				yield(encode.Segment{}, err)
				return
			}
			for _, segment := range segments {
				if !yield(segment, nil) {
					return
				}
			}
		}
		if err := f.fixSchema(nil); err != nil {
			yield(encode.Segment{}, err)
			return
		}
		yield(encode.Segment{Produce: f.writeFooter, Last: true}, nil)
	}
}

// allAtOnce yields the first segment only when it is known that no error follows.
func allAtOnce(segments encode.Segments) encode.Segments {
	return func(yield func(encode.Segment, error) bool) {
		var all []encode.Segment
		for segment, err := range segments {
			if err != nil {
				yield(segment, err)
				return
			}
			all = append(all, segment)
		}
		for _, segment := range all {
			if !yield(segment, nil) {
				return
			}
		}
	}
}

// file is one output file, as far as it has been laid out.
type file struct {
	run       *scan.Run
	fields    []vector.Field
	groupRows int64
	columns   []*node // the physical schema
	leaves    []*node
	stretches []*stretch
	chunks    int64                    // planned so far
	writers   budget.Pool[groupWriter] // for all columns, to reuse their buffers
}

// stretch describes consecutive chunks of the file: those of some columns of one
// row group, or of all columns of any number. If they are encoded, that is known
// only once they have been produced.
type stretch = atomic.Pointer[[]group]

// group describes the chunks of consecutive leaves of a row group.
type group struct {
	rows   int64
	chunks []chunk
}

func (f *file) fixSchema(model *filescan.Origin) (err error) {
	if f.columns == nil {
		f.columns, err = chooseSchema(f.fields, model)
		f.leaves = leavesOf(f.columns...)
	}
	return err
}

// add lays out the next rows of the file.
func (f *file) add(rows span) ([]encode.Segment, error) {
	if err := f.fixSchema(filescan.OriginOf(rows[0])); err != nil {
		return nil, err
	}
	if err := f.admit(rows); err != nil {
		return nil, err
	}
	part := rows[0]
	if f.groupRows == 0 && len(rows) == 1 && part.Stripping != nil {
		if stripping := part.Stripping(); stripping != nil {
			return f.inStrips(rows, stripping), nil
		}
	}
	origin := filescan.OriginOf(part)
	if len(rows) > 1 || origin == nil || origin.Stored == nil || f.groupRows > 0 && part.Rows > f.groupRows {
		return []encode.Segment{f.encoded(rows, 0, len(f.columns))}, nil
	}
	var segments []encode.Segment
	uncopied := 0 // the first column that no segment holds yet
	for i, column := range f.columns {
		chunks, ranges := copyColumn(column, origin, origin.Stored[i])
		if chunks == nil {
			continue
		}
		if uncopied < i {
			segments = append(segments, f.encoded(rows, uncopied, i))
		}
		uncopied = i + 1
		f.newStretch().Store(&[]group{{rows: part.Rows, chunks: chunks}})
		for _, r := range ranges {
			segments = appendRange(segments, encode.Segment{Source: origin.File.Object, Range: r, Remote: part.Remote()})
		}
	}
	if uncopied < len(f.columns) {
		segments = append(segments, f.encoded(rows, uncopied, len(f.columns)))
	}
	return segments, nil
}

// appendRange joins a range of a local file to the last one, of the same file, if they touch.
// Remote chunks stay apart, so that fetching ahead of a reader stops where its column does.
func appendRange(segments []encode.Segment, next encode.Segment) []encode.Segment {
	last := len(segments) - 1
	if next.Remote || last < 0 || segments[last].Produce != nil || segments[last].Range.End() != next.Range.Offset {
		return append(segments, next)
	}
	segments[last].Range.Length += next.Range.Length
	return segments
}

func (f *file) newStretch() *stretch {
	s := new(stretch)
	f.stretches = append(f.stretches, s)
	return s
}

// admit refuses a file whose footer would outgrow the mount's memory, before the
// rows that take it there are read.
func (f *file) admit(rows span) error {
	const bytesPerChunk = 128
	groups := int64(len(rows))
	if f.groupRows > 0 {
		groups = 1 + (rows.count()-1)/f.groupRows
	}
	f.chunks += groups * int64(len(f.leaves))
	if limit := f.run.Env.Budget.Operators.Size() / bytesPerChunk; f.chunks > limit {
		return fmt.Errorf("data.parquet would have more than %d column chunks; "+
			"ask for larger row groups with rowgroup/N, read parts/, or raise --memory", limit)
	}
	return nil
}

// encoded returns the segment that encodes columns from up to to of some rows.
func (f *file) encoded(rows span, from, to int) encode.Segment {
	return f.encodedBy(rows, from, to, func(ctx context.Context, w *groupWriter) error {
		if to-from < len(f.columns) {
			return w.write(ctx, keep(rows[0], from, to))
		}
		if f.groupRows > 0 {
			return w.write(ctx, rows.readingAhead(f.run)...)
		}
		return w.write(ctx, rows...)
	})
}

// inStrips returns the segments that encode a part's strips. There may be several, so that
// even a table of one row group keeps all threads busy.
func (f *file) inStrips(rows span, stripping *scan.Stripping) (segments []encode.Segment) {
	for share := range stripping.Shares {
		segment := f.encodedBy(rows, 0, len(f.columns), func(ctx context.Context, w *groupWriter) error {
			return w.writeStrips(ctx, stripping, share)
		})
		segment.InSteps = true
		segments = append(segments, segment)
	}
	return segments
}

// writeFunc gives rows to a writer that is ready for them.
type writeFunc func(context.Context, *groupWriter) error

func (f *file) encodedBy(rows span, from, to int, write writeFunc) encode.Segment {
	described := f.newStretch()
	produce := func(ctx context.Context, emit func([]byte) error) error {
		groups, err := f.encode(ctx, rows, from, to, write, emit)
		if err == nil {
			described.Store(&groups)
		}
		return err
	}
	segment := encode.Segment{Produce: produce, Remote: rows[0].Remote()}
	if f.groupRows == 0 {
		segment.Bunched = len(rows) - 1
	}
	return segment
}

// reserve waits for the memory that writing some columns of a span is likely to take.
func (f *file) reserve(ctx context.Context, rows span, columns []*node) (*budget.Reservation, error) {
	count, source := rows.count(), budget.Local
	if origin := filescan.OriginOf(rows[0]); origin != nil {
		source = origin.Source()
	}
	if count == scan.Unknown {
		count = mostRows(rows[0])
	}
	var bytes int64
	for _, leaf := range leavesOf(columns...) {
		bytes += likelyMemory(leaf, count)
	}
	return f.run.Env.Budget.Writers.ReserveFor(ctx, source, min(bytes, withSpareRoom(maxOpenBytes)))
}

// likelyMemory guesses what writing some rows of a leaf takes. It errs high for text and lists, or
// writers of a few large rows would all start at once, and then overdraw the budget together.
func likelyMemory(leaf *node, rows int64) int64 {
	const fixedRow, variableRow, most = 32, 4 << 10, 512 << 10
	switch {
	case rows == scan.Unknown:
		return most
	case leaf.physical == format.ByteArray || leaf.repeated > 0:
		return min(rows*variableRow, most)
	}
	return min(rows*fixedRow, most)
}

func (f *file) encode(ctx context.Context, rows span, from, to int, write writeFunc, emit func([]byte) error) ([]group, error) {
	ctx = budget.InTask(ctx)
	env, allColumns := f.run.Env, to-from == len(f.columns)
	reservation, err := f.reserve(ctx, rows, f.columns[from:to])
	if err != nil {
		return nil, err
	}
	defer reservation.Release()
	var w *groupWriter
	if allColumns {
		w = f.writers.Take()
	}
	if w == nil {
		w = newGroupWriter(f.columns[from:to])
		// The chunks of a row group that is partly copied must all end at one row.
		w.maxRows, w.cutWhenLarge = f.groupRows, allColumns && f.groupRows == 0
	}
	w.begin(ctx, env, env.Budget.NewAllocator(reservation, env.SpillDir), func(block []byte) error {
		return cmp.Or(emit(block), env.Budget.Yield(ctx))
	})
	ended := false
	defer func() {
		w.end()
		if ended && allColumns {
			f.writers.Put(w)
		}
	}()
	err = write(ctx, w)
	ended = err == nil
	return w.groups, err
}
