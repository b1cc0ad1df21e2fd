package budget

import (
	"runtime"
	"slices"
	"testing"

	"golang.org/x/sys/unix"
)

func TestOnlyATaskThatSharesACoreIsToldToMove(t *testing.T) {
	c := new(task)
	s := &scheduler{running: []*task{c}}
	for _, core := range []int{0, 3, noCore} {
		other := new(task)
		s.running = append(s.running, other)
		s.claimCore(other, core)
	}
	for core, want := range map[int][]int{0: {0, 3}, 3: {0, 3}, 1: nil, noCore: nil} {
		if taken := s.claimCore(c, core); !slices.Equal(taken, want) || int(c.core.Load()) != core {
			t.Errorf("on core %d, it is noted on %d and told to avoid %v", core, c.core.Load(), taken)
		}
	}
}

func TestAMovedThreadMayStillUseEveryCore(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var before, after unix.CPUSet
	if err := unix.SchedGetaffinity(0, &before); err != nil {
		t.Fatal(err)
	}
	const tries = 100
	moves := 0
	for range tries {
		from := currentCore()
		if avoidCores([]int{from}); currentCore() != from {
			moves++
		}
	}
	if before.Count() > 1 && moves < tries/2 { // the kernel is free to move it back at once
		t.Errorf("it left its core %d times of %d", moves, tries)
	}
	if err := unix.SchedGetaffinity(0, &after); err != nil || after != before {
		t.Errorf("it may use %d cores of %d: %v", after.Count(), before.Count(), err)
	}
}
