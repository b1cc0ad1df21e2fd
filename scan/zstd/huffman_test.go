package zstd

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/huff0"

	"prunefs/scan/simd/simdtest"
)

// unevenLiterals has stretches with long codes, with short ones, with codes all of one length and
// with only one code. So lanes end at different times, and some never fall into step.
func unevenLiterals(r *rand.Rand, size int) (literals []byte) {
	for len(literals) < size {
		first, letters, skew := r.IntN(256), 1<<r.IntN(9), r.IntN(3)
		for range 1 + r.IntN(2*size) {
			letter := r.IntN(letters)
			for range skew {
				letter = r.IntN(letter + 1)
			}
			literals = append(literals, byte(first+letter))
		}
	}
	return literals[:size]
}

func TestLanesDecodeAndRefuseWhatTheLibraryDoes(t *testing.T) {
	needKernel(t)
	r, h, memory, tried := rand.New(rand.NewPCG(5, 5)), new(huffmanTable), simdtest.Fenced(t, 2*BlockSize), 0
	for round := range 600 {
		want := unevenLiterals(r, BlockSize>>r.IntN(10)-r.IntN(4))
		coded, _, err := huff0.Compress4X(want, nil)
		if err != nil { // they did not shrink, or were all alike
			continue
		}
		tried++
		table, streams, err := huff0.ReadTable(coded, nil)
		if c := (cursor{data: coded}); err != nil || !h.read(&c) || len(c.data) != len(streams) {
			t.Fatalf("the table of round %d was misread: %v", round, err)
		}
		size := lookBehind + len(streams)
		source, got := memory[round%2*(len(memory)-size):][:size], make([]byte, len(want))
		copy(source[lookBehind:], streams)
		if !h.decode(got, source, true) || !bytes.Equal(got, want) {
			t.Fatalf("the %d literals of round %d differ", len(want), round)
		}
		for range 4 {
			source[lookBehind+r.IntN(len(streams))] ^= 1 << r.IntN(8)
			damaged, err := table.Decoder().Decompress4X(want[:0:len(want)], source[lookBehind:])
			if h.decode(got, source, true) && (err != nil || !bytes.Equal(got, damaged)) {
				t.Fatalf("round %d is accepted, and the library has other bytes or %v", round, err)
			}
		}
	}
	if tried < 300 {
		t.Errorf("only %d blocks were coded", tried)
	}
}
