package runs

import (
	"strings"

	"prunefs/scan/budget"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// writer stores the blocks of one run, many to a chunk.
type writer struct {
	store *spill.Store
	run   *run

	packer  spill.Packer
	lastKey []byte // no more of it than a fence can have
	pending []byte
	ends    []int // of the blocks in pending, which are the run's last
}

func newWriter(store *spill.Store, place Place) *writer {
	return &writer{store: store, run: &run{place: place}}
}

// write adds rows, whose first column is the keys, as one block or as many as their size needs.
// It may cut the keys short.
func (w *writer) write(rows *vector.Batch) error {
	return rows.EachWithin(blockBytes, w.writeBlock)
}

func (w *writer) writeBlock(rows *vector.Batch) error {
	keys := rows.Columns[0].Strings
	shared := sharedBytes(keys)
	w.run.blocks = append(w.run.blocks, block{fenceKey: w.fenceBefore(keys[0], shared), shared: shared, rowsBefore: w.run.rows})
	w.lastKey = append(w.lastKey[:0], clipKey(keys[len(keys)-1])...)
	w.run.rows += int64(rows.Rows)
	if rows.Rows == 1 {
		size := 0
		for _, column := range rows.Columns {
			size += column.Size(0, 1)
		}
		w.run.largestRow = max(w.run.largestRow, int64(size))
	}
	for i := 0; i < len(keys) && shared > 0; i++ {
		keys[i] = keys[i][shared:]
	}
	if w.pending == nil {
		w.pending = budget.Buffer(2 * spill.ChunkSize)[:0]
	}
	w.pending = w.packer.Pack(w.pending, rows.Columns...)
	w.ends = append(w.ends, len(w.pending))
	if len(w.pending) < spill.ChunkSize {
		return nil
	}
	return w.flush()
}

func clipKey(key string) string { return key[:min(len(key), maxFenceBytes+1)] }

// sharedBytes returns how much to leave out of the start of some sorted keys.
func sharedBytes(keys []string) int {
	shared := commonPrefix(clipKey(keys[0]), keys[len(keys)-1], 0)
	if shared < leastShared || shared > maxFenceBytes || len(keys) == 1 {
		return 0
	}
	return shared
}

// fenceBefore returns the shortest start of a key that is above the last key written and has at least
// so many bytes, or all of it if they are equal. Long keys then take little memory.
func (w *writer) fenceBefore(key string, least int) string {
	key = clipKey(key)
	key = key[:min(max(commonPrefix(key, vector.AsString(w.lastKey), 0)+1, least), len(key))]
	if n := len(w.run.blocks); n > 0 && w.run.blocks[n-1].fenceKey == key {
		return w.run.blocks[n-1].fenceKey
	}
	return strings.Clone(key)
}

func (w *writer) flush() error {
	if len(w.ends) == 0 {
		return nil
	}
	chunk, err := w.store.Put(w.pending)
	if err != nil {
		return err
	}
	blocks, start := w.run.blocks[len(w.run.blocks)-len(w.ends):], 0
	for i, end := range w.ends {
		blocks[i].chunk, start = chunk.Slice(start, end), end
	}
	budget.Recycle(w.pending)
	w.pending, w.ends = nil, w.ends[:0]
	return nil
}
