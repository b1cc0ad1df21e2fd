package remote

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"prunefs/scan/store"
)

const (
	// unansweredAttempts is how often a server that has never answered is tried.
	unansweredAttempts = 5
	// maxRenewals is how often one request is tried with new credentials after a denial.
	maxRenewals = 3
)

// requester makes a bucket's requests until they succeed or the policy gives up. It has
// no quota shared between requests, so steady throttling slows a large scan but never ends it.
type requester struct {
	Access
	server   string // for messages
	policy   store.RetryPolicy
	answered atomic.Bool // the server has answered at least once
}

// attempt makes a request once. It reports progress if it failed after getting some bytes
// that the next attempt need not ask for.
type attempt func(context.Context, store.Credentials) (progress bool, err error)

// fetch is do for a request that returns a value, and has to start over after a failure.
func fetch[T any](ctx context.Context, r *requester, request func(context.Context, store.Credentials) (T, error)) (T, error) {
	var result T
	err := r.do(ctx, func(ctx context.Context, credentials store.Credentials) (_ bool, err error) {
		result, err = request(ctx, credentials)
		return false, err
	})
	return result, err
}

func (r *requester) do(ctx context.Context, try attempt) error {
	start := time.Now()
	for failures := 1; ; failures++ {
		progress, f := r.tryAuthorized(ctx, try)
		switch {
		case f.err != nil && ctx.Err() != nil:
			return ctx.Err()
		case !f.transient:
			return f.err
		case progress:
			start, failures = time.Now(), 0
			continue
		}
		policy := r.currentPolicy()
		// The first attempt may have spent its time in the queue for a connection.
		outOfTime := time.Since(start) >= policy.Total && (failures > 1 || !r.answered.Load())
		if failures >= policy.Attempts || outOfTime {
			if errors.Is(f.err, store.ErrDenied) || errors.Is(f.err, store.ErrUnavailable) {
				return f.err
			}
			return fmt.Errorf("%w: %s", store.ErrUnavailable, f.err.Error())
		}
		wait := min(policy.FirstWait<<(failures-1), policy.MaxWait)
		select {
		case <-time.After(max(wait/2+rand.N(wait/2+1), min(f.retryAfter, policy.Stall))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// tryAuthorized makes one attempt, and repeats it at once if it was denied and there are
// newer credentials.
func (r *requester) tryAuthorized(ctx context.Context, try attempt) (progress bool, f failure) {
	if r.Credentials == nil {
		return r.try(ctx, try, store.Credentials{})
	}
	for renewals := 0; ; renewals++ {
		credentials, err := r.Credentials.Get(ctx)
		if err != nil {
			return false, failure{err: credentialsError{err}, transient: errors.Is(err, store.ErrUnavailable)}
		}
		progress, f = r.try(ctx, try, credentials)
		if f.err == nil || progress || errors.Is(f.err, store.ErrNotFound) {
			r.Credentials.Accepted(credentials)
		}
		if !errors.Is(f.err, store.ErrDenied) || f.transient || renewals == maxRenewals {
			return progress, f
		}
		renewed, err := r.Credentials.Refused(ctx, credentials)
		if err != nil {
			f.err = fmt.Errorf("%w, and renewing the credentials failed: %s", f.err, err.Error())
		}
		if !renewed {
			return progress, f
		}
	}
}

func (r *requester) try(ctx context.Context, try attempt, credentials store.Credentials) (bool, failure) {
	progress, err := try(withStallLimit(ctx, r.currentPolicy().Stall), credentials)
	var f failure
	if err != nil {
		f = r.classify(err)
	}
	if err == nil || progress || f.answered && ctx.Err() == nil {
		r.answered.Store(true)
	}
	return progress, f
}

func (r *requester) currentPolicy() store.RetryPolicy {
	policy := r.policy
	if !r.answered.Load() {
		policy.Attempts, policy.Stall, policy.Total = unansweredAttempts, policy.FirstContact, policy.FirstContact
	}
	return policy
}
