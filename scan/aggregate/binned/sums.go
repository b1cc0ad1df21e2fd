package binned

import (
	"math"
	"unsafe"

	"prunefs/scan/simd"
)

// Sums is one Sum for each group. They start so many words apart.
type Sums struct {
	Words  []int64
	Stride int
}

func (s Sums) at(group int32) *Sum { return (*Sum)(s.Words[int(group)*s.Stride:]) }

// Add adds each of xs to the sum of its group, or if ys is not nil its product with that of ys.
// It calls empty for a group whose sum has become Full.
func (s Sums) Add(groups []int32, xs, ys []float64, empty func(group int32)) {
	if !simd.AllBelow(groups, int32((len(s.Words)+s.Stride-binCount)/s.Stride)) {
		panic("a group has no sum")
	}
	done := 0
	if hasKernel && len(groups) >= lanes {
		done = len(groups) &^ (lanes - 1)
		s.addInChunks(groups[:done], xs, ys, empty)
	}
	for row := done; row < len(groups); row++ {
		s.addRow(row, groups[row], xs, ys, empty)
	}
}

func (s Sums) addRow(row int, group int32, xs, ys []float64, empty func(group int32)) {
	sum := s.at(group)
	if ys == nil {
		sum.add(xs[row])
	} else {
		sum.addProduct(xs[row], ys[row])
	}
	if sum.Full() {
		empty(group)
	}
}

const (
	// lanes is how many terms the assembly cuts at once.
	lanes = 4
	// chunkTerms is how many it adds before anything looks for Full sums, which have room for those.
	chunkTerms = 128
)

// chunk is some terms, each cut into the bins from its own top one down. Zeros follow each term's
// bins, so loading from n words further on gives its share of a sum whose top is n bins higher.
//
//nolint:unused // only the assembly looks inside
type chunk struct {
	pieces [chunkTerms][2 * binCount]int64
	tops   [chunkTerms]int64 // past any tag for a term that is not finite
}

// addInChunks is Add for a multiple of lanes rows.
func (s Sums) addInChunks(groups []int32, xs, ys []float64, empty func(group int32)) {
	var c chunk
	stride := s.Stride * int(unsafe.Sizeof(s.Words[0]))
	for first := 0; first < len(groups); first += chunkTerms {
		end := min(first+chunkTerms, len(groups))
		if ys == nil {
			cutFloats(&c, xs[first:end])
		} else {
			cutProducts(&c, xs[first:end], ys[first:end])
		}
		for row := first; row < end; row++ {
			stop, filled := addTerms(&s.Words[0], stride, groups[first:end], &c, row-first)
			for ; filled && row < first+stop; row++ {
				if s.at(groups[row]).Full() {
					empty(groups[row])
				}
			}
			if row = first + stop; row < end {
				s.addRow(row, groups[row], xs, ys, empty)
			}
		}
	}
}

// SumOf adds many floats at once, several times faster than one by one. It returns how many it
// took from the start of xs, which is none if they are not finite or are all tiny.
//
// With one top bin for them all, the assembly can cut them as floats. It scales them so that the top
// bin is their whole part, takes that, and scales the rest up for the next bin. No step rounds.
func SumOf(xs []float64) (sum Sum, taken int) {
	const mostTerms = 1 << (fractionBits - binBits) // whose pieces add up exactly in a float
	xs = xs[:min(len(xs), mostTerms)&^(lanes-1)]
	if !hasKernel || len(xs) == 0 {
		return sum, 0
	}
	low, high := simd.FloatRange(xs)
	largest := math.Float64bits(max(-low, high))
	_, exponent := split(largest)
	top := (exponent + floatLead) / binBits
	if !isFinite(largest) || top < binCount-1 {
		return sum, 0
	}
	var pieces [binCount][lanes]float64
	addPieces(&pieces, xs, math.Ldexp(1, -leastExponent-binBits*top))
	for bin, p := range pieces {
		sum[bin] = int64(p[0]+p[1]+p[2]+p[3]) << tagBits
	}
	sum[0] |= int64(top)
	return sum, len(xs)
}
