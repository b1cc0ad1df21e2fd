package parquetout

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

const (
	// maxGroupBytes ends a row group whose size nobody asked for, since none of its bytes
	// can be emitted until it is whole.
	maxGroupBytes = 64 << 20
	// maxOpenBytes bounds the open pages and the dictionaries of all leaves together. It does
	// not follow the budget, since it decides which bytes are written.
	maxOpenBytes = 16 << 20
)

// groupWriter encodes batches into row groups, and emits each one as it ends. A small one waits for
// those of the next parts, to fill a block with them.
type groupWriter struct {
	*workspace // which all its leaves share

	columns      []*columnWriter
	chunks       []*chunkWriter
	maxRows      int64 // 0 for no limit
	cutWhenLarge bool
	emit         func(block []byte) error

	rows      int64 // in the open row group
	openBytes int   // as last charged to the store's memory
	groups    []group

	partsFollow  bool    // more parts come after the one being written
	waiting      []piece // the pages of row groups that have ended and are not yet emitted
	waitingBytes int64
}

func newGroupWriter(columns []*node) *groupWriter {
	space := new(workspace)
	w := &groupWriter{workspace: space}
	for _, n := range columns {
		column := newColumnWriter(n, space)
		w.columns = append(w.columns, column)
		w.chunks = append(w.chunks, column.chunks()...)
	}
	return w
}

// begin readies a writer that is new, or whose last row group has ended, for another segment.
func (w *groupWriter) begin(ctx context.Context, env *scan.Env, memory *budget.Allocator, emit func([]byte) error) {
	w.store, w.queue = pageStore{env: env, memory: memory}, newCompressQueue(ctx, env.Budget, memory)
	w.emit, w.groups, w.openBytes = emit, nil, 0
}

// end gives back what the writer holds for a segment, whether that is whole or not.
func (w *groupWriter) end() {
	w.store.reset()
	w.store, w.queue, w.emit = pageStore{}, compressQueue{}, nil
}

// write encodes parts. The last ends a row group, and so does each unless their size was asked for.
func (w *groupWriter) write(ctx context.Context, parts ...scan.Part) error {
	for i, part := range parts {
		most := int64(scan.Unknown)
		if w.maxRows == 0 { // or else a row group may take several parts
			most = mostRows(part)
		}
		w.enoughSample = enoughSample(most)
		w.partsFollow = i < len(parts)-1
		err := produceAll(ctx, part, w.append)
		if err == nil && w.rows > 0 && (w.maxRows == 0 || !w.partsFollow) {
			err = w.store.env.Budget.Work(ctx, w.flush)
		}
		if err != nil {
			return err
		}
	}
	if len(w.waiting) > 0 { // the last part had no rows
		return w.store.env.Budget.Work(ctx, w.emitWaiting)
	}
	return nil
}

// writeStrips is write for one of the shares of a part's strips.
func (w *groupWriter) writeStrips(ctx context.Context, stripping *scan.Stripping, share int) error {
	strips, err := stripping.Cut(ctx, maxGroupBytes)
	if err != nil {
		return err
	}
	columns, chunks := w.columns, w.chunks
	defer func() { w.columns, w.chunks, w.cutWhenLarge = columns, chunks, true }()
	w.cutWhenLarge = len(strips) == 1 // the chunks of a row group must all end at one row
	for _, strip := range strips[share*len(strips)/stripping.Shares : (share+1)*len(strips)/stripping.Shares] {
		w.columns, w.chunks = columns[strip.From:strip.To], nil
		for _, column := range w.columns {
			w.chunks = append(w.chunks, column.chunks()...)
		}
		if err := w.write(ctx, strip.Part); err != nil {
			return err
		}
	}
	return nil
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
	if w.rows == w.maxRows || w.cutWhenLarge && w.isLarge() {
		return w.flush()
	}
	return cmp.Or(w.limitOpenBytes(), w.store.err)
}

// limitOpenBytes has the largest leaves give up their pages and dictionaries if all together
// hold too much, and charges the rest to the budget.
func (w *groupWriter) limitOpenBytes() error {
	total := 0
	for _, c := range w.chunks {
		total += c.memory()
	}
	if total > maxOpenBytes {
		largestFirst := slices.SortedStableFunc(slices.Values(w.chunks), func(a, b *chunkWriter) int { return b.memory() - a.memory() })
		for _, c := range largestFirst {
			total -= c.memory()
			if err := c.shrink(); err != nil {
				return unwritable(c.leaf.path[0], err)
			}
			total += c.memory()
			if total <= maxOpenBytes*3/4 {
				break
			}
		}
	}
	w.store.memory.Charge(withSpareRoom(total) - withSpareRoom(w.openBytes))
	w.openBytes = total
	return nil
}

// withSpareRoom returns about how much memory holds so many bytes in slices that grow by doubling.
func withSpareRoom(bytes int) int64 { return int64(bytes) * 3 / 2 }

func unwritable(column string, cause error) error {
	return fmt.Errorf("column %q cannot be written as Parquet: %w", column, cause)
}

// isLarge reports whether the pages so far are past maxGroupBytes. That must not depend on which are still queued.
func (w *groupWriter) isLarge() bool {
	if w.size()+w.queue.pendingBytes() <= maxGroupBytes {
		return false
	}
	w.queue.finishAllBut(0)
	return w.size() > maxGroupBytes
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
	for i, c := range w.chunks {
		meta, more, err := c.finish()
		if err != nil {
			return unwritable(c.leaf.path[0], err)
		}
		g.chunks[i], w.waiting, w.waitingBytes = meta, append(w.waiting, more...), w.waitingBytes+meta.size
		clear(more)
	}
	w.rows, w.groups = 0, append(w.groups, g)
	if w.partsFollow && w.waitingBytes < blockSize/2 {
		return nil
	}
	return w.emitWaiting()
}

func (w *groupWriter) emitWaiting() error {
	pieces := w.waiting
	w.waiting, w.waitingBytes = pieces[:0], 0
	return w.store.drain(pieces, w.emit)
}
