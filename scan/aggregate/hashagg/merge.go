package hashagg

import (
	"context"

	"prunefs/scan/spill"
)

// merge brings together the states of each key of a partition, and visits the result. If
// they do not fit, it deals them out at the given level and merges those partitions in turn.
func (t *Table[A]) merge(ctx context.Context, p Partition, level int, visit func(*Table[A]) error) error {
	a := t.aggregation
	overflow := newPartitions(a.env)
	defer overflow.close()
	divisible, divided := level <= lastLevel && !p.hasOneHash(), false
	t.reset(level)
	for i, b := range p.blocks {
		err := a.env.Budget.Yield(ctx)
		switch {
		case err != nil || t.hasRoom(b.rows, b.chunk.Size()):
		case divisible:
			divided = true
			err = t.flush(ctx, overflow)
			t.reset(level)
		default:
			err = t.shrink(ctx, overflow.store)
		}
		if err != nil {
			return err
		}
		if err := t.mergeBlock(p.store, b); err != nil {
			return err
		}
		p.store.Free(&p.blocks[i].chunk)
	}
	if !divided {
		return visit(t)
	}
	if err := t.flush(ctx, overflow); err != nil {
		return err
	}
	for _, blocks := range overflow.blocks {
		if len(blocks) == 0 {
			continue
		}
		if err := t.merge(ctx, Partition{overflow.store, blocks}, level+1, visit); err != nil {
			return err
		}
	}
	return nil
}

func (t *Table[A]) mergeBlock(store *spill.Store, b block) error {
	a := t.aggregation
	types := a.blockTypes
	if b.isRows {
		types = a.rowTypes
	}
	if err := t.block.Load(store, b.chunk, types); err != nil {
		return err
	}
	groups, states := t.index.find(t.block.Columns[:a.keyWidth], b.rows), t.block.Columns[a.keyWidth:]
	t.resizeStates()
	if b.isRows {
		a.spec.Deferrable.Update(t.Accumulators, groups, states)
		return nil
	}
	for _, a := range t.Accumulators {
		states = a.Merge(groups, states)
	}
	return nil
}

// shrink makes room in a table whose groups cannot be divided. What cannot be spilled
// may take any memory that is free.
func (t *Table[A]) shrink(ctx context.Context, store *spill.Store) error {
	var scratch []byte
	save := func(data []byte) (Saved, error) {
		chunk, err := store.Put(data)
		return func() ([]byte, error) {
			if err := t.aggregation.env.Budget.Yield(ctx); err != nil {
				return nil, err
			}
			return store.Get(chunk, &scratch)
		}, err
	}
	for _, a := range t.Accumulators {
		if spiller, ok := any(a).(Spiller); ok {
			if err := spiller.Spill(save); err != nil {
				return err
			}
		}
	}
	if what := t.aggregation.spec.Unbounded; what != "" {
		return t.lease.Require(t.size(), what)
	}
	return nil
}
