package expr

import (
	"fmt"
	"math"
	"math/bits"

	"prunefs/scan/vector"
)

func operatorFunction(name string) *function {
	if name == "+" || name == "-" {
		return &function{name: name, level: sumLevel}
	}
	return &function{name: name, level: productLevel}
}

// arithmetic makes + - * / // and %, with DuckDB's result types.
func (z Zone) arithmetic(name string, args []Expr) (Expr, error) {
	if len(args) == 1 {
		return signed(name, args[0])
	}
	if isTemporal(args[0].Type()) || isTemporal(args[1].Type()) {
		return z.temporalArithmetic(name, args[0], args[1])
	}
	t, ok := commonType(args, vector.MaxWideDigits)
	if t == vector.NullType {
		t = vector.Int32Type
	}
	if !ok || !t.IsNumber() || t.Precision > vector.MaxWideDigits {
		return nil, noOperator(name, args[0], args[1])
	}
	switch exactDivision := name == "//" && t.Scale == 0; {
	case t.Kind == vector.Float:
	case name == "/" || name == "//" && !exactDivision:
		t = vector.Float64Type
	case t.Kind == vector.Decimal && t != hugeIntType && name != "%" && name != "//":
		return decimalArithmetic(name, args, t)
	}
	args, err := castAll(args, t)
	if err != nil {
		return nil, err
	}
	f := operatorFunction(name)
	switch {
	case t.Kind == vector.Float:
		f.kernel, f.makesNulls = floatKernel(name), name == "//"
	case name == "%" || name == "//":
		f.kernel, f.makesNulls, f.canFail = divisionKernel(name, t), true, name == "//"
	default:
		f.kernel, f.canFail, f.monotonic = exactKernel(name, t), true, true
	}
	return f.call(t, args...), nil
}

func noOperator(name string, a, b Expr) error {
	hint := ""
	if name == "+" && a.Type().IsText() && b.Type().IsText() {
		hint = "; join text with ||"
	}
	return fmt.Errorf("cannot compute %s %s %s, of types %s and %s%s", a, name, b, a.Type(), b.Type(), hint)
}

// signed makes +e and -e.
func signed(name string, e Expr) (Expr, error) {
	t := e.Type()
	f := &function{name: name, level: productLevel, monotonic: true}
	switch {
	case !t.IsNumber() && t.Kind != vector.Interval && !isNull(e) || t.Precision > vector.MaxWideDigits:
		return nil, wrongType("a sign", "a number", e)
	case name == "+" || isNull(e):
		return e, nil
	case t.Kind == vector.Interval:
		return Zone{}.temporalArithmetic("*", e, Literal(vector.Int32Type, vector.Value{Int: -1}))
	case t.Kind == vector.Float:
		f.kernel = map1(func(f float64) float64 { return -f })
	default:
		f.kernel, f.canFail = negation(t, false), t.IsInteger()
	}
	return f.call(t, e), nil
}

// negation negates all values of an exact type, or only those below zero.
func negation(t *vector.Type, onlyNegative bool) kernel {
	if t.Storage() == vector.Wides {
		return try1(func(n vector.Int128) (vector.Int128, bool) {
			if onlyNegative {
				return n.Abs(), true
			}
			return n.Neg(), t.Kind != vector.Uint || n == vector.Int128{}
		})
	}
	low, high := intRange(t)
	return try1(func(n int64) (int64, bool) {
		if onlyNegative && n >= 0 {
			return n, true
		}
		return -n, n != math.MinInt64 && -n >= low && -n <= high
	})
}

// decimalArithmetic makes + - and *. Like DuckDB, it keeps a result in 18 digits
// when both operands fit in as many, and checks for overflow instead.
func decimalArithmetic(name string, args []Expr, common *vector.Type) (Expr, error) {
	var types [2]*vector.Type
	for i, arg := range args {
		types[i] = arg.Type()
		if !types[i].IsNumber() {
			types[i] = common
		}
	}
	a, b := types[0], types[1]
	scale := max(a.Scale, b.Scale)
	needed := max(precisionOf(a)-a.Scale, precisionOf(b)-b.Scale) + scale + 1
	if name == "*" {
		scale, needed = a.Scale+b.Scale, precisionOf(a)+precisionOf(b)
	}
	if scale > vector.MaxWideDigits {
		return nil, fmt.Errorf("%s * %s would have %d decimal places, and the most is 38; round one side or cast it to double", args[0], args[1], scale)
	}
	precision := min(needed, vector.MaxWideDigits)
	if max(precisionOf(a), precisionOf(b)) <= vector.MaxIntDigits && (name != "*" || scale < vector.MaxIntDigits) {
		precision = min(precision, vector.MaxIntDigits)
	}
	t := vector.DecimalType(precision, scale)
	var operands [2]Expr
	for i, arg := range args {
		as := t
		if name == "*" {
			as = vector.DecimalType(precision, types[i].Scale)
		}
		// The kernels need only the right storage and scale.
		operands[i] = arg
		if arg.Type().IsNumber() && arg.Type().Storage() == as.Storage() && arg.Type().Scale == as.Scale {
			continue
		}
		var err error
		operands[i], err = convert(arg, as, "")
		if err != nil {
			return nil, err
		}
	}
	f := operatorFunction(name)
	f.kernel, f.canFail, f.monotonic = exactKernel(name, t), needed > precision, true
	return f.call(t, operands[:]...), nil
}

// exactKernel adds, subtracts or multiplies in the storage of t, within its range.
func exactKernel(name string, t *vector.Type) kernel {
	if t.Storage() == vector.Wides {
		allowed := wideRangeOf(t)
		return try2(func(a, b vector.Int128) (n vector.Int128, ok bool) {
			switch name {
			case "+":
				n, ok = a.Add(b)
			case "-":
				n, ok = a.Add(b.Neg())
			default:
				n, ok = a.Mul(b)
			}
			return n, ok && allowed.has(n)
		})
	}
	low, high := intRange(t)
	// The loops are written out so that the arithmetic is inlined.
	return func(out *vector.Vector, args []*vector.Vector) error {
		results := out.Ints
		a, b := args[0].Ints[:len(results)], args[1].Ints[:len(results)]
		bad := func(i int, n int64, ok bool) bool {
			results[i] = n
			return (!ok || n < low || n > high) && (len(out.Nulls) == 0 || !out.Nulls[i])
		}
		switch name {
		case "+":
			for i := range results {
				if n, ok := add(a[i], b[i]); bad(i, n, ok) {
					return rowFailure(i)
				}
			}
		case "-":
			for i := range results {
				if n, ok := subtract(a[i], b[i]); bad(i, n, ok) {
					return rowFailure(i)
				}
			}
		default:
			for i := range results {
				if n, ok := multiply(a[i], b[i]); bad(i, n, ok) {
					return rowFailure(i)
				}
			}
		}
		return nil
	}
}

func add(a, b int64) (int64, bool) { return a + b, (a^(a+b))&(b^(a+b)) >= 0 }

// addSaturating stops at the ends of the range.
func addSaturating(a, b int64) int64 {
	switch sum, ok := add(a, b); {
	case ok:
		return sum
	case b < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}

func subtract(a, b int64) (int64, bool) { return a - b, (a^b)&(a^(a-b)) >= 0 }

func multiply(a, b int64) (int64, bool) {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return int64(low), int64(high)-(a>>63)&b-(b>>63)&a == int64(low)>>63
}

// divisionKernel makes // and % of exact numbers, which are null for a zero divisor.
func divisionKernel(name string, t *vector.Type) kernel {
	modulo := name == "%"
	if t.Storage() == vector.Wides {
		return func(out *vector.Vector, args []*vector.Vector) error {
			for i, a := range args[0].Wides[:out.Len] {
				switch b := args[1].Wides[i]; {
				case b == vector.Int128{}:
					setNull(out, i)
				case modulo:
					_, out.Wides[i] = a.QuoRem(b)
				default:
					out.Wides[i], _ = a.QuoRem(b)
				}
			}
			return nil
		}
	}
	low, _ := intRange(t)
	return func(out *vector.Vector, args []*vector.Vector) error {
		for i, a := range args[0].Ints[:out.Len] {
			switch b := args[1].Ints[i]; {
			case b == 0:
				setNull(out, i)
			case modulo:
				out.Ints[i] = a % b
			case b == -1 && a == low && t.Kind == vector.Int:
				return rowFailure(i)
			default:
				out.Ints[i] = a / b
			}
		}
		return nil
	}
}

// floatKernel may work on float32 values in float64, since rounding the result of
// one such operation twice gives the same as rounding it once.
func floatKernel(name string) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		results := out.Floats
		a, b := args[0].Floats[:len(results)], args[1].Floats[:len(results)]
		switch name {
		case "+":
			for i := range results {
				results[i] = a[i] + b[i]
			}
		case "-":
			for i := range results {
				results[i] = a[i] - b[i]
			}
		case "*":
			for i := range results {
				results[i] = a[i] * b[i]
			}
		case "%":
			for i := range results {
				results[i] = floatMod(a[i], b[i])
			}
		default:
			for i := range results {
				results[i] = a[i] / b[i]
				if b[i] == 0 && name == "//" {
					setNull(out, i)
				}
			}
		}
		if out.Type.Bits == 32 {
			for i, f := range results {
				results[i] = float64(float32(f))
			}
		}
		return nil
	}
}

// floatMod is math.Mod, which takes a step for each bit of the quotient. A quotient that a float
// holds exactly is at most one too large, and what it leaves is then exact too.
func floatMod(a, b float64) float64 {
	n, d := math.Abs(a), math.Abs(b)
	quotient := math.Trunc(n / d)
	if small := quotient < exactInts && d <= math.MaxFloat64; !small {
		return math.Mod(a, b)
	}
	rest := math.FMA(-quotient, d, n)
	if rest < 0 {
		rest += d
	}
	return math.Copysign(rest, a)
}
