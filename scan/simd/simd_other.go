//go:build !amd64

package simd

func inBlocks(int) int { return 0 }

func unpackRunsAVX2([]int32, []byte, *unpacking) (written, taken int) { return 0, 0 }

func pickBitsAVX2(*int32, []byte, *int32, int) (done int) { return 0 }

func pickBitsOfWordAVX2(*byte, uint32, *int32, int) {}

func containAVX2([]int32, []string, *search, int) (next int) { return 0 }

func widenIntsAVX2(*int64, *int32, int) {}

func widenFloatsAVX2(*float64, *float32, int) {}

func narrowIntsAVX2(*int32, *int64, int) {}

func float32BitsAVX2(*int64, *float64, int) {}

func compareBlocks[T int64 | float64]([]int32, []T, T, Outcomes, int) (selected, done int) {
	return 0, 0
}

func dropNegativeBlocks([]int32) (kept, done int) { return 0, 0 }

func highestBlocks([]int32) (highest uint32, done int) { return 0, 0 }

func rangeBlocks(values []int64) (low, high int64, done int) { return values[0], values[0], 0 }

func floatRangeBlocks(values []float64) (low, high float64, done int) { return values[0], values[0], 0 }

func addBlocks(_, _ []int32, _ int32) (done int) { return 0 }

func orShiftedBlocks(_, _ []int32, _ int) (done int) { return 0 }

func selectBlocks(_, _ []int32, _ []int64) (selected, done int) { return 0, 0 }

func setBitsBlocks([]int32, []uint64, int32) (found, done int) { return 0, 0 }

func expandBlocks(_, _ []int32, _ []uint64, _ int32) (used, done int) { return 0, 0 }

func (*Joiner) joinBlocks([]byte, []Cells, int) (written, done int) { return 0, 0 }

func (set *ByteSet) in(s string) bool { return set.inPortable(s) }

func (e *Escaper) escape(dst []byte, s string) (written int, ascii bool) {
	return e.escapePortable(dst, s)
}

func (p *Plain) copy(dst []byte, spans []Span, values []string, i int) ([]byte, int) {
	return p.copyPortable(dst, spans, values, i)
}

func (w *numberWriter) shortest(values []float64, format *FloatFormat) {
	w.shortestPortable(values, 0, format)
}

func (w *numberWriter) magnitudes(values []int64, point int64) {
	w.magnitudesPortable(values, 0, point)
}

func (w *numberWriter) spell(n int) { w.spellPortable(n) }

func (w *numberWriter) layOut(dst []byte, spans []Span, words []int64, decimals, i int) ([]byte, int) {
	return w.layOutPortable(dst, spans, words, decimals, i)
}

func prefetchRows(table []byte, rowBytes int, rows []int32) {
	prefetchRowsPortable(table, rowBytes, rows)
}

func prefetchStrings(values []string) { prefetchStringsPortable(values) }
