package sortkey_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"prunefs/scan/order/rowtest"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

func TestKeysKeepOrderAndValues(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 1))
		types := []*vector.Type{rowtest.RandomType(r), rowtest.RandomType(r)}
		rows := rowtest.RandomRows(r, types, 60)
		columns := []*vector.Vector{rowtest.Vector(types[0], rowtest.Column(rows, 0)), rowtest.Vector(types[1], rowtest.Column(rows, 1))}
		keys := new(sortkey.Encoder).Encode(columns, len(rows))
		rests := make([]string, len(rows))
		for i, a := range rows {
			rests[i] = keys[i]
			for j, b := range rows {
				if got, want := strings.Compare(keys[i], keys[j]), rowtest.Compare(a, b); got != want {
					t.Fatalf("%s against %s: %d, want %d", rowtest.Spell(a), rowtest.Spell(b), got, want)
				}
			}
		}
		for column, typ := range types {
			decoded := sortkey.Decode(typ, rests)
			for i, row := range rows {
				if got := rowtest.At(decoded, i); rowtest.Compare(got, row[column]) != 0 {
					t.Fatalf("decoded %s as %s", rowtest.Spell(row[column]), rowtest.Spell(got))
				}
			}
		}
		if left := strings.Join(rests, ""); left != "" {
			t.Fatalf("%q was left after decoding", left)
		}
	}
}

func TestSorterIsStable(t *testing.T) {
	var sorter sortkey.Sorter
	for seed := range uint64(40) {
		r := rand.New(rand.NewPCG(seed, 2))
		typ := rowtest.RandomType(r)
		values := rowtest.Column(rowtest.RandomRows(r, []*vector.Type{typ}, r.IntN(5000)), 0)
		var keys sortkey.List
		var want []int32
		for i, key := range new(sortkey.Encoder).Encode([]*vector.Vector{rowtest.Vector(typ, values)}, len(values)) {
			keys.Append(key)
			want = append(want, int32(i))
		}
		slices.SortStableFunc(want, func(a, b int32) int { return rowtest.Compare(values[a], values[b]) })
		if !slices.Equal(sorter.Sort(&keys), want) {
			t.Fatalf("seed %d: %d values of %s are out of order", seed, len(values), typ)
		}
	}
}
