package vector

import "math/bits"

// Mix makes each bit of its result depend on all bits of n.
func Mix(n uint64) uint64 { return HalfMix(HalfMix(n)) }

// HalfMix is enough for a word that will be combined with another and mixed again.
func HalfMix(n uint64) uint64 {
	const goldenRatio = 0x9E3779B97F4A7C15
	high, low := bits.Mul64(n, goldenRatio)
	return high ^ low
}
