package aggregate

import (
	"math"
	"math/bits"

	"prunefs/scan/vector"
)

// floatSum adds floats so that their order makes no difference.
type floatSum struct{ states[binnedSum] }

// binnedSum cuts the whole range of floats into bins of 64 bits, at fixed places. A
// float falls into two of them, and each bin adds its pieces as integers, with no
// carry to its neighbour. Only the top three bins are kept, so which pieces are lost
// depends on the largest term and never on when it came. Every bit within 2^-116 of
// that term counts, and the result is rounded once.
type binnedSum struct {
	bins    [3]vector.Int128 // from the top down
	top     int32            // the lowest bit of bin n is worth 2^(64n-1074)
	special uint32
}

const (
	sawNaN = 1 << iota
	sawPlusInfinity
	sawMinusInfinity
)

const (
	fractionBits  = 52
	topExponent   = 0x7FF
	leastExponent = -1074
)

func (s *binnedSum) add(f float64) {
	raw := math.Float64bits(f)
	sign, exponent, digits := uint64(int64(raw)>>63), raw>>fractionBits&topExponent, raw&(1<<fractionBits-1)
	switch {
	case raw<<1 == 0:
		return
	case exponent == topExponent && digits != 0:
		s.special |= sawNaN
		return
	case exponent == topExponent:
		s.special |= sawPlusInfinity << (sign & 1)
		return
	case exponent > 0:
		exponent, digits = exponent-1, digits|1<<fractionBits
	}
	upperBin, shift := int32(exponent/64)+1, exponent%64
	if upperBin > s.top {
		s.raise(upperBin)
	}
	depth := uint(s.top - upperBin)
	if depth < uint(len(s.bins)) {
		addSigned(&s.bins[depth], digits>>1>>(63-shift), sign)
	}
	if depth+1 < uint(len(s.bins)) {
		addSigned(&s.bins[depth+1], digits<<shift, sign)
	}
}

// addSigned adds piece, or subtracts it if sign is all ones.
func addSigned(bin *vector.Int128, piece, sign uint64) {
	lo, carry := bits.Add64(bin.Lo, piece^sign, sign&1)
	hi, _ := bits.Add64(uint64(bin.Hi), sign, carry)
	bin.Lo, bin.Hi = lo, int64(hi)
}

func (s *binnedSum) raise(top int32) {
	var raised [3]vector.Int128
	copy(raised[min(int(top-s.top), len(raised)):], s.bins[:])
	s.bins, s.top = raised, top
}

func (s *binnedSum) merge(other *binnedSum) {
	top := max(s.top, other.top)
	s.raise(top)
	other.raise(top)
	for i := range s.bins {
		s.bins[i], _ = s.bins[i].Add(other.bins[i])
	}
	s.special |= other.special
}

func (s *binnedSum) value() float64 {
	switch s.special {
	case 0:
	case sawPlusInfinity:
		return math.Inf(1)
	case sawMinusInfinity:
		return math.Inf(-1)
	default:
		return math.NaN()
	}
	words, sign := carried(s.bins), 1.0
	if int64(words[0]) < 0 {
		words, sign = carried([3]vector.Int128{s.bins[0].Neg(), s.bins[1].Neg(), s.bins[2].Neg()}), -1
	}
	for i, word := range words[:4] {
		if word == 0 {
			continue
		}
		// The last of the leading 64 bits stands for all that follow, as a tie-breaker.
		zeros := bits.LeadingZeros64(word)
		leading, rest := word<<zeros|words[i+1]>>(64-zeros), words[i+1]<<zeros
		for _, lower := range words[i+2:] {
			rest |= lower
		}
		return sign * math.Ldexp(float64(leading|min(rest, 1)), 64*(int(s.top)+1-i)-zeros+leastExponent)
	}
	return 0
}

// carried joins the bins into one number of four words, the highest first, and a zero.
func carried(bins [3]vector.Int128) [5]uint64 {
	middle, _ := bins[1].Add(vector.Widen(bins[2].Hi))
	upper, _ := bins[0].Add(vector.Widen(middle.Hi))
	return [5]uint64{uint64(upper.Hi), upper.Lo, middle.Lo, bins[2].Lo}
}

func (s *floatSum) addAll(group int32, v *vector.Vector) {
	sum := &s.of[group]
	for _, f := range v.Flat(&s.flat).Floats {
		sum.add(f)
	}
}

func (s *floatSum) addEach(groups []int32, v *vector.Vector) {
	for i, f := range v.Flat(&s.flat).Floats {
		s.of[groups[i]].add(f)
	}
}

func (s *floatSum) merge(groups, rows []int32, columns []*vector.Vector) []*vector.Vector {
	return s.mergeBy(groups, rows, columns, (*binnedSum).merge)
}
