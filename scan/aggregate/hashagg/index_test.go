package hashagg

import (
	"slices"
	"testing"

	"prunefs/scan/vector"
)

func TestKeysWithOneHashStayApart(t *testing.T) {
	x := newIndex([]*vector.Type{vector.Int64Type, vector.BinaryType})
	x.grow(16)
	keys := []*vector.Vector{
		vector.Of(vector.Int64Type, vector.Value{}, vector.Value{Null: true}, vector.Value{Int: 1}, vector.Value{}, vector.Value{Null: true}),
		vector.Of(vector.BinaryType, vector.Value{}, vector.Value{}, vector.Value{}, vector.Value{Text: "a"}, vector.Value{}),
	}
	for range 2 {
		groups := make([]int32, 5)
		x.lookUp(keys, slices.Repeat([]uint64{42}, 5), groups)
		if !slices.Equal(groups, []int32{0, 1, 2, 3, 1}) {
			t.Fatalf("groups %v", groups)
		}
	}
}
