package budget

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// tableKept is how long a table that nobody uses stays, if its room is not needed.
	tableKept = time.Minute
	// leastTableGrace is how long a large table stays even if it is. That bridges the gap
	// between one part of a join and the next. A table that took longer to load stays that
	// long, so views that take turns spend at most half their time on loading.
	leastTableGrace = 100 * time.Millisecond
	// tablePoll is how often a waiter looks whether a grace has run out.
	tablePoll = 20 * time.Millisecond
	// smallTables is how many small tables would fill the pool. They never wait for room.
	smallTables = 32
)

// ErrTableTooLarge is the refusal of a table that could not fit in the TablePool even if no
// other view used that.
var ErrTableTooLarge = errors.New("the table is too large")

// errNoRoom ends a load that has to wait for its turn.
var errNoRoom = errors.New("other views hold the memory for tables")

// TablePool holds lookup tables, such as the right sides of joins, which must be whole in
// memory but can be loaded again. Views that want the same table share it.
//
// A table's size is known only once it is loaded. If a load runs out of room, it is dropped,
// so that it holds nothing while it waits. It starts again when no other large table is in
// use, and then has the whole pool. Work that holds one large table never waits for another,
// so waiting cannot go round in a circle.
type TablePool struct {
	operators *MemoryPool // tables in use leave sorts and aggregates that much less

	mu      sync.Mutex
	tables  map[string]*table
	used    int64
	waiting []*waiter
	changed chan struct{} // closed and replaced when a load ends

	largeByView map[*view]int64 // the bytes of large tables that each view's tasks hold
}

type table struct {
	key     string
	value   any // nil while it loads
	size    int64
	first   bool // it may take room whoever else wants that
	users   int
	charged int64 // to the operators

	grace    time.Duration
	lastUsed time.Time
	expiry   *time.Timer
}

// waiter is a place in the queue for the whole pool.
type waiter struct{ view *view }

// holding lists the tables that a context's work holds, the innermost first.
type holding struct {
	table *table
	outer *holding
}

type holdingKey struct{}

// A TableLoader makes a table. It tells grow each size that it reaches, and gives up if that fails.
type TableLoader func(ctx context.Context, grow func(size int64) error) (any, error)

func newTablePool(operators *MemoryPool) *TablePool {
	return &TablePool{operators: operators, tables: map[string]*table{}, changed: make(chan struct{}), largeByView: map[*view]int64{}}
}

// Size returns the most bytes that the tables of one view may take.
func (p *TablePool) Size() int64 { return p.operators.Size() }

// WithTable calls use with the table of a key, which it loads unless that is in memory.
// use must not wait for a reader, except as a paused scan does, and must not keep the table.
func (b *Budget) WithTable(ctx context.Context, key string, load TableLoader, use func(context.Context, any) error) error {
	p, own := b.Tables, taskOf(ctx).view
	outer, _ := ctx.Value(holdingKey{}).(*holding)
	var t *table
	err := b.Wait(ctx, func() (err error) {
		t, err = p.acquire(ctx, own, key, outer, load)
		return err
	})
	if err != nil {
		return err
	}
	defer p.release(t, own)
	if t.size > p.roomBeside(outer) {
		return ErrTableTooLarge
	}
	return use(context.WithValue(ctx, holdingKey{}, &holding{t, outer}), t.value)
}

func (p *TablePool) acquire(ctx context.Context, own *view, key string, outer *holding, load TableLoader) (*table, error) {
	place, refused := &waiter{own}, false
	p.mu.Lock()
	defer p.mu.Unlock()
	defer remove(&p.waiting, place)
	for ctx.Err() == nil {
		t, first := p.tables[key], p.holdsLarge(outer) || refused && p.waiting[0] == place && !p.anyLargeIsBusy()
		switch {
		case t != nil && t.value != nil:
			p.addUser(t, own)
			return t, nil
		case t == nil && (first || !refused):
			err := p.load(ctx, &table{key: key, first: first}, outer, load)
			if errors.Is(err, errNoRoom) {
				refused, p.waiting = true, append(p.waiting, place)
			} else if err != nil {
				return nil, err
			}
		default:
			if t != nil && first {
				t.first = true // its load must not wait for what this work holds
			}
			p.awaitChange(ctx)
		}
	}
	return nil, ctx.Err()
}

// awaitChange gives up the lock until it is worth looking again.
func (p *TablePool) awaitChange(ctx context.Context) {
	changed := p.changed
	p.mu.Unlock()
	defer p.mu.Lock()
	select {
	case <-changed:
	case <-time.After(tablePoll):
	case <-ctx.Done():
	}
}

// load enters a table in the pool, and gives up the lock while that is made.
func (p *TablePool) load(ctx context.Context, t *table, outer *holding, load TableLoader) error {
	p.tables[t.key] = t
	p.mu.Unlock()
	var value any
	started, room := time.Now(), p.roomBeside(outer)
	err := Guard(func() (err error) {
		value, err = load(context.WithValue(ctx, holdingKey{}, &holding{t, outer}), func(size int64) error {
			if size > room {
				return ErrTableTooLarge
			}
			return p.grow(t, size)
		})
		return err
	})
	p.mu.Lock()
	close(p.changed)
	p.changed = make(chan struct{})
	if err != nil {
		p.drop(t)
		return err
	}
	t.value, t.grace = value, max(time.Since(started), leastTableGrace)
	return nil
}

// grow makes room for a table that is loading, by dropping those that have lain unused longest.
func (p *TablePool) grow(t *table, size int64) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	mayOverdraw := t.first || !p.isLarge(size)
	if !mayOverdraw && len(p.waiting) > 0 {
		return errNoRoom
	}
	for p.used-t.size+size > p.Size() {
		var oldest *table
		for _, other := range p.tables {
			if !p.isBusy(other) && (oldest == nil || other.lastUsed.Before(oldest.lastUsed)) {
				oldest = other
			}
		}
		if oldest == nil && !mayOverdraw {
			return errNoRoom
		} else if oldest == nil {
			break
		}
		p.drop(oldest)
	}
	p.used, t.size = p.used-t.size+size, size
	return nil
}

func (p *TablePool) isLarge(size int64) bool { return size > p.Size()/smallTables }

func (p *TablePool) isBusy(t *table) bool {
	return t.value == nil || t.users > 0 || p.isLarge(t.size) && time.Since(t.lastUsed) < t.grace
}

func (p *TablePool) anyLargeIsBusy() bool {
	for _, t := range p.tables {
		if p.isLarge(t.size) && p.isBusy(t) {
			return true
		}
	}
	return false
}

// holdsLarge reports whether others may be waiting for the work that holds some tables.
func (p *TablePool) holdsLarge(h *holding) bool {
	return h != nil && (p.isLarge(h.table.size) || h.table.first && h.table.value == nil || p.holdsLarge(h.outer))
}

// roomBeside returns the pool's size, less the finished tables that some work holds.
func (p *TablePool) roomBeside(h *holding) int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	room := p.Size()
	for ; h != nil; h = h.outer {
		if h.table.value != nil {
			room -= h.table.size
		}
	}
	return room
}

func (p *TablePool) addUser(t *table, user *view) {
	if p.isLarge(t.size) {
		addTo(p.largeByView, user, t.size)
	}
	if t.users == 0 && p.operators.TryReserve(t.size) {
		t.charged = t.size
	}
	t.users++
}

func (p *TablePool) release(t *table, user *view) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.isLarge(t.size) {
		addTo(p.largeByView, user, -t.size)
	}
	t.users--
	if t.users > 0 {
		return
	}
	p.operators.Release(t.charged)
	t.charged, t.lastUsed = 0, time.Now()
	if t.expiry == nil {
		t.expiry = time.AfterFunc(tableKept, func() { p.expire(t) })
	}
	t.expiry.Reset(tableKept)
}

func (p *TablePool) expire(t *table) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.tables[t.key] == t && t.users == 0 {
		p.drop(t)
	}
}

func (p *TablePool) drop(t *table) {
	if t.expiry != nil {
		t.expiry.Stop()
	}
	delete(p.tables, t.key)
	p.used, t.value = p.used-t.size, nil
}

// starvesOthers reports whether a view holds a large table while another waits for room.
func (p *TablePool) starvesOthers(own *view) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.largeByView[own] > 0 && slices.ContainsFunc(p.waiting, func(w *waiter) bool { return w.view != own })
}
