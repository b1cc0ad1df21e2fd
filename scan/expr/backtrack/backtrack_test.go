package backtrack

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

func TestMatchesAreThoseOfPackageRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	oneOf := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	var pattern func(depth int) string
	pattern = func(depth int) (s string) {
		for range 1 + random.IntN(3) {
			atom := oneOf("a", "b", "ab", "/", "é", ".", "[^/]", "[ab]", `\w`, `\S`, "(?s:.)", "[aé]", "(?i:a)", "^", "$",
				"[^é]", `\pL`, "(?i:kÉ)", `\x{FFFD}`, `\b`, `\B`)
			if depth > 0 && random.IntN(3) == 0 {
				atom = oneOf("(", "(?:") + pattern(depth-1) + oneOf("", "|", "|"+pattern(0)) + ")"
			}
			s += atom + oneOf("", "", "", "", "*", "+", "?", "*?", "+?", "??", "{1,2}")
		}
		return s
	}
	const patterns = 3000
	handled := 0
	for range patterns {
		re, err := Compile(pattern(2))
		if err != nil {
			t.Fatal(err)
		}
		if re.start != nil {
			handled++
		}
		matcher := re.Matcher()
		for range 20 {
			s := ""
			for range random.IntN(9) {
				s += oneOf("a", "a", "b", "/", "é", "\n", "A", "\xc3", "\xa9", "€", "\u212aé", "k")
			}
			want := re.FindStringSubmatchIndex(s)
			if got := matcher.Find(s); !slices.Equal(got, want) || matcher.Matches(s) != (want != nil) {
				t.Fatalf("%s in %q: %v, want %v", re, s, got, want)
			}
			if got, want := matcher.FindAll(s), slices.Concat(re.FindAllStringSubmatchIndex(s, -1)...); !slices.Equal(got, want) {
				t.Fatalf("all of %s in %q: %v, want %v", re, s, got, want)
			}
		}
	}
	if handled < patterns/3 {
		t.Errorf("only %d patterns were not left to package regexp", handled)
	}
}

func TestASlowSearchIsHandedOver(t *testing.T) {
	re, _ := Compile(strings.Repeat("(a*)", 30) + "b|(c)")
	s := strings.Repeat("a", 200) + "c"
	matcher := re.Matcher()
	matcher.reset(s)
	if _, decided := matcher.search(0); decided {
		t.Error("the search stayed within its budget")
	}
	if got := re.Matcher().Find(s); !slices.Equal(got, re.FindStringSubmatchIndex(s)) {
		t.Errorf("found %v", got)
	}
}
