package filescan

import (
	"slices"

	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

// backlog is scattered rows that passed the filters in several windows, and whose outputs are yet
// to be read. Reading those for each window would keep a page of every column in use, and hand on
// tiny batches. This way one page after another goes through memory that is in the processor's cache.
type backlog struct {
	from    int64             // the row that offsets count from
	offsets []int32           // ascending
	values  []*vector.Builder // by slot, for those that the filters read and the outputs need
	size    int               // of those values
}

// backlogSpan returns how many rows of the row group a backlog may span. It is 0 if rows should
// not wait, or would gain nothing by it.
func (b *batchReader) backlogSpan() int64 {
	const spannedBytes = 64 << 20 // which bounds the work that a row waits for
	reads := b.stages[len(b.open)].reads
	if b.limited || !slices.ContainsFunc(reads, func(slot int) bool { return b.columns[slot] != nil }) {
		return 0
	}
	return int64(spannedBytes / b.rowBytes())
}

// runOrDefer is runStage, except that scattered rows on their way to the outputs join the backlog.
func (b *batchReader) runOrDefer(i int, selected selection, earlier []*vector.Vector, earlierSize int) error {
	const mostBytes = vector.BatchBytes / 16
	if b.span == 0 || i < len(b.open) {
		return b.runStage(i, selected, earlier, earlierSize)
	}
	l, scattered, size := b.backlog, b.window.Scatters(selected.rows), 0
	for _, column := range earlier {
		if scattered && column != nil {
			size += column.Size(0, selected.rows)
		}
	}
	if !scattered || l.size+size > mostBytes || int64(len(l.offsets)+selected.rows) > b.windowRows {
		if err := b.emitBacklog(); err != nil {
			return err
		}
	}
	if !scattered || size > mostBytes {
		return b.runStage(i, selected, earlier, earlierSize)
	}
	l.add(b.window.From, selected, earlier, size)
	return nil
}

// moveTo makes some rows the current window, after emitting a backlog that would span too many.
func (b *batchReader) moveTo(window parquet.RowRange) (err error) {
	if window.To-b.backlog.from > b.span {
		err = b.emitBacklog()
	}
	b.window = window
	return err
}

// emitBacklog reads the outputs of the rows that wait, if any do.
func (b *batchReader) emitBacklog() error {
	l, current := b.backlog, b.window
	if len(l.offsets) == 0 {
		return nil
	}
	columns := make([]*vector.Vector, len(l.values))
	for slot, values := range l.values {
		if values != nil && values.Vector().Len > 0 {
			columns[slot] = values.Vector()
		}
	}
	b.window.From = l.from
	err := b.runStage(len(b.open), selectionOf(l.offsets), columns, l.size)
	b.window = current
	l.reset()
	return err
}

// add takes some rows of the window that starts at a row, and their values, of some size.
func (l *backlog) add(start int64, selected selection, columns []*vector.Vector, size int) {
	if len(l.offsets) == 0 {
		l.from = start
	}
	for i := range selected.rows {
		l.offsets = append(l.offsets, int32(start-l.from)+selected.offset(i))
	}
	if l.values == nil && columns != nil {
		l.values = make([]*vector.Builder, len(columns))
	}
	for slot, column := range columns {
		if column == nil {
			continue
		}
		if l.values[slot] == nil {
			l.values[slot] = vector.NewBuilder(column.Type)
		}
		l.values[slot].Append(column)
	}
	l.size += size
}

func (l *backlog) reset() {
	l.offsets, l.size = l.offsets[:0], 0
	for _, values := range l.values {
		if values != nil {
			values.Reset()
		}
	}
}
