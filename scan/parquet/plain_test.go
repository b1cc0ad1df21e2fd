package parquet

import (
	"math/big"
	"math/rand/v2"
	"testing"

	"prunefs/scan/vector"
)

func TestWideDecimalsOfEveryLength(t *testing.T) {
	r, typ := rand.New(rand.NewPCG(1, 1)), vector.DecimalType(38, 0)
	for round := range 320 {
		stored := make([]byte, 1+round%16)
		for i := range stored {
			stored[i] = byte(r.Uint32())
		}
		want := new(big.Int).SetBytes(stored)
		want.Sub(want, new(big.Int).Lsh(big.NewInt(int64(stored[0]>>7)), uint(8*len(stored))))
		v := new(vector.Vector).Reset(typ, 1)
		err := storeDecimals(v, 0, []string{string(stored)}, vector.Wides)
		if got := vector.Unscaled(typ, v.Value(0)); err != nil || got.Cmp(want) != 0 {
			t.Fatalf("%x gives %v (%v), want %v", stored, got, err, want)
		}
	}
}
