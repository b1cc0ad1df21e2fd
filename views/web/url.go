package web

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"prunefs/scan/lazyregexp"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

// A view's path has percent-escapes of its own, which each step decodes after it has split
// its argument. So a URL's path is passed on undecoded. The exception is text in raw quotes,
// which no step decodes, but in which a client cannot help escaping some characters.

// maskedPercent stands for a "%" that starts no escape, as in LIKE 'A%', on its way through
// net/http, which would refuse the request. UTF-8 never has this byte.
const maskedPercent = "\xff"

// maskLonePercents changes a request line in what was read from a connection. Requests
// have no bodies, so nothing else looks like one.
func maskLonePercents(read []byte) {
	end := bytes.Index(read, []byte(" HTTP/1."))
	for i := end - 1; i >= 0 && read[i] != ' '; i-- {
		if read[i] == '%' && !isEscape(string(read[i:i+3])) {
			read[i] = maskedPercent[0]
		}
	}
}

func isEscape(s string) bool { return len(s) >= 3 && s[0] == '%' && len(grammar.Unescape(s[:3])) == 1 }

// rawPath returns the path as the client wrote it. RawPath is set unless that is the usual spelling.
func rawPath(r *http.Request) string {
	return strings.ReplaceAll(cmp.Or(r.URL.RawPath, r.URL.EscapedPath()), maskedPercent, "%")
}

// viewPath returns the segments that a mount would be given for a URL's path.
func viewPath(raw string) ([]string, error) {
	var path []string
	for segment := range strings.SplitSeq(raw, "/") {
		switch {
		case segment == "..":
			return nil, route.BadArgument(errors.New(`a path cannot hold ".."`))
		case segment != "" && segment != ".":
			path = append(path, decodeQuoted(segment))
		}
	}
	return path, nil
}

var (
	// quoted is a text or a name in raw quotes.
	quoted = lazyregexp.New(`'(?:[^']|'')*'|"(?:[^"]|"")*"`)
	// forcedEscapes are those of a space, <, >, the four signs that browsers add, and non-ASCII bytes.
	forcedEscapes = lazyregexp.New(`(?i)%(?:20|3[CE]|5E|7[BCD])|(?:%[89A-F][0-9A-F])+`)
)

// decodeQuoted undoes what a client did to a segment with raw quotes. Only the escape of a
// quote mark needs care for where it stands: outside quotes, the others mean the same either way.
func decodeQuoted(segment string) string {
	if !strings.ContainsAny(segment, `'"`) {
		return segment
	}
	segment = quoted().ReplaceAllStringFunc(segment, func(text string) string {
		if text[0] == '"' {
			return text
		}
		return strings.ReplaceAll(text, "%22", `"`)
	})
	return forcedEscapes().ReplaceAllStringFunc(segment, func(escapes string) string {
		if decoded := grammar.Unescape(escapes); utf8.ValidString(decoded) {
			return decoded
		}
		return escapes // such as the start of LIKE '%ab'
	})
}

// wordForm matches what comes before the value of a predicate such as name.eq.'a b'.
var wordForm = lazyregexp.New(`^[^']*\.(?i:eq|ne|lt|le|gt|ge|in|notin|between|starts|ends|contains)\.`)

// urlSegment spells a segment of a view's path so that it means the same in a URL, and no
// client changes it. Outside quotes, plain is applied to it first.
func urlSegment(segment string, plain *strings.Replacer) string {
	var url strings.Builder
	start := 0
	for _, span := range quoted().FindAllStringIndex(segment, -1) {
		url.WriteString(escapeUnsafe(plain.Replace(segment[start:span[0]])))
		start = span[1]
		text := strings.NewReplacer("%2F", "/", "%2f", "/").Replace(segment[span[0]:span[1]])
		switch escaped := escapeUnsafe(text); {
		case text[0] == '\'' && !strings.Contains(text, "%") && decodeQuoted(escaped) == strings.ReplaceAll(text, "/", "%2F"):
			url.WriteString(escaped)
		case text[0] == '\'' && wordForm().MatchString(segment): // there, escaped quotes would be part of the value
			url.WriteString(escapeUnsafe(grammar.Escape(strings.ReplaceAll(text[1:len(text)-1], "''", "'"))))
		default:
			url.WriteString(escapeUnsafe(grammar.Escape(text)))
		}
	}
	return url.String() + escapeUnsafe(plain.Replace(segment[start:]))
}

// urlPath spells the path of a directory, with a slash after each segment.
func urlPath(path []string) string {
	var url strings.Builder
	for _, segment := range path {
		url.WriteString(urlSegment(segment, strings.NewReplacer()) + "/")
	}
	return url.String()
}

// escapeUnsafe escapes the bytes that cannot stand in a segment of a URL, and keeps the escapes that it finds.
func escapeUnsafe(s string) string {
	var escaped strings.Builder
	for i := range len(s) {
		if c := s[i]; c <= ' ' || c > '~' || strings.IndexByte("\"#/<>?\\^`{|}", c) >= 0 || c == '%' && !isEscape(s[i:]) {
			fmt.Fprintf(&escaped, "%%%02X", c)
		} else {
			escaped.WriteByte(c)
		}
	}
	return escaped.String()
}

// urlName spells the name of a real entry, in which no character has a meaning.
func urlName(name string, siblings []string) string {
	spelled := escapeUnsafe(strings.NewReplacer("%", "%25", "'", "%27").Replace(name))
	if spelled == name || !slices.Contains(siblings, spelled) {
		return spelled
	}
	// An entry that is really called a%20b would be found first, so escape every byte.
	return "%" + strings.ReplaceAll(fmt.Sprintf("% x", name), " ", "%")
}
