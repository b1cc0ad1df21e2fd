package text

import (
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// ColumnAppender appends a cell for each row of a flat vector: its text, or null if it
// has none, and then a suffix. It records in spans, which has a place for each row, where
// in dst each cell lies. Each goroutine needs its own.
type ColumnAppender func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte

// EachRow returns the ColumnAppender that calls an Appender for one row after another.
func EachRow(value Appender) ColumnAppender {
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		nulls := v.Nulls
		for row := range spans {
			start := len(dst)
			if row < len(nulls) && nulls[row] {
				dst = append(dst, null...)
			} else {
				dst = value(dst, v, row)
			}
			if len(suffix) == 1 {
				dst = append(dst, suffix[0])
			} else {
				dst = append(dst, suffix...)
			}
			spans[row] = simd.Span{Start: uint32(start), Length: uint32(len(dst) - start)}
		}
		return dst
	}
}

// ColumnAppenderOf is AppenderOf for a whole vector, which is faster for some types.
func (s Style) ColumnAppenderOf(t *vector.Type) ColumnAppender {
	return EachRow(s.AppenderOf(t))
}

// JSONColumnAppenderOf is ColumnAppenderOf for JSON.
func (s Style) JSONColumnAppenderOf(t *vector.Type) ColumnAppender {
	return EachRow(s.JSONAppenderOf(t))
}
