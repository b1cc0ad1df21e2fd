package aggregate

import (
	"context"
	"iter"
	"slices"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/order"
	"prunefs/scan/order/runs"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// result keeps the finished groups until the run is closed.
type result struct {
	budget  *budget.Budget
	types   []*vector.Type
	store   *spill.Store
	batches []storedBatch

	packer  spill.Packer
	packed  []byte
	largest int
}

type storedBatch struct {
	rows  int
	chunk spill.Chunk
}

func newResult(run *scan.Run, fields []vector.Field) *result {
	r := &result{budget: run.Env.Budget, store: spill.NewStore(run.Env.Budget, run.Env.SpillDir)}
	for _, field := range fields {
		r.types = append(r.types, field.Type)
	}
	run.OnClose(r.store.Close)
	return r
}

func (r *result) add(batch *vector.Batch) error {
	if batch.Rows == 0 {
		return nil
	}
	r.packed = r.packer.Pack(r.packed[:0], batch.Columns...)
	chunk, err := r.store.Put(r.packed)
	r.batches, r.largest = append(r.batches, storedBatch{batch.Rows, chunk}), max(r.largest, len(r.packed))
	return err
}

func (r *result) parts() iter.Seq[scan.Part] {
	return func(yield func(scan.Part) bool) {
		for batches := range slices.Chunk(r.batches, order.PartRows/vector.BatchRows) {
			part := scan.Part{Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
				return runs.Work(ctx, r.budget, 2*int64(r.largest), func() error { return r.read(batches, emit) })
			}}
			for _, batch := range batches {
				part.Rows += int64(batch.rows)
			}
			if !yield(part) {
				return
			}
		}
	}
}

func (r *result) read(batches []storedBatch, emit func(*vector.Batch) error) error {
	var block spill.Block
	for _, batch := range batches {
		if err := block.Load(r.store, batch.chunk, r.types); err != nil {
			return err
		}
		if err := emit(&vector.Batch{Rows: batch.rows, Columns: block.Columns}); err != nil {
			return err
		}
	}
	return nil
}
