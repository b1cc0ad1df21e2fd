package snappy

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	library "github.com/klauspost/compress/snappy"
)

// walk returns so many words, each a step after the one before.
func walk(count int, first uint64, step func() uint64) (data []byte) {
	for w := first; len(data) < 8*count; w += step() {
		data = binary.LittleEndian.AppendUint64(data, w)
	}
	return data
}

func TestAscendingWordsAreNearlyAsSmallAsTheLibraryMakesThem(t *testing.T) {
	r := rand.New(rand.NewPCG(21, 22))
	for range 200 {
		widest := uint64(32) << r.IntN(22)
		data := walk(1000+r.IntN(3000), r.Uint64()>>(1+r.IntN(63)), func() uint64 { return r.Uint64N(widest) })
		block, ok := AppendAscending(binary.AppendUvarint(nil, uint64(len(data))), data)
		got, err := library.DecodeStrict(nil, block)
		if !ok || err != nil || !bytes.Equal(got, data) {
			t.Fatalf("steps below %d: taken %v, and decoded with %v to %d bytes of %d", widest, ok, err, len(got), len(data))
		}
		if theirs := len(library.Encode(nil, data)); len(block) > theirs+theirs/6 {
			t.Errorf("steps below %d: %d bytes, but the library makes %d", widest, len(block), theirs)
		}
	}
}

func TestOtherDataIsLeftToTheLibrary(t *testing.T) {
	one := func() uint64 { return 1 }
	for name, data := range map[string][]byte{
		"a cycle":        bytes.Repeat(walk(1440, 1<<40, one), 2),
		"runs":           walk(1000, 1<<40, func() uint64 { return 0 }),
		"large steps":    walk(1000, 0, func() uint64 { return 1 << 33 }),
		"a partial word": append(walk(1000, 0, one), 7),
		"nothing":        nil,
	} {
		if block, ok := AppendAscending([]byte("kept"), data); ok || string(block) != "kept" {
			t.Errorf("%s: taken %v, with %d bytes", name, ok, len(block))
		}
	}
}
