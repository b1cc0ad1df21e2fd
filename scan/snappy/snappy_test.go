package snappy

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	library "github.com/klauspost/compress/snappy"

	"prunefs/scan/simd/simdtest"
)

// compressible has literals and copies of every length up to 2^longest, near and far,
// overlapping or not.
func compressible(r *rand.Rand, size, longest int) []byte {
	data := []byte{0}
	for len(data) < size {
		length, back := 1+r.IntN(1<<r.IntN(longest+1)), 1+r.IntN(min(len(data), 1<<r.IntN(18)))
		fresh := r.IntN(3) == 0
		for range length {
			data = append(data, data[len(data)-back])
			if fresh {
				data[len(data)-1] = byte(r.Uint32())
			}
		}
	}
	return data[:size]
}

// inBlocks compresses each piece of so many bytes on its own, as Google's encoder does.
func inBlocks(data []byte, size int) []byte {
	page := binary.AppendUvarint(nil, uint64(len(data)))
	for ; len(data) > 0; data = data[min(size, len(data)):] {
		piece := library.Encode(nil, data[:min(size, len(data))])
		_, header := binary.Uvarint(piece)
		page = append(page, piece[header:]...)
	}
	return page
}

// checkAgainstLibrary decodes a page whole and in parts, and watches the bytes on both sides.
func checkAgainstLibrary(t *testing.T, page []byte) {
	const fence, most = 256, 1 << 20
	size, n := binary.Uvarint(page)
	if n <= 0 || n > 5 || size > most {
		return
	}
	want, wantErr := library.DecodeStrict(nil, page)
	inParts := func(dst, src []byte) error {
		var p Partial
		err := p.Begin(dst, src)
		r := rand.New(rand.NewPCG(size, 1))
		for i := 0; i < 8 && err == nil && size > 0; i++ {
			from := r.IntN(len(dst))
			to := min(from+1+r.IntN(1<<r.IntN(17)), len(dst))
			err = p.Fill(from, to)
			if err == nil && wantErr == nil && !bytes.Equal(dst[from:to], want[from:to]) {
				t.Fatalf("bytes %d to %d of %d differ from the library's", from, to, size)
			}
		}
		if err != nil {
			return err
		}
		return p.Fill(0, len(dst))
	}
	directly := func(dst, src []byte) error {
		atHand := min(n+len(src)%300, len(src))
		return DecodeFrom(dst, src[:atHand], len(src), &sourceOf{src, atHand})
	}
	for _, decode := range []func(dst, src []byte) error{Decode, inParts, directly} {
		fenced := make([]byte, fence+size+fence)
		got := fenced[fence : fence+size]
		if err := decode(got, page); (err == nil) != (wantErr == nil) || err == nil && !bytes.Equal(got, want) {
			t.Fatalf("a page of %d bytes gave %v, and the library %v, or their bytes differ", size, err, wantErr)
		}
		clear(got)
		if !bytes.Equal(fenced, make([]byte, len(fenced))) {
			t.Fatal("it wrote outside its output")
		}
	}
}

func TestWithoutAssembly(t *testing.T) {
	defer func(had bool) { hasAssembly = had }(hasAssembly)
	hasAssembly = false
	TestMatchesTheLibrary(t)
	TestAnOffsetOfZeroIsDamage(t)
}

// S2, which extends Snappy, would take it to repeat the last offset.
func TestAnOffsetOfZeroIsDamage(t *testing.T) {
	page := []byte{9, literal, 'a', copy1, 1, copy1, 0}
	if Decode(make([]byte, 9), page) == nil {
		t.Error("it was accepted")
	}
}

func TestAWordFromBeforeThePageIsDamage(t *testing.T) {
	const pairs = 100
	const size = (1 + pairs) * word
	pair := []byte{(3 - 1) << 2, 'l', 'o', 'w', (5-4)<<2 | copy1, word} // a literal of 3 bytes, and a copy of 5
	for bad := range 8 {
		elements := bytes.Repeat(pair, pairs)
		elements[(bad+1)*len(pair)-1] = byte(bad+2) * word
		page := append(append(binary.AppendUvarint(nil, size), (word-1)<<2), "the word"...)
		if Decode(make([]byte, size), append(page, elements...)) == nil {
			t.Errorf("it was accepted in pair %d", bad)
		}
	}
}

func TestMatchesTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(4, 4))
	for i := range 400 {
		longest := 2 + r.IntN([]int{9, 16}[i%2]) // short elements and long ones take different loops
		size := 1 + r.IntN(1<<r.IntN(18))
		if i%3 == 0 {
			size = (2+r.IntN(4))*BlockSize + r.IntN(2)*r.IntN(BlockSize)
		}
		page := inBlocks(compressible(r, size, longest), []int{BlockSize, BlockSize, BlockSize / 2, 2 * BlockSize}[r.IntN(4)])
		checkAgainstLibrary(t, page)
		checkAgainstLibrary(t, page[:r.IntN(len(page))])
		page[r.IntN(len(page))] ^= 1 << r.IntN(8)
		checkAgainstLibrary(t, page)
	}
}

// Ascending numbers are runs of one pair: a literal of a word's low bytes, and a copy of the rest.
// With uneven steps the runs are short.
func TestRunsOfWordsMatchTheLibrary(t *testing.T) {
	r := rand.New(rand.NewPCG(7, 7))
	for range 1000 {
		size := 1 + r.IntN(40) // under a word, the first copy may be damage
		elements := append([]byte{byte(size-1) << 2}, compressible(r, size, 1)...)
		longestRun := 1 << r.IntN(9)
		for range r.IntN(30 + 300/longestRun) {
			low, offset := r.IntN(word), []byte{word, word, word, 7, 9, 2 * word, 3 * word}[r.IntN(7)]
			rest := word - low + r.IntN(8)/7
			copying := []byte{byte(rest-1)<<2 | copy2, offset, 0}
			if rest >= 4 && r.IntN(2) == 0 {
				copying = []byte{byte(rest-4)<<2 | copy1, offset}
			}
			for range 1 + r.IntN(longestRun) {
				if low > 0 {
					elements = append(append(elements, byte(low-1)<<2), binary.LittleEndian.AppendUint64(nil, r.Uint64())[:low]...)
				}
				elements, size = append(elements, copying...), size+low+rest
			}
		}
		page := append(binary.AppendUvarint(nil, uint64(size)), elements...)
		checkAgainstLibrary(t, page)
		page[r.IntN(len(page))] ^= 1 << r.IntN(8)
		checkAgainstLibrary(t, page)
	}
}

func TestACopyMayReachIntoAnEarlierBlock(t *testing.T) {
	data := compressible(rand.New(rand.NewPCG(6, 6)), 3*BlockSize, 6)
	page := inBlocks(data, BlockSize)
	const length, offset = 10, 100
	binary.PutUvarint(page, uint64(len(data)+length))
	page = append(page, (length-1)<<2|copy2, offset, 0)

	var p Partial
	got := make([]byte, len(data)+length)
	if err := p.Begin(got, page); err != nil {
		t.Fatal(err)
	}
	if err := p.Fill(len(data), len(got)); err != nil || !bytes.Equal(got[len(data):], data[len(data)-offset:][:length]) {
		t.Errorf("got %v and %v", got[len(data):], err)
	}
}

func TestUnwantedBlocksAreCheckedButNotWritten(t *testing.T) {
	if !hasAssembly {
		t.Skip("the library decodes whole pages")
	}
	data := compressible(rand.New(rand.NewPCG(7, 7)), 8*BlockSize, 6)
	page, got := inBlocks(data, BlockSize), make([]byte, len(data))
	var p Partial
	const wanted = 5*BlockSize + 1000
	if err := p.Begin(got, page); err != nil {
		t.Fatal(err)
	}
	if err := p.Fill(wanted, wanted+8); err != nil || !bytes.Equal(got[wanted:][:8], data[wanted:][:8]) {
		t.Fatalf("the wanted bytes differ, or %v", err)
	}
	clear(got[5*BlockSize : wanted+8+2*margin])
	if !bytes.Equal(got, make([]byte, len(got))) {
		t.Error("it wrote bytes that nobody asked for")
	}
	if p.Begin(got, page[:len(page)-1]) == nil {
		t.Error("a page that is cut short was accepted")
	}
}

func FuzzDecode(f *testing.F) {
	r := rand.New(rand.NewPCG(5, 5))
	f.Add(inBlocks(compressible(r, 2000, 8), BlockSize))
	f.Add(inBlocks(bytes.Repeat(compressible(r, 300, 4), 500), BlockSize))
	f.Fuzz(checkAgainstLibrary)
}

// sourceOf is a Source that has given so many bytes of a page.
type sourceOf struct {
	page []byte
	read int
}

func (s *sourceOf) ReadNext(p []byte) error {
	s.read += copy(p, s.page[s.read:len(s.page):len(s.page)][:len(p)])
	return nil
}

func (s *sourceOf) Rest(back int) ([]byte, error) { return s.page[s.read-back:], nil }

func TestItReadsNothingOutsideAPage(t *testing.T) {
	r, input, output := rand.New(rand.NewPCG(5, 5)), simdtest.Fenced(t, 16<<10), simdtest.Fenced(t, 16<<10)
	for i := range 2000 {
		data := compressible(r, 1+r.IntN(8000), 2+r.IntN(6))
		page := inBlocks(data, BlockSize)
		src, dst := input[:len(page)], output[:len(data)]
		if i%2 == 0 {
			src, dst = input[len(input)-len(page):], output[len(output)-len(data):]
		}
		copy(src, page)
		if err := Decode(dst, src); err != nil || !bytes.Equal(dst, data) {
			t.Fatalf("page %d differs, or gave %v", i, err)
		}
		src[r.IntN(len(src))] ^= 1 << r.IntN(8)
		_, want := library.DecodeStrict(nil, src[:len(src):len(src)])
		if err := Decode(dst, src); want != nil && err == nil {
			t.Fatalf("damage to page %d was accepted", i)
		}
	}
}
