package budget

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// spin works for so long, on the test's fake clock, and yields every millisecond.
func spin(ctx context.Context, b *Budget, running *atomic.Int32, d time.Duration) error {
	return b.Work(ctx, func() error {
		for ; d > 0; d -= time.Millisecond {
			if int(running.Add(1)) > b.Threads {
				return errors.New("more tasks run than there are threads")
			}
			time.Sleep(time.Millisecond)
			running.Add(-1)
			if err := b.Yield(ctx); err != nil {
				return err
			}
		}
		return nil
	})
}

func TestASmallViewOvertakesLongWork(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(2, 1<<20)
		var running atomic.Int32
		var heavy sync.WaitGroup
		for range 5 {
			view := WithView(t.Context())
			for range 10 {
				heavy.Go(func() {
					if err := spin(WithTask(view), b, &running, 300*time.Millisecond); err != nil {
						t.Error(err)
					}
				})
			}
		}
		time.Sleep(3 * time.Second)
		small, start := WithView(t.Context()), time.Now()
		for range 10 {
			if err := spin(small, b, &running, 5*time.Millisecond); err != nil {
				t.Fatal(err)
			}
		}
		if took := time.Since(start); took > 70*time.Millisecond {
			t.Errorf("50 ms of work took %v", took)
		}
		heavy.Wait()
	})
}

func TestNewViewsDoNotStarveAnOldOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1, 1<<20)
		ctx, stop := context.WithTimeout(t.Context(), time.Minute)
		var running atomic.Int32
		var clients sync.WaitGroup
		for range 3 {
			clients.Go(func() {
				for spin(WithView(ctx), b, &running, 10*time.Millisecond) == nil {
					continue
				}
			})
		}
		if err := spin(WithView(ctx), b, &running, 500*time.Millisecond); err != nil {
			t.Error(err)
		}
		stop()
		clients.Wait()
	})
}

func TestWaitLendsTheThreadOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1, 1<<20)
		task := WithTask(t.Context())
		inner, cancel := context.WithCancel(task)
		other := func() error { return b.Work(t.Context(), func() error { return nil }) }
		err := b.Work(inner, func() error {
			return b.Wait(task, func() error {
				cancel()
				return other()
			})
		})
		if err := errors.Join(err, b.Wait(task, other)); err != nil || b.threads.free != 1 {
			t.Errorf("%d threads are free: %v", b.threads.free, err)
		}
	})
}

func TestNoViewOrSourceExhaustsScanMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newScanPool(1000, 500)
		var held []*Reservation
		granted := func(view context.Context, source string, n int64) bool {
			ctx, cancel := context.WithTimeout(view, time.Second)
			defer cancel()
			r, err := p.ReserveFor(ctx, source, n)
			if err == nil {
				held = append(held, r)
			}
			return err == nil
		}
		newView := func() context.Context { return WithView(t.Context()) }
		hung, heavy := newView(), newView()
		for i, c := range []struct {
			view   context.Context
			source string
			bytes  int64
			want   bool
		}{
			{hung, "a", 1 << 40, true},
			{hung, "a", 500, true},
			{hung, "a", 1, false},
			{newView(), "a", 500, false},
			{newView(), "a", 100, true},  // borrowed
			{newView(), "a", 100, false}, // more than half of what remote sources may still borrow
			{newView(), "b", 500, true},
			{newView(), "c", 500, false},
			{heavy, Local, 500, true},
			{heavy, Local, 1, false},
			{newView(), Local, 200, true},
			{newView(), Local, 200, false},
			{newView(), Local, 10, true},
		} {
			if got := granted(c.view, c.source, c.bytes); got != c.want {
				t.Errorf("request %d: granted is %v", i, got)
			}
		}
		for _, r := range held {
			r.Release()
		}
		if p.used != 0 || p.borrowed != 0 || len(p.bySource) != 0 || p.contended() {
			t.Errorf("left over: %+v", p)
		}
	})
}

func TestTheViewThatHoldsLeastGetsMemoryFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := newScanPool(1000, 500)
		greedy := WithView(t.Context())
		release, _ := p.Reserve(greedy, 500)
		_, _ = p.Reserve(greedy, 500)
		winner := make(chan string, 2)
		for _, c := range []struct {
			name string
			ctx  context.Context
		}{{"greedy", greedy}, {"new", WithView(t.Context())}} {
			go func() {
				_, _ = p.Reserve(c.ctx, 500)
				winner <- c.name
			}()
			synctest.Wait()
		}
		if !p.contended() {
			t.Error("nobody waits")
		}
		release()
		if name := <-winner; name != "new" {
			t.Errorf("the %s view went first", name)
		}
	})
}

func TestScansThatCannotUseTheDiskRunOneAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool, start := New(2, 1000).Scans, time.Now()
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() {
				r, _ := pool.ReserveAtLeast(t.Context(), Local, 2*pool.Size(), 2*pool.Size())
				time.Sleep(time.Second)
				r.Release()
			})
		}
		both.Wait()
		if took := time.Since(start); took != 2*time.Second {
			t.Errorf("two scans of a second took %v", took)
		}
	})
}

func TestIdleWorkTakesOnlyAThreadThatNothingElseWants(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(1, 1<<20)
		var steps, ended atomic.Int32
		step := func() bool {
			time.Sleep(time.Millisecond)
			steps.Add(1)
			return true
		}
		b.WorkWhileIdle(t.Context(), step, func() { ended.Add(1) })
		time.Sleep(5500 * time.Microsecond)
		err := b.Work(t.Context(), func() error {
			b.WorkWhileIdle(t.Context(), step, func() { ended.Add(1) })
			time.Sleep(time.Second)
			return nil
		})
		if err != nil || steps.Load() != 6 || ended.Load() != 2 {
			t.Errorf("got %d steps, %d ends and %v; want the 6 that began while the thread was idle, and 2 ends", steps.Load(), ended.Load(), err)
		}
	})
}
