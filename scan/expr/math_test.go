package expr

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// anyDecimal has up to so many digits, and often ends in a five and zeros, which is a tie for some rounding.
func anyDecimal(r *rand.Rand, digits int) *big.Int {
	n, zeros := new(big.Int), r.IntN(2)*r.IntN(digits)
	for range r.IntN(digits - zeros) {
		n.Add(n.Mul(n, big.NewInt(10)), big.NewInt(r.Int64N(10)))
	}
	n.Add(n.Mul(n, big.NewInt(10)), big.NewInt([]int64{0, 4, 5, 9}[r.IntN(4)]))
	return n.Mul(n.Mul(n, text.PowerOfTen(zeros)), big.NewInt(1-2*r.Int64N(2)))
}

func TestDecimalsRoundAndDivideAsFractionsDo(t *testing.T) {
	r := rand.New(rand.NewPCG(23, 24))
	floor := func(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom())) }
	trunc := func(x *big.Rat) *big.Rat { return new(big.Rat).SetInt(new(big.Int).Quo(x.Num(), x.Denom())) }
	round := func(x *big.Rat, places int) *big.Rat {
		unit, _ := new(big.Rat).SetString(fmt.Sprint("1e", -places))
		units := new(big.Rat).Quo(x, unit)
		return unit.Mul(unit, trunc(units.Add(units, big.NewRat(int64(x.Sign()), 2))))
	}
	for range 3000 {
		digits := []int{18, 38}[r.IntN(2)]
		from, to := vector.DecimalType(digits, r.IntN(digits+1)), vector.DecimalType([]int{18, 38}[r.IntN(2)], r.IntN(19))
		a, b, places := anyDecimal(r, digits), anyDecimal(r, digits), r.IntN(80)-41
		x, y := new(big.Rat).SetFrac(a, text.PowerOfTen(from.Scale)), new(big.Rat).SetFrac(b, text.PowerOfTen(from.Scale))
		column, batch := columnOf(from), &vector.Batch{Rows: 1, Columns: []*vector.Vector{vector.Of(from, vector.FromUnscaled(from, a))}}

		check := func(e Expr, want *big.Rat) {
			t.Helper()
			ticks := new(big.Rat).Mul(want, new(big.Rat).SetInt(text.PowerOfTen(e.Type().Scale)))
			out, err := NewEvaluator(e).Eval(batch)
			if fits := inRange(e.Type(), ticks.Num()); fits != (err == nil) || fits && vector.Unscaled(e.Type(), out.Value(0)).Cmp(ticks.Num()) != 0 {
				t.Fatalf("%s for %s of type %s: got %v (%v), want %s", e, x.FloatString(from.Scale), from, out, err, want.FloatString(from.Scale))
			}
		}
		check(must(Call("round", column, Literal(vector.Int32Type, vector.Value{Int: int64(places)}))), round(x, places))
		check(must(Call("floor", column)), floor(x))
		check(must(Call("ceil", column)), new(big.Rat).Neg(floor(new(big.Rat).Neg(x))))
		check(must(Call("trunc", column)), trunc(x))
		check(must(Cast(column, to)), round(x, to.Scale))
		if b.Sign() != 0 {
			whole := trunc(new(big.Rat).Quo(x, y))
			check(must(Call("%", column, Literal(from, vector.FromUnscaled(from, b)))), whole.Sub(x, whole.Mul(whole, y)))
		}
	}
}

func TestAnIntegerThatRoundsOutOfItsTypeFails(t *testing.T) {
	for _, c := range []struct {
		bits            int
		n, places, want int64 // want is 1 for a failure
	}{
		{8, 124, -1, 120}, {8, 125, -1, 1}, {8, -124, -1, -120}, {8, -125, -1, 1}, {8, 127, -3, 0}, {32, -1250, -2, -1300},
		{64, math.MaxInt64, -1, 1}, {64, math.MinInt64, -2, math.MinInt64 + 8}, {64, math.MaxInt64, -18, 9e18}, {64, math.MinInt64, -19, 1},
	} {
		column := vector.Of(&vector.Type{Kind: vector.Int, Bits: c.bits}, vector.Value{Int: c.n})
		e := must(Call("round", columnOf(column.Type), Literal(vector.Int32Type, vector.Value{Int: c.places})))
		out, err := NewEvaluator(e).Eval(&vector.Batch{Rows: 1, Columns: []*vector.Vector{column}})
		if (err != nil) != (c.want == 1) || err == nil && out.Value(0).Int != c.want {
			t.Errorf("%+v: got %v (%v)", c, out, err)
		}
	}
}

func TestFloatRemaindersAreThoseOfPackageMath(t *testing.T) {
	r := rand.New(rand.NewPCG(27, 28))
	anyFloat := func() float64 {
		return []float64{r.NormFloat64(), float64(r.IntN(20)) / 10, math.Ldexp(r.NormFloat64(), r.IntN(2200)-1100), math.Copysign(0, -1), math.NaN()}[r.IntN(9)/2]
	}
	for round := range 100_000 {
		a, b := anyFloat(), anyFloat()
		if round%2 == 0 { // next to a multiple, where the quotient may round up
			a = math.Nextafter(b*float64(r.Int64N(1<<r.IntN(56))), a)
		}
		if got, want := floatMod(a, b), math.Mod(a, b); math.Float64bits(got) != math.Float64bits(want) && !math.IsNaN(want) || math.IsNaN(got) != math.IsNaN(want) {
			t.Fatalf("%v %% %v is %v, want %v", a, b, got, want)
		}
	}
}

func TestFloatsRoundAsPackageMathRoundsThem(t *testing.T) {
	r := rand.New(rand.NewPCG(29, 30))
	floats := []float64{0, math.Inf(1), math.MaxFloat64, math.SmallestNonzeroFloat64}
	for range 10_000 {
		tie := float64(r.Int64N(1<<r.IntN(55))) + 0.5
		floats = append(floats, tie, math.Nextafter(tie, 0), math.Nextafter(tie, 2*tie), tie+0.5, r.ExpFloat64())
	}
	for _, f := range floats {
		floats = append(floats, -f)
	}
	results := make([]float64, len(floats))
	for name, round := range floatRoundings {
		roundFloats(name, results, floats)
		for i, f := range floats {
			if math.Float64bits(results[i]) != math.Float64bits(round(f)) {
				t.Fatalf("%s(%v) is %v, want %v", name, f, results[i], round(f))
			}
		}
	}
}

func TestRemaindersOfUnsignedHashes(t *testing.T) {
	r, typ := rand.New(rand.NewPCG(25, 26)), &vector.Type{Kind: vector.Uint, Bits: 64}
	for range 300 {
		a, b := r.Uint64(), r.Uint64()>>r.IntN(64)|1
		e := must(Call("%", columnOf(typ), Literal(typ, vector.Value{Wide: vector.Int128{Lo: b}})))
		got := evaluate(t, e, vector.Of(typ, vector.Value{Wide: vector.Int128{Lo: a}})).Value(0).Wide
		if got != (vector.Int128{Lo: a % b}) {
			t.Fatalf("%d %% %d is %v, want %d", a, b, got, a%b)
		}
	}
}

func TestAFunctionFailsJustWhereItIsNotDefined(t *testing.T) {
	inf := math.Inf(1)
	for name, undefined := range map[string][]float64{
		"sqrt": {-inf, -2}, "ln": {-inf, -2, 0}, "log10": {-inf, -2, 0}, "log2": {-inf, -2, 0}, "exp": nil,
		"sin": {-inf, inf}, "cos": {-inf, inf}, "tan": {-inf, inf}, "asin": {-inf, -2, inf}, "acos": {-inf, -2, inf},
	} {
		for _, x := range []float64{-inf, -2, 0, 1, inf, math.NaN()} {
			column := vector.Of(vector.Float64Type, vector.Value{Null: true}, vector.Value{Float: x})
			_, err := NewEvaluator(must(Call(name, columnOf(column.Type)))).Eval(&vector.Batch{Rows: 2, Columns: []*vector.Vector{column}})
			if (err != nil) != slices.Contains(undefined, x) {
				t.Errorf("%s of a null and %v: %v", name, x, err)
			}
		}
	}
}
