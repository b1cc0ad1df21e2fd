package filescan

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	peer "github.com/parquet-go/parquet-go"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/expr"
	"prunefs/scan/store"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// reading is a row of the test snapshot: ID ascends, Even is scattered and has a bloom
// filter, and Word has a dictionary.
type reading struct {
	ID   int64  `parquet:"id"`
	Even *int64 `parquet:"even,optional"`
	Word string `parquet:"word,dict"`
}

const (
	testFiles    = 3
	rowsPerFile  = 10000
	rowsPerGroup = 5000
)

type plainFiles []table.File

func (f plainFiles) Len() int                                  { return len(f) }
func (f plainFiles) File(i int) table.File                     { return f[i] }
func (f plainFiles) Bounds(*expr.Column) func(int) expr.Bounds { return nil }

func newEnv(threads int) *scan.Env {
	return &scan.Env{Budget: budget.New(threads, 64<<20), Cache: metacache.New(8 << 20)}
}

func writeFile[Row any](t *testing.T, name string, rows []Row, options ...peer.WriterOption) table.File {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	err := peer.WriteFile(path, rows, options...)
	object, statErr := local.New().Stat(t.Context(), path)
	err = errors.Join(err, statErr)
	if err != nil {
		t.Fatal(err)
	}
	return table.File{Name: name, Object: object, Rows: scan.Unknown}
}

// newTable writes the table with parquet-go, and returns it with its live rows. Every
// seventh row of the last file is deleted.
func newTable(t *testing.T) (*table.Snapshot, []reading) {
	t.Helper()
	r := rand.New(rand.NewPCG(7, 8))
	var files plainFiles
	var live []reading
	for n := range testFiles {
		rows, deleted := make([]reading, rowsPerFile), roaring64.New()
		for i := range rows {
			rows[i] = reading{ID: int64(n*rowsPerFile + i), Word: []string{"ant", "cat", "eel"}[r.IntN(3)]}
			if r.IntN(9) > 0 {
				rows[i].Even = new(2 * r.Int64N(500))
			}
			if n == testFiles-1 && i%7 == 0 {
				deleted.AddInt(i)
			} else {
				live = append(live, rows[i])
			}
		}
		file := writeFile(t, fmt.Sprint(n, ".parquet"), rows, peer.MaxRowsPerRowGroup(rowsPerGroup), peer.PageBufferSize(4000),
			peer.BloomFilters(peer.SplitBlockFilter(32, "even")))
		file.Deletions = &table.Deletions{Load: func(context.Context) (*roaring64.Bitmap, error) { return deleted, nil }}
		files = append(files, file)
	}
	fields := []vector.Field{
		{Name: "id", Type: vector.Int64Type}, {Name: "even", Type: vector.Int64Type, Nullable: true}, {Name: "word", Type: vector.StringType},
	}
	return &table.Snapshot{Fields: fields, Files: files}, live
}

func compare(t *testing.T, snapshot *table.Snapshot, column int, op expr.Op, value vector.Value) expr.Expr {
	t.Helper()
	c := scan.ColumnsOf(snapshot.Fields)[column]
	e, err := expr.Compare(op, c, expr.Literal(c.Type(), value))
	if err != nil {
		t.Fatal(err)
	}
	return e
}

func collectIDs(ctx context.Context, env *scan.Env, plan scan.Plan) ([]int64, error) {
	run := scan.NewRun(env)
	defer run.Close()
	columns, err := scan.Collect(ctx, run, plan.Project([]int{0, 2}))
	if err != nil {
		return nil, err
	}
	return columns[0].Ints, nil
}

func TestRowsDependOnNeitherPruningNorThreads(t *testing.T) {
	snapshot, live := newTable(t)
	r := rand.New(rand.NewPCG(9, 10))
	for range 60 {
		low, high, even := r.Int64N(30000), r.Int64N(30000), r.Int64N(1000)
		word := []string{"ant", "bee", "eel"}[r.IntN(3)]
		offset, limit := r.Int64N(2)*r.Int64N(3000), 1+r.Int64N(9000)
		predicate := expr.And(
			expr.Or(compare(t, snapshot, 0, expr.Lt, vector.Value{Int: low}), compare(t, snapshot, 0, expr.Gt, vector.Value{Int: high})),
			expr.Or(compare(t, snapshot, 1, expr.Eq, vector.Value{Int: even}), compare(t, snapshot, 2, expr.Eq, vector.Value{Text: word})))
		var want []int64
		for _, row := range live {
			if (row.ID < low || row.ID > high) && (row.Even != nil && *row.Even == even || row.Word == word) {
				want = append(want, row.ID)
			}
		}
		want = want[min(int(offset), len(want)):min(int(offset+limit), len(want))]
		for threads, prune := range map[int]bool{1: false, 3: true} {
			plan := scan.Slice(scan.Filter(Read(snapshot), scan.Predicate{Expr: predicate, Prune: prune}), offset, limit)
			got, err := collectIDs(t.Context(), newEnv(threads), plan)
			count, countErr := scan.Count(t.Context(), scan.NewRun(newEnv(threads)), plan)
			if err != nil || countErr != nil || !slices.Equal(got, want) || count != int64(len(want)) {
				t.Fatalf("%s, offset %d, limit %d, pruning %v: %d rows (%v), count %d (%v), want %d",
					predicate, offset, limit, prune, len(got), err, count, countErr, len(want))
			}
		}
	}
}

func TestAnalysisShowsWhatEachLevelSkipped(t *testing.T) {
	snapshot, _ := newTable(t)
	where := func(column int, op expr.Op, value vector.Value) scan.Plan {
		return scan.Filter(Read(snapshot), scan.Predicate{Expr: compare(t, snapshot, column, op, value), Prune: true})
	}
	for _, c := range []struct {
		plan  scan.Plan
		lines []string
	}{
		{where(0, expr.Lt, vector.Value{Int: 100}), []string{"row groups: 1/6", "rows scanned: 512/30000", "estimated rows: 100"}},
		{where(1, expr.Eq, vector.Value{Int: 501}), []string{"rows scanned: 0/30000", "row groups skipped by bloom filters: 6"}},
		{where(2, expr.Eq, vector.Value{Text: "bee"}), []string{"pages: 0/", "row groups skipped by dictionaries: 6"}},
		{where(1, expr.Gt, vector.Value{Int: 500}), []string{"rows scanned: 30000/30000", "hint: the ranges of even overlap in 6 of 6"}},
		{scan.Slice(where(1, expr.Gt, vector.Value{Int: 500}), 0, 5), []string{"row groups: 1/6"}},
	} {
		run, report := scan.NewRun(newEnv(2)), &scan.Report{}
		_, err := scan.Collect(t.Context(), run, c.plan)
		err = errors.Join(err, c.plan.Explain(t.Context(), run, report))
		if err != nil {
			t.Fatal(err)
		}
		run.Analysis(report)
		for _, line := range c.lines {
			if !strings.Contains("\n"+report.String(), "\n"+line) {
				t.Errorf("no line %q in\n%s", line, report)
			}
		}
	}
}

// failingStore fails one read, counting from the first.
type failingStore struct {
	store.Store
	countdown atomic.Int64
}

type failingReader struct {
	store.Reader
	store *failingStore
}

func (s *failingStore) Open(ctx context.Context, o store.Object) (store.Reader, error) {
	o.Store = s.Store
	r, err := s.Store.Open(ctx, o)
	return failingReader{r, s}, err
}

func (r failingReader) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if r.store.countdown.Add(-1) == 0 {
		return os.ErrDeadlineExceeded
	}
	return r.Reader.ReadAt(ctx, p, offset)
}

func TestEveryFailedReadSurfacesAndNamesItsFile(t *testing.T) {
	snapshot, _ := newTable(t)
	for read := int64(1); ; read++ {
		faulty := &failingStore{Store: local.New()}
		faulty.countdown.Store(read)
		files := slices.Clone(snapshot.Files.(plainFiles))
		for i := range files {
			files[i].Object.Store = faulty
		}
		plan := scan.Filter(Read(&table.Snapshot{Fields: snapshot.Fields, Files: files}), scan.Predicate{Expr: compare(t, snapshot, 1, expr.Eq, vector.Value{Int: 500}), Prune: true})
		_, err := collectIDs(t.Context(), newEnv(1), plan)
		if faulty.countdown.Load() > 0 {
			if err != nil || read < 20 {
				t.Fatalf("the scan ended after %d reads with %v", read, err)
			}
			return
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) || !strings.Contains(err.Error(), ".parquet") {
			t.Fatalf("read %d failed, and the scan gave %v", read, err)
		}
	}
}

func TestMaxScanRefusesOnlyWhatWouldReadMore(t *testing.T) {
	snapshot, _ := newTable(t)
	env := newEnv(2)
	env.MaxScan = 100 << 10
	if _, err := collectIDs(t.Context(), env, Read(snapshot)); !errors.Is(err, scan.ErrScanTooLarge) {
		t.Errorf("the whole snapshot: %v", err)
	}
	if ids, err := collectIDs(t.Context(), env, scan.Slice(Read(snapshot), 0, 3)); err != nil || len(ids) != 3 {
		t.Errorf("three rows: %v, %v", ids, err)
	}
}

func TestAFileFromALogIsNotReadUnderAnotherVersionsFooter(t *testing.T) {
	snapshot, _ := newTable(t)
	file := writeFile(t, "old.parquet", []reading{{ID: 1}})
	file.Object.Version = ""
	snapshot.Files = plainFiles{file}
	env := newEnv(1)
	for part, err := range Read(snapshot).Parts(t.Context(), scan.NewRun(env), scan.RowGroups) {
		replacement := writeFile(t, "new.parquet", []reading{{ID: 2}})
		err = errors.Join(err, os.Rename(replacement.Object.Path, file.Object.Path))
		if err != nil {
			t.Fatal(err)
		}
		if ids, err := collectIDs(t.Context(), env, Read(snapshot)); err != nil || !slices.Equal(ids, []int64{2}) {
			t.Fatalf("a new scan gave %v, %v", ids, err)
		}
		if err := part.Produce(t.Context(), func(*vector.Batch) error { return nil }); !errors.Is(err, store.ErrChanged) {
			t.Errorf("the old scan gave %v", err)
		}
		if _, err := store.ReadAll(t.Context(), OriginOf(part).File.Object); !errors.Is(err, store.ErrChanged) {
			t.Errorf("copying its chunks gave %v", err)
		}
	}
}

func TestTakeGivesTheRowsAtItsPositions(t *testing.T) {
	snapshot, _ := newTable(t)
	dense := make([]reading, 2*(1<<16))
	for i := range dense {
		dense[i].ID = int64(i)
	}
	snapshot.Files = append(snapshot.Files.(plainFiles), writeFile(t, "dense.parquet", dense))
	filtered := scan.Filter(Read(snapshot), scan.Predicate{Expr: compare(t, snapshot, 2, expr.Lt, vector.Value{Text: "dog"}), Prune: true})
	r := rand.New(rand.NewPCG(11, 12))
	ids := func(part scan.Part) (ids []int64) {
		err := part.Produce(t.Context(), func(batch *vector.Batch) error {
			ids = append(ids, batch.Columns[0].Ints...)
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		return ids
	}
	for _, plan := range []scan.Plan{Read(snapshot), filtered} {
		for part, err := range plan.Project([]int{0}).Parts(t.Context(), scan.NewRun(newEnv(1)), scan.RowGroups) {
			if err != nil {
				t.Fatal(err)
			}
			all := ids(part)
			for _, share := range []float64{0.001, 0.7} {
				var positions []int64
				for i := range all {
					if r.Float64() < share || i == len(all)-1 {
						positions = append(positions, int64(i))
					}
				}
				var want []int64
				for _, position := range positions {
					want = append(want, all[position])
				}
				taken := part.Take(positions)
				if got := ids(taken); !slices.Equal(got, want) || taken.Rows != int64(len(want)) {
					t.Fatalf("of the part from id %d, %d rows were taken, and are not the %d wanted", all[0], len(got), len(want))
				}
			}
		}
	}
}

func TestASampleReadsOnlyThePagesOfItsRows(t *testing.T) {
	const sampled, columns = 3, 3
	snapshot, _ := newTable(t)
	run, report := scan.NewRun(newEnv(2)), &scan.Report{}
	meter := new(store.Meter)
	if _, err := scan.Count(t.Context(), run, Read(snapshot)); err != nil { // reads the footers
		t.Fatal(err)
	}
	rows, err := scan.Collect(store.WithMeter(t.Context(), meter), run, scan.Sample(Read(snapshot), scan.SampleSize{Rows: sampled}))
	if err != nil || rows[0].Len != sampled {
		t.Fatal(err)
	}
	run.Analysis(report)
	if !strings.Contains(report.String(), fmt.Sprintf("pages: %d/", sampled*columns)) {
		t.Errorf("more than a page of each column was decoded for each row:\n%s", report)
	}
	if read, limit := meter.Bytes.Load(), int64(sampled*columns*6000); read > limit {
		t.Errorf("%d bytes were read, and the pages and their indexes have under %d", read, limit)
	}
}

func TestAnIndexOfZerosInPlaceOfBoundsSkipsNothing(t *testing.T) {
	snapshot, live := newTable(t)
	snapshot.Files = plainFiles{writeFile(t, "unbounded.parquet", live[:2000], peer.PageBufferSize(4000), peer.SkipPageBounds("id"))}
	plan := scan.Filter(Read(snapshot), scan.Predicate{Expr: compare(t, snapshot, 0, expr.Gt, vector.Value{Int: 499}), Prune: true})
	if ids, err := collectIDs(t.Context(), newEnv(1), plan); err != nil || len(ids) != 1500 {
		t.Errorf("%d rows (%v), want 1500", len(ids), err)
	}
}

func TestABalancedScanSlicesOnlyItsLastRowGroups(t *testing.T) {
	rows := make([]reading, 600_000)
	for i := range rows {
		rows[i] = reading{ID: int64(i)}
	}
	snapshot, _ := newTable(t)
	snapshot.Files = plainFiles{writeFile(t, "first.parquet", rows), writeFile(t, "second.parquet", rows), writeFile(t, "small.parquet", rows[:9])}
	var parts [3]int
	var total int64
	for part, err := range scan.Balanced(t.Context(), scan.NewRun(newEnv(2)), Read(snapshot), nil) {
		if err != nil {
			t.Fatal(err)
		}
		parts[OriginOf(part).FileIndex]++
		total += part.Rows
	}
	if parts[0] != 1 || parts[1] < 2 || parts[2] != 1 || total != 2*int64(len(rows))+9 {
		t.Errorf("the files have %v parts and %d rows, want several parts only in the second", parts, total)
	}
}
