package expr

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// A pattern is a criterion on strings.
type pattern struct {
	matches func(string) bool
	prefix  string // that every match starts with
	// prefixSuffices says that every string with the prefix matches.
	prefixSuffices bool
	part           string // that every match contains, if looking for it first pays
	// partSuffices says that every string with the part matches.
	partSuffices bool
	// source and escape are the LIKE pattern of the same meaning.
	source, escape string
	negated        bool
}

func (p pattern) match(v *vector.Vector, out []int32) []int32 {
	values := v.Strings[:v.Len]
	if p.part == "" {
		return matching(values, out, !p.negated, p.matches)
	}
	found, kept := out[:len(values)], 0
	simd.Contain(found, values, p.part)
	for row, has := range found {
		if !p.partSuffices && has != 0 {
			has = int32(vector.Bit(p.matches(values[row])))
		}
		out[kept] = int32(row)
		kept += int(has) ^ vector.Bit(p.negated)
	}
	return out[:kept]
}

func (p pattern) negate() criterion {
	p.negated = !p.negated
	return p
}

func (p pattern) suffix() string { return notIf(p.negated) + "LIKE " + quote(p.source) }

// prune relies on the strings with a prefix being consecutive in byte order.
func (p pattern) prune(_ *vector.Type, b *Bounds) PruneResult {
	minHas := b.HasMin && strings.HasPrefix(b.Min.Text, p.prefix)
	maxHas := b.HasMax && strings.HasPrefix(b.Max.Text, p.prefix)
	outside := b.HasMax && b.Max.Text < p.prefix || b.HasMin && !minHas && b.Min.Text > p.prefix
	return proven(outside, p.prefixSuffices && minHas && maxHas).negatedIf(p.negated)
}

var likeEscapes = strings.NewReplacer(`%`, `\%`, `_`, `\_`, `\`, `\\`)

// substringTest makes the function starts_with, ends_with or contains. The SQL
// pattern of the same meaning has the given text before and after the part.
func substringTest(has func(s, part string) bool, before, after string) constructor {
	return func(name string, args []Expr) (Expr, error) {
		args, err := accept(name, args, textOrBinary(args[0]))
		if err != nil {
			return nil, err
		}
		part, constant := Constant(args[1])
		if !constant || part.Null {
			both := map2(func(s, part string) int64 { return int64(vector.Bit(has(s, part))) })
			return (&function{name: name, kernel: both}).call(vector.BoolType, args...), nil
		}
		p := pattern{
			matches: func(s string) bool { return has(s, part.Text) },
			source:  before + likeEscapes.Replace(part.Text) + after,
			escape:  `\`,
		}
		if before == "" {
			p.prefix, p.prefixSuffices = part.Text, true
		} else if after != "" {
			p.part, p.partSuffices = part.Text, true
		}
		return build(test{p}, vector.BoolType, args[0]), nil
	}
}

// like makes like(string, pattern [, escape]), and ilike, which ignores case.
func like(name string, args []Expr) (Expr, error) {
	args, err := accept(strings.ToUpper(name), args, vector.StringType, vector.StringType, vector.StringType)
	if err != nil {
		return nil, err
	}
	for i := 0; name == "ilike" && i < 2; i++ {
		args[i], err = lowerCase("lower", args[i:i+1])
		if err != nil {
			return nil, err
		}
	}
	var escape vector.Value
	if len(args) > 2 {
		var constant bool
		escape, constant = Constant(args[2])
		if !constant || len(escape.Text) > 1 {
			return nil, errors.New("ESCAPE takes one character in quotes")
		}
	}
	source, constant := Constant(args[1])
	if !constant || source.Null || escape.Null {
		each := try2(func(s, source string) (int64, bool) {
			segments, ok := splitLike(source, escape.Text)
			return int64(vector.Bit(ok && segments.matches(s))), ok
		})
		f := &function{name: name, kernel: each, canFail: escape.Text != "", problem: danglingEscape}
		return f.call(vector.BoolType, args...), nil
	}
	segments, ok := splitLike(source.Text, escape.Text)
	if !ok {
		return nil, fmt.Errorf("%s in %s", danglingEscape, args[1])
	}
	if len(segments) == 1 && len(segments[0]) == 1 {
		return Compare(Eq, args[0], Quoted(segments[0][0]))
	}
	p := pattern{matches: segments.matches, prefix: segments[0][0], source: source.Text, escape: escape.Text}
	isEmpty := func(segment likeSegment) bool { return len(segment) == 1 && segment[0] == "" }
	p.prefixSuffices = len(segments) == 2 && len(segments[0]) == 1 && isEmpty(segments[1])
	if len(segments) > 2 && p.prefix == "" && isEmpty(segments[len(segments)-1]) { // a test of either end is quicker
		p.part = slices.MaxFunc(slices.Concat(segments...), func(a, b string) int { return len(a) - len(b) })
		p.partSuffices = len(segments) == 3 && isEmpty(segments[0]) && len(segments[1]) == 1
	}
	return build(test{p}, vector.BoolType, args[0]), nil
}

const danglingEscape = "a pattern that ends with its escape character"

// A likePattern is the segments between the % signs.
type likePattern []likeSegment

// A likeSegment is the plain texts between the _ signs.
type likeSegment []string

func splitLike(source, escape string) (segments likePattern, ok bool) {
	var segment likeSegment
	var plain []byte
	for i := 0; i < len(source); i++ {
		switch c := source[i]; {
		case escape != "" && c == escape[0]:
			i++
			if i == len(source) {
				return nil, false
			}
			plain = append(plain, source[i])
		case c == '_':
			segment, plain = append(segment, string(plain)), nil
		case c == '%':
			segments, segment, plain = append(segments, append(segment, string(plain))), nil, nil
		default:
			plain = append(plain, c)
		}
	}
	return append(segments, append(segment, string(plain))), true
}

// matches cuts off both ends first, which is quicker than a search. It then takes each middle segment
// at its earliest place, which leaves the most for those after it, and so never has to go back.
func (p likePattern) matches(s string) bool {
	s, ok := p[0].cutStart(s)
	if !ok || len(p) == 1 {
		return ok && s == ""
	}
	s, ok = p[len(p)-1].cutEnd(s)
	for i := 1; ok && i < len(p)-1; i++ {
		s, ok = p[i].cutThrough(s)
	}
	return ok
}

func (p likeSegment) cutStart(s string) (rest string, ok bool) {
	for i, plain := range p {
		if i > 0 {
			_, size := utf8.DecodeRuneInString(s)
			s = s[size:]
			if size == 0 {
				return "", false
			}
		}
		s, ok = strings.CutPrefix(s, plain)
		if !ok {
			return "", false
		}
	}
	return s, true
}

func (p likeSegment) cutThrough(s string) (rest string, ok bool) {
	for {
		at := strings.Index(s, p[0])
		if at < 0 {
			return "", false
		}
		rest, ok = p.cutStart(s[at:])
		if ok || at == len(s) {
			return rest, ok
		}
		_, size := utf8.DecodeRuneInString(s[at:])
		s = s[at+size:]
	}
}

func (p likeSegment) cutEnd(s string) (rest string, ok bool) {
	for i := len(p) - 1; ; i-- {
		s, ok = strings.CutSuffix(s, p[i])
		if !ok || i == 0 {
			return s, ok
		}
		_, size := utf8.DecodeLastRuneInString(s)
		s = s[:len(s)-size]
		if size == 0 {
			return "", false
		}
	}
}
