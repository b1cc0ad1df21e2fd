package filescan

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan"
	"prunefs/scan/expr"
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
