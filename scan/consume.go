package scan

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"sync/atomic"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// Consume lends emit the batches of some parts, one after another and on a thread of the budget.
// It is for a consumer that cannot work on several parts at once.
//
// Parts that wait for a network, or that may filter out most of what they read, are produced ahead of
// their turn, in parallel and into copies, as far as memory allows. The batches of a remote part are copies
// even where it does not, so that their form, which a Parquet file shows, does not depend on memory.
func Consume(ctx context.Context, run *Run, parts iter.Seq2[Part, error], emit func(*vector.Batch) error) error {
	ahead := &readAhead{budget: run.Env.Budget}
	defer func() { ahead.release(ahead.held.Load()) }()
	for part, err := range Ordered(ctx, run, parts, ahead.prepare) {
		if err == nil {
			err = part.Produce(ctx, emit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// readAhead holds the copies of one Consume, in the operators' memory. It leaves them the last half.
type readAhead struct {
	budget *budget.Budget
	held   atomic.Int64
}

var errNoRoomAhead = errors.New("there is no memory to read ahead")

// prepare returns a part with the same rows in the same batches, to be produced once.
func (r *readAhead) prepare(ctx context.Context, part Part) (Part, error) {
	if !part.Remote() && part.Rows != Unknown {
		return part, nil
	}
	copies, size, err := r.copyAll(ctx, part)
	if err != nil {
		r.release(size)
		if errors.Is(err, errNoRoomAhead) {
			return inItsTurn(part), nil
		}
		return part, err
	}
	return Part{Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
		defer r.release(size)
		return r.budget.Work(ctx, func() (err error) {
			for ; len(copies) > 0 && err == nil; copies = copies[1:] {
				err = cmp.Or(emit(copies[0]), r.budget.Yield(ctx))
			}
			return err
		})
	}}, nil
}

// copyAll returns a part's batches, and the memory that it has reserved even if it fails. It reserves
// for all that the part reads before it starts, so that it seldom has to give up halfway.
func (r *readAhead) copyAll(ctx context.Context, part Part) (copies []*vector.Batch, reserved int64, err error) {
	cover := func(size int64) error {
		if missing := 2*size - reserved; missing > 0 { // twice, for the room that builders leave
			if !r.reserve(missing) {
				return errNoRoomAhead
			}
			reserved += missing
		}
		return nil
	}
	if part.Origin != nil {
		if err := cover(part.Origin.Bytes()); err != nil {
			return nil, reserved, err
		}
	}
	var copied int64
	err = part.Produce(ctx, func(batch *vector.Batch) error {
		size := batch.Size()
		if copied += int64(size); size > largestCopy || cover(copied) != nil {
			return errNoRoomAhead
		}
		copies = append(copies, copyOf(batch))
		return nil
	})
	return copies, reserved, err
}

// largestCopy is the size of the largest batch that is copied. One row can spell out to any size.
const largestCopy = 2 * vector.BatchBytes

// inItsTurn is for a part that could not be read ahead.
func inItsTurn(part Part) Part {
	if !part.Remote() {
		return part
	}
	return Part{Produce: func(ctx context.Context, emit func(*vector.Batch) error) error {
		return part.Produce(ctx, func(batch *vector.Batch) error {
			if batch.Size() <= largestCopy {
				batch = copyOf(batch)
			}
			return emit(batch)
		})
	}}
}

func (r *readAhead) reserve(size int64) bool {
	pool := r.budget.Operators
	if !pool.TryReserveLeaving(size, pool.Size()/2) {
		return false
	}
	r.held.Add(size)
	return true
}

func (r *readAhead) release(size int64) {
	r.held.Add(-size)
	r.budget.Operators.Release(size)
}

func copyOf(batch *vector.Batch) *vector.Batch {
	copied := &vector.Batch{Rows: batch.Rows}
	for _, column := range batch.Columns {
		builder := vector.NewBuilder(column.Type)
		builder.Grow(batch.Rows)
		builder.Append(column)
		copied.Columns = append(copied.Columns, builder.Vector())
	}
	return copied
}
