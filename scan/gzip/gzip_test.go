package gzip

import (
	"bytes"
	library "compress/gzip"
	"context"
	"io"
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/simd/simdtest"
)

func needKernel(t *testing.T) {
	if !hasKernel() {
		t.Skip("this processor uses only the library")
	}
}

// compress ends a block after each of the parts.
func compress(t *testing.T, level int, parts ...[]byte) []byte {
	var out bytes.Buffer
	w, err := library.NewWriterLevel(&out, level)
	for i := 0; i < len(parts) && err == nil; i++ {
		if _, err = w.Write(parts[i]); err == nil && i+1 < len(parts) {
			err = w.Flush()
		}
	}
	if err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

var levels = []int{library.HuffmanOnly, library.NoCompression, 1, 2, 6}

func TestTheKernelDecodesOrdinaryMembers(t *testing.T) {
	needKernel(t)
	r, d, output, input := rand.New(rand.NewPCG(1, 1)), new(Decoder), simdtest.Fenced(t, 1<<19), simdtest.Fenced(t, 1<<19)
	for round := range 400 {
		page := simdtest.Compressible(r, 1+r.IntN(1<<(3+r.IntN(16))))
		cut := r.IntN(len(page))
		member := compress(t, levels[round%len(levels)], page[:cut], page[cut:])
		src, got := input[len(input)-len(member):], output[len(output)-Padding-len(page):][:len(page)]
		copy(src, member)
		if ok := d.Try(got, src); !ok || !bytes.Equal(got, page) {
			t.Fatalf("page %d, of %d bytes, differs or was left to the library (%v)", round, len(page), !ok)
		}
	}
}

func TestTheKernelAcceptsNoDamageThatTheLibraryRefuses(t *testing.T) {
	needKernel(t)
	r, d := rand.New(rand.NewPCG(2, 2)), new(Decoder)
	damager := simdtest.NewDamager(t, r)
	for round := range 200 {
		page := simdtest.Compressible(r, 1+r.IntN(8<<r.IntN(10)))
		whole := compress(t, levels[round%len(levels)], page)
		for range 100 {
			cut := max(r.IntN(100)-80, 0)
			got, src := damager.Damage(whole[:len(whole)-cut], len(page), Padding)
			if !d.Try(got, src) {
				continue
			}
			var want []byte
			member, err := library.NewReader(bytes.NewReader(src))
			if err == nil {
				want, err = io.ReadAll(member)
			}
			if err != nil || !bytes.Equal(got, want) {
				t.Fatalf("%x is accepted, and the library has other bytes or %v", src, err)
			}
		}
	}
}

func TestOtherPagesAreLeftToTheLibrary(t *testing.T) {
	var d Decoder
	one := compress(t, 1, []byte("abc"))
	got := make([]byte, 7, 7+Padding)
	for what, taken := range map[string]bool{
		"two members":    d.Try(got[:6], slices.Concat(one, one)),
		"more after one": d.Try(got[:3], slices.Concat(one, one)),
		"a short page":   d.Try(got, one),
		"a long page":    d.Try(got[:2], one),
		"no padding":     d.Try(got[:3:3], one),
		"a failed pause": d.TryInSteps(got[:3], one, 1, func() error { return context.Canceled }),
	} {
		if taken {
			t.Errorf("%s was accepted", what)
		}
	}
}

func TestBlocksThatNeverEndAreRefused(t *testing.T) {
	// Whatever is read past the end is the last eight bytes again, which here are more empty blocks.
	empties := bytes.Repeat([]byte{0x02, 0x08, 0x20, 0x80, 0x00}, 8)
	for size := range len(empties) {
		if new(Decoder).Try(make([]byte, 1, 1+Padding), slices.Concat(compress(t, 1)[:10], empties[:size])) {
			t.Errorf("%d bytes of empty blocks were accepted", size)
		}
	}
}
