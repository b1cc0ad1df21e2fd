package folder

import (
	"slices"

	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// filenameColumn is the virtual column that holds a file's name.
const filenameColumn = "filename"

// judge applies a Filter to partitions of one set of keys.
type judge struct {
	filter   *table.PartitionFilter
	keys     []vector.Field
	filename bool

	tests  []test
	values []vector.Value
}

// test is the filter, bound to the keys that some paths give.
type test struct {
	given []bool
	skip  func([]vector.Value) bool
}

// skips never counts an absent key as null, since the file may hold that column itself.
func (j *judge) skips(p *partition, name string) bool {
	skip := j.bind(p.given)
	if skip == nil {
		return false
	}
	j.values = appendGiven(j.values[:0], p.values, p.given)
	if j.filename {
		j.values = append(j.values, vector.Value{Text: name})
	}
	return skip(j.values)
}

func (j *judge) bind(given []bool) func([]vector.Value) bool {
	for _, t := range j.tests {
		if slices.Equal(t.given, given) {
			return t.skip
		}
	}
	fields := appendGiven(nil, j.keys, given)
	if j.filename {
		fields = append(fields, vector.Field{Name: filenameColumn, Type: vector.StringType})
	}
	skip := j.filter.Bind(fields)
	j.tests = append(j.tests, test{given, skip})
	return skip
}

func appendGiven[T any](dst, all []T, given []bool) []T {
	for i, item := range all {
		if given[i] {
			dst = append(dst, item)
		}
	}
	return dst
}

// survivors returns the positions of the files that the filter cannot rule out.
func (set *fileSet) survivors(filter *table.PartitionFilter) []int32 {
	j := judge{filter: filter, keys: set.keys}
	j.filename = !slices.ContainsFunc(set.keys, func(f vector.Field) bool { return sameName(f.Name, filenameColumn) })
	kept := []int32{}
	for i, f := range set.files {
		if filter == nil || !j.skips(f.partition, f.name) {
			kept = append(kept, int32(i))
		}
	}
	return kept
}
