package runs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan/order/rowtest"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// fill adds runs of the given length to a set, last first, with each row's number.
func fill(t *testing.T, set *Set, values []any, runLength int) {
	t.Helper()
	for from := (len(values) - 1) / runLength * runLength; from >= 0; from -= runLength {
		column := rowtest.Vector(vector.StringType, values[from:min(from+runLength, len(values))])
		var keys sortkey.List
		for _, key := range new(sortkey.Encoder).Encode([]*vector.Vector{column}, column.Len) {
			keys.Append(key)
		}
		pick := func(columns []*vector.Vector, rows []int32) []*vector.Vector {
			numbers := new(vector.Vector).Reset(vector.Int64Type, len(rows))
			for i, row := range rows {
				numbers.Ints[i] = int64(from + int(row))
			}
			return append(columns, numbers)
		}
		if err := set.Add(t.Context(), Place{Part: from}, Rows{Keys: &keys, Pick: pick}, new(sortkey.Sorter).Sort(&keys)); err != nil {
			t.Fatal(err)
		}
	}
	if err := set.Finish(t.Context()); err != nil {
		t.Fatal(err)
	}
}

func TestReadingFromAnyRank(t *testing.T) {
	for seed := range uint64(16) {
		r := rand.New(rand.NewPCG(seed, 7))
		values := rowtest.Column(rowtest.RandomRows(r, []*vector.Type{vector.StringType}, 1+r.IntN(12_000)), 0)
		want := make([]int64, len(values))
		for i := range want {
			want[i] = int64(i)
		}
		slices.SortStableFunc(want, func(a, b int64) int { return rowtest.Compare(values[a], values[b]) })
		set := NewSet(rowtest.NewEnv(t, 2, 1<<(10+20*(seed%2))), []*vector.Type{vector.Int64Type})
		fill(t, set, values, 20+r.IntN(1<<r.IntN(13)))
		for range 40 {
			rank := r.IntN(len(want))
			rows := min(r.IntN(600), len(want)-rank)
			var got []int64
			err := set.Read(t.Context(), int64(rank), int64(rows), func(batch *vector.Batch) error {
				got = append(got, batch.Columns[1].Ints...)
				return nil
			})
			if err != nil || !slices.Equal(got, want[rank:rank+rows]) {
				t.Fatalf("seed %d: %d rows from rank %d are wrong: %v", seed, rows, rank, err)
			}
		}
		set.Close()
	}
}

func TestLongKeysDoNotStayInMemory(t *testing.T) {
	values := make([]any, 50)
	for i := range values {
		values[i] = fmt.Sprint(i) + strings.Repeat("long", blockBytes)
	}
	set := NewSet(rowtest.NewEnv(t, 1, 1<<10), []*vector.Type{vector.Int64Type})
	defer set.Close()
	fill(t, set, values, 10)
	for _, f := range set.fences {
		if length := len(set.keyOf(f)); length > 4 {
			t.Fatalf("a fence of %d bytes", length)
		}
	}
}

func TestKeysThatBeginAlikeAreStoredShortAndComeBackWhole(t *testing.T) {
	for _, length := range []int{leastShared - 2, 40, maxFenceBytes - 3, maxFenceBytes + 3} {
		r, start := rand.New(rand.NewPCG(uint64(length), 9)), strings.Repeat("s", length)
		values, want := make([]any, 3000), make([]string, 3000)
		for i := range values {
			want[i] = start + strings.Repeat(fmt.Sprint(r.IntN(300)), r.IntN(3)) // a third are the same
			values[i] = want[i]
		}
		slices.Sort(want)
		set := NewSet(rowtest.NewEnv(t, 2, 1<<10), []*vector.Type{vector.Int64Type})
		fill(t, set, values, 700)
		var got []string
		for rank := 0; rank < len(want); rank += 500 {
			err := set.Read(t.Context(), int64(rank), 500, func(batch *vector.Batch) error {
				for _, s := range sortkey.Decode(vector.StringType, slices.Clone(batch.Columns[0].Strings)).Strings {
					got = append(got, strings.Clone(s))
				}
				return nil
			})
			if err != nil {
				t.Fatal(err)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("keys that share %d bytes came back changed", length)
		}
		if first := set.runs[0]; length == 40 && int64(first.blocks[0].chunk.Size()) > 10*first.blockRows(0) {
			t.Errorf("%d rows take %d bytes", first.blockRows(0), first.blocks[0].chunk.Size())
		}
		set.Close()
	}
}
