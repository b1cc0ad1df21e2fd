// Package metacache keeps footers, listings and snapshots in memory, within a
// number of bytes, and loads each only once however many callers want it.
//
// What can never change is keyed by the identity of its source and read with Get.
// What can change is keyed by its place and read with Refresh. A value's age
// counts from when its load ended, or a slow listing would be stale on arrival:
//
//	kept value      running load    the caller
//	recent enough   any             takes the value
//	old or none     none            starts a load, which is shown the old value
//	old or none     one             waits, and shares its value or error
//
// A caller that allows no age at all must see every change made before its call, so it
// takes only a load that began after that, and waits out an earlier one.
//
// Errors are never kept. The least recently used values leave first. One value
// larger than the whole cache is kept on the side, because loading it for every
// lookup would take the same memory and far more time.
package metacache

import (
	"container/list"
	"context"
	"fmt"
	"log/slog"
	"math"
	"runtime/debug"
	"sync"
	"time"
)

// Forever is the age at which nothing is ever too old.
const Forever = time.Duration(math.MaxInt64)

// entryOverhead is what an entry costs beside its key and value.
const entryOverhead = 160

// Cache may be used in parallel. Its values are shared and must not be changed.
// Keys of different value types must differ, so start each with a word of its own.
type Cache struct {
	maxBytes int64

	mu        sync.Mutex
	entries   map[string]*entry
	flights   map[string]*flight
	recent    list.List // of *entry, the last used first
	bytes     int64     // of the entries in recent
	oversized *entry
}

type entry struct {
	key     string
	value   any
	bytes   int64
	started time.Time
	ended   time.Time
	element *list.Element // in recent; nil for the oversized entry
}

// flight is a running load.
type flight struct {
	entry
	err     error
	waiters int
	cancel  context.CancelFunc
	done    chan struct{}
}

type loader func(ctx context.Context, previous any) (any, int64, error)

// New returns a cache that holds about maxBytes.
func New(maxBytes int64) *Cache {
	return &Cache{maxBytes: maxBytes, entries: map[string]*entry{}, flights: map[string]*flight{}}
}

// Use returns the bytes now held, and the limit.
func (c *Cache) Use() (used, limit int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.oversized != nil {
		return c.bytes + c.oversized.bytes, c.maxBytes
	}
	return c.bytes, c.maxBytes
}

// LoadTime returns how long the value that is kept for a key took to load, or else zero.
func (c *Cache) LoadTime(key string) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := c.entries[key]; e != nil {
		return e.ended.Sub(e.started)
	}
	return 0
}

// Get returns the value of a key whose value never changes. load returns it with
// its size in bytes. The load sees the values of its first caller's context, and is
// cancelled only when every caller has left.
func Get[V any](ctx context.Context, c *Cache, key string, load func(context.Context) (V, int64, error)) (V, error) {
	return Refresh(ctx, c, key, Forever, func(ctx context.Context, _ V) (V, int64, error) { return load(ctx) })
}

// Refresh is Get for a value that can change. It returns one whose load ended at
// most maxAge before the call. load is shown the value it replaces, or else zero.
func Refresh[V any](ctx context.Context, c *Cache, key string, maxAge time.Duration,
	load func(ctx context.Context, previous V) (V, int64, error),
) (V, error) {
	found, err := c.get(ctx, key, maxAge, func(ctx context.Context, previous any) (any, int64, error) {
		old, _ := previous.(V)
		return load(ctx, old)
	})
	value, ok := found.(V)
	if !ok && found != nil {
		return value, fmt.Errorf("internal error: cache key %q holds a %T", key, found)
	}
	return value, err
}

func (c *Cache) get(ctx context.Context, key string, maxAge time.Duration, load loader) (any, error) {
	called := time.Now()
	recent := func(e *entry) bool {
		if maxAge <= 0 {
			return e.started.After(called)
		}
		return called.Sub(e.ended) < maxAge
	}
	for {
		c.mu.Lock()
		kept := c.entries[key]
		if kept != nil && recent(kept) {
			if kept.element != nil {
				c.recent.MoveToFront(kept.element)
			}
			c.mu.Unlock()
			return kept.value, nil
		}
		f, running := c.flights[key]
		if !running {
			f = c.start(ctx, key, kept, load)
		}
		f.waiters++
		c.mu.Unlock()

		select {
		case <-ctx.Done():
			c.leave(f)
			return nil, ctx.Err()
		case <-f.done:
		}
		if !running || recent(&f.entry) {
			return f.value, f.err
		}
	}
}

// start begins a load. The caller holds the lock.
func (c *Cache) start(ctx context.Context, key string, kept *entry, load loader) *flight {
	var previous any
	if kept != nil {
		previous = kept.value
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	f := &flight{entry: entry{key: key, started: time.Now()}, cancel: cancel, done: make(chan struct{})}
	c.flights[key] = f
	go func() {
		defer c.finish(f)
		defer func() {
			if cause := recover(); cause != nil {
				slog.Error("panic", "cause", cause, "stack", string(debug.Stack()))
				f.err = fmt.Errorf("internal error: %v", cause)
			}
		}()
		value, bytes, err := load(ctx, previous)
		f.err = err
		if err == nil {
			f.value, f.bytes = value, bytes+int64(len(key))+entryOverhead
		}
	}()
	return f
}

func (c *Cache) finish(f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.ended = time.Now()
	// An abandoned load may have been overtaken, and must not replace a newer value.
	if c.flights[f.key] == f {
		delete(c.flights, f.key)
		if f.err == nil {
			c.keep(f.entry)
		}
	}
	f.cancel()
	close(f.done)
}

func (c *Cache) leave(f *flight) {
	c.mu.Lock()
	defer c.mu.Unlock()
	f.waiters--
	if f.waiters == 0 && c.flights[f.key] == f {
		delete(c.flights, f.key)
		f.cancel()
	}
}

func (c *Cache) keep(e entry) {
	c.drop(c.entries[e.key])
	if e.bytes > c.maxBytes {
		c.drop(c.oversized)
		c.oversized = &e
	} else {
		for c.bytes+e.bytes > c.maxBytes {
			c.drop(c.recent.Back().Value.(*entry))
		}
		e.element = c.recent.PushFront(&e)
		c.bytes += e.bytes
	}
	c.entries[e.key] = &e
}

func (c *Cache) drop(e *entry) {
	if e == nil {
		return
	}
	delete(c.entries, e.key)
	if e == c.oversized {
		c.oversized = nil
		return
	}
	c.recent.Remove(e.element)
	c.bytes -= e.bytes
}
