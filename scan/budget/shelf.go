package budget

import (
	"runtime"
	"slices"
	"sync"
)

// Shelf keeps large things for reuse, and lets go of those that lay unused from one
// garbage collection to the next. Its zero value is ready, and may be used in parallel.
//
// A sync.Pool hides an item from all processors but one, so that it comes to hold
// several for each that is ever in use.
type Shelf[T any] struct {
	mu     sync.Mutex
	items  []*T // the newest last, since it is likeliest to be in the processor's cache
	stale  int  // how many were there at the last collection
	ageing bool
}

// Take returns an item, or nil if there is none.
func (s *Shelf[T]) Take() *T {
	s.mu.Lock()
	defer s.mu.Unlock()
	last := len(s.items) - 1
	if last < 0 {
		return nil
	}
	item := s.items[last]
	s.items, s.stale = slices.Delete(s.items, last, last+1), min(s.stale, last)
	return item
}

// TakeOrNew returns an item, which is zero if there was none.
func (s *Shelf[T]) TakeOrNew() *T {
	if item := s.Take(); item != nil {
		return item
	}
	return new(T)
}

// Put offers an item, which the caller no longer uses.
func (s *Shelf[T]) Put(item *T) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.items = append(s.items, item); !s.ageing {
		s.ageAfterNextCollection()
	}
}

func (s *Shelf[T]) ageAfterNextCollection() {
	s.ageing = true
	runtime.AddCleanup(new(*byte), (*Shelf[T]).age, s)
}

func (s *Shelf[T]) age() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.items = slices.Delete(s.items, 0, s.stale)
	if s.stale, s.ageing = len(s.items), false; s.stale > 0 {
		s.ageAfterNextCollection()
	}
}

// ColumnShelves keeps scratch memory by the position of the column that used it. Passed from
// one column to another, each item would grow to the largest need of them all.
type ColumnShelves[T any] [64]Shelf[T]

// Of returns the shelf of a column.
func (c *ColumnShelves[T]) Of(column int) *Shelf[T] { return &c[column%len(c)] }
