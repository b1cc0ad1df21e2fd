package harness

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/moby/sys/mountinfo"
)

// Mounted is a running daemon and its mount.
type Mounted struct {
	Dir string // the mount point
	PID int

	t       testing.TB
	logFile string
	exited  chan struct{}
	cmd     *exec.Cmd
}

// Mount runs `prunefs mount --foreground args... DIR` on a new folder until the test ends.
func Mount(t testing.TB, args ...string) *Mounted {
	t.Helper()
	return MountAt(t, filepath.Join(t.TempDir(), "mnt"), args...)
}

// MountAt is Mount on a chosen mount point, an absolute path.
func MountAt(t testing.TB, dir string, args ...string) *Mounted {
	t.Helper()
	NeedFUSE(t)
	return startDaemon(t, dir, "msg=mounted", slices.Concat([]string{"mount", "--foreground"}, args, []string{dir}))
}

// startDaemon runs prunefs until the test ends, and waits for a text in its log.
func startDaemon(t testing.TB, dir, ready string, args []string) *Mounted {
	t.Helper()
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	if err != nil {
		t.Fatal(err)
	}
	defer log.Close()
	cmd := exec.Command(Binary(t), args...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	m := &Mounted{Dir: dir, PID: cmd.Process.Pid, t: t, logFile: log.Name(), exited: make(chan struct{}), cmd: cmd}
	go func() {
		_ = cmd.Wait()
		close(m.exited)
	}()
	t.Cleanup(m.finish)
	Eventually(t, "the daemon answers", func() bool {
		if m.Exited() {
			t.Fatalf("%s ended before it was ready", cmd)
		}
		return strings.Contains(m.Log(), ready)
	})
	return m
}

// AsStreamer returns the flag with which the test's own reads stream, as cat's do.
// Without it, opening a file waits until the whole of it is made.
func AsStreamer() string { return "--streamers=" + filepath.Base(os.Args[0]) }

// For returns the same mount for use in a subtest, which its methods then fail.
func (m *Mounted) For(t testing.TB) *Mounted {
	shared := *m
	shared.t = t
	return &shared
}

// Path returns where a path from the mount's root is. It is not cleaned.
func (m *Mounted) Path(path string) string { return m.Dir + "/" + path }

// TryRead returns the content of a file of the mount, or the system call's error.
func (m *Mounted) TryRead(path string) (string, error) {
	m.t.Helper()
	content, err := Within(m.t, "reading "+path, func() ([]byte, error) {
		file, err := os.Open(m.Path(path))
		if err != nil {
			return nil, err
		}
		defer file.Close()
		return io.ReadAll(file) // os.ReadFile goes by the size, which a streamer must not
	})
	return string(content), err
}

// Read returns the content of a file of the mount, which must be readable.
func (m *Mounted) Read(path string) string {
	m.t.Helper()
	content, err := m.TryRead(path)
	if err != nil {
		message, _ := m.TryRead(filepath.Dir(path) + "/error")
		m.t.Fatalf("%v\n%s", err, message)
	}
	return content
}

// Stat describes an entry of the mount.
func (m *Mounted) Stat(path string) (os.FileInfo, error) {
	m.t.Helper()
	return Within(m.t, "stat of "+path, func() (os.FileInfo, error) { return os.Stat(m.Path(path)) })
}

// List returns the sorted names in a directory of the mount.
func (m *Mounted) List(path string) []string {
	m.t.Helper()
	entries, err := Within(m.t, "listing "+path, func() ([]os.DirEntry, error) { return os.ReadDir(m.Path(path)) })
	if err != nil {
		m.t.Fatal(err)
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name()
	}
	return names
}

// Status returns what `prunefs status` prints.
func (m *Mounted) Status() string {
	m.t.Helper()
	return Output(m.t, Binary(m.t), "status", m.Dir)
}

// Goroutines returns how many the daemon has.
func (m *Mounted) Goroutines() int {
	m.t.Helper()
	return m.numberAfter("goroutines:", m.Status())
}

// Descriptors returns how many files the daemon has open.
func (m *Mounted) Descriptors() int {
	m.t.Helper()
	entries, err := os.ReadDir(m.proc("fd"))
	if err != nil {
		m.t.Fatal(err)
	}
	return len(entries)
}

// Resident returns the daemon's resident memory in bytes, now and at its highest.
func (m *Mounted) Resident() (now, peak int64) {
	m.t.Helper()
	status := ReadFile(m.t, m.proc("status"))
	return int64(m.numberAfter("VmRSS:", status)) << 10, int64(m.numberAfter("VmHWM:", status)) << 10
}

func (m *Mounted) proc(name string) string { return filepath.Join("/proc", strconv.Itoa(m.PID), name) }

func (m *Mounted) numberAfter(key, text string) int {
	m.t.Helper()
	match := regexp.MustCompile(`(?m)^` + key + `\s+(\d+)`).FindStringSubmatch(text)
	if match == nil {
		m.t.Fatalf("no %q in:\n%s", key, text)
	}
	n, _ := strconv.Atoi(match[1])
	return n
}

// Log returns what the daemon has logged so far.
func (m *Mounted) Log() string {
	content, _ := os.ReadFile(m.logFile)
	return string(content)
}

// Exited reports whether the daemon has ended.
func (m *Mounted) Exited() bool {
	select {
	case <-m.exited:
		return true
	default:
		return false
	}
}

// Stop sends the daemon a signal, waits for it to end and returns its exit status.
func (m *Mounted) Stop(signal syscall.Signal) int {
	m.t.Helper()
	_ = m.cmd.Process.Signal(signal)
	select {
	case <-m.exited:
	case <-time.After(Timeout() / 6):
		m.t.Errorf("the daemon did not end on %v", signal)
		_ = m.cmd.Process.Signal(syscall.SIGQUIT) // logs every goroutine's stack
		time.AfterFunc(5*time.Second, func() { _ = m.cmd.Process.Kill() })
		<-m.exited
	}
	return m.cmd.ProcessState.ExitCode()
}

// finish takes the mount down, and fails the test if the daemon crashed or raced.
func (m *Mounted) finish() {
	m.Stop(syscall.SIGTERM)
	DetachBelow(m.Dir)
	if report := raceReports(strconv.Itoa(m.PID)); report != "" {
		m.t.Errorf("the daemon has a data race:\n%s", report)
	}
	log := m.Log()
	if regexp.MustCompile(`(?m)^panic: |^fatal error: |msg=panic`).MatchString(log) {
		m.t.Error("the daemon panicked")
	}
	if m.t.Failed() {
		m.t.Logf("the daemon's log:\n%s", lastBytes(log))
	}
}

// MountsBelow returns the prunefs mounts at or below dir, without touching them.
func MountsBelow(dir string) []*mountinfo.Info {
	mounts, _ := mountinfo.GetMounts(mountinfo.PrefixFilter(dir))
	return slices.DeleteFunc(mounts, func(m *mountinfo.Info) bool { return m.FSType != "fuse.prunefs" })
}

// DetachBelow removes every prunefs mount at or below dir, even if busy or dead. A
// daemon ends by itself once its mount is gone.
func DetachBelow(dir string) {
	for _, mount := range MountsBelow(dir) {
		if syscall.Unmount(mount.Mountpoint, syscall.MNT_DETACH|syscall.MNT_FORCE) != nil {
			_ = exec.Command("fusermount3", "-uz", mount.Mountpoint).Run()
		}
	}
}
