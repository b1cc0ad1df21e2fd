package budget

import (
	"reflect"
	"runtime"
	"slices"
	"sync"
	"weak"
)

// Pool keeps large things for reuse, and lets go of those that lay unused from one
// garbage collection to the next. Its zero value is ready, and may be used in parallel.
//
// A sync.Pool hides an item from all processors but one, so that it comes to hold
// several for each that is ever in use.
type Pool[T any] struct {
	mu     sync.Mutex
	items  []*T // the newest last, since it is likeliest to be in the processor's cache
	stale  int  // how many were there at the last collection
	ageing bool
}

// Take returns an item, or nil if there is none.
func (p *Pool[T]) Take() *T {
	p.mu.Lock()
	defer p.mu.Unlock()
	last := len(p.items) - 1
	if last < 0 {
		return nil
	}
	item := p.items[last]
	p.items, p.stale = slices.Delete(p.items, last, last+1), min(p.stale, last)
	return item
}

// TakeOrNew returns an item, which is zero if there was none.
func (p *Pool[T]) TakeOrNew() *T {
	if item := p.Take(); item != nil {
		return item
	}
	return new(T)
}

// Put offers an item, which the caller no longer uses.
func (p *Pool[T]) Put(item *T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.items = append(p.items, item)
	if !p.ageing {
		p.ageAfterNextCollection()
	}
}

func (p *Pool[T]) len() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.items)
}

// ageAfterNextCollection holds the pool weakly, or it would keep whatever the pool is a field of.
func (p *Pool[T]) ageAfterNextCollection() {
	p.ageing = true
	runtime.AddCleanup(new(*byte), func(pool weak.Pointer[Pool[T]]) {
		if alive := pool.Value(); alive != nil {
			alive.age()
		}
	}, weak.Make(p))
}

func (p *Pool[T]) age() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.items = slices.Delete(p.items, 0, p.stale)
	p.stale, p.ageing = len(p.items), false
	if p.stale > 0 {
		p.ageAfterNextCollection()
	}
}

// ColumnPools keeps scratch memory by the position of the column that used it, among those in use
// together. Passed among all of those, each item would grow to the largest need of them all.
type ColumnPools[T any] [64]Pool[T]

// Of returns the pool of a column.
func (c *ColumnPools[T]) Of(column int) *Pool[T] { return &c[column%len(c)] }

// PoolsOf returns the mount's one value of a type, which starts as zero. It is where a package
// keeps the pools that all its work shares.
func PoolsOf[T any](b *Budget) *T {
	pools, ok := b.pools.Load(reflect.TypeFor[T]())
	if !ok {
		pools, _ = b.pools.LoadOrStore(reflect.TypeFor[T](), new(T))
	}
	return pools.(*T)
}
