package vector

import (
	"math"
	"math/big"
	"math/bits"
)

// Int128 is a signed 128-bit integer in two's complement.
type Int128 struct {
	Lo uint64
	Hi int64
}

// Widen returns n as an Int128.
func Widen(n int64) Int128 { return Int128{Lo: uint64(n), Hi: n >> 63} }

// Int64 returns a as an int64, and whether it fits.
func (a Int128) Int64() (int64, bool) { return int64(a.Lo), a.Hi == int64(a.Lo)>>63 }

// LowWords sets dst to the low half of each number, and reports whether they all fit an int64.
func LowWords(dst []int64, wides []Int128) (fit bool) {
	dst, excess := dst[:len(wides)], int64(0)
	for i, wide := range wides {
		dst[i] = int64(wide.Lo)
		excess |= wide.Hi ^ int64(wide.Lo)>>63
	}
	return excess == 0
}

// Cmp returns -1, 0 or 1 as a is below, equal to or above b.
func (a Int128) Cmp(b Int128) int { return b.less(a) - a.less(b) }

// less returns 1 if a is below b, and else 0, with no branch to mispredict.
func (a Int128) less(b Int128) int {
	const signBit = 1 << 63
	_, borrow := bits.Sub64(a.Lo, b.Lo, 0)
	_, borrow = bits.Sub64(uint64(a.Hi)^signBit, uint64(b.Hi)^signBit, borrow)
	return int(borrow)
}

// Neg returns -a.
func (a Int128) Neg() Int128 {
	lo, borrow := bits.Sub64(0, a.Lo, 0)
	return Int128{Lo: lo, Hi: -a.Hi - int64(borrow)}
}

// Abs returns the magnitude of a.
func (a Int128) Abs() Int128 { return a.withSign(a.Hi) }

// withSign negates a if sign is negative, with no branch to mispredict.
func (a Int128) withSign(sign int64) Int128 {
	mask := sign >> 63
	lo, borrow := bits.Sub64(a.Lo^uint64(mask), uint64(mask), 0)
	return Int128{Lo: lo, Hi: a.Hi ^ mask - mask - int64(borrow)}
}

// Add returns a+b, and whether it fits.
func (a Int128) Add(b Int128) (Int128, bool) {
	lo, carry := bits.Add64(a.Lo, b.Lo, 0)
	hi := a.Hi + b.Hi + int64(carry)
	return Int128{Lo: lo, Hi: hi}, (a.Hi^hi)&(b.Hi^hi) >= 0
}

// Mul returns a*b, and whether it fits.
func (a Int128) Mul(b Int128) (Int128, bool) {
	sign := a.Hi ^ b.Hi
	a, b = a.Abs(), b.Abs()
	if a.Hi != 0 {
		a, b = b, a
	}
	hi, lo := bits.Mul64(a.Lo, b.Lo)
	excess, cross := bits.Mul64(a.Lo, uint64(b.Hi))
	hi, carry := bits.Add64(hi, cross, 0)
	return Int128{Lo: lo, Hi: int64(hi)}.withSign(sign), a.Hi == 0 && excess == 0 && carry == 0 && hi <= math.MaxInt64
}

// Int128FromFloat returns a whole number as an Int128, and whether it fits.
func Int128FromFloat(f float64) (Int128, bool) {
	size := math.Abs(f)
	hi := math.Floor(size / (1 << 64))
	return Int128{Lo: uint64(size - hi*(1<<64)), Hi: int64(hi)}.withSign(int64(math.Float64bits(f))), size < 1<<127
}

// Big returns a as a big.Int.
func (a Int128) Big() *big.Int {
	n := big.NewInt(a.Hi)
	return n.Lsh(n, 64).Add(n, new(big.Int).SetUint64(a.Lo))
}

// Int128FromBig returns n as an Int128, and whether it fits.
func Int128FromBig(n *big.Int) (Int128, bool) {
	hi := new(big.Int).Rsh(n, 64)
	lo := new(big.Int).And(n, new(big.Int).SetUint64(math.MaxUint64))
	return Int128{Lo: lo.Uint64(), Hi: hi.Int64()}, hi.IsInt64()
}

// Pow10 returns 10 to the power n, for n from 0 to 38.
func Pow10(n int) Int128 { return powersOfTen[n] }

var powersOfTen = func() (powers [MaxWideDigits + 1]Int128) {
	powers[0] = Widen(1)
	for i := 1; i < len(powers); i++ {
		powers[i], _ = powers[i-1].Mul(Widen(10))
	}
	return powers
}()
