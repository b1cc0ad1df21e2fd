//go:build linux

package fs

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"

	"prunefs/scan/store"
	"prunefs/views"
	"prunefs/views/spool"
)

const (
	// signalPoll is how often a waiting caller's signals are looked at.
	signalPoll = 50 * time.Millisecond
	// retryWindow is how long after a restart a call on the same file may be its retry.
	retryWindow = 2 * time.Second
)

// errRestart ends a call that the kernel should make again. After ESTALE it walks the path
// anew, but only once: retry_estale in include/linux/namei.h, and do_filp_open.
const errRestart = syscall.ESTALE

// request is the context of one call. It is done when its caller is being told to stop.
//
// The kernel sends one INTERRUPT for the first signal of any kind, and from then on the
// caller cannot even be killed until we reply: request_wait_answer in fs/fuse/dev.c.
// Failing the call for a timer's signal would break programs that do not expect EINTR
// from stat. So after an INTERRUPT the request watches the caller's pending signals.
type request struct {
	context.Context
	caller      caller
	cancel      context.CancelCauseFunc
	interrupted <-chan struct{}
	watching    sync.Once

	// readAhead marks a call that the kernel may have sent in the background, and so
	// never interrupts: fuse_send_readpages.
	readAhead bool
	// restartable is the file that the call waits for, if the call may end in errRestart.
	restartable atomic.Pointer[inode]
}

func (f *fileSystem) begin(interrupted <-chan struct{}, in *fuse.InHeader) *request {
	r := &request{caller: f.callerOf(in), interrupted: interrupted}
	r.Context, r.cancel = context.WithCancelCause(spool.WithCaller(context.Background(), r.caller.describe))
	return r
}

func (f *fileSystem) callerOf(in *fuse.InHeader) caller {
	return caller{Owner: in.Owner, thread: in.Pid, proc: f.proc}
}

func (r *request) end() { r.cancel(nil) }

// Done starts the watch, so that a call which never waits does not pay for one.
func (r *request) Done() <-chan struct{} {
	r.watching.Do(func() { go r.watch() })
	return r.Context.Done()
}

// allowRestart is for a call that names a file by its path. If its caller's signals cannot
// be read, an INTERRUPT then restarts it: a caller that was killed dies, and any other
// comes back. A second restart would reach the program as an error, so a call that may be
// a retry waits to its end. The kernel retries for a killed caller too, but withdraws that
// call unless we have read it within the microsecond: request_wait_answer.
func (r *request) allowRestart(n *inode) {
	if last := n.lastRestart.Load(); last == nil || time.Since(*last) > retryWindow {
		r.restartable.Store(n)
	}
}

func (r *request) restarted() bool { return errors.Is(context.Cause(r.Context), errRestart) }

func (r *request) watch() {
	interrupted, signalled := r.interrupted, false
	for {
		var poll <-chan time.Time
		if signalled || r.readAhead {
			poll = time.After(signalPoll)
		}
		select {
		case <-r.Context.Done():
			return
		case <-interrupted:
			interrupted, signalled = nil, true
		case <-poll:
		}
		switch fate, n := r.caller.fate(), r.restartable.Load(); {
		case fate == stopping:
			r.cancel(syscall.EINTR)
		case fate == unseen && n != nil:
			n.lastRestart.Store(new(time.Now()))
			r.cancel(errRestart)
		}
	}
}

// status turns the outcome of the call into the reply.
func (r *request) status(err error) fuse.Status {
	switch {
	case err == nil:
		return fuse.OK
	case r.Err() != nil:
		err = context.Cause(r.Context)
	}
	return fuse.Status(errno(err))
}

// errno picks the number for a failure. Its message is in the view's error file.
func errno(err error) syscall.Errno {
	if number, ok := err.(syscall.Errno); ok { //nolint:errorlint // a wrapped one is a source's, not ours
		return number
	}
	switch {
	case errors.Is(err, store.ErrDenied):
		return syscall.EACCES
	case errors.Is(err, store.ErrChanged):
		return syscall.ESTALE
	case errors.Is(err, views.ErrArgument):
		return syscall.EINVAL
	case errors.Is(err, views.ErrNotFound):
		return syscall.ENOENT
	}
	return syscall.EIO
}
