package aggregate

import "math"

// estimate is a number to about 100 bits, as the sum of a float and a far smaller one. It is many times
// faster than a big.Float, and nearly always close enough to tell how the exact number rounds.
// A NaN stands for a number that it cannot estimate.
//
// Products are converted explicitly, which keeps the compiler from fusing them with a sum.
type estimate struct{ high, low float64 }

var noEstimate = estimate{math.NaN(), math.NaN()}

// estimateOf takes only sizes at which a product of four neither overflows nor underflows.
func estimateOf(high, low float64) estimate {
	if size := math.Abs(high); size != 0 && !(0x1p-150 < size && size < 0x1p150) {
		return noEstimate
	}
	return estimate{high, low}
}

// sumOf adds two floats exactly.
func sumOf(a, b float64) estimate {
	sum := a + b
	partOfB := sum - a
	return estimate{sum, (a - (sum - partOfB)) + (b - partOfB)}
}

func (a estimate) times(b estimate) estimate {
	product := float64(a.high * b.high)
	return sumOf(product, math.FMA(a.high, b.high, -product)+(a.high*b.low+a.low*b.high))
}

func (a estimate) minus(b estimate) estimate {
	difference := sumOf(a.high, -b.high)
	return sumOf(difference.high, difference.low+(a.low-b.low))
}

// estimateComoment is moments.comoment to 70 bits. It gives up if the subtraction would lose more.
func estimateComoment(n int64, x, y, xy estimate) estimate {
	left := xy.times(estimate{high: float64(n)})
	z := left.minus(x.times(y))
	if n > 1<<floatBits || !(math.Abs(z.high) > math.Abs(left.high)*0x1p-30) {
		return noEstimate
	}
	return z
}

// quotient returns the float nearest to a/b, and whether that is sure for estimates of 66 bits.
func (a estimate) quotient(b estimate) (nearest float64, sure bool) {
	rough := a.high / b.high
	q := sumOf(rough, a.minus(b.times(estimate{high: rough})).high/b.high)
	return q.high, q.high+float64(q.low*(1+0x1p-8)) == q.high && math.Abs(q.high) > 0x1p-900
}
