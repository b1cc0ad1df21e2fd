package parquet

import (
	"sync"
	"weak"
)

// Shared lets the slices of one row group decode each dictionary and page index once between
// them. It holds them weakly, so one that no slice is using takes no memory for long. After
// the last slice, the memory of the dictionaries is recycled for the next row group.
type Shared struct {
	// PageBytes, unless zero, has them share the pages that reach beyond one slice too. It is the
	// memory that each has reserved for those and the dictionaries, and is set before any starts.
	PageBytes int64

	mu          sync.Mutex
	byKey       map[any]recycler
	checkpoints map[*Node]*checkpoints
	readers     int  // that are open
	reachedEnd  bool // one that had the last rows was closed
}

// recycler is something whose memory can be used again.
type recycler interface{ recycle() }

type sharedValue[T any] struct {
	sync.Mutex
	value weak.Pointer[T]
}

func (s *sharedValue[T]) recycle() {
	value := s.value.Value()
	if r, ok := any(value).(recycler); ok && value != nil {
		r.recycle()
		s.value = weak.Pointer[T]{}
	}
}

func (s *Shared) enter() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers++
}

func (s *Shared) leave(atEnd bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.readers, s.reachedEnd = s.readers-1, s.reachedEnd || atEnd
	if s.readers == 0 && s.reachedEnd {
		for _, slot := range s.byKey {
			slot.recycle()
		}
	}
}

func (s *Shared) checkpointsOf(leaf *Node) *checkpoints {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.checkpoints == nil {
		s.checkpoints = map[*Node]*checkpoints{}
	}
	if s.checkpoints[leaf] == nil {
		s.checkpoints[leaf] = new(checkpoints)
	}
	return s.checkpoints[leaf]
}

func slotOf[T any](s *Shared, key any) *sharedValue[T] {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.byKey == nil {
		s.byKey = map[any]recycler{}
	}
	if s.byKey[key] == nil {
		s.byKey[key] = new(sharedValue[T])
	}
	return s.byKey[key].(*sharedValue[T])
}

// share returns the value for a key, which nobody may change. A reader of a whole row group
// decodes its own.
func share[T any](g *GroupReader, key any, decode func(*T) error) (*T, error) {
	if g.shared == nil {
		value := new(T)
		return value, decode(value)
	}
	slot := slotOf[T](g.shared, key)
	if !slot.TryLock() {
		// The slice that is decoding it may have yielded, and need this thread to go on.
		_ = g.wait(func() error { slot.Lock(); return nil })
	}
	defer slot.Unlock()
	if value := slot.value.Value(); value != nil {
		return value, nil
	}
	value := new(T)
	if err := decode(value); err != nil {
		return nil, err
	}
	slot.value = weak.Make(value)
	return value, nil
}
