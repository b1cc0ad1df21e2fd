package vector

import (
	"slices"
	"testing"
)

func TestSlicingIntoAnEarlierResultLeavesItsSourceAlone(t *testing.T) {
	fields := []Field{{Name: "n", Type: Int64Type}}
	items, numbers := &Vector{Type: Int64Type, Len: 2, Ints: []int64{1, 2}}, &Vector{Type: Int64Type, Len: 3, Ints: []int64{7, 8, 9}}
	lists := &Vector{Type: &Type{Kind: List, Fields: fields}, Len: 1, Offsets: []int32{0, 2}, Children: []*Vector{items}}
	structs := &Vector{Type: &Type{Kind: Struct, Fields: fields}, Len: 3, Children: []*Vector{numbers}}
	var out Vector
	lists.SliceInto(&out, 0, 1)
	structs.SliceInto(&out, 0, 1)
	if allocations := testing.AllocsPerRun(3, func() { structs.SliceInto(&out, 1, 3) }); allocations > 0 {
		t.Errorf("slicing a struct again took %v allocations", allocations)
	}
	if got := out.Children[0].Ints; !slices.Equal(got, []int64{8, 9}) {
		t.Errorf("the slice has %v", got)
	}
	if lists.Children[0] != items || !slices.Equal(items.Ints, []int64{1, 2}) || !slices.Equal(numbers.Ints, []int64{7, 8, 9}) {
		t.Errorf("the sources now have %v and %v", lists.Children[0].Ints, numbers.Ints)
	}
}
