package delta

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

func TestReplay(t *testing.T) {
	type log = map[string][]string
	checkpoint := func(version int) string {
		return fmt.Sprintf("%020d.checkpoint.80a083e8-7026-4e79-81be-64bd76c43a11.json", version)
	}
	compacted := func(from, to int) string { return fmt.Sprintf("%020d.%020d.compacted.json", from, to) }
	v := commitName
	for name, c := range map[string]struct {
		log  log
		want string // the snapshot, or "error: " and part of the message
	}{
		"natural order":         {log{v(0): {creation, add("p10"), add("p9"), add("p09")}}, "v0 p09 p9 p10"},
		"the newest action":     {log{v(0): {creation, add("a"), add("b")}, v(1): {remove("a"), remove("b")}, v(2): {add("a")}}, "v2 a"},
		"a new vector":          {log{v(0): {creation, add("a")}, v(1): {add("a", deleting(2)), remove("a")}}, "v1 a-2"},
		"another vector's file": {log{v(0): {creation, add("a", deleting(2))}, v(1): {remove("a", deleting(3)), remove("a")}}, "v1 a-2"},
		"order in a commit":     {log{v(0): {creation, add("a"), remove("a"), remove("b"), add("b")}}, "v0 a b"},
		"decoded once":          {log{v(0): {creation, add("a%253A+b%20c"), add("t=1:2/d"), add("100%")}}, "v0 100% a%3A+b c t=1:2/d"},
		"one file spelt twice":  {log{v(0): {creation, add("./a%20b"), add("/x/y")}, v(1): {remove("a b"), remove("file:/x/y")}}, "v1"},
		"unknown actions":       {log{v(0): {creation, `{"new":{"add":[1,{}]}}`, `{"cdc":{"path":"c"},"add":null}`, add("a", `"new":[[]]`)}}, "v0 a"},
		"mark, CRLF and blanks": {log{v(0): {"\uFEFF" + creation + "\r", "", add("a") + "\r\n"}, v(1): {}}, "v1 a"},
		"stray files":           {log{v(0): {creation}, v(1) + ".tmp": {add("a")}, "_staged_commits/" + v(1): {add("a")}, "1.json": {add("a")}}, "v0"},
		"from a checkpoint":     {log{checkpoint(5): {creation, add("a"), remove("z")}, v(5): {"damaged"}, v(6): {add("b")}}, "v6 a b"},
		"only a checkpoint":     {log{checkpoint(5): {creation, add("a")}}, "v5 a"},
		"an empty checkpoint":   {log{v(0): {creation, add("a")}, checkpoint(0): {}}, "v0 a"},
		"half a checkpoint":     {log{v(0): {creation, add("a")}, fmt.Sprintf("%020d.checkpoint.%010d.%010d.parquet", 0, 2, 2): {"x"}}, "v0 a"},
		"a dangling hint":       {log{v(0): {creation, add("a")}, "_last_checkpoint": {`{"version":9}`}}, "v0 a"},
		"a damaged hint":        {log{v(0): {creation, add("a")}, "_last_checkpoint": {`{"vers`}}, "v0 a"},
		"a compaction":          {log{v(0): {creation, add("a")}, compacted(1, 2): {remove("a"), add("b")}, v(2): {"damaged"}}, "v2 b"},
		"a compaction too long": {log{v(0): {creation}, v(1): {add("a")}, compacted(1, 2): {add("b")}}, "v1 a"},

		"commits beat a compaction":  {log{v(0): {creation, add("a")}, v(1): {remove("a")}, compacted(0, 1): {creation, add("a")}}, "v1"},
		"an unreconciled compaction": {log{v(1): {remove("a")}, compacted(0, 1): {remove("a"), creation, add("a")}}, "error: several actions"},

		"a gap":           {log{v(0): {creation}, v(2): {add("a")}}, "error: version 1 is missing"},
		"no start":        {log{v(3): {creation}}, "error: version 0 is missing"},
		"no commit":       {log{"_last_checkpoint": {"{}"}}, "error: not a Delta table"},
		"a cut commit":    {log{v(0): {creation, add("a")[:20]}}, "error: " + v(0)},
		"two on one line": {log{v(0): {creation, add("a") + add("b")}}, "error: " + v(0)},
		"no path":         {log{v(0): {creation, `{"add":{"size":1}}`}}, "error: no path"},
		"no protocol":     {log{v(0): {metadata("long")}}, "error: no protocol"},
		"no metadata":     {log{v(0): {plainProtocol}}, "error: no metaData"},
		"an odd type":     {log{v(0): {plainProtocol, metadata("geometry")}}, `error: column "x": the type "geometry"`},
		"a new feature":   {log{v(0): {creation}, v(1): {`{"protocol":{"minReaderVersion":3,"readerFeatures":["v2Checkpoint","warp"]}}`}}, "error: support: warp"},
		"a new reader":    {log{v(0): {creation}, v(1): {`{"protocol":{"minReaderVersion":4}}`}}, "error: reader version 4"},
	} {
		for _, remote := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", remote ", remote), func(t *testing.T) {
				f := newFixture(t)
				f.store.remote = remote
				for file, lines := range c.log {
					f.write(file, lines...)
				}
				if message, ok := strings.CutPrefix(c.want, "error: "); ok {
					_, err := f.Latest(t.Context(), f.source)
					expectError(t, err, message, f.dir)
				} else {
					expect(t, "snapshot", describe(f.latest()), c.want)
				}
			})
		}
	}
}

// A map is the model. Refreshes, cold loads and time travel must all agree with
// it, and every file must keep its own statistics through repacking.
func TestReplayAgreesWithAMap(t *testing.T) {
	f := newFixture(t)
	random := rand.New(rand.NewPCG(1, 2))
	live := map[int]int{} // the version that added each file
	var models []map[int]int
	check := func(s *Snapshot) {
		t.Helper()
		model := models[s.Version]
		expect(t, "files", s.Table.Files.Len(), len(model))
		bounds := boundsOfX(s)
		for i, n := range slices.Sorted(maps.Keys(model)) {
			got := fmt.Sprint(s.Table.Files.File(i).Name, " ", s.Table.Files.File(i).Rows, " ", bounds(i).Min.Int)
			if want := fmt.Sprint("f", n, " ", model[n], " ", n); got != want {
				t.Fatalf("version %d, file %d: got %s, want %s", s.Version, i, got, want)
			}
		}
	}
	for version := range 80 {
		lines := []string{creation}
		for _, n := range random.Perm(2000)[:[]int{1, 3, 10, 10, 10, 900}[random.IntN(6)]] {
			if random.IntN(3) == 0 {
				delete(live, n)
				lines = append(lines, remove(fmt.Sprint("f", n)))
			} else {
				live[n] = version
				lines = append(lines, add(fmt.Sprint("f", n), stats(fmt.Sprintf(`{"numRecords":%d,"minValues":{"x":%d}}`, version, n))))
			}
		}
		f.commit(version, lines...)
		models = append(models, maps.Clone(live))
		check(f.latest())
	}
	held := 0
	for _, b := range f.latest().state.blocks {
		held += b.len()
	}
	if held > 2*len(live)+maxSmallBlocks {
		t.Errorf("%d actions are held for %d live files", held, len(live))
	}
	f.restart(&table.Lake{})
	for _, version := range []int64{0, 41, 79} {
		check(f.version(version))
	}
}

func TestLinesAcrossRanges(t *testing.T) {
	padded := func(name string, length int) string {
		return add(name, `"pad":"`+strings.Repeat(" ", length-len(add(name, `"pad":""`)))+`"`)
	}
	for _, end := range []int{rangeBytes - 2, rangeBytes - 1, rangeBytes, rangeBytes + overlapBytes, 2*rangeBytes - 1, 3*rangeBytes + 5} {
		f := newFixture(t)
		f.commit(0, creation)
		f.commit(1, padded("a", end), add("b"), padded("c", end))
		s := f.latest()
		expect(t, fmt.Sprint("lines of ", end, " bytes"), describe(s), "v1 a b c")
		read, err := s.log.readJSON(t.Context(), []logFile{{Object: s.state.lastFile}})
		f.must(err)
		actions := 0
		for _, b := range read.blocks {
			actions += b.len()
		}
		expect(t, "actions parsed", actions, 3)
	}
}

func TestALinePastTheLimitIsRefused(t *testing.T) {
	f := newFixture(t)
	f.commit(0, creation, `{"add":`)
	f.must(os.Truncate(f.logPath(commitName(0)), 2*maxLineBytes))
	_, err := f.Latest(t.Context(), f.source)
	expectError(t, err, commitName(0), "limit of 32 MiB")
}

func TestACommitThatIsABrokenLinkIsNotEmpty(t *testing.T) {
	f := newFixture(t)
	f.commit(0, creation)
	f.must(os.Symlink("gone", f.logPath(commitName(1))))
	_, err := f.Latest(t.Context(), f.source)
	expectError(t, err, commitName(1))
}

func TestFilesOutsideTheTable(t *testing.T) {
	f := newFixture(t)
	lake := filepath.Dir(f.dir)
	f.commit(0, creation, add("file://"+f.dir+"/own"), add("../sibling/a"), add(lake+"-next-door/b"), add("gs://bucket/c"))
	readable := func(allowExternal bool, roots ...store.Object) string {
		options := &table.Lake{AllowExternal: allowExternal}
		options.SetRoots(roots)
		f.restart(options)
		var paths []string
		files := f.latest().Table.Files
		for i := range files.Len() {
			if file := files.File(i); file.Err == nil {
				paths = append(paths, strings.TrimPrefix(file.Object.Path, lake))
			} else if options.AllowExternal {
				expectError(t, file.Err, "gs://bucket/c")
			} else {
				expectError(t, file.Err, "--allow-external", file.Name)
				expect(t, "denied", errors.Is(file.Err, store.ErrDenied), true)
			}
		}
		return strings.Join(paths, " ")
	}
	expect(t, "by default", readable(false), "/table/own")
	expect(t, "in a source", readable(false, store.Object{Store: f.store, Path: lake}), "/sibling/a /table/own")
	expect(t, "allowed", readable(true), "-next-door/b /sibling/a /table/own")
}

// Whichever request fails, the result is the right one or an error.
func TestEveryFailedRequestSurfaces(t *testing.T) {
	f := newFixture(t)
	f.must(os.CopyFS(f.dir, os.DirFS("../testdata/lake/events")))
	want := describe(f.latest())
	failures := 0
	for at := range len(f.store.take()) {
		f.restart(&table.Lake{})
		f.store.take()
		f.store.failAt = at + 1
		if s, err := f.Latest(t.Context(), f.source); err == nil {
			expect(t, fmt.Sprint("with request ", at, " failed"), describe(s), want)
		} else {
			failures++
			expectError(t, err, errInjected.Error())
		}
	}
	if failures < 4 {
		t.Errorf("only %d requests mattered, with a checkpoint and three commits to read", failures)
	}
}

// bucketStore spells its paths as keys of a bucket.
type bucketStore struct{ store.Store }

func (bucketStore) URL(key string) string { return "s3://bucket/" + key }

func TestNamesInABucket(t *testing.T) {
	log := &tableLog{folder: store.Object{Store: bucketStore{}, Path: "lake/t"}}
	for uri, want := range map[string]string{
		"s3a://bucket/lake/t/a%20b": "a b",
		"/lake/t/a":                 "a",
		"../t/a":                    "a",
		"../t2/a":                   "s3://bucket/lake/t2/a",
		"s3://other/lake/t/a":       "s3://other/lake/t/a",
		"/x/a":                      "/x/a",
		"file:/x/a":                 "/x/a",
	} {
		expect(t, uri, log.canonical(uri), want)
	}
}
