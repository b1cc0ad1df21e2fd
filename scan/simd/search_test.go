package simd

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unsafe"

	"prunefs/scan/simd/simdtest"
)

func TestContainIsContainsUpToTheEdgesOfMemory(t *testing.T) {
	r, page := rand.New(rand.NewPCG(31, 32)), simdtest.Fenced(t, 4096)
	piece := func(length int) string {
		start := []int{0, len(page) - length - r.IntN(40), r.IntN(len(page) - length)}[r.IntN(3)]
		return unsafe.String(unsafe.SliceData(page[start:]), length)
	}
	matches := 0
	for round := range 3000 {
		for i := range page {
			page[i] = "\x00b\xe9"[max(r.IntN(3+round%40)-round%40, 0)] // from evenly mixed to nearly all alike
		}
		part, values := piece(1+r.IntN(1+round%70)), make([]string, r.IntN(40))
		for i := range values {
			values[i] = piece(r.IntN(1 + r.IntN(300)))
		}
		found := make([]int32, len(values))
		for i := range found {
			found[i] = -1
		}
		Contain(found, values, part)
		for i, value := range values {
			if want := strings.Contains(value, part); found[i] != map[bool]int32{true: 1}[want] {
				t.Fatalf("%q in %q: got %d, want %v", part, value, found[i], want)
			}
			matches += int(found[i])
		}
	}
	if matches < 10_000 || matches > 50_000 {
		t.Errorf("%d of about 60,000 values matched, which leaves one outcome hardly tested", matches)
	}
}
