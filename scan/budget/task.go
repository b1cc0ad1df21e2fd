package budget

import (
	"context"
	"sync/atomic"
	"time"
)

// view is the unit of fairness: all the work that makes one output file. It belongs to
// one Budget.
type view struct {
	used time.Duration // time on threads; guarded by the scheduler
}

// task is the work of one goroutine for a view. Within a view, older tasks go first.
type task struct {
	view    *view
	created time.Time

	// Guarded by the scheduler. A count keeps the books right even if several goroutines
	// share a task, which then only lend threads to one another.
	threads int
	since   time.Time // when its time was last charged to the view

	looked atomic.Int64 // its age when Yield last asked the scheduler
	core   atomic.Int32 // where it was last seen running, or noCore
}

// isDueToLook spares most calls of Yield the scheduler's lock, which all threads share.
func (t *task) isDueToLook() bool {
	const interval = int64(timeSlice / 100)
	age := int64(time.Since(t.created))
	if age-t.looked.Load() < interval {
		return false
	}
	t.looked.Store(age)
	return true
}

type taskKey struct{}

// WithView returns a context whose work, with that of all contexts made from it, gets one
// fair share of threads and scan memory. It is also a task.
func WithView(ctx context.Context) context.Context {
	return context.WithValue(ctx, taskKey{}, &task{view: new(view), created: time.Now()})
}

// WithTask returns a context for one goroutine of the view. Through it, Yield and Wait find
// the thread that Work took, whether Work was given this context or one made from it.
func WithTask(ctx context.Context) context.Context {
	return context.WithValue(ctx, taskKey{}, &task{view: taskOf(ctx).view, created: time.Now()})
}

// InTask returns ctx if it has a task already, and else a context with a new one.
func InTask(ctx context.Context) context.Context {
	if ctx.Value(taskKey{}) != nil {
		return ctx
	}
	return WithView(ctx)
}

// taskOf takes work that belongs to no view for a view of its own.
func taskOf(ctx context.Context) *task {
	if t, ok := ctx.Value(taskKey{}).(*task); ok {
		return t
	}
	return &task{view: new(view)}
}
