package simd

import (
	"math"
	"sync"
)

// The shortest digits of a float x are found as in Schubfach and its successors. The
// decimals that read back as x are those within half a unit in its last place. Scale x by
// the power of ten that makes that unit from 0.1 up to 1. At most one integer is then near
// enough, and if there is one, it is the answer once its trailing zeros are dropped. If
// not, the answer is the nearest tenth.
//
// The scaling is done in floating point, so that it takes no branch and suits vector
// instructions. A fused multiply-add recovers what a product lost, which makes the result
// exact for the powers up to 10^20, and good to about 100 bits for the rest. There, a value
// too near a boundary to call is flagged as unproven.

// FloatFormat has the constants for floats of one width, held exactly in a float64.
type FloatFormat struct {
	scales   [2048]floatScale // by the exponent field of the float64
	halfUnit float64          // half a unit in the last place of 1
	// short is set for float32. Its few digits stand eight places sooner in a digitRow, which leaves
	// room for the zeros between them and the point.
	short bool
}

type floatScale struct {
	doubleFloat         // the power of ten; NaN for floats that are not handled
	margin      float64 // how far from a boundary a value must be
	point       int64   // the position in a digitRow, in the low 32 bits
}

// The magnitudes, besides zero, that are written with no exponent.
const plainFrom, plainBelow = 1e-4, 1e16

// surelyHasExponent is for a float other than zero. The float32 for plainFrom is a little below it, and has none.
func surelyHasExponent(x float64) bool {
	return math.Abs(x) >= plainBelow || math.Abs(x) < 0.9999*plainFrom
}

// Float32Format and Float64Format return the two formats.
var (
	Float32Format = sync.OnceValue(func() *FloatFormat { return newFloatFormat(23, -126, 127, true) })
	Float64Format = sync.OnceValue(func() *FloatFormat { return newFloatFormat(52, -900, 900, false) })
)

func newFloatFormat(fractionBits, minExponent, maxExponent int, short bool) *FloatFormat {
	const bias, lastExactPower = 1023, 20
	f := &FloatFormat{halfUnit: math.Ldexp(1, -fractionBits-1), short: short}
	end := wholeEnd
	if short {
		end -= 8
	}
	for i := range f.scales {
		f.scales[i].high = math.NaN()
	}
	f.scales[0] = floatScale{doubleFloat: doubleFloat{high: 1}, margin: math.Inf(1), point: wholeEnd} // proves zero, and no subnormal
	powers := powersOfTen()
	for exponent := minExponent; exponent <= maxExponent; exponent++ {
		power := -1 - int(math.Floor(float64(exponent-fractionBits)*(math.Ln2/math.Ln10)))
		scale := &f.scales[exponent+bias]
		scale.doubleFloat, scale.margin, scale.point = powers[largestPower+power], 0x1p-40, int64(uint32(end-power))
		if power >= 0 && power <= lastExactPower {
			scale.margin = -1
		}
	}
	return f
}

// doubleFloat is the sum of two floats, which has about twice the precision of one.
type doubleFloat struct{ high, low float64 }

func sumOf(larger, smaller float64) doubleFloat {
	high := larger + smaller
	return doubleFloat{high, smaller - (high - larger)}
}

const largestPower = 290

// powersOfTen returns those from 10^-largestPower up. Each step loses about one part in
// 2^105, which leaves a scaled float well within its margin.
func powersOfTen() (powers [2*largestPower + 1]doubleFloat) {
	powers[largestPower].high = 1
	for i := range largestPower {
		above, below := powers[largestPower+i], powers[largestPower-i]
		product, quotient := float64(above.high*10), below.high/10
		powers[largestPower+i+1] = sumOf(product, math.FMA(above.low, 10, math.FMA(above.high, 10, -product)))
		powers[largestPower-i-1] = sumOf(quotient, (math.FMA(quotient, -10, below.high)+below.low)/10)
	}
	return powers
}

func (w *numberWriter) shortestPortable(values []float64, from int, format *FloatFormat) {
	const exponentField = 0x7FF << 52
	for i := from; i < len(values); i++ {
		x := math.Abs(values[i])
		scale := &format.scales[math.Float64bits(x)>>52]
		powerOfTwo := math.Float64frombits(math.Float64bits(x) & exponentField)
		reach := float64(powerOfTwo * scale.high * format.halfUnit)

		product := float64(x * scale.high) // the conversion keeps the compiler from fusing it
		whole := math.Floor(product)
		fraction := product - whole + math.FMA(x, scale.low, math.FMA(x, scale.high, -product))
		carry := math.Floor(fraction)
		whole, fraction = whole+carry, fraction-carry

		tenfold := float64(10 * fraction)
		tenths, nearest := math.RoundToEven(tenfold), math.RoundToEven(fraction)
		distance := math.Abs(fraction - nearest)
		clearance := min(math.Abs(distance-reach), 0.5-math.Abs(tenfold-tenths))
		if distance < reach {
			whole, tenths = whole+nearest, 0
		}
		if format.short {
			whole, tenths = (10*whole+tenths)*1e7, 0
		}
		w.whole[i], w.tenths[i], w.points[i] = whole, tenths, scale.point

		// The float below a power of two is nearer than the one above, so reach is too far there.
		if proven := clearance > scale.margin && x != powerOfTwo || fraction == 0; !proven {
			w.points[i] |= notPlain | unproven
		} else if x >= plainBelow || x < plainFrom && x != 0 {
			w.points[i] |= notPlain
		}
	}
}
