package main

import (
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

func policyOf(t *testing.T, thread int) uint32 {
	t.Helper()
	attributes, err := unix.SchedGetAttr(thread, 0)
	if err != nil {
		t.Fatal(err)
	}
	return attributes.Policy
}

// The monitor is known only by its place among the threads, which a release of Go could change.
func TestOnlyAThreadThatRunsNoGoroutineIsCalmed(t *testing.T) {
	if policyOf(t, 0) != unix.SCHED_NORMAL {
		t.Skip("the tests run under a policy of their own, which the daemon would leave alone")
	}
	calmMonitor()
	monitor, found := monitorThread()
	if !found || policyOf(t, monitor) != unix.SCHED_BATCH {
		t.Fatalf("thread %d (found: %v) was not calmed", monitor, found)
	}
	onThreads(runtime.GOMAXPROCS(0)+64, func() { // more than there are, so that each is used
		if unix.Gettid() == monitor {
			t.Error("a goroutine ran on the calmed thread")
		}
	})
}
