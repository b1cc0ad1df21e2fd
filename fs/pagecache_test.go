//go:build linux

package fs

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"prunefs/integration/harness"
)

// cachedBytes returns how much of a finished file is in the page cache.
func (s synthetic) cachedBytes(name string) (n int) {
	s.t.Helper()
	harness.Need(s.t, "fincore")
	if _, err := fmt.Sscan(harness.Output(s.t, "fincore", "--bytes", "--noheadings", "--output=RES", s.path(name)), &n); err != nil {
		s.t.Fatal(err)
	}
	return n
}

// holdAtGate closes the gate, and has a file's scan wait there. What it has made is then at
// hand for the next reader, however slow the machine is.
func (s synthetic) holdAtGate(name string) {
	s.t.Helper()
	_ = os.Remove(filepath.Join(s.folder, "gate"))
	pid, finish := s.start("cat", s.path(name))
	s.t.Cleanup(func() { _, _ = finish() })
	harness.Eventually(s.t, "cat has reached the gate", func() bool { return readingAt(pid, briskLines*lineLength) })
}

// startReading starts a command on a file, and returns once it waits in a read.
func (s synthetic) startReading(command, name string) (pid int, finish func() (string, error)) {
	s.t.Helper()
	pid, finish = s.start("bash", "-c", command, s.path(name))
	harness.Eventually(s.t, "it waits for a page", func() bool {
		stat, _ := os.ReadFile(procFile(pid, "stat"))
		call, _ := os.ReadFile(procFile(pid, "syscall"))
		return strings.Contains(string(stat), ") D ") && strings.HasPrefix(string(call), fmt.Sprint(syscall.SYS_READ, " "))
	})
	return pid, finish
}

func TestAProgramThatWaitsReadsThroughThePageCache(t *testing.T) {
	s := mountSynthetic(t)
	expect(t, "dd", s.shell("dd status=none if=mnt/d/1000"), string(lines(0, 1000)))
	if s.cachedBytes("d/1000") < 1000*lineLength {
		t.Error("each of its reads went to the daemon")
	}
}

func TestOnlyReadersOfSmallBlocksCacheAnUnfinishedFile(t *testing.T) {
	commands := streamerCommands()
	delete(commands, "awk")       // it is one of the other two
	delete(commands, "sha256sum") // it waits for the size
	forEachProgram(t, commands, func(t *testing.T, s synthetic, command string) {
		program := filepath.Base(t.Name())
		name := fmt.Sprintf("d%s/%dbrisk", program, gatedLines)
		s.holdAtGate(name)
		pid, finish := s.start("bash", "-c", command, s.path(name))
		s.awaitOpen(pid, name)
		s.openGate()
		got, err := finish()
		if err != nil {
			t.Error(err)
		}
		want := !strings.Contains(" cat grep gawk head tr ", " "+program+" ")
		if cached := s.cachedBytes(name) > 0; cached != want {
			t.Errorf("cached: %v, want %v", cached, want)
		}
		ordinary := harness.WriteFile(t, filepath.Join(t.TempDir(), "ordinary"), gatedContent())
		expect(t, command, strings.ReplaceAll(got, s.path(name), ordinary), harness.Output(t, "bash", "-c", command, ordinary))
	})
}

// awaitOpen returns when a process has a file open.
func (s synthetic) awaitOpen(pid int, name string) {
	s.t.Helper()
	harness.Eventually(s.t, "it has opened the file", func() bool {
		descriptors, _ := filepath.Glob(procFile(pid, "fd/*"))
		for _, descriptor := range descriptors {
			if target, _ := os.Readlink(descriptor); target == s.path(name) {
				return true
			}
		}
		return false
	})
}

func TestReadersOfThePageCacheFailAfterALateFailure(t *testing.T) {
	forEachProgram(t, streamerCommands(), func(t *testing.T, s synthetic, command string) {
		name := "d" + filepath.Base(t.Name()) + "/spoilt"
		s.holdAtGate(name)
		pid, finish := s.start("bash", "-c", command, s.path(name))
		s.awaitOpen(pid, name)
		s.openGate()
		if _, err := finish(); err == nil {
			t.Error("it took a failure for the end of the file")
		}
	})
}

// The READ of the last page is held at the gate while guesses reach the kernel. The files end within a
// page, with one, and with a whole read-ahead.
func TestReadersOfThePageCacheAreNotPaddedWhileOthersLook(t *testing.T) {
	s := mountSynthetic(t)
	for _, count := range []int{briskLines + 100, 80 << 8, 32 << 10} {
		for i, looker := range []string{"true", "ls -l", "test -s", "head -c1", "sed q"} {
			name := fmt.Sprintf("d%d/%dbrisk", i, count)
			s.holdAtGate(name)
			_, finish := s.startReading(`exec sed '' "$0"`, name)
			s.shell(looker + " mnt/" + name)
			s.openGate()
			output, _ := finish()
			expect(t, fmt.Sprint(count, " lines with ", looker), output, string(lines(0, count)))
		}
	}
}

// The survivor waits for the other's read-ahead. When that fails, it has one try left for the last page.
func TestAReaderOfThePageCacheOutlivesAnother(t *testing.T) {
	s := mountSynthetic(t)
	const count = briskLines + 100
	name := fmt.Sprintf("d/%dbrisk", count)
	s.holdAtGate(name)
	victim, finishVictim := s.startReading(`exec sed '' "$0"`, name)
	survivor, finish := s.startReading(`exec sed '' "$0"`, name)
	_ = syscall.Kill(victim, syscall.SIGKILL)
	_, _ = finishVictim()
	const lastPage = briskLines * lineLength &^ 4095
	harness.Eventually(t, "it asks for the last page", func() bool { return readingAt(survivor, lastPage) })
	s.awaitSignalChecks(survivor)
	s.openGate()
	output, _ := finish()
	expect(t, "sed", output, string(lines(0, count)))
}

func TestAScanStopsWhenAReaderLeavesItsReadAheadBehind(t *testing.T) {
	s := mountSynthetic(t)
	const last = briskLines * 3 / 4
	expect(t, "sed", s.shell(fmt.Sprintf("sed -n '%d{p;q}' mnt/d/%dbrisk", last, gatedLines)), string(lines(last-1, last)))
	s.awaitScan(false)
}
