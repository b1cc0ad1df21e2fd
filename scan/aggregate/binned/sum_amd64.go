package binned

import "golang.org/x/sys/cpu"

var hasKernel = cpu.X86.HasAVX2

//go:noescape
func cutFloats(c *chunk, xs []float64)

//go:noescape
func cutProducts(c *chunk, xs, ys []float64)

// addTerms adds a chunk's terms from one on to the sums of their groups. It stops before a term
// that is not finite. filled says that a sum may be Full.
//
//go:noescape
func addTerms(sums *int64, stride int, groups []int32, c *chunk, from int) (stop int, filled bool)

// addPieces sets each lane of each bin to the sum of its share of the terms, given what scales a
// term's top bin to its whole part.
//
//go:noescape
func addPieces(bins *[binCount][lanes]float64, xs []float64, scale float64)
