package backtrack

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode/utf8"
)

// Matcher applies a pattern to one text after another, for one goroutine.
type Matcher struct {
	re     *Regexp
	text   string
	slots  []int // where the match and each of its groups start and end
	all    []int // the slots of each match that FindAll has found
	budget int   // of steps and of bytes scanned; once it is negative, every attempt fails
}

// Matcher returns a new Matcher of the pattern.
func (re *Regexp) Matcher() *Matcher {
	return &Matcher{re: re, slots: make([]int, 2*re.NumSubexp()+2)}
}

// Matches is regexp's MatchString.
func (m *Matcher) Matches(s string) bool {
	m.reset(s)
	if found, decided := m.search(0); decided {
		return found
	}
	return m.re.MatchString(s)
}

// Find is regexp's FindStringSubmatchIndex, except that its result lasts only until the next call.
func (m *Matcher) Find(s string) []int {
	m.reset(s)
	switch found, decided := m.search(0); {
	case !decided:
		return m.re.FindStringSubmatchIndex(s)
	case found:
		return m.slots
	}
	return nil
}

// FindAll is regexp's FindAllStringSubmatchIndex with no limit, except that the matches follow
// each other in one slice, which lasts only until the next call.
func (m *Matcher) FindAll(s string) []int {
	m.reset(s)
	m.all = m.all[:0]
	for at, lastEnd := 0, -1; at <= len(s); {
		found, decided := m.search(at)
		if !decided {
			return slices.Concat(m.re.FindAllStringSubmatchIndex(s, -1)...)
		}
		if !found {
			break
		}
		// An empty match right after another does not count.
		end := m.slots[1]
		if end != lastEnd {
			m.all = append(m.all, m.slots...)
		}
		if end == at {
			at += max(characterSize(s[at:]), 1)
		} else {
			at = end
		}
		lastEnd = end
	}
	return m.all
}

func (m *Matcher) reset(s string) { m.text, m.budget = s, 16*len(s)+64 }

// search tries each starting position from one on.
func (m *Matcher) search(from int) (found, decided bool) {
	s, start := m.text, m.re.start
	if start == nil {
		return false, false
	}
	for i := range m.slots {
		m.slots[i] = -1
	}
	for at := from; ; at += characterSize(s[at:]) {
		skipped := m.re.skip(s[at:])
		if skipped < 0 {
			return false, true
		}
		at += skipped
		m.slots[0] = at
		if m.match(start, at) {
			return true, true
		}
		if run := m.re.leading.run; run != nil {
			at += run.span(s[at:])
		}
		if m.budget < 0 || at == len(s) || start.op == textStart {
			return false, m.budget >= 0
		}
	}
}

// skip returns the first position in s at which a match might start, or -1.
func (re *Regexp) skip(s string) int {
	switch re.start.op {
	case literal:
		return strings.Index(s, re.start.text)
	case textStart:
		return 0
	default:
		return re.leading.find(s)
	}
}

func characterSize(s string) int {
	_, size := utf8.DecodeRuneInString(s)
	return size
}

// match reports whether n and all that follows it match at a position. It recurses no deeper
// than the pattern is long.
func (m *Matcher) match(n *node, at int) bool {
	for s := m.text; ; n = n.next {
		m.budget--
		if m.budget < 0 {
			return false
		}
		switch n.op {
		case accept:
			m.slots[1] = at
			return true
		case literal:
			if !strings.HasPrefix(s[at:], n.text) {
				return false
			}
			at += len(n.text)
		case character:
			size := n.class.first(s[at:])
			if size == 0 {
				return false
			}
			at += size
		case run:
			return m.matchRun(n, at)
		case branch:
			if m.match(n.first, at) {
				return true
			}
		case save:
			before := m.slots[n.slot]
			m.slots[n.slot] = at
			if m.match(n.next, at) {
				return true
			}
			m.slots[n.slot] = before
			return false
		case textStart:
			if at != 0 {
				return false
			}
		case textEnd:
			if at != len(s) {
				return false
			}
		case wordBoundary, noWordBoundary:
			before, after := at > 0 && syntax.IsWordChar(rune(s[at-1])), at < len(s) && syntax.IsWordChar(rune(s[at]))
			if (before != after) != (n.op == wordBoundary) {
				return false
			}
		}
	}
}

// matchRun takes the longest run first, and then gives back a character at a time.
func (m *Matcher) matchRun(n *node, at int) bool {
	s := m.text
	end := at + n.class.span(s[at:])
	m.budget -= end - at
	for m.budget >= 0 {
		if n.text != "" {
			last := strings.LastIndexByte(s[at:min(end+1, len(s))], n.text[0])
			if last < 0 {
				return false
			}
			end = at + last
		}
		if m.match(n.next, end) {
			return true
		}
		if end == at {
			return false
		}
		_, size := utf8.DecodeLastRuneInString(s[at:end])
		end -= size
	}
	return false
}
