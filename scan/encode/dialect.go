package encode

import (
	"strings"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// Format is a text format.
type Format uint8

// The text formats.
const (
	CSV Format = iota
	TSV
	JSONL
	Excel
)

// dialect is a format applied to a view's columns. A line is its opening and then a
// cell for each column, and a cell ends with whatever comes before the next value.
type dialect struct {
	format   Format
	header   []byte
	opening  string
	suffixes []string
	null     string
	lone     bool // with one column, a blank line would be lost on readers
}

func newDialect(format Format, fields []vector.Field) *dialect {
	d := &dialect{format: format, lone: len(fields) == 1, suffixes: make([]string, len(fields))}
	if format == JSONL {
		label := func(before string, f vector.Field) string {
			return string(text.AppendJSONString([]byte(before), f.Name)) + ":"
		}
		d.opening, d.null, d.suffixes[len(fields)-1] = label("{", fields[0]), "null", "}\n"
		for i, field := range fields[1:] {
			d.suffixes[i] = label(",", field)
		}
		return d
	}
	separator, newline, loneNull := ",", "\n", `""`
	switch format {
	case TSV:
		separator, loneNull = "\t", `\N`
	case Excel:
		newline, d.header = "\r\n", []byte("\uFEFF")
	}
	if d.lone {
		d.null = loneNull
	}
	for i, field := range fields {
		if d.suffixes[i] = separator; i == len(fields)-1 {
			d.suffixes[i] = newline
		}
		d.header = append(d.appendText(d.header, field.Name), d.suffixes[i]...)
	}
	return d
}

// appender returns what writes a value of a type in the dialect, for one goroutine.
func (d *dialect) appender(t *vector.Type) text.Appender {
	plain := text.Style{}.AppenderOf(t)
	switch {
	case d.format == JSONL:
		return text.Style{}.JSONAppenderOf(t)
	case t.IsText():
		return func(dst []byte, v *vector.Vector, i int) []byte { return d.appendText(dst, v.Strings[i]) }
	case t.Kind == vector.Binary || t.Storage() == vector.Nested:
		var scratch []byte
		return func(dst []byte, v *vector.Vector, i int) []byte {
			scratch = plain(scratch[:0], v, i)
			return d.appendText(dst, vector.AsString(scratch))
		}
	default:
		return plain
	}
}

func (d *dialect) appendText(dst []byte, s string) []byte {
	if d.format == TSV {
		return appendEscaped(dst, s)
	}
	formula := d.format == Excel && s != "" && strings.IndexByte("=+-@\t\r", s[0]) >= 0
	// Excel splits at semicolons in many countries, which could start a formula inside a cell.
	quoted := s == "" || holdsAny(s, &quotedInCSV) || d.lone && strings.TrimSpace(s) == "" ||
		d.format == Excel && strings.ContainsAny(s, ";\t")
	if quoted {
		dst, s = append(dst, '"'), strings.ReplaceAll(s, `"`, `""`)
	}
	if formula {
		dst = append(dst, '\'')
	}
	if dst = append(dst, s...); quoted {
		dst = append(dst, '"')
	}
	return dst
}

// Each table is zero for the bytes that need no care. That of TSV holds the escapes.
var (
	quotedInCSV  = [256]byte{',': 1, '"': 1, '\n': 1, '\r': 1}
	escapedInTSV = [256]byte{'\t': 't', '\n': 'n', '\r': 'r', '\\': '\\'}
)

func holdsAny(s string, special *[256]byte) bool {
	var found byte
	for ; len(s) >= 4; s = s[4:] {
		found |= special[s[0]] | special[s[1]] | special[s[2]] | special[s[3]]
	}
	for i := range len(s) {
		found |= special[s[i]]
	}
	return found != 0
}

func appendEscaped(dst []byte, s string) []byte {
	// Readers that allow quoting would take a leading quote for it.
	if strings.HasPrefix(s, `"`) {
		dst = append(dst, '\\')
	}
	if !holdsAny(s, &escapedInTSV) {
		return append(dst, s...)
	}
	for i := range len(s) {
		if escape := escapedInTSV[s[i]]; escape != 0 {
			dst = append(dst, '\\', escape)
		} else {
			dst = append(dst, s[i])
		}
	}
	return dst
}
