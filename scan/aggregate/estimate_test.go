package aggregate

import (
	"math"
	"math/rand/v2"
	"testing"

	"prunefs/scan/vector"
)

// momentOf adds up xs, or their products with ys, in the small state or the large one.
func momentOf(xs, ys []float64, large bool) moment {
	in := arguments{rows: len(xs), first: &vector.Vector{Type: vector.Float64Type, Len: len(xs), Floats: xs}}
	if ys != nil {
		in.second = &vector.Vector{Type: vector.Float64Type, Len: len(ys), Floats: ys}
	}
	sum := new(floatSum)
	sum.Resize(1)
	sum.addEach(make([]int32, len(xs)), in)
	if large {
		sum.promote(0)
	}
	return sum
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
		large := r.IntN(4) == 0
		s := &pairSums{momentOf(xs, nil, large), momentOf(ys, nil, large), momentOf(xs, xs, large), momentOf(ys, ys, large), momentOf(xs, ys, large)}
		if got, want := m.spread(VarSamp, 0, n, s.x, s.xx).Float, max(m.exactVariance(0, n, n-1, s.x, s.xx), 0); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("the variance of %v is %v, want %v", xs, got, want)
		}
		if got, want := m.correlation(0, n, s), m.exactCorrelation(0, n, s); math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("the correlation of %v and %v is %v, want %v", xs, ys, got, want)
		}
		if x := s.x.estimate(0, 1); !math.IsNaN(estimateComoment(n, x, x, s.xx.estimate(0, 2)).high) {
			estimated++
		}
	}
	if estimated < rounds/3 || estimated == rounds {
		t.Errorf("%d of %d spreads were estimated, so one way was hardly tested", estimated, rounds)
	}
}
