package aggregate

import (
	"slices"

	"prunefs/scan/aggregate/hashagg"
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

func oneIf(b bool) int64 {
	if b {
		return 1
	}
	return 0
}
