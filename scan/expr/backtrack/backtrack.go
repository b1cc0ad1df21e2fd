// Package backtrack speeds up the regular expressions that people write in queries.
//
// Package regexp takes a step of its machine for each character. Most patterns in queries
// are plain text and runs such as [^/]+ or .*, which are several times faster to match a
// run at a time, going back where the rest fails. Going back can take exponential time, so
// a match has a budget that is linear in its text. When that is spent, and for patterns of
// any other shape, package regexp answers. The results are the same either way.
package backtrack

import (
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Regexp is a compiled pattern. It may be shared between goroutines.
type Regexp struct {
	*regexp.Regexp
	start   *node // nil if only package regexp can match the pattern
	leading leading
}

// Compile takes the syntax of package regexp.
func Compile(source string) (*Regexp, error) {
	re, err := regexp.Compile(source)
	if err != nil {
		return nil, err
	}
	tree, err := syntax.Parse(source, syntax.Perl)
	if err != nil {
		return nil, err
	}
	start := compile(tree.Simplify(), &node{op: accept})
	return &Regexp{Regexp: re, start: start, leading: leadingOf(start)}, nil
}

type op uint8

const (
	accept    op = iota
	literal      // the text
	character    // one character of the class
	run          // as many characters of the class as let next match
	branch       // first, or else next
	save         // records the position in slot
	textStart
	textEnd
	wordBoundary
	noWordBoundary
)

// A node matches something at a position, and then next must match after that.
type node struct {
	op          op
	text        string // of a literal, or of the literal that must follow a run
	class       *class
	slot        int
	first, next *node
}

func (n *node) pastSaves() *node {
	for n.op == save {
		n = n.next
	}
	return n
}

// compile returns a node that matches re and then next, or nil if it cannot.
func compile(re *syntax.Regexp, next *node) *node {
	if next == nil {
		return nil
	}
	if c := classOf(re); c != nil {
		return &node{op: character, class: c, next: next}
	}
	switch re.Op {
	case syntax.OpEmptyMatch:
		return next
	case syntax.OpBeginText:
		return &node{op: textStart, next: next}
	case syntax.OpEndText:
		return &node{op: textEnd, next: next}
	case syntax.OpWordBoundary:
		return &node{op: wordBoundary, next: next}
	case syntax.OpNoWordBoundary:
		return &node{op: noWordBoundary, next: next}
	case syntax.OpLiteral:
		// Package regexp also finds the replacement character in bytes that are not UTF-8.
		if re.Flags&syntax.FoldCase == 0 && !strings.ContainsRune(string(re.Rune), utf8.RuneError) {
			return &node{op: literal, text: string(re.Rune), next: next}
		}
		for _, r := range slices.Backward(re.Rune) {
			next = &node{op: character, class: classOfRune(r, re.Flags), next: next}
		}
		return next
	case syntax.OpCapture:
		if inner := compile(re.Sub[0], &node{op: save, slot: 2*re.Cap + 1, next: next}); inner != nil {
			return &node{op: save, slot: 2 * re.Cap, next: inner}
		}
	case syntax.OpConcat:
		for _, sub := range slices.Backward(re.Sub) {
			next = compile(sub, next)
		}
		return next
	case syntax.OpAlternate:
		rest := compile(re.Sub[len(re.Sub)-1], next)
		for _, sub := range slices.Backward(re.Sub[:len(re.Sub)-1]) {
			rest = either(compile(sub, next), rest)
		}
		return rest
	case syntax.OpQuest:
		if re.Flags&syntax.NonGreedy != 0 {
			return either(next, compile(re.Sub[0], next))
		}
		return either(compile(re.Sub[0], next), next)
	case syntax.OpStar, syntax.OpPlus:
		return repetition(re, next)
	}
	return nil
}

func either(first, second *node) *node {
	if first == nil || second == nil {
		return nil
	}
	return &node{op: branch, first: first, next: second}
}

// repetition compiles * or +, but only of a single character.
func repetition(re *syntax.Regexp, next *node) *node {
	repeated := re.Sub[0]
	c := classOf(repeated)
	if repeated.Op == syntax.OpLiteral && len(repeated.Rune) == 1 {
		c = classOfRune(repeated.Rune[0], repeated.Flags)
	}
	if c == nil {
		return nil
	}
	star := &node{op: run, class: c, next: next}
	if following := next.pastSaves(); following.op == literal {
		star.text = following.text
	}
	if re.Flags&syntax.NonGreedy != 0 {
		*star = node{op: branch, first: next, next: &node{op: character, class: c, next: star}}
	}
	if re.Op == syntax.OpPlus {
		return &node{op: character, class: c, next: star}
	}
	return star
}
