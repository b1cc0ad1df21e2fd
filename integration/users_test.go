package integration

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"prunefs/integration/harness"
)

// ordinaryUser is "nobody", with a home that holds a copy of prunefs and of the sample lake.
type ordinaryUser struct {
	t    *testing.T
	home string
}

const nobody = 65534

func newOrdinaryUser(t *testing.T) ordinaryUser {
	harness.NeedFUSE(t)
	harness.NeedRoot(t)
	home, err := os.MkdirTemp("", "prunefs-user-") // only root may enter a t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		harness.DetachBelow(home)
		_ = os.RemoveAll(home)
	})
	harness.Shell(t, home, `cp "$1" prunefs && cp -r "$2" lake && chown -R 65534:65534 .`, harness.Binary(t), harness.Lake())
	return ordinaryUser{t, home}
}

func (u ordinaryUser) command(script string) *exec.Cmd {
	cmd := harness.Command(u.t, "bash", "-euc", script)
	cmd.Dir = u.home
	cmd.Env = []string{"HOME=" + u.home, "PATH=" + u.home + ":/usr/bin:/bin", "GORACE=atexit_sleep_ms=0"}
	cmd.SysProcAttr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	return cmd
}

func (u ordinaryUser) must(script string) string {
	u.t.Helper()
	return harness.Succeed(u.t, u.command(script))
}

func (u ordinaryUser) cannot(script, message string) {
	u.t.Helper()
	requireFailure(u.t, harness.Finish(u.t, u.command(script)), message)
}

func TestOrdinaryUserMountsThroughFusermount(t *testing.T) {
	harness.Need(t, "fusermount3")
	user := newOrdinaryUser(t)
	if harness.Finish(t, user.command("test -w /dev/fuse")).Code != 0 {
		user.cannot("prunefs mount lake mnt", "prunefs cat")
		harness.Missing(t, "needs a /dev/fuse that every user may open")
	}
	if got := user.must("prunefs mount lake mnt; wc -l <mnt/flights/data.csv; stat -c %u mnt/flights"); got != "60001\n65534\n" {
		t.Errorf("got %q", got)
	}
	requireFailure(t, harness.Exec(t, "ls", user.home+"/mnt"), "ermission denied")
	user.cannot("cd mnt; prunefs unmount .", "is busy: in use by")

	const signalDaemon = `pid=$(prunefs status mnt | sed -n 's/^pid: //p'); kill -$0 $pid; while test -e /proc/$pid/cwd; do sleep 0.05; done`
	user.must(strings.ReplaceAll(signalDaemon, "$0", "KILL"))
	user.must("prunefs mount lake mnt; cat mnt/loads/count")
	user.must(strings.ReplaceAll(signalDaemon, "$0", "TERM"))
	requireUnmounted(t, user.home)

	user.must("prunefs mount lake mnt; prunefs unmount mnt")
	requireUnmounted(t, user.home)
	if log := user.must("cat .local/state/prunefs/prunefs.log"); strings.Contains(log, "DATA RACE") || strings.Count(log, "msg=mounted") != 3 {
		t.Errorf("want three clean mounts in the log:\n%s", log)
	}
}

func TestOtherUsersNeedAllowOther(t *testing.T) {
	user := newOrdinaryUser(t)
	private := harness.MountAt(t, user.home+"/private", harness.Lake())
	private.Read("loads/count") // what the kernel has cached is private too
	user.cannot("cat private/loads/count", "ermission denied")
	user.cannot("ls private", "ermission denied")

	harness.MountAt(t, user.home+"/shared", harness.Lake(), "--allow-other")
	if got := user.must("cat shared/loads/count"); got != "6\n" {
		t.Errorf("got %q", got)
	}
	user.cannot("touch shared/new", "Read-only")
	user.cannot("prunefs status shared", "permission denied")
	user.cannot("prunefs unmount shared", "cannot unmount")
}

func TestTheUsualFUSEOptionsDecideWhoMayRead(t *testing.T) {
	user := newOrdinaryUser(t)
	for i, c := range []struct {
		options string
		shown   string // to the user, or "" if it is kept out
	}{
		{"allow_other,uid=65534,gid=7,umask=077", "65534 7 700\n"},
		{"allow_other,uid=7,gid=65534,umask=027", "7 65534 750\n"},
		{"allow_other,uid=7,gid=7,umask=027", ""},
		{"allow_root", ""},
	} {
		m := harness.MountAt(t, fmt.Sprint(user.home, "/mnt", i), harness.Lake(), "-o", c.options)
		m.Read("loads/count") // what the kernel has cached is private too
		script := fmt.Sprintf("cat %[1]s >/dev/null; stat -c '%%u %%g %%a' %[1]s", m.Path("loads/count"))
		if c.shown == "" {
			user.cannot(script, "ermission denied")
		} else if got := user.must(script); got != c.shown {
			t.Errorf("%s shows %q", c.options, got)
		}
	}
}
