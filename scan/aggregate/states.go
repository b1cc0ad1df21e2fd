package aggregate

import (
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// stateRows is a row of words for each group. Measures that share one have their states side
// by side, so that updating a group of a large table misses the processor's cache only once.
type stateRows struct {
	taken int // the words of a row that belong to some measure
	words []int64
}

// lineWords is how many words a line of the processor's cache holds.
const lineWords = 8

// width returns the words in a row. One that lacks a word to fill half a cache line, or a whole one,
// is padded so that it does not straddle two. More padding would cost more than it saves.
func (r *stateRows) width() int {
	return r.taken + vector.Bit(r.taken == lineWords/2-1 || r.taken == lineWords-1)
}

// states holds a state of fixed size for each group. S is made of whole words and no pointers,
// and its zero value is an empty group. Unless it shares rows, no memory is taken until a state is
// written, so a measure that is seldom needed, such as a count of nulls, costs nothing.
//
// Each word is exported as a column of integers, most of which pack into little.
type states[S any] struct {
	groups int
	rows   *stateRows // the groups after these are empty
	offset int        // in a row

	imports  []S
	exported []vector.Vector
}

// stateArray is the states of one measure, which lie so many words apart.
type stateArray[S any] struct {
	words []int64
	width int
}

func (a stateArray[S]) at(group int32) *S { return (*S)(unsafe.Pointer(&a.words[int(group)*a.width])) }

// placeIn gives the states a place in rows, which must still be empty.
func (s *states[S]) placeIn(rows *stateRows) {
	s.rows, s.offset = rows, rows.taken
	rows.taken += s.words()
}

func (s *states[S]) Resize(groups int) {
	s.groups = groups
	if groups == 0 && s.rows != nil {
		s.rows.words = s.rows.words[:0]
	}
}

// all returns the state of every group, for writing.
func (s *states[S]) all() stateArray[S] {
	if s.rows == nil {
		s.placeIn(new(stateRows))
	}
	width := s.rows.width()
	if missing := s.groups*width - len(s.rows.words); missing > 0 {
		var added []int64
		s.rows.words, added = budget.Extend(s.rows.words, missing)
		clear(added)
	}
	return stateArray[S]{s.rows.words[min(s.offset, len(s.rows.words)):], width}
}

// prefetched is all, before a loop over some groups. Measures are updated in the order of their places, so the
// first loads a row of up to a line for them all. In a longer row, each loads the line in which its state ends.
func (s *states[S]) prefetched(groups []int32) stateArray[S] {
	all := s.all()
	prefetch := func(word int) { simd.PrefetchRows(all.words[min(word, len(all.words)):], all.width, groups) }
	if s.offset == 0 {
		prefetch(0)
	}
	switch {
	case all.width > lineWords && s.offset+s.words() > 1:
		prefetch(s.words() - 1)
	case all.width < lineWords && s.offset == 0 && lineWords%all.width != 0: // a row may end in the next line
		prefetch(all.width - 1)
	}
	return all
}

func (s *states[S]) used() bool { return s.rows != nil && len(s.rows.words) > 0 }

func (s *states[S]) at(group int) (state S) {
	if s.used() {
		if at := group*s.rows.width() + s.offset; at < len(s.rows.words) {
			return *(*S)(unsafe.Pointer(&s.rows.words[at]))
		}
	}
	return state
}

// resized cuts s short, or extends it with zeros.
func resized[S any](s []S, n int) []S {
	if n <= len(s) {
		return s[:n]
	}
	return append(budget.GrowArray(s, n-len(s)), make([]S, n-len(s))...)
}

func (s *states[S]) words() int { return int(unsafe.Sizeof(s.imports[0]) / 8) }

// Size counts shared rows for the measure that is first in them.
func (s *states[S]) Size() int64 {
	words := 2 * s.words() * cap(s.imports)
	if s.rows != nil && s.offset == 0 {
		words += cap(s.rows.words)
	}
	return 8 * int64(words)
}

func (s *states[S]) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	s.exported = resized(s.exported, s.words())
	var all stateArray[S]
	if s.used() {
		all = s.prefetched(groups)
	} else {
		groups = nil
	}
	for word := range s.exported {
		column := s.exported[word].Reset(vector.Int64Type, len(groups))
		for i, group := range groups {
			column.Ints[i] = all.words[int(group)*all.width+word]
		}
		columns = append(columns, column)
	}
	return columns
}

// imported undoes Export for the first columns, and returns the others too. There may be
// no states, if all were empty.
func (s *states[S]) imported(columns []*vector.Vector) ([]S, []*vector.Vector) {
	s.imports = vector.Resize(s.imports, columns[0].Len)
	width := s.words()
	words := unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(s.imports))), width*len(s.imports))
	for word, column := range columns[:width] {
		for i, n := range column.Ints {
			words[i*width+word] = n
		}
	}
	return s.imports, columns[width:]
}

// mergeBy is Merge, given how to merge two states.
func (s *states[S]) mergeBy(groups []int32, columns []*vector.Vector, merge func(into, from *S)) []*vector.Vector {
	others, rest := s.imported(columns)
	if len(others) > 0 {
		own := s.prefetched(groups)
		for i, group := range groups {
			merge(own.at(group), &others[i])
		}
	}
	return rest
}
