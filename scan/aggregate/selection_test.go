package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSelectingByDigitsAgreesWithSorting(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 14))
	for round := range 24 {
		values := make([]int64, 150_000)
		base, spread := []int64{math.MinInt64, -1, math.MaxInt64 - 1, int64(r.Uint64())}[round%4], []int{0, 1, 20, 40, 50, 64}[round/4]
		for i := range values {
			values[i] = base + int64(r.Uint64()>>(64-spread))
		}
		pieces := func(visit func([]int64)) error {
			for piece := range slices.Chunk(values, 999) {
				visit(piece)
			}
			return nil
		}
		sorted := slices.Sorted(slices.Values(values))
		afterLeast, _ := slices.BinarySearch(sorted, sorted[0]+1)
		for _, rank := range []int{0, max(afterLeast-1, 0), r.IntN(len(values)), len(values) - 1} {
			lower, upper, err := selectByDigits(pieces, int64(len(values)), int64(rank))
			if err != nil || lower != sorted[rank] || rank+1 < len(sorted) && upper != sorted[rank+1] {
				t.Fatalf("round %d: rank %d is %d and then %d (%v), want %v", round, rank, lower, upper, err, sorted[rank:min(rank+2, len(sorted))])
			}
		}
	}
}
