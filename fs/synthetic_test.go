package fs

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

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
	options := Options{Streamers: []string{"my-streamer"}, Listers: []string{"my-long-named-lister"}}
	server, err := mount(&syntheticTree{files, budget.New(2, 1), folder}, filepath.Join(folder, "mnt"), options)
	if err != nil {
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
//	version  what the test last wrote to its own file of that name
//	runs     how many times it was made
//	denied, changed, argument, broken, panic
//	         a line, and then that failure
type syntheticTree struct {
	spool   *spool.Spool
	threads *budget.Budget
	folder  string
}

const (
	lineLength    = 16
	linesPerBlock = 16 << 10
	blocksPerPart = 32
	gatedLines    = 100_000
)

func lines(from, to int) []byte {
	text := make([]byte, 0, (to-from)*lineLength)
	for i := from; i < to; i++ {
		text = fmt.Appendf(text, "%015d\n", i)
	}
	return text
}

var (
	repeatedBlock = sync.OnceValue(func() []byte { return lines(0, linesPerBlock) })
	runs          int
)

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
		return file(key, name == "runs", segments...), nil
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
	case "gated":
		return []encode.Segment{first, t.afterGate(1)}, true
	case "closed":
		return []encode.Segment{t.afterGate(0)}, true
	case "runs":
		return []encode.Segment{{Produce: func(_ context.Context, emit emitter) error {
			runs++
			return emit([]byte(strings.Repeat("x", runs)))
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
	n, err := strconv.Atoi(name)
	if err != nil {
		return nil, false
	}
	return []encode.Segment{encode.Bytes(lines(0, max(n, 0)))}, true
}

// repeated is the cheapest possible production, for measuring all that follows it.
func (t *syntheticTree) repeated(parts string) (segments []encode.Segment, ok bool) {
	n, err := strconv.Atoi(parts)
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

// afterGate leaves the file "waiting" in the test's folder for as long as it waits.
func (t *syntheticTree) afterGate(from int) encode.Segment {
	return encode.Segment{Produce: func(ctx context.Context, emit emitter) error {
		waiting := filepath.Join(t.folder, "waiting")
		if err := os.WriteFile(waiting, nil, 0o600); err != nil {
			return err
		}
		defer os.Remove(waiting)
		for !exists(filepath.Join(t.folder, "gate")) {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(2 * time.Millisecond):
			}
		}
		return emit(lines(from, gatedLines))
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
}

func mountSynthetic(t testing.TB) synthetic {
	t.Helper()
	harness.NeedFUSE(t)
	s := synthetic{t, t.TempDir()}
	if err := os.Mkdir(s.path(""), 0o755); err != nil {
		t.Fatal(err)
	}
	var log strings.Builder
	daemon := exec.Command(os.Args[0])
	daemon.Env = append(os.Environ(), serveVariable+"="+s.folder)
	daemon.Stderr = &log
	daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := daemon.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		harness.DetachBelow(s.folder)
		_ = daemon.Process.Kill()
		_ = daemon.Wait()
		if t.Failed() || strings.Contains(log.String(), "DATA RACE") {
			t.Errorf("the daemon's log:\n%s", log.String())
		}
	})
	harness.Eventually(t, "the mount answers", func() bool { return exists(s.path("d")) })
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
	harness.Eventually(s.t, fmt.Sprint("a scan is waiting: ", running), func() bool {
		return exists(filepath.Join(s.folder, "waiting")) == running
	})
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
