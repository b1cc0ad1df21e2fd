package simd

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"prunefs/scan/simd/simdtest"
)

func TestFindingAndEscapingMatchPackageStrings(t *testing.T) {
	const special = "\"\n\x00\x7f"
	set := NewByteSet(special)
	escaper := NewEscaper(map[byte]string{'"': `""`, '\n': "", 0: "1234567", 0x7f: "?"})
	replacer := strings.NewReplacer(`"`, `""`, "\n", "", "\x00", "1234567", "\x7f", "?")
	r, page := rand.New(rand.NewPCG(4, 4)), simdtest.Fenced(t, 4096)
	for range 300 {
		rarity := 1 + r.IntN(100)
		for i := range page {
			page[i] = 'a'
			if r.IntN(rarity) == 0 {
				page[i] = []byte{special[i%len(special)], byte(r.Uint32())}[r.IntN(2)]
			}
		}
		for n := range 100 {
			start := []int{0, len(page) - n, len(page) - n - r.IntN(40)}[r.IntN(3)]
			s := unsafe.String(&page[min(start, len(page)-1)], n)
			if want := strings.ContainsAny(s, special); set.In(s) != want || set.inPortable(s) != want {
				t.Fatalf("%q holds one of the set: %v", s, want)
			}
			want, wantASCII := replacer.Replace(s), !strings.ContainsFunc(s, func(r rune) bool { return r > 127 })
			if got, ascii := escaper.Append([]byte(">"), s); string(got) != ">"+want || ascii != wantASCII {
				t.Fatalf("%q gives %q and ASCII %v", s, got, ascii)
			}
			got := make([]byte, longestReplacement*n)
			if written, ascii := escaper.escapePortable(got, s); string(got[:written]) != want || ascii != wantASCII {
				t.Fatalf("%q portably gives %q and ASCII %v", s, got[:written], ascii)
			}
		}
	}
	long := "é" + strings.Repeat("\x00", 10000)
	if got, ascii := escaper.Append(nil, long); string(got) != replacer.Replace(long) || ascii {
		t.Errorf("a long string gives %d bytes and ASCII %v", len(got), ascii)
	}
}

func TestCopyingPlainStringsMatchesItsTwin(t *testing.T) {
	r, page, output := rand.New(rand.NewPCG(6, 6)), simdtest.Fenced(t, 4096), simdtest.Fenced(t, 4096)
	for round := range 2000 {
		p := NewPlain(NewByteSet(",\n\""), Quoting(round%3))
		p.Append(nil, nil, nil, strings.Repeat(";", r.IntN(70)), nil)
		for i := range page {
			page[i] = 'a' + byte(i%26)
		}
		for range r.IntN(20) {
			page[r.IntN(len(page))] = ",\n\"\xe9"[r.IntN(4)]
		}
		values := make([]string, 1+r.IntN(60))
		for i := range values {
			n := r.IntN(1 + r.IntN(longestPlain+20))
			if start := []int{0, len(page) - n, r.IntN(len(page) - n)}[r.IntN(3)]; n > 0 {
				values[i] = unsafe.String(&page[start], n)
			}
		}
		spans, portableSpans, from := make([]Span, len(values)), make([]Span, len(values)), r.IntN(len(values))
		dst := output[r.IntN(3000):][:3]
		want, portableNext := p.copyPortable(append(make([]byte, 0, cap(dst)), dst...), portableSpans, values, from)
		got, next := p.copy(dst, spans, values, from)
		if string(got) != string(want) || next != portableNext || !slices.Equal(spans, portableSpans) {
			t.Fatalf("wrote %q up to %d, and portably %q up to %d", got, next, want, portableNext)
		}
	}
}
