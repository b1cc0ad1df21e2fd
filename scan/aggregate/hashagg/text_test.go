package hashagg

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan/vector"
)

func TestCodedTextIsEncodedAsFlatTextIs(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 21))
	var coded textEncoder
	for range 50 {
		entries, longest := []vector.Value{{Null: true}}, 1+r.IntN(2*maxShort)
		for range 20 {
			entries = append(entries, vector.Value{Text: strings.Repeat(string('a'+r.Int32N(26)), r.IntN(longest))})
		}
		dictionary := vector.Of(vector.StringType, entries...)
		for range 6 { // from the third batch on, the dictionary's own encoding is used
			v := &vector.Vector{Type: vector.StringType, Len: 10, Dict: dictionary}
			for range v.Len {
				v.Codes = append(v.Codes, r.Int32N(int32(len(entries))))
			}
			got, want := coded.encode(nil, v), new(textEncoder).encode(nil, v.Flat(new(vector.Vector)))
			if !slices.Equal(got[0].Ints, want[0].Ints) || !slices.Equal(got[0].Nulls, want[0].Nulls) || !slices.Equal(got[1].Ints, want[1].Ints) ||
				want[2].Len > 0 && !slices.Equal(got[2].Strings, want[2].Strings) {
				t.Fatalf("the codes %v of %v are not encoded as their text is", v.Codes, entries)
			}
		}
		if coded.entries.low.Len != dictionary.Len {
			t.Fatal("the dictionary was never encoded")
		}
	}
}
