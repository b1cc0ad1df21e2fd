package hashagg

import (
	"maps"
	"slices"
	"testing"

	"prunefs/scan/order/rowtest"
	"prunefs/scan/vector"
)

// rowCounts is the simplest Accumulator.
type rowCounts struct{ counts []int64 }

func (c *rowCounts) Size() int64 { return 8 * int64(cap(c.counts)) }

func (c *rowCounts) Resize(groups int) {
	kept := min(groups, len(c.counts))
	c.counts = append(c.counts[:kept], make([]int64, groups-kept)...)
}

func (c *rowCounts) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	return append(columns, &vector.Vector{Type: vector.Int64Type, Len: len(groups), Ints: vector.Pick(nil, c.counts, groups)})
}

func (c *rowCounts) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	for i, group := range groups {
		c.counts[group] += columns[0].Ints[i]
	}
	return columns[1:]
}

func countRows(accumulators []*rowCounts, groups []int32) {
	for _, group := range groups {
		accumulators[0].counts[group]++
	}
}

// countKeys counts the key of each of so many rows, checks the counts, and calls watch after each batch.
func countKeys(t *testing.T, spec Spec[*rowCounts], rows int, key func(row int) int, watch func(*Table[*rowCounts])) {
	t.Helper()
	spec.KeyTypes, spec.NewAccumulators = []*vector.Type{vector.Int64Type}, func() []*rowCounts { return []*rowCounts{{}} }
	a := New(rowtest.NewEnv(t, 1, 1<<30), spec)
	defer a.Close()
	w, want := a.NewWriter(), map[int64]int64{}
	keys := new(vector.Vector).Reset(vector.Int64Type, vector.BatchRows)
	for first := 0; first < rows; first += keys.Len {
		for i := range keys.Ints {
			keys.Ints[i] = int64(key(first + i))
			want[keys.Ints[i]]++
		}
		var err error
		if columns := []*vector.Vector{keys}; spec.Deferrable != nil {
			err = w.AddRows(t.Context(), columns, columns, keys.Len)
		} else {
			err = w.Add(t.Context(), columns, keys.Len, countRows)
		}
		if err != nil {
			t.Fatal(err)
		}
		watch(w.last)
	}

	partitions, err := a.Finish(t.Context())
	got := map[int64]int64{}
	for i := 0; i < len(partitions) && err == nil; i++ {
		err = a.Merge(t.Context(), partitions[i], func(table *Table[*rowCounts]) error {
			for group, key := range table.Key(0, 0, table.Len()).Ints {
				got[key] = table.Accumulators[0].counts[group]
			}
			return nil
		})
	}
	if err != nil || !maps.Equal(got, want) {
		t.Errorf("%d groups, want %d, or their counts differ: %v", len(got), len(want), err)
	}
}

func TestKeysThatWereNotLookedUpAreMergedLater(t *testing.T) {
	const unique, rows = 2 * trialGroups, 2*trialGroups + 2*fillsPerTrial*smallGroups
	var lookedUp []bool
	countKeys(t, Spec[*rowCounts]{}, rows, func(row int) int {
		if row < unique {
			return row
		}
		return -1 - row%1001*100 // too far apart to be codes
	}, func(table *Table[*rowCounts]) { lookedUp = append(lookedUp, !table.index.appendOnly) })
	if lookedUp = slices.Compact(lookedUp); !slices.Equal(lookedUp, []bool{true, false, true}) {
		t.Errorf("keys were looked up in spells of %v, want a pause while they did not repeat", lookedUp)
	}
}

func TestOneGroupPerKeyHoldsThoughKeysHardlyRepeat(t *testing.T) {
	const common = -1
	key := func(row int) int { return []int{row, common}[vector.Bit(row%100 == 0)] }
	countKeys(t, Spec[*rowCounts]{OneGroupPerKey: true}, trialGroups+2*smallGroups, key, func(table *Table[*rowCounts]) {
		if keys := table.Key(0, 0, table.Len()).Ints; slices.Contains(keys[slices.Index(keys, common)+1:], common) {
			t.Fatal("a key has two groups")
		}
	})
}

func TestATableIsLargeOnlyForKeysThatComeBack(t *testing.T) {
	const customers = trialGroups + smallGroups + 1
	for name, c := range map[string]struct {
		key   func(row int) int
		large bool
	}{
		"unique":                {func(row int) int { return row }, false},
		"sorted":                {func(row int) int { return row / 2 }, false},
		"half of them zero":     {func(row int) int { return row % 2 * row }, false},
		"in turn":               {func(row int) int { return row % customers }, true},
		"sorted in each period": {func(row int) int { return row / 2 % customers }, true},
	} {
		var groups int
		countKeys(t, Spec[*rowCounts]{}, 5*customers, c.key, func(table *Table[*rowCounts]) { groups = table.Len() })
		if c.large && groups != customers || !c.large && groups > smallGroups {
			t.Errorf("%s: the table ended with %d groups", name, groups)
		}
	}
}
