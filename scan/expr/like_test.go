package expr

import (
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"prunefs/scan/vector"
)

func TestLikeMatchesAsARegexpDoes(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(1, 5))}
	word := func(letters ...string) (s string) {
		for range g.IntN(7) {
			s += oneOf(g, letters...)
		}
		return s
	}
	for range 5000 {
		source, values := oneOf(g, "", "%")+word("a", "é", "%", "_")+oneOf(g, "", "%"), make([]vector.Value, 20)
		for i := range values {
			values[i].Text = word("a", "é")
		}
		pattern := regexp.MustCompile("^" + strings.NewReplacer("%", ".*", "_", ".").Replace(source) + "$")
		like, negated := must(Call("like", columnOf(vector.StringType), Quoted(source))), g.IntN(2) == 0
		if negated {
			like = Not(like)
		}
		got := evaluate(t, like, vector.Of(vector.StringType, values...))
		segments, _ := splitLike(source, "") // which alone judge a pattern that is not constant
		for i, value := range values {
			want := pattern.MatchString(value.Text)
			if segments.matches(value.Text) != want {
				t.Fatalf("%q LIKE %q should be %v", value.Text, source, want)
			}
			if got.Value(i).Int != int64(vector.Bit(want != negated)) {
				t.Fatalf("%s should be %v for %q", like, want != negated, value.Text)
			}
		}
	}
}
