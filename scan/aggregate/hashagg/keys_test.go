package hashagg

import (
	"math"
	"slices"
	"testing"

	"prunefs/scan/vector"
)

func TestUnsignedKeysKeepAllTheirBits(t *testing.T) {
	typ := &vector.Type{Kind: vector.Uint, Bits: 64}
	distinct := []vector.Value{{Null: true}, {}, {Wide: vector.Int128{Lo: 1 << 63}}, {Wide: vector.Int128{Lo: math.MaxUint64}}}
	n := numbering{index: newIndex([]*vector.Type{typ})}
	groups := n.lookUp([]*vector.Vector{vector.Of(typ, slices.Repeat(distinct, 2)...)}, 2*len(distinct))
	if n.index.len() != len(distinct) {
		t.Fatalf("%d keys are in the groups %v", len(distinct), groups)
	}
	keys := decodeKey(typ, n.index.keys[0].values(new(vector.Vector), 0, len(distinct)))
	for row, group := range groups {
		if got, want := keys.Value(int(group)), distinct[row%len(distinct)]; got != want {
			t.Errorf("row %d has the key %+v, want %+v", row, got, want)
		}
	}
}
