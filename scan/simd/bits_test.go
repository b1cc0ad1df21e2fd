package simd

import (
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/simd/simdtest"
)

func TestBitsArePickedAtAnyDensity(t *testing.T) {
	r, memory := rand.New(rand.NewPCG(21, 22)), simdtest.Fenced(t, 1<<16)
	for round := range 2000 {
		bitmap := memory[len(memory)-r.IntN(400):]
		for i := range bitmap {
			bitmap[i] = byte(r.Uint32())
		}
		var positions, want []int32
		for at := r.IntN(9); at < 8*len(bitmap); at += r.IntN(2 + round%80) {
			positions, want = append(positions, int32(at)), append(want, int32(bitmap[at/8]>>(at%8)&1))
		}
		got := slices.Repeat([]int32{-1}, len(want)+1)
		if PickBits(got, bitmap, positions); !slices.Equal(got, append(want, -1)) {
			t.Fatalf("the bits of %x at %v were read as %v", bitmap, positions, got)
		}
	}
}

func TestBitsOfAWordArePickedInAnyOrder(t *testing.T) {
	r := rand.New(rand.NewPCG(23, 24))
	for round := range 400 {
		word := r.Uint32()
		var positions []int32
		var want []byte
		for range round % 40 {
			at := r.Int32N(32)
			positions, want = append(positions, at), append(want, byte(word>>at&1))
		}
		got := slices.Repeat([]byte{9}, len(want)+1)
		if PickBitsOfWord(got, word, positions); !slices.Equal(got, append(want, 9)) {
			t.Fatalf("the bits of %x at %v were read as %v", word, positions, got)
		}
	}
}
