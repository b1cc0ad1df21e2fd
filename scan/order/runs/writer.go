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
	first := strings.Clone(rows.Columns[0].Strings[0])
	w.run.blocks = append(w.run.blocks, block{firstKey: first, rowsTo: w.run.rows})
	w.run.rows += int64(rows.Rows)
	w.pending = w.packer.Pack(w.pending, rows.Columns...)
	w.ends = append(w.ends, len(w.pending))
	if len(w.pending) < spill.ChunkSize {
		return nil
	}
	return w.flush()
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
