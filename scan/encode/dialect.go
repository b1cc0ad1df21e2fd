package encode

import (
	"strings"

	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// dialect is a text format applied to a view's columns. A line is its opening and then a
// cell for each column, and a cell ends with whatever comes before the next value.
type dialect struct {
	header  []byte
	opening string
	columns int
	// column returns the way to write a column, for the use of one goroutine.
	column func(i int) column
}

// column says how the values of one column become cells.
type column struct {
	cells text.ColumnAppender
	// writeLong writes the one row of a vector as cells would, but for the suffix, without
	// holding all its text. The value is not null, and is too long to need padding.
	writeLong    func(out *BlockWriter, value *vector.Vector)
	null, suffix string
	// check, if set, refuses a vector with a value that the format cannot hold.
	check func(*vector.Vector) error
}

const spanSize = 8 // of a simd.Span

// estimateSize returns about how much memory the cells of some rows take.
func (c *column) estimateSize(v *vector.Vector, from, to int) int {
	return text.EstimateSize(v, from, to) + (to-from)*(len(c.null)+len(c.suffix)+spanSize)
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
	cells := text.NewCells(plain, "", "")
	escaped := text.EachRow(func(dst []byte, _ *vector.Vector, i int) []byte { return escape(dst, vector.AsString(cells.Cell(i))) })
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		cells.Set(v)
		defer cells.Release()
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
	return dialect{opening: labels[0], columns: len(fields), column: func(i int) column {
		return column{cells: style.JSONColumnAppenderOf(fields[i].Type), writeLong: writeLong, null: "null", suffix: labels[i+1]}
	}}
}

func tsvDialect(fields []vector.Field, style text.Style) dialect {
	d := dialect{columns: len(fields)}
	for i, field := range fields {
		d.header = append(appendTSV(d.header, field.Name), suffixOf(i, fields, "\t", "\n")...)
	}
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
	d.column = func(i int) column {
		t := fields[i].Type
		c := column{cells: style.ColumnAppenderOf(t), writeLong: writeLong, suffix: suffixOf(i, fields, "\t", "\n")}
		if hasFreeText(t) {
			c.cells = escaping(t, c.cells, appendTSV)
		}
		if len(fields) == 1 { // readers drop a blank line
			c.null = `\N`
		}
		return c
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
