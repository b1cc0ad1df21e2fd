package simd

// inFours returns how many of n numbers the assembly takes in the first pass.
func inFours(n int) int {
	if !useAVX2 {
		return 0
	}
	return n &^ 3
}

func (w *numberWriter) shortest(values []float64, format *FloatFormat) {
	done := inFours(len(values))
	if done > 0 {
		shortestAVX2(w, &values[0], done, format)
	}
	w.shortestPortable(values, done, format)
}

func (w *numberWriter) magnitudes(values []int64, point int64) {
	done := inFours(len(values))
	if done > 0 {
		magnitudesAVX2(w, &values[0], done, point)
	}
	w.magnitudesPortable(values, done, point)
}

func (w *numberWriter) spell(n int) {
	if useAVX2 {
		spellAVX2(w, n)
	} else {
		w.spellPortable(n)
	}
}

func (w *numberWriter) layOut(dst []byte, spans []Span, words []int64, decimals, i int) ([]byte, int) {
	if !useAVX2 {
		return w.layOutPortable(dst, spans, words, decimals, i)
	}
	length, next := layOutAVX2(w, &dst[:1][0], len(dst), &spans[0], &words[0], decimals, i, len(spans))
	return dst[:length], next
}

//go:noescape
func shortestAVX2(w *numberWriter, values *float64, n int, format *FloatFormat)

//go:noescape
func magnitudesAVX2(w *numberWriter, values *int64, n int, point int64)

//go:noescape
func spellAVX2(w *numberWriter, n int)

//go:noescape
func layOutAVX2(w *numberWriter, dst *byte, length int, spans *Span, words *int64, decimals, from, to int) (newLength, next int)
