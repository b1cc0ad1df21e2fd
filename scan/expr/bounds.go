package expr

import "prunefs/scan/vector"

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

// Verdict says which rows of a set can pass a predicate.
type Verdict uint8

// The verdicts. Whatever is not proven is Maybe.
const (
	Maybe Verdict = iota
	None          // the rows can be skipped
	All           // the predicate can be dropped
)
