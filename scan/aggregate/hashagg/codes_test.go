package hashagg

import (
	"math/rand/v2"
	"testing"

	"prunefs/scan/vector"
)

func TestCachedCodesFindTheGroupsThatLookingUpDoes(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	dict := vector.Of(vector.Int64Type, vector.Value{Int: 7}, vector.Value{Int: -1}, vector.Value{Null: true}, vector.Value{})
	n := numbering{index: newIndex([]*vector.Type{vector.Int64Type})}
	values := []vector.Value{{}, {Null: true}, {Int: 1}, {Int: 7}, {Int: smallLimit - 1}, {Int: smallLimit}, {Int: -1}, {Int: 1 << 32}}
	for range 1000 {
		key, drawnFrom := vector.NewBuilder(vector.Int64Type), 1+r.IntN(len(values))
		for range 1 + r.IntN(20) {
			key.AppendValue(values[r.IntN(drawnFrom)])
		}
		v := key.Vector()
		if r.IntN(4) == 0 {
			v = &vector.Vector{Type: dict.Type, Len: 2, Dict: dict, Codes: []int32{r.Int32N(4), r.Int32N(4)}}
		}
		got := append([]int32{}, n.byCodes.find(v, n.lookUp)...)
		for row, want := range n.lookUp([]*vector.Vector{v}, v.Len) {
			if got[row] != want {
				t.Fatalf("%+v is in group %d, want %d", v.Value(row), got[row], want)
			}
		}
	}
}
