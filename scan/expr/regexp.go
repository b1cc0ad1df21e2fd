package expr

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"prunefs/scan/expr/backtrack"
	"prunefs/scan/vector"
)

// regexpArguments compiles the pattern args[1], with DuckDB's option letters if there is an
// argument at optionsAt. It reports whether they have g, for every match.
func regexpArguments(name string, args []Expr, optionsAt int) (re *backtrack.Regexp, global bool, err error) {
	source, err := constantText(name, "a pattern", args[1])
	if err != nil {
		return nil, false, err
	}
	options := ""
	if len(args) > optionsAt {
		options, err = constantText(name, "options such as 'i'", args[optionsAt])
		if err != nil {
			return nil, false, err
		}
	}
	var ignoreCase, dotAll, literal bool
	for _, option := range options {
		switch {
		case option == 'i' || option == 'c':
			ignoreCase = option == 'i'
		case strings.ContainsRune("smnp", option):
			dotAll = option == 's'
		case option == 'l':
			literal = true
		case option == 'g' && name == "regexp_replace":
			global = true
		default:
			return nil, false, fmt.Errorf("%s has no option %q; there are i (any case), s (a dot matches a newline), l (plain text) and, in regexp_replace, g (every match)", name, option)
		}
	}
	if literal {
		source = regexp.QuoteMeta(source)
	}
	if name == "regexp_full_match" {
		source = "^(?:" + source + ")$"
	}
	source = strings.Repeat("(?i)", vector.Bit(ignoreCase)) + strings.Repeat("(?s)", vector.Bit(dotAll)) + source
	re, err = backtrack.Compile(source)
	return re, global, err
}

// regexpMatches also makes regexp_full_match.
func regexpMatches(name string, args []Expr) (Expr, error) {
	re, _, err := regexpArguments(name, args, 2)
	if err != nil {
		return nil, err
	}
	f := &function{name: name, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		matcher := re.Matcher()
		for row, s := range args[0].Strings[:out.Len] {
			out.Ints[row] = int64(vector.Bit(matcher.Matches(s)))
		}
		return nil
	}}
	return f.callConverted(vector.BoolType, args, vector.StringType)
}

// submatch returns the text of a group of a match in s, which is empty if it has none.
func submatch(s string, match []int, group int64) string {
	if group < 0 || group >= int64(len(match)/2) || match[2*group] < 0 {
		return ""
	}
	return s[match[2*group]:match[2*group+1]]
}

func regexpExtract(name string, args []Expr) (Expr, error) {
	re, _, err := regexpArguments(name, args, 3)
	if err != nil {
		return nil, err
	}
	f := &function{name: name, kernel: func(out *vector.Vector, args []*vector.Vector) error {
		matcher := re.Matcher()
		for row, s := range args[0].Strings[:out.Len] {
			var group int64
			if len(args) > 2 {
				group = args[2].Ints[row]
			}
			out.Strings[row] = submatch(s, matcher.Find(s), group)
		}
		return nil
	}}
	return f.callConverted(vector.StringType, args, vector.StringType, vector.StringType, vector.Int64Type, vector.StringType)
}

// regexpReplace replaces the first match, or every one with the option g.
func regexpReplace(name string, args []Expr) (Expr, error) {
	re, global, err := regexpArguments(name, args, 3)
	if err != nil {
		return nil, err
	}
	slots := 2*re.NumSubexp() + 2 // the start and end of a match and of each group
	if replacement, constant := Constant(args[2]); constant {
		if _, ok := appendReplacement(nil, replacement.Text, "", make([]int, slots)); !ok {
			return nil, fmt.Errorf("%s cannot use %s: %s", name, args[2], badBackslash)
		}
	}
	f := &function{name: name, canFail: true, problem: badBackslash}
	f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
		matcher := re.Matcher()
		find := matcher.Find
		if global {
			find = matcher.FindAll
		}
		var growth textGrowth
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			s, replacement := args[0].Strings[row], args[2].Strings[row]
			done := 0
			for match := range slices.Chunk(find(s), slots) {
				// Each group in the replacement is at most as long as the match.
				longest := len(replacement) + strings.Count(replacement, `\`)*(match[1]-match[0])
				if err := growth.add(int64(longest - (match[1] - match[0]))); err != nil {
					return nil, err
				}
				replaced, ok := appendReplacement(append(dst, s[done:match[0]]...), replacement, s, match)
				if !ok {
					return nil, rowFailure(row)
				}
				growth -= textGrowth(longest - (len(replaced) - len(dst) - (match[0] - done)))
				dst, done = replaced, match[1]
			}
			return append(dst, s[done:]...), nil
		})
	}
	return f.callConverted(vector.StringType, args, vector.StringType)
}

const badBackslash = `a \ in the replacement must be followed by another, or by the number of a group of the pattern`

// appendReplacement writes a replacement, with the groups of a match in s for \0 to \9.
func appendReplacement(dst []byte, replacement, s string, match []int) (_ []byte, ok bool) {
	for {
		plain, rest, found := strings.Cut(replacement, `\`)
		dst = append(dst, plain...)
		switch {
		case !found:
			return dst, true
		case strings.HasPrefix(rest, `\`):
			dst = append(dst, '\\')
		case rest != "" && int(rest[0]-'0') < min(len(match)/2, 10):
			dst = append(dst, submatch(s, match, int64(rest[0]-'0'))...)
		default:
			return nil, false
		}
		replacement = rest[1:]
	}
}
