package sortkey

import (
	"math/bits"
	"runtime"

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
	row  int32
	more bool // the key goes on past the word
}

// Sort returns the positions of the keys in stable order, lent until the next call.
func (s *Sorter) Sort(keys *List) []int32 {
	n := keys.Len()
	s.keys, s.entries, s.spare = keys, vector.Resize(s.entries, n), vector.Resize(s.spare, n)
	for i := range s.entries {
		s.entries[i].row = int32(i)
	}
	s.sortFrom(s.entries, 0)
	s.keys, s.order = nil, vector.Resize(s.order, n)
	for i, e := range s.entries {
		s.order[i] = e.row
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

// loadWords returns the bits in which the words differ, and whether any key is longer.
func (s *Sorter) loadWords(entries []entry, depth int) (differing uint64, more bool) {
	if depth > 0 {
		s.prefetch(entries, depth)
	}
	for i := range entries {
		e := &entries[i]
		key := s.keys.At(e.row)
		e.word, e.more = Word(key, depth), len(key) > depth+WordSize
		differing |= e.word ^ entries[0].word
		more = more || e.more
	}
	return differing, more
}

// prefetch loads a byte of each key in a short loop, so that the processor waits for many at once.
func (s *Sorter) prefetch(entries []entry, depth int) {
	const cachedKeys = 4096 // more would push the first out again
	var sum byte
	if len(entries) <= cachedKeys {
		for _, e := range entries {
			if key := s.keys.At(e.row); depth < len(key) {
				sum += key[depth]
			}
		}
	}
	runtime.KeepAlive(sum)
}

func (s *Sorter) sortTies(entries []entry, depth int) {
	for from, to := 0, 0; from < len(entries); from = to {
		more := false
		for to < len(entries) && entries[to].word == entries[from].word {
			more = more || entries[to].more
			to++
		}
		if more {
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
