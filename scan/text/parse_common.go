package text

import (
	"math"
	"math/bits"
	"strings"

	"prunefs/scan/vector"
)

// SetCommon reads into a row of a flat vector, with no allocation, the spellings of numbers and of times
// that fill real tables. It rounds a number half away from zero, and a time down. If it reports
// false, the row may hold anything, and the text is for Parse or ParseTicks to judge.
func SetCommon(v *vector.Vector, row int, s string) bool {
	if v.Type.Kind == vector.Float {
		var err error
		v.Floats[row], err = readFloat(s, v.Type.Bits)
		return err == nil
	}
	ticks, _, ok := parseCommon(v.Type, s)
	if ok && v.Type.Storage() == vector.Wides {
		v.Wides[row] = ticks
	} else if ok {
		v.Ints[row] = int64(ticks.Lo)
	}
	return ok
}

// parseCommon is SetCommon for one value of an exact type. It is exact if it has not rounded.
func parseCommon(t *vector.Type, s string) (ticks vector.Int128, exact, ok bool) {
	s = strings.TrimSpace(s)
	switch t.Kind {
	case vector.Int, vector.Uint, vector.Decimal:
		n, exact, ok := parsePlainNumber(s, t.Scale)
		return n, exact, ok && holds(t, n)
	case vector.Date:
		seconds, nanos, ok := parseInstant(s)
		days, rest := vector.FloorDivMod(seconds, secondsPerDay)
		return vector.Widen(days), rest == 0 && nanos == 0, ok && days == int64(int32(days))
	case vector.Timestamp, vector.Time:
		parse := parseInstant
		if t.Kind == vector.Time {
			parse = parseTimeOfDay
		}
		seconds, nanos, ok := parse(s)
		unit, tick := int64(t.Unit), int64(vector.Nanos/t.Unit)
		return vector.Widen(seconds*unit + nanos/tick), nanos%tick == 0, ok && max(seconds, -seconds) < math.MaxInt64/unit
	}
	return vector.Int128{}, false, false
}

// holds reports whether a number is in the range of a type. It says no for decimals of more than 38 digits.
func holds(t *vector.Type, n vector.Int128) bool {
	switch small, fits := n.Int64(); t.Kind {
	case vector.Int:
		return fits && small>>(t.Bits-1) == small>>63
	case vector.Uint:
		return n.Hi == 0 && bits.Len64(n.Lo) <= t.Bits
	}
	return t.Precision <= vector.MaxWideDigits && n.Abs().Cmp(vector.Pow10(t.Precision)) < 0
}

// parsePlainNumber returns a number with no exponent in units of 10^-scale, if that takes at most 38 digits.
func parsePlainNumber(s string, scale int) (n vector.Int128, exact, ok bool) {
	negative := s != "" && s[0] == '-'
	if negative || s != "" && s[0] == '+' {
		s = s[1:]
	}
	n, rest := appendDigits(n, s)
	whole, fraction := len(s)-len(rest), strings.TrimPrefix(rest, ".")
	if whole+scale > vector.MaxWideDigits || whole+len(fraction) == 0 || len(fraction) == len(rest) && rest != "" {
		return n, false, false
	}
	kept := min(scale, len(fraction))
	n, rest = appendDigits(n, fraction[:kept])
	if kept < scale {
		n, _ = n.Mul(vector.Pow10(scale - kept))
	}
	dropped := fraction[kept:]
	exact, ok = true, rest == "" && len(dropped) <= longestNumber/2
	for _, digit := range []byte(dropped) {
		exact, ok = exact && digit == '0', ok && digit-'0' <= 9
	}
	n, _ = n.Add(vector.Widen(int64(vector.Bit(dropped != "" && dropped[0] >= '5'))))
	if negative {
		n = n.Neg()
	}
	return n, exact, ok
}

// appendDigits returns n with the digits that s starts with after its own, and the rest of s.
func appendDigits(n vector.Int128, s string) (_ vector.Int128, rest string) {
	const wordDigits = 18
	for {
		part, word, count := s[:min(len(s), wordDigits)], int64(0), 0
		for ; count < len(part) && part[count]-'0' <= 9; count++ {
			word = 10*word + int64(part[count]-'0')
		}
		if n != (vector.Int128{}) {
			n, _ = n.Mul(vector.Pow10(count))
		}
		n, _ = n.Add(vector.Widen(word))
		if s = s[count:]; count < wordDigits {
			return n, s
		}
	}
}
