package aggregate

import (
	"math"
	"math/big"

	"prunefs/scan/aggregate/binned"
	"prunefs/scan/vector"
)

// moments works out variances and correlations from sums of values and of their products.
// The textbook formula subtracts two numbers that may be almost equal, which is safe here
// because the sums keep over a hundred bits and nothing is rounded before the subtraction.
// It tries an estimate first, which gives the same result wherever it is sure.
//
// Its members are scratch memory, so that no group needs an allocation.
type moments struct {
	integer                  big.Int
	count, x, y, xy          big.Float
	left, right, ratio       big.Float
	spreadX, spreadY, shared big.Float
}

const (
	// productBits holds the product of two exact sums.
	productBits = 512
	// floatBits is the precision of a float64.
	floatBits = 53
)

// comoment sets z to n·Σxy − Σx·Σy, which is n² times the covariance.
func (m *moments) comoment(z *big.Float, n int64, x, y, xy *binned.Value) *big.Float {
	m.left.SetPrec(productBits).Mul(m.count.SetInt64(n), xy.Big(&m.xy, &m.integer))
	m.right.SetPrec(productBits).Mul(x.Big(&m.x, &m.integer), y.Big(&m.y, &m.integer))
	return z.SetPrec(2*64).Sub(&m.left, &m.right)
}

func (m *moments) quotient(a, b *big.Float) float64 {
	f, _ := m.ratio.SetPrec(floatBits).Quo(a, b).Float64()
	return f
}

// spread returns a variance or a standard deviation of n values.
func (m *moments) spread(f Func, n int64, sum, squares binned.Value) vector.Value {
	freedom := n - int64(vector.Bit(f == VarSamp || f == StddevSamp))
	switch {
	case freedom == 0:
		return vector.Value{Null: true}
	case n == 1:
		return vector.Value{}
	case !sum.Finite():
		return vector.Value{Float: math.NaN()}
	}
	variance, sure := estimateComoment(n, &sum, &sum, &squares).quotient(estimate{high: float64(n)}.times(estimate{high: float64(freedom)}))
	if !sure {
		variance = m.exactVariance(n, freedom, &sum, &squares)
	}
	variance = max(variance, 0)
	if f == StddevSamp || f == StddevPop {
		return vector.Value{Float: math.Sqrt(variance)}
	}
	return vector.Value{Float: variance}
}

func (m *moments) exactVariance(n, freedom int64, sum, squares *binned.Value) float64 {
	m.comoment(&m.spreadX, n, sum, sum, squares)
	return m.quotient(&m.spreadX, m.left.Mul(m.count.SetInt64(n), m.right.SetInt64(freedom)))
}

// correlation returns Pearson's r of n pairs, or NaN if either side is constant.
func (m *moments) correlation(n int64, x, y, xx, yy, xy binned.Value) float64 {
	if !x.Finite() || !y.Finite() {
		return math.NaN()
	}
	spreadX, spreadY, shared := estimateComoment(n, &x, &x, &xx), estimateComoment(n, &y, &y, &yy), estimateComoment(n, &x, &y, &xy)
	if squared, sure := shared.times(shared).quotient(spreadX.times(spreadY)); sure && spreadX.high > 0 && spreadY.high > 0 {
		return math.Copysign(math.Sqrt(min(squared, 1)), shared.high)
	}
	return m.exactCorrelation(n, &x, &y, &xx, &yy, &xy)
}

func (m *moments) exactCorrelation(n int64, x, y, xx, yy, xy *binned.Value) float64 {
	if m.comoment(&m.spreadX, n, x, x, xx).Sign() <= 0 || m.comoment(&m.spreadY, n, y, y, yy).Sign() <= 0 {
		return math.NaN()
	}
	shared := m.comoment(&m.shared, n, x, y, xy)
	squared := m.quotient(m.left.Mul(shared, shared), m.right.Mul(&m.spreadX, &m.spreadY))
	return float64(shared.Sign()) * math.Sqrt(min(squared, 1))
}
