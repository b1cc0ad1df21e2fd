package budget

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// tableOfSize returns a loader that takes a second, and counts the loads that finish.
func tableOfSize(size int64, loads *atomic.Int32) TableLoader {
	return func(_ context.Context, grow func(int64) error) (any, error) {
		for step := range int64(10) {
			time.Sleep(100 * time.Millisecond)
			if err := grow(size * (step + 1) / 10); err != nil {
				return nil, err
			}
		}
		loads.Add(1)
		return size, nil
	}
}

func useFor(d time.Duration) func(context.Context, any) error {
	return func(context.Context, any) error {
		time.Sleep(d)
		return nil
	}
}

func TestLargeTablesTakeTurnsAndLoadOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const views, parts = 5, 20
		b := New(2, 1000)
		var loads, inUse atomic.Int32
		var all sync.WaitGroup
		for view := range views {
			all.Go(func() {
				ctx := WithView(t.Context())
				for range parts {
					err := b.WithTable(ctx, fmt.Sprint(view), tableOfSize(140, &loads), func(context.Context, any) error {
						defer inUse.Add(-1)
						if inUse.Add(1) > 2 {
							t.Error("more tables are in use than fit")
						}
						time.Sleep(time.Second)
						return nil
					})
					if err != nil {
						t.Error(err)
					}
				}
			})
		}
		time.Sleep(5 * time.Second)
		start := time.Now()
		if err := b.WithTable(t.Context(), "small", tableOfSize(5, &loads), useFor(0)); err != nil || time.Since(start) > time.Second {
			t.Errorf("a small table took %v: %v", time.Since(start), err)
		}
		all.Wait()
		if loads.Load() != views+1 {
			t.Errorf("%d tables took %d loads", views+1, loads.Load())
		}
		time.Sleep(2 * tableKept)
		synctest.Wait()
		if b.Tables.used != 0 || b.Reserved() != 0 {
			t.Errorf("%d bytes of idle tables are left, and %d reserved", b.Tables.used, b.Reserved())
		}
	})
}

func TestViewsOfTwoLargeTablesNeverWaitForEachOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(2, 1000)
		var loads atomic.Int32
		useBoth := func(name string, second int64) error {
			return b.WithTable(WithView(t.Context()), name, tableOfSize(140, &loads), func(ctx context.Context, _ any) error {
				return b.WithTable(ctx, name+" second", tableOfSize(second, &loads), useFor(time.Second))
			})
		}
		var all sync.WaitGroup
		for view := range 3 {
			all.Go(func() {
				if err := useBoth(fmt.Sprint(view), 140); err != nil {
					t.Error(err)
				}
			})
		}
		all.Wait()
		if err := useBoth("too large", 170); !errors.Is(err, ErrTableTooLarge) {
			t.Errorf("tables that do not fit together give %v", err)
		}
	})
}

func TestAViewLearnsThatItsTableKeepsAnotherWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := New(2, 1000)
		var loads atomic.Int32
		var other sync.WaitGroup
		err := b.WithTable(WithView(t.Context()), "first", tableOfSize(200, &loads), func(ctx context.Context, _ any) error {
			before := b.StarvesOthers(ctx)
			other.Go(func() { _ = b.WithTable(WithView(t.Context()), "second", tableOfSize(200, &loads), useFor(0)) })
			time.Sleep(2 * time.Second)
			if before || !b.StarvesOthers(ctx) {
				return errors.New("it is not told")
			}
			return nil
		})
		other.Wait()
		if err != nil || loads.Load() != 2 {
			t.Errorf("%d loads: %v", loads.Load(), err)
		}
	})
}
