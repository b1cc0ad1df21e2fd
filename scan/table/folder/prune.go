package folder

import (
	"slices"

	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// filenameColumn is the virtual column that holds a file's name.
const filenameColumn = "filename"

// pruner applies a filter to partitions of one set of keys.
type pruner struct {
	filter   *table.PartitionFilter
	keys     []vector.Field
	filename bool // whether the filter is also shown each file's name

	bound  []boundFilter
	values []vector.Value
}

// boundFilter is the filter, bound to the keys that some paths give.
type boundFilter struct {
	spellings []string
	skip      func([]vector.Value) bool
}

// skips never counts an absent key as null, since the file may hold that column itself.
func (r *pruner) skips(p *partition, name string) bool {
	skip := r.bind(p.spellings)
	if skip == nil {
		return false
	}
	r.values = appendGiven(r.values[:0], p.values, p.spellings)
	if r.filename {
		r.values = append(r.values, vector.Value{Text: name})
	}
	return skip(r.values)
}

func (r *pruner) bind(spellings []string) func([]vector.Value) bool {
	for _, t := range r.bound {
		if slices.Equal(t.spellings, spellings) {
			return t.skip
		}
	}
	fields := appendGiven(nil, r.keys, spellings)
	if r.filename {
		fields = append(fields, vector.Field{Name: filenameColumn, Type: vector.StringType})
	}
	skip := r.filter.Bind(fields)
	r.bound = append(r.bound, boundFilter{spellings, skip})
	return skip
}

// appendGiven appends the items of the keys that a path gives.
func appendGiven[T any](dst, all []T, spellings []string) []T {
	for i, item := range all {
		if spellings[i] != "" {
			dst = append(dst, item)
		}
	}
	return dst
}

// survivors returns the positions of the files that the filter cannot rule out.
func (set *fileSet) survivors(filter *table.PartitionFilter) []int32 {
	r := pruner{filter: filter, keys: set.keys}
	r.filename = !slices.ContainsFunc(set.keys, func(f vector.Field) bool { return sameName(f.Name, filenameColumn) })
	kept := []int32{}
	for i, f := range set.files {
		if filter == nil || !r.skips(f.partition, f.name) {
			kept = append(kept, int32(i))
		}
	}
	return kept
}
