package fs

import (
	"context"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
)

// request is the context of one call. It is done when its caller is being told to stop.
//
// The kernel sends one interrupt for the first signal of any kind, and from then on the
// caller cannot even be killed until we reply. Failing the call for a timer's signal
// would break programs that do not expect EINTR from stat. So after an interrupt the
// request watches the caller's pending signals.
type request struct {
	context.Context
	stop        context.CancelFunc
	pid         uint32
	interrupted <-chan struct{}
	watching    sync.Once
}

// signalPoll is how often an interrupted caller's signals are looked at.
const signalPoll = 50 * time.Millisecond

func begin(interrupted <-chan struct{}, in *fuse.InHeader) *request {
	r := &request{pid: in.Pid, interrupted: interrupted}
	r.Context, r.stop = context.WithCancel(context.Background())
	return r
}

func (r *request) end() { r.stop() }

// Done starts the watch, so that a call which never waits does not pay for one.
func (r *request) Done() <-chan struct{} {
	r.watching.Do(func() { go r.watch() })
	return r.Context.Done()
}

func (r *request) watch() {
	select {
	case <-r.Context.Done():
		return
	case <-r.interrupted:
	}
	for !toldToStop(r.pid) {
		select {
		case <-r.Context.Done():
			return
		case <-time.After(signalPoll):
		}
	}
	r.stop()
}

// status turns the outcome of the call into the reply.
func (r *request) status(err error) fuse.Status {
	switch {
	case err == nil:
		return fuse.OK
	case r.Err() != nil:
		return fuse.EINTR
	}
	return fuse.Status(errno(err))
}

// signalSet is a set of signals as /proc shows it.
type signalSet uint64

func signals(members ...syscall.Signal) (set signalSet) {
	for _, signal := range members {
		set |= 1 << (signal - 1)
	}
	return set
}

var (
	// stopRequests ask a program to end, even if it handles them.
	stopRequests = signals(syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT)
	// survivable signals do not end a program that has no handler for them.
	survivable = signals(syscall.SIGCHLD, syscall.SIGURG, syscall.SIGWINCH, syscall.SIGCONT,
		syscall.SIGSTOP, syscall.SIGTSTP, syscall.SIGTTIN, syscall.SIGTTOU)
)

// toldToStop reports whether a thread has a signal pending that should end it. If that
// cannot be told, it says yes: a failed call is better than an unkillable program.
func toldToStop(pid uint32) bool {
	status, err := os.ReadFile(procFile(pid, "status"))
	if err != nil {
		return true
	}
	field := func(name string) signalSet {
		_, rest, _ := strings.Cut(string(status), "\n"+name+":\t")
		digits, _, _ := strings.Cut(rest, "\n")
		set, parseErr := strconv.ParseUint(digits, 16, 64)
		if parseErr != nil {
			err = parseErr
		}
		return signalSet(set)
	}
	pending := (field("SigPnd") | field("ShdPnd")) &^ field("SigBlk") &^ field("SigIgn")
	fatal := ^(field("SigCgt") | survivable)
	return err != nil || pending&(stopRequests|fatal) != 0
}
