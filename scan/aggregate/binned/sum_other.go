//go:build !amd64

package binned

const hasKernel = false

func cutFloats(*chunk, []float64) {}

func cutProducts(_ *chunk, _, _ []float64) {}

func addTerms(_ *int64, _ int, _ []int32, _ *chunk, from int) (stop int, filled bool) {
	return from, false
}

func addPieces(*[binCount][lanes]float64, []float64, float64) {}
