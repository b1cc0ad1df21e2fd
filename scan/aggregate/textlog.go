package aggregate

import (
	"cmp"
	"slices"
	"unsafe"

	"prunefs/scan/budget"
	"prunefs/scan/vector"
)

// textLog keeps the texts of string_agg, which must be joined in the order of their rows.
//
// Rows reach a table in stretches that have no gap. Nothing can come between a group's texts of one
// stretch, so they are joined as soon as they are exported, and only the stretches are left to sort.
// That needs hashagg.Spec.OneGroupPerKey.
type textLog struct {
	separator string

	index          logIndex
	text           []byte
	pieces, sorted []textPiece
	// The positions of the latest stretch's first row, and of the row that would continue it.
	stretch, next int64

	flat     vector.Vector
	known    []int32
	exported vector.Vector
	joined   []byte
}

// textPiece is one or more texts of a group, as a range of the log's bytes.
type textPiece struct {
	stretch  int64
	from, to int
}

var textPieceType = &vector.Type{Kind: vector.Struct, Fields: []vector.Field{
	{Name: "stretch", Type: vector.Int64Type}, {Name: "text", Type: vector.BinaryType},
}}

func newTextLog(separator string) *textLog {
	l := &textLog{separator: separator}
	l.exported.Type = &vector.Type{Kind: vector.List, Fields: []vector.Field{{Name: "element", Type: textPieceType}}}
	l.exported.Children = []*vector.Vector{{Type: textPieceType, Children: []*vector.Vector{{}, {}}}}
	return l
}

func (l *textLog) Resize(groups int) {
	if l.index.resize(groups); groups == 0 {
		l.text, l.pieces, l.next = l.text[:0], l.pieces[:0], none
	}
}

// Size includes what sorting the pieces will need.
func (l *textLog) Size() int64 {
	return l.index.size() + int64(cap(l.text)+int(unsafe.Sizeof(textPiece{}))*(cap(l.pieces)+len(l.pieces)))
}

func (l *textLog) addEach(groups []int32, in arguments) {
	if in.position != l.next {
		l.stretch = in.position
	}
	l.next = in.position + int64(in.rows)
	v := in.first.Flat(&l.flat)
	l.known = l.known[:0]
	for row, text := range v.Strings {
		if len(v.Nulls) == 0 || !v.Nulls[row] {
			l.known = append(l.known, groups[row])
			l.addPiece(l.stretch, text)
		}
	}
	l.index.add(l.known)
}

func (l *textLog) addPiece(stretch int64, text string) {
	l.pieces = append(budget.GrowArray(l.pieces, 1), textPiece{stretch, len(l.text), len(l.text) + len(text)})
	l.text = append(budget.GrowArray(l.text, len(text)), text...)
}

// Export gives a list for each group, with a piece for each stretch.
func (l *textLog) Export(columns []*vector.Vector, groups []int32) []*vector.Vector {
	v, items := &l.exported, l.exported.Children[0]
	stretches, texts := items.Children[0].Reset(vector.Int64Type, 0), items.Children[1].Reset(vector.BinaryType, 0)
	v.Len, v.Offsets, l.joined = len(groups), append(v.Offsets[:0], 0), l.joined[:0]
	for _, group := range groups {
		for pieces := entriesOf(&l.index, int(group), l.pieces, &l.sorted); len(pieces) > 0; {
			first, count := pieces[0], 1
			for count < len(pieces) && pieces[count].stretch == first.stretch {
				count++
			}
			text := l.text[first.from:first.to]
			if at := len(l.joined); count > 1 {
				l.joined = l.appendJoined(l.joined, pieces[:count])
				text = l.joined[at:]
			}
			stretches.Ints, texts.Strings = append(stretches.Ints, first.stretch), append(texts.Strings, vector.AsString(text))
			pieces = pieces[count:]
		}
		v.Offsets = append(v.Offsets, int32(len(texts.Strings)))
	}
	items.Len, stretches.Len, texts.Len = len(texts.Strings), len(texts.Strings), len(texts.Strings)
	return append(columns, v)
}

func (l *textLog) Merge(groups []int32, columns []*vector.Vector) []*vector.Vector {
	fields := columns[0].Children[0].Children
	for i, text := range fields[1].Strings {
		l.addPiece(fields[0].Ints[i], text)
	}
	l.index.addRuns(groups, columns[0].Offsets)
	return columns[1:]
}

// appendJoined appends one or more pieces, with the separator between them.
func (l *textLog) appendJoined(dst []byte, pieces []textPiece) []byte {
	size := len(l.separator) * len(pieces)
	for _, piece := range pieces {
		size += piece.to - piece.from
	}
	dst = slices.Grow(dst, size)
	for _, piece := range pieces {
		dst = append(append(dst, l.text[piece.from:piece.to]...), l.separator...)
	}
	return dst[:len(dst)-len(l.separator)]
}

// result returns the texts of a merged group that has some, joined in the order of their rows.
func (l *textLog) result(group int) string {
	pieces := entriesOf(&l.index, group, l.pieces, &l.sorted)
	slices.SortFunc(pieces, func(a, b textPiece) int { return cmp.Compare(a.stretch, b.stretch) })
	return vector.AsString(l.appendJoined(nil, pieces))
}
