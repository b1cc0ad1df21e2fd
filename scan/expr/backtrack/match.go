package backtrack

import (
	"strings"
	"unicode/utf8"
)

// Matcher applies a pattern to one text after another, for one goroutine.
type Matcher struct {
	re     *Regexp
	text   string
	slots  []int
	budget int // of steps and of bytes scanned; once it is negative, every attempt fails
}

// Matcher returns a new Matcher of the pattern.
func (re *Regexp) Matcher() *Matcher {
	return &Matcher{re: re, slots: make([]int, 2*re.NumSubexp()+2)}
}

// Matches is regexp's MatchString.
func (m *Matcher) Matches(s string) bool {
	if found, decided := m.search(s); decided {
		return found
	}
	return m.re.MatchString(s)
}

// Find is regexp's FindStringSubmatchIndex, except that its result lasts only until the next call.
func (m *Matcher) Find(s string) []int {
	switch found, decided := m.search(s); {
	case !decided:
		return m.re.FindStringSubmatchIndex(s)
	case found:
		return m.slots
	}
	return nil
}

// search tries each starting position from the left.
func (m *Matcher) search(s string) (found, decided bool) {
	start := m.re.start
	if start == nil {
		return false, false
	}
	m.text, m.budget = s, 16*len(s)+64
	for i := range m.slots {
		m.slots[i] = -1
	}
	for at := 0; ; at += characterSize(s[at:]) {
		if start.op == literal {
			skipped := strings.Index(s[at:], start.text)
			if skipped < 0 {
				return false, true
			}
			at += skipped
		}
		m.slots[0] = at
		if m.match(start, at) {
			return true, true
		}
		if m.budget < 0 || at == len(s) || start.op == textStart {
			return false, m.budget >= 0
		}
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
			if at == len(s) || !n.class.has[s[at]] {
				return false
			}
			at += characterSize(s[at:])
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
