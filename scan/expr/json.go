package expr

import (
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/parquet-go/jsonlite"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// A jsonStep leads from an object to a member, or from an array to an element.
type jsonStep struct {
	key              string
	index            int // from 0, or back from the end if negative
	hasKey, hasIndex bool
}

// jsonPathStep matches .key, ."any key", [2], and [#-1] or [-1] for the last element.
var jsonPathStep = lazyregexp.New(`^(?:\.([^.\["*][^.\[]*)|\."([^"]*)"|\[(?:#?(-[1-9]\d{0,8})|(\d{1,9}))\])`)

// jsonPathArgument takes DuckDB's forms: $.a[0], the pointer /a/0, one key, or one index.
func jsonPathArgument(name string, arg Expr) ([]jsonStep, error) {
	if value, constant := Constant(arg); constant && arg.Type().Kind == vector.Int {
		return []jsonStep{{index: int(value.Int), hasIndex: true}}, nil
	}
	path, err := constantText(name, "a path such as '$.a.b'", arg)
	var steps []jsonStep
	switch {
	case err != nil || path == "":
	case path[0] == '/':
		for key := range strings.SplitSeq(path[1:], "/") {
			index, err := strconv.ParseUint(key, 10, 31)
			key = strings.ReplaceAll(strings.ReplaceAll(key, "~1", "/"), "~0", "~")
			steps = append(steps, jsonStep{key: key, hasKey: true, index: int(index), hasIndex: err == nil})
		}
	case path[0] == '$':
		for rest := path[1:]; rest != ""; {
			match := jsonPathStep().FindStringSubmatch(rest)
			if match == nil {
				return nil, fmt.Errorf(`%s cannot follow %s at %q; a path leads to one value, as in '$.items[0]."unit price"'`, name, arg, rest)
			}
			index, err := strconv.Atoi(match[3] + match[4])
			steps, rest = append(steps, jsonStep{key: match[1] + match[2], hasKey: err != nil, index: index, hasIndex: err == nil}), rest[len(match[0]):]
		}
	default:
		steps = []jsonStep{{key: path, hasKey: true}}
	}
	return steps, err
}

// follow takes the step from the value that starts with a token, and returns the first token
// of what it leads to, or "" if there is nothing. The text must be valid JSON.
func (s jsonStep) follow(token string, tokens *jsonlite.Tokenizer) string {
	switch {
	case token == "{" && s.hasKey:
		for key := nextItem(tokens); key != "}"; key = nextItem(tokens) {
			value := nextItem(tokens)
			if name, _ := jsonlite.Unquote(key); name == s.key {
				return value
			}
			skipValue(value, tokens)
		}
	case token == "[":
		length, ahead := 0, *tokens
		for element := nextItem(&ahead); element != "]"; element = nextItem(&ahead) {
			skipValue(element, &ahead)
			length++
		}
		if at, ok := s.position(length); ok {
			for range at {
				skipValue(nextItem(tokens), tokens)
			}
			return nextItem(tokens)
		}
	}
	return ""
}

// nextItem returns the next token that is not a comma or a colon.
func nextItem(tokens *jsonlite.Tokenizer) string {
	token, _ := tokens.Next()
	if token == "," || token == ":" {
		token, _ = tokens.Next()
	}
	return token
}

// skipValue reads the rest of the value that starts with a token.
func skipValue(token string, tokens *jsonlite.Tokenizer) {
	for depth := nesting(token); depth > 0; depth += nesting(token) {
		token, _ = tokens.Next()
	}
}

// nesting returns 1 for a token that opens an array or an object, -1 for one that closes it,
// and else 0.
func nesting(token string) int {
	return vector.Bit(token == "[" || token == "{") - vector.Bit(token == "]" || token == "}")
}

// position returns the element that the step leads to in an array of some length, if any.
func (s jsonStep) position(length int) (at int, ok bool) {
	at = s.index + length*vector.Bit(s.index < 0)
	return at, s.hasIndex && 0 <= at && at < length
}

func isJSON(s string) bool {
	// jsonlite is faster but recurses with no limit, and package json refuses deep nesting.
	const safeDepth = 10_000
	if len(s) > safeDepth && strings.Count(s, "[")+strings.Count(s, "{") > safeDepth {
		return json.Valid([]byte(s))
	}
	return jsonlite.Valid(s)
}

func jsonValid(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: map1(func(s string) int64 { return int64(vector.Bit(isJSON(s))) })}
	return f.callConverted(vector.BoolType, args, vector.StringType)
}

// jsonExtract makes json_extract, which gives JSON, and json_extract_string, which gives a
// string without its quotes, and null for JSON's null. Both also take a variant.
func jsonExtract(name string, args []Expr) (Expr, error) {
	path, err := jsonPathArgument(name, args[1])
	if err != nil {
		return nil, err
	}
	t := vector.StringType
	if name == "json_extract" {
		t = &vector.Type{Kind: vector.JSON}
	}
	f := &function{name: name, canFail: true, makesNulls: true}
	if IsVariant(args[0].Type()) {
		f.kernel = extractFromVariants(path)
		return f.call(t, args...), nil
	}
	document, err := accept(name, args[:1], vector.StringType)
	if err != nil {
		return nil, err
	}
	f.kernel = extractFromJSON(path)
	return f.call(t, document[0], args[1]), nil
}

// extractFromJSON is not inlined for the same reason as clockPart: each row would allocate its tokenizer.
//
//go:noinline
func extractFromJSON(path []jsonStep) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		asText := out.Type.Kind == vector.String
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			s := args[0].Strings[row]
			if !isJSON(s) {
				return nil, fmt.Errorf("%.80q is not JSON; leave out such rows with json_valid", s)
			}
			tokens := jsonlite.Tokenize(s)
			token := nextItem(tokens)
			for _, step := range path {
				token = step.follow(token, tokens)
			}
			switch {
			case token == "" || asText && token == "null":
				setNull(out, row)
				return dst, nil
			case asText && token[0] == '"':
				return jsonlite.AppendUnquote(dst, token)
			}
			return appendCompactJSON(dst, token, tokens)
		})
	}
}

// appendCompactJSON writes the value that starts with a token, with no spaces and no needless escapes.
func appendCompactJSON(dst []byte, token string, tokens *jsonlite.Tokenizer) ([]byte, error) {
	for depth := 0; ; token, _ = tokens.Next() {
		switch first := token[0]; {
		case first == '"':
			s, err := jsonlite.Unquote(token)
			if err != nil {
				return nil, err
			}
			dst = text.AppendJSONString(dst, s)
		case first == '-' || '0' <= first && first <= '9':
			dst = appendJSONNumber(dst, token)
		default:
			dst = append(dst, token...)
		}
		depth += nesting(token)
		if depth == 0 {
			return dst, nil
		}
	}
}

// appendJSONNumber spells a number as DuckDB does: a whole one as it is, and any other as
// the shortest text of the nearest float.
func appendJSONNumber(dst []byte, number string) []byte {
	if number == "-0" {
		return append(dst, '0')
	}
	if isShortestSpelling(number) {
		return append(dst, number...)
	}
	f, err := strconv.ParseFloat(number, 64)
	switch size := math.Abs(f); {
	case err != nil:
		return append(dst, number...)
	case size != 0 && size < 1e-6 || size >= 1e21:
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'e', -1, 64), "e")
		power, _ := strconv.Atoi(exponent)
		return fmt.Appendf(dst, "%se%d", digits, power)
	case f == math.Trunc(f):
		return append(strconv.AppendFloat(dst, f, 'f', -1, 64), ".0"...)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

// isShortestSpelling reports whether a JSON number is whole, or else is sure to be the shortest text of its float.
// No two decimals of 15 digits have the same float.
func isShortestSpelling(number string) bool {
	const mostDigits = 15
	hasPoint := false
	for _, c := range []byte(number) {
		if c == 'e' || c == 'E' {
			return false
		}
		hasPoint = hasPoint || c == '.'
	}
	return !hasPoint || len(number) <= mostDigits+1 && !strings.HasSuffix(number, "0") && !strings.Contains(number, "0.000000")
}
