package text

import (
	"math"
	"unicode/utf8"

	"prunefs/scan/vector"
)

// AppendJSON appends a row of any vector as JSON, in the usual Style.
func AppendJSON(dst []byte, v *vector.Vector, row int) []byte {
	return Style{}.AppendJSON(dst, v, row)
}

// AppendJSON appends a row of any vector as JSON.
func (s Style) AppendJSON(dst []byte, v *vector.Vector, row int) []byte {
	return s.orNull(v.Type)(dst, v, row)
}

// JSONAppenderOf is AppenderOf for JSON.
func (s Style) JSONAppenderOf(t *vector.Type) Appender {
	switch t.Kind {
	case vector.Struct:
		return s.structAppender(t)
	case vector.List:
		element := s.orNull(t.Fields[0].Type)
		return collectionAppender('[', ']', func(dst []byte, v *vector.Vector, i int) []byte {
			return element(dst, v.Children[0], i)
		})
	case vector.Map:
		key, value := s.keyAppender(t.Fields[0].Type), s.orNull(t.Fields[1].Type)
		return collectionAppender('{', '}', func(dst []byte, v *vector.Vector, i int) []byte {
			return value(append(key(dst, v.Children[0], i), ':'), v.Children[1], i)
		})
	case vector.Float:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendJSONFloat(dst, v.Floats[i], t.Bits) }
	case vector.Null, vector.Bool, vector.Int, vector.Uint, vector.Decimal:
		return s.AppenderOf(t)
	default:
		return s.stringAppender(t)
	}
}

// orNull also takes nulls and dictionary-coded vectors.
func (s Style) orNull(t *vector.Type) Appender {
	value := s.JSONAppenderOf(t)
	return func(dst []byte, v *vector.Vector, i int) []byte {
		if v, i = v.Resolve(i); v.IsNull(i) {
			return append(dst, "null"...)
		}
		return value(dst, v, i)
	}
}

func (s Style) keyAppender(t *vector.Type) Appender {
	key := s.stringAppender(t)
	return func(dst []byte, v *vector.Vector, i int) []byte {
		if v, i = v.Resolve(i); v.IsNull(i) {
			return append(dst, `"null"`...)
		}
		return key(dst, v, i)
	}
}

// stringAppender writes a value's text as a JSON string.
func (s Style) stringAppender(t *vector.Type) Appender {
	if t.IsText() {
		return func(dst []byte, v *vector.Vector, i int) []byte { return AppendJSONString(dst, v.Strings[i]) }
	}
	plain := s.AppenderOf(t)
	var scratch []byte
	return func(dst []byte, v *vector.Vector, i int) []byte {
		scratch = plain(scratch[:0], v, i)
		return AppendJSONString(dst, vector.AsString(scratch))
	}
}

func (s Style) structAppender(t *vector.Type) Appender {
	labels := make([][]byte, len(t.Fields))
	members := make([]Appender, len(t.Fields))
	for i, field := range t.Fields {
		if i > 0 {
			labels[i] = []byte{','}
		}
		labels[i] = append(AppendJSONString(labels[i], field.Name), ':')
		members[i] = s.orNull(field.Type)
	}
	return func(dst []byte, v *vector.Vector, row int) []byte {
		dst = append(dst, '{')
		for i, member := range members {
			dst = member(append(dst, labels[i]...), v.Children[i], row)
		}
		return append(dst, '}')
	}
}

func collectionAppender(opening, closing byte, item Appender) Appender {
	return func(dst []byte, v *vector.Vector, row int) []byte {
		dst = append(dst, opening)
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			if i > v.Offsets[row] {
				dst = append(dst, ',')
			}
			dst = item(dst, v, int(i))
		}
		return append(dst, closing)
	}
}

func appendJSONFloat(dst []byte, f float64, size int) []byte {
	switch {
	case math.IsNaN(f):
		return append(dst, `"NaN"`...)
	case math.IsInf(f, 1):
		return append(dst, `"Infinity"`...)
	case math.IsInf(f, -1):
		return append(dst, `"-Infinity"`...)
	}
	return appendFloat(dst, f, size)
}

var jsonEscapes = [...]byte{'"': '"', '\\': '\\', '\n': 'n', '\r': 'r', '\t': 't', 0x7F: 0}

// AppendJSONString appends s in quotes. JSON cannot hold a byte that is not UTF-8, so
// each such byte is written as binary values are, as \xHH.
func AppendJSONString(dst []byte, s string) []byte {
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(s); i++ {
		b := s[i]
		if b >= utf8.RuneSelf {
			if _, size := utf8.DecodeRuneInString(s[i:]); size > 1 {
				i += size - 1
				continue
			}
		} else if b >= ' ' && jsonEscapes[b] == 0 {
			continue
		}
		dst, copied = append(append(dst, s[copied:i]...), '\\'), i+1
		switch {
		case b >= utf8.RuneSelf:
			dst = append(dst, '\\', 'x', hexDigits[b>>4], hexDigits[b&15])
		case jsonEscapes[b] != 0:
			dst = append(dst, jsonEscapes[b])
		default:
			dst = append(dst, 'u', '0', '0', hexDigits[b>>4], hexDigits[b&15])
		}
	}
	return append(append(dst, s[copied:]...), '"')
}
