package binned

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"prunefs/scan/vector"
)

// Total is a Sum with room for any number of terms. Its zero value is empty.
type Total struct {
	bins         [binCount]vector.Int128
	top, special uint8
}

// Total returns the same sum with more room.
func (s *Sum) Total() Total {
	t := Total{top: uint8(s.top()), special: s.special()}
	for i, word := range s {
		t.bins[i] = vector.Widen(word >> tagBits)
	}
	return t
}

// Merge adds another total, which it may change.
func (t *Total) Merge(other *Total) {
	if other.top > t.top {
		*t, *other = *other, *t
	}
	for to, from := 0, int(t.top-other.top); from < binCount; to, from = to+1, from+1 {
		t.bins[to], _ = t.bins[to].Add(other.bins[from])
	}
	t.special |= other.special
}

// Value is a finished sum: an integer of 256 bits times a power of two.
type Value struct {
	magnitude [4]uint64 // the highest word first
	exponent  int
	negative  bool
	special   uint8
}

// signed takes two's complement.
func signed(upper vector.Int128, middle, low uint64, exponent int) Value {
	v := Value{magnitude: [4]uint64{uint64(upper.Hi), upper.Lo, middle, low}, exponent: exponent, negative: upper.Hi < 0}
	if v.negative {
		var borrow uint64
		for i := len(v.magnitude) - 1; i >= 0; i-- {
			v.magnitude[i], borrow = bits.Sub64(0, v.magnitude[i], borrow)
		}
	}
	return v
}

// Integer returns n as a Value.
func Integer(n vector.Int128) Value { return signed(vector.Widen(n.Hi>>63), uint64(n.Hi), n.Lo, 0) }

// Value joins the bins of a total whose terms each have so many factors.
func (t *Total) Value(factors int) (v Value) {
	var digits [binCount - 1]uint64
	upper := t.bins[0]
	for i := range digits {
		digits[i] = upper.Lo
		carry := vector.Int128{Hi: upper.Hi >> binBits, Lo: upper.Lo>>binBits | uint64(upper.Hi)<<(64-binBits)}
		upper, _ = t.bins[i+1].Add(carry)
	}
	middle, low := joinDigits(digits[2], digits[1], digits[0])
	v = signed(upper, middle, low, exponentOf(int(t.top), factors))
	v.special = t.special
	return v
}

// spareBits is what the three lower bins leave of two words.
const spareBits = 128 - 3*binBits

// joinDigits puts the low bits of three bins at the top of two words.
func joinDigits(a, b, c uint64) (middle, low uint64) {
	const mask = 1<<binBits - 1
	return a<<(64-binBits) | b&mask>>(2*binBits-64), b<<(binBits+spareBits) | c&mask<<spareBits
}

// exponentOf returns the worth of the lowest bit of those words.
func exponentOf(top, factors int) int {
	return binBits*(top-binCount+1) - spareBits + factors*leastExponent
}

// magnitude joins the bins into three words, of which the first is zero only if they all are. exponent
// is the worth of its lowest bit, and sign is all ones for a negative sum.
func (s *Sum) magnitude(factors int) (high, middle, low uint64, exponent int, sign uint64) {
	c := s[0] >> tagBits
	b := s[1]>>tagBits + c>>binBits
	a := s[2]>>tagBits + b>>binBits
	upper := s[3]>>tagBits + a>>binBits
	middle, low = joinDigits(uint64(a), uint64(b), uint64(c))
	sign = uint64(upper >> 63)
	low, borrow := bits.Sub64(low^sign, sign, 0)
	middle, borrow = bits.Sub64(middle^sign, sign, borrow)
	high, _ = bits.Sub64(uint64(upper)^sign, sign, borrow)
	exponent = exponentOf(s.top(), factors) + 128
	for high == 0 && middle|low != 0 {
		high, middle, low, exponent = middle, low, 0, exponent-64
	}
	return high, middle, low, exponent, sign
}

// isModerate reports whether words whose lowest bit has some worth are far from both ends of the floats.
func isModerate(exponent int) bool { return -800 < exponent && exponent < 800 }

// powerOfTwo is negative if the lowest bit of sign is set.
func powerOfTwo(exponent int, sign uint64) float64 {
	const bias = topExponent / 2
	return math.Float64frombits(sign<<63 | uint64(exponent+bias)<<fractionBits)
}

// Float is Total, Value and Float in one step, for a sum of floats. It is several times faster.
func (s *Sum) Float() float64 {
	high, middle, low, exponent, sign := s.magnitude(1)
	if s.special() != 0 || !isModerate(exponent) {
		total := s.Total()
		value := total.Value(1)
		return value.Float()
	}
	leading, zeros := leadingBits(high, middle, low)
	return leading * powerOfTwo(exponent-zeros, sign)
}

// Leading is Total, Value and Leading in one step.
func (s *Sum) Leading(factors int) (high, low float64) {
	if s.special() != 0 {
		return math.NaN(), math.NaN()
	}
	return leadingPair(s.magnitude(factors))
}

// leadingPair is Value.Leading for what magnitude returns.
func leadingPair(word, next, last uint64, exponent int, sign uint64) (high, low float64) {
	const digits = fractionBits + 1
	switch {
	case word == 0:
		return 0, 0
	case !isModerate(exponent):
		return math.NaN(), math.NaN()
	}
	zeros := bits.LeadingZeros64(word)
	first, second := word<<zeros|next>>(64-zeros), next<<zeros|last>>(64-zeros)
	unit := powerOfTwo(exponent+64-zeros-digits, sign)
	rest := (first<<digits | second>>(64-digits)) >> (64 - digits)
	return float64(int64(first>>(64-digits))) * unit, float64(int64(rest)) * (unit / (1 << digits))
}

// leadingBits rounds a number of which high is the first word that is not zero, next the one after,
// and rest any others combined. The result is in units of high's lowest bit, times 2^zeros.
func leadingBits(high, next, rest uint64) (leading float64, zeros int) {
	// The last of the leading 63 bits stands for all that follow, as a tie-breaker.
	zeros = bits.LeadingZeros64(high)
	word := high<<zeros | next>>(64-zeros)
	return 2 * float64(int64(word>>1|min(word&1|next<<zeros|rest, 1))), zeros
}

// Finite reports whether all the terms were.
func (v *Value) Finite() bool { return v.special == 0 }

// Float returns the float nearest to a sum of floats.
func (v *Value) Float() float64 {
	switch v.special {
	case 0:
	case sawPlusInfinity:
		return math.Inf(1)
	case sawMinusInfinity:
		return math.Inf(-1)
	default:
		return math.NaN()
	}
	a, b, c, d, exponent := v.words()
	leading, zeros := leadingBits(a, b, c|d)
	sum := math.Ldexp(leading, exponent-zeros)
	if v.negative {
		return -sum
	}
	return sum
}

// words returns the magnitude from its first word that is not zero, and the worth of that word's lowest bit.
func (v *Value) words() (a, b, c, d uint64, exponent int) {
	a, b, c, d, exponent = v.magnitude[0], v.magnitude[1], v.magnitude[2], v.magnitude[3], v.exponent+3*64
	for a == 0 && b|c|d != 0 {
		a, b, c, d, exponent = b, c, d, 0, exponent-64
	}
	return a, b, c, d, exponent
}

// Leading returns two floats that add up to the leading 106 bits of a value. They are NaN if it is
// not finite, or is near an end of their range.
func (v *Value) Leading() (high, low float64) {
	if !v.Finite() {
		return math.NaN(), math.NaN()
	}
	a, b, c, _, exponent := v.words()
	return leadingPair(a, b, c, exponent, uint64(vector.Bit(v.negative)))
}

// Big sets z to a finite value, exactly. It uses up scratch.
func (v *Value) Big(z *big.Float, scratch *big.Int) *big.Float {
	var bytes [8 * len(v.magnitude)]byte
	for i, word := range v.magnitude {
		binary.BigEndian.PutUint64(bytes[8*i:], word)
	}
	z.SetPrec(8 * uint(len(bytes))).SetInt(scratch.SetBytes(bytes[:]))
	if v.negative {
		z.Neg(z)
	}
	return z.SetMantExp(z, v.exponent)
}
