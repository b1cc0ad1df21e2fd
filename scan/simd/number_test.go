package simd

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
)

// The results are checked against strconv in package text.
func TestEachPassOverNumbersMatchesItsTwin(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 5))
	for round := range 3000 {
		floats, ints := make([]float64, 1+r.IntN(numberTile)), make([]int64, 0, numberTile)
		for i := range floats {
			ints = append(ints, int64(r.Uint64())>>r.IntN(64))
			floats[i] = []float64{
				math.Float64frombits(r.Uint64()), float64(ints[i]) / math.Pow10(r.IntN(20)), math.Ldexp(1, r.IntN(200)-100), 0,
			}[r.IntN(4)]
		}
		var fast, portable numberWriter
		words, decimals, format := asWords(floats), 1, Float64Format()
		switch round % 3 {
		case 0:
			words, decimals = ints, r.IntN(19)
			fast.magnitudes(ints, int64(wholeEnd-decimals))
			portable.magnitudesPortable(ints, 0, int64(wholeEnd-decimals))
		case 1:
			format = Float32Format()
			for i, f := range floats {
				floats[i] = float64(float32(f))
			}
			fallthrough
		default:
			fast.shortest(floats, format)
			portable.shortestPortable(floats, 0, format)
		}
		fast.spell(len(words))
		portable.spellPortable(len(words))
		if round%6 == 0 {
			fast.spellLarge(ints, int64(wholeEnd-decimals))
			portable.spellLarge(ints, int64(wholeEnd-decimals))
		}
		suffix := strings.Repeat("ab,", r.IntN(30))
		fast.setSuffix(suffix)
		portable.setSuffix(suffix)
		for i := range words {
			if fast.points[i] != portable.points[i] || fast.points[i]&unproven == 0 && fast.rows[i] != portable.rows[i] {
				t.Fatalf("%#x has digits %s with point %#x, and portably %s with %#x",
					words[i], fast.rows[i], fast.points[i], portable.rows[i], portable.points[i])
			}
		}
		spans, portableSpans, from := make([]Span, len(words)), make([]Span, len(words)), r.IntN(len(words))
		got, next := fast.layOut(make([]byte, 3, 16<<10), spans, words, decimals, from)
		want, portableNext := portable.layOutPortable(make([]byte, 3), portableSpans, words, decimals, from)
		if string(got) != string(want) || next != portableNext || !slices.Equal(spans, portableSpans) {
			t.Fatalf("wrote %q up to %d, and portably %q up to %d", got, next, want, portableNext)
		}
	}
}

func TestTheLargestWholesAreSplitExactly(t *testing.T) {
	var fast, portable numberWriter
	for high := 1 << 53 / 100_000_000; high > 0; high -= 1 + high/5000 {
		copy(fast.whole[:], []float64{float64(high)*1e8 - 1, float64(high) * 1e8})
		portable.whole = fast.whole
		fast.spell(2)
		portable.spellPortable(2)
		if !slices.Equal(fast.rows[:2], portable.rows[:2]) {
			t.Fatalf("got %s, want %s", fast.rows[:2], portable.rows[:2])
		}
	}
}

func TestPowersOfTenAreWellWithinTheMargin(t *testing.T) {
	for i, power := range powersOfTen() {
		want, _ := new(big.Rat).SetString(fmt.Sprint("1e", i-largestPower))
		got := new(big.Rat).SetFloat64(power.high)
		got.Add(got, new(big.Rat).SetFloat64(power.low)).Quo(got, want)
		if off, _ := got.Sub(got, big.NewRat(1, 1)).Float64(); math.Abs(off) > 0x1p-100 {
			t.Errorf("10^%d is off by a share of %g", i-largestPower, off)
		}
	}
}
