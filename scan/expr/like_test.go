package expr

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

func TestLikeMatchesAsARegexpDoes(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 5))}
	word := func(letters ...string) (s string) {
		for range g.IntN(7) {
			s += oneOf(g, letters...)
		}
		return s
	}
	for range 20000 {
		source, s := word("a", "é", "%", "_"), word("a", "é")
		segments, _ := splitLike(source, "")
		if want := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(source) + "$").MatchString(s); segments.matches(s) != want {
			t.Fatalf("%q LIKE %q should be %v", s, source, want)
		}
	}
}

func TestContainingIsContains(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 9))}
	word := func(length int) (s string) {
		for range length {
			s += oneOf(g, "a", "a", "b", "c")
		}
		return s
	}
	for range 5000 {
		part, s := word(1+g.IntN(5)), word(g.IntN(40))
		if containing(part, []string{word(4)})(s) != strings.Contains(s, part) {
			t.Fatalf("wrong about %q in %q", part, s)
		}
	}
}
