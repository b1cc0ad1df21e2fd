package simd

import (
	"math"
	"math/rand/v2"
	"testing"
)

func TestConversionsMatchGos(t *testing.T) {
	r := rand.New(rand.NewPCG(11, 11))
	for round := range 2000 {
		n := round % 40
		words, ints, singles, doubles := make([]int64, n), make([]int32, n), make([]float32, n), make([]float64, n)
		for i := range n {
			words[i], ints[i] = int64(r.Uint64()), int32(r.Uint32())
			singles[i], doubles[i] = math.Float32frombits(r.Uint32()), math.Ldexp(r.NormFloat64(), r.IntN(320)-160)
		}
		wideInts, wideFloats, narrow, bits := make([]int64, n+1), make([]float64, n+1), make([]int32, n+1), make([]int64, n+1)
		WidenInts(wideInts, ints)
		WidenFloats(wideFloats, singles)
		NarrowInts(narrow, words)
		Float32Bits(bits, doubles)
		for i := range n {
			if wideInts[i] != int64(ints[i]) || narrow[i] != int32(words[i]) {
				t.Fatalf("%d widened to %d, and %d narrowed to %d", ints[i], wideInts[i], words[i], narrow[i])
			}
			if math.Float64bits(wideFloats[i]) != math.Float64bits(float64(singles[i])) || bits[i] != int64(math.Float32bits(float32(doubles[i]))) {
				t.Fatalf("%v widened to %v, and %v narrowed to %x", singles[i], wideFloats[i], doubles[i], bits[i])
			}
		}
		if wideInts[n] != 0 || wideFloats[n] != 0 || narrow[n] != 0 || bits[n] != 0 {
			t.Fatalf("converting %d values wrote one more", n)
		}
	}
}
