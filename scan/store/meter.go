package store

import (
	"context"
	"sync/atomic"
)

// Meter counts what some work costs.
type Meter struct {
	Bytes    atomic.Int64 // of files, read from the source
	Requests atomic.Int64 // to the source, listings and retries included
	Cached   atomic.Int64 // bytes that came from the disk cache instead
}

type meterKey struct{}

// WithMeter returns a context under which every store counts into m.
func WithMeter(ctx context.Context, m *Meter) context.Context {
	return context.WithValue(ctx, meterKey{}, m)
}

// MeterOf returns the context's meter, or one that nobody reads.
func MeterOf(ctx context.Context) *Meter {
	if m, ok := ctx.Value(meterKey{}).(*Meter); ok {
		return m
	}
	return new(Meter)
}
