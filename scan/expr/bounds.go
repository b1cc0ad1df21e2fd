package expr

import (
	"math"

	"prunefs/scan/vector"
)

// Bounds is what is proven about one column in a set of rows: a file, a row group
// or a page. The zero value proves nothing.
type Bounds struct {
	// No value is below Min or above Max. Nulls and NaN are left out, and
	// neither bound is NaN.
	Min, Max       vector.Value
	HasMin, HasMax bool
	// Exact says that Min and Max are values that some row holds.
	Exact bool
	// MaxRounded says that Max was raised above a string that may have been cut short.
	MaxRounded bool

	NoNulls  bool
	AllNulls bool
	NoNaN    bool // matters for floats only
	// Nulls is the number of null rows, if HasNullCount.
	Nulls        int64
	HasNullCount bool

	// Values, if set, is a flat vector that holds every value of the rows, and a
	// null unless there is none: a dictionary, or a partition's one value.
	Values *vector.Vector
	// Lacks, if set, reports that no row equals a value, as a bloom filter does.
	// It may read from storage, so it is asked last.
	Lacks func(vector.Value) bool
}

// ConstantBounds describes rows that all hold one value. Their number is negative if unknown.
// It leaves Values unset, since that takes memory.
func ConstantBounds(value vector.Value, rows int64) Bounds {
	b := Bounds{NoNulls: !value.Null, AllNulls: value.Null, HasNullCount: rows >= 0 || !value.Null}
	b.NoNaN = !math.IsNaN(value.Float)
	if value.Null {
		b.Nulls = max(rows, 0)
	} else if b.NoNaN {
		b.Min, b.Max, b.HasMin, b.HasMax, b.Exact = value, value, true, true, rows > 0
	}
	return b
}

// PruneResult says which rows of a set can pass a predicate.
type PruneResult uint8

// The results of Prune. Whatever is not proven is Maybe.
const (
	Maybe PruneResult = iota
	None              // the rows can be skipped
	All               // the predicate can be dropped
)
