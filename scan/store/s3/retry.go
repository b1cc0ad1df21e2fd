package s3

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"prunefs/scan/store"
)

// passing is a failure that another attempt may not meet.
type passing struct {
	error
	answered bool // the server itself said so
}

// patience says when to give up. Any byte of progress starts its counts again.
type patience struct {
	attempts           int
	firstWait, maxWait time.Duration
	stall              time.Duration // without a byte, in one attempt
	total              time.Duration // after which no attempt starts
	// Until a server has answered once, silence more likely means a wrong endpoint, and
	// this is both the stall and the total.
	firstContact time.Duration
}

var defaultPatience = patience{
	attempts:     10,
	firstWait:    25 * time.Millisecond,
	maxWait:      2 * time.Second,
	stall:        10 * time.Second,
	total:        15 * time.Second,
	firstContact: 5 * time.Second,
}

// unansweredAttempts is how often a server that has never answered is tried.
const unansweredAttempts = 5

// retrying is a backend that tries again. It has no quota shared between requests, so
// steady throttling slows a large scan but never ends it.
type retrying struct {
	next     backend
	patience patience
	answered atomic.Bool
}

func (r *retrying) list(ctx context.Context, q store.Query) (p page, err error) {
	err = r.try(ctx, func(ctx context.Context) (bool, error) {
		p, err = r.next.list(ctx, q)
		return false, err
	})
	return p, err
}

func (r *retrying) head(ctx context.Context, key string) (o store.Object, err error) {
	err = r.try(ctx, func(ctx context.Context) (bool, error) {
		o, err = r.next.head(ctx, key)
		return false, err
	})
	return o, err
}

func (r *retrying) get(ctx context.Context, rest *read) error {
	return r.try(ctx, func(ctx context.Context) (bool, error) {
		before := rest.offset
		err := r.next.get(ctx, rest)
		return rest.offset > before, err
	})
}

func (r *retrying) try(ctx context.Context, attempt func(context.Context) (progress bool, err error)) error {
	start := time.Now()
	for failures := 1; ; failures++ {
		progress, err := attempt(withStallLimit(ctx, r.limits().stall))
		if err != nil && ctx.Err() != nil {
			return ctx.Err()
		}
		failure, again := errors.AsType[passing](err)
		if !again || failure.answered || progress {
			r.answered.Store(true)
		}
		if !again {
			return err
		}
		if progress {
			start, failures = time.Now(), 0
			continue
		}
		p := r.limits()
		// The first attempt may have spent its time in the queue for a connection.
		if failures >= p.attempts || time.Since(start) >= p.total && (failures > 1 || !r.answered.Load()) {
			return fmt.Errorf("%w: %s", store.ErrUnavailable, failure.Error())
		}
		wait := min(p.firstWait<<(failures-1), p.maxWait)
		select {
		case <-time.After(wait/2 + rand.N(wait/2+1)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (r *retrying) limits() patience {
	p := r.patience
	if !r.answered.Load() {
		p.attempts, p.stall, p.total = unansweredAttempts, p.firstContact, p.firstContact
	}
	return p
}
