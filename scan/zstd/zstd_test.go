package zstd

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"prunefs/scan/simd/simdtest"
)

func encoders(t *testing.T) (all []*zstd.Encoder) {
	for level := zstd.SpeedFastest; level <= zstd.SpeedBetterCompression; level++ {
		for _, plain := range []bool{false, true} {
			e, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(level), zstd.WithEncoderConcurrency(1),
				zstd.WithEncoderCRC(!plain), zstd.WithSingleSegment(plain), zstd.WithAllLitEntropyCompression(plain))
			if err != nil {
				t.Fatal(err)
			}
			all = append(all, e)
		}
	}
	return all
}

func needKernel(t *testing.T) {
	if !hasKernel() {
		t.Skip("this processor uses only the library")
	}
}

func TestTheKernelDecodesOrdinaryFrames(t *testing.T) {
	needKernel(t)
	r, all, d, memory := rand.New(rand.NewPCG(1, 1)), encoders(t), new(Decoder), simdtest.Fenced(t, 1<<20)
	for round := range 400 {
		page := simdtest.Compressible(r, 1+r.IntN(1<<(4+r.IntN(16))))
		got := memory[len(memory)-Padding-len(page):][:len(page)]
		if ok := d.Try(got, all[round%len(all)].EncodeAll(page, nil)); !ok || !bytes.Equal(got, page) {
			t.Fatalf("page %d, of %d bytes, differs or was left to the library (%v)", round, len(page), !ok)
		}
	}
}

// The page is copies of its own earlier parts, from a few distances that change now and then.
func TestOffsetsThatAreNowNewAndNowRepeated(t *testing.T) {
	needKernel(t)
	best, err := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedBestCompression), zstd.WithEncoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	r, all, mixed := rand.New(rand.NewPCG(3, 3)), append(encoders(t), best), 0 // only that one repeats all three
	for round := range 35 {
		page, distances := make([]byte, 4000), []int{40, 50, 60}
		for i := range page {
			page[i] = byte(r.Uint32())
		}
		for range 100 + r.IntN(20_000) {
			distance := &distances[max(r.IntN(6)-3, 0)]
			if r.IntN(4) == 0 {
				*distance = 16 + r.IntN(3000)
			}
			page = append(page, page[len(page)-*distance:][:6+r.IntN(10)]...)
			for range r.IntN(4) {
				page = append(page, byte(r.Uint32()))
			}
		}
		var d Decoder
		got := make([]byte, len(page), len(page)+Padding)
		if ok := d.Try(got, all[round%len(all)].EncodeAll(page, nil)); !ok || !bytes.Equal(got, page) {
			t.Fatalf("page %d differs or was left to the library (%v)", round, !ok)
		}
		if d.frames.TakeOrNew().mixed {
			mixed++
		}
	}
	if mixed < 15 {
		t.Errorf("only %d pages ended in the loop for such offsets", mixed)
	}
}

func TestASequenceCannotTakeMoreLiteralsThanThereAre(t *testing.T) {
	needKernel(t)
	for literals, want := range map[string]bool{"abc": true, "ab": false} {
		// One sequence, with a table of one code for each number: three literals, then the last three times more.
		block := slices.Concat([]byte{byte(len(literals) << 3)}, []byte(literals), []byte{1, 0x54, 3, 2, 0, 0b100})
		header := []byte{0x28, 0xB5, 0x2F, 0xFD, 0x20, 6, byte(len(block)<<3 | compressed<<1 | 1), 0, 0}
		got := make([]byte, 6, 6+Padding)
		if ok := new(Decoder).Try(got, append(header, block...)); ok != want || ok && string(got) != "abcccc" {
			t.Errorf("with the literals %q: got %q, %v", literals, got, ok)
		}
	}
}

func TestTheKernelAcceptsNoDamageThatTheLibraryRefuses(t *testing.T) {
	needKernel(t)
	r, all, d := rand.New(rand.NewPCG(2, 2)), encoders(t), new(Decoder)
	library, err := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1))
	if err != nil {
		t.Fatal(err)
	}
	damager := simdtest.NewDamager(t, r)
	for round := range 300 {
		page := simdtest.Compressible(r, 1+r.IntN(4000))
		whole := all[1+round%3*2].EncodeAll(page, nil) // with no checksum
		for range 60 {
			cut := max(r.IntN(50)-45, 0)
			got, src := damager.Damage(whole[:len(whole)-cut], len(page), Padding)
			if !d.Try(got, src) {
				continue
			}
			// The size of the window is of no account when the whole page is at hand.
			want, err := library.DecodeAll(src, nil)
			if !errors.Is(err, zstd.ErrWindowSizeExceeded) && (err != nil || !bytes.Equal(got, want)) {
				t.Fatalf("%x is accepted, and the library has other bytes or %v", src, err)
			}
		}
	}
}

func TestOtherPagesAreLeftToTheLibrary(t *testing.T) {
	var d Decoder
	one := encoders(t)[0].EncodeAll([]byte("abc"), nil)
	got := make([]byte, 7, 7+Padding)
	for what, taken := range map[string]bool{
		"two frames":       d.Try(got[:6], slices.Concat(one, one)),
		"a short page":     d.Try(got, one),
		"a long page":      d.Try(got[:2], one),
		"no padding":       d.Try(got[:3:3], one),
		"a wrong checksum": d.Try(got[:3], append(slices.Clone(one[:len(one)-1]), ^one[len(one)-1])),
		"a failed pause":   d.TryInSteps(got[:3], one, 1, func() error { return context.Canceled }),
	} {
		if taken {
			t.Errorf("%s was accepted", what)
		}
	}
}

func TestAPageIsDecodedOnlyAsFarAsNeeded(t *testing.T) {
	needKernel(t)
	r, unchecked, d := rand.New(rand.NewPCG(3, 3)), encoders(t)[3], new(Decoder)
	for range 20 {
		page := simdtest.Compressible(r, 3*BlockSize+1+r.IntN(BlockSize))
		src, got := unchecked.EncodeAll(page, nil), make([]byte, len(page), len(page)+Padding)
		var p Partial
		ok := p.Begin(d, got, src) && p.Fill(BlockSize+1)
		if n, _ := p.Filled(); !ok || n != 2*BlockSize || !bytes.Equal(got[:n], page[:n]) {
			t.Fatalf("%d bytes were filled, want two blocks or they differ", n)
		}
		ok = p.Fill(len(page))
		if _, unfinished := p.Filled(); !ok || unfinished || !bytes.Equal(got, page) {
			t.Fatal("the rest differs")
		}
		if p.Begin(d, got, src[:len(src)-1]) || p.Begin(d, got, encoders(t)[2].EncodeAll(page, nil)) {
			t.Fatal("it began on a page that is cut short, or has a checksum")
		}
	}
}

func TestAShortBlockHasTheWholePageChecked(t *testing.T) {
	needKernel(t)
	// No size is stated, and two blocks repeat a byte ten times each.
	src := []byte{0x28, 0xB5, 0x2F, 0xFD, 0, 0, 10<<3 | repeated<<1, 0, 0, 'a', 10<<3 | repeated<<1 | 1, 0, 0, 'b'}
	var p Partial
	if dst := make([]byte, BlockSize+10, 2*BlockSize); !p.Begin(new(Decoder), dst, src) || p.Fill(1) {
		t.Error("it did not begin, or gave bytes of a page that is too short")
	}
}
