package expr

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"prunefs/scan/vector"
)

var lowerCase = &function{name: "lower", kernel: map1(strings.ToLower)}

func textFunction(compute func(string) string) maker {
	return func(name string, args []Expr) (Expr, error) {
		return (&function{name: name, kernel: map1(compute)}).accepting(vector.StringType, args, vector.StringType)
	}
}

// eachText makes a kernel whose results are text, from a function of a row.
func eachText(compute func(args []*vector.Vector, row int) string) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		for row := range out.Strings {
			out.Strings[row] = compute(args, row)
		}
		return nil
	}
}

// length counts characters, bytes of binary, or the elements of a list or map.
func length(name string, args []Expr) (Expr, error) {
	f := &function{name: name}
	switch args[0].Type().Kind {
	case vector.List, vector.Map:
		f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
			for i := range out.Ints {
				out.Ints[i] = int64(args[0].Offsets[i+1] - args[0].Offsets[i])
			}
			return nil
		}
	case vector.Binary:
		f.kernel = map1(func(s string) int64 { return int64(len(s)) })
	default:
		f.kernel = map1(func(s string) int64 { return int64(utf8.RuneCountInString(s)) })
		return f.accepting(vector.Int64Type, args, vector.StringType)
	}
	return f.call(vector.Int64Type, args...), nil
}

func trim(name string, args []Expr) (Expr, error) {
	left, right := name != "rtrim", name != "ltrim"
	f := &function{name: name, kernel: eachText(func(args []*vector.Vector, row int) string {
		s := args[0].Strings[row]
		unwanted := func(r rune) bool {
			if len(args) > 1 {
				return strings.ContainsRune(args[1].Strings[row], r)
			}
			return unicode.Is(unicode.Zs, r)
		}
		if left {
			s = strings.TrimLeftFunc(s, unwanted)
		}
		if right {
			s = strings.TrimRightFunc(s, unwanted)
		}
		return s
	})}
	return f.accepting(vector.StringType, args, vector.StringType)
}

// characters returns the characters of s from position from up to to, from zero.
func characters(s string, from, to int64) string {
	skip := func(s string, n int64) int {
		for offset := range s {
			if n--; n < 0 {
				return offset
			}
		}
		return len(s)
	}
	from = max(from, 0)
	s = s[skip(s, from):]
	return s[:skip(s, to-from)]
}

// clamped keeps a count of characters far from overflow, with the same effect.
func clamped(n int64) int64 { return min(max(n, -math.MaxUint32), math.MaxUint32) }

// substring counts from 1, or back from the end if the start is negative.
func substring(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: eachText(func(args []*vector.Vector, row int) string {
		s, start, count := args[0].Strings[row], clamped(args[1].Ints[row])-1, int64(math.MaxInt64/2)
		if len(args) > 2 {
			count = clamped(args[2].Ints[row])
		}
		if start < -1 {
			start += int64(utf8.RuneCountInString(s)) + 1
		}
		return characters(s, min(start, start+count), max(start, start+count))
	})}
	return f.accepting(vector.StringType, args, vector.StringType, vector.Int64Type)
}

// edge makes left and right. A negative count says how many characters to drop.
func edge(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: map2(func(s string, count int64) string {
		total := int64(utf8.RuneCountInString(s))
		if count = clamped(count); count < 0 {
			count += total
		}
		if name == "left" {
			return characters(s, 0, count)
		}
		return characters(s, total-count, total)
	})}
	return f.accepting(vector.StringType, args, vector.StringType, vector.Int64Type)
}

// mostGrowth bounds the text that one call adds to a batch. Repeated calls multiply
// a length, and could otherwise take all memory.
const mostGrowth = 64 << 20

var errTooMuchText = fmt.Errorf("the text would grow by more than the limit of %d MiB for each %d rows", mostGrowth>>20, vector.BatchRows)

func replace(name string, args []Expr) (Expr, error) {
	f := &function{name: name, canFail: true, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		growth := 0
		for row, s := range args[0].Strings[:out.Len] {
			old, replacement := args[1].Strings[row], args[2].Strings[row]
			if out.Strings[row] = s; old == "" {
				continue
			}
			if growth += strings.Count(s, old) * (len(replacement) - len(old)); growth > mostGrowth {
				return errTooMuchText
			}
			out.Strings[row] = strings.ReplaceAll(s, old, replacement)
		}
		return nil
	}}
	return f.accepting(vector.StringType, args, vector.StringType)
}

func position(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: map2(func(s, part string) int64 {
		before, _, found := strings.Cut(s, part)
		return int64(bit(found) * (utf8.RuneCountInString(before) + 1))
	})}
	return f.accepting(vector.Int64Type, args, vector.StringType)
}

func splitPart(name string, args []Expr) (Expr, error) {
	f := &function{name: name, kernel: eachText(func(args []*vector.Vector, row int) string {
		s, separator, n := args[0].Strings[row], args[1].Strings[row], args[2].Ints[row]
		if n < 0 {
			n += int64(len(strings.Split(s, separator))) + 1
		}
		for part := range strings.SplitSeq(s, separator) {
			if n--; n == 0 {
				return part
			}
		}
		return ""
	})}
	return f.accepting(vector.StringType, args, vector.StringType, vector.StringType, vector.Int64Type)
}

// concat makes || and concat, which takes a null for the empty string.
func concat(name string, args []Expr) (Expr, error) {
	args, err := castAll(args, vector.StringType)
	if err != nil {
		return nil, err
	}
	f := &function{name: name, seesNulls: name == "concat", kernel: func(out *vector.Vector, args []*vector.Vector) error {
		size, largest := 0, 0
		for _, arg := range args {
			before := size
			for _, s := range arg.Strings[:out.Len] {
				size += len(s)
			}
			largest = max(largest, size-before)
		}
		if size-largest > mostGrowth {
			return errTooMuchText
		}
		joined := make([]byte, 0, size)
		for row := range out.Strings {
			start := len(joined)
			for _, arg := range args {
				joined = append(joined, arg.Strings[row]...)
			}
			out.Strings[row] = vector.AsString(joined[start:])
		}
		return nil
	}}
	if name == "||" {
		f.level = concatLevel
	}
	return f.call(vector.StringType, args...), nil
}

func constantRegexp(name string, arg Expr) (*regexp.Regexp, error) {
	source, err := constantText(name, "a pattern", arg)
	if err != nil {
		return nil, err
	}
	return regexp.Compile(source)
}

func regexpMatches(name string, args []Expr) (Expr, error) {
	re, err := constantRegexp(name, args[1])
	if err != nil {
		return nil, err
	}
	f := &function{name: name, kernel: map1(func(s string) int64 { return int64(bit(re.MatchString(s))) })}
	return f.accepting(vector.BoolType, args, vector.StringType)
}

func regexpExtract(name string, args []Expr) (Expr, error) {
	re, err := constantRegexp(name, args[1])
	if err != nil {
		return nil, err
	}
	f := &function{name: name, kernel: eachText(func(args []*vector.Vector, row int) string {
		var group int64
		if len(args) > 2 {
			group = args[2].Ints[row]
		}
		if groups := re.FindStringSubmatch(args[0].Strings[row]); group >= 0 && group < int64(len(groups)) {
			return groups[group]
		}
		return ""
	})}
	return f.accepting(vector.StringType, args, vector.StringType, vector.StringType, vector.Int64Type)
}

func contains(name string, args []Expr) (Expr, error) {
	if args[0].Type().Kind == vector.List {
		return listContains(name, args)
	}
	return substringTest(strings.Contains, "%", "%")(name, args)
}

// listContains compares all elements at once, and then sees whose rows matched.
func listContains(name string, args []Expr) (Expr, error) {
	list := args[0].Type()
	if list.Kind != vector.List {
		return nil, wrongType(name, "a list", args[0])
	}
	if _, constant := Constant(args[1]); !constant {
		return nil, fmt.Errorf("%s looks for a constant, not %s", name, args[1])
	}
	element := &Column{Field: vector.Field{Name: "an element of " + args[0].String(), Type: list.Fields[0].Type}}
	equal, err := Compare(Eq, element, args[1])
	if err != nil {
		return nil, err
	}
	f := &function{name: name, canFail: CanFail(equal), kernel: func(out *vector.Vector, args []*vector.Vector) error {
		offsets := args[0].Offsets
		elements := args[0].Children[0].Slice(int(offsets[0]), int(offsets[out.Len]))
		matches, err := NewEvaluator(equal).Select(&vector.Batch{Rows: elements.Len, Columns: []*vector.Vector{elements}})
		for row := range out.Ints {
			next, _ := slices.BinarySearch(matches, offsets[row]-offsets[0])
			out.Ints[row] = int64(bit(next < len(matches) && matches[next] < offsets[row+1]-offsets[0]))
		}
		return err
	}}
	return f.call(vector.BoolType, args...), nil
}
