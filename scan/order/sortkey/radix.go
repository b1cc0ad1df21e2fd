package sortkey

import (
	"encoding/binary"
	"math/bits"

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
	order   []int32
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
		sortWords(entries, s.spare[:len(entries)], differing)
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

// loadWords returns the bits in which the words differ, and whether any key is longer. It has no
// branch that depends on a key, so the processor waits for many of them at once.
func (s *Sorter) loadWords(entries []entry, depth int) (differing uint64, more bool) {
	bytes, starts := s.keys.bytes[:cap(s.keys.bytes)], s.keys.starts
	longest, common := 0, ^uint64(0)
	for i := range entries {
		e := &entries[i]
		at := starts[e.row] + depth
		rest := starts[e.row+1] - at
		e.word = binary.BigEndian.Uint64(bytes[at:at+WordSize]) & leadingBytes[min(rest, WordSize)]
		differing, common, longest = differing|e.word, common&e.word, max(longest, rest)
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
		for to = from + 1; to < len(entries) && entries[to].word == entries[from].word; to++ {
		}
		if to-from > 1 && len(s.keys.At(int32(entries[from].row))) > depth {
			s.sortFrom(entries[from:to], depth)
		}
	}
}

// sortWords deals entries into buckets by the highest 8 bits in which their words
// differ, and then sorts each bucket.
func sortWords(entries, spare []entry, differing uint64) {
	const fewEntries = 32
	if differing == 0 {
		return
	}
	if len(entries) <= fewEntries {
		insertionSort(entries)
		return
	}
	shift := uint(max(bits.Len64(differing)-8, 0)) % 64
	var next [256]int32
	for _, e := range entries {
		next[byte(e.word>>shift)]++
	}
	start := int32(0)
	for bucket, count := range next {
		next[bucket], start = start, start+count
	}
	for _, e := range entries {
		at := &next[byte(e.word>>shift)]
		spare[*at] = e
		*at++
	}
	copy(entries, spare)
	start = 0
	for _, end := range next {
		if bucket := entries[start:end]; len(bucket) > 1 {
			sortWords(bucket, spare[:len(bucket)], differingBits(bucket))
		}
		start = end
	}
}

func differingBits(entries []entry) (differing uint64) {
	for _, e := range entries {
		differing |= e.word ^ entries[0].word
	}
	return differing
}

func insertionSort(entries []entry) {
	for i, e := range entries {
		for ; i > 0 && entries[i-1].word > e.word; i-- {
			entries[i] = entries[i-1]
		}
		entries[i] = e
	}
}
