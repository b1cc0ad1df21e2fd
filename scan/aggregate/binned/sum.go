// Package binned adds floats, or products of two floats, so that their order makes no difference.
//
// It cuts the whole range of numbers into bins of 40 bits, at fixed places. A term falls into a
// few of them, and each bin adds its pieces as integers, with no carry to its neighbour. Only the
// top four bins are kept, so which pieces are lost depends on the largest term and never on when
// it came. Every bit within 2^-120 of that term counts, and the result is rounded once.
//
// The assembly cuts four terms at a time. The four bins fill one AVX2 register, so it then adds a
// term to them all at once.
package binned

import (
	"math"
	"math/bits"
)

const (
	binCount = 4
	binBits  = 40
	tagBits  = 8

	fractionBits  = 52
	topExponent   = 0x7FF
	leastExponent = -1074
)

// The bits that say which terms were not finite.
const (
	sawPlusInfinity = 1 << iota
	sawMinusInfinity
	sawNaN
)

// Sum is a sum in 32 bytes, which has room for many thousand terms. Its zero value is empty.
//
// Each word is a bin, the lowest first, above a tag. The first tag is the number of the top bin:
// the lowest bit of bin n is worth 2^(40n) times the least float, or its square. The second
// tag has the terms that were not finite.
type Sum [binCount]int64

const tagMask = 1<<tagBits - 1

func (s *Sum) top() int       { return int(s[0] & tagMask) }
func (s *Sum) special() uint8 { return uint8(s[1]) }

// Full reports whether the sum must be moved into a Total before it takes any more.
func (s *Sum) Full() bool {
	return (s[0]^s[0]<<1)|(s[1]^s[1]<<1)|(s[2]^s[2]<<1)|(s[3]^s[3]<<1) < 0
}

// raise makes a higher bin the top one, and drops those that fall too far below it.
func (s *Sum) raise(top int) {
	raised := Sum{int64(top), int64(s.special())}
	for to, from := 0, top-s.top(); from < binCount; to, from = to+1, from+1 {
		raised[to] |= s[from] &^ tagMask
	}
	*s = raised
}

// Merge adds another sum, which it may change. Neither is Full.
func (s *Sum) Merge(other *Sum) {
	if *s == (Sum{}) { // as it is for most groups, when keys hardly repeat
		*s = *other
		return
	}
	if other.top() > s.top() {
		s.raise(other.top())
	} else if other.top() < s.top() {
		other.raise(s.top())
	}
	s[0], s[1] = s[0]+other[0]&^tagMask, s[1]+other[1]&^tagMask|other[1]&tagMask
	s[2], s[3] = s[2]+other[2], s[3]+other[3]
}

// split returns the magnitude of a finite float as digits × 2^(exponent+leastExponent).
func split(raw uint64) (digits uint64, exponent int) {
	biased := raw >> fractionBits & topExponent
	normal := min(biased, 1)
	return raw&(1<<fractionBits-1) | normal<<fractionBits, int(biased - normal)
}

func isFinite(raw uint64) bool { return raw>>fractionBits&topExponent != topExponent }

// The highest bit that the digits of a float, and of a product, can have.
const (
	floatLead   = fractionBits
	productLead = 2*fractionBits + 1
)

func (s *Sum) add(x float64) {
	switch raw := math.Float64bits(x); {
	case isFinite(raw):
		digits, exponent := split(raw)
		s.addDigits(0, digits, exponent, floatLead, int64(raw)>>63)
	case math.IsNaN(x):
		s[1] |= sawNaN
	default:
		s[1] |= sawPlusInfinity << (raw >> 63)
	}
}

func (s *Sum) addProduct(x, y float64) {
	rawX, rawY := math.Float64bits(x), math.Float64bits(y)
	if !isFinite(rawX) || !isFinite(rawY) {
		s[1] |= sawNaN
		return
	}
	digitsX, exponentX := split(rawX)
	digitsY, exponentY := split(rawY)
	high, low := bits.Mul64(digitsX, digitsY)
	exponent := exponentX + exponentY
	if high|low == 0 { // which is not a large term, however large its other factor
		exponent = 0
	}
	s.addDigits(high, low, exponent, productLead, int64(rawX^rawY)>>63)
}

// addDigits adds a 128-bit number times 2^exponent, or subtracts it if sign is all ones.
func (s *Sum) addDigits(high, low uint64, exponent, lead int, sign int64) {
	if top := (exponent + lead) / binBits; top > s.top() {
		s.raise(top)
	}
	shift := exponent - binBits*(s.top()-binCount+1) + tagBits
	for i := range s { // a negative shift, taken as unsigned, gives zero
		word := low<<uint(shift) | low>>uint(-shift) | high<<uint(shift+64) | high>>uint(-shift-64)
		s[i] += int64(word&((1<<binBits-1)<<tagBits)) ^ sign - sign
		shift -= binBits
	}
}
