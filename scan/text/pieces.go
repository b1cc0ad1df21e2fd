package text

import (
	"iter"
	"unicode/utf8"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// pieceSize is about how much of a large value is turned into text at a time.
const pieceSize = 16 << 10

// Pieces yields what the Appender of its type writes for a value, a bounded piece at a
// time, so that a value of any size takes little memory. No piece is empty or splits a
// character, and each is overwritten by the next. The vector is flat and the row not null.
func (s Style) Pieces(v *vector.Vector, row int) iter.Seq[string] {
	if v.Type.IsText() {
		return cut(v.Strings[row])
	}
	return s.pieces(Style.AppenderOf, v, row)
}

// JSONPieces is Pieces for JSON.
func (s Style) JSONPieces(v *vector.Vector, row int) iter.Seq[string] {
	return s.pieces(Style.JSONAppenderOf, v, row)
}

func (s Style) pieces(appenderOf func(Style, *vector.Type) Appender, v *vector.Vector, row int) iter.Seq[string] {
	return func(yield func(string) bool) {
		style := s
		style.drain = &drain{yield: yield}
		piece := budget.Buffer(8 * pieceSize)
		defer budget.Recycle(piece)
		style.drain.flush(appenderOf(style, v.Type)(piece[:0], v, row))
	}
}

// drain takes the text of a large value from its Appender while that is still running.
type drain struct {
	yield   func(string) bool
	stopped bool
}

// ifFull hands on dst if that holds a whole piece, and returns what is left to append to.
func (d *drain) ifFull(dst []byte) []byte {
	if len(dst) < pieceSize {
		return dst
	}
	d.flush(dst)
	return dst[:0]
}

func (d *drain) flush(dst []byte) {
	if len(dst) > 0 && !d.stopped {
		d.stopped = !d.yield(vector.AsString(dst))
	}
}

// cut yields a string in pieces, and keeps the bytes of each character together.
func cut(s string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := s; rest != ""; {
			end := min(len(rest), pieceSize)
			for end < min(len(rest), pieceSize+utf8.UTFMax-1) && !utf8.RuneStart(rest[end]) {
				end++
			}
			if !yield(rest[:end]) {
				return
			}
			rest = rest[end:]
		}
	}
}
