package aggregate

import (
	"slices"
	"unsafe"

	"prunefs/scan/aggregate/hashagg"
	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// accumulator holds one measure of every group. Whatever the order in which rows are
// added and states merged, it ends with the same result.
type accumulator interface {
	hashagg.Accumulator
	// addEach adds each row to its group.
	addEach(groups []int32, in arguments)
}

// folder is an accumulator that is faster when all rows belong to one group.
type folder interface {
	addAll(group int32, in arguments)
}

// arguments is what a batch gives to one measure.
type arguments struct {
	rows          int
	first, second *vector.Vector // nil where the measure takes none
	position      int64          // of the first row, among all the rows of the input
}

// addToOne adds every row to one group.
func addToOne(a accumulator, group int32, in arguments) {
	if f, ok := a.(folder); ok {
		f.addAll(group, in)
	} else {
		a.addEach(slices.Repeat([]int32{group}, in.rows), in)
	}
}

// span is the groups of a table from one number up to another.
type span struct{ from, to int }

func (s span) len() int { return s.to - s.from }

// states holds a state of fixed size for each group. S is made of whole words and no pointers,
// and its zero value is an empty group. No memory is taken until a state is written, so
// a measure that is seldom needed, such as a count of nulls, costs nothing.
//
// Each word is exported as a column of integers, most of which pack into little.
type states[S any] struct {
	groups  int
	written []S // the groups after these are empty

	moving   []S
	exported []vector.Vector
}

func (s *states[S]) Resize(groups int) {
	s.groups, s.written = groups, s.written[:min(len(s.written), groups)]
}

// all returns the state of every group, for writing.
func (s *states[S]) all() []S {
	s.written = resized(s.written, s.groups)
	return s.written
}

func (s *states[S]) used() bool { return len(s.written) > 0 }

func (s *states[S]) at(group int) (state S) {
	if group < len(s.written) {
		return s.written[group]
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

func (s *states[S]) words() int { return int(unsafe.Sizeof(s.written[0]) / 8) }

func (s *states[S]) Size() int64 { return int64(8 * s.words() * (cap(s.written) + 2*cap(s.moving))) }

func (s *states[S]) movingWords() []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(s.moving))), s.words()*len(s.moving))
}

func (s *states[S]) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	s.moving, s.exported = s.moving[:0], resized(s.exported, s.words())
	if s.used() {
		s.moving = vector.Pick(s.moving, s.all(), groups)
	}
	words, stride := s.movingWords(), s.words()
	for word := range s.exported {
		column := s.exported[word].Reset(vector.Int64Type, len(s.moving))
		for i := range column.Ints {
			column.Ints[i] = words[i*stride+word]
		}
		columns = append(columns, column)
	}
	return columns
}

// imported undoes Export for the first columns, and returns the others too. There may be
// no states, if all were empty.
func (s *states[S]) imported(columns []*vector.Vector) ([]S, []*vector.Vector) {
	s.moving = vector.Resize(s.moving, columns[0].Len)
	words, stride := s.movingWords(), s.words()
	for word, column := range columns[:stride] {
		for i, n := range column.Ints {
			words[i*stride+word] = n
		}
	}
	return s.moving, columns[stride:]
}

// mergeBy is Merge, given how to merge two states.
func (s *states[S]) mergeBy(groups []int32, columns []*vector.Vector, merge func(into, from *S)) []*vector.Vector {
	others, rest := s.imported(columns)
	if len(others) > 0 {
		own := s.all()
		for i, group := range groups {
			merge(&own[group], &others[i])
		}
	}
	return rest
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
