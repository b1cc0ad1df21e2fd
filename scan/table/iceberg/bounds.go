package iceberg

import (
	"encoding/binary"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/twmb/murmur3"

	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/vector"
)

// Iceberg's own readers turn a filter into one on partition values. Here it is the other way
// round: partition values become bounds on their column, which expr.Prune judges like any
// others. Each rule must give bounds that hold for every row with those partition values.

// valueRange is what a manifest or a file records of some values.
type valueRange struct {
	lower, upper             datum // both leave out null and NaN
	noNulls, allNulls, noNaN bool
}

// single returns the range of one partition value.
func single(value datum) valueRange {
	return valueRange{lower: value, upper: value, noNulls: value.present, allNulls: !value.present}
}

// decode returns the range as bounds of a type. Ends that are out of order, or NaN, come from
// a writer that compared wrongly, and are dropped.
func (r valueRange) decode(t *vector.Type) expr.Bounds {
	b := expr.Bounds{NoNulls: r.noNulls, AllNulls: r.allNulls, NoNaN: r.noNaN || t.Kind != vector.Float}
	low, lowOK := r.lower.decode(t)
	high, highOK := r.upper.decode(t)
	if !lowOK || !highOK || math.IsNaN(low.Float) || math.IsNaN(high.Float) || !low.Null && !high.Null && vector.Compare(t, low, high) > 0 {
		return b
	}
	b.Min, b.Max, b.HasMin, b.HasMax = low, high, !low.Null, !high.Null
	return b
}

// raiseMax makes a bound that may be a prefix hold for everything that starts with it.
func raiseMax(t *vector.Type, b *expr.Bounds) {
	if b.HasMax && (t.Kind == vector.String || t.Kind == vector.Binary) {
		b.Max.Text, b.HasMax = parquet.AfterPrefix(b.Max.Text, t.IsText())
		b.MaxRounded = true
	}
}

// intersect returns what two proofs about the same rows prove together.
func intersect(t *vector.Type, a, b expr.Bounds) expr.Bounds {
	if b.HasMin && (!a.HasMin || vector.Compare(t, b.Min, a.Min) > 0) {
		a.Min, a.HasMin = b.Min, true
	}
	if b.HasMax && (!a.HasMax || vector.Compare(t, b.Max, a.Max) < 0) {
		a.Max, a.HasMax, a.MaxRounded = b.Max, true, b.MaxRounded
	}
	a.NoNulls, a.AllNulls, a.NoNaN = a.NoNulls || b.NoNulls, a.AllNulls || b.AllNulls, a.NoNaN || b.NoNaN
	if first, second := a.Lacks, b.Lacks; first == nil {
		a.Lacks = second
	} else if second != nil {
		a.Lacks = func(v vector.Value) bool { return first(v) || second(v) }
	}
	return a
}

// sourceBounds returns what a range of the field's values proves about its column.
func (f *partitionField) sourceBounds(source *column, values valueRange) expr.Bounds {
	if f.kind == void || f.kind == unknownTransform || !source.ordered {
		return expr.Bounds{}
	}
	t, result := source.typ, values.decode(f.resultType(source))
	if f.kind == identity {
		return result
	}
	// Every other transform also gives null for null, and for nothing else.
	b := expr.Bounds{NoNulls: result.NoNulls, AllNulls: result.AllNulls}
	if !result.HasMin || !result.HasMax {
		return b
	}
	switch f.kind {
	case bucket:
		low, high := result.Min.Int, result.Max.Int
		b.Lacks = func(v vector.Value) bool {
			hash, sure := bucketHash(t, v)
			n := int64(hash&math.MaxInt32) % f.parameter
			return sure && (n < low || n > high)
		}
	case truncate:
		b = f.truncatedBounds(t, result)
	default:
		first := result.Min.Int
		// Java's writers up to 0.10 rounded times before 1970 up, not down.
		if first <= 0 {
			first--
		}
		b.Min.Int, b.HasMin = f.periodStart(t, first)
		b.Max.Int, b.HasMax = f.periodStart(t, result.Max.Int+1)
		b.Max.Int--
	}
	return b
}

// truncatedBounds widens the range of truncated values to that of the values themselves.
func (f *partitionField) truncatedBounds(t *vector.Type, b expr.Bounds) expr.Bounds {
	switch t.Kind {
	case vector.String, vector.Binary:
		raiseMax(t, &b)
	case vector.Decimal:
		b.Max = vector.FromUnscaled(t, new(big.Int).Add(vector.Unscaled(t, b.Max), big.NewInt(f.parameter-1)))
	case vector.Int:
		// The lowest integers wrap around to the highest when they are rounded down. A long
		// may have been an int then.
		wraps := func(highest int64) bool { return b.Max.Int <= highest && b.Max.Int > highest-f.parameter }
		b.HasMin = !wraps(math.MaxInt32) && !wraps(math.MaxInt64)
		b.Max.Int, b.HasMax = b.Max.Int+f.parameter-1, b.HasMin
	default:
		return expr.Bounds{}
	}
	return b
}

// periodStart returns the first value of a date or timestamp type in the nth year, month, day
// or hour since 1970, or false if the type cannot hold it.
func (f *partitionField) periodStart(t *vector.Type, n int64) (int64, bool) {
	if n != int64(int32(n)) {
		return 0, false
	}
	var seconds int64
	switch f.kind {
	case year:
		seconds = time.Date(1970+int(n), time.January, 1, 0, 0, 0, 0, time.UTC).Unix()
	case month:
		seconds = time.Date(1970, time.January+time.Month(n), 1, 0, 0, 0, 0, time.UTC).Unix()
	case day:
		seconds = n * secondsPerDay
	case hour:
		seconds = n * 60 * 60
	}
	if t.Kind == vector.Timestamp {
		return multiply(seconds, int64(t.Unit))
	}
	days := seconds / secondsPerDay
	return days, t.Kind == vector.Date && f.kind != hour && days == int64(int32(days))
}

// bucketHash returns the hash that puts a value in its bucket, and false for the values that
// writers have disagreed on.
func bucketHash(t *vector.Type, v vector.Value) (hash uint32, sure bool) {
	switch t.Kind {
	case vector.Int, vector.Date, vector.Time, vector.Timestamp:
		sure = true
		if t.Unit == vector.Nanos { // hashed as microseconds, rounded either way before 1970
			v.Int, sure = v.Int/1000, v.Int >= 0 || v.Int%1000 == 0
		}
		return murmur3.Sum32(binary.LittleEndian.AppendUint64(nil, uint64(v.Int))), sure
	case vector.Decimal:
		return murmur3.Sum32(encodeDecimal(vector.Unscaled(t, v))), true
	case vector.String:
		// Java's writers up to 0.12 hashed the characters beyond 16 bits wrongly.
		return murmur3.StringSum32(v.Text), !strings.ContainsFunc(v.Text, func(c rune) bool { return c > math.MaxUint16 })
	case vector.Binary, vector.UUID:
		return murmur3.StringSum32(v.Text), true
	}
	return 0, false
}
