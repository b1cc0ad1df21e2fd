package integration

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"prunefs/integration/harness"
)

// mountModel is what a mount of a changing folder should show: for each path, what
// `prunefs cat` gives for the folder as it is now.
type mountModel struct {
	t        *testing.T
	random   *rand.Rand
	mount    *harness.Mounted
	source   string
	variants []string // contents for the folder's files
	files    [2]int   // the variant of each file, or -1 if there is none
	changes  int
	expected map[string]string // by files and path, shared among runs
	handles  []*modelHandle
}

type modelHandle struct {
	file     *os.File
	content  string
	position int
	changes  int // of the source, when it was opened
}

var modelPaths = []string{
	"t/data.csv", "t/data.parquet", "t/count", "t/where/c1.lt.100/select/id,c3/data.jsonl",
	"t/where/c2.gt.500/data.parquet", "t/order/c2/select/id,c2/data.tsv", "t/where/id.lt.0/data.jsonl", "t/a/data.csv",
}

func TestMountFollowsModel(t *testing.T) {
	var variants []string
	for _, rows := range []int{3, 5000, 12_000} {
		variants = append(variants, harness.ReadFile(t, filepath.Join(makeNumbers(t, rows, 2048), "numbers.parquet")))
	}
	expected := map[string]string{}
	for seed, limits := range [][]string{{}, {"--memory=8MiB", "--cache-size=1MiB"}, {"--memory=4MiB", "--cache-size=0", "--threads=1"}} {
		t.Run(fmt.Sprint(limits), func(t *testing.T) {
			m := &mountModel{t: t, random: rand.New(rand.NewPCG(uint64(seed), 0)), source: t.TempDir(), variants: variants, expected: expected}
			m.replace(0, 1)
			m.replace(1, 2)
			m.mount = harness.Mount(t, append(limits, "--refresh=0", m.source)...)
			steps := []func(){m.change, m.stat, m.stat, m.list, m.open, m.open, m.open, m.close, m.seekEnd}
			steps = append(steps, slices.Repeat([]func(){m.readOn, m.readAnywhere}, 6)...)
			for range scaled(400, 20_000) {
				steps[m.random.IntN(len(steps))]()
			}
		})
	}
}

func (m *mountModel) name(file int) string {
	return filepath.Join(m.source, "t", string(rune('a'+file))+".parquet")
}

// replace changes a file as writers do: by renaming another over it, or in place.
func (m *mountModel) replace(file, variant int) {
	m.files[file] = variant
	m.changes++
	var err error
	switch {
	case variant < 0:
		err = os.RemoveAll(m.name(file))
	case m.random.IntN(2) == 0:
		err = os.Rename(harness.WriteFile(m.t, filepath.Join(m.source, "t", ".new"), m.variants[variant]), m.name(file))
	default:
		time.Sleep(10 * time.Millisecond) // file times are no finer than the kernel's tick
		harness.WriteFile(m.t, m.name(file), m.variants[variant])
	}
	if err != nil {
		m.t.Fatal(err)
	}
}

func (m *mountModel) change() {
	if m.random.IntN(2) == 0 {
		m.replace(0, m.random.IntN(len(m.variants)+1)-1)
	} else {
		m.replace(1, m.random.IntN(len(m.variants)))
	}
}

// choose returns a path and its content, or false if it should not exist.
func (m *mountModel) choose() (path, content string, exists bool) {
	path = modelPaths[m.random.IntN(len(modelPaths))]
	if path == "t/a/data.csv" && m.files[0] < 0 {
		return path, "", false
	}
	key := fmt.Sprint(m.files, path)
	if _, ok := m.expected[key]; !ok {
		m.expected[key] = harness.Cat(m.t, m.source, path)
	}
	return path, m.expected[key], true
}

func (m *mountModel) stat() {
	path, content, exists := m.choose()
	info, err := m.mount.Stat(path)
	if exists && (err != nil || info.Size() != int64(len(content))) || !exists && !errors.Is(err, syscall.ENOENT) {
		m.t.Fatalf("stat of %s: %v, %v; want %d bytes, if it exists (%v)", path, info, err, len(content), exists)
	}
}

func (m *mountModel) list() {
	if names := m.mount.List("t"); slices.Contains(names, "a") != (m.files[0] >= 0) {
		m.t.Fatalf("with the files %v, t lists %v", m.files, names)
	}
}

func (m *mountModel) open() {
	path, content, exists := m.choose()
	file, err := os.Open(m.mount.Path(path))
	if exists && err != nil || !exists && !errors.Is(err, syscall.ENOENT) {
		m.t.Fatalf("opening %s: %v; it exists: %v", path, err, exists)
	}
	if exists {
		m.t.Cleanup(func() { _ = file.Close() })
		m.handles = append(m.handles, &modelHandle{file: file, content: content, changes: m.changes})
		if len(m.handles) > 5 {
			m.close()
		}
	}
}

func (m *mountModel) close() {
	if len(m.handles) > 0 {
		i := m.random.IntN(len(m.handles))
		_ = m.handles[i].file.Close()
		m.handles = slices.Delete(m.handles, i, i+1)
	}
}

// use makes a call on some handle. It must be right, or be stale after a change.
func (m *mountModel) use(call func(h *modelHandle) (right bool, err error)) {
	if len(m.handles) == 0 {
		return
	}
	h := m.handles[m.random.IntN(len(m.handles))]
	right, err := harness.Within(m.t, h.file.Name(), func() (bool, error) { return call(h) })
	if errors.Is(err, syscall.ESTALE) && h.changes < m.changes {
		return
	}
	if err != nil || !right {
		m.t.Fatalf("%s, %d changes after it was opened: right: %v, error: %v", h.file.Name(), m.changes-h.changes, right, err)
	}
}

func (m *mountModel) readOn() {
	m.use(func(h *modelHandle) (bool, error) { return m.readAt(h, h.position) })
}

func (m *mountModel) readAnywhere() {
	m.use(func(h *modelHandle) (bool, error) { return m.readAt(h, m.random.IntN(len(h.content)+100)) })
}

func (m *mountModel) readAt(h *modelHandle, offset int) (right bool, err error) {
	buffer := make([]byte, 1+m.random.IntN(1<<m.random.IntN(22)))
	n, err := h.file.ReadAt(buffer, int64(offset))
	if errors.Is(err, io.EOF) {
		err = nil
	}
	h.position = offset + n
	return string(buffer[:n]) == h.content[min(offset, len(h.content)):min(offset+len(buffer), len(h.content))], err
}

func (m *mountModel) seekEnd() {
	m.use(func(h *modelHandle) (bool, error) {
		end, err := h.file.Seek(0, io.SeekEnd)
		return end == int64(len(h.content)), err
	})
}

// crowdMember is one of several programs that use a file at once. Its script gets the file
// as $0, and read_file.py as $1.
type crowdMember struct {
	script string
	copies bool // it writes the file's bytes to standard output
}

func crowdMembers() []crowdMember {
	var members []crowdMember
	for _, method := range []string{"read", "read_until_short", "read_ignoring_errors", "sendfile", "splice", "mapped", "seek"} {
		reader := `exec python3 -S "$1" ` + method
		members = append(members, crowdMember{reader + ` "$0"`, true}, crowdMember{reader + ` 3<"$0"`, true})
	}
	return append(members,
		crowdMember{`exec cat "$0"`, true},
		crowdMember{`exec busybox cat <"$0"`, true},
		crowdMember{`{ IFS= read -r header; echo "$header"; exec cat; } <"$0"`, true},
		crowdMember{script: `exec head -1 "$0"`},
		crowdMember{script: `exec grep -m1 , "$0"`},
		crowdMember{script: `for i in {1..9}; do ls -l "$0"; done`},
		crowdMember{script: `for i in {1..200}; do test -s "$0"; done`},
		crowdMember{script: `for i in {1..200}; do : <"$0"; done`},
	)
}

// The model here is simpler, as the source stays as it is: whatever else happens to a
// file, a reader gets exactly its bytes. It fails only if the table is damaged or it was killed.
func TestCrowdsGetTheExactBytesOrAFailure(t *testing.T) {
	t.Parallel()
	harness.NeedPython(t)
	harness.Need(t, "busybox")
	lake, members := makeLargeLake(t), crowdMembers()
	views := []string{"good/limit/20", "good/select/tail", "good/where/dep_delay.gt.60", "damaged/where/dep_delay.gt.60"}
	content := map[string]string{}
	for _, view := range views[:3] {
		content[view] = harness.Cat(t, lake, view+"/data.csv")
	}
	mounts := []*harness.Mounted{harness.Mount(t, lake), harness.Mount(t, "--memory=4MiB", "--cache-size=0", lake)}
	for round := range scaled(40, 2000) {
		random := rand.New(rand.NewPCG(uint64(round), 1))
		view := views[random.IntN(len(views))]
		path := mounts[round%2].Path(fmt.Sprintf("%s/limit/%d/data.csv", view, 1_000_000+round))
		want, sound := content[view]
		var crowd sync.WaitGroup
		for range 2 + random.IntN(3) {
			member := members[random.IntN(len(members))]
			signal := []syscall.Signal{0, 0, syscall.SIGWINCH, syscall.SIGWINCH, syscall.SIGKILL}[random.IntN(5)]
			finish := startUnderSignals(t, member.script, path, signal, time.Duration(1+random.IntN(40))*time.Millisecond)
			crowd.Go(func() {
				got, err := finish()
				wrong := err == nil && member.copies && (!sound || got != want)
				if wrong || err != nil && sound && signal != syscall.SIGKILL {
					t.Errorf("round %d: %s on %s, under signal %d: %d of %d bytes, %v", round, member.script, view, signal, len(got), len(want), err)
				}
			})
		}
		crowd.Wait()
	}
}

// startUnderSignals starts a crowdMember's script. finish sends it a signal at every
// interval until it ends, and returns what it wrote.
func startUnderSignals(t *testing.T, script, path string, signal syscall.Signal, interval time.Duration) (finish func() (string, error)) {
	output, err := os.Create(filepath.Join(t.TempDir(), "output"))
	if err != nil {
		t.Fatal(err)
	}
	var messages strings.Builder
	cmd := harness.Command(t, "bash", "-ec", script, path, harness.Testdata("read_file.py"))
	cmd.Stdout, cmd.Stderr = output, &messages
	if err := errors.Join(cmd.Start(), output.Close()); err != nil {
		t.Fatal(err)
	}
	return func() (string, error) {
		ended := make(chan error, 1)
		go func() { ended <- cmd.Wait() }()
		for {
			select {
			case <-time.After(interval):
				_ = cmd.Process.Signal(signal)
			case err := <-ended:
				if err != nil {
					return "", fmt.Errorf("%w\n%s", err, &messages)
				}
				written, err := os.ReadFile(output.Name())
				return string(written), errors.Join(err, os.Remove(output.Name()))
			}
		}
	}
}
