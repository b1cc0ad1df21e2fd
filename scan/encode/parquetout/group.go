package parquetout

import (
	"fmt"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// maxGroupBytes ends a row group whose size nobody asked for, since its compressed
// pages wait in memory until it is whole.
const maxGroupBytes = 64 << 20

// groupWriter encodes batches into row groups, and emits each one as it ends.
type groupWriter struct {
	columns      []*columnWriter
	chunks       []*chunkWriter
	maxRows      int64 // 0 for no limit
	cutWhenLarge bool
	emit         func(block []byte) error

	rows   int64 // in the open row group
	groups []group
}

func newGroupWriter(columns []*node) *groupWriter {
	w, space := new(groupWriter), &workspace{limit: min(max(openBytes/len(leavesOf(columns...)), minPageBytes), pageBytes)}
	for _, n := range columns {
		column := newColumnWriter(n, space)
		w.columns = append(w.columns, column)
		w.chunks = append(w.chunks, column.chunks()...)
	}
	return w
}

func (w *groupWriter) append(batch *vector.Batch) error {
	for w.maxRows > 0 && int64(batch.Rows) > w.maxRows-w.rows {
		room := int(w.maxRows - w.rows)
		if err := w.append(batch.Slice(0, room)); err != nil {
			return err
		}
		batch = batch.Slice(room, batch.Rows)
	}
	for i, column := range w.columns {
		if err := column.append(batch.Columns[i]); err != nil {
			return unwritable(column.node.name, err)
		}
	}
	w.rows += int64(batch.Rows)
	if w.rows == w.maxRows || w.cutWhenLarge && w.size() > maxGroupBytes {
		return w.flush()
	}
	return nil
}

func unwritable(column string, cause error) error {
	return fmt.Errorf("column %q cannot be written as Parquet: %w", column, cause)
}

func (w *groupWriter) size() (size int64) {
	for _, c := range w.chunks {
		size += c.meta.size
	}
	return size
}

// flush ends the open row group, which must have rows.
func (w *groupWriter) flush() error {
	g := group{rows: w.rows, chunks: make([]chunk, len(w.chunks))}
	var pages [][]byte
	for i, c := range w.chunks {
		meta, more, err := c.finish()
		if err != nil {
			return unwritable(c.leaf.path[0], err)
		}
		g.chunks[i], pages = meta, append(pages, more...)
	}
	w.rows, w.groups = 0, append(w.groups, g)
	return emitPages(pages, w.emit)
}

// emitPages joins small pages into blocks, which cost less to keep track of.
func emitPages(pages [][]byte, emit func([]byte) error) error {
	const blockSize = 512 << 10
	for len(pages) > 0 {
		count, size := 1, len(pages[0])
		for ; count < len(pages) && size+len(pages[count]) <= blockSize; count++ {
			size += len(pages[count])
		}
		block := pages[0]
		if count > 1 {
			block = budget.Buffer(size)[:0]
			for _, page := range pages[:count] {
				block = append(block, page...)
				budget.Recycle(page)
			}
		}
		if err := emit(block); err != nil {
			return err
		}
		pages = pages[count:]
	}
	return nil
}
