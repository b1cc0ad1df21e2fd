package text

import (
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// ColumnAppender appends a cell for each row of a flat vector: its text, or null if it
// has none, and then a suffix. It records in spans, which has a place for each row, where
// in dst each cell lies. If no row is null, the cells follow each other with nothing between.
// Each goroutine needs its own.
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

// ColumnAppenderOf is AppenderOf for whole vectors, which is faster.
func (s Style) ColumnAppenderOf(t *vector.Type) ColumnAppender {
	switch {
	case t.Storage() == vector.Nested:
		return s.JSONColumnAppenderOf(t)
	case t.Kind == vector.Float:
		return FloatColumn(t, s.AppenderOf(t))
	case t.IsNumber() && t.Storage() == vector.Ints:
		return exactColumn(t.Scale)
	case t.IsNumber() && t.Storage() == vector.Wides && t.Scale <= simd.LargestWideScale:
		return wideColumn(t.Scale, EachRow(s.AppenderOf(t)))
	default:
		return EachRow(s.AppenderOf(t))
	}
}

// JSONColumnAppenderOf is ColumnAppenderOf for JSON.
func (s Style) JSONColumnAppenderOf(t *vector.Type) ColumnAppender {
	switch {
	case t.Kind == vector.Struct:
		return s.structColumn(t)
	case t.Kind == vector.List:
		return s.listColumn(t)
	case t.Kind == vector.Map:
		return s.mapColumn(t)
	case t.Kind == vector.Float:
		return FloatColumn(t, s.JSONAppenderOf(t))
	case t.IsText():
		return s.stringColumn(t)
	case t.IsNumber():
		return s.ColumnAppenderOf(t)
	default:
		return EachRow(s.JSONAppenderOf(t))
	}
}

// stringColumn is stringAppender for whole vectors.
func (s Style) stringColumn(t *vector.Type) ColumnAppender {
	if !t.IsText() {
		return EachRow(s.stringAppender(t))
	}
	// One check of all the text for bytes that are not UTF-8 costs far less than one for each value.
	unchecked := PlainColumn(simd.NewPlain(jsonEscaper.Set(), simd.QuoteAll), func(dst []byte, s string) []byte {
		dst, _ = jsonEscaper.Append(append(dst, '"'), s)
		return append(dst, '"')
	})
	checked := EachRow(s.stringAppender(t))
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		out := unchecked(dst, spans, v, null, suffix)
		if ValidUTF8(vector.AsString(out[len(dst):])) {
			return out
		}
		return checked(out[:len(dst)], spans, v, null, suffix)
	}
}

// PlainColumn returns the ColumnAppender for text of which little needs escaping. For a
// plain string, escape must write what plain does.
func PlainColumn(plain *simd.Plain, escape func(dst []byte, s string) []byte) ColumnAppender {
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		return markNulls(plain.Append(dst, spans, v.Strings[:v.Len], suffix, escape), spans, v.Nulls, null, suffix)
	}
}

// FloatColumn returns the ColumnAppender for floats. It leaves to slow the values that have no
// digits, or whose digits are in doubt.
func FloatColumn(t *vector.Type, slow Appender) ColumnAppender {
	format := simd.Float64Format
	if t.Bits == 32 {
		format = simd.Float32Format
	}
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		dst = simd.AppendFloats(dst, spans, v.Floats[:v.Len], format(), suffix, func(dst []byte, row int) []byte { return slow(dst, v, row) })
		return markNulls(dst, spans, v.Nulls, null, suffix)
	}
}

func exactColumn(scale int) ColumnAppender {
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		return markNulls(simd.AppendDecimals(dst, spans, v.Ints[:v.Len], scale, suffix), spans, v.Nulls, null, suffix)
	}
}

// wideColumn writes a vector by the quickest way that suits its largest value.
func wideColumn(scale int, slow ColumnAppender) ColumnAppender {
	var narrowed []int64
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		narrowed = vector.Resize(narrowed, v.Len)
		switch wides := v.Wides[:v.Len]; {
		case scale <= simd.LargestScale && vector.LowWords(narrowed, wides):
			dst = simd.AppendDecimals(dst, spans, narrowed, scale, suffix)
		case fitWideBits(wides):
			dst = simd.AppendWideDecimals(dst, spans, vector.Cast[simd.Wide](wides), scale, suffix)
		default:
			return slow(dst, spans, v, null, suffix)
		}
		return markNulls(dst, spans, v.Nulls, null, suffix)
	}
}

// fitWideBits reports whether all the numbers are small enough for simd.AppendWideDecimals.
func fitWideBits(wides []vector.Int128) bool {
	var high int64
	for _, wide := range wides {
		high |= wide.Hi ^ wide.Hi>>63
	}
	return high>>(simd.WideBits-64) == 0
}

// markNulls gives the null rows one cell to share, in place of those made from their zeros.
func markNulls(dst []byte, spans []simd.Span, nulls []bool, null, suffix string) []byte {
	if len(nulls) == 0 {
		return dst
	}
	shared := simd.Span{Start: uint32(len(dst)), Length: uint32(len(null) + len(suffix))}
	for row, isNull := range nulls[:len(spans)] {
		span := spans[row]
		if isNull {
			span = shared
		}
		spans[row] = span
	}
	return append(append(dst, null...), suffix...)
}
