//go:build linux

package fs

import (
	"sync"
	"sync/atomic"
)

// handleTable gives numbers to what programs have open.
type handleTable[T any] struct {
	last atomic.Uint64
	open sync.Map
}

func (t *handleTable[T]) add(value T) uint64 {
	handle := t.last.Add(1)
	t.set(handle, value)
	return handle
}

func (t *handleTable[T]) set(handle uint64, value T) { t.open.Store(handle, value) }
func (t *handleTable[T]) remove(handle uint64)       { t.open.Delete(handle) }

func (t *handleTable[T]) get(handle uint64) T {
	value, _ := t.open.Load(handle)
	return value.(T)
}
