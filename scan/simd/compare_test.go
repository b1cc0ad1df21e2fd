package simd

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func checkCompare[T int64 | float64](t *testing.T, samples []T) {
	t.Helper()
	r := rand.New(rand.NewPCG(9, 9))
	for round := range 4000 {
		values, constant, wanted := make([]T, round%41), samples[r.IntN(len(samples))], Outcomes(r.IntN(8))
		var want []int32
		for i := range values {
			v := samples[r.IntN(len(samples))]
			less, equal := v < constant, v == constant
			if values[i] = v; less && wanted&Less != 0 || equal && wanted&Equal != 0 || !less && !equal && wanted&Greater != 0 {
				want = append(want, int32(i))
			}
		}
		if got := Compare(make([]int32, len(values)), values, constant, wanted); !slices.Equal(got, want) {
			t.Fatalf("outcomes %03b of %v against %v are at %v, want %v", wanted, values, constant, got, want)
		}
	}
}

func TestCompareMatchesTheOperators(t *testing.T) {
	checkCompare(t, []int64{math.MinInt64, -1 << 32, -1, 0, 1, 1 << 32, 1<<53 + 1, 1 << 53, math.MaxInt64})
	checkCompare(t, []float64{math.Inf(-1), -2.5, math.Copysign(0, -1), 0, math.SmallestNonzeroFloat64, 2.5, math.Inf(1), math.NaN()})
}

func TestDropNegativeKeepsTheRestInOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(10, 10))
	for round := range 1000 {
		values := randomCodes(r, round%50, 8)
		Add(values, values, -r.Int32N(9))
		want := slices.DeleteFunc(slices.Clone(values), func(n int32) bool { return n < 0 })
		if got := DropNegative(slices.Clone(values)); !slices.Equal(got, want) {
			t.Fatalf("%v became %v", values, got)
		}
	}
}
