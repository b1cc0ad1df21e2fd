package text

import (
	"cmp"
	"fmt"
	"math"
	"unicode/utf8"
	"unsafe"

	fastutf8 "github.com/segmentio/asm/utf8"

	"prunefs/scan/simd"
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
		return s.collectionAppender('[', ']', func(dst []byte, v *vector.Vector, i int) []byte {
			return element(dst, v.Children[0], i)
		})
	case vector.Map:
		key, value := s.keyAppender(t.Fields[0].Type), s.orNull(t.Fields[1].Type)
		return s.collectionAppender('{', '}', func(dst []byte, v *vector.Vector, i int) []byte {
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
		v, i = v.Resolve(i)
		if v.IsNull(i) {
			return append(dst, "null"...)
		}
		return value(dst, v, i)
	}
}

const nullKey = `"null"`

func (s Style) keyAppender(t *vector.Type) Appender {
	key := s.stringAppender(t)
	return func(dst []byte, v *vector.Vector, i int) []byte {
		v, i = v.Resolve(i)
		if v.IsNull(i) {
			return append(dst, nullKey...)
		}
		return key(dst, v, i)
	}
}

// stringAppender writes a value's text as a JSON string.
func (s Style) stringAppender(t *vector.Type) Appender {
	if s.drain != nil && (t.Storage() == vector.Strings || t.Storage() == vector.Nested) {
		return func(dst []byte, v *vector.Vector, i int) []byte {
			dst = append(dst, '"')
			for piece := range s.Pieces(v, i) {
				dst = s.drain.ifFull(appendJSONEscaped(dst, piece))
			}
			return append(dst, '"')
		}
	}
	if t.IsText() {
		return func(dst []byte, v *vector.Vector, i int) []byte { return AppendJSONString(dst, v.Strings[i]) }
	}
	plain := s.AppenderOf(t)
	if t.Storage() != vector.Strings && t.Storage() != vector.Nested { // numbers and times need no escapes
		return func(dst []byte, v *vector.Vector, i int) []byte { return append(plain(append(dst, '"'), v, i), '"') }
	}
	var scratch []byte
	return func(dst []byte, v *vector.Vector, i int) []byte {
		scratch = plain(scratch[:0], v, i)
		return AppendJSONString(dst, vector.AsString(scratch))
	}
}

// JSONLabels returns what comes before each value of an object, and last what ends it.
func JSONLabels(fields []vector.Field) (labels []string) {
	before := "{"
	for _, field := range fields {
		labels, before = append(labels, string(AppendJSONString([]byte(before), field.Name))+":"), ","
	}
	if len(fields) == 0 {
		return []string{"{}"}
	}
	return append(labels, "}")
}

func (s Style) structAppender(t *vector.Type) Appender {
	labels := JSONLabels(t.Fields)
	members := make([]Appender, len(t.Fields))
	for i, field := range t.Fields {
		members[i] = s.orNull(field.Type)
	}
	return func(dst []byte, v *vector.Vector, row int) []byte {
		dst = append(dst, labels[0]...)
		for i, member := range members {
			dst = append(member(dst, v.Children[i], row), labels[i+1]...)
		}
		return dst
	}
}

func (s Style) collectionAppender(opening, closing byte, item Appender) Appender {
	return func(dst []byte, v *vector.Vector, row int) []byte {
		dst = append(dst, opening)
		for i := v.Offsets[row]; i < v.Offsets[row+1]; i++ {
			if i > v.Offsets[row] {
				dst = append(dst, ',')
			}
			dst = item(dst, v, int(i))
			if s.drain != nil {
				dst = s.drain.ifFull(dst)
			}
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

var jsonEscaper = func() *simd.Escaper {
	escapes := map[byte]string{'"': `\"`, '\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}
	for b := range byte(' ') {
		escapes[b] = cmp.Or(escapes[b], fmt.Sprintf(`\u%04X`, b))
	}
	return simd.NewEscaper(escapes)
}()

// AppendJSONString appends s in quotes. JSON cannot hold a byte that is not UTF-8, so
// each such byte is written as binary values are, as \xHH.
func AppendJSONString(dst []byte, s string) []byte {
	return append(appendJSONEscaped(append(dst, '"'), s), '"')
}

func appendJSONEscaped(dst []byte, s string) []byte {
	if out, ascii := jsonEscaper.Append(dst, s); ascii || ValidUTF8(s) {
		return out
	}
	dst, _ = jsonEscaper.Append(dst, SpellInvalidBytes(s))
	return dst
}

// SpellInvalidBytes returns s with each byte that is not UTF-8 written as \xHH.
func SpellInvalidBytes(s string) string {
	if ValidUTF8(s) {
		return s
	}
	var spelled []byte
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 {
			spelled = appendBinary(spelled, s[:1])
		} else {
			spelled = append(spelled, s[:size]...)
		}
		s = s[size:]
	}
	return vector.AsString(spelled)
}

// ValidUTF8 is utf8.ValidString with vector instructions.
func ValidUTF8(s string) bool { return fastutf8.Valid(unsafe.Slice(unsafe.StringData(s), len(s))) }
