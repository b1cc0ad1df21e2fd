package parallel

import (
	"context"
	"iter"
)

// MapQuick is Map for items of which many take less time than waking a thread. Each goroutine takes
// a run of such items, and the window counts runs. The first are short, so that results come early.
func MapQuick[I, T any](ctx context.Context, items iter.Seq[I], quick func(I) bool, window func(item I, yielded int) int,
	work func(context.Context, I) (T, error),
) iter.Seq2[T, error] {
	runWindow := func(run []I, yielded int) int { return window(run[0], yielded) }
	workOnRun := func(ctx context.Context, run []I) (values []T, _ error) {
		for _, item := range run {
			value, err := work(ctx, item)
			if err != nil {
				return values, err
			}
			values = append(values, value)
		}
		return values, nil
	}
	return func(yield func(T, error) bool) {
		for values, err := range Map(ctx, Items(runsOf(items, quick)), runWindow, workOnRun) {
			for _, value := range values {
				if !yield(value, nil) {
					return
				}
			}
			if err != nil {
				yield(*new(T), err)
				return
			}
		}
	}
}

// runsOf gathers quick items into runs. Any other item ends its run.
func runsOf[I any](items iter.Seq[I], quick func(I) bool) iter.Seq[[]I] {
	const longest = 16
	return func(yield func([]I) bool) {
		var run []I
		length := 1
		for item := range items {
			if run = append(run, item); len(run) < length && quick(item) {
				continue
			}
			if !yield(run) {
				return
			}
			run, length = nil, min(length+1, longest)
		}
		if run != nil {
			yield(run)
		}
	}
}
