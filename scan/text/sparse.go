package text

import (
	"bytes"

	"prunefs/scan/vector"
)

// Formatting a whole vector costs as much for a null as for a value. So the nulls of a column
// that has more of them than values are dropped first, all but one whose cell they share.

// keptRows returns how many of some rows with these null flags are formatted.
func keptRows(rows int, nulls []bool) int {
	if count := bytes.Count(vector.Cast[byte](nulls), []byte{1}); 2*count > rows+1 {
		return rows - count + 1
	}
	return rows
}

// isMostlyNull reports whether to drop a vector's nulls. It judges one with a dictionary by a few rows.
func isMostlyNull(v *vector.Vector) bool {
	const samples = 8
	if v.Dict == nil || v.Len < samples {
		isList := v.Type.Storage() == vector.Nested && v.Type.Kind != vector.Struct // whose nulls cost little
		return !isList && keptRows(v.Len, v.Nulls) < v.Len
	}
	nulls := 0
	for i := range samples {
		nulls += vector.Bit(v.IsNull(i * (v.Len / samples)))
	}
	return 2*nulls > samples
}

// nullDropper is the scratch memory of drop.
type nullDropper struct {
	rows []int32
	kept vector.Vector
}

// drop returns the first null of a vector, which must have one, and then the rows that have a value.
// It sets index to where each row of the vector is among those.
func (d *nullDropper) drop(v *vector.Vector, index []int32) *vector.Vector {
	rows, count := vector.Resize(d.rows, v.Len+1), 1
	if v.Dict == nil {
		for row, null := range v.Nulls[:v.Len] {
			rows[count] = int32(row)
			count += vector.Bit(!null)
		}
	} else {
		nulls := v.Dict.Nulls
		for row, code := range v.Codes {
			rows[count] = int32(row)
			count += vector.Bit(!nulls[code])
		}
	}
	for rows[0] = 0; !v.IsNull(int(rows[0])); {
		rows[0]++
	}
	d.rows = rows[:count]
	clear(index)
	for i, row := range d.rows {
		index[row] = int32(i)
	}
	return d.kept.Gather(v, d.rows)
}
