// Package parallel fans work out to goroutines.
//
// Both of its functions report the error of the first item that failed, not of the one
// that failed soonest, so that a message does not depend on timing. A panic in the work
// becomes an error, and no goroutine outlives the call. Neither takes a thread from the
// budget: each item is a task of its own (budget.WithTask), and takes one if it computes.
package parallel

import (
	"context"
	"iter"
	"sync"
	"sync/atomic"

	"prunefs/scan/budget"
)

// Each calls work for 0 to n-1, at most limit at a time. A failure cancels the items
// after it, and lets those before it finish.
func Each(ctx context.Context, n, limit int, work func(ctx context.Context, i int) error) error {
	var (
		workers sync.WaitGroup
		next    atomic.Int64

		mu       sync.Mutex
		running  = map[int]context.CancelFunc{}
		failedAt = n
		failure  error
	)
	start := func(i int) (context.Context, bool) {
		mu.Lock()
		defer mu.Unlock()
		if i >= failedAt {
			return nil, false
		}
		itemCtx, cancel := context.WithCancel(budget.WithTask(ctx))
		running[i] = cancel
		return itemCtx, true
	}
	finish := func(i int, err error) {
		mu.Lock()
		defer mu.Unlock()
		running[i]()
		delete(running, i)
		if err == nil || i > failedAt {
			return
		}
		failedAt, failure = i, err
		for other, cancel := range running {
			if other > i {
				cancel()
			}
		}
	}
	for range min(max(limit, 1), n) {
		workers.Go(func() {
			for {
				i := int(next.Add(1) - 1)
				itemCtx, ok := start(i)
				if !ok {
					return
				}
				err := ctx.Err()
				if err == nil {
					err = budget.Guard(func() error { return work(itemCtx, i) })
				}
				finish(i, err)
			}
		})
	}
	workers.Wait()
	return failure
}

// Map runs work on items as they are pulled, and yields the results in the items' order.
// An error ends the sequence. window says how many items may be under way once an item has
// started, given how many results were yielded so far.
func Map[I, T any](ctx context.Context, items iter.Seq2[I, error], window func(item I, yielded int) int,
	work func(context.Context, I) (T, error),
) iter.Seq2[T, error] {
	type result struct {
		value T
		err   error
	}
	return func(yield func(T, error) bool) {
		var (
			running sync.WaitGroup
			queue   []chan result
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
			done := make(chan result, 1)
			queue = append(queue, done)
			if err != nil {
				done <- result{err: err}
				break
			}
			itemCtx := budget.WithTask(ctx)
			running.Go(func() {
				var r result
				r.err = budget.Guard(func() (err error) {
					r.value, err = work(itemCtx, item)
					return err
				})
				done <- r
			})
			if !drainTo(window(item, yielded) - 1) {
				return
			}
		}
		drainTo(0)
	}
}

// Items adapts a sequence that cannot fail for Map.
func Items[T any](items iter.Seq[T]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}
