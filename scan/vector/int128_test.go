package vector

import (
	"math"
	"math/big"
	"math/rand/v2"
	"testing"
)

// anyInt128 has any length and sign, and often long runs of equal bits, which make carries and ties.
func anyInt128(r *rand.Rand) Int128 {
	n := new(big.Int)
	for range 1 + r.IntN(3) {
		part := new(big.Int).SetUint64([]uint64{1, r.Uint64() >> r.IntN(64), math.MaxUint64}[r.IntN(3)])
		n.Add(n.Neg(n), part.Lsh(part, r.UintN(128)))
	}
	wide, _ := Int128FromBig(n.Rem(n, new(big.Int).Lsh(big.NewInt(1), 127)))
	return wide
}

func TestInt128AgreesWithBigIntegers(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 128))
	for round := range 100_000 {
		a, b := anyInt128(r), anyInt128(r)
		if multiple, ok := b.Mul(Widen(r.Int64() >> r.IntN(64))); ok && round%2 == 0 { // where a quotient steps
			a, _ = multiple.Add(Widen(r.Int64N(3) - 1))
		}
		if got, want := a.Cmp(b), a.Big().Cmp(b.Big()); got != want {
			t.Fatalf("comparing %v with %v gave %d", a.Big(), b.Big(), got)
		}
		product := new(big.Int).Mul(a.Big(), b.Big())
		if got, fits := a.Mul(b); fits != (product.BitLen() < 128) || fits && got.Big().Cmp(product) != 0 {
			t.Fatalf("%v × %v = %v (fits: %v)", a.Big(), b.Big(), got.Big(), fits)
		}
		if b == (Int128{}) {
			continue
		}
		wantQuotient, wantRest := new(big.Int).QuoRem(a.Big(), b.Big(), new(big.Int))
		if quotient, rest := a.QuoRem(b); quotient.Big().Cmp(wantQuotient) != 0 || rest.Big().Cmp(wantRest) != 0 {
			t.Fatalf("%v ÷ %v = %v, and %v left", a.Big(), b.Big(), quotient.Big(), rest.Big())
		}
	}
}

func TestAQuotientIsTheNearestFloat(t *testing.T) {
	r := rand.New(rand.NewPCG(2, 128))
	for round := range 100_000 {
		a, b := anyInt128(r), anyInt128(r).Abs()
		if round%2 == 0 || b == (Int128{}) {
			b = Pow10(r.IntN(MaxWideDigits + 1))
		}
		if tie, ok := b.Mul(Widen(1<<53 | r.Int64N(1<<53) | 1)); ok && round%3 == 0 { // halfway between two floats
			a, _ = tie.Add(Widen(r.Int64N(3) - 1))
		}
		want, _ := new(big.Rat).SetFrac(a.Big(), b.Big()).Float64()
		short := b.Big().BitLen()-int(b.Big().TrailingZeroBits()) <= 64
		if got, ok := a.Over(b); ok != short || ok && math.Float64bits(got) != math.Float64bits(want) {
			t.Fatalf("%v over %v is %v (%v), want %v", a.Big(), b.Big(), got, ok, want)
		}
	}
}

func TestWholeFloatsBecomeInt128(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 128))
	for range 10_000 {
		f := math.Trunc(math.Ldexp(r.NormFloat64(), r.IntN(135)))
		want, _ := big.NewFloat(f).Int(nil)
		if got, fits := Int128FromFloat(f); fits != (want.BitLen() < 128) || fits && got.Big().Cmp(want) != 0 {
			t.Fatalf("%v became %v (fits: %v)", f, got.Big(), fits)
		}
	}
	for _, f := range []float64{math.NaN(), math.Inf(1), math.Inf(-1)} {
		if _, fits := Int128FromFloat(f); fits {
			t.Errorf("%v fits", f)
		}
	}
}
