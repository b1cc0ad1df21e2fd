package scan

import (
	"context"
	"iter"
	"sync"

	"prunefs/scan/budget"
)

// Ordered runs work on parts in parallel and yields the results in the parts' order.
// It keeps a bounded number under way, and all have ended when the loop over it has.
func Ordered[T any](ctx context.Context, run *Run, parts iter.Seq2[Part, error],
	work func(context.Context, Part) (T, error),
) iter.Seq2[T, error] {
	return inOrder(ctx, parts, func(p Part, _ int) int { return run.Env.width(p.Remote()) }, work)
}

type outcome[T any] struct {
	value T
	err   error
}

// inOrder is Ordered for any items. width says how many may be under way once an item
// has started, given how many results were yielded so far. An error ends the sequence.
func inOrder[I, T any](ctx context.Context, items iter.Seq2[I, error], width func(item I, yielded int) int,
	work func(context.Context, I) (T, error),
) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var (
			running sync.WaitGroup
			queue   []chan outcome[T]
			yielded int
		)
		defer running.Wait()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		drainTo := func(length int) bool {
			for len(queue) > length {
				next := <-queue[0]
				queue = queue[1:]
				yielded++
				if !yield(next.value, next.err) || next.err != nil {
					return false
				}
			}
			return true
		}
		for item, err := range items {
			done := make(chan outcome[T], 1)
			if queue = append(queue, done); err != nil {
				done <- outcome[T]{err: err}
				break
			}
			running.Go(func() {
				var result outcome[T]
				result.err = budget.Guard(func() (err error) {
					result.value, err = work(ctx, item)
					return err
				})
				done <- result
			})
			if !drainTo(width(item, yielded) - 1) {
				return
			}
		}
		drainTo(0)
	}
}

func infallible[T any](items iter.Seq[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// mapParts changes each part of a sequence.
func mapParts(parts iter.Seq2[Part, error], change func(Part) Part) iter.Seq2[Part, error] {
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
