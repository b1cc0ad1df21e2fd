package hashagg

import (
	"math"
	"slices"
	"strings"
	"testing"

	"prunefs/scan/vector"
)

func TestWideKeysKeepAllTheirBits(t *testing.T) {
	wide := func(high int64, low uint64) vector.Value { return vector.Value{Wide: vector.Int128{Hi: high, Lo: low}} }
	uuids := []vector.Value{{Null: true}, {Text: strings.Repeat("\x00", 16)}}
	for at := range 16 {
		for _, b := range []string{"\x01", "\xff"} {
			uuids = append(uuids, vector.Value{Text: strings.Repeat("\x00", at) + b + strings.Repeat("\x00", 15-at)})
		}
	}
	for typ, distinct := range map[*vector.Type][]vector.Value{
		{Kind: vector.Uint, Bits: 64}: {{Null: true}, {}, wide(0, 1<<63), wide(0, math.MaxUint64)},
		vector.DecimalType(38, 18):    {{Null: true}, {}, wide(0, 1), wide(1, 0), wide(-1, 0), wide(-1, 1), wide(-1, math.MaxUint64)},
		{Kind: vector.UUID}:           uuids,
	} {
		n := numbering{index: newIndex([]*vector.Type{typ})}
		flat, coded := vector.Of(typ, slices.Repeat(distinct, 2)...), &vector.Vector{Type: typ, Len: len(distinct), Dict: vector.Of(typ, distinct...)}
		for code := range int32(len(distinct)) {
			coded.Codes = append(coded.Codes, code)
		}
		for _, v := range []*vector.Vector{flat, flat, coded, coded, coded} {
			groups := n.lookUp([]*vector.Vector{v}, v.Len)
			if n.index.len() != len(distinct) {
				t.Fatalf("%d keys of %s are in the groups %v", len(distinct), typ, groups)
			}
			keys := decodeKey(typ, &n.index.keys[0], new(vector.Vector), 0, len(distinct))
			for row, group := range groups {
				if got, want := keys.Value(int(group)), distinct[row%len(distinct)]; got != want {
					t.Errorf("row %d of %s has the key %+v, want %+v", row, typ, got, want)
				}
			}
		}
	}
}
