//go:build linux

package fs

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/hanwen/go-fuse/v2/fuse"
	"golang.org/x/sys/unix"

	"prunefs/integration/harness"
)

// fakeProcess is what /proc shows of a process.
type fakeProcess struct {
	executable string // "" if it cannot be read
	hardLinked bool
	content    string // of the executable
	name       string
	argv0      string
	status     string
	maps       string
}

func (p fakeProcess) caller(t *testing.T) caller {
	c := caller{thread: uint32(os.Getpid()), proc: t.TempDir()}
	harness.WriteFile(t, c.path("status"), fmt.Sprintf("Name:\t%s\nTgid:\t7\n%s", p.name, p.status))
	harness.WriteFile(t, c.path("maps"), p.maps)
	harness.WriteFile(t, c.path("comm"), p.name+"\n")
	harness.WriteFile(t, c.path("task/7/comm"), p.name+"\n")
	harness.WriteFile(t, c.path("cmdline"), p.argv0+"\x00data.csv\x00")
	if p.executable != "" {
		file := harness.WriteFile(t, filepath.Join(c.proc, p.executable), p.content)
		if err := os.Symlink(file, c.path("exe")); err != nil {
			t.Fatal(err)
		}
		if p.hardLinked && os.Link(file, file+"2") != nil {
			t.Fatal("cannot link")
		}
	}
	return c
}

func TestCallersGetTheirRoles(t *testing.T) {
	programs := newPrograms(Options{Streamers: []string{"/opt/jq"}, Listers: []string{"my-long-named-lister"}})
	for _, c := range []struct {
		what string
		fakeProcess
		want role
	}{
		{"cat", fakeProcess{executable: "cat"}, roleSizeIgnorer},
		{"cat after an upgrade", fakeProcess{executable: "cat (deleted)"}, roleSizeIgnorer},
		{"awk", fakeProcess{executable: "gawk", name: "awk", argv0: "awk"}, roleAwk},
		{"gawk with an extension", fakeProcess{executable: "gawk", maps: "/usr/lib/gawk/filefuncs.so"}, roleOther},
		{"sh", fakeProcess{executable: "dash", name: "sh", argv0: "sh"}, roleShell},
		{"a program called ls", fakeProcess{executable: "rclone", name: "ls", argv0: "ls"}, roleOther},
		{"busybox cat", fakeProcess{executable: "busybox", name: "busybox", argv0: "busybox"}, roleOther},
		{"busybox as cat", fakeProcess{executable: "busybox", name: "cat", argv0: "/bin/cat"}, roleSizeIgnorer},
		{"busybox as grep", fakeProcess{executable: "busybox", name: "grep", argv0: "grep"}, roleOther},
		{"busybox as sh", fakeProcess{executable: "busybox", name: "sh", argv0: "-sh"}, roleMultiCallShell},
		{"hard-linked find", fakeProcess{executable: "find", hardLinked: true, name: "find", argv0: "find"}, roleLooker},
		{"hard-linked grep", fakeProcess{executable: "grep", hardLinked: true, name: "grep", argv0: "grep"}, roleOther},
		{"hard-linked GNU grep", fakeProcess{executable: "grep", hardLinked: true, content: "(C) Free Software Foundation"}, roleSizeIgnorer},
		{"tar in hard-linked find", fakeProcess{executable: "find", hardLinked: true, name: "tar", argv0: "find"}, roleOther},
		{"another user's ls", fakeProcess{name: "ls", argv0: "ls"}, roleLooker},
		{"another user's head", fakeProcess{name: "head", argv0: "head"}, roleStreamer},
		{"another user's login shell", fakeProcess{name: "zsh", argv0: "-zsh"}, roleShell},
		{"another user's script called find", fakeProcess{name: "find", argv0: "python3"}, roleOther},
		{"an added executable", fakeProcess{executable: "jq", hardLinked: true}, roleSizeIgnorer},
		{"an added script", fakeProcess{executable: "python3", name: "my-long-named-l"}, roleLooker},
	} {
		if got := programs.roleOf(c.caller(t)); got != c.want {
			t.Errorf("%s has role %d, want %d", c.what, got, c.want)
		}
	}
	if got := programs.roleOf(caller{proc: "/proc"}); got != roleOther {
		t.Errorf("a caller in another PID namespace has role %d", got)
	}
}

// The promises that must survive any change to the table.
func TestThePolicyGuessesOnlyWhereThatIsHarmless(t *testing.T) {
	if policy[roleOther] != (rules{openWhenFinished, readWhenFinished, trueSize, trueSize}) {
		t.Error("an unknown program must wait for everything")
	}
	for role, r := range policy {
		if (r.open == openAtOnce) != (r.read != readWhenFinished) {
			t.Errorf("role %d: only a program that reads early gains by opening early, and it must", role)
		}
		if r.statInUse == estimate || r.statInUse == estimateUnlessEmpty {
			t.Errorf("role %d could read a file by its estimate", role)
		}
		if (r.stat == hugeUnlessEmpty || r.statInUse == hugeUnlessEmpty) && r.read != readAsProduced {
			t.Errorf("role %d gets the huge size, but is not known to read to the end", role)
		}
	}
}

func TestOnlySignalsThatEndACallerEndItsCall(t *testing.T) {
	set := func(name string, signal syscall.Signal) string {
		return fmt.Sprintf("%s:\t%016x\n", name, 1<<(signal-1))
	}
	for status, want := range map[string]fate{
		"":                             goesOn,
		"State:\tZ (zombie)\n":         stopping,
		set("SigPnd", syscall.SIGKILL): stopping,
		set("ShdPnd", syscall.SIGALRM): stopping,
		set("ShdPnd", syscall.SIGCHLD): goesOn,
		set("ShdPnd", syscall.SIGALRM) + set("SigCgt", syscall.SIGALRM): goesOn,
		set("ShdPnd", syscall.SIGINT) + set("SigCgt", syscall.SIGINT):   stopping,
		set("ShdPnd", syscall.SIGTERM) + set("SigBlk", syscall.SIGTERM): goesOn,
	} {
		if got := (fakeProcess{status: status}).caller(t).fate(); got != want {
			t.Errorf("%q: fate %d, want %d", status, got, want)
		}
	}
	if hidden := (caller{thread: uint32(os.Getpid()), proc: t.TempDir()}); hidden.fate() != unseen {
		t.Error("a hidden process was taken for one that has ended")
	}
}

func TestLookersShareASecondAndRegainItInTen(t *testing.T) {
	var lookers allowance
	at := func(milliseconds time.Duration) time.Time {
		return time.Unix(1e9, 0).Add(milliseconds * time.Millisecond)
	}
	lookers.spend(at(0), at(900))
	if !lookers.hasTime(at(900)) {
		t.Error("no time is left after 0.9 s")
	}
	lookers.spend(at(900), at(1900))
	if lookers.hasTime(at(9000)) || !lookers.hasTime(at(10_000)) {
		t.Error("time was not regained at a tenth of the clock's pace")
	}
}

func TestModesAndAllowRootDecideWhoMayRead(t *testing.T) {
	const owner, team, stranger = 60001, 60002, 60003
	member := fakeProcess{status: "Groups:\t5 60002 \n"}.caller(t)
	member.Uid = stranger
	as := func(uid, gid uint32) caller { return caller{Owner: fuse.Owner{Uid: uid, Gid: gid}} }
	callers := []caller{as(0, 0), as(uint32(os.Geteuid()), 0), as(owner, team), as(stranger, team), member, as(stranger, stranger)}
	for want, options := range map[string]Options{
		"yyyyyy": {},
		"yyyyyn": {Umask: new(uint32(0o027))},
		"yyynnn": {Umask: new(uint32(0o077))},
		"yyynny": {Umask: new(uint32(0o070))},
		"yynnnn": {AllowRoot: true},
	} {
		options.UID, options.GID = new(uint32(owner)), new(uint32(team))
		a := newAccess(options)
		for i, c := range callers {
			if a.allows(c, a.fileMode, unix.R_OK) != (want[i] == 'y') {
				t.Errorf("caller %d does not get its part of %s", i, want)
			}
		}
	}
}

func TestAContextIsQuotedAndGoesOnlyToSELinux(t *testing.T) {
	options := Options{Context: "system_u:object_r:container_file_t:s0:c1,c2"}
	expect(t, "with SELinux", fmt.Sprint(kernelOptions(options, true)), `[ro context="`+options.Context+`"]`)
	expect(t, "without", fmt.Sprint(kernelOptions(options, false)), "[ro]")
}

func TestGVisorIsToldFromLinux(t *testing.T) {
	if !isGVisor("4.4.0", "#1 SMP Sun Jan 10 15:06:54 PST 2016") || isGVisor("4.4.0", "#1 SMP Mon Jan 11 09:00:00 UTC 2016") {
		t.Error("only its build date tells gVisor from Linux 4.4")
	}
}
