package store

import (
	"errors"
	"sync/atomic"
	"time"
)

// ChangeTracker is embedded in a Store to remember when a read last failed with ErrChanged,
// which proves that listings made before then are out of date.
type ChangeTracker struct{ last atomic.Pointer[time.Time] }

// NoteChange remembers the time if the result of a read is ErrChanged, and returns the result.
func (c *ChangeTracker) NoteChange(err error) error {
	if errors.Is(err, ErrChanged) {
		now := time.Now()
		c.last.Store(&now)
	}
	return err
}

func (c *ChangeTracker) lastChange() *time.Time { return c.last.Load() }

// TrustedAge returns how old a listing of s may be: limit, or less after a change was noticed.
func TrustedAge(s Store, limit time.Duration) time.Duration {
	if changes, ok := s.(interface{ lastChange() *time.Time }); ok {
		if last := changes.lastChange(); last != nil {
			return min(limit, time.Since(*last))
		}
	}
	return limit
}
