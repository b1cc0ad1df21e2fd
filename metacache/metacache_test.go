package metacache

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

// loads reports whether getting a key of the given size had to load it.
func loads(t *testing.T, c *Cache, key string, size int64) (loaded bool) {
	t.Helper()
	got, err := Get(t.Context(), c, key, func(context.Context) (string, int64, error) {
		loaded = true
		return key, size, nil
	})
	if got != key || err != nil {
		t.Fatalf("Get(%q) = %q, %v", key, got, err)
	}
	return loaded
}

func TestLeastRecentlyUsedLeavesFirst(t *testing.T) {
	c := New(25_000)
	for _, key := range []string{"a", "b", "a", "c"} {
		loads(t, c, key, 10_000)
	}
	if used, limit := c.Use(); used > limit || used < 20_000 {
		t.Errorf("holds %d of %d bytes", used, limit)
	}
	if loads(t, c, "a", 10_000) || loads(t, c, "c", 10_000) || !loads(t, c, "b", 10_000) {
		t.Error("b should have left, and only b")
	}
}

func TestOneOversizedValueIsKept(t *testing.T) {
	c := New(25_000)
	loads(t, c, "small", 10_000)
	loads(t, c, "huge", 1e6)
	loads(t, c, "other", 10_000)
	if loads(t, c, "huge", 1e6) || loads(t, c, "small", 10_000) {
		t.Error("the oversized value and the small ones pushed each other out")
	}
	loads(t, c, "second", 1e6)
	if !loads(t, c, "huge", 1e6) {
		t.Error("two oversized values were kept")
	}
}

func TestFailuresAreNotKept(t *testing.T) {
	c, broken := New(1000), errors.New("broken")
	if _, err := Get(t.Context(), c, "k", func(context.Context) (string, int64, error) { return "", 0, broken }); !errors.Is(err, broken) {
		t.Errorf("got %v", err)
	}
	_, err := Get(t.Context(), c, "k", func(context.Context) (string, int64, error) { panic("on purpose") })
	if err == nil || !strings.Contains(err.Error(), "on purpose") {
		t.Errorf("a panic gave %v", err)
	}
	if !loads(t, c, "k", 1) {
		t.Error("a failure was kept")
	}
}

type nameKey struct{}

func TestLoadLastsWhileAnyoneWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, started, cancelled := New(1000), 0, 0
		load := func(ctx context.Context) (any, int64, error) {
			started++
			select {
			case <-ctx.Done():
				cancelled++
				return nil, 0, ctx.Err()
			case <-time.After(time.Minute):
				return ctx.Value(nameKey{}), 1, nil
			}
		}
		impatient := func(key string) {
			ctx, cancel := context.WithTimeout(context.WithValue(t.Context(), nameKey{}, "first"), time.Second)
			defer cancel()
			if _, err := Get(ctx, c, key, load); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("a caller that left got %v", err)
			}
		}
		go impatient("shared")
		synctest.Wait()
		if got, err := Get(t.Context(), c, "shared", load); got != "first" || err != nil || started != 1 {
			t.Errorf("the second caller got %v, %v after %d loads", got, err, started)
		}
		impatient("alone")
		synctest.Wait()
		if cancelled != 1 {
			t.Errorf("%d loads were cancelled, want the one that nobody waited for", cancelled)
		}
	})
}

func TestAgeCountsFromTheEndOfALoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := New(1000)
		generation := func(maxAge time.Duration) int {
			n, _ := Refresh(t.Context(), c, "k", maxAge, func(_ context.Context, previous int) (int, int64, error) {
				time.Sleep(10 * time.Second)
				return previous + 1, 1, nil
			})
			return n
		}
		go generation(0)
		time.Sleep(time.Second)
		for _, step := range []struct {
			after, maxAge time.Duration
			want          int
		}{
			{0, 0, 2}, // the running load began too early
			{0, time.Second, 2},
			{2 * time.Second, 3 * time.Second, 2},
			{0, time.Second, 3},
			{time.Hour, Forever, 3},
			{0, 0, 4},
		} {
			time.Sleep(step.after)
			if got := generation(step.maxAge); got != step.want {
				t.Errorf("maxAge %v gave load %d, want %d", step.maxAge, got, step.want)
			}
		}
		go generation(0)
		time.Sleep(5 * time.Second)
		if got := generation(time.Second); got != 5 {
			t.Errorf("got load %d, want to share the one that was running", got)
		}
	})
}
