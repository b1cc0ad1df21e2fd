//go:build linux

package fs

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"prunefs/integration/harness"
	"prunefs/scan/budget"
	"prunefs/scan/encode"
	"prunefs/scan/store"
	"prunefs/views"
	"prunefs/views/spool"
)

// The test binary serves a synthetic tree when this variable names a folder. A daemon
// must not share a process with its readers.
const serveVariable = "PRUNEFS_TEST_SERVE"

func TestMain(m *testing.M) {
	if folder := os.Getenv(serveVariable); folder != "" {
		if err := serveSynthetic(folder); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

func serveSynthetic(folder string) error {
	files, err := spool.New(budget.New(2, 1<<30), folder, 1<<30)
	if err != nil {
		return err
	}
	var options Options
	if err := json.Unmarshal([]byte(os.Args[1]), &options); err != nil {
		return err
	}
	server, err := Mount(&syntheticTree{spool: files, threads: budget.New(2, 1), folder: folder}, filepath.Join(folder, "mnt"), options)
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(folder, "mounted"), nil, 0o644); err != nil {
		return err
	}
	server.Wait()
	files.Close()
	return nil
}

// syntheticTree has a directory for every name that starts with "d", each with the files:
//
//	N        N numbered lines, or none if N is negative
//	Nparts   N parts of 8 MiB
//	gated    lines, of which all but the first wait until the test opens the gate
//	closed   the same, but even the first waits
//	short    like gated, but the first read-ahead reaches its end
//	late     like gated, but it fails after the gate
//	Nbrisk   N lines, of which the first briskLines come at once and the rest after the gate
//	spoilt   like such a file, but it fails after the gate
//	halting  like gated, but its first line comes slowly, in two halves
//	cheap    three lines that claim to be cheap
//	slow     like gated, but it claims to be cheap
//	version  what the test last wrote to its own file of that name
//	runs     how many times it was made
//	denied, changed, argument, broken, panic
//	         a line, and then that failure
type syntheticTree struct {
	spool   *spool.Spool
	threads *budget.Budget
	folder  string
	runs    atomic.Int64
}

const (
	estimatedSize = 1234 // of every file
	lineLength    = 16
	linesPerBlock = 16 << 10
	blocksPerPart = 32
	gatedLines    = 100_000
	shortLines    = 300
	briskLines    = 20_000
)

func lines(from, to int) []byte {
	text := make([]byte, 0, (to-from)*lineLength)
	for i := from; i < to; i++ {
		text = fmt.Appendf(text, "%015d\n", i)
	}
	return text
}

func (t *syntheticTree) Spool() *spool.Spool { return t.spool }

func (t *syntheticTree) List(_ context.Context, path []string) ([]views.Entry, error) {
	entries := []views.Entry{{Name: "gated"}, {Name: "closed"}}
	if len(path) == 1 && path[0] == "dlong" {
		for i := range 5000 {
			entries = append(entries, views.Entry{Name: "d" + strconv.Itoa(i), Dir: true})
		}
	}
	return entries, nil
}

func (t *syntheticTree) Lookup(_ context.Context, path []string) (views.Entry, error) {
	entry := views.Entry{Dir: true, ModTime: time.Unix(1e9, 0)}
	if len(path) == 0 {
		return entry, nil
	}
	name, key := path[len(path)-1], strings.Join(path, "/")
	if name == "lookup-panic" {
		panic("in a lookup")
	}
	if name == "collect" {
		runtime.GC()
		return entry, nil
	}
	if name == "version" {
		content, err := os.ReadFile(filepath.Join(t.folder, name))
		if err != nil {
			return entry, views.ErrNotFound
		}
		if string(content) == "directory" {
			return entry, nil
		}
		return file(key+string(content), false, encode.Bytes(content)), nil
	}
	if segments, ok := t.segments(name); ok {
		entry = file(key, name == "runs", segments...)
		entry.File.NeverEmpty = name == "closed"
		entry.File.Estimate = func() (int64, bool) { return estimatedSize, name == "cheap" || name == "slow" }
		return entry, nil
	}
	if name[0] != 'd' {
		return entry, views.ErrNotFound
	}
	return entry, nil
}

func file(key string, volatile bool, segments ...encode.Segment) views.Entry {
	open := func(context.Context) (spool.Content, error) {
		return spool.Content{Segments: func(yield func(encode.Segment, error) bool) {
			for _, segment := range segments {
				if !yield(segment, nil) {
					return
				}
			}
		}}, nil
	}
	return views.Entry{ModTime: time.Unix(1e9, 0), File: &spool.Source{Key: key, Path: key, Volatile: volatile, Open: open}}
}

type emitter = func([]byte) error

func (t *syntheticTree) segments(name string) ([]encode.Segment, bool) {
	first := encode.Bytes(lines(0, 1))
	failing := func(err error) []encode.Segment {
		return []encode.Segment{first, {Produce: func(context.Context, emitter) error { return fmt.Errorf("x.parquet: %w", err) }}}
	}
	switch name {
	case "gated", "slow":
		return []encode.Segment{first, t.afterGate(1, gatedLines)}, true
	case "short":
		return []encode.Segment{first, t.afterGate(1, shortLines)}, true
	case "late":
		return []encode.Segment{first, t.afterGate(1, gatedLines), failing(syscall.EIO)[1]}, true
	case "spoilt":
		return []encode.Segment{encode.Bytes(lines(0, briskLines)), t.afterGate(briskLines, gatedLines), failing(syscall.EIO)[1]}, true
	case "halting":
		return []encode.Segment{delayed(lines(0, 1)[:8]), delayed(lines(0, 1)[8:]), t.afterGate(1, gatedLines)}, true
	case "cheap":
		return []encode.Segment{encode.Bytes(lines(0, 3))}, true
	case "closed":
		return []encode.Segment{t.afterGate(0, gatedLines)}, true
	case "runs":
		return []encode.Segment{{Produce: func(_ context.Context, emit emitter) error {
			return emit([]byte(strings.Repeat("x", int(t.runs.Add(1)))))
		}}}, true
	case "denied":
		return failing(store.ErrDenied), true
	case "changed":
		return failing(store.ErrChanged), true
	case "argument":
		return failing(views.ErrArgument), true
	case "broken":
		return failing(syscall.ENOENT), true
	case "panic":
		return []encode.Segment{first, {Produce: func(context.Context, emitter) error { panic("in a scan") }}}, true
	}
	if parts, ok := strings.CutSuffix(name, "parts"); ok {
		return t.repeated(parts)
	}
	count, brisk := strings.CutSuffix(name, "brisk")
	n, err := strconv.Atoi(count)
	if err != nil {
		return nil, false
	}
	if brisk {
		return []encode.Segment{encode.Bytes(lines(0, briskLines)), t.afterGate(briskLines, n)}, true
	}
	return []encode.Segment{encode.Bytes(lines(0, max(n, 0)))}, true
}

// repeated is the cheapest possible production, for measuring all that follows it.
func (t *syntheticTree) repeated(parts string) (segments []encode.Segment, ok bool) {
	n, err := strconv.Atoi(parts)
	repeatedBlock := sync.OnceValue(func() []byte { return lines(0, linesPerBlock) })
	for range n {
		segments = append(segments, encode.Segment{Produce: func(ctx context.Context, emit emitter) error {
			return t.threads.Work(ctx, func() error {
				for range blocksPerPart {
					if err := emit(append(budget.Buffer(len(repeatedBlock()))[:0], repeatedBlock()...)); err != nil {
						return err
					}
				}
				return nil
			})
		}})
	}
	return segments, err == nil
}

// delayed starts after the segments before it, and then takes longer than a read waits before
// it settles for fewer bytes.
func delayed(content []byte) encode.Segment {
	return encode.Segment{Last: true, Produce: func(ctx context.Context, emit emitter) error {
		time.Sleep(50 * time.Millisecond)
		return encode.Bytes(content).Produce(ctx, emit)
	}}
}

// afterGate leaves a file "waiting*" in the test's folder for as long as it waits.
func (t *syntheticTree) afterGate(from, to int) encode.Segment {
	return encode.Segment{Produce: func(ctx context.Context, emit emitter) error {
		waiting, err := os.CreateTemp(t.folder, "waiting")
		if err != nil {
			return err
		}
		defer os.Remove(waiting.Name())
		defer waiting.Close()
		for !exists(filepath.Join(t.folder, "gate")) {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(2 * time.Millisecond):
			}
		}
		return emit(lines(from, to))
	}}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// synthetic is a mounted syntheticTree. Its folder holds the mount point "mnt".
type synthetic struct {
	t      testing.TB
	folder string
	daemon *os.Process
}

func mountSynthetic(t testing.TB) synthetic {
	t.Helper()
	return mountSyntheticWith(t, Options{}, 0)
}

// mountSyntheticWith puts the daemon in the new namespaces that cloneFlags names.
func mountSyntheticWith(t testing.TB, options Options, cloneFlags uintptr) synthetic {
	t.Helper()
	harness.NeedFUSE(t)
	s := synthetic{t: t, folder: t.TempDir()}
	if err := os.Mkdir(s.path(""), 0o755); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	encoded, _ := json.Marshal(options)
	daemon := exec.Command(os.Args[0], string(encoded))
	daemon.Env = append(os.Environ(), serveVariable+"="+s.folder)
	daemon.Stderr = &log
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Cloneflags: cloneFlags}
	if cloneFlags != 0 {
		daemon.SysProcAttr.Pdeathsig = 0 // Go takes a parent that it cannot see for a dead one
	}
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	s.daemon = daemon.Process
	t.Cleanup(func() {
		harness.DetachBelow(s.folder)
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
		if t.Failed() || strings.Contains(log.String(), "DATA RACE") {
			t.Errorf("the daemon's log:\n%s", log.String())
		}
	})
	// The mount answers before Mount returns, but Mount then opens a file in it. A daemon that
	// is killed while it waits for its own answer cannot exit.
	harness.Eventually(t, "Mount has returned", func() bool { return exists(filepath.Join(s.folder, "mounted")) })
	return s
}

func (s synthetic) path(name string) string { return filepath.Join(s.folder, "mnt", name) }
func (s synthetic) openGate()               { harness.WriteFile(s.t, filepath.Join(s.folder, "gate"), "") }

func (s synthetic) shell(script string) string {
	s.t.Helper()
	return harness.Shell(s.t, s.folder, script)
}

func (s synthetic) awaitScan(running bool) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint("a scan is waiting: ", running), func() bool { return s.waitingScans() > 0 == running })
}

func (s synthetic) waitingScans() int {
	waiting, _ := filepath.Glob(filepath.Join(s.folder, "waiting*"))
	return len(waiting)
}

func procFile(pid int, name string) string {
	return caller{thread: uint32(pid), proc: "/proc"}.path(name)
}

// awaitCall returns when a process waits for the daemon in a system call.
func (s synthetic) awaitCall(pid int, call int) {
	s.t.Helper()
	harness.Eventually(s.t, fmt.Sprint("the process waits in system call ", call), func() bool {
		current, _ := os.ReadFile(procFile(pid, "syscall"))
		return strings.HasPrefix(string(current), fmt.Sprint(call, " "))
	})
}

// awaitSignalChecks returns when the daemon has read a process's signals twice, and so has
// acted on the first reading.
func (s synthetic) awaitSignalChecks(pid int) {
	s.t.Helper()
	watch, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		s.t.Fatal(err)
	}
	defer unix.Close(watch)
	if _, err := unix.InotifyAddWatch(watch, procFile(pid, "status"), unix.IN_CLOSE_NOWRITE); err != nil {
		s.t.Fatal(err)
	}
	for range 2 {
		harness.Eventually(s.t, "the daemon reads the signals", func() bool {
			_, err := unix.Read(watch, make([]byte, 1024))
			return err == nil
		})
	}
}

// start runs a program in the background. finish returns how it ended.
func (s synthetic) start(program string, args ...string) (pid int, finish func() (output string, err error)) {
	s.t.Helper()
	var output strings.Builder
	cmd := harness.Command(s.t, program, args...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		s.t.Fatal(err)
	}
	return cmd.Process.Pid, func() (string, error) {
		return harness.Within(s.t, cmd.String(), func() (string, error) {
			err := cmd.Wait()
			return output.String(), err
		})
	}
}

// BenchmarkThroughput measures the spool and FUSE with next to no scan before them.
func BenchmarkThroughput(b *testing.B) {
	const parts = 72
	for name, script := range map[string]string{
		"cat":   "cat %s >/dev/null",
		"sized": "stat %[1]s >/dev/null; cat %[1]s >/dev/null",
	} {
		b.Run(name, func(b *testing.B) {
			s := mountSynthetic(b)
			b.SetBytes(parts * blocksPerPart * linesPerBlock * lineLength)
			for i := 0; b.Loop(); i++ {
				s.shell(fmt.Sprintf(script, fmt.Sprintf("mnt/d%d/%dparts", i, parts)))
			}
		})
	}
}

// BenchmarkSmallView measures a dozen lookups, an open, a stat and the reads of a new file.
func BenchmarkSmallView(b *testing.B) {
	s := mountSynthetic(b)
	for i := 0; b.Loop(); i++ {
		if _, err := os.ReadFile(s.path(fmt.Sprintf("d%d/%s10", i, strings.Repeat("d/", 10)))); err != nil {
			b.Fatal(err)
		}
	}
}
