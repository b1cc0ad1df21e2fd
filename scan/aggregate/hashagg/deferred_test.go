package hashagg

import (
	"math/rand/v2"
	"testing"

	"prunefs/scan/vector"
)

// deferredShare counts keys as if each had a state of so many bytes. It returns the share
// of the last so many rows that were deferred.
func deferredShare(t *testing.T, stateBytes, rows, last int, key func(row int) int) float64 {
	t.Helper()
	var added, batches, addedAtOnce int
	deferrable := &Deferrable[*rowCounts]{
		ArgumentTypes: []*vector.Type{vector.Int64Type},
		StateBytes:    stateBytes,
		Update: func(accumulators []*rowCounts, groups []int32, _ []*vector.Vector) {
			countRows(accumulators, groups)
			added += len(groups)
		},
	}
	countKeys(t, Spec[*rowCounts]{Deferrable: deferrable}, rows, key, func(*Table[*rowCounts]) {
		if batches++; batches*vector.BatchRows > rows-last {
			addedAtOnce += added
		}
		added = 0
	})
	return 1 - float64(addedAtOnce)/float64(last)
}

func TestRowsAreDeferredOnlyWhereThatPays(t *testing.T) {
	const last, short, long = 16 * vector.BatchRows, 64 * vector.BatchRows, 576 * vector.BatchRows
	r := rand.New(rand.NewPCG(1, 2))
	among := func(keys int) func(int) int { return func(int) int { return r.IntN(keys) } }
	for _, c := range []struct {
		name             string
		stateBytes, rows int
		key              func(row int) int
		want             float64
	}{
		{"unique keys", 72, short, func(row int) int { return row }, 1},
		{"unique keys with small states", 24, short, func(row int) int { return row }, 0},
		{"keys that make a slow table", 72, short, among(1_000_000), 1},
		{"keys that make a quick one", 72, short, among(100_000), 0},
		{"sorted keys", 72, short, func(row int) int { return row / 5 }, 0},
		{"sorted keys with few rows", 72, 2 * short, func(row int) int { return row * 2 / 5 }, 1},
		{"half of them zero", 72, short, func(row int) int { return row % 2 * row }, 0.5},
		{"keys that turn out to recur", 72, short, func(row int) int { return row % 50_000 }, 0},
		{"a long tail", 72, short, func(row int) int { return vector.Bit(row%4 == 0) * r.IntN(100_000) }, 0.2},
		{"a long tail in a long scan", 72, long, func(row int) int { return vector.Bit(row%3 == 0) * r.IntN(50_000) }, 0},
		{"a common key that comes late", 72, long, func(row int) int { return []int{row, -1}[row%2*vector.Bit(row > short)] }, 0.5},
	} {
		if got := deferredShare(t, c.stateBytes, c.rows, last, c.key); got < c.want-0.05 || got > c.want+0.05 {
			t.Errorf("%s: %.2f of the last rows were deferred, want %.2f", c.name, got, c.want)
		}
	}
}

func TestCommonKeysAreNeverDeferred(t *testing.T) {
	const rows, common = 64 * vector.BatchRows, 100
	key := func(row int) int { return []int{-1 - row/2%common*1000, row}[row%2] }
	if got := deferredShare(t, 72, rows, rows/2, key); got != 0.5 {
		t.Errorf("%v of the rows were deferred, want the half whose keys are unique", got)
	}
}
