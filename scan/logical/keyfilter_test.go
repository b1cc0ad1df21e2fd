package logical

import (
	"slices"
	"testing"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

func TestManyKeysFilterByTheirRange(t *testing.T) {
	const count = maxListedKeyBytes/vector.ValueBytes + 2
	keys := vector.NewBuilder(vector.Int64Type)
	keys.AppendValue(vector.Value{Null: true})
	for i := range int64(count) { // the even numbers from 10 on, the middle ones first
		keys.AppendValue(vector.Value{Int: 10 + 2*((i+count/2)%count)})
	}
	filter, err := keyFilter(&expr.Column{Field: vector.Field{Name: "k", Type: vector.Int64Type}}, keys.Vector())
	if err != nil {
		t.Fatal(err)
	}
	left := &vector.Vector{Type: vector.Int64Type, Len: 5, Ints: []int64{0, 9, 10, 8 + 2*count, 9 + 2*count}}
	passed, err := expr.NewEvaluator(filter).Select(&vector.Batch{Rows: left.Len, Columns: []*vector.Vector{left}})
	if err != nil || !slices.Equal(passed, []int32{2, 3}) {
		t.Errorf("%s passes the rows %v: %v", filter, passed, err)
	}
}
