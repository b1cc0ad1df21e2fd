package table

import (
	"cmp"
	"strings"
)

// CompareNames orders paths by their bytes, except that runs of digits compare as
// numbers. Paths that differ only in leading zeros fall back to byte order.
func CompareNames(a, b string) int {
	same := sharedPrefix(a, b)
	x, y := a[same:], b[same:]
	for x != "" && y != "" {
		if !isDigit(x[0]) || !isDigit(y[0]) {
			if x[0] != y[0] {
				return cmp.Compare(x[0], y[0])
			}
			x, y = x[1:], y[1:]
			continue
		}
		var m, n string
		m, x = cutNumber(x)
		n, y = cutNumber(y)
		if len(m) != len(n) {
			return cmp.Compare(len(m), len(n))
		}
		if m != n {
			return strings.Compare(m, n)
		}
	}
	if len(x) != len(y) {
		return cmp.Compare(len(x), len(y))
	}
	return strings.Compare(a, b)
}

// sharedPrefix returns the length of a prefix of both that does not end inside a number.
func sharedPrefix(a, b string) int {
	n, limit := 0, min(len(a), len(b))
	for n+8 <= limit && a[n:n+8] == b[n:n+8] {
		n += 8
	}
	for n > 0 && isDigit(a[n-1]) {
		n--
	}
	return n
}

// cutNumber splits off the leading digits, without their leading zeros.
func cutNumber(s string) (number, rest string) {
	start := 0
	for start < len(s) && s[start] == '0' {
		start++
	}
	end := start
	for end < len(s) && isDigit(s[end]) {
		end++
	}
	return s[start:end], s[end:]
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }
