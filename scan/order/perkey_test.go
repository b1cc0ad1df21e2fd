package order

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

func mustLimitPerKey(t *testing.T, table *rowtest.Table, sortKeys []Key, offset, limit int) scan.Plan {
	t.Helper()
	plan, err := PerKey(table.Plan(), []expr.Expr{table.Column(0)}, sortKeys, int64(offset), int64(limit))
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// naivePerKey counts by the first column.
func naivePerKey(table *rowtest.Table, sortKeys []Key, offset, limit int) [][]any {
	rows := naiveSort(table, sortKeys)
	for i, row := range rows {
		rows[i] = append(slices.Clone(row), i)
	}
	last := len(table.Types)
	slices.SortStableFunc(rows, func(a, b []any) int { return rowtest.Compare(a[0], b[0]) })
	var kept [][]any
	for i, first := 0, 0; i < len(rows); i++ {
		if rowtest.Compare(rows[i][0], rows[first][0]) != 0 {
			first = i
		}
		if offset <= i-first && i-first < offset+limit {
			kept = append(kept, rows[i])
		}
	}
	slices.SortFunc(kept, func(a, b []any) int { return a[last].(int) - b[last].(int) })
	for i, row := range kept {
		kept[i] = row[:last]
	}
	return kept
}

func TestPerKeyMatchesNaiveModel(t *testing.T) {
	for seed := range uint64(100) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := rand.New(rand.NewPCG(seed, 8))
			table := &rowtest.Table{Types: []*vector.Type{rowtest.RandomType(r), rowtest.RandomType(r), rowtest.RandomType(r)}}
			rows := rowtest.RandomRows(r, table.Types, r.IntN(1<<r.IntN(13)))
			table.Parts = slices.Collect(slices.Chunk(rows, 1+len(rows)/(1+r.IntN(20))))
			var sortKeys []Key
			for _, column := range r.Perm(3)[:r.IntN(3)] {
				sortKeys = append(sortKeys, Key{table.Column(column), r.IntN(2) == 0})
			}
			offset, limit := r.IntN(1<<r.IntN(4)), r.IntN(2<<r.IntN(7))
			plan, want := mustLimitPerKey(t, table, sortKeys, offset, limit), naivePerKey(table, sortKeys, offset, limit)
			for _, env := range []*scan.Env{rowtest.NewEnv(t, 1, 1<<30), rowtest.NewEnv(t, 4, 1<<10)} {
				rowtest.Match(t, rowtest.MustRead(t, env, plan), want, rowtest.Identical)
			}
		})
	}
}

func TestPerKeySpillsManyKeysAndRefusesOneHugeOne(t *testing.T) {
	const keys = 30_000
	table := numbered(3*keys, 20_000, func(row int64) int64 { return row % keys })
	rows := rowtest.MustRead(t, rowtest.NewEnv(t, 2, 1<<20), mustLimitPerKey(t, table, []Key{{table.Column(1), true}}, 1, 1))
	want := make([][]any, keys)
	for i := range want {
		want[i] = []any{int64(keys - 1 - i), int64(2*keys - 1 - i)}
	}
	rowtest.Match(t, rows, want, slices.Equal)

	table = numbered(100_000, 20_000, func(int64) int64 { return 0 })
	_, err := rowtest.Read(t.Context(), rowtest.NewEnv(t, 2, 1<<20), mustLimitPerKey(t, table, []Key{{table.Column(1), true}}, 0, 90_000))
	if err == nil || !strings.Contains(err.Error(), "--memory") {
		t.Errorf("a limit that is larger than memory: %v", err)
	}
}

func TestPerKeyWithNoSortKeepsTheRowGroupsOfItsInput(t *testing.T) {
	table := &rowtest.Table{Types: []*vector.Type{vector.Int64Type}, Parts: [][][]any{{{int64(1)}, {int64(2)}, {int64(3)}, {int64(4)}}}}
	run := scan.NewRun(rowtest.NewEnv(t, 4, 1<<30))
	defer run.Close()
	var rows []int64
	for part, err := range mustLimitPerKey(t, table, nil, 0, 1).Parts(t.Context(), run, scan.RowGroups) {
		if err != nil {
			t.Fatal(err)
		}
		rows = append(rows, part.Rows)
	}
	if !slices.Equal(rows, []int64{4}) {
		t.Errorf("one row group of 4 keys became parts of %v rows", rows)
	}
}
