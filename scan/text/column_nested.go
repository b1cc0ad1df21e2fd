package text

import (
	"slices"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

func (s Style) jsonColumn(t *vector.Type, suffix string) Column {
	return Column{s.JSONColumnAppenderOf(t), "null", suffix}
}

func (s Style) structColumn(t *vector.Type) ColumnAppender {
	if len(t.Fields) == 0 {
		return EachRow(s.structAppender(t))
	}
	labels := JSONLabels(t.Fields)
	members := make([]Column, len(t.Fields))
	for i, field := range t.Fields {
		members[i] = s.jsonColumn(field.Type, labels[i+1])
	}
	rows, last := s.NewRows(labels[0], members...), len(members)-1
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		rows.setSuffix(last, labels[last+1]+suffix)
		most := rows.Format(v.Children, 0, v.Len)
		defer rows.Release()
		return markNulls(rows.Append(slices.Grow(dst, most), spans), spans, v.Nulls, null, suffix)
	}
}

func (s Style) listColumn(t *vector.Type) ColumnAppender {
	return collectionColumn('[', ']', s.NewRows("", s.jsonColumn(t.Fields[0].Type, ",")))
}

func (s Style) mapColumn(t *vector.Type) ColumnAppender {
	keys := Column{s.stringColumn(t.Fields[0].Type), nullKey, ":"}
	return collectionColumn('{', '}', s.NewRows("", keys, s.jsonColumn(t.Fields[1].Type, ",")))
}

// collectionColumn writes the items of all the rows, each ending in a comma, and then puts
// those of each row in brackets.
func collectionColumn(opening, closing byte, items *Rows) ColumnAppender {
	var (
		text  []byte
		cells []simd.Span
	)
	rows := EachRow(func(dst []byte, v *vector.Vector, row int) []byte {
		from, to := v.Offsets[row]-v.Offsets[0], v.Offsets[row+1]-v.Offsets[0]
		if from == to {
			return append(dst, opening, closing)
		}
		first, last := cells[from], cells[to-1]
		dst = append(append(dst, opening), text[first.Start:last.Start+last.Length]...)
		dst[len(dst)-1] = closing
		return dst
	})
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		text, cells = items.Joined(v.Children, int(v.Offsets[0]), int(v.Offsets[v.Len]))
		defer items.Release()
		return rows(dst, spans, v, null, suffix)
	}
}
