package aggregate

import (
	"bytes"
	"slices"
	"unsafe"

	"prunefs/scan/simd"
	"prunefs/scan/spill"
	"prunefs/scan/vector"
)

// accumulator holds one measure of every group. Whatever the order in which values
// are added and states merged, it ends with the same result.
type accumulator interface {
	// resize drops groups, or adds empty ones.
	resize(groups int)
	// addAll adds every row to one group.
	addAll(group int32, v *vector.Vector)
	// addEach adds each row to its group.
	addEach(groups []int32, v *vector.Vector)
	// export appends columns that hold the states of some groups, lent until the next call.
	export(columns []*vector.Vector, groups []int32) []*vector.Vector
	// merge adds the exported state in each of some rows to its group. It takes its own
	// columns from the front, and returns the rest.
	merge(groups, rows []int32, columns []*vector.Vector) []*vector.Vector
	// size returns the memory in use.
	size() int64
}

// states are made of whole words and no pointers, and their zero value is an empty
// group. Each word is exported as a column of integers, most of which pack into little.
type states[S any] struct {
	of []S

	flat     vector.Vector
	moving   []S
	exported []vector.Vector
}

func (s *states[S]) words() int { return int(unsafe.Sizeof(s.of[0]) / 8) }

func (s *states[S]) resize(groups int) { s.of = resized(s.of, groups) }

func resized[S any](s []S, n int) []S {
	if n <= len(s) {
		return s[:n]
	}
	if n > cap(s) { // append alone grows a large slice by a quarter, and so copies it often
		s = slices.Grow(s, max(n-len(s), len(s)))
	}
	return append(s, make([]S, n-len(s))...)
}

func (s *states[S]) size() int64 { return int64(8 * s.words() * cap(s.of)) }

func (s *states[S]) movingWords() []int64 {
	return unsafe.Slice((*int64)(unsafe.Pointer(unsafe.SliceData(s.moving))), s.words()*len(s.moving))
}

func (s *states[S]) export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	s.moving, s.exported = vector.Pick(s.moving, s.of, groups), resized(s.exported, s.words())
	words, stride := s.movingWords(), s.words()
	for word := range s.exported {
		column := s.exported[word].Reset(vector.Int64Type, len(groups))
		for i := range column.Ints {
			column.Ints[i] = words[i*stride+word]
		}
		columns = append(columns, column)
	}
	return columns
}

func (s *states[S]) mergeBy(groups, rows []int32, columns []*vector.Vector, merge func(into, from *S)) []*vector.Vector {
	s.moving = vector.Resize(s.moving, len(rows))
	words, stride := s.movingWords(), s.words()
	for word, column := range columns[:stride] {
		for i, row := range rows {
			words[i*stride+word] = column.Ints[row]
		}
	}
	for i, group := range groups {
		merge(&s.of[group], &s.moving[i])
	}
	return columns[stride:]
}

// counter counts rows, or null rows. Counting the nulls of an argument, and not its
// values, costs almost nothing when it has none.
type counter struct {
	states[int64]
	nullsOnly bool

	dict      *vector.Vector
	firstNull int // among the entries of dict, or -1
}

func firstNull(v *vector.Vector) int { return bytes.IndexByte(spill.Bytes(v.Nulls), 1) }

// nullFlags returns nothing if it is plain that no row is null. A file's dictionary
// has a null as its last entry whether or not a row uses it.
func (c *counter) nullFlags(v *vector.Vector) []bool {
	if v.Dict == nil {
		if firstNull(v) < 0 {
			return nil
		}
		return v.Nulls
	}
	if v.Dict != c.dict {
		c.dict, c.firstNull = v.Dict, firstNull(v.Dict)
	}
	if c.firstNull < 0 || simd.AllBelow(v.Codes, int32(c.firstNull)) {
		return nil
	}
	c.flat.Nulls = vector.Pick(c.flat.Nulls, v.Dict.Nulls, v.Codes)
	return c.flat.Nulls
}

func (c *counter) addAll(group int32, v *vector.Vector) {
	if c.nullsOnly {
		c.of[group] += int64(bytes.Count(spill.Bytes(c.nullFlags(v)), []byte{1}))
	} else {
		c.of[group] += int64(v.Len)
	}
}

func (c *counter) addEach(groups []int32, v *vector.Vector) {
	counts := c.of
	if !c.nullsOnly {
		for _, group := range groups {
			counts[group]++
		}
		return
	}
	for i, null := range c.nullFlags(v) {
		counts[groups[i]] += oneIf(null)
	}
}

func (c *counter) merge(groups, rows []int32, columns []*vector.Vector) []*vector.Vector {
	return c.mergeBy(groups, rows, columns, func(into, from *int64) { *into += *from })
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
