// Package parallel fans work out to goroutines.
//
// Its functions report the error of the first item that failed, not of the one
// that failed soonest, so that a message does not depend on timing. A panic in the work
// becomes an error, and no goroutine outlives the call. None takes a thread from the
// budget: each item is a task of its own (budget.WithTask), and takes one if it computes.
package parallel

import (
	"context"
	"iter"
	"sync"

	"prunefs/scan/budget"
)

// Each calls work for 0 to n-1, at most limit at a time. A failure cancels the items
// after it, and lets those before it finish.
func Each(ctx context.Context, n, limit int, work func(ctx context.Context, i int) error) error {
	numbers := func(yield func(int, error) bool) {
		for i := range n {
			if !yield(i, nil) {
				return
			}
		}
	}
	return EachOf(ctx, numbers, func(int) int { return min(limit, n) }, work)
}

// EachOf is Each for items that are pulled as they are needed. limit says how many may be under
// way once an item has started.
//
// A worker goes from one item to the next without sleeping. Waking a thread for each would
// leave cores idle, since the kernel often puts it on one that is busy.
func EachOf[I any](ctx context.Context, items iter.Seq2[I, error], limit func(I) int, work func(context.Context, I) error) error {
	next, stop := iter.Pull2(items)
	defer stop()
	var (
		workers sync.WaitGroup
		results = outcome{running: map[int]context.CancelFunc{}}

		pulling         sync.Mutex // guards next and these
		pulled, started = 0, 1
		worker          func()
	)
	take := func() (item I, number int, ok bool) {
		pulling.Lock()
		defer pulling.Unlock()
		if results.failed() {
			return item, 0, false
		}
		err := budget.Guard(func() (err error) {
			item, err, ok = next()
			return err
		})
		pulled++
		if err != nil {
			results.finish(pulled, err)
		} else if ok && started < limit(item) {
			started++
			workers.Go(worker)
		}
		return item, pulled, ok && err == nil
	}
	worker = func() {
		for item, number, ok := take(); ok; item, number, ok = take() {
			itemCtx := results.start(ctx, number)
			err := itemCtx.Err()
			if err == nil {
				err = budget.Guard(func() error { return work(itemCtx, item) })
			}
			results.finish(number, err)
		}
	}
	worker()
	workers.Wait()
	return results.failure
}

// outcome keeps the failure of the first item that has one, and cancels the items after that.
type outcome struct {
	mu       sync.Mutex
	running  map[int]context.CancelFunc
	failedAt int
	failure  error
}

func (o *outcome) failed() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.failure != nil
}

func (o *outcome) start(ctx context.Context, number int) context.Context {
	o.mu.Lock()
	defer o.mu.Unlock()
	ctx, o.running[number] = context.WithCancel(budget.WithTask(ctx))
	if o.failure != nil && o.failedAt < number {
		o.running[number]()
	}
	return ctx
}

func (o *outcome) finish(number int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err != nil && (o.failure == nil || number < o.failedAt) {
		o.failedAt, o.failure = number, err
	}
	for other, cancel := range o.running {
		if other == number || o.failure != nil && other > o.failedAt {
			cancel()
		}
	}
	delete(o.running, number)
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
