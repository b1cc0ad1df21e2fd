//go:build linux

package fs

import (
	"context"
	"sync"
	"time"

	"prunefs/views/spool"
)

const (
	// cheapTimeout is how long a file that was expected to be cheap may take after all.
	cheapTimeout = time.Second
	// allowanceRecovery is how long lookers take to regain a cheapTimeout that they have spent.
	allowanceRecovery = 10 * time.Second
)

// estimateOf guesses a file's size, which is never 0, and says whether it is cheap to produce.
func estimateOf(source *spool.Source) (size int64, cheap bool) {
	if source.Estimate == nil {
		return 1, false
	}
	size, cheap = source.Estimate()
	return max(size, 1), cheap
}

// produceCheaply produces a cheap file at once, so that it is an ordinary file to everyone.
// Running out of time is no error: the size then stays unknown.
func (f *fileSystem) produceCheaply(request *request, n *inode, handle *spool.Handle) error {
	ctx, cancel := context.WithTimeout(request, cheapTimeout)
	defer cancel()
	_, err := f.finish(ctx, n, handle)
	if ctx.Err() != nil {
		return request.Err()
	}
	return err
}

// estimateForLooker returns an estimate of a file's size, after producing the file if it is
// cheap and lookers have time left.
func (f *fileSystem) estimateForLooker(request *request, n *inode, source *spool.Source) int64 {
	size, cheap := estimateOf(source)
	if started := time.Now(); cheap && f.lookers.hasTime(started) {
		handle := f.spool.Open(source)
		defer handle.Close()
		_ = f.produceCheaply(request, n, handle) // a file that cannot be read is still listed
		f.lookers.spend(started, time.Now())
	}
	return size
}

// allowance bounds the time that all lookers together spend on cheap files, so that a
// walk over thousands of small tables stays quick. Its zero value is full.
type allowance struct {
	mu     sync.Mutex
	fullAt time.Time // when all that was spent is regained
}

func (a *allowance) hasTime(now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.fullAt.Sub(now) < allowanceRecovery
}

func (a *allowance) spend(from, to time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.fullAt.Before(to) {
		a.fullAt = to
	}
	a.fullAt = a.fullAt.Add(to.Sub(from) * (allowanceRecovery / cheapTimeout))
}
