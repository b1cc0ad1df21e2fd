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
func (t *Total) Value(factors int) Value {
	var digits [binCount - 1]uint64
	upper := t.bins[0]
	for i := range digits {
		digits[i] = upper.Lo & (1<<binBits - 1)
		carry := vector.Int128{Hi: upper.Hi >> binBits, Lo: upper.Lo>>binBits | uint64(upper.Hi)<<(64-binBits)}
		upper, _ = t.bins[i+1].Add(carry)
	}
	const spare = 128 - 3*binBits // the digits lie at the top of the two lower words
	middle, low := digits[2]<<(64-binBits)|digits[1]>>(2*binBits-64), digits[1]<<(binBits+spare)|digits[0]<<spare
	v := signed(upper, middle, low, binBits*(int(t.top)-binCount+1)-spare+factors*leastExponent)
	v.special = t.special
	return v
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
	var words [len(v.magnitude) + 1]uint64
	copy(words[:], v.magnitude[:])
	for i, word := range v.magnitude {
		if word == 0 {
			continue
		}
		// The last of the leading 64 bits stands for all that follow, as a tie-breaker.
		zeros := bits.LeadingZeros64(word)
		leading, rest := word<<zeros|words[i+1]>>(64-zeros), words[i+1]<<zeros
		for _, lower := range words[i+2:] {
			rest |= lower
		}
		sum := math.Ldexp(float64(leading|min(rest, 1)), v.exponent+64*(len(v.magnitude)-1-i)-zeros)
		if v.negative {
			return -sum
		}
		return sum
	}
	return 0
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
