package scan

import (
	"context"
	"iter"

	"prunefs/scan/parallel"
)

// Ordered runs work on parts in parallel and yields the results in the parts' order.
// It keeps a bounded number under way, and all have ended when the loop over it has.
func Ordered[T any](ctx context.Context, run *Run, parts iter.Seq2[Part, error],
	work func(context.Context, Part) (T, error),
) iter.Seq2[T, error] {
	return parallel.Map(ctx, parts, func(p Part, _ int) int { return run.Env.Parallelism(p.Remote()) }, work)
}

// MapParts changes each part of a sequence.
func MapParts(parts iter.Seq2[Part, error], change func(Part) Part) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		for part, err := range parts {
			if err == nil {
				part = change(part)
			}
			if !yield(part, err) {
				return
			}
		}
	}
}
