package simd

import "slices"

// Plain writes a column of strings of which most need no escapes, with no call for each.
// It is for one goroutine.
type Plain struct {
	special     ByteSet // a string with one of these is not plain
	mayQuote    int     // 1 if it is plain after all in quotes, or else 0
	escaped     ByteSet // the special bytes for which quotes are not enough
	quote       int     // 1 if a plain string is written in quotes, or else 0
	emptyQuotes int     // how many quotes the empty string has before the ending
	ending      []byte  // the closing quote and the suffix, with room for a Stride after them
}

// longestPlain is the length beyond which a call costs little beside the copying.
const longestPlain = 256

// Quoting says which plain strings are written in quotes.
type Quoting uint8

// The ways to quote.
const (
	QuoteNone Quoting = iota
	// QuoteAsNeeded is CSV's way. It quotes the empty string, and one whose special bytes need no more than that.
	QuoteAsNeeded
	QuoteAll
)

// NewPlain returns a writer to which a string is plain unless it holds a byte of a set.
func NewPlain(special *ByteSet, quoting Quoting) *Plain {
	p := &Plain{special: *special}
	switch quoting {
	case QuoteAsNeeded:
		p.emptyQuotes, p.mayQuote, p.escaped = 2, 1, *NewByteSet(`"`)
	case QuoteAll:
		p.quote, p.emptyQuotes = 1, 1
	}
	return p
}

// Append appends each value and a suffix, and records in spans where they lie in dst. It leaves
// to other the values that are not plain, and some that are.
func (p *Plain) Append(dst []byte, spans []Span, values []string, suffix string, other func(dst []byte, s string) []byte) []byte {
	p.ending = slices.Grow(append(append(p.ending[:0], `"`[:p.quote]...), suffix...), Stride)
	spans = spans[:len(values)]
	for i := 0; i < len(values); i++ {
		dst = slices.Grow(dst, p.room())
		dst, i = p.copy(dst, spans, values, i)
		if i == len(values) {
			break
		}
		start := len(dst)
		dst = append(other(dst, values[i]), suffix...)
		spans[i] = Span{uint32(start), uint32(len(dst) - start)}
	}
	return dst
}

// room returns how many bytes copying one value may overwrite.
func (p *Plain) room() int { return len(`""`) + longestPlain + len(p.ending) + Stride }

// copyPortable appends the values from i on while they are plain and there is room, and returns
// the row at which it stopped.
func (p *Plain) copyPortable(dst []byte, spans []Span, values []string, i int) ([]byte, int) {
	for ; i < len(values) && len(dst) <= cap(dst)-p.room(); i++ {
		s, start := values[i], len(dst)
		opening, closing := `"`[:p.quote], ""
		switch {
		case len(s) > longestPlain:
			return dst, i
		case s == "":
			opening = `""`[:p.emptyQuotes]
		case !p.special.inPortable(s):
		case p.mayQuote == 0 || p.escaped.inPortable(s):
			return dst, i
		default:
			opening, closing = `"`, `"`
		}
		dst = append(append(append(append(dst, opening...), s...), closing...), p.ending...)
		spans[i] = Span{uint32(start), uint32(len(dst) - start)}
	}
	return dst, i
}
