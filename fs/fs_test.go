package fs

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"prunefs/integration/harness"
)

var (
	gatedContent = string(lines(0, gatedLines))
	gatedSize    = strconv.Itoa(gatedLines*lineLength) + "\n"
)

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s gave %d bytes %.200q, want %d bytes %.200q", what, len(got), got, len(want), want)
	}
}

func TestListersStartNoScan(t *testing.T) {
	harness.Need(t, listers...)
	s := mountSynthetic(t)
	harness.WriteFile(t, filepath.Join(s.folder, "Makefile"), "out: mnt/d/closed\n\t@echo 0\n")
	scripts := map[string]string{
		"ls":   "ls -l mnt/d | awk '/closed/ {print $5}'",
		"find": "find mnt/d -name closed -printf '%s\\n'",
		"du":   "du -b mnt/d/closed | cut -f1",
		"tree": "tree -s mnt/d | grep closed | tr -dc '0-9\\n'",
		"make": "make -s",
	}
	for _, lister := range listers {
		expect(t, lister, s.shell(scripts[lister]), "0\n")
	}
	s.openGate()
	expect(t, "stat", s.shell("stat -c %s mnt/d/closed"), gatedSize)
	expect(t, "ls once the size is known", s.shell(scripts["ls"]), gatedSize)
}

func TestStreamersGetTheFirstLineBeforeTheScanEnds(t *testing.T) {
	harness.Need(t, "stdbuf", "gawk")
	s := mountSynthetic(t)
	// md5sum prints only at the end; see TestStreamersDoNotWaitForTheSize.
	for _, reader := range []string{
		"cat", "head -1", "grep -m1 0", "gawk '{print; exit}'", "sed q",
		"stdbuf -oL cut -c1-", "stdbuf -oL paste", "stdbuf -oL nl -bn -s '' -w1",
		`bash -c 'test -s $0 && read -r l <$0 && echo $l'`, `dash -c 'test -s $0 && read -r l <$0 && echo $l'`,
	} {
		script := fmt.Sprintf(`exec 3< <(exec %s mnt/d/gated); read -r line <&3; echo "$line"; kill $! 2>/dev/null || true`, reader)
		expect(t, reader, s.shell(script), string(lines(0, 1)))
	}
}

func TestStreamersDoNotWaitForTheSize(t *testing.T) {
	harness.Need(t, streamers...)
	s := mountSynthetic(t)
	arguments := map[string][]string{"grep": {"0"}, "awk": {"1"}, "gawk": {"1"}, "sed": {"p"}, "cut": {"-c1-"}}
	for _, streamer := range streamers {
		args := append(arguments[streamer], s.path("d/gated"))
		if strings.HasSuffix(streamer, "sh") {
			args = []string{"-c", `test -s "$0" && while read -r line; do :; done <"$0"`, s.path("d/gated")}
		}
		pid, finish := s.start(streamer, args...)
		harness.Eventually(t, streamer+" has read the first line", func() bool { return readingAt(pid, lineLength) })
		_ = syscall.Kill(pid, syscall.SIGKILL)
		_, _ = finish()
	}
}

// readingAt reports whether a process has a file open at an offset.
func readingAt(pid, offset int) bool {
	descriptors, _ := filepath.Glob(procFile(uint32(pid), "fdinfo/*"))
	for _, descriptor := range descriptors {
		if info, _ := os.ReadFile(descriptor); strings.HasPrefix(string(info), fmt.Sprintf("pos:\t%d\n", offset)) {
			return true
		}
	}
	return false
}

func TestProgramsAreKnownByExecutableOrByTheUsersLists(t *testing.T) {
	harness.NeedPython(t)
	s := mountSynthetic(t)
	python := strings.TrimSpace(harness.Python(t, "import sys; print(sys.executable)"))
	script := func(name string) string {
		path := harness.WriteFile(t, filepath.Join(s.folder, name), "#!"+python+"\nimport os, sys\nprint(os.stat(sys.argv[1]).st_size)\n")
		s.shell("chmod +x " + name)
		return path
	}
	expect(t, "an added lister", harness.Output(t, script("my-long-named-lister"), s.path("d/gated")), "0\n")
	expect(t, "an added streamer", harness.Output(t, script("my-streamer"), s.path("d/gated")), fmt.Sprintln(hugeSize))
	expect(t, "a script called find", harness.Output(t, script("find"), s.path("d/3")), fmt.Sprintln(3*lineLength))
}

func TestAnEmptyFileIsEmptyForStreamers(t *testing.T) {
	s := mountSynthetic(t)
	expect(t, "test -s", s.shell("test -s mnt/d/0 || echo empty; test -s mnt/d/1 && echo full"), "empty\nfull\n")
}

func TestOtherProgramsNeverGetAShortRead(t *testing.T) {
	s := mountSynthetic(t)
	_, finish := s.start("dd", "status=none", "bs=64k", "count=1", "if="+s.path("d/gated"))
	s.awaitScan(true)
	time.Sleep(100 * time.Millisecond) // long enough for a wrong answer to be given
	s.openGate()
	output, _ := finish()
	expect(t, "dd", output, gatedContent[:64<<10])
}

// A lister's 0 and a streamer's huge size must reach neither a sendfile nor a seek.
func TestGuessesDoNotMisleadOthers(t *testing.T) {
	harness.Need(t, "busybox")
	harness.NeedPython(t)
	s := mountSynthetic(t)
	_, finishCopy := s.start("busybox", "cat", s.path("d/gated"))
	s.awaitScan(true)
	const seek = "import os, sys; f = os.open(sys.argv[1], os.O_RDONLY); os.read(f, 3); print(os.lseek(f, 0, os.SEEK_END))"
	seeker, finishSeek := s.start("python3", "-c", seek, s.path("d/gated"))
	harness.Eventually(t, "Python is about to seek", func() bool { return readingAt(seeker, 3) })
	s.shell("for i in 1 2 3 4 5; do test -s mnt/d/gated; ls -l mnt/d; done")
	s.openGate()
	output, _ := finishCopy()
	expect(t, "busybox cat", output, gatedContent)
	output, _ = finishSeek()
	expect(t, "a seek to the end", output, gatedSize)
}

func TestGrepFindsNoHoleWhenTheSizeBecomesKnown(t *testing.T) {
	s := mountSynthetic(t)
	_, finish := s.start("grep", "99999", s.path("d/gated"))
	s.awaitScan(true)
	s.openGate()
	output, _ := finish()
	expect(t, "grep", output, string(lines(99999, 100000)))
	expect(t, "grep", s.shell("grep 99999 mnt/d/100000"), output)
}

func TestFatalSignalsFreeTheClientAndStopTheScan(t *testing.T) {
	harness.NeedPython(t)
	s := mountSynthetic(t)
	clients := [][]string{{"cat"}, {"stat"}, {"python3", "-c", "import os, sys; os.stat(sys.argv[1])"}}
	for _, client := range clients {
		for _, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGKILL, syscall.SIGALRM} {
			pid, finish := s.start("env", append(append([]string{"--default-signal"}, client...), s.path("d/closed"))...)
			s.awaitScan(true)
			_ = syscall.Kill(pid, signal)
			if _, err := finish(); err == nil {
				t.Errorf("%v survived %v", client, signal)
			}
			s.awaitScan(false)
		}
	}
}

// timerProgram makes a call while harmless signals rain on it. It bypasses Python's own
// retries, and prints the call's result.
const timerProgram = `
import ctypes, os, signal, sys
libc = ctypes.CDLL(None)
for s in (signal.SIGALRM, signal.SIGURG, signal.SIGCHLD, signal.SIGPROF, signal.SIGWINCH):
    signal.signal(s, lambda *_: None)
signal.setitimer(signal.ITIMER_REAL, 0.005, 0.005)
if sys.argv[1] == "stat":
    print(os.stat(sys.argv[2]).st_size)
else:
    print(libc.read(os.open(sys.argv[2], os.O_RDONLY), ctypes.create_string_buffer(100), 100))
signal.setitimer(signal.ITIMER_REAL, 0)
`

func TestHarmlessSignalsFailNoCall(t *testing.T) {
	harness.NeedPython(t)
	for call, want := range map[string]string{"stat": gatedSize, "read": "100\n"} {
		s := mountSynthetic(t)
		pid, finish := s.start("python3", "-c", timerProgram, call, s.path("d/closed"))
		s.awaitScan(true)
		for _, signal := range []syscall.Signal{syscall.SIGURG, syscall.SIGCHLD, syscall.SIGPROF, syscall.SIGWINCH} {
			_ = syscall.Kill(pid, signal)
		}
		time.Sleep(3 * signalPoll)
		s.openGate()
		output, _ := finish()
		expect(t, call, output, want)
	}
}

func TestAFatalSignalAfterAHarmlessOneStillFreesTheClient(t *testing.T) {
	harness.NeedPython(t)
	s := mountSynthetic(t)
	pid, finish := s.start("python3", "-c", timerProgram, "stat", s.path("d/closed"))
	s.awaitScan(true)
	time.Sleep(2 * signalPoll)
	_ = syscall.Kill(pid, syscall.SIGTERM)
	if _, err := finish(); err == nil {
		t.Error("Python survived")
	}
}

func TestFailuresHaveTheirNumbers(t *testing.T) {
	s := mountSynthetic(t)
	for name, want := range map[string]syscall.Errno{
		"denied": syscall.EACCES, "changed": syscall.ESTALE, "argument": syscall.EINVAL, "missing": syscall.ENOENT,
		"broken": syscall.EIO, "panic": syscall.EIO, "lookup-panic": syscall.EIO,
	} {
		if _, err := os.Stat(s.path(name)); !errors.Is(err, want) {
			t.Errorf("stat of %s: %v, want %v", name, err, want)
		}
		if _, err := os.ReadFile(s.path(name)); !errors.Is(err, want) {
			t.Errorf("reading %s: %v, want %v", name, err, want)
		}
		if result := harness.Exec(t, "cat", s.path(name)); result.Code == 0 {
			t.Errorf("cat took %s for complete", name)
		}
	}
	expect(t, "a good file", harness.ReadFile(t, s.path("2")), string(lines(0, 2)))
}

func TestEveryWriteIsRefused(t *testing.T) {
	s := mountSynthetic(t)
	file, fresh := s.path("d/1"), s.path("d/new")
	for name, err := range map[string]error{
		"write": os.WriteFile(file, nil, 0o644), "create": os.WriteFile(fresh, nil, 0o644), "mkdir": os.Mkdir(fresh, 0o755),
		"unlink": syscall.Unlink(file), "rmdir": syscall.Rmdir(s.path("d")), "rename": syscall.Rename(file, fresh),
		"link": os.Link(file, fresh), "symlink": os.Symlink("x", fresh), "chmod": os.Chmod(file, 0o600),
		"truncate": os.Truncate(file, 0), "touch": os.Chtimes(file, time.Now(), time.Now()),
		"setxattr": unix.Setxattr(file, "user.x", nil, 0), "access": unix.Access(file, unix.W_OK),
	} {
		if !errors.Is(err, syscall.EROFS) {
			t.Errorf("%s: %v, want EROFS", name, err)
		}
	}
}

func TestModesTypeAndLongListings(t *testing.T) {
	s := mountSynthetic(t)
	expect(t, "stat", s.shell("stat -c '%a %Y' mnt/d mnt/d/1"), "755 1000000000\n644 1000000000\n")
	expect(t, "test -x", s.shell("test -x mnt/d/1 || echo no"), "no\n")
	expect(t, "df", s.shell("df --output=fstype mnt | tail -1"), "fuse.prunefs\n")
	expect(t, "ls", s.shell("ls -U mnt/dlong | sort -u | wc -l"), "5002\n")
	expect(t, "a long name", harness.ReadFile(t, s.path(strings.Repeat("d", 1024)+"/1")), string(lines(0, 1)))
}

func TestANameFollowsItsSourceAndAHandleKeepsItsVersion(t *testing.T) {
	s := mountSynthetic(t)
	got := s.shell(`
		test -e mnt/version || echo missing
		echo one >version; exec 3<mnt/version; before=$(stat -c %i mnt/version)
		test $before = $(stat -c %i mnt/version)
		echo second >version; cat mnt/version; cat <&3
		test $before != $(stat -c %i mnt/version)
		printf directory >version; test -d mnt/version; ls mnt/version >/dev/null
		echo third >version; cat mnt/version
		printf directory >version; test -d mnt/version
		rm version; test -e mnt/version || echo gone`)
	expect(t, "the script", got, "missing\nsecond\none\nthird\ngone\n")
}

func TestAVolatileFileIsMadeOnceForEachOpen(t *testing.T) {
	s := mountSynthetic(t)
	got := s.shell("cat mnt/runs; echo; cp mnt/runs copy; cat copy; echo; tar cf - mnt/runs | tar xOf -; echo; tail -c 9 mnt/runs")
	expect(t, "four readers", got, "x\nxx\nxxx\nxxxx")
}

func TestUnusedInodesAreShedButNotAWorkingDirectory(t *testing.T) {
	s := mountSynthetic(t)
	_, finish := s.start("bash", "-c", `cd "$0/mnt/dhome/d" && until test -e "$0/gate"; do sleep 0.05; done; /bin/pwd -P`, s.folder)
	for i := range 3 * maxInodes {
		if err := unix.Access(s.path("d/"+strconv.Itoa(-i)), unix.R_OK); err != nil {
			t.Fatal(err)
		}
	}
	harness.Eventually(t, "few inodes are left", func() bool {
		var stat unix.Statfs_t
		return unix.Statfs(s.path(""), &stat) == nil && stat.Files <= maxInodes
	})
	s.openGate()
	output, _ := finish()
	expect(t, "pwd", output, s.path("dhome/d")+"\n")
}

// A descriptor made with O_PATH pins an inode without opening it.
func TestAnInodeOutlivesItsSource(t *testing.T) {
	s := mountSynthetic(t)
	s.shell("echo one >version")
	var pinned [2]string
	for i, name := range []string{"d/3", "version"} {
		descriptor, err := unix.Open(s.path(name), unix.O_PATH|unix.O_CLOEXEC, 0)
		if err != nil {
			t.Fatal(err)
		}
		defer unix.Close(descriptor)
		pinned[i] = "/proc/self/fd/" + strconv.Itoa(descriptor)
	}
	s.shell("echo two >version; ls mnt/d/{100..200} mnt/collect >/dev/null")
	expect(t, "an unchanged file", harness.ReadFile(t, pinned[0]), string(lines(0, 3)))
	if content, err := os.ReadFile(pinned[1]); !errors.Is(err, syscall.ESTALE) {
		t.Errorf("a changed file gave %q, %v", content, err)
	}
}
