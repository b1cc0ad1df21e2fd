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

// QuoRem returns a/b and a%b, rounding towards zero as Go does. b must not be zero.
func (a Int128) QuoRem(b Int128) (quotient, remainder Int128) {
	n, d := a.Abs(), b.Abs()
	if d.Hi == 0 {
		rest := uint64(n.Hi)
		if rest >= d.Lo {
			quotient.Hi, rest = int64(rest/d.Lo), rest%d.Lo
		}
		quotient.Lo, remainder.Lo = bits.Div64(rest, n.Lo, d.Lo)
	} else {
		quotient.Lo, remainder = n.overLarge(d)
	}
	return quotient.withSign(a.Hi ^ b.Hi), remainder.withSign(a.Hi)
}

// overLarge divides one magnitude by another of more than 64 bits. Dividing by the first 64 gives
// the quotient or one more, so it starts from one less than that, and may have to add one.
func (a Int128) overLarge(d Int128) (quotient uint64, remainder Int128) {
	leading, dropped := d.leadingBits()
	quotient, _ = bits.Div64(uint64(a.Hi)>>1, uint64(a.Hi)<<63|a.Lo>>1, leading)
	quotient = max(quotient>>(dropped-1), 1) - 1
	hi, lo := bits.Mul64(quotient, d.Lo)
	remainder, _ = a.Add(Int128{Lo: lo, Hi: int64(hi + quotient*uint64(d.Hi))}.Neg())
	if less, _ := remainder.Add(d.Neg()); less.Hi >= 0 {
		return quotient + 1, less
	}
	return quotient, remainder
}

// leadingBits returns the 64 bits of a magnitude from its highest one on, and how many come after
// those. That number is negative if it has fewer, and zeros fill their places.
func (a Int128) leadingBits() (leading uint64, dropped int) {
	if a.Hi == 0 {
		zeros := bits.LeadingZeros64(a.Lo)
		return a.Lo << zeros, -zeros
	}
	dropped = bits.Len64(uint64(a.Hi))
	return uint64(a.Hi)<<(64-dropped) | a.Lo>>dropped, dropped
}

// Over returns the float nearest to a/b, for a positive b. It reports false if b has more than
// 64 bits from its highest one to its lowest, as the powers of ten have from 10^28 on.
func (a Int128) Over(b Int128) (float64, bool) {
	n := a.Abs()
	if (n.Lo|b.Lo)>>53|uint64(n.Hi|b.Hi) == 0 { // both are floats, so one division rounds correctly
		return float64(int64(a.Lo)) / float64(int64(b.Lo)), true
	}
	high, exponent := n.leadingBits()
	divisor, dropped := b.leadingBits()
	if b.lowBits(dropped) != 0 {
		return 0, false
	}
	// The quotient has at least 62 bits, so setting its last for whatever is lost breaks a false tie.
	low := n.lowBits(exponent)
	quotient, rest := bits.Div64(high>>2, high<<62|low>>2, divisor)
	rounded := float64(int64(quotient | min(rest|low&3, 1)))
	const bias, signBit = 1023, 1 << 63
	return rounded * math.Float64frombits(uint64(exponent-dropped-62+bias)<<52|uint64(a.Hi)&signBit), true
}

// lowBits returns the bits that leadingBits dropped, at the top of a word.
func (a Int128) lowBits(dropped int) uint64 { return a.Lo << (64 - dropped) }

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
