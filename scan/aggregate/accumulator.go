package aggregate

import (
	"slices"
	"unsafe"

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
	// export spells each group's state as bytes, lent until the next change.
	export() *vector.Vector
	// merge adds each exported state to its group.
	merge(groups []int32, exported *vector.Vector)
	// size returns the memory in use, and what exporting will take.
	size() int64
}

// states are of a type without pointers, whose zero value is an empty group.
type states[S any] struct {
	of   []S
	flat vector.Vector
}

const stringHeader = int(unsafe.Sizeof(""))

func (s *states[S]) resize(groups int) { s.of = resized(s.of, groups) }

func resized[S any](s []S, n int) []S {
	if n <= len(s) {
		return s[:n]
	}
	return append(s, make([]S, n-len(s))...)
}

func (s *states[S]) size() int64 {
	var one S
	return int64(cap(s.of)*int(unsafe.Sizeof(one)) + len(s.of)*stringHeader)
}

func (s *states[S]) export() *vector.Vector {
	v := new(vector.Vector).Reset(vector.BinaryType, len(s.of))
	for i := range s.of {
		v.Strings[i] = vector.AsString(memoryOf(&s.of[i]))
	}
	return v
}

func (s *states[S]) mergeBy(groups []int32, exported *vector.Vector, merge func(into, from *S)) {
	from := new(S)
	for i, group := range groups {
		copy(memoryOf(from), exported.Strings[i])
		merge(&s.of[group], from)
	}
}

func memoryOf[S any](state *S) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(state)), unsafe.Sizeof(*state))
}

// counter counts rows, or null rows. Counting the nulls of an argument, and not its
// values, costs nothing when it has none.
type counter struct {
	states[int64]
	nullsOnly bool

	dict         *vector.Vector
	dictHasNulls bool
}

// nullFlags returns nothing if no row is null.
func (c *counter) nullFlags(v *vector.Vector) []bool {
	if v.Dict == nil {
		return v.Nulls
	}
	if v.Dict != c.dict {
		c.dict, c.dictHasNulls = v.Dict, slices.Contains(v.Dict.Nulls, true)
	}
	if !c.dictHasNulls {
		return nil
	}
	c.flat.Nulls = vector.Pick(c.flat.Nulls, v.Dict.Nulls, v.Codes)
	return c.flat.Nulls
}

func (c *counter) addAll(group int32, v *vector.Vector) {
	if !c.nullsOnly {
		c.of[group] += int64(v.Len)
		return
	}
	var nulls int64
	for _, null := range c.nullFlags(v) {
		nulls += oneIf(null)
	}
	c.of[group] += nulls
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

func (c *counter) merge(groups []int32, exported *vector.Vector) {
	c.mergeBy(groups, exported, func(into, from *int64) { *into += *from })
}

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
