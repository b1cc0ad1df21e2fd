package runs

import (
	"cmp"
	"context"
	"iter"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/parallel"
)

// NumberedPart is a part with its position among the parts of an input.
type NumberedPart struct {
	scan.Part
	Number int
}

// rowBits is how many bits of a position number the rows of one part.
const rowBits = 36

// Position returns a number for a row of the part. Positions ascend in the order of the input.
func (p NumberedPart) Position(row int64) int64 { return int64(p.Number)<<rowBits + row }

// SplitPosition undoes Position.
func SplitPosition(position int64) (part int, row int64) {
	return int(position >> rowBits), position & (1<<rowBits - 1)
}

// Number counts parts from zero as they are pulled.
func Number(parts iter.Seq2[scan.Part, error]) iter.Seq2[NumberedPart, error] {
	return func(yield func(NumberedPart, error) bool) {
		number := 0
		for part, err := range parts {
			if !yield(NumberedPart{part, number}, err) {
				return
			}
			number++
		}
	}
}

// EachPart does work on the parts in parallel, and returns the first part's error.
func EachPart[P interface{ Remote() bool }](ctx context.Context, env *scan.Env, parts iter.Seq2[P, error], work func(context.Context, P) error) error {
	workers := func(part P) int {
		if part.Remote() {
			return env.Parallelism(true)
		}
		return env.Budget.Threads
	}
	return cmp.Or(parallel.EachOf(ctx, parts, workers, work), ctx.Err())
}

// Work runs compute as a part must: with its memory reserved first, then a thread.
func Work(ctx context.Context, b *budget.Budget, memory int64, compute func() error) error {
	release, err := b.Scans.Reserve(ctx, memory)
	if err != nil {
		return err
	}
	defer release()
	return b.Work(ctx, compute)
}
