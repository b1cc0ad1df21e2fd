//go:build linux

package fs

import (
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"prunefs/integration/harness"
)

func gatedContent() string { return string(lines(0, gatedLines)) }
func gatedSize() string    { return fmt.Sprintln(gatedLines * lineLength) }

func expect(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s gave %d bytes %.200q, want %d bytes %.200q", what, len(got), got, len(want), want)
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
		rm version; test -e mnt/version || cd mnt/version 2>/dev/null || echo gone`)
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

func TestAutoUnmountClearsTheMountOfAKilledDaemon(t *testing.T) {
	s := mountSyntheticWith(t, Options{AutoUnmount: true, Context: "system_u:object_r:tmp_t:s0"}, 0)
	exists(s.path("")) // the kernel now has the root's attributes
	_ = s.daemon.Kill()
	harness.Eventually(t, "the mount is gone", func() bool { return len(harness.MountsBelow(s.folder)) == 0 })
}

func TestOwnersAndModesAreShownAndEnforced(t *testing.T) {
	harness.NeedRoot(t)
	harness.Need(t, "setpriv")
	// Root goes first, so that the kernel has cached all it can.
	const script = `
		cd mnt; stat -c '%u %g %a' d d/1; cat d/1 >/dev/null
		for ids in "7 1 1" "9 8 1" "9 9 8" "9 9 9"; do
			set -- $ids
			for command in "cat d/1" "stat d/1" "ls d" "ls ." "stat d" "test -r d"; do
				setpriv --reuid $1 --regid $2 --groups $3 $command >/dev/null 2>&1 && printf y || printf n
			done
			echo
		done`
	for want, options := range map[string]Options{
		"7 8 750\n7 8 750\nyyyyyy\nyyyyyy\nyyyyyy\nnnnnnn\n": {AllowOther: true, Umask: new(uint32(0o027))},
		"7 8 755\n7 8 644\n" + strings.Repeat("nnnnnn\n", 4): {AllowRoot: true},
	} {
		options.UID, options.GID = new(uint32(7)), new(uint32(8))
		expect(t, "the users", mountSyntheticWith(t, options, 0).shell(script), want)
	}
}
