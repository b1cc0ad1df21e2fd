package encode

import (
	"slices"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// lineWriter turns batches into lines. It takes a chunk of rows at a time, formats each
// column of the chunk into cells, and joins the cells into lines.
//
// Its memory is bounded whatever the values are. A chunk is sized by its text, to stay in
// the processor's cache, and a row that is too large for a chunk is written in pieces.
type lineWriter struct {
	out     *BlockWriter
	opening string
	columns []columnWriter

	chunkBytes int // the most text that a chunk is estimated to have
	chunkRows  int // how many rows to try for the next chunk
	cacheRoom  int // the bytes that cached dictionaries may still take

	// The text, and where each cell lies in it, of the columns that have no cached dictionary.
	text     []byte
	spans    []simd.Span
	cells    []simd.Cells
	gathered vector.Vector
	joiner   simd.Joiner
}

// columnWriter is a column of a dialect, with what the writer knows of its values.
type columnWriter struct {
	column
	dictionary dictionaryCells
}

func newLineWriter(d dialect, emit func([]byte) error) *lineWriter {
	const chunkBytes, bytesForEachColumn = 192 << 10, 1 << 10
	w := &lineWriter{
		out: NewBlockWriter(emit), opening: d.opening, columns: make([]columnWriter, d.columns),
		chunkBytes: chunkBytes + d.columns*bytesForEachColumn, chunkRows: vector.BatchRows, cacheRoom: allCachedBytes,
	}
	for i := range w.columns {
		w.columns[i].column = d.column(i)
	}
	w.text = budget.Buffer(2 * w.chunkBytes)
	return w
}

func (w *lineWriter) close() {
	budget.Recycle(w.out.block)
	budget.Recycle(w.text)
	for i := range w.columns {
		budget.Recycle(w.columns[i].dictionary.text)
	}
}

func (w *lineWriter) write(batch *vector.Batch) error {
	for i, v := range batch.Columns {
		c := &w.columns[i]
		if c.check != nil {
			if err := c.check(v); err != nil {
				return err
			}
		}
		c.dictionary.update(&c.column, v, &w.cacheRoom)
	}
	for from := 0; from < batch.Rows && w.out.err == nil; {
		rows := min(w.chunkRows, batch.Rows-from)
		size := w.estimateSize(batch, from, from+rows)
		// Aiming below the limit lets the next chunk fit too, if its rows are much like these.
		w.chunkRows = min(max(rows*(w.chunkBytes*3/4)/size, 1), vector.BatchRows)
		if w.chunkRows > simd.Lanes {
			w.chunkRows -= w.chunkRows % simd.Lanes
		}
		switch {
		case size <= w.chunkBytes:
			w.writeChunk(batch, from, from+rows)
			from += rows
		case rows == 1:
			w.writeLongLine(batch, from)
			from++
		}
	}
	return w.out.err
}

func (w *lineWriter) estimateSize(batch *vector.Batch, from, to int) (size int) {
	for i, v := range batch.Columns {
		if c := &w.columns[i]; c.dictionary.cached {
			size += (to - from) * c.dictionary.longest
		} else {
			size += c.estimateSize(v, from, to)
		}
	}
	return size + (to-from)*len(w.opening)
}

// inOrder is the index of a column that has a cell for each row, and sameCell that of one
// whose rows share a cell.
var inOrder, sameCell = func() (inOrder, sameCell [vector.BatchRows]int32) {
	for i := range inOrder {
		inOrder[i] = int32(i)
	}
	return inOrder, sameCell
}()

func (w *lineWriter) writeChunk(batch *vector.Batch, from, to int) {
	rows := to - from
	w.text, w.cells = append(w.text[:0], w.opening...), w.cells[:0]
	w.spans = append(w.spans[:0], simd.Span{Length: uint32(len(w.opening))})
	room := rows*len(w.opening) + simd.Stride
	for i, v := range batch.Columns {
		c := &w.columns[i]
		if c.dictionary.cached {
			room += rows * c.dictionary.longest
			continue
		}
		if len(v.Nulls) > 0 || v.Dict != nil { // null rows may share a cell
			room += rows * len(c.null)
		}
		w.spans = slices.Grow(w.spans, rows)[:len(w.spans)+rows]
		w.text = c.cells(w.text, w.spans[len(w.spans)-rows:], v.Slice(from, to).Flat(&w.gathered), c.null, c.suffix)
	}
	// Only now have the text and the spans stopped moving.
	w.text = slices.Grow(w.text, simd.Stride)
	if w.opening != "" {
		w.cells = append(w.cells, simd.Cells{Text: &w.text[0], Spans: &w.spans[0], Index: &sameCell[0]})
	}
	spans := w.spans[1:]
	for i, v := range batch.Columns {
		if d := &w.columns[i].dictionary; d.cached {
			w.cells = append(w.cells, simd.Cells{Text: &d.text[0], Spans: &d.spans[0], Index: &v.Codes[from]})
		} else {
			w.cells = append(w.cells, simd.Cells{Text: &w.text[0], Spans: &spans[0], Index: &inOrder[0]})
			spans = spans[rows:]
		}
	}
	w.out.makeRoom(room + len(w.text))
	w.out.block = w.joiner.Join(w.out.block, w.cells, rows)
}

// longValue is the estimated size of text from which a value is written in pieces.
const longValue = 64 << 10

func (w *lineWriter) writeLongLine(batch *vector.Batch, row int) {
	w.out.add(w.opening)
	for i, v := range batch.Columns {
		c, value := &w.columns[i], v.Slice(row, row+1).Flat(&w.gathered)
		if value.IsNull(0) || text.EstimateSize(value, 0, 1) < longValue {
			w.text = c.cells(w.text[:0], make([]simd.Span, 1), value, c.null, c.suffix)
			w.out.add(vector.AsString(w.text))
		} else {
			c.writeLong(w.out, value)
			w.out.add(c.suffix)
		}
	}
}
