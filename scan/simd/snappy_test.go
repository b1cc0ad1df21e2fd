package simd

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/klauspost/compress/snappy"
)

// compressible has literals and copies of every length, near and far, overlapping or not.
func compressible(r *rand.Rand, size int) []byte {
	data := []byte{0}
	for len(data) < size {
		length, back := 1+r.IntN(1<<r.IntN(9)), 1+r.IntN(min(len(data), 1<<r.IntN(18)))
		fresh := r.IntN(3) == 0
		for range length {
			if data = append(data, data[len(data)-back]); fresh {
				data[len(data)-1] = byte(r.Uint32())
			}
		}
	}
	return data
}

// checkAgainstLibrary also watches the bytes on both sides of the output.
func checkAgainstLibrary(t *testing.T, block []byte) {
	const fence, most = 256, 1 << 20
	size, n := binary.Uvarint(block)
	if n <= 0 || n > 5 || size > most {
		return
	}
	want, wantErr := snappy.DecodeStrict(nil, block)
	fenced := make([]byte, fence+size+fence)
	got := fenced[fence : fence+size]
	if err := Unsnappy(got, block); (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
		t.Fatalf("a block of %d bytes gave %v, and the library %v, or their bytes differ", size, err, wantErr)
	}
	if clear(got); !bytes.Equal(fenced, make([]byte, len(fenced))) {
		t.Fatal("it wrote outside its output")
	}
}

func TestUnsnappyMatchesTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for range 600 {
		block := snappy.Encode(nil, compressible(r, 1<<r.IntN(18)))
		checkAgainstLibrary(t, block)
		checkAgainstLibrary(t, block[:r.IntN(len(block))])
		block[r.IntN(len(block))] ^= 1 << r.IntN(8)
		checkAgainstLibrary(t, block)
	}
}

func FuzzUnsnappy(f *testing.F) {
	f.Add(snappy.Encode(nil, compressible(rand.New(rand.NewPCG(5, 5)), 2000)))
	f.Fuzz(checkAgainstLibrary)
}
