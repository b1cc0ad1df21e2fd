package integration

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

var fullLoad = flag.Bool("full-load", false, "run the TestLoad tests on 10M rows and 100,000 paths, which takes minutes")

// scaled picks a figure for the quick run or for the full one.
func scaled(quick, full int) int {
	if *fullLoad {
		return full
	}
	return quick
}

// statusNumber returns the number on a line of `prunefs status`.
func statusNumber(t *testing.T, m *harness.Mounted, key string) int {
	t.Helper()
	status := m.Status()
	match := regexp.MustCompile(`(?m)^` + key + `: (\d+)`).FindStringSubmatch(status)
	if match == nil {
		t.Fatalf("no %q in:\n%s", key, status)
	}
	n, _ := strconv.Atoi(match[1])
	return n
}

func TestLoad(t *testing.T) {
	rows := scaled(300_000, 10_000_000)
	source := makeNumbers(t, rows, scaled(2048, 122_880))
	t.Run("a glance does little work", func(t *testing.T) { checkGlances(t, source, rows) })
	t.Run("many readers stay within memory", func(t *testing.T) { checkManyReaders(t, source, rows) })
	t.Run("all is freed", func(t *testing.T) { checkAllIsFreed(t, source) })
	t.Run("a result far larger than the cache", func(t *testing.T) { checkLargeResult(t, source, rows) })
	t.Run("a full cache disk", func(t *testing.T) { checkFullDisk(t, source, rows) })
}

func checkGlances(t *testing.T, source string, rows int) {
	m := harness.Mount(t, "--threads=2", source)
	views := 0
	work := func(script string) int {
		views++
		before, start := statusNumber(t, m, "segments started"), time.Now()
		harness.Shell(t, t.TempDir(), script, m.Path(fmt.Sprintf("numbers/where/id.gt.-%d", views)))
		elapsed := time.Since(start)
		harness.Eventually(t, "the scan stops", func() bool { return statusNumber(t, m, "running scans") == 0 })
		segments := statusNumber(t, m, "segments started") - before
		t.Logf("%s: %d segments, %v", script, segments, elapsed)
		return segments
	}
	full := work(`cat "$1/data.csv" >/dev/null`)
	for _, script := range []string{`ls -l "$1"`, `find "$1" -ls`, `du "$1"`} {
		if segments := work(script); segments > 2 { // the header and the rows of schema.csv
			t.Errorf("%s started %d segments", script, segments)
		}
	}
	// A reader's window is a fixed few segments, so the share is that of the full-size table.
	for _, script := range []string{`head "$1/data.csv"`, `cat "$1/data.csv" | head`} {
		if segments := work(script); segments == 0 || segments > scaled(20, 6) || full < 80 {
			t.Errorf("%s started %d of %d segments", script, segments, full)
		}
	}
	if err := allNumbers(rows).verify(m.Path("numbers/where/id.gt.-1/data.csv")); err != nil {
		t.Error(err)
	}
}

func TestASlowReaderFetchesARowGroupOnce(t *testing.T) {
	const rows = 150_000
	source, server := makeNumbers(t, rows, rows), s3server.ForTest(t)
	if err := s3server.Upload(server, source, "lake"); err != nil {
		t.Fatal(err)
	}
	needed := int64(len(harness.ReadFile(t, filepath.Join(source, "numbers.parquet"))))
	m := harness.Mount(t, harness.AsStreamer(), "--endpoint", server.Endpoint(), "--memory=16MiB", "--cache-size=0", "s3://"+s3server.Bucket+"/lake")
	file := holdOpen(t, m.Path("numbers/data.csv"))
	size, err := harness.Within(t, "reading a little at a time", func() (int64, error) {
		return io.CopyBuffer(struct{ io.Writer }{io.Discard}, struct{ io.Reader }{file}, make([]byte, 2048))
	})
	if err != nil || size < 16<<20 || server.Bytes() > needed*12/10 {
		t.Errorf("reading %d bytes fetched %d of a file of %d: %v", size, server.Bytes(), needed, err)
	}
}

func checkManyReaders(t *testing.T, source string, rows int) {
	memory := int64(scaled(128, 256)) << 20
	m := harness.Mount(t, harness.AsStreamer(), fmt.Sprint("--memory=", memory), source)
	for i := range 4 { // stalled readers must hold up nobody
		if _, err := holdOpen(t, m.Path(fmt.Sprintf("numbers/offset/%d/data.csv", i))).Read(make([]byte, 4096)); err != nil {
			t.Fatal(err)
		}
	}
	var readers errgroup.Group
	for i := range 64 {
		view := numbersView{columns: []int{0, 1 + i%29, 1 + (i+7)%29}, rows: int64(rows), descending: i%16 == 1}
		if i%16 == 0 {
			view = allNumbers(rows)
		}
		view.from = int64(i)
		readers.Go(func() error { return view.verify(m.Path(view.path())) })
	}
	// Killing the daemon frees the readers. The full-size run outlasts the usual limit.
	watchdog := time.AfterFunc(harness.Timeout()*time.Duration(scaled(1, 10)), func() { _ = syscall.Kill(m.PID, syscall.SIGQUIT) })
	defer watchdog.Stop()
	if err := readers.Wait(); err != nil {
		t.Fatal(err)
	}
	_, peak := m.Resident()
	t.Logf("peak resident memory: %d MiB", peak>>20)
	if peak > memory*3/2 && !harness.Race() {
		t.Errorf("peak resident memory is %d MiB under --memory %d MiB", peak>>20, memory>>20)
	}
}

func checkAllIsFreed(t *testing.T, source string) {
	m := harness.Mount(t, harness.AsStreamer(), "--memory=256MiB", source)
	m.Read("numbers/limit/1/data.csv")
	goroutines, descriptors := m.Goroutines(), m.Descriptors()
	idle, _ := m.Resident()
	for i := range scaled(5000, 100_000) {
		if err := syscall.Access(m.Path(fmt.Sprintf("numbers/where/id.gt.%d/data.csv", i)), 0); err != nil {
			t.Fatal(err)
		}
	}
	for i := range scaled(100, 1000) {
		file, err := os.Open(m.Path(fmt.Sprintf("numbers/where/id.ne.%d/data.csv", i)))
		if err != nil {
			t.Fatal(err)
		}
		if _, err := file.Read(make([]byte, 4096)); errors.Join(err, file.Close()) != nil {
			t.Fatal(err)
		}
	}
	defer func() {
		now, peak := m.Resident()
		t.Logf("idle, then after: %d, %d MiB (peak %d); %d, %d goroutines; %d, %d descriptors",
			idle>>20, now>>20, peak>>20, goroutines, m.Goroutines(), descriptors, m.Descriptors())
	}()
	harness.Eventually(t, "the daemon is near its idle level", func() bool {
		now, _ := m.Resident()
		return (now < idle+48<<20 || harness.Race()) && m.Descriptors() <= descriptors+2 && m.Goroutines() <= goroutines+8
	})
}

func checkLargeResult(t *testing.T, source string, rows int) {
	cache := scaled(3, 120) << 20
	m := harness.Mount(t, fmt.Sprint("--cache-size=", cache), fmt.Sprintf("--memory=%dMiB", scaled(16, 128)), source)
	view, folder := allNumbers(rows), t.TempDir()
	info, err := m.Stat(view.path())
	if err != nil || info.Size() < 10*int64(cache) {
		t.Fatalf("the view is not ten times the cache: %v, %v", info, err)
	}
	file := holdOpen(t, m.Path(view.path()))
	harness.Shell(t, folder, `cp "$1" copy`, file.Name())
	if err := view.verify(filepath.Join(folder, "copy")); err != nil {
		t.Fatal(err)
	}
	copied, random := holdOpen(t, filepath.Join(folder, "copy")), rand.New(rand.NewPCG(1, 2))
	if copyInfo, err := copied.Stat(); err != nil || copyInfo.Size() != info.Size() {
		t.Fatalf("stat gave %d bytes, and the copy is %v, %v", info.Size(), copyInfo, err)
	}
	// Direct I/O keeps the kernel from answering with what it cached for cp.
	direct, err := os.OpenFile(file.Name(), syscall.O_DIRECT, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer direct.Close()
	for range 100 {
		offset, length := random.Int64N(info.Size()), 1+random.Int64N(300<<10)
		got, err := io.ReadAll(io.NewSectionReader(direct, offset, length))
		want, _ := io.ReadAll(io.NewSectionReader(copied, offset, length))
		if err != nil || !bytes.Equal(got, want) {
			t.Fatalf("%d bytes at %d are wrong, or %v", length, offset, err)
		}
	}
	if used := unnamedFileBytes(m.PID); used == 0 || used > int64(cache) {
		t.Errorf("the cache folder holds %d bytes, and its limit is %d", used, cache)
	}
}

// unnamedFileBytes returns the size of a process's temporary files.
func unnamedFileBytes(pid int) (total int64) {
	descriptors, _ := filepath.Glob(fmt.Sprintf("/proc/%d/fd/*", pid))
	for _, descriptor := range descriptors {
		target, _ := os.Readlink(descriptor)
		if info, err := os.Stat(descriptor); err == nil && strings.HasSuffix(target, "(deleted)") {
			total += info.Size()
		}
	}
	return total
}

func checkFullDisk(t *testing.T, source string, rows int) {
	harness.NeedRoot(t)
	cache := t.TempDir()
	if err := syscall.Mount("tmpfs", cache, "tmpfs", 0, "size=1m"); err != nil {
		harness.Missing(t, "needs a small tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(cache, syscall.MNT_DETACH) })
	m := harness.Mount(t, "--cache-dir", cache, fmt.Sprintf("--memory=%dMiB", scaled(16, 128)), source)
	view := allNumbers(rows)
	if _, err := m.Stat(view.path()); err != nil {
		t.Fatal(err)
	}
	if err := view.verify(m.Path(view.path())); err != nil {
		t.Error(err)
	}
	if !strings.Contains(m.Log(), "no space left") {
		t.Error("the disk never filled")
	}
}
