package encode

import (
	"context"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// lineWriter turns batches into lines, a chunk of rows at a time.
//
// Its memory is bounded whatever the values are. A chunk is sized by its text, and a row that
// is too large for a chunk is written in pieces.
type lineWriter struct {
	dialect
	style     text.Style
	out       *BlockWriter
	rows      *text.Rows
	chunkRows int // how many rows to try for the next chunk

	started  bool
	longText longTextWriter // if the first batch suited one
}

func newLineWriter(d dialect, style text.Style, emit func([]byte) error) *lineWriter {
	rows := newRows(style, d.opening, d.columns)
	return &lineWriter{dialect: d, style: style, out: NewBlockWriter(emit), rows: rows, chunkRows: vector.BatchRows}
}

func (w *lineWriter) close() { budget.Recycle(w.out.block) }

// writeParts emits the lines of some parts. If one fails, those of the parts before it are still emitted.
func (w *lineWriter) writeParts(ctx context.Context, parts []scan.Part) error {
	for i, part := range parts {
		if err := part.Produce(ctx, w.write); err != nil {
			if i > 0 {
				_ = w.out.Flush() // the first failure is the one to report
			}
			return err
		}
	}
	return w.out.Flush()
}

func (w *lineWriter) write(batch *vector.Batch) error {
	for i, c := range w.columns {
		if c.check == nil {
			continue
		}
		if err := c.check(batch.Columns[i]); err != nil {
			return err
		}
	}
	if !w.started {
		w.started, w.longText = true, newLongTextWriter(w.dialect, w.style, batch)
	}
	limit := w.rows.ChunkSize()
	for from := 0; from < batch.Rows && w.out.err == nil; {
		rows := min(w.chunkRows, batch.Rows-from)
		size := w.rows.EstimateSize(batch.Columns, from, from+rows)
		// Aiming below the limit lets the next chunk fit too, if its rows are much like these.
		w.chunkRows = min(max(rows*(limit*3/4)/size, 1), vector.BatchRows)
		if w.chunkRows > simd.Lanes {
			w.chunkRows -= w.chunkRows % simd.Lanes
		}
		switch {
		case size <= limit && w.longText != nil && size > rows*longText/2:
			w.longText.write(w.out, w.columns, batch.Columns, from, from+rows)
			from += rows
		case size <= limit:
			w.out.makeRoom(w.rows.Format(batch.Columns, from, from+rows))
			w.out.block = w.rows.Append(w.out.block, nil)
			w.rows.Release()
			from += rows
		case rows == 1:
			w.writeLongLine(batch, from)
			from++
		}
	}
	return w.out.err
}

// longValue is the estimated size of text from which a value is written in pieces.
const longValue = 64 << 10

func (w *lineWriter) writeLongLine(batch *vector.Batch, row int) {
	cell := budget.Buffer(4 * longValue)
	defer budget.Recycle(cell)
	w.out.add(w.opening)
	for i, v := range batch.Columns {
		c, value := &w.columns[i], v.Slice(row, row+1).Flat(new(vector.Vector))
		if value.IsNull(0) || text.EstimateSize(value, 0, 1) < longValue {
			var span [1]simd.Span
			written := c.Cells(cell[:0], span[:], value, c.Null, c.Suffix)
			w.out.add(vector.AsString(written[span[0].Start:][:span[0].Length]))
		} else {
			c.writeLong(w.out, value)
			w.out.add(c.Suffix)
		}
	}
}
