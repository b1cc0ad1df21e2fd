package aggregate

import (
	"math"
	"math/big"
	"math/bits"
	"strconv"

	"prunefs/scan/order/sortkey"
	"prunefs/scan/vector"
)

// quantile finds the value at some fraction of a group's sorted values. Its arithmetic is
// DuckDB's, so that the last digits agree.
type quantile struct {
	from, to     *vector.Type // of the values and of the result
	interpolates bool
	fraction     float64
	fromTop      bool
	// The fraction as it was written. A float would make 7% of 100 values a little more than 7.
	numerator, denominator uint64
}

func newQuantile(call Call, from, to *vector.Type) *quantile {
	q := &quantile{from: from, to: to, interpolates: call.interpolates(), fraction: math.Abs(call.Fraction), fromTop: call.Fraction < 0}
	if call.Func == Median {
		q.fraction = 0.5
	}
	written, _ := new(big.Rat).SetString(strconv.FormatFloat(q.fraction, 'f', -1, 64))
	if !written.Denom().IsUint64() {
		written.SetFrac64(int64(q.fraction*(1<<62)), 1<<62)
	}
	q.numerator, q.denominator = written.Num().Uint64(), written.Denom().Uint64()
	return q
}

// locate returns the rank of the wanted one of n values, and how far the result lies from
// that value towards the next. Both count from the top if the fraction does.
func (q *quantile) locate(n int64) (rank int64, beyond float64) {
	if q.interpolates {
		// The outer conversion rounds the product. Some processors would fuse it with Modf's subtraction.
		whole, rest := math.Modf(float64(float64(n-1) * q.fraction))
		return int64(whole), rest
	}
	high, low := bits.Mul64(uint64(n), q.numerator)
	whole, rest := bits.Div64(high, low, q.denominator)
	return max(int64(whole+min(rest, 1))-1, 0), 0
}

// neighbours returns the rank, from the bottom, of the lower of the values that the result lies
// between, and the weight of the upper one, or of the lower one when counting from the top.
func (q *quantile) neighbours(n int64) (lower int64, weight float64) {
	rank, beyond := q.locate(n)
	if q.fromTop {
		rank = n - 1 - rank - int64(vector.Bit(beyond > 0))
	}
	return rank, beyond
}

// column returns the quantile of some groups.
func (q *quantile) column(log *valueLog, groups span) (*vector.Vector, error) {
	out := vector.NewBuilder(q.to)
	for group := groups.from; group < groups.to; group++ {
		ints, keys := log.inMemory(group)
		switch n := int64(len(ints)+len(keys)) + log.spilled[group].count; {
		case n == 0:
			out.AppendValue(vector.Value{Null: true})
		case len(keys) > 0:
			out.Append(q.ofSortKeys(keys))
		case log.spilled[group].count == 0:
			out.AppendValue(q.ofRanks(ints))
		default:
			pieces := func(visit func([]int64)) error { return log.eachPiece(group, visit) }
			rank, weight := q.neighbours(n)
			lower, upper, err := selectByDigits(pieces, n, rank)
			if err != nil {
				return nil, err
			}
			out.AppendValue(q.between(q.decode(lower), q.decode(upper), weight))
		}
	}
	return out.Vector(), nil
}

func (q *quantile) ofSortKeys(keys []string) *vector.Vector {
	rank, weight := q.neighbours(int64(len(keys)))
	lower, upper := selectPair(keys, int(rank))
	// Decode uses its keys up, and another quantile may need them.
	if weight == 0 {
		return sortkey.Decode(q.from, []string{lower})
	}
	pair := sortkey.Decode(q.from, []string{lower, upper})
	return vector.Of(q.to, q.between(pair.Value(0), pair.Value(1), weight))
}

// ofRanks takes integers, or the sortkey.FloatRank of floats, and reorders them.
func (q *quantile) ofRanks(ranks []int64) vector.Value {
	rank, weight := q.neighbours(int64(len(ranks)))
	lower, upper := selectPair(ranks, int(rank))
	return q.between(q.decode(lower), q.decode(upper), weight)
}

// ofHistogram is ofRanks for the n values that a histogram has counted.
func (q *quantile) ofHistogram(h *histogram, n int64) vector.Value {
	rank, weight := q.neighbours(n)
	return q.between(q.decode(h.nth(rank)), q.decode(h.nth(min(rank+1, n-1))), weight)
}

func (q *quantile) decode(rank int64) vector.Value {
	switch {
	case q.from.Kind == vector.Float:
		return vector.Value{Float: sortkey.RankedFloat(rank)}
	case q.to.Kind == vector.Float:
		return vector.Value{Float: float64(rank)}
	default:
		return vector.Value{Int: rank}
	}
}

// between interpolates. The conversions of products keep a compiler from fusing them with the
// sum, which would round differently on some processors.
func (q *quantile) between(a, b vector.Value, weight float64) vector.Value {
	if weight == 0 {
		return a
	}
	if q.fromTop {
		a, b = b, a
	}
	mix := func(a, b float64) float64 { return float64(a*(1-weight)) + float64(b*weight) }
	exactAsFloats := q.to.Storage() == vector.Ints && isFloat(a.Int) && isFloat(b.Int)
	switch {
	case q.to.Kind == vector.Float && q.to.Bits == 32 && !math.IsInf(a.Float, 0):
		return vector.Value{Float: float64(float32(a.Float + float64(float64(float32(b.Float-a.Float))*weight)))}
	case q.to.Kind == vector.Float:
		return vector.Value{Float: mix(a.Float, b.Float)}
	case exactAsFloats && q.to.Kind == vector.Decimal:
		return vector.Value{Int: a.Int + int64(float64(b.Int-a.Int)*weight)}
	case exactAsFloats:
		return vector.Value{Int: int64(math.Round(mix(float64(a.Int), float64(b.Int))))}
	}
	x, y := vector.Unscaled(q.to, a), vector.Unscaled(q.to, b)
	if isFloatBig(x) && isFloatBig(y) {
		return vector.FromUnscaled(q.to, big.NewInt(int64(mix(float64(x.Int64()), float64(y.Int64())))))
	}
	mixed := new(big.Float).SetPrec(productBits).SetInt(y.Sub(y, x))
	mixed.Mul(mixed, big.NewFloat(weight)).Add(mixed, new(big.Float).SetInt(x))
	truncated, _ := mixed.Int(nil)
	return vector.FromUnscaled(q.to, truncated)
}

// isFloat reports whether n is small enough that a float64 surely holds it exactly.
func isFloat(n int64) bool { return -1<<floatBits <= n && n <= 1<<floatBits }

func isFloatBig(n *big.Int) bool { return n.BitLen() <= floatBits }
