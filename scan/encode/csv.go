package encode

import (
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// csvFormat is CSVOptions applied to a view's columns. It never changes.
type csvFormat struct {
	CSVOptions
	style  text.Style
	fields []vector.Field

	newline string
	lone    bool          // there is one column, so an empty cell would be a blank line
	special *simd.ByteSet // text with one of these is quoted
	// quoteAll is set if numbers and times too may look like a separator or a null.
	quoteAll bool
}

// usualNulls are spellings of null that no number, time or boolean has.
var usualNulls = []string{"", `\N`, "NA", "N/A", "#N/A", "NULL", "null", "None", ".", "?", "-"}

func csvDialect(fields []vector.Field, style text.Style, options CSVOptions) dialect {
	f := &csvFormat{CSVOptions: options, style: style, fields: fields, newline: "\n", lone: len(fields) == 1}
	f.separator, f.style.TimeSpace = options.separatorOrComma(), options.timeSpace
	special := "\"\r\n"
	if len(f.separator) == 1 {
		special += f.separator
	}
	switch f.reader {
	case forExcel: // it splits at these in many countries, which could start a formula inside a cell
		special += ";\t"
	case forR: // as.POSIXct ignores an offset
		f.style.Zone = nil
	}
	f.special = simd.NewByteSet(special)
	f.quoteAll = !strings.Contains(",;\t|", f.separator) || !slices.Contains(usualNulls, f.null)
	if f.crlf {
		f.newline = "\r\n"
	}
	d := dialect{header: f.header()}
	for i := range fields {
		d.columns = append(d.columns, f.column(i))
	}
	return d
}

func (f *csvFormat) header() (header []byte) {
	if f.bom {
		header = []byte("\uFEFF")
	}
	if f.noHeader {
		return header
	}
	for i, field := range f.fields {
		header = append(f.appendText(header, field.Name), suffixOf(i, f.fields, f.separator, f.newline)...)
	}
	return header
}

func (f *csvFormat) column(i int) column {
	field := f.fields[i]
	t := field.Type
	c := column{writeLong: f.writeLong}
	c.Cells, c.Null, c.Suffix = f.spelling(t), f.nullOf(t), suffixOf(i, f.fields, f.separator, f.newline)
	switch {
	case t.IsText() && f.null == "" && len(f.separator) == 1 && f.reader != forExcel:
		c.Cells = f.plainText(escaping(t, c.Cells, f.appendField))
	case hasFreeText(t):
		c.Cells = escaping(t, c.Cells, f.appendText)
	case f.quoteAll || f.decimalComma && f.separator == "," && t.IsNumber():
		c.Cells = escaping(t, c.Cells, f.appendField)
	}
	if t.IsText() {
		c.appendText = f.appendText
	}
	if t.IsText() && (f.reader == forR || f.reader == forSQLite) {
		c.check = func(v *vector.Vector) error { return f.checkNoneReadsAsNull(field.Name, v) }
	}
	return c
}

// plainText is for text that is quoted only if it is empty or has a special byte. It leaves to
// careful the vectors of a lone column that have another reason.
func (f *csvFormat) plainText(careful text.ColumnAppender) text.ColumnAppender {
	plain := text.PlainColumn(simd.NewPlain(f.special, simd.QuoteAsNeeded), f.appendField)
	return func(dst []byte, spans []simd.Span, v *vector.Vector, null, suffix string) []byte {
		if f.lone && slices.ContainsFunc(v.Strings[:v.Len], func(s string) bool { return s != "" && !startsVisibly(s) && f.isNoRow(s) }) {
			return careful(dst, spans, v, null, suffix)
		}
		return plain(dst, spans, v, null, suffix)
	}
}

func (f *csvFormat) nullOf(t *vector.Type) string {
	switch {
	case f.lone && !f.hasNull:
		return `""` // readers drop a blank line
	case f.reader == forR && f.null == `\N` && !f.lone && (t.IsNumber() || t.Kind == vector.Bool):
		return "" // which read.csv takes for a missing number whatever its na.strings are
	default:
		return f.null
	}
}

// checkNoneReadsAsNull is for programs that drop quotes before they look for nulls.
func (f *csvFormat) checkNoneReadsAsNull(name string, v *vector.Vector) error {
	for row := range v.Len {
		if flat, i := v.Resolve(row); flat.Strings[i] == f.null && !flat.IsNull(i) {
			return fmt.Errorf("column %s holds the text '%s', which csv/%s writes for null; choose another, as in csv/%[3]s,null.MISSING",
				name, f.null, f.reader)
		}
	}
	return nil
}

func (f *csvFormat) needsQuotes(s string) bool {
	return f.special.In(s) || s == "" || s == f.null ||
		len(f.separator) > 1 && strings.Contains(s, f.separator) ||
		f.lone && f.isNoRow(s)
}

// isNoRow reports whether a line would be taken for a blank one, or for the end of COPY's data.
func (f *csvFormat) isNoRow(line string) bool {
	return strings.TrimSpace(line) == "" || f.reader == forPostgres && line == `\.`
}

// startsVisibly is a quick proof, good for nearly all text, that a line which is not empty is a row.
func startsVisibly(line string) bool { return ' ' < line[0] && line[0] <= '~' && line[0] != '\\' }

// isFormula reports whether text needs a leading ' to keep a spreadsheet from running it.
func (f *csvFormat) isFormula(s string) bool {
	return f.reader == forExcel && s != "" && strings.IndexByte("=+-@\t\r", s[0]) >= 0
}

var quoteDoubler = simd.NewEscaper(map[byte]string{'"': `""`})

// appendField appends s, in quotes if it needs them.
func (f *csvFormat) appendField(dst []byte, s string) []byte {
	if !f.needsQuotes(s) {
		return append(dst, s...)
	}
	dst, _ = quoteDoubler.Append(append(dst, '"'), s)
	return append(dst, '"')
}

// appendText is appendField for what is not a number or a time.
func (f *csvFormat) appendText(dst []byte, s string) []byte {
	if !f.isFormula(s) {
		return f.appendField(dst, s)
	}
	if !f.needsQuotes(s) {
		return append(append(dst, '\''), s...)
	}
	dst, _ = quoteDoubler.Append(append(dst, `"'`...), s)
	return append(dst, '"')
}

// writeLong reads the value twice, the first time to see whether it needs quotes.
func (f *csvFormat) writeLong(out *BlockWriter, value *vector.Vector) {
	pieces := f.pieces(value)
	quoted, blank := false, true
	for piece := range pieces {
		blank = blank && strings.TrimSpace(piece) == ""
		quoted = f.special.In(piece) || strings.Contains(piece, f.separator)
		if quoted {
			break
		}
	}
	if quoted || blank && f.lone {
		out.add(`"`)
		defer out.add(`"`)
	}
	first := true
	for piece := range pieces {
		if first && f.isFormula(piece) {
			out.add("'")
		}
		out.addEscaped(quoteDoubler, piece)
		first = false
	}
}
