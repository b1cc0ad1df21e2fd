package parquetout

import (
	"math"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go/format"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// maxBoundSize keeps long strings from swelling the footer.
const maxBoundSize = 256

// statistics are what is proven about a chunk. Counts may be scan.Unknown.
type statistics struct {
	min, max           string // in their stored form, if bounded
	bounded            bool
	minExact, maxExact bool
	nulls, distinct    int64
	noNaN              bool
}

// carriedStatistics keeps of a source's statistics what our own reader trusts, and
// restates it in the order of the type.
func (n *node) carriedStatistics(b expr.Bounds, written *parquet.Statistics) statistics {
	s := statistics{nulls: scan.Unknown, distinct: written.Distinct, noNaN: b.NoNaN}
	if b.HasNullCount {
		s.nulls = b.Nulls
	}
	if b.HasMin && b.HasMax && written.NaNs <= 0 {
		s.minExact = b.Exact || written.MinExact == parquet.True
		s.maxExact = b.Exact || written.MaxExact == parquet.True
		// Bounds that do not fit the type are of no use, and the chunk is good without.
		_ = n.setBounds(&s, b.Min, b.Max)
	}
	return s
}

// setBounds fails if a bound cannot be stored in the leaf's physical type.
func (n *node) setBounds(s *statistics, low, high vector.Value) error {
	switch {
	case n.typ.Kind == vector.Interval || n.typ.Kind == vector.Null || n.length > maxBoundSize:
		return nil
	case n.physical == format.ByteArray:
		s.min = strings.Clone(cutBound(low.Text, n.typ.IsText()))
		s.max, s.bounded = upperBound(high.Text, n.typ.IsText())
		s.minExact, s.maxExact = s.minExact && s.min == low.Text, s.maxExact && s.max == high.Text
		s.bounded = s.bounded && (!n.typ.IsText() || utf8.ValidString(s.min) && utf8.ValidString(s.max))
		return nil
	case n.typ.Kind == vector.Float:
		// The zeros are equal, so either may be there whichever was seen.
		if low.Float == 0 {
			low.Float = math.Copysign(0, -1)
		}
		if high.Float == 0 {
			high.Float = 0
		}
	}
	pair := vector.Vector{Type: n.typ, Len: 2}
	switch n.typ.Storage() { // the common kinds do without a builder's allocations
	case vector.Ints:
		pair.Ints = []int64{low.Int, high.Int}
	case vector.Floats:
		pair.Floats = []float64{low.Float, high.Float}
	default:
		pair = *vector.Of(n.typ, low, high)
	}
	var converter converter
	stored, err := converter.convert(n, &pair)
	if err != nil {
		return err
	}
	words := make([]byte, len(stored.words)*n.wordSize())
	n.putWords(words, stored.words)
	both := string(words) + strings.Join(stored.arrays, "")
	s.min, s.max, s.bounded = both[:len(both)/2], both[len(both)/2:], true
	return nil
}

// cutBound returns a prefix of s that is short enough for a footer.
func cutBound(s string, text bool) string {
	if len(s) <= maxBoundSize {
		return s
	}
	end := maxBoundSize
	for text && end > 0 && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

// upperBound returns a short string that is not below s, if there is one.
func upperBound(s string, text bool) (string, bool) {
	prefix := cutBound(s, text)
	if len(prefix) == len(s) {
		return strings.Clone(s), true
	}
	return parquet.AfterPrefix(prefix, text)
}

// write writes a Statistics. An unknown count is left out, since a 0 would make readers skip nulls.
func (s *statistics) write(w structWriter, leaf *node) {
	// The deprecated bounds are compared as signed numbers.
	if s.bounded && leaf.wordSize() > 0 && leaf.length == 0 && leaf.typ.Kind != vector.Uint {
		w.string(1, s.max)
		w.string(2, s.min)
	}
	if s.nulls >= 0 {
		w.int64(3, s.nulls)
	}
	if s.distinct > 0 {
		w.int64(4, s.distinct)
	}
	if s.bounded {
		w.string(5, s.max)
		w.string(6, s.min)
		w.bool(7, s.maxExact)
		w.bool(8, s.minExact)
	}
	if s.noNaN && leaf.typ.Kind == vector.Float {
		w.int64(9, 0)
	}
	w.end()
}

// extremes tracks the least and greatest of the values that a chunk encodes.
type extremes struct {
	low, high vector.Value
	seen      bool
	nan       bool
}

// observe takes in a flat vector with no nulls.
func (e *extremes) observe(v *vector.Vector) {
	if v.Len == 0 {
		return
	}
	var low, high vector.Value
	switch v.Type.Storage() {
	case vector.Ints:
		low.Int, high.Int = simd.Range(v.Ints)
	case vector.Floats:
		low.Float, high.Float = simd.FloatRange(v.Floats)
		e.nan = e.nan || math.IsNaN(low.Float)
	case vector.Wides:
		low.Wide, high.Wide = wideRange(v.Wides)
	default:
		low.Text, high.Text = stringRange(v.Strings)
	}
	e.include(v.Type, low, high)
}

func (e *extremes) include(t *vector.Type, low, high vector.Value) {
	if !e.seen || vector.Compare(t, low, e.low) < 0 {
		e.low = kept(low)
	}
	if !e.seen || vector.Compare(t, high, e.high) > 0 {
		e.high = kept(high)
	}
	e.seen = true
}

// kept copies a lent value, of a long string just enough to show that it is long.
func kept(v vector.Value) vector.Value {
	v.Text = strings.Clone(v.Text[:min(len(v.Text), maxBoundSize+1)])
	return v
}

func wideRange(values []vector.Int128) (low, high vector.Int128) {
	low, high = values[0], values[0]
	for _, value := range values {
		if value.Hi == high.Hi && value.Hi == low.Hi {
			low.Lo, high.Lo = min(low.Lo, value.Lo), max(high.Lo, value.Lo)
		} else if value.Cmp(high) > 0 {
			high = value
		} else if value.Cmp(low) < 0 {
			low = value
		}
	}
	return low, high
}

// stringRange settles most comparisons by the first byte.
func stringRange(values []string) (low, high string) {
	low, high = values[0], values[0]
	for _, s := range values {
		if s != "" && low != "" && low[0] < s[0] && s[0] < high[0] {
			continue
		}
		if s > high {
			high = s
		} else if s < low {
			low = s
		}
	}
	return low, high
}
