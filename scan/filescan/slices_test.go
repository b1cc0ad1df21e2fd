package filescan

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	peer "github.com/parquet-go/parquet-go"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/expr"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

func TestSlicesOfALargeRowGroupGiveEachRowOnce(t *testing.T) {
	rows := make([]reading, 600_000)
	var all, passing []int64
	for i := range rows {
		rows[i] = reading{ID: int64(i), Word: fmt.Sprint(i % 7)}
		if all = append(all, int64(i)); i%7 == 3 {
			passing = append(passing, int64(i))
		}
	}
	manyPages, onePage := writeFile(t, "many.parquet", rows), writeFile(t, "one.parquet", rows, peer.PageBufferSize(1<<30))
	snapshot, _ := newTable(t)
	for _, c := range []struct {
		name    string
		files   plainFiles
		threads int
		memory  int64
		sliced  bool
	}{
		{"many pages", plainFiles{manyPages}, 1, 64 << 20, true},
		{"many pages and two threads", plainFiles{manyPages}, 2, 64 << 20, true},
		{"one page", plainFiles{onePage}, 2, 256 << 20, true},
		{"one page in each of many files", slices.Repeat(plainFiles{onePage}, 8), 2, 256 << 20, false},
		{"one page and one thread", plainFiles{onePage}, 1, 256 << 20, false},
		{"one page that is too large to keep", plainFiles{onePage}, 2, 32 << 20, false},
	} {
		snapshot.Files = c.files
		env := newEnv(c.threads)
		env.Budget = budget.New(c.threads, c.memory)
		filtered := scan.Filter(Read(snapshot), scan.Predicate{Expr: compare(t, snapshot, 2, expr.Eq, vector.Value{Text: "3"}), Prune: true})
		for plan, want := range map[scan.Plan][]int64{Read(snapshot): all, filtered: passing} {
			parts := 0
			for range plan.Parts(t.Context(), scan.NewRun(env), scan.Slices) {
				parts++
			}
			want = slices.Repeat(want, len(c.files))
			if got, err := collectIDs(t.Context(), env, plan); err != nil || parts > len(c.files) != c.sliced || !slices.Equal(got, want) {
				t.Errorf("%s: %d parts gave %d rows (%v), want %d", c.name, parts, len(got), err, len(want))
			}
		}
	}
}

func TestAFewLargePagesOfTextAreCutAtTheirEdgesRatherThanShared(t *testing.T) {
	type text struct{ Body string }
	rows := slices.Repeat([]text{{strings.Repeat("x", 1000)}}, 36_000)
	file := writeFile(t, "text.parquet", rows, peer.Compression(&peer.Snappy), peer.PageBufferSize(13_000_000))
	snapshot := &table.Snapshot{Files: plainFiles{file}, Fields: []vector.Field{{Name: "Body", Type: vector.StringType}}}
	env := newEnv(2)
	env.Budget = budget.New(2, 1<<30)
	var sizes []int64
	for part, err := range Read(snapshot).Project([]int{0}).Parts(t.Context(), scan.NewRun(env), scan.Slices) {
		if err != nil {
			t.Fatal(err)
		}
		sizes = append(sizes, part.Rows)
	}
	if len(sizes) != 3 {
		t.Errorf("three pages are in slices of %v rows", sizes)
	}
}
