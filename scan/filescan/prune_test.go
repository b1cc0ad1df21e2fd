package filescan

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// loggedFiles is a table whose log gives the same bounds for every column of every file.
type loggedFiles struct {
	plainFiles
	bounds expr.Bounds
}

func (f loggedFiles) Bounds(*expr.Column) func(int) expr.Bounds {
	return func(int) expr.Bounds { return f.bounds }
}

// smallTable has one file, with the ids 0 to 999 in pages of about a hundred.
func smallTable(t *testing.T) *table.Snapshot {
	rows := make([]reading, 1000)
	for i := range rows {
		rows[i].ID = int64(i)
	}
	fields := []vector.Field{
		{Name: "id", Type: vector.Int64Type}, {Name: "even", Type: vector.Int64Type, Nullable: true}, {Name: "word", Type: vector.StringType},
	}
	return &table.Snapshot{Fields: fields, Files: plainFiles{writeFile(t, "small.parquet", rows, peer.PageBufferSize(800))}}
}

func partsOf(t *testing.T, plan scan.Plan, grain scan.Grain) (parts []scan.Part) {
	t.Helper()
	for part, err := range plan.Parts(t.Context(), scan.NewRun(newEnv(1)), grain) {
		if err != nil {
			t.Fatal(err)
		}
		parts = append(parts, part)
	}
	return parts
}

func TestWrongStatisticsDoNoHarmWhenTurnedOff(t *testing.T) {
	for _, c := range []struct {
		ignore, prune bool
		ids           []int64
	}{{false, true, nil}, {false, false, []int64{7}}, {true, true, []int64{7}}} {
		snapshot := smallTable(t)
		snapshot.Files = loggedFiles{snapshot.Files.(plainFiles), expr.ConstantBounds(vector.Value{Int: -1}, 1000)}
		snapshot.IgnoreStatistics = c.ignore
		plan := scan.Filter(Read(snapshot), scan.Predicate{Expr: compare(t, snapshot, 0, expr.Eq, vector.Value{Int: 7}), Prune: c.prune})
		run := scan.NewRun(newEnv(1))
		columns, err := scan.Collect(t.Context(), run, plan)
		if err != nil || !slices.Equal(columns[0].Ints, c.ids) {
			t.Fatalf("%+v: got %v, %v", c, columns[0].Ints, err)
		}
		report := new(scan.Report)
		if err := plan.Explain(t.Context(), run, report); err != nil {
			t.Fatal(err)
		}
		if c.ids != nil && !strings.Contains(report.String(), "rows scanned: 1000/1000") {
			t.Errorf("%+v: it skipped pages:\n%s", c, report)
		}
	}
}

func TestIgnoredStatisticsAreNotPassedOn(t *testing.T) {
	for _, ignore := range []bool{false, true} {
		snapshot := smallTable(t)
		files := snapshot.Files.(plainFiles)
		files[0].Rows = 1000
		snapshot.Files, snapshot.IgnoreStatistics = loggedFiles{files, expr.ConstantBounds(vector.Value{}, 1000)}, ignore

		summary, group := partsOf(t, Read(snapshot), scan.Summaries)[0], partsOf(t, Read(snapshot), scan.RowGroups)[0]
		copied, written := OriginOf(group).Statistics(OriginOf(group).Stored[0])
		for from, has := range map[string]bool{
			"the log": summary.Bounds(0).HasMin, "the footer": group.Bounds(0).HasMin, "a copy": copied.HasMin || written.Min != nil,
		} {
			if has == ignore {
				t.Errorf("ignoring is %t, and so is having bounds from %s", ignore, from)
			}
		}
	}
}

// The rows that a filter or a deletion takes away may be the ones that held the bounds.
func TestOnlyAWholeRowGroupHasExactBounds(t *testing.T) {
	whole, deleted := smallTable(t), smallTable(t)
	deleted.Files.(plainFiles)[0].Deletions = &table.Deletions{Count: 1, Load: func(context.Context) (*roaring64.Bitmap, error) {
		return roaring64.BitmapOf(0), nil
	}}
	filtered := scan.Filter(Read(whole), scan.Predicate{Expr: compare(t, whole, 0, expr.Gt, vector.Value{Int: 7}), Prune: true})
	for name, c := range map[string]struct {
		plan scan.Plan
		rows int64
	}{"whole": {Read(whole), 1000}, "deleted": {Read(deleted), 999}, "filtered": {filtered, scan.Unknown}} {
		part := partsOf(t, c.plan, scan.RowGroups)[0]
		b, isWhole := part.Bounds(0), c.rows == 1000
		if part.Rows != c.rows || !b.HasMin || b.Exact != isWhole || b.HasNullCount != isWhole || (OriginOf(part).Stored != nil) != isWhole {
			t.Errorf("%s: %d rows, with %+v", name, part.Rows, b)
		}
	}
}

func TestALoggedRowCountStandsOnlyForAWholeSoundFile(t *testing.T) {
	snapshot := smallTable(t)
	file := &snapshot.Files.(plainFiles)[0]
	count := func(plan scan.Plan) (int64, error) { return scan.Count(t.Context(), scan.NewRun(newEnv(1)), plan) }
	if n, err := count(Read(snapshot)); n != 1000 {
		t.Errorf("with no count in the log: %d rows, %v", n, err)
	}
	file.Rows = 1000
	if n, err := count(scan.Filter(Read(snapshot), scan.Predicate{Expr: compare(t, snapshot, 0, expr.Lt, vector.Value{Int: 7}), Prune: true})); n != 7 {
		t.Errorf("with a filter: %d rows, %v", n, err)
	}
	file.Rows = 999
	if err := partsOf(t, Read(snapshot), scan.Summaries)[0].Produce(t.Context(), func(*vector.Batch) error { return nil }); err == nil {
		t.Error("a file with more rows than its log says was read")
	}
	file.Err = os.ErrPermission
	if _, err := count(Read(snapshot)); !errors.Is(err, file.Err) {
		t.Errorf("a file that cannot be read gave %v", err)
	}
}

// Each kind of column has other proofs, or none: a page index, a bloom filter, one value for
// the file, or its position.
func TestAFilterOfTwoKindsOfColumnFindsItsRows(t *testing.T) {
	type point struct{ X int64 }
	type row struct {
		ID, Odd int64
		At      point
	}
	rows := make([]row, 1000)
	for i := range rows {
		rows[i] = row{int64(i), int64(2*i + 1), point{int64(-i)}}
	}
	path := filepath.Join(t.TempDir(), "t.parquet")
	err := peer.WriteFile(path, rows, peer.PageBufferSize(800), peer.BloomFilters(peer.SplitBlockFilter(32, "Odd")))
	object, statErr := local.New().Stat(t.Context(), path)
	if err := errors.Join(err, statErr); err != nil {
		t.Fatal(err)
	}
	long := func(name string) vector.Field {
		return vector.Field{Name: name, Type: vector.Int64Type, Nullable: true}
	}
	plan := Read(&table.Snapshot{
		Fields:     []vector.Field{long("ID"), long("Odd"), {Name: "At", Type: &vector.Type{Kind: vector.Struct, Fields: []vector.Field{long("X")}}}, long("absent"), long("key")},
		Partitions: []int{4},
		Files:      plainFiles{{Name: "t.parquet", Object: object, Rows: scan.Unknown, Partition: []vector.Value{{Int: 5}}}},
	})
	columns := scan.ColumnsOf(plan.Fields())
	is := func(c *expr.Column, value int64) expr.Expr {
		e, err := expr.Compare(expr.Eq, c, expr.Literal(vector.Int64Type, vector.Value{Int: value}))
		if err != nil {
			t.Fatal(err)
		}
		return e
	}
	id, odd, x, absent, key, number := columns[0], columns[1], columns[2].Child(0), columns[3], columns[4], columns[6]
	for _, c := range []struct {
		other expr.Expr
		want  []int64
	}{
		{is(odd, 1001), []int64{3, 500}},
		{is(odd, 1002), []int64{3}},
		{is(x, -900), []int64{3, 900}},
		{is(absent, 0), []int64{3}},
		{is(number, 999), []int64{3, 999}},
		{expr.And(is(key, 5), is(id, 700)), []int64{3, 700}},
	} {
		filtered := scan.Filter(plan, scan.Predicate{Expr: expr.Or(is(id, 3), c.other), Prune: true})
		if got, err := collectIDs(t.Context(), newEnv(1), filtered); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v", c.other, got, err)
		}
	}
	if got, err := collectIDs(t.Context(), newEnv(1), scan.Filter(plan, scan.Predicate{Expr: is(odd, 1001), Prune: true})); len(got) != 1 {
		t.Errorf("a value in the bloom filter: got %v, %v", got, err)
	}
	if field := partsOf(t, scan.Project(plan, []string{"x"}, []expr.Expr{x}), scan.RowGroups)[0]; OriginOf(field).Stored[0] != nil {
		t.Error("a struct's field passes for a column that can be copied")
	}
}

func TestALazyTableIsToldOnlyOfFiltersThatMayPrune(t *testing.T) {
	for _, mayPrune := range []bool{false, true} {
		listed := smallTable(t)
		var told *table.FileFilter
		lazy := &table.Snapshot{Fields: listed.Fields, Lazy: &table.LazyFiles{List: func(_ context.Context, filter *table.FileFilter) (*table.Snapshot, error) {
			told = filter
			return listed, nil
		}}}
		rowNumber := scan.ColumnsOf(Read(lazy).Fields())[4]
		isFirst, _ := expr.Compare(expr.Eq, rowNumber, expr.Literal(vector.Int64Type, vector.Value{}))
		predicate := expr.And(compare(t, lazy, 0, expr.Lt, vector.Value{Int: 7}), isFirst)
		partsOf(t, scan.Filter(Read(lazy), scan.Predicate{Expr: predicate, Prune: mayPrune}), scan.RowGroups)
		if (told != nil) != mayPrune {
			t.Fatalf("pruning is %t, and the table was told %+v", mayPrune, told)
		}
		holding := func(id int64) []expr.Bounds { return []expr.Bounds{expr.ConstantBounds(vector.Value{Int: id}, 1)} }
		if mayPrune && (len(told.Columns) != 1 || !told.MayMatch(holding(6)) || told.MayMatch(holding(7))) {
			t.Errorf("the filter is not id < 7, on %v", told.Columns)
		}
	}
}
