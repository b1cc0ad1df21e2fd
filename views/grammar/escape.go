package grammar

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// decodeAt returns the byte that s starts with once decoded, and its length in s.
func decodeAt(s string) (c byte, size int) {
	if len(s) >= 3 && s[0] == '%' {
		if n, err := strconv.ParseUint(s[1:3], 16, 8); err == nil {
			return byte(n), 3
		}
	}
	return s[0], 1
}

// Unescape percent-decodes once. A % without two hex digits stands for itself.
func Unescape(raw string) string {
	if !strings.Contains(raw, "%") {
		return raw
	}
	var decoded []byte
	for raw != "" {
		c, size := decodeAt(raw)
		decoded, raw = append(decoded, c), raw[size:]
	}
	return string(decoded)
}

// A slash cannot be written in a path segment, so it is decoded even inside quotes.
var unescapeSlashes = strings.NewReplacer("%2F", "/", "%2f", "/")

// unescapeSQL percent-decodes what is outside raw quotes.
func unescapeSQL(raw string) string {
	var decoded []byte
	var open byte // the quote mark that is open, if any
	var protected bool
	for raw != "" {
		c, size := decodeAt(raw)
		if protected && c != '/' {
			c, size = raw[0], 1
		}
		if c == open {
			open, protected = 0, false
		} else if open == 0 && (c == '\'' || c == '"') {
			open, protected = c, size == 1
		}
		decoded, raw = append(decoded, c), raw[size:]
	}
	return string(decoded)
}

// escapeExcept percent-encodes all but letters, digits and the given characters.
func escapeExcept(s, kept string) string {
	var escaped strings.Builder
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		if unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune(kept, r) {
			escaped.WriteRune(r)
		} else {
			for _, c := range []byte(s[i : i+size]) {
				fmt.Fprintf(&escaped, "%%%02X", c)
			}
		}
		i += size
	}
	return escaped.String()
}

// Escape spells a name or a value so that no shell, client or step misreads it.
func Escape(s string) string {
	if strings.EqualFold(s, "null") || s == "." || s == ".." {
		return fmt.Sprintf("%%%02X%s", s[0], s[1:])
	}
	return escapeExcept(s, "_-.+@")
}

// escapeSQL is Escape for SQL. Brackets and commas stay, except inside quotes.
func escapeSQL(s string) string {
	var escaped strings.Builder
	for {
		start := strings.IndexAny(s, `'"`)
		if start < 0 {
			return escaped.String() + escapeExcept(s, "_-.+@(),")
		}
		end := start + 2 + strings.IndexByte(s[start+1:], s[start])
		escaped.WriteString(escapeExcept(s[:start], "_-.+@(),") + escapeExcept(s[start:end], "_-.+@"))
		s = s[end:]
	}
}

// Equality spells the predicate that keeps one value of a flat column, as by/
// lists it: year.eq.2024 or year.null.
func (s Scope) Equality(field vector.Field, value vector.Value) string {
	if value.Null {
		return Escape(field.Name) + ".null"
	}
	return Escape(field.Name) + ".eq." + Escape(string(text.Style{Zone: s.Zone}.Append(nil, field.Type, value)))
}

// unquote returns what is between the given quote marks, if they surround s.
func unquote(s string, mark byte) (inner string, ok bool) {
	if len(s) < 2 || s[0] != mark || s[len(s)-1] != mark {
		return s, false
	}
	return s[1 : len(s)-1], true
}

// splitItems splits a list at the commas outside quotes and brackets. A mark that
// is never closed, as in the name of a column called it's, is an ordinary character.
func splitItems(raw string) []string {
	var commas, brackets []int // brackets holds len(commas) as each was opened
	for i := 0; i < len(raw); i++ {
		switch c := raw[i]; c {
		case '\'', '"':
			if inWord := i > 0 && isWordByte(raw[i-1]); !inWord {
				i += 1 + strings.IndexByte(raw[i+1:], c)
			}
		case '(':
			brackets = append(brackets, len(commas))
		case ')':
			if last := len(brackets) - 1; last >= 0 {
				commas, brackets = commas[:brackets[last]], brackets[:last]
			}
		case ',':
			commas = append(commas, i)
		}
	}
	var items []string
	start := 0
	for _, comma := range commas {
		items, start = append(items, raw[start:comma]), comma+1
	}
	return append(items, raw[start:])
}

func isWordByte(c byte) bool {
	return c >= utf8.RuneSelf || unicode.IsLetter(rune(c)) || unicode.IsDigit(rune(c))
}

// splitValues splits a list of values at the commas outside single quotes.
func splitValues(raw string) []string {
	var values []string
	for {
		end := 0
		if trimmed := strings.TrimLeft(raw, " "); strings.HasPrefix(trimmed, "'") {
			end = len(raw) - len(trimmed) + closingQuote(trimmed)
		}
		comma := strings.IndexByte(raw[end:], ',')
		if comma < 0 {
			return append(values, raw)
		}
		values, raw = append(values, raw[:end+comma]), raw[end+comma+1:]
	}
}

// closingQuote returns the place of the first lone quote that ends a value, or 0.
func closingQuote(s string) int {
	for i := 1; i < len(s); i++ {
		switch rest := s[i+1:]; {
		case s[i] != '\'':
		case strings.HasPrefix(rest, "'"):
			i++
		case rest == "" || strings.HasPrefix(strings.TrimLeft(rest, " "), ","):
			return i
		}
	}
	return 0
}
