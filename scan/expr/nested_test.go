package expr

import (
	"testing"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func TestAnElementThatIsNestedOrMissingIsPicked(t *testing.T) {
	item := &vector.Type{Kind: vector.Struct, Fields: []vector.Field{{Name: "a", Type: vector.Int32Type}}}
	list := &vector.Type{Kind: vector.List, Fields: []vector.Field{{Type: item}}}
	fields := vector.Of(vector.Int32Type, vector.Value{Int: 1}, vector.Value{Int: 2}, vector.Value{Int: 3}, vector.Value{Null: true}, vector.Value{Int: 5})
	items := &vector.Vector{Type: item, Len: 5, Nulls: []bool{3: true, 4: false}, Children: []*vector.Vector{fields}}
	lists := &vector.Vector{Type: list, Len: 5, Nulls: []bool{1: true, 4: false}, Offsets: []int32{0, 2, 2, 2, 4, 5}, Children: []*vector.Vector{items}}
	for index, want := range map[int64]string{
		1: `{"a":1} null null {"a":3} {"a":5} `, -1: `{"a":2} null null null {"a":5} `, 3: `null null null null null `,
	} {
		out := evaluate(t, must(Subscript(columnOf(list), Literal(vector.Int64Type, vector.Value{Int: index}))), lists)
		var got []byte
		for row := range out.Len {
			got = append(text.AppendJSON(got, out, row), ' ')
		}
		if string(got) != want {
			t.Errorf("element %d: got %s, want %s", index, got, want)
		}
	}
}

func TestAListContainsOnlyItsOwnElements(t *testing.T) {
	list := &vector.Type{Kind: vector.List, Fields: []vector.Field{{Type: vector.Int64Type}}}
	items := &vector.Vector{Type: vector.Int64Type, Len: 9, Ints: []int64{7, 7, 1, 7, 2, 3, 7, 4, 7}}
	lists := &vector.Vector{Type: list, Len: 8, Nulls: []bool{2: true, 7: false}, Offsets: []int32{0, 1, 4, 4, 4, 6, 7, 8, 9}, Children: []*vector.Vector{items}}
	contains := must(Zone{}.listContains("list_contains", []Expr{columnOf(list), Literal(vector.Int64Type, vector.Value{Int: 7})}))
	out := evaluate(t, contains, lists.Slice(1, 7))
	var got []byte
	for row := range out.Len {
		got = append(text.AppendJSON(got, out, row), ' ')
	}
	if want := "true null false false true false "; string(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
