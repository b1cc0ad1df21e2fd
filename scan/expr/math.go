package expr

import (
	"fmt"
	"math"
	"slices"

	"prunefs/scan/vector"
)

// numberArgument returns an argument that must be a number of at most 38 digits.
func numberArgument(name string, e Expr) (Expr, error) {
	if t := e.Type(); t.IsNumber() && t.Precision <= vector.MaxWideDigits {
		return e, nil
	}
	args, err := accept(name, []Expr{e}, vector.Float64Type)
	if err != nil {
		return nil, err
	}
	return args[0], nil
}

func absOfFloats(out *vector.Vector, args []*vector.Vector) error {
	for i, f := range args[0].Floats[:out.Len] {
		out.Floats[i] = math.Abs(f)
	}
	return nil
}

func abs(name string, args []Expr) (Expr, error) {
	e, err := numberArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	f, t := &function{name: name, kernel: absOfFloats}, e.Type()
	if t.Kind != vector.Float {
		f.kernel, f.canFail = negation(t, true), t.Kind == vector.Int
	}
	return f.call(t, e), nil
}

func sign(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: map1(func(f float64) int64 { return int64(vector.Bit(f > 0) - vector.Bit(f < 0)) })}
	return f.callConverted(&vector.Type{Kind: vector.Int, Bits: 8}, args, vector.Float64Type)
}

func floatFunction2(compute func(a, b float64) float64) constructor {
	return func(name string, args []Expr) (Expr, error) {
		return (&function{name: name, kernel: map2(compute)}).callConverted(vector.Float64Type, args, vector.Float64Type)
	}
}

func pi(string, []Expr) (Expr, error) {
	return Literal(vector.Float64Type, vector.Value{Float: math.Pi}), nil
}

// pow is math.Pow, which is slow to find a square.
func pow(x, y float64) float64 {
	if y == 2 {
		return x * x
	}
	return math.Pow(x, y)
}

func isInfinite(f float64) bool { return math.IsInf(f, 0) }

// log10 is exact at the powers of ten, which math.Log10 is not.
func log10(f float64) float64 {
	log := math.Log10(f)
	if whole := math.RoundToEven(log); math.Abs(log-whole) < 1e-9 && math.Abs(whole) < 300 && math.Pow10(int(whole)) == f {
		return whole
	}
	return log
}

// floatFunction makes a function of one float. Where it is undefined, compute must give no finite number.
func floatFunction(compute func(float64) float64, undefined func(float64) bool) constructor {
	return func(name string, args []Expr) (Expr, error) {
		f := &function{name: name, canFail: undefined != nil, problem: "not defined"}
		f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
			results := out.Floats[:out.Len]
			for i, x := range args[0].Floats[:len(results)] {
				results[i] = compute(x)
				if finite := math.Abs(results[i]) <= math.MaxFloat64; !finite && f.canFail && undefined(x) && !out.IsNull(i) {
					return rowFailure(i)
				}
			}
			return nil
		}
		return f.callConverted(vector.Float64Type, args, vector.Float64Type)
	}
}

func floatTest(holds func(float64) bool) constructor {
	return func(name string, args []Expr) (Expr, error) {
		f := &function{name: name, kernel: map1(func(x float64) int64 { return int64(vector.Bit(holds(x))) })}
		return f.callConverted(vector.BoolType, args, vector.Float64Type)
	}
}

var floatRoundings = map[string]func(float64) float64{
	"round": math.Round, "floor": math.Floor, "ceil": math.Ceil, "ceiling": math.Ceil, "trunc": math.Trunc,
}

// rounding makes round, floor, ceil and trunc.
func rounding(name string, args []Expr) (Expr, error) {
	e, err := numberArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	var places vector.Value
	if len(args) > 1 {
		var constant bool
		places, constant = Constant(args[1])
		if !constant || args[1].Type().Kind != vector.Int || places.Null || places.Int < -400 || places.Int > 400 {
			return nil, fmt.Errorf("round takes a small whole number of decimal places, not %s", args[1])
		}
	}
	if e.Type().IsInteger() && name != "round" && name != "trunc" {
		e, err = convert(e, vector.Float64Type, "")
		if err != nil {
			return nil, err
		}
	}
	f, t := &function{name: name, monotonic: true}, e.Type()
	switch {
	case t.Kind == vector.Float:
		f.kernel, f.monotonic = floatRounding(t, name, int(places.Int)), places.Int == 0
	case int(places.Int) >= t.Scale:
		return e, nil
	default:
		from := t
		if t.Kind == vector.Decimal {
			t = vector.DecimalType(t.Precision, max(int(places.Int), 0))
		}
		f.kernel, f.canFail = exactRounding(from, t, floatRoundings[name], int(places.Int)), places.Int < 0
	}
	return f.call(t, slices.Concat([]Expr{e}, args[1:])...), nil
}

func floatRounding(t *vector.Type, name string, places int) kernel {
	scale := math.Pow10(max(places, -places))
	return func(out *vector.Vector, args []*vector.Vector) error {
		results := out.Floats[:out.Len]
		floats := args[0].Floats[:len(results)]
		switch {
		case places == 0:
			roundFloats(name, results, floats)
		case places > 0:
			for i, f := range floats {
				results[i] = f * scale
			}
			roundFloats(name, results, results)
			for i, f := range floats {
				results[i] = finiteOr(t, results[i]/scale, f)
			}
		default:
			for i, f := range floats {
				results[i] = finiteOr(t, math.Round(f/scale)*scale, 0)
			}
		}
		return nil
	}
}

func finiteOr(t *vector.Type, result, fallback float64) float64 {
	if math.Abs(result) <= math.MaxFloat64 {
		return narrowed(t, result)
	}
	return fallback
}

// roundFloats applies one of floatRoundings. Each is a single instruction only where it is called by name.
func roundFloats(name string, results, floats []float64) {
	const almostHalf = 0.5 - 0x1p-54 // a half would take the float below it up to 1
	results = results[:len(floats)]
	switch name {
	case "round":
		for i, f := range floats {
			results[i] = math.Trunc(f + math.Copysign(almostHalf, f))
		}
	case "floor":
		for i, f := range floats {
			results[i] = math.Floor(f)
		}
	case "trunc":
		for i, f := range floats {
			results[i] = math.Trunc(f)
		}
	default:
		for i, f := range floats {
			results[i] = math.Ceil(f)
		}
	}
}

// exactRounding drops the digits after so many places, which are fewer than the scale.
func exactRounding(from, to *vector.Type, round func(float64) float64, places int) kernel {
	dropped := from.Scale - places
	if from.Storage() == vector.Ints && dropped <= vector.MaxIntDigits {
		divisor, factor, steps := int64(vector.Pow10(dropped).Lo), int64(vector.Pow10(max(-places, 0)).Lo), stepsOf(round)
		low, high := intRange(to)
		low, high = low/factor, high/factor
		return try1(func(n int64) (int64, bool) {
			rest := n % divisor
			n = n/divisor + steps[1+vector.Bit(rest > 0)-vector.Bit(rest < 0)][vector.Bit(max(rest, -rest) >= divisor/2)]
			return n * factor, low <= n && n <= high
		})
	}
	if dropped > vector.MaxWideDigits { // only round takes places, and every value is under half of such a unit
		return asWides(from, to, func(vector.Int128) (vector.Int128, bool) { return vector.Int128{}, true })
	}
	divide, factor := roundingDivision(vector.Pow10(dropped), round), vector.Pow10(max(-places, 0))
	if places >= 0 {
		return map1(divide)
	}
	allowed := wideRangeOf(to)
	return asWides(from, to, func(n vector.Int128) (vector.Int128, bool) {
		n, ok := divide(n).Mul(factor)
		return n, ok && allowed.has(n)
	})
}

// stepsOf returns what a way of rounding adds to a truncated number. That depends only on the sign
// of the fraction, which is the first index less one, and on whether it reaches a half.
func stepsOf(round func(float64) float64) [3][2]int64 {
	return [3][2]int64{{int64(round(-0.25)), int64(round(-0.5))}, {}, {int64(round(0.25)), int64(round(0.5))}}
}

// roundingDivision returns a function that divides by a positive even number.
func roundingDivision(divisor vector.Int128, round func(float64) float64) func(vector.Int128) vector.Int128 {
	half, _ := divisor.QuoRem(vector.Widen(2))
	steps := stepsOf(round)
	return func(n vector.Int128) vector.Int128 {
		n, rest := n.QuoRem(divisor)
		n, _ = n.Add(vector.Widen(steps[1+rest.Cmp(vector.Int128{})][vector.Bit(rest.Abs().Cmp(half) >= 0)]))
		return n
	}
}
