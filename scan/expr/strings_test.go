package expr

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode"

	"prunefs/scan/vector"
)

func TestCaseChangesAsInPackageStrings(t *testing.T) {
	r := rand.New(rand.NewPCG(19, 20))
	texts := new(vector.Vector).Reset(vector.StringType, 3000)
	for i := range texts.Strings {
		var text []byte
		for range r.IntN(40) {
			if text = append(text, byte(r.IntN(0x80))); r.IntN(20) == 0 {
				text = append(text, []string{"É", "ß", "Ж", "ж", "İ", "Ⱥ", "東", "\xFF"}[r.IntN(8)]...)
			}
		}
		texts.Strings[i] = string(text)
	}
	for r := rune(0); r <= unicode.MaxRune; r += 1000 { // and every character
		var run []rune
		for i := range rune(1000) {
			run = append(run, r+i)
		}
		texts.Strings, texts.Len = append(texts.Strings, string(run)), texts.Len+1
	}
	for name, change := range map[string]func(string) string{"lower": strings.ToLower, "upper": strings.ToUpper} {
		for i, got := range evaluate(t, must(Call(name, columnOf(vector.StringType))), texts).Strings {
			if want := change(texts.Strings[i]); got != want {
				t.Fatalf("%s(%q) is %q, want %q", name, texts.Strings[i], got, want)
			}
		}
	}
}
