package aggregate

import (
	"math"
	"math/rand/v2"
	"testing"

	"prunefs/scan/aggregate/binned"
)

// binnedSum adds up xs, or their products with ys.
func binnedSum(xs, ys []float64) binned.Value {
	var sum binned.Sum
	binned.Sums{Words: sum[:], Stride: len(sum)}.Add(make([]int32, len(xs)), xs, ys, nil)
	total := sum.Total()
	if ys == nil {
		return total.Value(1)
	}
	return total.Value(2)
}

func TestEstimatedSpreadsRoundAsExactOnesDo(t *testing.T) {
	const rounds = 60_000
	r := rand.New(rand.NewPCG(13, 14))
	column := func(n int) []float64 {
		scale, offset := math.Ldexp(1, r.IntN(60)-30), math.Ldexp(r.NormFloat64(), r.IntN(24))
		if r.IntN(8) == 0 {
			scale, offset = math.Ldexp(1, r.IntN(2000)-1060), math.Ldexp(r.NormFloat64(), r.IntN(60))
		}
		values, whole := make([]float64, n), r.IntN(3) == 0
		for i := range values {
			if values[i] = offset + r.NormFloat64(); whole { // which makes ties and constants
				values[i] = math.Round(values[i])
			}
			values[i] *= scale
		}
		return values
	}
	var m moments
	estimated := 0
	for range rounds {
		n := int64(2 + r.IntN(12))
		xs, ys := column(int(n)), column(int(n))
		x, y, xx, yy, xy := binnedSum(xs, nil), binnedSum(ys, nil), binnedSum(xs, xs), binnedSum(ys, ys), binnedSum(xs, ys)
		if got, want := m.spread(VarSamp, n, x, xx).Float, max(m.exactVariance(n, n-1, &x, &xx), 0); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("the variance of %v is %v, want %v", xs, got, want)
		}
		if got, want := m.correlation(n, x, y, xx, yy, xy), m.exactCorrelation(n, &x, &y, &xx, &yy, &xy); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("the correlation of %v and %v is %v, want %v", xs, ys, got, want)
		}
		if !math.IsNaN(estimateComoment(n, &x, &x, &xx).high) {
			estimated++
		}
	}
	if estimated < rounds/3 || estimated == rounds {
		t.Errorf("%d of %d spreads were estimated, so one way was hardly tested", estimated, rounds)
	}
}
