package aggregate

import (
	"math"
	"math/big"

	"prunefs/scan/aggregate/binned"
	"prunefs/scan/vector"
)

// moment is each group's sum of one number, or of the products of two.
type moment interface {
	exact(group, factors int) binned.Value
	estimate(group, factors int) estimate
}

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

// spread returns a variance or a standard deviation of the n values of a group.
func (m *moments) spread(f Func, group int, n int64, sums, squares moment) vector.Value {
	freedom := n - int64(vector.Bit(f == VarSamp || f == StddevSamp))
	switch {
	case freedom == 0:
		return vector.Value{Null: true}
	case n == 1:
		return vector.Value{}
	}
	sum := sums.estimate(group, 1)
	divisor := estimate{high: float64(n)}.times(estimate{high: float64(freedom)})
	variance, sure := estimateComoment(n, sum, sum, squares.estimate(group, 2)).quotient(divisor)
	if !sure {
		variance = m.exactVariance(group, n, freedom, sums, squares)
	}
	variance = max(variance, 0)
	if f == StddevSamp || f == StddevPop {
		return vector.Value{Float: math.Sqrt(variance)}
	}
	return vector.Value{Float: variance}
}

func (m *moments) exactVariance(group int, n, freedom int64, sums, squares moment) float64 {
	x, xx := sums.exact(group, 1), squares.exact(group, 2)
	if !x.Finite() {
		return math.NaN()
	}
	m.comoment(&m.spreadX, n, &x, &x, &xx)
	return m.quotient(&m.spreadX, m.left.Mul(m.count.SetInt64(n), m.right.SetInt64(freedom)))
}

// pairSums is the sums that a correlation is made of.
type pairSums struct{ x, y, xx, yy, xy moment }

// correlation returns Pearson's r of the n pairs of a group, or NaN if either side is constant.
func (m *moments) correlation(group int, n int64, sums *pairSums) float64 {
	if n == 1 {
		return math.NaN()
	}
	x, y := sums.x.estimate(group, 1), sums.y.estimate(group, 1)
	spreadX, spreadY := estimateComoment(n, x, x, sums.xx.estimate(group, 2)), estimateComoment(n, y, y, sums.yy.estimate(group, 2))
	shared := estimateComoment(n, x, y, sums.xy.estimate(group, 2))
	if squared, sure := shared.times(shared).quotient(spreadX.times(spreadY)); sure && spreadX.high > 0 && spreadY.high > 0 {
		return math.Copysign(math.Sqrt(min(squared, 1)), shared.high)
	}
	return m.exactCorrelation(group, n, sums)
}

func (m *moments) exactCorrelation(group int, n int64, sums *pairSums) float64 {
	x, y := sums.x.exact(group, 1), sums.y.exact(group, 1)
	xx, yy, xy := sums.xx.exact(group, 2), sums.yy.exact(group, 2), sums.xy.exact(group, 2)
	if !x.Finite() || !y.Finite() || m.comoment(&m.spreadX, n, &x, &x, &xx).Sign() <= 0 || m.comoment(&m.spreadY, n, &y, &y, &yy).Sign() <= 0 {
		return math.NaN()
	}
	shared := m.comoment(&m.shared, n, &x, &y, &xy)
	squared := m.quotient(m.left.Mul(shared, shared), m.right.Mul(&m.spreadX, &m.spreadY))
	return float64(shared.Sign()) * math.Sqrt(min(squared, 1))
}
