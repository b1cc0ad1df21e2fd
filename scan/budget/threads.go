package budget

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// timeSlice is how far a view may get ahead of a waiting one before it yields. Shorter
	// turns would spend more time refilling the processor's caches.
	timeSlice = 20 * time.Millisecond
	// headStart is how much time a view that was idle gets before it has to take turns.
	headStart = 200 * time.Millisecond
)

// Work runs compute on one of the mount's threads. The view that has had the least time
// is served first. compute must not wait for memory or for other Work. It calls Yield if
// it may run for long, and Wait for whatever else may block.
func (b *Budget) Work(ctx context.Context, compute func() error) error {
	t := taskOf(ctx)
	if err := b.threads.acquire(ctx, t); err != nil {
		return err
	}
	defer b.threads.release(t)
	return Guard(compute)
}

// WorkWhileIdle repeats a short step in a new goroutine, on a thread that no other work wants, until some
// does or the step reports false. It then calls ended, at once if no thread was idle. step must not panic.
func (b *Budget) WorkWhileIdle(ctx context.Context, step func() bool, ended func()) {
	t := &task{view: taskOf(ctx).view, created: time.Now()}
	if !b.threads.acquireIdle(t) {
		ended()
		return
	}
	go func() {
		b.threads.keepApart(t)
		for !b.threads.isWanted() && step() {
			b.threads.keepApart(t)
		}
		b.threads.release(t)
		ended()
	}()
}

// Yield is called inside Work. It lets views that have had less time run first. It returns the
// context's error, and is cheap enough to call for each batch.
func (b *Budget) Yield(ctx context.Context) error {
	t := taskOf(ctx)
	if !t.isDueToLook() {
		return ctx.Err()
	}
	if !b.threads.isAhead(t) {
		b.threads.keepApart(t)
		return ctx.Err()
	}
	return b.Wait(ctx, ctx.Err)
}

// Wait runs wait without the thread of the context's task, and takes one again afterwards.
// If the task holds no thread, it only runs wait.
func (b *Budget) Wait(ctx context.Context, wait func() error) error {
	t := taskOf(ctx)
	if b.threads.release(t) {
		// The Work around this call has a thread to give back even if it was cancelled.
		defer func() { _ = b.threads.acquire(context.WithoutCancel(ctx), t) }()
	}
	return wait()
}

// scheduler hands out threads by fair queueing: each view is charged for its time on
// them, and the waiting view that was charged least is next.
type scheduler struct {
	mu      sync.Mutex
	free    int
	waiting []*threadRequest
	running []*task // once for each thread
	// clock is about what a view that was always busy has been charged. An idle view is
	// brought up to it, less headStart, so that it cannot save up time.
	clock time.Duration
}

type threadRequest struct {
	task    *task
	granted chan struct{}
}

func (s *scheduler) acquire(ctx context.Context, t *task) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	request := &threadRequest{task: t, granted: make(chan struct{})}
	s.mu.Lock()
	t.view.used = max(t.view.used, s.clock-headStart)
	s.waiting = append(s.waiting, request)
	s.grant()
	s.mu.Unlock()

	select {
	case <-request.granted:
		s.keepApart(t)
		return nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	wasWaiting := remove(&s.waiting, request)
	s.mu.Unlock()
	if !wasWaiting {
		s.release(t)
	}
	return ctx.Err()
}

// acquireIdle is acquire for a task that would rather do without a thread than wait.
func (s *scheduler) acquireIdle(t *task) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.free == 0 {
		return false
	}
	s.waiting = append(s.waiting, &threadRequest{task: t, granted: make(chan struct{})})
	s.grant()
	return true
}

func (s *scheduler) isWanted() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.waiting) > 0
}

// release gives back a thread of the task, and reports whether it had one.
func (s *scheduler) release(t *task) bool {
	s.mu.Lock()
	if t.threads == 0 {
		s.mu.Unlock()
		return false
	}
	s.charge(t)
	t.threads--
	remove(&s.running, t)
	s.free++
	handedOn := len(s.waiting) > 0
	s.grant()
	s.mu.Unlock()
	if handedOn {
		// This lets the next task start on the same system thread. Otherwise Go wakes another, which
		// the kernel often puts on a core that is busy, and this core idles for milliseconds.
		runtime.Gosched()
	}
	return true
}

func (s *scheduler) grant() {
	for ; s.free > 0 && len(s.waiting) > 0; s.free-- {
		next := s.next()
		remove(&s.waiting, next)
		t := next.task
		t.threads++
		t.core.Store(noCore)
		s.running = append(s.running, t)
		t.since = time.Now()
		s.clock = max(s.clock, t.view.used)
		close(next.granted)
	}
}

func (s *scheduler) next() *threadRequest {
	return slices.MinFunc(s.waiting, func(a, b *threadRequest) int {
		return cmp.Or(cmp.Compare(a.task.view.used, b.task.view.used), a.task.created.Compare(b.task.created))
	})
}

func (s *scheduler) charge(t *task) {
	now := time.Now()
	elapsed := now.Sub(t.since)
	t.since = now
	t.view.used += elapsed
	// The clock also moves by itself, or a stream of new views could starve an old one.
	s.clock += elapsed / time.Duration(8*(len(s.waiting)+1))
}

// isAhead reports whether a running task's view has had a time slice more than a waiting one.
func (s *scheduler) isAhead(t *task) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.threads == 0 {
		return false
	}
	s.charge(t)
	if len(s.waiting) == 0 {
		s.clock = max(s.clock, t.view.used)
		return false
	}
	least := s.next().task.view.used
	s.clock = max(s.clock, min(least, t.view.used))
	return t.view.used > least+timeSlice
}

// remove takes an item out of a queue, and reports whether it was there.
func remove[T comparable](queue *[]T, item T) bool {
	i := slices.Index(*queue, item)
	if i >= 0 {
		*queue = slices.Delete(*queue, i, i+1)
	}
	return i >= 0
}
