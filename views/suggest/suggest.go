// Package suggest finds the name that an unknown one was probably meant to be.
package suggest

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"
	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// longestWord bounds the cost of comparing a word with every candidate.
const longestWord = 256

// DidYouMean returns a hint to end a message about an unknown word, or "" if no
// candidate is near it.
func DidYouMean(word string, candidates []string) string {
	if nearest, ok := Nearest(word, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// Nearest returns the candidate that a word is most likely a slip for, if any is near:
// a struct field by its last name, a name with a few typing errors, or the start of one.
func Nearest(word string, candidates []string) (nearest string, ok bool) {
	word = strings.ReplaceAll(Fold(word), "_", "-")
	length := utf8.RuneCountInString(word)
	if length > longestWord {
		return "", false
	}
	best := min(max(2, length/3), length-1) + 1
	for _, candidate := range candidates {
		key := strings.ReplaceAll(Fold(candidate), "_", "-")
		distance := max(len(key), len(word)) - min(len(key), len(word))
		switch {
		case strings.HasSuffix(key, "."+word):
			distance = 0
		case length > 2 && strings.HasPrefix(key, word):
			distance = min(distance, 2)
		case distance < utf8.UTFMax*best:
			distance = levenshtein.ComputeDistance(word, key)
		}
		if distance < best {
			nearest, best, ok = candidate, distance, true
		}
	}
	return nearest, ok
}

// Fold returns what is left of a name without case, surrounding spaces, a byte-order
// mark and Unicode normal form.
func Fold(name string) string {
	name = strings.TrimSpace(strings.TrimPrefix(name, "\ufeff"))
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
}
