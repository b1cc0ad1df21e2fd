package aggregate

import "prunefs/scan/budget"

// logIndex says which group each entry of a log belongs to. Entries are appended as they
// come, and those of a group are put together only when they are read.
type logIndex struct {
	groupCount int
	// Added entries have an element of groups each. Merged ones come in runs, which have an
	// element and a length each. A table does one or the other until it is emptied.
	groups, lengths []int32
	// Once sorted, the entries of group g are those from starts[g] to starts[g+1]. It is empty until then.
	starts []int32
}

func (x *logIndex) resize(groups int) {
	if groups == 0 {
		x.groups, x.lengths = x.groups[:0], x.lengths[:0]
	}
	x.groupCount, x.starts = groups, x.starts[:0]
}

func (x *logIndex) size() int64 { return 4 * int64(cap(x.groups)+cap(x.lengths)+x.groupCount) }

func (x *logIndex) add(groups []int32) {
	x.groups = append(budget.GrowArray(x.groups, len(groups)), groups...)
}

// addRuns takes the offsets of a list of entries for each group.
func (x *logIndex) addRuns(groups, offsets []int32) {
	x.add(groups)
	for i := range groups {
		x.lengths = append(x.lengths, offsets[i+1]-offsets[i])
	}
}

// entriesOf returns a group's entries in the order in which they came. It keeps them all, by group, in sorted.
func entriesOf[T any](x *logIndex, group int, entries []T, sorted *[]T) []T {
	if x.groupCount == 1 || len(entries) == 0 {
		return entries
	}
	if len(x.starts) == 0 {
		*sorted = budget.GrowArray((*sorted)[:0], len(entries))[:len(entries)]
		sortByGroup(x, *sorted, entries)
	}
	return (*sorted)[x.starts[group]:x.starts[group+1]]
}

// sortByGroup is a counting sort that fills in x.starts. Each group's count begins two places on,
// becomes its start one place on, and is then moved along to its end, which is the next group's start.
func sortByGroup[T any](x *logIndex, sorted, entries []T) {
	x.starts = resized(x.starts, x.groupCount+2)
	starts, inRuns := x.starts, len(x.lengths) > 0
	for i, group := range x.groups {
		if inRuns {
			starts[group+2] += x.lengths[i]
		} else {
			starts[group+2]++
		}
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	if inRuns {
		for i, length := range x.lengths {
			next := &starts[x.groups[i]+1]
			copy(sorted[*next:], entries[:length])
			*next, entries = *next+length, entries[length:]
		}
		return
	}
	for i, group := range x.groups {
		sorted[starts[group+1]] = entries[i]
		starts[group+1]++
	}
}
