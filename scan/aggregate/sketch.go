package aggregate

import (
	"math"
	"sync"

	"prunefs/scan/aggregate/hashagg"
	"prunefs/scan/expr"
	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// sketch estimates the distinct values and the quantiles of one column in bounded memory. Threads
// may add to it at once, and what it ends with does not depend on the order in which they do.
type sketch struct {
	t *vector.Type

	mu     sync.Mutex
	values distinctEstimator
	counts histogram
}

// sketchBytes is about the most memory that a sketch takes.
const sketchBytes = 2*registerCount + 32*maxBuckets

func newSketch(t *vector.Type) *sketch {
	return &sketch{t: t, counts: histogram{ofFloats: t.Storage() != vector.Ints}}
}

// sketchScratch is one thread's memory for adding the columns of a batch.
type sketchScratch struct {
	hasher hashagg.Hasher
	flat   vector.Vector
	ranks  []int64
}

// rank returns the values that are not null, as quantile takes them. Numbers of more than
// 64 bits are taken as floats.
func (s *sketchScratch) rank(v *vector.Vector) []int64 {
	s.ranks = s.ranks[:0]
	for row, storage := 0, v.Type.Storage(); row < v.Len; row++ {
		switch {
		case len(v.Nulls) > 0 && v.Nulls[row]:
		case storage == vector.Ints:
			s.ranks = append(s.ranks, v.Ints[row])
		case storage == vector.Floats:
			s.ranks = append(s.ranks, sortkey.FloatRank(v.Floats[row]))
		case storage == vector.Wides:
			magnitude := v.Wides[row].Abs()
			f := (float64(magnitude.Hi)*(1<<64) + float64(magnitude.Lo)) / math.Pow10(v.Type.Scale)
			s.ranks = append(s.ranks, sortkey.FloatRank(math.Copysign(f, float64(v.Wides[row].Hi))))
		default:
			unscaled, _ := vector.Unscaled(v.Type, v.Value(row)).Float64()
			s.ranks = append(s.ranks, sortkey.FloatRank(unscaled/math.Pow10(v.Type.Scale)))
		}
	}
	return s.ranks
}

func (s *sketch) add(v *vector.Vector, scratch *sketchScratch) {
	if !sortkey.Supports(s.t) {
		return
	}
	v = v.Flat(&scratch.flat)
	hashes := scratch.hasher.Hash(v)
	var ranks []int64
	if canInterpolate(s.t) {
		ranks = scratch.rank(v)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.values.add(hashes, v.Nulls)
	s.counts.add(ranks)
}

// distinct returns about how many of count values differ.
func (s *sketch) distinct(count int64) vector.Value {
	return vector.Value{Int: min(s.values.estimate(), count), Null: !sortkey.Supports(s.t)}
}

// quantile returns a value of the column's own kind: a date for dates, but a float between two integers.
func (s *sketch) quantile(fraction float64, count int64) (*vector.Type, vector.Value) {
	if s.counts.used == 0 {
		return s.t, vector.Value{Null: true}
	}
	from := s.t
	if storage := s.t.Storage(); storage != vector.Ints && storage != vector.Floats {
		from = vector.Float64Type
	}
	call, to := Call{Func: QuantileCont, Arg: expr.Literal(from, vector.Value{}), Fraction: fraction}, from
	if from.IsInteger() {
		to = vector.Float64Type
	} else if from.Kind == vector.Date {
		call.Func = QuantileDisc
	}
	return to, newQuantile(call, from, to).ofHistogram(&s.counts, count)
}
