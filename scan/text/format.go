package text

import (
	"time"

	"prunefs/scan/vector"
)

// Appender appends the text of row i of a flat vector. The row is not null. An Appender
// may remember its last call, so each goroutine needs its own.
type Appender func(dst []byte, v *vector.Vector, i int) []byte

// Style chooses among the spellings of a value. The zero Style gives the usual ones.
type Style struct {
	// Zone is where timestamps that have a zone are shown, with their offset, at any
	// depth of nesting. Nil is UTC, whose offset is written Z.
	Zone *time.Location
	// TimeSpace puts a space in place of the T between a date and a time.
	TimeSpace bool
	// Cache, if set, makes the Style one goroutine's, and quicker on dictionaries.
	Cache *Cache

	drain *drain // set only while a value is written in Pieces
}

// Append appends the usual text of a value of a flat type, with no quoting. A null is empty.
func Append(dst []byte, t *vector.Type, value vector.Value) []byte {
	return Style{}.Append(dst, t, value)
}

// Append appends the text of a value of a flat type, with no quoting. A null is empty.
func (s Style) Append(dst []byte, t *vector.Type, value vector.Value) []byte {
	if value.Null {
		return dst
	}
	return s.AppenderOf(t)(dst, vector.Of(t, value), 0)
}

// AppenderOf returns the Appender of a type, so that a column chooses it once.
func (s Style) AppenderOf(t *vector.Type) Appender {
	switch t.Kind {
	case vector.Null, vector.Bool:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			const no, yes uint64 = 'f' | 'a'<<8 | 'l'<<16 | 's'<<24 | 'e'<<32, 't' | 'r'<<8 | 'u'<<16 | 'e'<<24
			truth := min(uint64(v.Ints[i]), 1) // a branch on it would be hard to predict
			return appendLow(dst, no^-truth&(no^yes), 5-int(truth))
		}
	case vector.Int, vector.Uint, vector.Decimal:
		return exactAppender(t)
	case vector.Float:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendFloat(dst, v.Floats[i], t.Bits) }
	case vector.Date:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendDate(dst, v.Ints[i]) }
	case vector.Time:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendTime(dst, v.Ints[i], t.Unit) }
	case vector.Timestamp:
		w := s.timestampWriter(t)
		return func(dst []byte, v *vector.Vector, i int) []byte { return w.append(dst, v.Ints[i]) }
	case vector.Duration:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendPeriod(dst, 0, 0, v.Ints[i], t.Unit) }
	case vector.Interval:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			months, days, micros := vector.SplitInterval(v.Wides[i])
			return appendPeriod(dst, months, days, micros, vector.Micros)
		}
	case vector.UUID:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendUUID(dst, v.Strings[i]) }
	case vector.Binary:
		return s.binaryAppender()
	case vector.Struct, vector.List, vector.Map:
		return s.JSONAppenderOf(t)
	default:
		return func(dst []byte, v *vector.Vector, i int) []byte { return append(dst, v.Strings[i]...) }
	}
}

func exactAppender(t *vector.Type) Appender {
	switch {
	case t.Storage() == vector.Strings:
		return func(dst []byte, v *vector.Vector, i int) []byte {
			return insertPoint(vector.Unscaled(t, v.Value(i)).Append(dst, 10), len(dst), t.Scale)
		}
	case t.Storage() == vector.Wides:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendWideDecimal(dst, v.Wides[i], t.Scale) }
	case t.Scale > 0:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendDecimal(dst, v.Ints[i], t.Scale) }
	default:
		return func(dst []byte, v *vector.Vector, i int) []byte { return appendInt(dst, v.Ints[i]) }
	}
}
