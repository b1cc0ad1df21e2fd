package filescan

import (
	"context"
	"slices"

	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

// batchReader makes one batch after another. Each filter reads its columns for the
// rows still selected and narrows the selection, and the outputs are read last, for
// the survivors alone. So every vector is dense, and a page with no survivor is
// never decompressed.
type batchReader struct {
	*splitReader
	evaluators []*expr.Evaluator // for each open filter
	lastUse    []int             // by slot: the last filter that needs it, or beyond for an output

	from, to  int64
	selection []int32      // offsets from from; nil while every row is selected
	batch     vector.Batch // by slot; nil where not yet read
	loaded    []int

	offsets    []int32
	narrowed   []*[2]vector.Vector // by slot; the two take turns
	rowNumbers vector.Vector
}

func (r *splitReader) emitBatches(ctx context.Context, emit func(*vector.Batch) error) error {
	if len(r.wanted) == 0 {
		return nil
	}
	r.counts.RowGroups = r.rowGroupShare()
	b := r.newBatchReader()
	out := vector.Batch{Columns: make([]*vector.Vector, len(r.outputs))}
	size, wanted := r.batchRows(), r.wanted
	for at := r.rows.From; len(wanted) > 0; {
		if err := ctx.Err(); err != nil {
			return err
		}
		at = max(at, wanted[0].From/size*size)
		b.begin(at, min(at+size, r.rows.To), wanted)
		if err := b.read(); err != nil {
			return inFile(r.file.Object, err)
		}
		if out.Rows = b.batch.Rows; out.Rows > 0 {
			for i, slot := range r.outputs {
				out.Columns[i] = b.batch.Columns[slot]
			}
			if err := emit(&out); err != nil {
				return err
			}
		}
		for at = b.to; len(wanted) > 0 && wanted[0].To <= at; {
			wanted = wanted[1:]
		}
	}
	return nil
}

// batchRows halves the batch while its rows are so wide that it would be huge.
func (p *split) batchRows() int64 {
	const maxBatchBytes = 4 << 20
	var bytes float64
	for slot := range p.slots {
		p.chunks([]int{slot}, func(c *parquet.Chunk) { bytes += float64(c.Uncompressed) })
	}
	rows := int64(vector.BatchRows)
	for rows > 1 && bytes/float64(p.group().Rows)*float64(rows) > maxBatchBytes {
		rows /= 2
	}
	return rows
}

func (r *splitReader) newBatchReader() *batchReader {
	slots := len(r.slots)
	b := &batchReader{
		splitReader: r, lastUse: make([]int, slots), narrowed: make([]*[2]vector.Vector, slots),
		batch: vector.Batch{Columns: make([]*vector.Vector, slots)},
	}
	for i, f := range r.open {
		b.evaluators = append(b.evaluators, expr.NewEvaluator(f.Expr))
		for _, slot := range f.slots {
			b.lastUse[slot] = i
		}
	}
	for _, slot := range r.outputs {
		b.lastUse[slot] = len(r.open)
	}
	return b
}

// begin selects the rows from up to to that are wanted and not deleted.
func (b *batchReader) begin(from, to int64, wanted []parquet.RowRange) {
	b.from, b.to, b.selection, b.batch.Rows = from, to, nil, int(to-from)
	for _, slot := range b.loaded {
		b.batch.Columns[slot] = nil
	}
	b.loaded = b.loaded[:0]
	if wanted[0].From > from || wanted[0].To < to {
		b.offsets = b.offsets[:0]
		for ; len(wanted) > 0 && wanted[0].From < to; wanted = wanted[1:] {
			b.offsets = appendRange(b.offsets, max(wanted[0].From, from)-from, min(wanted[0].To, to)-from)
		}
		b.selection, b.batch.Rows = b.offsets, len(b.offsets)
	}
	b.counts.Rows += int64(b.batch.Rows)
	if b.deleted != nil {
		b.dropDeleted()
	}
}

func appendRange(offsets []int32, from, to int64) []int32 {
	for offset := from; offset < to; offset++ {
		offsets = append(offsets, int32(offset))
	}
	return offsets
}

func (b *batchReader) dropDeleted() {
	first := uint64(b.group().FirstRow + b.from)
	deleted := b.deleted.Iterator()
	deleted.AdvanceIfNeeded(first)
	if !deleted.HasNext() || deleted.PeekNext() >= first+uint64(b.to-b.from) {
		return
	}
	if b.selection == nil {
		b.offsets = appendRange(b.offsets[:0], 0, b.to-b.from)
	}
	b.offsets = slices.DeleteFunc(b.offsets, func(offset int32) bool {
		row := first + uint64(offset)
		for deleted.HasNext() && deleted.PeekNext() < row {
			deleted.Next()
		}
		return deleted.HasNext() && deleted.PeekNext() == row
	})
	b.selection, b.batch.Rows = b.offsets, len(b.offsets)
}

// read runs the filters and reads the outputs. It stops as soon as no row is left.
func (b *batchReader) read() error {
	for i, f := range b.open {
		if err := b.load(f.slots); err != nil || b.batch.Rows == 0 {
			return err
		}
		passed, err := b.evaluators[i].Select(&b.batch)
		if err != nil {
			return err
		}
		if len(passed) < b.batch.Rows {
			b.narrow(passed, i)
		}
	}
	return b.load(b.outputs)
}

// narrow keeps the rows that passed a filter, in the columns that are needed after it.
func (b *batchReader) narrow(passed []int32, filter int) {
	if b.batch.Rows = len(passed); len(passed) == 0 {
		return
	}
	if b.selection == nil {
		b.offsets = append(b.offsets[:0], passed...)
	} else {
		b.offsets = vector.Pick(b.offsets, b.offsets, passed)
	}
	b.selection = b.offsets
	for _, slot := range b.loaded {
		if b.lastUse[slot] <= filter {
			continue
		}
		if b.narrowed[slot] == nil {
			b.narrowed[slot] = new([2]vector.Vector)
		}
		spare := &b.narrowed[slot][0]
		if spare == b.batch.Columns[slot] {
			spare = &b.narrowed[slot][1]
		}
		b.batch.Columns[slot] = spare.Gather(b.batch.Columns[slot], passed)
	}
}

func (b *batchReader) load(slots []int) (err error) {
	for _, slot := range slots {
		column := &b.batch.Columns[slot]
		switch {
		case *column != nil || b.batch.Rows == 0:
			continue
		case b.constants[slot] != nil:
			*column = vector.Repeat(b.constants[slot], b.batch.Rows)
		case b.isRowNumber(slot):
			*column = b.numberRows()
		default:
			if *column, err = b.readers[slot].Read(b.from, b.to, b.selection); err != nil {
				return err
			}
		}
		b.loaded = append(b.loaded, slot)
	}
	return nil
}

func (b *batchReader) numberRows() *vector.Vector {
	numbers := b.rowNumbers.Reset(vector.Int64Type, b.batch.Rows)
	first := b.group().FirstRow + b.from
	for i := range numbers.Ints {
		if numbers.Ints[i] = first + int64(i); b.selection != nil {
			numbers.Ints[i] = first + int64(b.selection[i])
		}
	}
	return numbers
}
