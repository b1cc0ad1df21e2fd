package views

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"prunefs/views/route"
)

const (
	mib         = 1 << 20
	smallBudget = 64 * mib
	// unaccounted is what the heap may hold besides: the least that each scan and writer is
	// allowed, and idle buffers.
	unaccounted = 32 * mib
)

// TestRandomShapesKeepToTheBudget reads random views of tables of random shapes. The rows must
// be right, and the live heap must stay near what the budget accounts for. PRUNEFS_SHAPES sets
// how many tables are tried.
func TestRandomShapesKeepToTheBudget(t *testing.T) {
	tables, err := strconv.Atoi(cmp.Or(os.Getenv("PRUNEFS_SHAPES"), "6"))
	if err != nil {
		t.Fatal(err)
	}
	for seed := range uint64(tables) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, folder := rand.New(rand.NewPCG(seed, 15)), t.TempDir()
			table := randomShape(random, seed)
			table.write(t, filepath.Join(folder, "t.parquet"))
			for _, format := range []string{"parquet", pickOne(random, "csv", "jsonl")} {
				view := randomView(random, table)
				t.Logf("%s/data.%s of %s", view.path, format, table)
				got := crc32.NewIEEE()
				if format == "parquet" {
					copyWithinBudget(t, folder, view.path+"/data.parquet", table.largestRow(), "copy.parquet")
					view.path, format = "copy", "jsonl"
				}
				readWithinBudget(t, folder, view.path+"/data."+format, table.largestRow(), got)
				if want := view.checksum(format); got.Sum32() != want {
					t.Errorf("%s/data.%s has the wrong rows", view.path, format)
				}
			}
		})
	}
}

func pickOne[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

// shapeView is a path, with the rows and columns that it must give.
type shapeView struct {
	path    string
	rows    []int
	columns []shapeColumn
}

func randomView(random *rand.Rand, table shape) shapeView {
	v := shapeView{path: "t", columns: table.columns}
	modulus := pickOne(random, 2, 7, 1000)
	v.path += fmt.Sprintf("/where/a %% %d <> 1", modulus)
	for row := range table.rows {
		if row%modulus != 1 {
			v.rows = append(v.rows, row)
		}
	}
	if random.IntN(3) == 0 {
		v.path += "/join/a/from/t/select/a/end"
	}
	if random.IntN(3) == 0 {
		v.path += "/order/a.desc"
		slices.Reverse(v.rows)
	}
	if random.IntN(3) == 0 {
		offset := random.IntN(len(v.rows)/4 + 1)
		v.path += fmt.Sprintf("/offset/%d/limit/%d", offset, len(v.rows)/2+1)
		v.rows = v.rows[offset:][:len(v.rows)/2+1]
	}
	if last := len(v.columns) - 1; last > 1 && random.IntN(3) == 0 {
		v.path += "/drop/" + v.columns[last].name
		v.columns = v.columns[:last]
	}
	return v
}

// checksum is that of the view's text, spelled here without the help of the encoders.
func (v shapeView) checksum(format string) uint32 {
	var (
		sum  uint32
		line []byte
	)
	endLine := func() {
		sum, line = crc32.Update(sum, crc32.IEEETable, append(line, '\n')), line[:0]
	}
	if format == "csv" {
		for _, c := range v.columns {
			line = append(append(line, c.name...), ',')
		}
		line = line[:len(line)-1]
		endLine()
	}
	for _, row := range v.rows {
		for i, c := range v.columns {
			if i > 0 {
				line = append(line, ',')
			}
			if format == "csv" {
				line = c.appendCSV(line, row)
				continue
			}
			if i == 0 {
				line = append(line, '{')
			}
			line = c.appendJSON(append(append(append(line, '"'), c.name...), `":`...), row)
		}
		if format != "csv" {
			line = append(line, '}')
		}
		endLine()
	}
	return sum
}

func copyWithinBudget(t *testing.T, folder, path string, largestRow int64, name string) {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), name))
	if err != nil {
		t.Fatal(err)
	}
	readWithinBudget(t, folder, path, largestRow, file)
	if err := cmp.Or(file.Close(), os.Rename(file.Name(), filepath.Join(folder, name))); err != nil {
		t.Fatal(err)
	}
}

// readWithinBudget reads a file on a tree of its own, and watches the heap meanwhile.
func readWithinBudget(t *testing.T, folder, path string, largestRow int64, to io.Writer) {
	t.Helper()
	tree := mustOpen(t, Config{Source: folder, Memory: smallBudget, Threads: 3})
	defer tree.Close()
	entry, err := tree.Lookup(t.Context(), route.Split(path))
	if err != nil {
		t.Fatal(err)
	}
	liveHeap() // pools let go of what lies unused through two collections
	liveHeap()
	before := liveHeap()
	var live, accounted int64
	stop := sample(2*time.Millisecond, func() {
		cached, _ := tree.lake.Env.Cache.Use()
		accounted = max(accounted, tree.lake.Env.Budget.Reserved()+tree.spool.Snapshot().Memory+cached)
	})
	stopHeap := sample(20*time.Millisecond, func() { live = max(live, liveHeap()-before) })
	err = tree.spool.WriteTo(t.Context(), entry.File, to, func(_, _ int64) {})
	stop()
	stopHeap()
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("%s: %d MiB live, %d MiB accounted for", filepath.Base(path), live/mib, accounted/mib)
	if limit := min(accounted+unaccounted, smallBudget*5/4) + largestRow; live > limit {
		t.Errorf("%s: the heap reached %d MiB, with %d MiB accounted for; the limit is %d MiB", path, live/mib, accounted/mib, limit/mib)
	}
}

// sample calls a function over and over, with pauses, until it is stopped.
func sample(pause time.Duration, measure func()) (stop func()) {
	var running sync.WaitGroup
	done := make(chan struct{})
	running.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(pause):
				measure()
			}
		}
	})
	return func() {
		close(done)
		running.Wait()
	}
}

// liveHeap leaves out what is allocated during the collection, which Go counts as live even
// if it is garbage, and which is the more the busier the machine is.
func liveHeap() int64 {
	read := func(name string) int64 {
		samples := []metrics.Sample{{Name: name}}
		metrics.Read(samples)
		return int64(samples[0].Value.Uint64())
	}
	allocated := read("/gc/heap/allocs:bytes")
	runtime.GC()
	return read("/gc/heap/live:bytes") - (read("/gc/heap/allocs:bytes") - allocated)
}
