package sortkey

import (
	"encoding/binary"
	"math/bits"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Sorter puts keys in order a word at a time: it sorts them by their first word,
// then each stretch of ties by the next. Every step is stable.
type Sorter struct {
	// Yield, if set, is called every few milliseconds, so that other work may run.
	Yield func()

	loaded  int // words since the last Yield
	keys    *List
	entries []entry
	spare   []entry
	counts  []int32 // of the buckets, at each depth of sortWords
	order   []int32
	offsets [1024]int32 // of some keys' next words, to prefetch
}

type entry struct {
	word uint64
	row  int
}

// Sort returns the positions of the keys in stable order, lent until the next call.
func (s *Sorter) Sort(keys *List) []int32 {
	n := keys.Len()
	s.keys, s.entries, s.spare = keys, vector.Resize(s.entries, n), vector.Resize(s.spare, n)
	for i := range s.entries {
		s.entries[i].row = i
	}
	s.sortFrom(s.entries, 0)
	s.keys, s.order = nil, vector.Resize(s.order, n)
	for i, e := range s.entries {
		s.order[i] = int32(e.row)
	}
	return s.order
}

// sortFrom sorts entries whose keys agree before the given depth.
func (s *Sorter) sortFrom(entries []entry, depth int) {
	for len(entries) > 1 {
		differing, more := s.loadWords(entries, depth)
		depth += WordSize
		s.yieldAfter(len(entries))
		if differing == 0 && more {
			continue
		}
		s.sortWords(entries, differing)
		if more {
			s.sortTies(entries, depth)
		}
		return
	}
}

func (s *Sorter) yieldAfter(words int) {
	const wordsPerYield = 1 << 14
	s.loaded += words
	if s.loaded >= wordsPerYield && s.Yield != nil {
		s.loaded = 0
		s.Yield()
	}
}

// loadWords returns the bits in which the words differ, and whether any key is longer.
func (s *Sorter) loadWords(entries []entry, depth int) (differing uint64, more bool) {
	bytes, starts := s.keys.bytes[:cap(s.keys.bytes)], s.keys.starts
	longest, common := 0, ^uint64(0)
	for len(entries) > 0 {
		some := entries[:min(len(entries), len(s.offsets))]
		for i := range some {
			s.offsets[i] = int32(starts[some[i].row] + depth)
		}
		simd.PrefetchRows(bytes, 1, s.offsets[:len(some)])
		for i := range some {
			e := &some[i]
			at := starts[e.row] + depth
			rest := starts[e.row+1] - at
			e.word = binary.BigEndian.Uint64(bytes[at:at+WordSize]) & leadingBytes[min(rest, WordSize)]
			differing, common, longest = differing|e.word, common&e.word, max(longest, rest)
		}
		entries = entries[len(some):]
	}
	return differing ^ common, longest > WordSize
}

// leadingBytes has the mask of the first so many bytes of a word.
var leadingBytes = func() (masks [WordSize + 1]uint64) {
	for n := range masks {
		masks[n] = ^(^uint64(0) >> (8 * n))
	}
	return masks
}()

// sortTies relies on no key being the start of another: if one of a tie goes on, all do.
func (s *Sorter) sortTies(entries []entry, depth int) {
	for from, to := 0, 0; from < len(entries); from = to {
		for to < len(entries) && entries[to].word == entries[from].word {
			to++
		}
		if to-from > 1 && len(s.keys.At(int32(entries[from].row))) > depth {
			s.sortFrom(entries[from:to], depth)
		}
	}
}

// fewEntries is how many are left to an insertion sort.
const fewEntries = 24

// sortWords deals entries into buckets by the highest bits in which their words differ, and
// then sorts each bucket.
func (s *Sorter) sortWords(entries []entry, differing uint64) {
	if len(entries) <= fewEntries {
		insertionSort(entries, entries)
		return
	}
	if differing == 0 || ascend(entries) {
		return
	}
	digit, base := chooseDigit(differing, len(entries)), len(s.counts)
	s.counts = append(s.counts, make([]int32, digit.buckets())...)
	next, spare := s.counts[base:], s.spare[:len(entries)]
	digit.deal(spare, entries, next)
	// Small buckets are sorted many at a time, on their way back.
	var done, start int32
	for _, end := range next {
		if end-start > fewEntries {
			insertionSort(entries[done:start], spare[done:start])
			copy(entries[start:end], spare[start:end])
			done = end
		}
		start = end
	}
	insertionSort(entries[done:], spare[done:])
	start = 0
	for _, end := range next {
		if bucket := entries[start:end]; len(bucket) > fewEntries {
			s.sortWords(bucket, differingBits(bucket))
		}
		start = end
	}
	s.counts = s.counts[:base]
}

// digit is the bits of a word that choose its bucket. They are in two fields, since the
// characters of a number or a code differ only in their low bits.
type digit struct {
	upperShift, lowerShift uint8
	upperMask, lowerMask   uint64 // after the shift
}

// deal copies entries to spare by bucket. It leaves in next, which starts as zeros, where each bucket ends.
func (d digit) deal(spare, entries []entry, next []int32) {
	for i := range entries {
		next[d.of(entries[i].word)]++
	}
	start := int32(0)
	for bucket, count := range next {
		next[bucket], start = start, start+count
	}
	for _, e := range entries {
		at := &next[d.of(e.word)]
		spare[*at] = e
		*at++
	}
}

func (d digit) of(word uint64) uint64 {
	return word>>(d.upperShift%64)&d.upperMask | word>>(d.lowerShift%64)&d.lowerMask
}

func (d digit) buckets() int { return int(d.upperMask|d.lowerMask) + 1 }

// chooseDigit takes the highest of the differing bits: about a bucket for each entry, or for so
// many entries that the next round can have that.
func chooseDigit(differing uint64, entries int) digit {
	const mostBits = 10
	width := bits.Len(uint(entries))
	if width > mostBits {
		width = min(max(width/2, 8), mostBits)
	}
	top := bits.Len64(differing)
	upper := min(bits.LeadingZeros64(^(differing << (64 - top))), width)
	lowerTop := bits.Len64(differing & (1<<(top-upper) - 1))
	lower := min(width-upper, lowerTop)
	return digit{
		upperShift: uint8(top - upper - lower), upperMask: (1<<upper - 1) << lower,
		lowerShift: uint8(lowerTop - lower), lowerMask: 1<<lower - 1,
	}
}

// Inlining this or insertionSort would leave their loops too few registers.
//
//go:noinline
func differingBits(entries []entry) (differing uint64) {
	first := entries[0].word
	for i := range entries {
		differing |= entries[i].word ^ first
	}
	return differing
}

// ascend reports whether entries are in order already, as those of a table that is sorted by time often are.
func ascend(entries []entry) bool {
	for i := 1; i < len(entries); i++ {
		if entries[i].word < entries[i-1].word {
			return false
		}
	}
	return true
}

// insertionSort fills dst with the entries in order. It may be the same memory.
//
//go:noinline
func insertionSort(dst, entries []entry) {
	dst = dst[:len(entries)]
	for i, e := range entries {
		for ; i > 0 && dst[i-1].word > e.word; i-- {
			dst[i] = dst[i-1]
		}
		dst[i] = e
	}
}
