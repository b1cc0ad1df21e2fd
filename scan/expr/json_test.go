package expr

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

// An exponent makes a number take the long way, through its float.
func TestAJSONNumberIsSpelledAlikeWithAnExponent(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 12))
	digits := func() string { return strconv.FormatUint(r.Uint64()>>r.IntN(65), 10) }
	for range 20_000 {
		number := "-"[:r.IntN(2)] + digits() + "." + strings.Repeat("0", r.IntN(9)) + digits()
		if r.IntN(2) == 0 {
			number = "0" + number[strings.IndexByte(number, '.'):]
		}
		if got, want := appendJSONNumber(nil, number), appendJSONNumber(nil, number+"e0"); string(got) != string(want) {
			t.Fatalf("%s is spelled %s, want %s", number, got, want)
		}
	}
}
