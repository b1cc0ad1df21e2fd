package folder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// maxWildcards keeps the backtracking of a match short.
const maxWildcards = 16

// pattern chooses files by their path inside a folder. Nil chooses all the data.
type pattern struct {
	text     string
	elements []string
}

// isPattern reports whether a path holds wildcards.
func isPattern(path string) bool { return strings.ContainsAny(path, "*?[{") }

func parsePattern(text string) (*pattern, error) {
	elements := slices.DeleteFunc(strings.Split(text, "/"), func(e string) bool { return e == "" || e == "." })
	switch {
	case strings.HasPrefix(text, "/") || slices.Contains(elements, ".."):
		return nil, fmt.Errorf("%w %q: it may not reach outside the folder", errPattern, text)
	case len(elements) == 0:
		return nil, fmt.Errorf("%w %q: it is empty; try *.parquet", errPattern, text)
	case !doublestar.ValidatePattern(text):
		return nil, fmt.Errorf("%w %q: a bracket is empty or not closed; write [[] for a [ in a name", errPattern, text)
	case strings.Count(text, "*")+strings.Count(text, ",") > maxWildcards:
		return nil, fmt.Errorf("%w %q: it has more than %d wildcards", errPattern, text, maxWildcards)
	}
	return &pattern{text: strings.Join(elements, "/"), elements: elements}, nil
}

// matches also takes the pattern as a plain name, for files such as a[1].parquet.
func (p *pattern) matches(path string) bool {
	return p == nil || p.text == path || doublestar.MatchUnvalidated(p.text, path)
}

// mayMatchBelow reports whether a file inside the folder at path could match.
func (p *pattern) mayMatchBelow(path string) bool {
	if p == nil || strings.Contains(p.text, "{") {
		return true
	}
	elements := strings.Split(path, "/")
	for i, element := range elements {
		if p.elements[i] == "**" {
			return true
		}
		if i == len(p.elements)-1 || p.elements[i] != element && !doublestar.MatchUnvalidated(p.elements[i], element) {
			return false
		}
	}
	return true
}

// start returns the folder that holds every match, and whether they all lie directly in it.
func (p *pattern) start() (folder string, flat bool) {
	if p == nil {
		return "", false
	}
	n := 0
	for n < len(p.elements)-1 && !isPattern(p.elements[n]) && !strings.Contains(p.elements[n], `\`) {
		n++
	}
	return strings.Join(p.elements[:n], "/"), n == len(p.elements)-1 && p.elements[n] != "**"
}

// namesExtension reports whether the pattern spells out how its files' names end,
// so that they are data whatever that ending is.
func (p *pattern) namesExtension() bool { return p != nil && !strings.HasSuffix(p.text, "*") }
