package parquet

import (
	"sync"
	"weak"
)

// Shared lets the slices of one row group decode each dictionary and page index once between
// them. It holds them weakly, so one that no slice is using takes no memory for long.
type Shared struct {
	byKey sync.Map // to *sharedValue
}

type sharedValue[T any] struct {
	sync.Mutex
	value weak.Pointer[T]
}

// share returns the value for a key, which nobody may change. A reader of a whole row group
// decodes its own.
func share[T any](g *GroupReader, key any, decode func(*T) error) (*T, error) {
	slot := new(sharedValue[T])
	if g.shared != nil {
		found, _ := g.shared.byKey.LoadOrStore(key, slot)
		slot = found.(*sharedValue[T])
	}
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
	if g.shared != nil {
		slot.value = weak.Make(value)
	}
	return value, nil
}
