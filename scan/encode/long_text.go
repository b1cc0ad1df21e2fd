package encode

import (
	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

const (
	// longText is the average length from which a column's values are written one at a time.
	longText = 800
	// mostLongColumns bounds the scratch memory, of which each run of other columns takes its own.
	mostLongColumns = 4
)

// longTextWriter writes lines that are mostly a few long strings, such as articles. It escapes
// those straight into the output, where a lineWriter would escape them into a chunk and copy that.
// It has the runs of other columns that lie before, between and after them.
type longTextWriter []columnRun

// columnRun is some columns that are formatted together. A column of long text follows all but the last.
type columnRun struct {
	from, to int
	rows     *text.Rows // nil if there is nothing to write
	text     []byte
	spans    []simd.Span
}

// newLongTextWriter goes by the first rows of a batch. It returns nil if they do not suit.
func newLongTextWriter(d dialect, style text.Style, batch *vector.Batch) (w longTextWriter) {
	sample, from, opening := min(batch.Rows, 64), 0, d.opening
	var ends []int
	for i, c := range d.columns {
		if c.appendText != nil && text.EstimateSize(batch.Columns[i], 0, sample) > longText*sample {
			ends = append(ends, i)
		}
	}
	if len(ends) == 0 || len(ends) > mostLongColumns {
		return nil
	}
	for _, to := range append(ends, len(d.columns)) {
		run := columnRun{from: from, to: to}
		if from < to || opening != "" {
			run.rows = newRows(style, opening, d.columns[from:to])
		}
		w, from, opening = append(w, run), to+1, ""
	}
	return w
}

// write adds the lines of rows from up to to, which must fit in a chunk.
func (w longTextWriter) write(out *BlockWriter, columns []column, values []*vector.Vector, from, to int) {
	for i := range w {
		if run := &w[i]; run.rows != nil {
			run.text, run.spans = run.rows.Joined(values[run.from:run.to], from, to)
			defer run.rows.Release()
		}
	}
	for row := from; row < to; row++ {
		for i := range w {
			run := &w[i]
			if run.rows != nil {
				span := run.spans[row-from]
				out.add(vector.AsString(run.text[span.Start:][:span.Length]))
			}
			if run.to < len(columns) {
				columns[run.to].addText(out, values[run.to], row)
			}
		}
	}
}

// addText adds the cell of one row of a text column.
func (c *column) addText(out *BlockWriter, v *vector.Vector, row int) {
	if v, row = v.Resolve(row); v.IsNull(row) {
		out.add(c.Null)
	} else {
		s := v.Strings[row]
		out.makeRoom(2*len(s) + simd.EscapeSlack) // text with more escapes than that makes the block grow
		out.block = c.appendText(out.block, s)
	}
	out.add(c.Suffix)
}
