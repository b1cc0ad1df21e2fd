package integration

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"prunefs/integration/harness"
)

func requireFailure(t *testing.T, result harness.Result, message string) {
	t.Helper()
	if result.Code == 0 || !strings.Contains(result.Stderr, message) {
		t.Fatalf("got status %d and %q, want a failure with %q", result.Code, result.Stderr, message)
	}
}

func requireUnmounted(t *testing.T, dir string) {
	t.Helper()
	if len(harness.MountsBelow(dir)) > 0 {
		t.Fatalf("%s is still mounted", dir)
	}
}

// holdOpen opens a file of a mount until the test ends, and reads its first byte.
func holdOpen(t *testing.T, path string) *os.File {
	t.Helper()
	file, err := harness.Within(t, "opening "+path, func() (*os.File, error) {
		file, err := os.Open(path)
		if err == nil {
			_, err = file.Read(make([]byte, 1))
		}
		return file, err
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = file.Close() })
	return file
}

func TestSignalsUnmount(t *testing.T) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGINT} {
		m := harness.Mount(t, harness.Lake())
		m.Read("flights/data.csv")
		if status := m.Stop(signal); status != 0 {
			t.Errorf("%v: exit status %d", signal, status)
		}
		requireUnmounted(t, m.Dir)
	}
}

func TestSignalEndsBusyMountWithoutShortFile(t *testing.T) {
	m := harness.Mount(t, harness.Lake())
	file := holdOpen(t, m.Path("flights/data.csv"))
	if status := m.Stop(syscall.SIGTERM); status != 0 || !strings.Contains(m.Log(), "is busy") {
		t.Errorf("exit status %d, want 0 and a word that the mount was busy", status)
	}
	requireUnmounted(t, m.Dir)
	if n, err := io.Copy(io.Discard, file); err == nil {
		t.Errorf("the file ended after %d bytes with no error", n)
	}
}

func TestUnmountOfBusyMount(t *testing.T) {
	m := harness.Mount(t, harness.Lake())
	file := holdOpen(t, m.Path("flights/data.csv"))
	requireFailure(t, harness.Prunefs(t, "unmount", m.Dir), fmt.Sprintf("(pid %d)", os.Getpid()))

	harness.Output(t, "prunefs", "unmount", m.Dir, "--lazy")
	requireUnmounted(t, m.Dir)
	rest, err := harness.Within(t, "reading on", func() ([]byte, error) { return io.ReadAll(file) })
	if want := harness.Cat(t, harness.Lake(), "flights/data.csv")[1:]; err != nil || string(rest) != want {
		t.Errorf("the reader got %d more bytes and %v, want %d", len(rest), err, len(want))
	}
	_ = file.Close()
	harness.Eventually(t, "the daemon ends", m.Exited)
}

func TestDetachedDaemonLeavesItsSuccessorAlone(t *testing.T) {
	old := harness.Mount(t, harness.Lake())
	holdOpen(t, old.Path("flights/data.csv"))
	harness.Output(t, "prunefs", "unmount", "--lazy", old.Dir)
	successor := harness.MountAt(t, old.Dir, harness.Lake())
	old.Stop(syscall.SIGTERM)
	if got := successor.Read("loads/count"); got != "6\n" {
		t.Errorf("got %q", got)
	}
}

func TestIdleDaemonReturnsMemory(t *testing.T) {
	t.Parallel()
	if harness.Race() {
		t.Skip("the race detector keeps its own memory")
	}
	m := harness.Mount(t, harness.Lake())
	idle, _ := m.Resident()
	for i := range 20 {
		m.Read(fmt.Sprintf("flights/order/tail,dest/offset/%d/agg/sum.distance/data.csv", i))
	}
	const margin = 24 << 20
	if _, peak := m.Resident(); peak < idle+margin {
		t.Fatalf("the work took only %d MiB, so there is nothing to return", (peak-idle)>>20)
	}
	harness.Eventually(t, "the memory is returned", func() bool {
		now, _ := m.Resident()
		return now < idle+margin
	})
}

func TestCatShowsProgressOnlyOnATerminal(t *testing.T) {
	t.Parallel()
	harness.Need(t, "script")
	harness.Binary(t)
	// The reader stalls until the terminal has shown progress.
	got := harness.Shell(t, t.TempDir(), `
		export LAKE=$1 SHELL=/bin/sh
		script -qefc 'prunefs cat "$LAKE" flights/data.csv | { until grep -q "scann[e]d" screen; do sleep 0.1; done; wc -l; }' screen
		prunefs cat "$LAKE" flights/data.csv 2>errors | { sleep 1; cat >/dev/null; }
		test ! -s errors`, harness.Lake())
	if !regexp.MustCompile(`of 60,000 rows \(\d+%\)\r\x1b\[K60001\r\n$`).MatchString(got) {
		t.Errorf("want progress that is erased before the count; got %q", got)
	}
}

func TestDeadMountIsCleared(t *testing.T) {
	m := harness.Mount(t, harness.Lake())
	holdOpen(t, m.Path("flights/data.csv"))
	m.Stop(syscall.SIGKILL)
	requireFailure(t, harness.Prunefs(t, "status", m.Dir), "has died")

	again := harness.MountAt(t, m.Dir, harness.Lake())
	if mounts := len(harness.MountsBelow(m.Dir)); mounts != 1 || again.Read("loads/count") != "6\n" {
		t.Errorf("%d mounts, want one that works", mounts)
	}
	again.Stop(syscall.SIGKILL)
	harness.Output(t, "prunefs", "unmount", m.Dir+"/")
	requireUnmounted(t, m.Dir)
}

func TestMountsShareCacheAndKilledOneLeavesNothing(t *testing.T) {
	const sorted = "flights/order/dep_delay,tail/data.jsonl" // larger than the memory, so it spills and spools
	cache := t.TempDir()
	args := []string{harness.Lake(), "--memory", "8MiB", "--cache-dir", cache}
	want := harness.Cat(t, harness.Lake(), sorted)
	killed, survivor := harness.Mount(t, args...), harness.Mount(t, args...)
	for _, m := range []*harness.Mounted{killed, survivor} {
		holdOpen(t, m.Path(sorted))
		if m.Read(sorted) != want {
			t.Fatal("a mount that shares its cache folder gave other bytes")
		}
	}
	killed.Stop(syscall.SIGKILL)
	next := harness.Mount(t, args...)
	if survivor.Read(sorted) != want {
		t.Error("a new mount disturbed a running one")
	}
	next.Stop(syscall.SIGTERM)
	survivor.Stop(syscall.SIGTERM)
	err := filepath.WalkDir(cache, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			t.Errorf("%s was left behind", path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
}

func TestStatusShowsRunningScan(t *testing.T) {
	m := harness.Mount(t, repeatedFlights(t, 20), "--memory", "8MiB", harness.AsStreamer())
	holdOpen(t, m.Path("many/data.jsonl"))
	scan := regexp.MustCompile(fmt.Sprintf(`(?m)^scan: /many/data.jsonl: .* read in .*, for %s \(pid %d\) of \S+$`, filepath.Base(os.Args[0]), os.Getpid()))
	if status := m.Status(); !scan.MatchString(status) || !strings.Contains(status, fmt.Sprintf("pid: %d\n", m.PID)) {
		t.Errorf("the status lacks the scan, its caller or the daemon:\n%s", status)
	}
}

func TestLogIsBounded(t *testing.T) {
	old := strings.Repeat("old\n", 1<<20)
	log := harness.WriteFile(t, filepath.Join(t.TempDir(), "prunefs.log"), old)
	harness.NeedFUSE(t)
	dir := t.TempDir()
	t.Cleanup(func() { harness.DetachBelow(dir) })
	harness.Output(t, harness.Binary(t), "mount", harness.Lake(), dir, "--log-file", log)
	harness.Output(t, "prunefs", "unmount", dir)
	if now := harness.ReadFile(t, log); strings.Count(now, "\n") != 2 || harness.ReadFile(t, log+".1") != old {
		t.Errorf("a full log was not rotated: it has %d bytes", len(now))
	}
}

// go run deletes its binary as soon as the command returns.
func TestDaemonNeedsNothingOfItsCaller(t *testing.T) {
	harness.NeedFUSE(t)
	harness.Need(t, "flock")
	dir := t.TempDir()
	t.Cleanup(func() { harness.DetachBelow(dir) })
	got := harness.Shell(t, dir, `
		mkdir start && cp "$1" start/prunefs && cd start
		output=$(flock ../lock ./prunefs mount "$2" ../mnt 2>&1)
		cd .. && rm -r start
		flock --nonblock lock cat mnt/loads/count
		prunefs unmount mnt`, harness.Binary(t), harness.Lake())
	if got != "6\n" {
		t.Errorf("got %q", got)
	}
}

// The helper goes into an /sbin that only this test's namespace sees.
func TestFstab(t *testing.T) {
	harness.NeedFUSE(t)
	harness.NeedRoot(t)
	harness.Need(t, "unshare", "mount", "findmnt")
	dir := t.TempDir()
	harness.WriteFile(t, dir+"/fstab", fmt.Sprintf(`
		%[1]s %[2]s/a prunefs      defaults,nofail,_netdev,memory=64MiB,x-systemd.automount 0 0
		none  %[2]s/b fuse.prunefs ro,table=only=%[1]s/loads.parquet 0 0
		none  %[2]s/c prunefs      table=only=%[1]s/orders.parquet 0 0`+"\n", harness.Lake(), dir))
	harness.WriteFile(t, dir+"/script", `
		mkdir a b c sbin
		ln -s "$1" sbin/mount.prunefs
		ln -s "$1" sbin/mount.fuse.prunefs
		mount --bind sbin /sbin
		mount --all --fstab fstab
		mount --all --fstab fstab
		cat a/flights/count b/only/count c/only/count
		findmnt --noheadings --output FSTYPE a
		umount a b c
		mount -t prunefs "$2/loads.parquet" a
		cat a/count
		prunefs unmount a`)
	got := harness.Shell(t, dir, `unshare --mount --pid --mount-proc --kill-child bash -eu script "$@"`, harness.Binary(t), harness.Lake())
	if want := "60000\n6\n5000\nfuse.prunefs\n6\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

// Only this test's namespace sees the empty /dev.
func TestWithoutFUSE(t *testing.T) {
	harness.NeedFUSE(t)
	harness.NeedRoot(t)
	harness.Need(t, "unshare", "mount")
	result := harness.Exec(t, "unshare", "--mount", "sh", "-ec",
		`mount -t tmpfs none /dev; touch /dev/null; "$0" cat "$1" loads/count; "$0" mount "$1" "$2"`,
		harness.Binary(t), harness.Lake(), t.TempDir())
	requireFailure(t, result, "install the fuse3 package")
	if result.Stdout != "6\n" {
		t.Errorf("cat printed %q", result.Stdout)
	}
}
