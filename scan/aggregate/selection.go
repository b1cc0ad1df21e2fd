package aggregate

import (
	"cmp"
	"math"
	"math/bits"
	"slices"

	"prunefs/scan/vector"
)

// selectPair reorders values, and returns the one of some rank and the next, if there is one.
func selectPair[T cmp.Ordered](values []T, rank int) (lower, upper T) {
	selectNth(values, rank)
	return values[rank], slices.Min(values[min(rank+1, len(values)-1):])
}

// selectNth reorders values so that the one at n is where sorting would put it, with none
// greater before it and none less after it.
func selectNth[T cmp.Ordered](values []T, n int) {
	const fewValues = 12
	// After too many bad pivots it sorts what is left, which bounds the time for any input.
	for tries := 2 * bits.Len(uint(len(values))); len(values) > fewValues && tries > 0; tries-- {
		a, b, c := values[len(values)/4], values[len(values)/2], values[len(values)/4*3]
		pivot := max(min(a, b), min(max(a, b), c))
		split := partition(values, func(value T) bool { return value <= pivot })
		if split == len(values) { // the pivot is the greatest, and perhaps a common value
			split = partition(values, func(value T) bool { return value < pivot })
			if n >= split {
				return
			}
		}
		if n < split {
			values = values[:split]
		} else {
			values, n = values[split:], n-split
		}
	}
	slices.Sort(values)
}

// partition moves some values to the front, and counts them. It has no branch to mispredict.
func partition[T any](values []T, inFront func(T) bool) (split int) {
	for i, value := range values {
		values[i], values[split] = values[split], value
		split += vector.Bit(inFront(value))
	}
	return split
}

// selectByDigits is selectPair for n values that are not in memory. Each pass over them counts the
// next 16 bits of those that begin as the answer does, until few enough do to be collected.
func selectByDigits(pieces func(visit func([]int64)) error, n, rank int64) (lower, upper int64, err error) {
	const digitBits, fewValues = 16, 1 << 16
	counts := make([]int64, 1<<digitBits)
	// The candidates are the n values from least to least+span.
	least, span := int64(math.MinInt64), uint64(math.MaxUint64)
	for shift := 64 - digitBits; span > 0 && n > fewValues; shift -= digitBits {
		clear(counts)
		err := pieces(func(values []int64) {
			for _, value := range values {
				if excess := uint64(value - least); excess <= span {
					counts[uint16(excess>>(shift&63))]++
				}
			}
		})
		if err != nil {
			return 0, 0, err
		}
		digit := 0
		for ; rank >= counts[digit]; digit++ {
			rank -= counts[digit]
		}
		least, span, n = least+int64(digit)<<shift, span>>digitBits, counts[digit]
	}
	if span == 0 { // they are all equal, so it matters only whether another follows the wanted one
		n, rank = min(n-rank, 2), 0
	}
	candidates, beyond, gap := make([]int64, 0, n), least+int64(span)+1, uint64(math.MaxUint64)
	err = pieces(func(values []int64) {
		nearest := gap
		for _, value := range values {
			if uint64(value-least) <= span && len(candidates) < int(n) {
				candidates = append(candidates, value)
			}
			nearest = min(nearest, uint64(value-beyond)) // the lesser values wrap round, and so are furthest
		}
		gap = nearest
	})
	if err != nil {
		return 0, 0, err
	}
	if lower, upper = selectPair(candidates, int(rank)); rank+1 == n {
		upper = beyond + int64(gap)
	}
	return lower, upper, nil
}
