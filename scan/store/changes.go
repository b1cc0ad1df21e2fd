package store

import (
	"errors"
	"sync/atomic"
	"time"
)

// Changes is embedded in a Store to remember when a read last failed with ErrChanged,
// which proves that listings made before then are out of date.
type Changes struct{ last atomic.Pointer[time.Time] }

// Notice looks at the result of a read, and returns it.
func (c *Changes) Notice(err error) error {
	if errors.Is(err, ErrChanged) {
		now := time.Now()
		c.last.Store(&now)
	}
	return err
}

func (c *Changes) lastChange() *time.Time { return c.last.Load() }

// TrustedAge returns how old a listing of s may be: limit, or less after a change was noticed.
func TrustedAge(s Store, limit time.Duration) time.Duration {
	if changes, ok := s.(interface{ lastChange() *time.Time }); ok {
		if last := changes.lastChange(); last != nil {
			return min(limit, time.Since(*last))
		}
	}
	return limit
}
