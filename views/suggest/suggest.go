// Package suggest finds the name that an unknown one was probably meant to be.
package suggest

import (
	"fmt"
	"slices"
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
	return Synonyms(nil).DidYouMean(word, candidates)
}

// Synonyms leads from words that users bring from elsewhere, in lower case, to ours. A word
// that leads to "" has no counterpart, however like one of ours it is spelled.
type Synonyms map[string]string

// Nearest suggests by meaning first, and else as the function Nearest does.
func (s Synonyms) Nearest(word string, candidates []string) (nearest string, ok bool) {
	if meant, known := s[Fold(word)]; known {
		return meant, slices.Contains(candidates, meant)
	}
	return Nearest(word, candidates)
}

// DidYouMean is the function DidYouMean, by meaning first.
func (s Synonyms) DidYouMean(word string, candidates []string) string {
	if nearest, ok := s.Nearest(word, candidates); ok {
		return fmt.Sprintf("; did you mean %q?", nearest)
	}
	return ""
}

// Nearest returns the candidate that a word was most likely meant to be, if any is near: a
// name with one typing error for each four letters, or else one that it starts or ends.
// A far suggestion misleads more than none.
func Nearest(word string, candidates []string) (nearest string, ok bool) {
	word = strings.ReplaceAll(Fold(word), "_", "-")
	length := utf8.RuneCountInString(word)
	if length > longestWord {
		return "", false
	}
	allowed := min(max(1, length/4), length-1)
	// A score is twice the typing errors, which leaves room for a part of a name after them.
	partScore := 2*allowed + 1
	best := partScore + 1
	for _, candidate := range candidates {
		key := strings.ReplaceAll(Fold(candidate), "_", "-")
		score := best
		switch {
		case strings.HasSuffix(key, "."+word): // a struct's field
			score = 0
		case swapsNeighbours(word, key):
			score = 2
		case max(len(key), len(word))-min(len(key), len(word)) <= utf8.UTFMax*allowed:
			score = 2 * levenshtein.ComputeDistance(word, key)
		}
		if length > 2 && (strings.HasPrefix(key, word) || strings.HasSuffix(key, "-"+word)) {
			score = min(score, partScore)
		}
		if score < best {
			nearest, best, ok = candidate, score, true
		}
	}
	return nearest, ok
}

// swapsNeighbours reports whether b is a with two letters in the wrong order, which is one
// typing error but two edits.
func swapsNeighbours(a, b string) bool {
	for i := 0; len(a) == len(b) && i+1 < len(a); i++ {
		if a[i] != b[i] {
			return a[i] == b[i+1] && a[i+1] == b[i] && a[i+2:] == b[i+2:]
		}
	}
	return false
}

// Fold returns what is left of a name without case, surrounding spaces, a byte-order
// mark and Unicode normal form.
func Fold(name string) string {
	name = strings.TrimSpace(strings.TrimPrefix(name, "\ufeff"))
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(name)))
}
