package main

import (
	"os"
	"runtime"
	"strconv"
	"sync"

	"golang.org/x/sys/unix"
)

// calmMonitor keeps the Go runtime's monitor thread (sysmon) from interrupting scans.
//
// The monitor wakes thousands of times a second for as long as it keeps finding threads that wait in
// system calls, as those that read FUSE requests do. In a virtual machine, that can take a tenth of
// an export's time. Under SCHED_BATCH it still runs at once on an idle core, but on a busy one it
// waits for the scheduler's next tick. Go has no setting for this, and a refusal does no harm.
func calmMonitor() {
	const otherThreads = 14 // about the most that wait in system calls, or lie idle
	monitor, found := monitorThread()
	if !found {
		return
	}
	attributes, err := unix.SchedGetAttr(monitor, 0)
	if err != nil || attributes.Policy != unix.SCHED_NORMAL {
		return
	}
	// A thread that the monitor started would have its policy, and be slow to answer a request. So
	// enough are started first. The runtime keeps them, and starts no more while one is idle.
	onThreads(runtime.GOMAXPROCS(0)+otherThreads, func() {})
	attributes.Policy = unix.SCHED_BATCH
	_ = unix.SchedSetAttr(monitor, attributes, 0)
}

// monitorThread returns the id of the first thread that the runtime started. The kernel lists them in that order.
func monitorThread() (id int, found bool) {
	threads, err := os.Open("/proc/self/task")
	if err != nil {
		return 0, false
	}
	defer threads.Close()
	ids, _ := threads.Readdirnames(2)
	if len(ids) < 2 || ids[0] != strconv.Itoa(os.Getpid()) { // or /proc is of another PID namespace
		return 0, false
	}
	id, err = strconv.Atoi(ids[1])
	return id, err == nil
}

// onThreads runs work on each of so many threads.
func onThreads(count int, work func()) {
	var locked, ended sync.WaitGroup
	locked.Add(count)
	for range count {
		ended.Go(func() {
			runtime.LockOSThread()
			defer runtime.UnlockOSThread()
			work()
			locked.Done()
			locked.Wait()
		})
	}
	ended.Wait()
}
