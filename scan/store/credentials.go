package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"prunefs/scan/budget"
)

const (
	// expiryMargin is how long before their end credentials are renewed, so that no request
	// outlives them. Short-lived ones are renewed halfway through their life.
	expiryMargin = time.Minute
	// loadTimeout leaves time for a credential_process, a role or a catalog to answer.
	loadTimeout = 20 * time.Second
	// After a load that did not help, the next one waits for minLoadPause, or for
	// loadPauseFactor times as long as that load took, if that is more.
	minLoadPause    = time.Second
	loadPauseFactor = 5
)

var errCredentialsLate = fmt.Errorf("%w: no credentials came within %v", ErrUnavailable, loadTimeout)

// Credentials prove to one service who is asking. Only that service's fields are set.
type Credentials struct {
	AccessKeyID, SecretAccessKey, SessionToken string // S3
	BearerToken                                string // Google Cloud Storage, or Azure
	SAS                                        string // Azure: a URL's query, without the "?"
	// Expires is zero if they last, or if nobody said.
	Expires time.Time
}

// String hides the secrets from any log or message that prints them by mistake.
func (Credentials) String() string { return "(credentials)" }

func (c Credentials) sameSecrets(other Credentials) bool {
	c.Expires = other.Expires
	return c == other
}

// CredentialCache holds the current credentials of one source, and loads new ones when
// they are about to expire or a server has refused them. It may be used in parallel, and
// callers that need a load at the same time share one.
type CredentialCache struct {
	load func(context.Context) (Credentials, error)

	mu      sync.Mutex
	current Credentials
	held    bool      // whether current is set
	renewAt time.Time // zero if they do not expire
	running *credentialLoad
	// A refusal starts no load before pauseUntil, unless current is new and has worked.
	// Otherwise a real denial would run a slow credential_process for every request.
	pauseUntil      time.Time
	isNew, accepted bool
}

// credentialLoad is one call of load. err may be read once done is closed.
type credentialLoad struct {
	done chan struct{}
	err  error
}

// NewCredentialCache returns a cache that calls load on first use, and never in parallel.
// The errors of load are shown to users, so they must hold no secret.
func NewCredentialCache(load func(context.Context) (Credentials, error)) *CredentialCache {
	return &CredentialCache{load: load}
}

// Set replaces the credentials with ones that came by another way than load.
func (c *CredentialCache) Set(credentials Credentials) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.set(credentials)
}

func (c *CredentialCache) set(credentials Credentials) {
	c.isNew = !c.held || !credentials.sameSecrets(c.current)
	c.current, c.held, c.accepted, c.renewAt = credentials, true, false, time.Time{}
	if !credentials.Expires.IsZero() {
		life := time.Until(credentials.Expires)
		c.renewAt = credentials.Expires.Add(-min(expiryMargin, life/2))
		if life <= 0 { // one of the two clocks is wrong, so let the server decide
			c.renewAt = time.Now().Add(minLoadPause)
		}
	}
}

// Forget makes the next Get load, because the source of the credentials has changed.
func (c *CredentialCache) Forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.renewAt = time.Now()
}

// Get returns the credentials for the next request. If renewing them fails while they
// are still valid, it returns the old ones.
func (c *CredentialCache) Get(ctx context.Context) (Credentials, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.held && (c.renewAt.IsZero() || time.Now().Before(c.renewAt)) {
		return c.current, nil
	}
	err := c.reload(ctx)
	if err != nil && ctx.Err() == nil && c.held && (c.current.Expires.IsZero() || time.Now().Before(c.current.Expires)) {
		c.renewAt, err = time.Now().Add(minLoadPause), nil
	}
	return c.current, err
}

// Accepted records that a server took these credentials.
func (c *CredentialCache) Accepted(used Credentials) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.accepted = c.accepted || used.sameSecrets(c.current)
}

// Refused records that a server refused these credentials, and reports whether there are
// others to try. The error says why there are none, if loading them failed.
func (c *CredentialCache) Refused(ctx context.Context, used Credentials) (renewed bool, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if used.sameSecrets(c.current) && (c.isNew && c.accepted || time.Now().After(c.pauseUntil)) {
		start := time.Now()
		err = c.reload(ctx)
		c.pauseUntil = time.Now().Add(max(minLoadPause, loadPauseFactor*time.Since(start)))
	}
	return !used.sameSecrets(c.current), err
}

// reload waits for the running load, which it starts if there is none. The caller holds
// the lock, which is released meanwhile.
func (c *CredentialCache) reload(ctx context.Context) error {
	if c.running == nil {
		c.running = &credentialLoad{done: make(chan struct{})}
		go c.run(context.WithoutCancel(ctx), c.running)
	}
	running := c.running
	c.mu.Unlock()
	defer c.mu.Lock()
	select {
	case <-running.done:
		return running.err
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *CredentialCache) run(ctx context.Context, running *credentialLoad) {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	var loaded Credentials
	running.err = budget.Guard(func() (err error) {
		loaded, err = c.load(ctx)
		return err
	})
	if errors.Is(running.err, context.DeadlineExceeded) {
		running.err = errCredentialsLate
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if running.err == nil {
		c.set(loaded)
	} else {
		c.isNew = false
	}
	c.running = nil
	close(running.done)
}

// Grant is the way to a table's files that a catalog chose. Stores are kept for each
// Grant, by its address, so make one for a table and keep it. Its fields never change.
//
// The user's own credentials never go to a Grant's endpoint:
//
//	Credentials   the user set an endpoint   requests go to   with
//	set           either                     Endpoint         Credentials
//	nil           yes                        the user's       the user's
//	nil           no                         Endpoint         none
//
// Without an Endpoint they go where the user's settings say, with Credentials if set.
// In every case Region, if set, is tried first.
type Grant struct {
	Endpoint, Region string
	Credentials      *CredentialCache
}
