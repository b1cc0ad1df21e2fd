package text

import "prunefs/scan/vector"

// EstimateSize returns about how many bytes of text rows from up to to of any vector
// make, without making it. Escapes can make the text a few times longer.
func EstimateSize(v *vector.Vector, from, to int) int { return estimateSize(v, from, to, to-from) }

// estimateSize is told how many of the rows are left, once the structs around them have dropped their nulls.
func estimateSize(v *vector.Vector, from, to, rows int) int {
	const flatValue, punctuation = 20, 4
	size := punctuation * rows
	switch storage := v.Type.Storage(); {
	case v.Type.Kind == vector.Binary: // a byte takes four unless it is printable, so about three
		return size + 3*stringBytes(v, from, to)
	case storage == vector.Strings:
		return size + stringBytes(v, from, to)
	case storage != vector.Nested:
		return flatValue * rows
	case v.Type.Kind != vector.Struct:
		from, to = int(v.Offsets[from]), int(v.Offsets[to])
		rows = to - from
	case len(v.Nulls) > 0:
		rows = min(rows, keptRows(to-from, v.Nulls[from:to]))
	}
	for i, child := range v.Children {
		size += estimateSize(child, from, to, rows)
		if v.Type.Kind == vector.Struct {
			size += (len(v.Type.Fields[i].Name) + punctuation) * rows
		}
	}
	return size
}

func stringBytes(v *vector.Vector, from, to int) (size int) {
	if v.Dict != nil {
		entries := v.Dict.Strings
		for _, code := range v.Codes[from:to] {
			size += len(entries[code])
		}
		return size
	}
	for _, s := range v.Strings[from:to] {
		size += len(s)
	}
	return size
}
