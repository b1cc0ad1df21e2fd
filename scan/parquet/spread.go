package parquet

import (
	"math/bits"

	"prunefs/scan/vector"
)

// spreadNulls moves apart the values stored from row at on, to leave a null wherever validity has none.
func (s *appendScratch) spreadNulls(v *vector.Vector, at int) {
	switch nulls := nullsOf(v)[at:]; v.Type.Storage() {
	case vector.Floats:
		spread(v.Floats[at:], nulls, &s.validity)
	case vector.Wides:
		spread(v.Wides[at:], nulls, &s.validity)
	case vector.Strings:
		spread(v.Strings[at:], nulls, &s.validity)
	default:
		spread(v.Ints[at:], nulls, &s.validity)
	}
}

// spread works from the end, so that no value is overwritten before it has moved.
func spread[T any](dst []T, nulls []bool, f *validity) {
	const rowsPerCopy = 12 // can be moved singly in the time that it takes to copy one run
	if (f.rows-f.values)*rowsPerCopy > f.rows {
		spreadSingly(dst[:f.rows], nulls, f)
	} else {
		spreadRuns(dst[:f.rows], nulls, f)
	}
}

// spreadSingly has no branch, since that on many scattered nulls could not be predicted.
func spreadSingly[T any](dst []T, nulls []bool, f *validity) {
	var zeroAndValue [2]T
	words, unmoved := f.words, f.values
	nulls = nulls[:len(dst)]
	for row := len(dst) - 1; row >= 0; row-- {
		present := words[uint(row)/64] >> (uint(row) % 64) & 1
		unmoved -= int(present)
		zeroAndValue[1] = dst[unmoved]
		dst[row], nulls[row] = zeroAndValue[present], present == 0
	}
}

// spreadRuns copies the values between one null and the next at once.
func spreadRuns[T any](dst []T, nulls []bool, f *validity) {
	var zero T
	end, distance := len(dst), f.rows-f.values
	for i := (len(dst) - 1) / 64; distance > 0; i-- {
		missing := ^f.words[i] & (^uint64(0) >> max(64*i+64-len(dst), 0))
		for ; missing != 0; distance-- {
			bit := bits.Len64(missing) - 1
			gap := 64*i + bit
			copy(dst[gap+1:end], dst[gap+1-distance:])
			dst[gap], nulls[gap], end, missing = zero, true, gap, missing&^(1<<bit)
		}
	}
}
