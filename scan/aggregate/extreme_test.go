package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

func TestTheExtremeOfABatchPutsZerosAndNaNInOrder(t *testing.T) {
	r, choices := rand.New(rand.NewPCG(41, 42)), []float64{math.Inf(-1), -2, math.Copysign(0, -1), 0, 3, math.Inf(1), math.NaN()}
	for round := range 2000 {
		first := r.IntN(len(choices))
		places := make([]int, 1+r.IntN(40))
		v, kinds := &vector.Vector{Type: vector.Float64Type, Len: len(places)}, 1+r.IntN(len(choices)-first)
		for i := range places {
			places[i] = first + r.IntN(kinds)
			v.Floats = append(v.Floats, choices[places[i]])
		}
		greatest, want := round%2 == 0, choices[slices.Min(places)]
		if greatest {
			want = choices[slices.Max(places)]
		}
		e := newExtreme(v.Type, greatest).(*numberExtreme)
		e.Resize(1)
		e.addAll(0, arguments{rows: v.Len, first: v})
		if got := sortkey.RankedFloat(int64(e.at(0) ^ e.flip)); sortkey.FloatRank(got) != sortkey.FloatRank(want) {
			t.Fatalf("of %v (greatest: %v) it is %v, want %v", v.Floats, greatest, got, want)
		}
	}
}
