package runs

import (
	"strings"

	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// writer stores the blocks of one run, many to a chunk.
type writer struct {
	store     *spill.Store
	run       *run
	blockRows int

	packer  spill.Packer
	lastKey []byte
	pending []byte
	ends    []int // of the blocks in pending, which are the run's last
}

func newWriter(store *spill.Store, place Place, rowBytes int64, mostRows int64) *writer {
	return &writer{
		store:     store,
		run:       &run{place: place, rowBytes: rowBytes},
		blockRows: int(min(blockBytes/(rowBytes+1)+1, mostRows)),
	}
}

// write adds a block, whose first column is the keys.
func (w *writer) write(rows *vector.Batch) error {
	keys := rows.Columns[0].Strings
	w.run.blocks = append(w.run.blocks, block{fenceKey: w.fenceBefore(keys[0]), rowsTo: w.run.rows})
	w.lastKey = append(w.lastKey[:0], keys[len(keys)-1]...)
	w.run.rows += int64(rows.Rows)
	w.pending = w.packer.Pack(w.pending, rows.Columns...)
	w.ends = append(w.ends, len(w.pending))
	if len(w.pending) < spill.ChunkSize {
		return nil
	}
	return w.flush()
}

// fenceBefore returns the shortest start of a key that is above the last key written,
// or all of it if they are equal. Long keys then take little memory.
func (w *writer) fenceBefore(key string) string {
	shared := 0
	for shared < min(len(key), len(w.lastKey)) && key[shared] == w.lastKey[shared] {
		shared++
	}
	key = key[:min(shared+1, len(key))]
	if n := len(w.run.blocks); n > 0 && w.run.blocks[n-1].fenceKey == key {
		return w.run.blocks[n-1].fenceKey
	}
	return strings.Clone(key)
}

func (w *writer) flush() error {
	chunk, err := w.store.Put(w.pending)
	if err != nil {
		return err
	}
	blocks, start := w.run.blocks[len(w.run.blocks)-len(w.ends):], 0
	for i, end := range w.ends {
		blocks[i].chunk, start = chunk.Slice(start, end), end
	}
	w.pending, w.ends = w.pending[:0], w.ends[:0]
	return nil
}
