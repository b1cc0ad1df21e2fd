package hashindex

import (
	"slices"
	"testing"

	"prunefs/scan/vector"
)

// The tests of joins and of IN hold an index against a search of every row.

// Keys with one tag are too rare to come by chance. Changing a key after it was indexed leaves
// its slot just as another key with that tag would.
func TestARowWithTheSameTagIsNoMatch(t *testing.T) {
	for _, typ := range []*vector.Type{vector.Int64Type, vector.Float64Type, vector.DecimalType(30, 0), vector.StringType} {
		column := func(numbers ...int64) *vector.Vector {
			b := vector.NewBuilder(typ)
			for _, n := range numbers {
				b.AppendValue(vector.Value{Int: n, Float: float64(n), Wide: vector.Int128{Hi: n}, Text: string(rune('a' + n))})
			}
			return b.Vector()
		}
		keys := []*vector.Vector{column(7, 7, 7), column(1, 2, 3)}
		index := New(keys, nil)
		*keys[1] = *column(1, 9, 3)

		found := make([]int32, 4)
		index.Find(found, []*vector.Vector{column(7, 7, 7, 7), column(3, 2, 1, 4)})
		if want := []int32{2, 3, 0, 3}; !slices.Equal(found, want) {
			t.Errorf("%s: found rows %v, not %v", typ, found, want)
		}
	}
}
