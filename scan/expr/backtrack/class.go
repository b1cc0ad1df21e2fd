package backtrack

import (
	"regexp/syntax"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A class is a set of characters. Most have all those beyond ASCII or none of them, and then
// a byte tells whether its character belongs.
type class struct {
	has [256]bool // by byte
	// wide is nil unless the class has only some of the characters beyond ASCII. It then gives
	// the first and last of each ascending range of them, and has lacks their bytes.
	wide    []rune
	missing string // the bytes that has lacks
}

// newClass takes the first and last character of each range, in ascending order.
func newClass(ranges []rune) *class {
	c := new(class)
	for pair := range slices.Chunk(ranges, 2) {
		last := pair[1]
		if last >= utf8.RuneSelf && (pair[0] > utf8.RuneSelf || last < unicode.MaxRune) {
			c.wide, last = append(c.wide, pair...), utf8.RuneSelf-1
		}
		for b := pair[0]; b <= min(last, 255); b++ {
			c.has[b] = true
		}
	}
	var missing []byte
	for b, has := range c.has {
		if !has {
			missing = append(missing, byte(b))
		}
	}
	c.missing = string(missing)
	return c
}

// classOf returns the class of an expression that matches one of several characters, or nil.
func classOf(re *syntax.Regexp) *class {
	switch re.Op {
	case syntax.OpCharClass:
		return newClass(re.Rune)
	case syntax.OpAnyChar:
		return newClass([]rune{0, unicode.MaxRune})
	case syntax.OpAnyCharNotNL:
		return newClass([]rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune})
	}
	return nil
}

// classOfRune returns the class of one character, in every case if the flags say so.
func classOfRune(r rune, flags syntax.Flags) *class {
	ranges := []rune{r, r}
	for other := unicode.SimpleFold(r); flags&syntax.FoldCase != 0 && other != r; other = unicode.SimpleFold(other) {
		ranges = append(ranges, other, other)
	}
	slices.Sort(ranges)
	return newClass(ranges)
}

// longest returns how many bytes a character of the class may have.
func (c *class) longest() int {
	if c.wide == nil && !c.has[utf8.RuneSelf] {
		return 1
	}
	return utf8.UTFMax
}

// first returns the size of the first character of s if it is of the class, or else 0.
func (c *class) first(s string) int {
	if s == "" {
		return 0
	}
	r, size := utf8.DecodeRuneInString(s)
	if c.has[s[0]] {
		return size
	}
	if r >= utf8.RuneSelf {
		// Between two ends, an odd position is inside a range.
		if at, isEnd := slices.BinarySearch(c.wide, r); isEnd || at%2 == 1 {
			return size
		}
	}
	return 0
}

// span returns how many bytes at the start of s are of the class.
func (c *class) span(s string) int {
	if len(c.missing) == 1 {
		if end := strings.IndexByte(s, c.missing[0]); end >= 0 {
			return end
		}
		return len(s)
	}
	for end := 0; ; {
		for end < len(s) && c.has[s[end]] {
			end++
		}
		if c.wide == nil {
			return end
		}
		size := c.first(s[end:])
		if size == 0 {
			return end
		}
		end += size
	}
}
