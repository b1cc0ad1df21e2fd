package join

import (
	"slices"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// maxDictionaryRows is the most entries in a dictionary that a join hands on. One spares copying
// values, but whatever reads it does some work for each entry.
const maxDictionaryRows = 4 * vector.BatchRows

// column is an added column of the right side.
type column struct {
	outer *vector.Vector // ends with a null, for a row that has no match
	inner *vector.Vector // lacks that row, and so perhaps all nulls
}

func newColumn(rows *vector.Builder) column {
	rows.AppendValue(vector.Value{Null: true})
	v := rows.Vector()
	switch {
	case v.Type.Storage() == vector.Nested || v.Len <= maxDictionaryRows:
		return column{v, v}
	case v.Type.Storage() == vector.Strings:
		if coded := dictionaryCoded(v); coded != nil {
			return column{coded, coded}
		}
	}
	inner := v.Slice(0, v.Len-1)
	if !slices.Contains(inner.Nulls, true) {
		inner.Nulls = nil
	}
	return column{v, inner}
}

// dictionaryCoded returns strings as codes, or nil if too many are distinct. Looking up a customer's
// region, say, then reads four bytes, and grouping or writing the regions is quicker too.
func dictionaryCoded(v *vector.Vector) *vector.Vector {
	entries, known, codes := vector.NewBuilder(v.Type), map[string]int32{}, make([]int32, v.Len)
	for row, s := range v.Strings {
		code, ok := known[s]
		if !ok {
			if code = int32(len(known)); code == maxDictionaryRows-1 {
				return nil
			}
			known[s] = code
			entries.AppendValue(vector.Value{Text: s})
		}
		codes[row] = code
	}
	entries.AppendValue(vector.Value{Null: true}) // last, where readers can tell at a glance that no row has it
	for row, null := range v.Nulls {
		if null {
			codes[row] = int32(len(known))
		}
	}
	return &vector.Vector{Type: v.Type, Len: v.Len, Dict: entries.Vector(), Codes: codes}
}

// gather sets out to some rows of the column.
func (c column) gather(out *vector.Vector, rows []int32, outer bool) {
	v := c.inner
	if outer {
		v = c.outer
	}
	if c.outer.Len <= maxDictionaryRows && v.Type.Storage() != vector.Nested {
		*out = vector.Vector{Type: v.Type, Len: len(rows), Dict: v, Codes: rows}
	} else if out.Gather(v, rows); v.Dict == nil {
		simd.PrefetchStrings(out.Strings)
	}
}
