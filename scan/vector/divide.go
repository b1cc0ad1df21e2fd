package vector

import (
	"math"
	"math/bits"
)

// FloorDiv divides by a positive number, rounding down, as times before 1970 need.
func FloorDiv(n, d int64) int64 { return n/d - int64(Bit(n%d < 0)) }

// FloorDivMod is FloorDiv with its remainder, which is never negative.
func FloorDivMod(n, d int64) (quotient, remainder int64) {
	quotient = FloorDiv(n, d)
	return quotient, n - quotient*d
}

// QuoRem returns a/b and a%b, rounding towards zero as Go does. b must not be zero.
func (a Int128) QuoRem(b Int128) (quotient, remainder Int128) {
	if a.Hi|b.Hi == 0 { // as unsigned hashes and most amounts are
		return Int128{Lo: a.Lo / b.Lo}, Int128{Lo: a.Lo % b.Lo}
	}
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
