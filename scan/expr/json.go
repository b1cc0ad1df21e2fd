package expr

import (
	"encoding/json"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/parquet-go/jsonlite"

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
var jsonPathStep = regexp.MustCompile(`^(?:\.([^.\["*][^.\[]*)|\."([^"]*)"|\[(?:#?(-[1-9]\d{0,8})|(\d{1,9}))\])`)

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
			match := jsonPathStep.FindStringSubmatch(rest)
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

// follow returns nil if there is nothing at the end of the step.
func (s jsonStep) follow(v *jsonlite.Value) *jsonlite.Value {
	switch {
	case v == nil:
	case s.hasKey && v.Kind() == jsonlite.Object:
		return v.Lookup(s.key)
	case s.hasIndex && v.Kind() == jsonlite.Array && -v.Len() <= s.index && s.index < v.Len():
		return v.Index((s.index + v.Len()) % v.Len())
	}
	return nil
}

// parseJSON returns nil for text that is not JSON.
func parseJSON(s string) *jsonlite.Value {
	// jsonlite recurses with no limit, and package json refuses deep nesting.
	const safeDepth = 10_000
	if len(s) > safeDepth && strings.Count(s, "[")+strings.Count(s, "{") > safeDepth && !json.Valid([]byte(s)) || !jsonlite.Valid(s) {
		return nil
	}
	v, err := jsonlite.Parse(s)
	if err != nil {
		return nil
	}
	return v
}

func jsonValid(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: map1(func(s string) int64 { return int64(bit(parseJSON(s) != nil)) })}
	return f.callConverted(vector.BoolType, args, vector.StringType)
}

// jsonExtract makes json_extract, which gives JSON, and json_extract_string, which gives a
// string without its quotes, and null for JSON's null. Both also take a variant.
func jsonExtract(name string, args []Expr) (Expr, error) {
	path, err := jsonPathArgument(name, args[1])
	if err != nil {
		return nil, err
	}
	document, appendNumber := args[0], appendJSONNumber
	if IsVariant(document.Type()) {
		// Its decimals would lose digits as floats.
		document, appendNumber = variantAsJSON(document), func(dst []byte, number string) []byte { return append(dst, number...) }
	}
	accepted, err := accept(name, []Expr{document}, vector.StringType)
	if err != nil {
		return nil, err
	}
	t := vector.StringType
	if name == "json_extract" {
		t = &vector.Type{Kind: vector.JSON}
	}
	f := &function{name: name, canFail: true, makesNulls: true, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			v := parseJSON(args[0].Strings[row])
			if v == nil {
				return nil, fmt.Errorf("%.80q is not JSON; leave out such rows with json_valid", args[0].Strings[row])
			}
			for _, step := range path {
				v = step.follow(v)
			}
			switch {
			case v == nil || t.Kind == vector.String && v.Kind() == jsonlite.Null:
				setNull(out, row)
				return dst, nil
			case t.Kind == vector.String && v.Kind() == jsonlite.String:
				return append(dst, v.String()...), nil
			}
			return appendCompactJSON(dst, v, appendNumber), nil
		})
	}}
	return f.call(t, accepted[0], args[1]), nil
}

// appendCompactJSON writes a value with no spaces and no needless escapes.
func appendCompactJSON(dst []byte, v *jsonlite.Value, appendNumber func([]byte, string) []byte) []byte {
	switch v.Kind() {
	case jsonlite.String:
		return text.AppendJSONString(dst, v.String())
	case jsonlite.Number:
		return appendNumber(dst, v.JSON())
	case jsonlite.Array:
		dst = append(dst, '[')
		for element := range v.Array {
			dst = appendCompactJSON(separate(dst), element, appendNumber)
		}
		return append(dst, ']')
	case jsonlite.Object:
		dst = append(dst, '{')
		for key, member := range v.Object {
			dst = appendCompactJSON(appendJSONKey(dst, key), member, appendNumber)
		}
		return append(dst, '}')
	}
	return append(dst, v.JSON()...)
}

// separate adds a comma, unless an array or an object has just been opened.
func separate(dst []byte) []byte {
	if last := dst[len(dst)-1]; last == '[' || last == '{' {
		return dst
	}
	return append(dst, ',')
}

func appendJSONKey(dst []byte, key string) []byte {
	return append(text.AppendJSONString(separate(dst), key), ':')
}

// appendJSONNumber spells a number as DuckDB does: a whole one as it is, and any other as
// the shortest text of the nearest float.
func appendJSONNumber(dst []byte, number string) []byte {
	f, err := strconv.ParseFloat(number, 64)
	switch size := math.Abs(f); {
	case number == "-0":
		return append(dst, '0')
	case err != nil || !strings.ContainsAny(number, ".eE"):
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
