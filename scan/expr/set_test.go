package expr

import (
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/vector"
)

func TestIntegersAreFoundHoweverFarApartTheyLie(t *testing.T) {
	r := rand.New(rand.NewPCG(25, 26))
	for range 200 {
		rows, spread := new(vector.Vector).Reset(vector.Int64Type, 1000), r.IntN(64)
		for i := range rows.Ints {
			rows.Ints[i] = int64(r.Uint64()) >> spread
		}
		members := slices.Clone(rows.Ints[:r.IntN(300)])
		s := newSet(&vector.Vector{Type: rows.Type, Len: len(members), Ints: slices.Clone(members)})
		s.negated = r.IntN(2) == 0
		want := slices.DeleteFunc(positions(nil, rows.Len), func(i int32) bool { return slices.Contains(members, rows.Ints[i]) == s.negated })
		if got := s.match(rows, make([]int32, rows.Len)); !slices.Equal(got, want) {
			t.Fatalf("%s matches %d rows, want %d", s.suffix(), len(got), len(want))
		}
	}
}
