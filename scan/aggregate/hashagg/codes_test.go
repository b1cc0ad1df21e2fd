package hashagg

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/vector"
)

func TestCachedCodesFindTheGroupsThatLookingUpDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	dict := vector.Of(vector.Int64Type, vector.Value{Int: 7}, vector.Value{Int: -1}, vector.Value{Null: true}, vector.Value{})
	n := numbering{index: newIndex([]*vector.Type{vector.Int64Type})}
	values := []vector.Value{{}, {Null: true}, {Int: 1}, {Int: 7}, {Int: narrowRange - 1}, {Int: narrowRange}, {Int: -1}, {Int: 1 << 32}, {Int: math.MinInt64}, {Int: math.MaxInt64}}
	var start int64 // of some serial numbers, whose range keeps widening, and sometimes jumps
	for batch := range 4000 {
		if batch%50 == 0 {
			n.byCodes.forget()
		}
		if batch%20 == 0 {
			start = []int64{0, -2000, 1<<31 - 100, 1<<32 - 100, 1 << 50, math.MinInt64, math.MaxInt64 - 4000}[batch/20%7]
		}
		key, drawnFrom := vector.NewBuilder(vector.Int64Type), 1+r.IntN(2)*r.IntN(len(values))
		for range 1 + r.IntN(20) {
			value := values[r.IntN(drawnFrom)]
			if drawnFrom == 1 {
				value.Int = start + r.Int64N(1+int64(batch>>(batch%3*6)))
			}
			key.AppendValue(value)
		}
		v := key.Vector()
		if r.IntN(4) == 0 {
			v = &vector.Vector{Type: dict.Type, Len: 2, Dict: dict, Codes: []int32{r.Int32N(4), r.Int32N(4)}}
		}
		got := append([]int32{}, n.byCodes.find(v, n.index.len(), n.lookUp)...)
		for row, want := range n.lookUp([]*vector.Vector{v}, v.Len) {
			if got[row] != want {
				t.Fatalf("%+v is in group %d, want %d", v.Value(row), got[row], want)
			}
		}
	}
}

func TestRunsOfWideKeysAreLookedUpOnceEach(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 8))
	n := numbering{index: newIndex([]*vector.Type{vector.Int64Type})}
	for batch := range 200 {
		key, runs, withNulls := vector.NewBuilder(vector.Int64Type), 1+r.IntN(30), batch%4 == 0
		for range runs {
			value := vector.Value{Int: r.Int64N(5) << 40, Null: withNulls && r.IntN(3) == 0} // a null holds a zero too
			for range 100 + r.IntN(30) {
				key.AppendValue(value)
			}
		}
		v, lookedUp := key.Vector(), 0
		got := slices.Clone(n.byCodes.find(v, 0, func(keys []*vector.Vector, rows int) []int32 {
			lookedUp += rows
			return n.lookUp(keys, rows)
		}))
		if !slices.Equal(got, n.lookUp([]*vector.Vector{v}, v.Len)) || !withNulls && lookedUp > runs {
			t.Fatalf("batch %d has wrong groups, or took %d look-ups for %d runs", batch, lookedUp, runs)
		}
	}
}
