package encode

import (
	"strings"

	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// dialect is a text format applied to a view's columns, for the use of one goroutine. A line is
// its opening and then a cell for each column, and a cell ends with whatever comes before the next value.
type dialect struct {
	header  []byte
	opening string
	columns []column
}

// column says how the values of one column become cells.
type column struct {
	text.Column
	// writeLong writes the one row of a vector as Cells would, but for the suffix, without
	// holding all its text. The value is not null, and is too long to need padding.
	writeLong func(out *BlockWriter, value *vector.Vector)
	// appendText, if set, appends a string of a text column as Cells would, but for the suffix.
	appendText func(dst []byte, s string) []byte
	// check, if set, refuses a vector with a value that the format cannot hold.
	check func(*vector.Vector) error
}

// newRows returns what formats some columns together.
func newRows(style text.Style, opening string, columns []column) *text.Rows {
	cells := make([]text.Column, len(columns))
	for i, c := range columns {
		cells[i] = c.Column
	}
	return style.NewRows(opening, cells...)
}

// suffixOf returns what follows column i of a line.
func suffixOf(i int, fields []vector.Field, separator, newline string) string {
	if i == len(fields)-1 {
		return newline
	}
	return separator
}

// hasFreeText reports whether the text of a type may hold any character.
func hasFreeText(t *vector.Type) bool {
	return t.IsText() || t.Kind == vector.Binary || t.Storage() == vector.Nested
}

// escaping returns the cells that an escape makes of the plain text of a type.
func escaping(t *vector.Type, plain text.ColumnAppender, escape func(dst []byte, s string) []byte) text.ColumnAppender {
	if t.IsText() {
		return text.EachRow(func(dst []byte, v *vector.Vector, i int) []byte { return escape(dst, v.Strings[i]) })
	}
	var (
		unescaped []byte
		cells     []simd.Span
	)
	rows := text.Style{}.NewRows("", text.Column{Cells: plain})
	escaped := text.EachRow(func(dst []byte, _ *vector.Vector, i int) []byte {
		return escape(dst, vector.AsString(unescaped[cells[i].Start:][:cells[i].Length]))
	})
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		unescaped, cells = rows.Joined([]*vector.Vector{v}, 0, v.Len)
		defer rows.Release()
		return escaped(dst, spans, v, null, suffix)
	}
}

func jsonlDialect(fields []vector.Field, style text.Style) dialect {
	labels := text.JSONLabels(fields)
	labels[len(fields)] += "\n"
	writeLong := func(out *BlockWriter, value *vector.Vector) {
		for piece := range style.JSONPieces(value, 0) {
			out.add(piece)
		}
	}
	d := dialect{opening: labels[0]}
	for i, field := range fields {
		c := column{writeLong: writeLong}
		c.Cells, c.Null, c.Suffix = style.JSONColumnAppenderOf(field.Type), "null", labels[i+1]
		if field.Type.IsText() {
			c.appendText = text.AppendJSONString
		}
		d.columns = append(d.columns, c)
	}
	return d
}

func tsvDialect(fields []vector.Field, style text.Style) (d dialect) {
	writeLong := func(out *BlockWriter, value *vector.Vector) {
		first := true
		for piece := range style.Pieces(value, 0) {
			if first && piece[0] == '"' { // as appendTSV does
				out.add(`\`)
			}
			out.addEscaped(tsvEscaper, piece)
			first = false
		}
	}
	for i, field := range fields {
		c := column{writeLong: writeLong}
		c.Cells, c.Suffix = style.ColumnAppenderOf(field.Type), suffixOf(i, fields, "\t", "\n")
		switch {
		case field.Type.IsText():
			c.Cells = text.PlainColumn(simd.NewPlain(simd.NewByteSet("\t\n\r\\\""), simd.QuoteNone), appendTSV)
			c.appendText = appendTSV
		case hasFreeText(field.Type):
			c.Cells = escaping(field.Type, c.Cells, appendTSV)
		}
		if len(fields) == 1 { // readers drop a blank line
			c.Null = `\N`
		}
		d.header = append(appendTSV(d.header, field.Name), c.Suffix...)
		d.columns = append(d.columns, c)
	}
	return d
}

var tsvEscaper = simd.NewEscaper(map[byte]string{'\t': `\t`, '\n': `\n`, '\r': `\r`, '\\': `\\`})

func appendTSV(dst []byte, s string) []byte {
	// Readers that allow quoting would take a leading quote for it.
	if strings.HasPrefix(s, `"`) {
		dst = append(dst, '\\')
	}
	dst, _ = tsvEscaper.Append(dst, s)
	return dst
}
