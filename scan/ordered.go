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

// MapParts changes each part of a sequence, and any slices of it. change must treat each row by itself.
func MapParts(parts iter.Seq2[Part, error], change func(Part) Part) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		for part, err := range parts {
			if err == nil {
				part = mapPart(part, change)
			}
			if !yield(part, err) {
				return
			}
		}
	}
}

func mapPart(in Part, change func(Part) Part) Part {
	out := change(in)
	if in.Slices != nil {
		out.Slices = func(ctx context.Context) (changed []Part) {
			for _, slice := range in.Slices(ctx) {
				changed = append(changed, change(slice))
			}
			return changed
		}
	}
	return out
}

// Balanced returns the rows of a plan for work that takes them in any order. They are its
// RowGroups, with the last few in slices, so that no thread is left to finish one alone. A part for
// which keepWhole is true is not sliced. That may be nil.
func Balanced(ctx context.Context, run *Run, plan Plan, keepWhole func(Part) bool) iter.Seq2[Part, error] {
	return func(yield func(Part, error) bool) {
		var held []Part
		for part, err := range plan.Parts(ctx, run, RowGroups) {
			if err == nil {
				held = append(held, part)
			}
			for ; len(held) > 0 && (err != nil || held[0].Slices == nil || len(held) > run.Env.Budget.Threads); held = held[1:] {
				if !yield(held[0], nil) {
					return
				}
			}
			if err != nil {
				yield(part, err)
				return
			}
		}
		for _, part := range held {
			if keepWhole != nil && keepWhole(part) {
				part.Slices = nil
			}
			for _, slice := range part.Sliced(ctx) {
				if !yield(slice, nil) {
					return
				}
			}
		}
	}
}
