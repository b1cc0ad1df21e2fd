package expr

import (
	"math"
	"math/big"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// numberCaster converts among numbers and booleans, and within any other measure.
// It returns nil for other pairs.
func numberCaster(from, to *vector.Type) *function {
	exact := measureOf(from) == amount || from.Kind == vector.Bool
	switch {
	case from.IsNumber() && to.Kind == vector.Bool:
		zero := vector.FromUnscaled(from, new(big.Int))
		return &function{kernel: eachValue(func(args []*vector.Vector, row int) (vector.Value, error) {
			return vector.Value{Int: int64(vector.Bit(vector.Compare(from, args[0].Value(row), zero) != 0))}, nil
		})}
	case from.Kind == vector.Float && to.Kind == vector.Float && to.Bits >= from.Bits:
		return &function{monotonic: true, kernel: func(out *vector.Vector, args []*vector.Vector) error {
			copy(out.Floats, args[0].Floats)
			return nil
		}}
	case from.Kind == vector.Float && to.Kind == vector.Float:
		return &function{canFail: true, monotonic: true, kernel: try1(func(f float64) (float64, bool) {
			narrow := narrowed(to, f)
			return narrow, math.IsInf(narrow, 0) == math.IsInf(f, 0)
		})}
	case exact && to.Kind == vector.Float:
		return exactToFloat(from, to)
	case from.Kind == vector.Float && measureOf(to) == amount:
		return &function{kernel: floatToExact(to), canFail: true}
	case exact && measureOf(to) == amount, measureOf(from) != inexact && measureOf(from) == measureOf(to):
		return rescaler(from, to)
	}
	return nil
}

// narrowed rounds f to the precision of a float type.
func narrowed(t *vector.Type, f float64) float64 {
	if t.Bits == 32 {
		return float64(float32(f))
	}
	return f
}

// exactInts is the size up to which every integer is a float.
const exactInts = 1 << 53

// divideSmall sets dst to each number over a divisor, and reports whether each was rounded only once.
func divideSmall(dst []float64, numbers []int64, divisor float64) bool {
	dst = dst[:len(numbers)]
	if divisor == 1 {
		for i, n := range numbers {
			dst[i] = float64(n)
		}
		return true
	}
	var sizes uint64
	for i, n := range numbers {
		dst[i], sizes = float64(n)/divisor, sizes|uint64(n+exactInts)
	}
	return sizes < 2*exactInts
}

// exactToFloat gives the nearest float, which makes it monotonic.
func exactToFloat(from, to *vector.Type) *function {
	ratio := tickRatio(from, vector.Int64Type)
	ofAnySize := func(value vector.Value) float64 {
		exact := new(big.Rat).SetInt(vector.Unscaled(from, value))
		f, _ := exact.Mul(exact, ratio).Float64()
		return narrowed(to, f)
	}
	f := &function{monotonic: true}
	if from.Storage() == vector.Strings {
		f.kernel = map1(func(s string) float64 { return ofAnySize(vector.Value{Text: s}) })
		return f
	}
	one := vector.Pow10(from.Scale)
	nearest := func(n vector.Int128) float64 {
		if f, ok := n.Over(one); ok {
			return narrowed(to, f)
		}
		return ofAnySize(vector.Value{Wide: n})
	}
	if from.Storage() == vector.Wides {
		f.kernel = map1(nearest)
		return f
	}
	careful := map1(func(n int64) float64 { return nearest(vector.Widen(n)) })
	f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
		if to.Bits == 64 && divideSmall(out.Floats, values[int64](args[0]), float64(one.Lo)) {
			return nil
		}
		return careful(out, args)
	}
	return f
}

// floatToExact rounds a half to the even integer, but away from zero in a decimal.
func floatToExact(to *vector.Type) kernel {
	round, scale := math.RoundToEven, math.Pow10(to.Scale)
	if to.Kind == vector.Decimal {
		round = math.Round
	}
	if to.Storage() == vector.Ints {
		low, high := intRange(to)
		return try1(func(f float64) (int64, bool) {
			f = round(f * scale)
			return int64(f), f >= -(1<<63) && f < 1<<63 && int64(f) >= low && int64(f) <= high
		})
	}
	if to.Storage() == vector.Wides {
		allowed := wideRangeOf(to)
		return try1(func(f float64) (vector.Int128, bool) {
			n, ok := vector.Int128FromFloat(round(f * scale))
			return n, ok && allowed.has(n)
		})
	}
	return eachValue(func(args []*vector.Vector, row int) (vector.Value, error) {
		if ticks := new(big.Rat).SetFloat64(round(args[0].Floats[row] * scale)); ticks != nil {
			if value, ok := rounded(to, ticks); ok {
				return value, nil
			}
		}
		return vector.Value{}, rowFailure(row)
	})
}

// rescaler converts between exact types of one measure.
func rescaler(from, to *vector.Type) *function {
	ratio := tickRatio(from, to)
	scaled := func(ticks *big.Int) (vector.Value, bool) {
		return rounded(to, new(big.Rat).Mul(new(big.Rat).SetInt(ticks), ratio))
	}
	low, high := text.TickRange(from)
	_, lowFits := scaled(low)
	_, highFits := scaled(high)
	f := &function{monotonic: true, canFail: !lowFits || !highFits}
	switch {
	case to.Kind == vector.Date && !f.canFail:
		f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
			daysOf(out.Ints, args[0])
			return nil
		}
	case from.Storage() == vector.Ints && to.Storage() == vector.Ints && ratio.Num().IsInt64() && ratio.Denom().IsInt64():
		f.kernel = rescaleInts(to, ratio.Num().Int64(), ratio.Denom().Int64())
	case from.Storage() != vector.Strings && to.Storage() != vector.Strings:
		f.kernel = rescaleWides(from, to, ratio)
	default:
		f.kernel = eachValue(func(args []*vector.Vector, row int) (vector.Value, error) {
			if value, ok := scaled(vector.Unscaled(from, args[0].Value(row))); ok {
				return value, nil
			}
			return vector.Value{}, rowFailure(row)
		})
	}
	return f
}

// rescaleInts multiplies or divides: one of factor and divisor is 1.
func rescaleInts(to *vector.Type, factor, divisor int64) kernel {
	low, high := intRange(to)
	if divisor > 1 {
		rounds := measureOf(to) == amount
		return func(out *vector.Vector, args []*vector.Vector) error {
			for i, n := range args[0].Ints[:out.Len] {
				if rounds {
					n = roundDiv(n, divisor)
				} else {
					n = vector.FloorDiv(n, divisor)
				}
				if out.Ints[i] = n; n < low || n > high {
					return rowFailure(i)
				}
			}
			return nil
		}
	}
	low, high = low/factor, high/factor
	return func(out *vector.Vector, args []*vector.Vector) error {
		for i, n := range args[0].Ints[:out.Len] {
			out.Ints[i] = n * factor
			if n < low || n > high {
				return rowFailure(i)
			}
		}
		return nil
	}
}

// rescaleWides is rescaleInts for numbers of up to 38 digits.
func rescaleWides(from, to *vector.Type, ratio *big.Rat) kernel {
	factor, _ := vector.Int128FromBig(ratio.Num())
	divisor, _ := vector.Int128FromBig(ratio.Denom())
	allowed := wideRangeOf(to)
	if ratio.IsInt() {
		return asWides(from, to, func(n vector.Int128) (vector.Int128, bool) {
			n, ok := n.Mul(factor)
			return n, ok && allowed.has(n)
		})
	}
	divide := roundingDivision(divisor, math.Round)
	return asWides(from, to, func(n vector.Int128) (vector.Int128, bool) {
		n = divide(n)
		return n, allowed.has(n)
	})
}

// asWides is try1 for types that are stored as Ints or as Wides.
func asWides(from, to *vector.Type, f func(vector.Int128) (vector.Int128, bool)) kernel {
	narrow := func(n vector.Int128) (int64, bool) {
		n, ok := f(n)
		return int64(n.Lo), ok
	}
	switch {
	case from.Storage() == vector.Wides && to.Storage() == vector.Wides:
		return try1(f)
	case from.Storage() == vector.Wides:
		return try1(narrow)
	case to.Storage() == vector.Wides:
		return try1(func(n int64) (vector.Int128, bool) { return f(vector.Widen(n)) })
	}
	return try1(func(n int64) (int64, bool) { return narrow(vector.Widen(n)) })
}

func floorMod(n, d int64) int64 { return n - vector.FloorDiv(n, d)*d }

// roundDiv divides by a positive number, rounding a half away from zero.
func roundDiv(n, d int64) int64 {
	return n/d + int64(vector.Bit(n%d >= d-d/2)-vector.Bit(-(n%d) >= d-d/2))
}

// timeCaster converts between measures of time, or returns nil.
func timeCaster(from, to *vector.Type) *function {
	switch {
	case from.Kind == vector.Timestamp && to.Kind == vector.Time:
		return &function{kernel: map1(func(n int64) int64 {
			nanos := floorMod(n, secondsPerDay*int64(from.Unit)) * int64(vector.Nanos/from.Unit)
			return nanos / int64(vector.Nanos/to.Unit)
		})}
	case from.Kind == vector.Duration && to.Kind == vector.Interval:
		return &function{canFail: from.Unit < vector.Micros, kernel: try1(func(n int64) (vector.Int128, bool) {
			if from.Unit > vector.Micros {
				return vector.MakeInterval(0, 0, n/int64(from.Unit/vector.Micros)), true
			}
			micros, ok := multiply(n, int64(vector.Micros/from.Unit))
			return vector.MakeInterval(0, 0, micros), ok
		})}
	}
	return nil
}
