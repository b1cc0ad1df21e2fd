package aggregate

import (
	"encoding/binary"
	"math"
	"math/big"
	"math/bits"

	"prunefs/scan/vector"
)

// binnedSum adds floats, or products of two floats, so that their order makes no difference.
//
// It cuts the whole range of numbers into bins of 64 bits, at fixed places. A float falls into
// two of them and a product into three, and each bin adds its pieces as integers, with no carry
// to its neighbour. Only the top three bins are kept, so which pieces are lost depends on the
// largest term and never on when it came. Every bit within 2^-116 of that term counts (2^-104
// for products), and the result is rounded once.
//
// A bin is a word and a count of carries out of it. With int16 counts the sum takes 32 bytes.
type binnedSum[Carries int16 | int64] struct {
	words   [binCount]uint64 // from the top down
	carries [binCount]Carries
	top     uint8 // the lowest bit of bin n is worth 2^(64n) times the least float, or its square
	special uint8
}

type (
	smallSum = binnedSum[int16]
	largeSum = binnedSum[int64]
)

const binCount = 3

// The bits of binnedSum.special.
const (
	sawPlusInfinity = 1 << iota
	sawMinusInfinity
	sawNaN
)

const (
	fractionBits  = 52
	topExponent   = 0x7FF
	leastExponent = -1074
)

// split returns the magnitude of a finite float as digits × 2^(exponent+leastExponent).
func split(raw uint64) (digits, exponent uint64) {
	biased := raw >> fractionBits & topExponent
	normal := min(biased, 1)
	return raw&(1<<fractionBits-1) | normal<<fractionBits, biased - normal
}

// splitNormal is split for a normal float. Any other gets an exponent of topExponent-1 or more.
func splitNormal(raw uint64) (digits, exponent uint64) {
	return raw&(1<<fractionBits-1) | 1<<fractionBits, raw>>fractionBits&topExponent - 1
}

func isFinite(raw uint64) bool { return raw>>fractionBits&topExponent != topExponent }

func (s *binnedSum[C]) add(f float64) {
	raw := math.Float64bits(f)
	sign := uint64(int64(raw) >> 63)
	switch {
	case raw<<1 == 0:
		return
	case !isFinite(raw) && math.IsNaN(f):
		s.special |= sawNaN
		return
	case !isFinite(raw):
		s.special |= sawPlusInfinity << (sign & 1)
		return
	}
	digits, exponent := split(raw)
	upperBin, shift := uint8(exponent/64)+1, exponent%64
	if upperBin > s.top {
		s.raise(upperBin)
	}
	depth := uint(s.top - upperBin)
	s.addPiece(depth, digits>>1>>(63-shift), sign)
	s.addPiece(depth+1, digits<<shift, sign)
}

func (s *binnedSum[C]) addProduct(x, y float64) {
	rawX, rawY := math.Float64bits(x), math.Float64bits(y)
	if !isFinite(rawX) || !isFinite(rawY) {
		s.special |= sawNaN
		return
	}
	digitsX, exponentX := split(rawX)
	digitsY, exponentY := split(rawY)
	high, low := bits.Mul64(digitsX, digitsY)
	if high|low == 0 {
		return
	}
	sign, exponent := uint64(int64(rawX^rawY)>>63), exponentX+exponentY
	upperBin, shift := uint8(exponent/64)+2, exponent%64
	if upperBin > s.top {
		s.raise(upperBin)
	}
	depth := uint(s.top - upperBin)
	s.addPiece(depth, high>>1>>(63-shift), sign)
	s.addPiece(depth+1, high<<shift|low>>1>>(63-shift), sign)
	s.addPiece(depth+2, low<<shift, sign)
}

// addFloats adds each float to the sum of its group. It spells out the usual case of add, a normal
// number whose pieces are both kept, with no branch that depends on the number.
func addFloats(sums stateArray[smallSum], groups []int32, xs []float64) {
	for i, x := range xs[:len(groups)] {
		s, raw := sums.at(groups[i]), math.Float64bits(x)
		digits, exponent := splitNormal(raw)
		depth := uint64(s.top) - (exponent/64 + 1)
		if depth > 1 || exponent >= topExponent-1 {
			s.add(x)
			continue
		}
		shift, sign := exponent%64, uint64(int64(raw)>>63)
		a, b, c := lowered(depth, digits>>1>>(63-shift), digits<<shift, 0)
		s.addPiece(0, a, sign)
		s.addPiece(1, b, sign)
		s.addPiece(2, c, sign)
	}
}

// addProducts is to addProduct as addFloats is to add.
func addProducts(sums stateArray[smallSum], groups []int32, xs, ys []float64) {
	xs, ys = xs[:len(groups)], ys[:len(groups)]
	for i, group := range groups {
		s, rawX, rawY := sums.at(group), math.Float64bits(xs[i]), math.Float64bits(ys[i])
		digitsX, exponentX := splitNormal(rawX)
		digitsY, exponentY := splitNormal(rawY)
		exponent := exponentX + exponentY
		depth := uint64(s.top) - (exponent/64 + 2)
		if depth > 1 || exponentX >= topExponent-1 || exponentY >= topExponent-1 {
			s.addProduct(xs[i], ys[i])
			continue
		}
		high, low := bits.Mul64(digitsX, digitsY)
		shift, sign := exponent%64, uint64(int64(rawX^rawY)>>63)
		a, b, c := lowered(depth, high>>1>>(63-shift), high<<shift|low>>1>>(63-shift), low<<shift)
		s.addPiece(0, a, sign)
		s.addPiece(1, b, sign)
		s.addPiece(2, c, sign)
	}
}

// addSquares is addProducts for a float and itself, which takes half the work.
func addSquares(sums stateArray[smallSum], groups []int32, xs []float64) {
	for i, x := range xs[:len(groups)] {
		s := sums.at(groups[i])
		digits, exponent := splitNormal(math.Float64bits(x))
		depth := uint64(s.top) - (exponent/32 + 2)
		if depth > 1 || exponent >= topExponent-1 {
			s.addProduct(x, x)
			continue
		}
		high, low := bits.Mul64(digits, digits)
		shift := 2 * exponent % 64
		a, b, c := lowered(depth, high>>1>>(63-shift), high<<shift|low>>1>>(63-shift), low<<shift)
		s.addPiece(0, a, 0)
		s.addPiece(1, b, 0)
		s.addPiece(2, c, 0)
	}
}

// lowered returns what each bin gets of three pieces that start at a depth of 0 or 1. Adding to
// fixed places lets the processor overlap one row with the next.
func lowered(depth, high, middle, low uint64) (a, b, c uint64) {
	if depth == 1 {
		high, middle, low = 0, high, middle
	}
	return high, middle, low
}

// addPiece adds to the bin so far below the top, or subtracts if sign is all ones.
func (s *binnedSum[C]) addPiece(depth uint, piece, sign uint64) {
	if depth < binCount {
		word, carry := bits.Add64(s.words[depth], piece^sign, sign&1)
		s.words[depth] = word
		s.carries[depth] += C(carry + sign)
	}
}

// raise makes a higher bin the top one, and drops those that fall too far below it.
func (s *binnedSum[C]) raise(top uint8) {
	words, carries := &s.words, &s.carries
	switch top - s.top {
	case 0:
	case 1:
		*words, *carries = [binCount]uint64{0, words[0], words[1]}, [binCount]C{0, carries[0], carries[1]}
	case 2:
		*words, *carries = [binCount]uint64{2: words[0]}, [binCount]C{2: carries[0]}
	default:
		*words, *carries = [binCount]uint64{}, [binCount]C{}
	}
	s.top = top
}

// merge adds another sum, which it may change.
func (s *binnedSum[C]) merge(other *binnedSum[C]) {
	if other.top > s.top {
		s.raise(other.top)
	} else if other.top < s.top {
		other.raise(s.top)
	}
	for i := range s.words {
		word, carry := bits.Add64(s.words[i], other.words[i], 0)
		s.words[i] = word
		s.carries[i] += other.carries[i] + C(carry)
	}
	s.special |= other.special
}

// nearlyFull reports whether a count of carries is so large that it might overflow an int16 after
// a batch of terms, or after taking in another sum that has had one.
func (s *binnedSum[C]) nearlyFull() bool {
	const limit = 1 << 13
	return ((s.carries[0]+limit)|(s.carries[1]+limit)|(s.carries[2]+limit))&^(2*limit-1) != 0
}

// convertSum changes the size of a sum's counts, which must fit.
func convertSum[To, From int16 | int64](s *binnedSum[From]) binnedSum[To] {
	carries := [binCount]To{To(s.carries[0]), To(s.carries[1]), To(s.carries[2])}
	return binnedSum[To]{words: s.words, carries: carries, top: s.top, special: s.special}
}

// binnedInteger returns the sum that floats, or products of so many factors, have if they add up to n.
func binnedInteger(n vector.Int128, factors int) largeSum {
	bin, shift := -factors*leastExponent/64, -factors*leastExponent%64 // the place of the ones
	return largeSum{
		words:   [binCount]uint64{uint64(n.Hi >> (64 - shift)), uint64(n.Hi)<<shift | n.Lo>>(64-shift), n.Lo << shift},
		carries: [binCount]int64{n.Hi >> 63},
		top:     uint8(bin + binCount - 1),
	}
}

// magnitude joins the bins into one number of four words, the highest first, and a zero.
func (s *binnedSum[C]) magnitude() (words [5]uint64, negative bool) {
	middle, _ := vector.Int128{Lo: s.words[1], Hi: int64(s.carries[1])}.Add(vector.Widen(int64(s.carries[2])))
	upper, _ := vector.Int128{Lo: s.words[0], Hi: int64(s.carries[0])}.Add(vector.Widen(middle.Hi))
	words = [5]uint64{uint64(upper.Hi), upper.Lo, middle.Lo, s.words[2]}
	if upper.Hi < 0 {
		var borrow uint64
		for i := 3; i >= 0; i-- {
			words[i], borrow = bits.Sub64(0, words[i], borrow)
		}
	}
	return words, upper.Hi < 0
}

// rounded returns the float nearest to a sum of floats.
func (s *binnedSum[C]) rounded() float64 {
	switch s.special {
	case 0:
	case sawPlusInfinity:
		return math.Inf(1)
	case sawMinusInfinity:
		return math.Inf(-1)
	default:
		return math.NaN()
	}
	words, negative := s.magnitude()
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
		sum := math.Ldexp(float64(leading|min(rest, 1)), 64*(int(s.top)+1-i)-zeros+leastExponent)
		if negative {
			return -sum
		}
		return sum
	}
	return 0
}

// exact sets z to a finite sum whose terms each have so many factors. It uses up scratch.
func (s *binnedSum[C]) exact(z *big.Float, factors int, scratch *big.Int) *big.Float {
	words, negative := s.magnitude()
	var bytes [32]byte
	for i, word := range words[:4] {
		binary.BigEndian.PutUint64(bytes[8*i:], word)
	}
	z.SetPrec(8 * uint(len(bytes))).SetInt(scratch.SetBytes(bytes[:]))
	if negative {
		z.Neg(z)
	}
	return z.SetMantExp(z, 64*(int(s.top)-2)+factors*leastExponent)
}
