package aggregate

import (
	"math"
	"math/big"
	"math/bits"

	"prunefs/scan/aggregate/binned"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// exactSum adds integers and decimals, or with two arguments products that fit an int64.
// Null rows hold zero, so they need no test.
//
// A group's total is its two states together. Most groups need only the small one.
type exactSum struct {
	small states[int64]
	large states[int192]

	flat, flatSecond, products vector.Vector

	dict        *vector.Vector // the last that areSmall was asked about
	dictIsSmall bool
}

func (s *exactSum) Resize(groups int) {
	s.small.Resize(groups)
	s.large.Resize(groups)
}

func (s *exactSum) placeIn(rows *stateRows) { s.small.placeIn(rows) }

func (s *exactSum) Size() int64 { return s.small.Size() + s.large.Size() }

func (s *exactSum) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	return s.large.Export(s.small.Export(columns, groups), groups)
}

func (s *exactSum) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	s.addInts(groups, columns[0].Ints)
	return s.large.mergeBy(groups, columns[1:], func(into, from *int192) { *into = into.plus(*from) })
}

func (s *exactSum) total(group int) int192 { return s.large.at(group).plus(fromInt(s.small.at(group))) }

func (s *exactSum) exact(group, _ int) binned.Value {
	sum, _ := s.total(group).wide() // a moment's fits, being fewer than 2^63 terms of 63 bits
	return binned.Integer(sum)
}

func (s *exactSum) estimate(group, factors int) estimate {
	if n := s.small.at(group); !s.large.used() && -1<<floatBits < n && n < 1<<floatBits {
		return estimate{high: float64(n)}
	}
	value := s.exact(group, factors)
	return estimateOf(value.Leading())
}

// smallTotals returns the totals of some groups that have no large state, as wide decimals.
func (s *exactSum) smallTotals(t *vector.Type, groups span, counts []int64) *vector.Vector {
	v, totals := nullWhereEmpty(t, groups, counts), s.small.all()
	for i := range v.Wides {
		v.Wides[i] = vector.Widen(*totals.at(int32(groups.from + i)))
	}
	return v
}

func (s *exactSum) addLarge(group int32, n int192) {
	sum := s.large.all().at(group)
	*sum = sum.plus(n)
}

func (s *exactSum) addInts(groups []int32, values []int64) {
	sums := s.small.prefetched(groups)
	for i := addWhileSmall(sums, groups, values); i < len(values); i += 1 + addWhileSmall(sums, groups[i+1:], values[i+1:]) {
		small := sums.at(groups[i]) // which is emptied, or it might overflow again at every row
		s.addLarge(groups[i], fromInt(*small).plus(fromInt(values[i])))
		*small = 0
	}
}

// addWhileSmall returns how many values it added before one that would overflow. Having no call in
// it, its loop keeps everything in registers.
//
//go:noinline
func addWhileSmall(sums stateArray[int64], groups []int32, values []int64) int {
	groups = groups[:len(values)]
	for i, n := range values {
		sum := sums.at(groups[i])
		next := *sum + n
		if (next^*sum)&(next^n) < 0 {
			return i
		}
		*sum = next
	}
	return len(values)
}

// terms returns the first argument, or its products with the second.
func (s *exactSum) terms(in arguments) *vector.Vector {
	if in.second == nil {
		return in.first
	}
	xs := in.first.Flat(&s.flat).Ints[:in.rows]
	ys := xs
	if in.second != in.first {
		ys = in.second.Flat(&s.flatSecond).Ints[:len(xs)]
	}
	products := s.products.Reset(vector.Int64Type, in.rows).Ints[:len(xs)]
	for i, x := range xs {
		products[i] = x * ys[i]
	}
	return &s.products
}

func (s *exactSum) addEach(groups []int32, in arguments) {
	v := s.terms(in).Flat(&s.flat)
	if v.Type.Storage() == vector.Ints {
		s.addInts(groups, v.Ints)
		return
	}
	sums := s.large.prefetched(groups)
	for i, n := range v.Wides[:len(groups)] {
		sum := sums.at(groups[i])
		*sum = sum.plus(fromWide(n))
	}
}

func (s *exactSum) addAll(group int32, in arguments) {
	var sum int192
	switch v := s.terms(in); {
	case v.Type.Storage() == vector.Wides:
		for _, n := range v.Flat(&s.flat).Wides {
			sum = sum.plus(fromWide(n))
		}
	case v.Dict != nil && s.areSmall(v.Dict):
		sum = fromInt(sumCoded(v.Dict.Ints, v.Codes))
	default:
		sum = sumInts(v.Flat(&s.flat).Ints)
	}
	if small := int64(sum.lo); fromInt(small) == sum {
		s.addInts([]int32{group}, []int64{small})
	} else {
		s.addLarge(group, sum)
	}
}

// areSmall reports whether no batch of a dictionary's entries can add up to more than an int64 holds.
func (s *exactSum) areSmall(dict *vector.Vector) bool {
	if dict != s.dict {
		low, high := simd.Range(dict.Ints)
		s.dict, s.dictIsSmall = dict, math.MinInt32 <= low && high <= math.MaxInt32
	}
	return s.dictIsSmall
}

// int192 is wide enough that no sum overflows on the way: whether one is too large
// is judged at the end, and so cannot depend on the order of its terms.
type int192 struct{ lo, mid, hi uint64 }

func (a int192) plus(b int192) int192 {
	lo, carry := bits.Add64(a.lo, b.lo, 0)
	mid, carry := bits.Add64(a.mid, b.mid, carry)
	hi, _ := bits.Add64(a.hi, b.hi, carry)
	return int192{lo, mid, hi}
}

func fromInt(n int64) int192 { return int192{uint64(n), uint64(n >> 63), uint64(n >> 63)} }

func fromWide(n vector.Int128) int192 { return int192{n.Lo, uint64(n.Hi), uint64(n.Hi >> 63)} }

// wide returns a as an Int128, and whether it fits.
func (a int192) wide() (vector.Int128, bool) {
	n := vector.Int128{Lo: a.lo, Hi: int64(a.mid)}
	return n, fromWide(n) == a
}

// sumInts needs no carries: it lets the sum wrap, and adds the high halves as well,
// which cannot overflow in a batch and so tell how often it did.
func sumInts(values []int64) int192 {
	var wrapped, high int64
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d := values[0], values[1], values[2], values[3]
		wrapped, high = wrapped+(a+b+c+d), high+(a>>32+b>>32+c>>32+d>>32)
	}
	for _, n := range values {
		wrapped, high = wrapped+n, high+n>>32
	}
	return fromWide(vector.Int128{Lo: uint64(high << 32), Hi: high >> 32}).plus(fromInt(wrapped - high<<32))
}

func sumCoded(dict []int64, codes []int32) (sum int64) {
	i := 0
	for ; i < len(codes)-3; i += 4 {
		sum += dict[codes[i]] + dict[codes[i+1]] + dict[codes[i+2]] + dict[codes[i+3]]
	}
	for _, code := range codes[i:] {
		sum += dict[code]
	}
	return sum
}

// as returns the sum as a value of type t, and whether it fits.
func (a int192) as(t *vector.Type) (vector.Value, bool) {
	wide, ok := a.wide()
	if t.Storage() == vector.Ints {
		n, fits := wide.Int64()
		return vector.Value{Int: n}, ok && fits
	}
	limit := vector.Pow10(t.Precision)
	return vector.Value{Wide: wide}, ok && wide.Cmp(limit) < 0 && wide.Cmp(limit.Neg()) > 0
}

// mean returns the float nearest to the mean of count decimals that add up to a.
func (a int192) mean(count int64, scale int) float64 {
	divisor, ok := vector.Pow10(scale).Mul(vector.Widen(count))
	if sum, fits := a.wide(); ok && fits {
		if mean, ok := sum.Over(divisor); ok {
			return mean
		}
	}
	sum := vector.Int128{Lo: a.mid, Hi: int64(a.hi)}.Big()
	sum.Lsh(sum, 64).Add(sum, new(big.Int).SetUint64(a.lo))
	bigDivisor := vector.Pow10(scale).Big()
	bigDivisor.Mul(bigDivisor, big.NewInt(count))
	mean, _ := new(big.Float).SetPrec(floatBits).Quo(new(big.Float).SetInt(sum), new(big.Float).SetInt(bigDivisor)).Float64()
	return mean
}
