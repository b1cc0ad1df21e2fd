package text

import (
	"slices"

	"prunefs/scan/budget"
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Cells holds the text of some rows of one column, for a caller that builds on it. Nested
// values are written this way, a child at a time, since that is faster than a value at a time.
type Cells struct {
	appender     ColumnAppender
	null, suffix string

	text     []byte
	spans    []simd.Span
	gathered vector.Vector
}

// NewCells returns a holder for what a ColumnAppender writes with a null and a suffix.
func NewCells(appender ColumnAppender, null, suffix string) *Cells {
	return &Cells{appender: appender, null: null, suffix: suffix}
}

// Set formats the rows of any vector. They can be read until Release, which must follow.
func (c *Cells) Set(v *vector.Vector) {
	v = v.Flat(&c.gathered)
	c.spans = vector.Resize(c.spans, v.Len)
	room := EstimateSize(v, 0, v.Len) + v.Len*len(c.suffix)
	c.text = c.appender(budget.Buffer(2*room + simd.EscapeSlack)[:0], c.spans, v, c.null, c.suffix)
	c.text = slices.Grow(c.text, simd.Stride)
}

// Release gives back the memory of the text, so that columns take turns with it.
func (c *Cells) Release() {
	budget.Recycle(c.text)
	c.text = nil
}

// Cell returns the text of a row, with its suffix.
func (c *Cells) Cell(row int) []byte {
	span := c.spans[row]
	return c.text[span.Start : span.Start+span.Length]
}

func (s Style) structColumn(t *vector.Type) ColumnAppender {
	labels := JSONLabels(t.Fields)
	members := make([]*Cells, len(t.Fields))
	for i, field := range t.Fields {
		members[i] = NewCells(s.JSONColumnAppenderOf(field.Type), "null", labels[i+1])
	}
	rows := EachRow(func(dst []byte, _ *vector.Vector, row int) []byte {
		dst = append(dst, labels[0]...)
		for _, member := range members {
			dst = append(dst, member.Cell(row)...)
		}
		return dst
	})
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		for i, member := range members {
			member.Set(v.Children[i])
			defer member.Release()
		}
		return rows(dst, spans, v, null, suffix)
	}
}

func (s Style) listColumn(t *vector.Type) ColumnAppender {
	return collectionColumn('[', ']', NewCells(s.JSONColumnAppenderOf(t.Fields[0].Type), "null", ","))
}

func (s Style) mapColumn(t *vector.Type) ColumnAppender {
	keys := NewCells(EachRow(s.stringAppender(t.Fields[0].Type)), nullKey, ":")
	return collectionColumn('{', '}', keys, NewCells(s.JSONColumnAppenderOf(t.Fields[1].Type), "null", ","))
}

// collectionColumn writes each item as a cell of each child, the last ending in a comma.
func collectionColumn(opening, closing byte, children ...*Cells) ColumnAppender {
	var adjacent bool // the items of a row are one run of text
	rows := EachRow(func(dst []byte, v *vector.Vector, row int) []byte {
		from, to := int(v.Offsets[row]-v.Offsets[0]), int(v.Offsets[row+1]-v.Offsets[0])
		dst = append(dst, opening)
		switch {
		case from == to:
			return append(dst, closing)
		case adjacent:
			first, last := children[0].spans[from], children[0].spans[to-1]
			dst = append(dst, children[0].text[first.Start:last.Start+last.Length]...)
		default:
			for item := from; item < to; item++ {
				for _, child := range children {
					dst = append(dst, child.Cell(item)...)
				}
			}
		}
		dst[len(dst)-1] = closing
		return dst
	})
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		for i, child := range children {
			items := v.Children[i].Slice(int(v.Offsets[0]), int(v.Offsets[v.Len])).Flat(&child.gathered)
			child.Set(items)
			defer child.Release()
			adjacent = len(children) == 1 && len(items.Nulls) == 0
		}
		return rows(dst, spans, v, null, suffix)
	}
}
