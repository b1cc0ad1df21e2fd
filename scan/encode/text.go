package encode

import (
	"context"
	"errors"
	"sync"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Text returns the rows of a plan in a text format. Each part is a segment.
func Text(ctx context.Context, run *scan.Run, plan scan.Plan, format Format) Segments {
	fields := plan.Fields()
	return func(yield func(Segment, error) bool) {
		if len(fields) == 0 {
			yield(Segment{}, errors.New("the table has no columns, so there is nothing to write"))
			return
		}
		d := newDialect(format, fields)
		// The header waits for the first part, so that a view that cannot start gives no bytes.
		header := sync.OnceValue(func() bool { return yield(Bytes(d.header), nil) })
		for part, err := range plan.Parts(ctx, run, scan.Slices) {
			if err != nil {
				yield(Segment{}, err)
				return
			}
			produce := func(ctx context.Context, emit func([]byte) error) error {
				w := newLineWriter(d, fields, emit)
				defer w.close()
				if err := part.Produce(ctx, w.write); err != nil {
					return err
				}
				return w.flush()
			}
			if !header() || !yield(Segment{Produce: produce, Remote: part.Remote()}, nil) {
				return
			}
		}
		header()
	}
}

// Blocks start small, so that the first line comes early and a sparse part wastes
// little, and double up to the most that the kernel reads at once.
const (
	firstBlock = 64 << 10
	fullBlock  = 1 << 20
)

// lineWriter formats batches a column at a time, and then joins the cells into lines.
type lineWriter struct {
	columns []*cells
	sources []simd.Cells
	opening *vector.Vector // a constant column before the others, if lines have an opening
	block   []byte
	next    int // the size of the next block
	emit    func([]byte) error
}

var idleCells budget.ColumnPools[cells]

func newLineWriter(d *dialect, fields []vector.Field, emit func([]byte) error) *lineWriter {
	w := &lineWriter{next: firstBlock, emit: emit}
	add := func(t *vector.Type, null, suffix string) {
		c := idleCells.Of(len(w.columns)).TakeOrNew()
		c.value, c.null, c.suffix = d.appender(t), null, suffix
		w.columns = append(w.columns, c)
	}
	if d.opening != "" {
		w.opening = vector.Of(vector.NullType, vector.Value{Null: true})
		add(vector.NullType, "", d.opening)
	}
	for i, field := range fields {
		add(field.Type, d.null, d.suffixes[i])
	}
	w.sources = make([]simd.Cells, len(w.columns))
	return w
}

func (w *lineWriter) close() {
	const worthKeeping = 8 << 20
	budget.Recycle(w.block)
	for i, c := range w.columns {
		if c.dict, c.index, c.value = nil, nil, nil; cap(c.text) <= worthKeeping {
			idleCells.Of(i).Put(c)
		}
	}
}

func (w *lineWriter) write(batch *vector.Batch) error {
	vectors := batch.Columns
	if w.opening != nil {
		vectors = append([]*vector.Vector{vector.Repeat(w.opening, batch.Rows)}, vectors...)
	}
	longest := 0
	for i, c := range w.columns {
		if err := c.set(vectors[i]); err != nil {
			return err
		}
		w.sources[i] = simd.Cells{Text: &c.text[0], Spans: &c.spans[0], Index: &c.index[0]}
		longest += c.longest
	}
	for row := 0; row < batch.Rows; {
		rows := min(batch.Rows-row, (cap(w.block)-len(w.block)-simd.Stride)/longest)
		if rows <= 0 {
			rows = 1
			if err := w.makeRoom(w.lineLength(row)); err != nil {
				return err
			}
		}
		w.block = simd.Join(w.block, w.sources, row, row+rows)
		row += rows
	}
	return nil
}

func (w *lineWriter) lineLength(row int) (length int) {
	for _, c := range w.columns {
		length += int(c.spans[c.index[row]].Length)
	}
	return length
}

func (w *lineWriter) makeRoom(length int) error {
	if length+simd.Stride <= cap(w.block)-len(w.block) {
		return nil
	}
	if err := w.flush(); err != nil {
		return err
	}
	w.block = budget.Buffer(max(w.next, length+simd.Stride))[:0]
	w.next = min(2*w.next, fullBlock)
	return nil
}

func (w *lineWriter) flush() error {
	block := w.block
	if w.block = nil; len(block) == 0 {
		return nil
	}
	return w.emit(block)
}
