//go:build linux

package fs

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"prunefs/integration/harness"
)

func TestFatalSignalsFreeTheClientAndStopTheScan(t *testing.T) {
	forEachProgram(t, map[string]string{
		"cat in stat":           `cat "$0"`,
		"head in read":          `head "$0"`,
		"dd in open":            `dd if="$0"`,
		"busybox in read-ahead": `busybox cat <"$0"`,
		"python3 with handlers": `python3 -Sc 'import os, sys; os.stat(sys.argv[1])' "$0"`,
	}, func(t *testing.T, s synthetic, client string) {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGALRM} {
			pid, finish := s.start("bash", "-c", "exec env --default-signal "+client, s.path("d/closed"))
			s.awaitScan(true)
			_ = syscall.Kill(pid, signal)
			if _, err := finish(); err == nil {
				t.Errorf("it survived %v", signal)
			}
			s.awaitScan(false)
		}
	})
}

// timerProgram makes a call while harmless signals rain on it. It bypasses Python's own
// retries, and prints whether the call succeeded.
const timerProgram = `
import ctypes, os, signal, sys
libc = ctypes.CDLL(None)
for s in (signal.SIGALRM, signal.SIGURG, signal.SIGCHLD, signal.SIGPROF, signal.SIGWINCH):
    signal.signal(s, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
call, path = sys.argv[1:]
if call == "stat":
    print(os.stat(path).st_size > 0)
elif call == "open":
    print(libc.open(path.encode(), 0) > 0)
else:
    print(libc.read(3, ctypes.create_string_buffer(100), 100) == 100)
signal.setitimer(signal.ITIMER_REAL, 0)
`

func (s synthetic) startTimerProgram(call string) (pid int, finish func() (string, error)) {
	pid, finish = s.start("bash", "-c", `test $1 != read || exec 3<"$2"; exec python3 -Sc "$0" "$@"`, timerProgram, call, s.path("d/closed"))
	s.awaitScan(true)
	return pid, finish
}

func TestHarmlessSignalsFailNoCall(t *testing.T) {
	harness.NeedPython(t)
	for _, call := range []string{"stat", "open", "read"} {
		s := mountSynthetic(t)
		pid, finish := s.startTimerProgram(call)
		for _, signal := range []syscall.Signal{syscall.SIGURG, syscall.SIGCHLD, syscall.SIGPROF, syscall.SIGWINCH} {
			_ = syscall.Kill(pid, signal)
		}
		s.awaitSignalChecks(pid)
		s.openGate()
		output, _ := finish()
		expect(t, call, output, "True\n")
	}
}

func TestAFatalSignalAfterAHarmlessOneStillFreesTheClient(t *testing.T) {
	harness.NeedPython(t)
	s := mountSynthetic(t)
	pid, finish := s.startTimerProgram("stat")
	s.awaitSignalChecks(pid)
	_ = syscall.Kill(pid, syscall.SIGTERM)
	if _, err := finish(); err == nil {
		t.Error("Python survived")
	}
}

// timesBlocked returns how often a process has gone to sleep, which for one that waits in a
// call on the mount counts its requests.
func timesBlocked(pid int) (n int) {
	status, _ := os.ReadFile(procFile(pid, "status"))
	_, _ = fmt.Sscan(statusField(string(status), "voluntary_ctxt_switches"), &n)
	return n
}

func hasEnded(pid int) bool {
	status, _ := os.ReadFile(procFile(pid, "status"))
	return strings.HasPrefix(statusField(string(status), "State"), "Z")
}

func TestSignalsFromOutsideTheDaemonsPIDNamespace(t *testing.T) {
	harness.NeedRoot(t)
	for _, options := range []Options{{}, {ExactSizes: true}} {
		s := mountSyntheticWith(t, options, unix.CLONE_NEWPID)
		// Now and then the retry of a killed caller reaches the daemon, and has to be served.
		const callers = 8
		var pids []int
		for i := range callers {
			pid, finish := s.start("cat", s.path(fmt.Sprintf("d%d/closed", i)))
			defer finish() //nolint:errcheck // it is killed
			pids = append(pids, pid)
		}
		harness.Eventually(t, "they all wait", func() bool { return s.waitingScans() == callers })
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL)
		}
		harness.Eventually(t, "one has died, and its scan has stopped", func() bool {
			return slices.ContainsFunc(pids, hasEnded) && s.waitingScans() < callers
		})
		s.openGate()

		s = mountSyntheticWith(t, options, unix.CLONE_NEWPID)
		pid, finish := s.start("bash", "-c", `trap : USR1; [ -f "$0" ] && echo true`, s.path("d/closed"))
		s.awaitScan(true)
		before := timesBlocked(pid)
		_ = syscall.Kill(pid, syscall.SIGUSR1)
		harness.Eventually(t, "the call is restarted", func() bool { return timesBlocked(pid) > before+1 })
		s.openGate()
		output, _ := finish()
		expect(t, "test -f", output, "true\n")
	}
}
