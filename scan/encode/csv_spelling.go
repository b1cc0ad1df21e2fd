package encode

import (
	"bytes"
	"encoding/hex"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"

	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// spelling returns what writes the values of a type, before any quoting. Values inside
// nested ones stay JSON.
func (f *csvFormat) spelling(t *vector.Type) text.ColumnAppender {
	switch {
	case f.decimalComma && (t.Kind == vector.Float || t.Kind == vector.Decimal):
		return withDecimalComma(f.style.ColumnAppenderOf(t))
	case f.reader == forR && t.Kind == vector.Bool:
		return text.EachRow(booleansAs("FALSE", "TRUE"))
	case f.reader == forSQLite && t.Kind == vector.Bool:
		return text.EachRow(booleansAs("0", "1"))
	case f.reader == forSQLite && t.Kind == vector.Float:
		return text.FloatColumn(t, withOverflowForInfinity(f.style.AppenderOf(t)))
	case f.reader == forPostgres && t.Kind == vector.Binary:
		return text.EachRow(appendBytea)
	case f.reader == forPostgres && (t.Kind == vector.Date || t.Kind == vector.Timestamp):
		return text.EachRow(withEra(f.style.AppenderOf(t)))
	default:
		return f.style.ColumnAppenderOf(t)
	}
}

// pieces is spelling for the one row of a vector, which may be of any size.
func (f *csvFormat) pieces(value *vector.Vector) iter.Seq[string] {
	if f.reader != forPostgres || value.Type.Kind != vector.Binary {
		return f.style.Pieces(value, 0)
	}
	return func(yield func(string) bool) {
		piece := []byte(`\x`)
		for data := value.Strings[0]; data != ""; piece = piece[:0] {
			n := min(len(data), longValue)
			piece, data = hex.AppendEncode(piece, []byte(data[:n])), data[n:]
			if !yield(vector.AsString(piece)) {
				return
			}
		}
	}
}

func appendBytea(dst []byte, v *vector.Vector, i int) []byte {
	return hex.AppendEncode(append(dst, `\x`...), []byte(v.Strings[i]))
}

func withDecimalComma(numbers text.ColumnAppender) text.ColumnAppender {
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		dst = numbers(dst, spans, v, null, suffix)
		for row, span := range spans {
			number := dst[span.Start:][:int(span.Length)-len(suffix)]
			if point := bytes.IndexByte(number, '.'); point >= 0 && !v.IsNull(row) {
				number[point] = ','
			}
		}
		return dst
	}
}

func booleansAs(no, yes string) text.Appender {
	return func(dst []byte, v *vector.Vector, i int) []byte {
		if v.Ints[i] != 0 {
			return append(dst, yes...)
		}
		return append(dst, no...)
	}
}

// withOverflowForInfinity writes a number too large for a float, since SQLite has no word for it.
func withOverflowForInfinity(float text.Appender) text.Appender {
	return func(dst []byte, v *vector.Vector, i int) []byte {
		switch {
		case math.IsInf(v.Floats[i], 1):
			return append(dst, "9e999"...)
		case math.IsInf(v.Floats[i], -1):
			return append(dst, "-9e999"...)
		default:
			return float(dst, v, i)
		}
	}
}

// withEra writes the years up to 0 as PostgreSQL counts them, where year 0 is 1 BC.
func withEra(date text.Appender) text.Appender {
	return func(dst []byte, v *vector.Vector, i int) []byte {
		start := len(dst)
		dst = date(dst, v, i)
		if dst[start] != '-' && !bytes.HasPrefix(dst[start:], []byte("0000")) {
			return dst
		}
		end := start + 1 + bytes.IndexByte(dst[start+1:], '-')
		year, _ := strconv.Atoi(string(dst[start:end]))
		return append(slices.Replace(dst, start, end, fmt.Appendf(nil, "%04d", 1-year)...), " BC"...)
	}
}
