package order

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

func mustSort(t *testing.T, table *rowtest.Table, keys ...Key) scan.Plan {
	t.Helper()
	plan, err := Sort(table.Plan(), keys)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func mustTop(t *testing.T, table *rowtest.Table, offset, limit int, keys ...Key) scan.Plan {
	t.Helper()
	plan, err := Top(table.Plan(), keys, int64(offset), int64(limit), true)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func naiveSort(table *rowtest.Table, keys []Key) [][]any {
	rows := slices.Concat(table.Parts...)
	slices.SortStableFunc(rows, func(a, b []any) int {
		for _, key := range keys {
			x, y := a[key.Expr.(*expr.Column).Index], b[key.Expr.(*expr.Column).Index]
			if key.Descending && x != nil && y != nil {
				x, y = y, x
			}
			if order := rowtest.Compare(x, y); order != 0 {
				return order
			}
		}
		return 0
	})
	return rows
}

func TestSortMatchesNaiveSort(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 4))
			table := &rowtest.Table{Types: []*vector.Type{rowtest.RandomType(r), rowtest.RandomType(r), rowtest.RandomType(r)}}
			rows := rowtest.RandomRows(r, table.Types, r.IntN(1<<r.IntN(15)))
			var keys []Key
			for _, column := range r.Perm(3)[:1+r.IntN(2)] {
				keys = append(keys, Key{table.Column(column), r.IntN(2) == 0})
			}
			table.Parts = [][][]any{rows}
			if r.IntN(3) == 0 { // clustered, so that bounds skip parts
				rows = naiveSort(table, []Key{{keys[0].Expr, r.IntN(2) == 0}})
			}
			table.Parts = slices.Collect(slices.Chunk(rows, 1+len(rows)/(1+r.IntN(1<<r.IntN(9)))))
			plan, want := mustSort(t, table, keys...), naiveSort(table, keys)
			for _, env := range []*scan.Env{rowtest.NewEnv(t, 1, 1<<30), rowtest.NewEnv(t, 4, 1<<10)} {
				rowtest.Match(t, rowtest.MustRead(t, env, plan), want, rowtest.Identical)
				offset, limit := r.IntN(1<<r.IntN(14)), r.IntN(1<<r.IntN(12))
				got := rowtest.MustRead(t, env, mustTop(t, table, offset, limit, keys...))
				rowtest.Match(t, got, want[min(offset, len(want)):min(offset+limit, len(want))], rowtest.Identical)
			}
		})
	}
}

// numbered returns rows of a key and the row's number.
func numbered(rows, perPart int, key func(row int64) int64) *rowtest.Table {
	all := make([][]any, rows)
	for i := range all {
		all[i] = []any{key(int64(i)), int64(i)}
	}
	return &rowtest.Table{Types: []*vector.Type{vector.Int64Type, vector.Int64Type}, Parts: slices.Collect(slices.Chunk(all, perPart))}
}

// checkRanks reads a part that starts at a rank, of so many row numbers sorted by their remainders
// after dividing by keys. It returns the rank that it got to.
func checkRanks(t *testing.T, part scan.Part, rank, rows, keys int64) (int64, error) {
	err := part.Produce(t.Context(), func(batch *vector.Batch) error {
		for _, got := range batch.Columns[0].Ints {
			if want := rank%(rows/keys)*keys + rank/(rows/keys); got != want {
				return fmt.Errorf("row %d has rank %d, want row %d", got, rank, want)
			}
			rank++
		}
		return nil
	})
	return rank, err
}

func TestPartsAreFullAndCanBeProducedInAnyOrder(t *testing.T) {
	const rows, keys = 2*PartRows + 64, 32
	table := numbered(rows, 50_000, func(row int64) int64 { return row % keys })
	for _, memory := range []int64{1 << 30, 1 << 10} {
		run := scan.NewRun(rowtest.NewEnv(t, 2, memory))
		var parts []scan.Part
		for part, err := range mustSort(t, table, Key{Expr: table.Column(0)}).Project([]int{1}).Parts(t.Context(), run, scan.RowGroups) {
			if err != nil {
				t.Fatal(err)
			}
			parts = append(parts, part)
		}
		for _, number := range []int64{2, 1, 0, 1} {
			rank, err := checkRanks(t, parts[number], number*PartRows, rows, keys)
			if end := min((number+1)*PartRows, rows); err != nil || rank != end {
				t.Errorf("part %d ended at %d, want %d: %v", number, rank, end, err)
			}
		}
		run.Close()
	}
}

func TestThreadsShareASmallSort(t *testing.T) {
	const rows, keys, threads = 100_000, 32, 4
	table := numbered(rows, 50_000, func(row int64) int64 { return row % keys })
	run := scan.NewRun(rowtest.NewEnv(t, threads, 1<<30))
	defer run.Close()
	var rank int64
	for part, err := range mustSort(t, table, Key{Expr: table.Column(0)}).Project([]int{1}).Parts(t.Context(), run, scan.Slices) {
		if err != nil || part.Rows != rows/threads {
			t.Fatalf("a part has %d rows: %v", part.Rows, err)
		}
		if rank, err = checkRanks(t, part, rank, rows, keys); err != nil {
			t.Fatal(err)
		}
	}
	if rank != rows {
		t.Errorf("%d rows came, want %d", rank, rows)
	}
}

func TestTopRowsSkipParts(t *testing.T) {
	for name, c := range map[string]struct {
		key        func(int64) int64
		descending bool
		first      int64
	}{
		"ascending":  {func(row int64) int64 { return row }, false, 0},
		"descending": {func(row int64) int64 { return row }, true, 9999},
		"all tied":   {func(int64) int64 { return 7 }, true, 0},
	} {
		table := numbered(10_000, 100, c.key)
		plan := mustTop(t, table, 0, 150, Key{table.Column(0), c.descending})
		rows := rowtest.MustRead(t, rowtest.NewEnv(t, 8, 1<<30), plan)
		if len(rows) != 150 || rows[0][1] != c.first || table.Reads.Load() != 2 {
			t.Errorf("%s: %d rows from %v in %d parts, want 150 from %d in 2",
				name, len(rows), rows[0], table.Reads.Load(), c.first)
		}
	}
}

// Each key that is kept for such a limit stands for several rows.
func TestLargeLimitsLoseNoRowAndSkipParts(t *testing.T) {
	const rows = 60_000
	for name, key := range map[string]func(int64) int64{
		"ascending": func(row int64) int64 { return row },
		"scattered": func(row int64) int64 { return row * 7919 % rows },
		"tied":      func(row int64) int64 { return row * 7919 % 9 },
	} {
		for i, limit := range []int{maxTopKeys, 2*maxTopKeys + 1, 5*maxTopKeys - 1} {
			table := numbered(rows, []int{7, 1000, 3 * vector.BatchRows}[i], key)
			keys := []Key{{table.Column(0), i != 1}}
			got := rowtest.MustRead(t, rowtest.NewEnv(t, 3, 1<<30), mustTop(t, table, 0, limit, keys...))
			rowtest.Match(t, got, naiveSort(table, keys)[:limit], rowtest.Identical)
			if reads := int(table.Reads.Load()); name == "ascending" && reads == len(table.Parts) {
				t.Errorf("all %d parts were read for the first %d rows", reads, limit)
			}
		}
	}
}

// In each case the best row is in the second part, whose bounds are true but do not show it.
func TestTopSkipsPartsOnlyOnProof(t *testing.T) {
	bounded := expr.Bounds{Min: vector.Value{Float: 5}, Max: vector.Value{Float: 5}, HasMin: true, HasMax: true, NoNaN: true}
	with := func(change func(*expr.Bounds)) expr.Bounds {
		b := bounded
		change(&b)
		return b
	}
	for name, c := range map[string]struct {
		best          float64
		bounds        expr.Bounds
		useStatistics bool
	}{
		"no least":              {1, with(func(b *expr.Bounds) { b.HasMin = false }), true},
		"no greatest":           {9, with(func(b *expr.Bounds) { b.HasMax = false }), true},
		"NaN left out":          {math.NaN(), with(func(b *expr.Bounds) { b.NoNaN = false }), true},
		"a dictionary of two":   {1, expr.Bounds{Values: rowtest.Vector(vector.Float64Type, []any{5.0, 1.0})}, true},
		"false, and turned off": {1, bounded, false},
	} {
		table := &rowtest.Table{Types: []*vector.Type{vector.Float64Type}, Parts: [][][]any{{{5.0}}, {{5.0}, {c.best}}}}
		table.Bounds = func(part, _ int) expr.Bounds { return []expr.Bounds{bounded, c.bounds}[part] }
		plan, err := Top(table.Plan(), []Key{{table.Column(0), c.best != 1}}, 0, 1, c.useStatistics)
		if err != nil {
			t.Fatal(err)
		}
		if got := rowtest.MustRead(t, rowtest.NewEnv(t, 1, 1<<30), plan); !rowtest.Identical(got[0], []any{c.best}) {
			t.Errorf("%s: the first row is %v", name, got[0])
		}
	}
}

// The second part looks the most promising and is read first, but the first has the best row.
func TestTopReadsPartsThatItsCutoffDoesNotRuleOut(t *testing.T) {
	list := &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: vector.Int64Type}}}
	from := func(least int64) expr.Bounds { return expr.Bounds{Min: vector.Value{Int: least}, HasMin: true} }
	for name, c := range map[string]struct {
		t           *vector.Type
		best, other any
		bounds      expr.Bounds
	}{
		"a tie in an earlier part": {vector.Int64Type, int64(5), int64(5), from(5)},
		"a cutoff that is null":    {vector.Int64Type, int64(5), nil, from(5)},
		"bounds of a leaf":         {list, []any{nil}, []any{nil, nil}, expr.Bounds{AllNulls: true}},
	} {
		table := &rowtest.Table{Types: []*vector.Type{c.t, vector.StringType}, Parts: [][][]any{{{c.best, "best"}}, {{c.other, "other"}}}}
		table.Bounds = func(part, _ int) expr.Bounds { return []expr.Bounds{c.bounds, {}}[part] }
		if got := rowtest.MustRead(t, rowtest.NewEnv(t, 1, 1<<30), mustTop(t, table, 0, 1, Key{Expr: table.Column(0)})); got[0][1] != "best" {
			t.Errorf("%s: the first row is %v", name, got[0])
		}
	}
}

// filterSpy is a table that notes whether its filters may skip by statistics.
type filterSpy struct {
	scan.Plan
	prunes *[]bool
}

func (s filterSpy) Limited() scan.Plan { return s }

func (s filterSpy) Choose(_ []vector.Field, columns []*expr.Column) scan.Plan {
	return s.Project(scan.IndexesOf(columns))
}

func (s filterSpy) Filter(predicate scan.Predicate) scan.Plan {
	*s.prunes = append(*s.prunes, predicate.Prune)
	return scan.Where(s.Plan, predicate.Expr)
}

func TestTheFilterOfACutoffPrunesOnlyIfAllowed(t *testing.T) {
	row := func(n int64) []any { return []any{n, n, n} }
	table := &rowtest.Table{Types: slices.Repeat([]*vector.Type{vector.Int64Type}, 3), Parts: [][][]any{{row(2), row(1), row(3)}}}
	for _, useStatistics := range []bool{false, true} {
		var prunes []bool
		plan, err := Top(filterSpy{table.Plan(), &prunes}, []Key{{Expr: table.Column(0)}}, 0, 1, useStatistics)
		if err != nil {
			t.Fatal(err)
		}
		rowtest.Match(t, rowtest.MustRead(t, rowtest.NewEnv(t, 1, 1<<30), plan), [][]any{row(1)}, rowtest.Identical)
		if !slices.Equal(prunes, []bool{useStatistics}) {
			t.Errorf("with statistics %v, the filters prune: %v", useStatistics, prunes)
		}
	}
}

func TestWideRowsKeepEveryValue(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 11))
	table := &rowtest.Table{}
	for range maxColumnarLeaves + 3 {
		table.Types = append(table.Types, rowtest.RandomType(r))
	}
	table.Types[3] = vector.StringType
	table.Parts = slices.Collect(slices.Chunk(rowtest.RandomRows(r, table.Types, 60), 25))
	keys := []Key{{table.Column(3), false}, {table.Column(200), true}}

	rowtest.Match(t, rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<10), mustSort(t, table, keys...)), naiveSort(table, keys), rowtest.Identical)
}

func TestFailuresSurfaceAndFreeMemory(t *testing.T) {
	table := numbered(100_000, 10_000, func(row int64) int64 { return -row })
	plan := mustSort(t, table, Key{Expr: table.Column(0)})
	env := rowtest.NewEnv(t, 2, 1<<20)
	env.SpillDir = "/dev/null/spill"
	if _, err := rowtest.Read(t.Context(), env, plan); err == nil || !strings.Contains(err.Error(), env.SpillDir) {
		t.Errorf("with nowhere to spill: %v", err)
	}
	env = rowtest.NewEnv(t, 2, 1<<20)
	env.Budget.LimitSpill(1 << 10)
	if _, err := rowtest.Read(t.Context(), env, plan); err == nil || !strings.Contains(err.Error(), "--spill-size") {
		t.Errorf("with too little disk: %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := rowtest.Read(ctx, rowtest.NewEnv(t, 2, 1<<30), plan); !errors.Is(err, context.Canceled) {
		t.Errorf("when cancelled: %v", err)
	}
}
