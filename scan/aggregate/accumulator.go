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

func (in arguments) slice(from, to int) arguments {
	out := arguments{rows: to - from, position: in.position + int64(from)}
	if in.first != nil {
		out.first = in.first.Slice(from, to)
	}
	if in.second == in.first {
		out.second = out.first
	} else if in.second != nil {
		out.second = in.second.Slice(from, to)
	}
	return out
}

// addToOne adds every row to one group.
func addToOne(a accumulator, group int32, in arguments) {
	if f, ok := a.(folder); ok {
		f.addAll(group, in)
	} else {
		a.addEach(slices.Repeat([]int32{group}, in.rows), in)
	}
}

// shortestRun is how many rows of one group must follow each other, on average, for a folder to take them at once.
const shortestRun = 256

// longRuns returns where each run of rows of one group ends, or nil unless the runs are long. They are
// in a table that is sorted by its key, where each row would otherwise wait for the one before to be added.
func longRuns(groups []int32) (ends []int) {
	var found [vector.BatchRows / shortestRun]int
	most, count := min(len(groups)/shortestRun, len(found)), 0
	for row := 0; row < len(groups); count++ {
		if count == most {
			return nil
		}
		for group := groups[row]; row < len(groups) && groups[row] == group; {
			row++
		}
		found[count] = row
	}
	return slices.Clone(found[:count])
}

// addRuns is addEach, given what longRuns returns.
func addRuns(a accumulator, groups []int32, ends []int, in arguments) {
	f, ok := a.(folder)
	if !ok || ends == nil {
		a.addEach(groups, in)
		return
	}
	from := 0
	for _, to := range ends {
		f.addAll(groups[from], in.slice(from, to))
		from = to
	}
}

// span is the groups of a table from one number up to another.
type span struct {
	from, to int
	columns  *columnArena
}

func (s span) len() int { return s.to - s.from }

// columnArena is the memory of the columns that are made for one span, which the next span reuses.
type columnArena struct {
	vectors []*vector.Vector
	used    int
}

// newColumn returns a flat column with a zero for each group.
func (s span) newColumn(t *vector.Type) *vector.Vector {
	a := s.columns
	if a.used == len(a.vectors) {
		a.vectors = append(a.vectors, new(vector.Vector))
	}
	v := a.vectors[a.used]
	a.used++
	if v.Type != t {
		*v = vector.Vector{}
	}
	v.Reset(t, s.len())
	clear(v.Ints)
	clear(v.Floats)
	clear(v.Wides)
	clear(v.Strings)
	return v
}
