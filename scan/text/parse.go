package text

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/vector"
)

// Parse reads a value of a flat type. It takes what Append writes and other
// spellings that can be read only one way. A value that the type cannot hold
// exactly is an error, except that floats are rounded. Text is taken as it is.
func Parse(t *vector.Type, s string) (vector.Value, error) {
	switch t.Kind {
	case vector.String, vector.JSON, vector.Enum:
		return vector.Value{Text: s}, nil
	case vector.Binary:
		return vector.Value{Text: parseBinary(s)}, nil
	case vector.Null:
		return vector.Value{Null: true}, nil
	case vector.Bool:
		return parseBool(s)
	case vector.Float:
		return parseFloat(t, s)
	case vector.UUID:
		return parseUUID(s)
	case vector.Interval:
		return parseInterval(s)
	case vector.Struct, vector.List, vector.Map:
		return vector.Value{}, fmt.Errorf("a value of type %s cannot be written as text", t)
	}
	if ticks, exact, ok := parseCommon(t, s); ok && exact {
		if t.Storage() == vector.Wides {
			return vector.Value{Wide: ticks}, nil
		}
		return vector.Value{Int: int64(ticks.Lo)}, nil
	}
	ticks, err := ParseTicks(t, s)
	if err != nil {
		return vector.Value{}, err
	}
	if !ticks.IsInt() {
		return vector.Value{}, fmt.Errorf("%q is more precise than %s", s, t)
	}
	if low, high := TickRange(t); ticks.Num().Cmp(low) < 0 || ticks.Num().Cmp(high) > 0 {
		return vector.Value{}, fmt.Errorf("%q is out of range for %s", s, t)
	}
	return vector.FromUnscaled(t, ticks.Num()), nil
}

// ParseTicks reads a value of an integer, decimal, date, time, timestamp or
// duration type as the number that would be stored for it. That number is exact,
// so it may be a fraction or lie outside TickRange.
func ParseTicks(t *vector.Type, s string) (*big.Rat, error) {
	trimmed := strings.TrimSpace(s)
	switch t.Kind {
	case vector.Date:
		if seconds, nanos, ok := parseInstant(trimmed); ok && nanos == 0 && seconds%secondsPerDay == 0 {
			return big.NewRat(seconds/secondsPerDay, 1), nil
		}
		return nil, parseError(s, "a date", "2026-01-31")
	case vector.Timestamp:
		if seconds, nanos, ok := parseInstant(trimmed); ok {
			return parsedTicks(t, seconds, nanos), nil
		}
		return nil, parseError(s, "a timestamp", "2026-01-31T10:00:00Z")
	case vector.Time:
		if seconds, nanos, ok := parseTimeOfDay(trimmed); ok {
			return parsedTicks(t, seconds, nanos), nil
		}
		return nil, parseError(s, "a time", "10:30:00")
	case vector.Duration:
		if seconds, nanos, ok := parseDuration(trimmed); ok {
			return parsedTicks(t, seconds, nanos), nil
		}
		return nil, parseError(s, "a duration", "90 seconds or 01:30:00")
	}
	n, ok := parseExactNumber(trimmed)
	if !ok {
		return nil, parseError(s, "a number", "1500 or 1.5")
	}
	return n.Mul(n, new(big.Rat).SetInt(PowerOfTen(t.Scale))), nil
}

// TickRange returns the least and the greatest number that a type of ParseTicks,
// or a boolean, can store.
func TickRange(t *vector.Type) (low, high *big.Int) {
	one := big.NewInt(1)
	switch t.Kind {
	case vector.Bool:
		return new(big.Int), one
	case vector.Int:
		high = new(big.Int).Lsh(one, uint(t.Bits-1))
		return new(big.Int).Neg(high), high.Sub(high, one)
	case vector.Uint:
		high = new(big.Int).Lsh(one, uint(t.Bits))
		return new(big.Int), high.Sub(high, one)
	case vector.Decimal:
		if t.Precision > vector.MaxDecimalDigits {
			high = new(big.Int).Lsh(one, 8*vector.HugeDecimalSize-1)
			return new(big.Int).Neg(high), high.Sub(high, one)
		}
		high = PowerOfTen(t.Precision)
		high.Sub(high, one)
		return new(big.Int).Neg(high), high
	case vector.Date:
		return big.NewInt(math.MinInt32), big.NewInt(math.MaxInt32)
	}
	return big.NewInt(math.MinInt64), big.NewInt(math.MaxInt64)
}

// PowerOfTen returns a new number, 10 to the power n.
func PowerOfTen(n int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil)
}

func parsedTicks(t *vector.Type, seconds, nanos int64) *big.Rat {
	n := big.NewRat(nanos, int64(vector.Nanos))
	n.Add(n, big.NewRat(seconds, 1))
	return n.Mul(n, big.NewRat(int64(t.Unit), 1))
}

// The length and the exponent are bounded so that no text can ask for a huge number.
const longestNumber = 800

var parsableNumber = lazyregexp.New(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

func parseExactNumber(s string) (*big.Rat, bool) {
	if len(s) > longestNumber || !parsableNumber().MatchString(s) {
		return nil, false
	}
	return new(big.Rat).SetString(s)
}

func parseError(s, what, example string) error { return &misspelt{strings.Clone(s), what, example} }

// misspelt is an error that is worded only when it is read, since TRY_CAST may ignore millions.
type misspelt struct{ text, what, example string }

func (e *misspelt) Error() string {
	return fmt.Sprintf("%q is not %s; write it like %s", e.text, e.what, e.example)
}

func parseBool(s string) (vector.Value, error) {
	switch strings.ToLower(strings.TrimSpace(s)) {
	case "true", "t", "yes", "y", "1":
		return vector.Value{Int: 1}, nil
	case "false", "f", "no", "n", "0":
		return vector.Value{}, nil
	}
	return vector.Value{}, fmt.Errorf("%q is not a boolean; write true or false", s)
}

func parseFloat(t *vector.Type, s string) (vector.Value, error) {
	f, err := readFloat(s, t.Bits)
	if errors.Is(err, strconv.ErrRange) {
		return vector.Value{}, fmt.Errorf("%q is out of range for %s", s, t)
	}
	if err != nil {
		return vector.Value{}, parseError(s, "a number", "1500, 1.5, nan or inf")
	}
	return vector.Value{Float: f}, nil
}

// readFloat is strconv.ParseFloat, but allows spaces around the number and no hexadecimal.
func readFloat(s string, bits int) (float64, error) {
	if s = strings.TrimSpace(s); len(s) > 2 && (s[1]|' ' == 'x' || s[2]|' ' == 'x') {
		return 0, strconv.ErrSyntax
	}
	return strconv.ParseFloat(s, max(bits, 32))
}

func parseUUID(s string) (vector.Value, error) {
	raw, err := hex.DecodeString(strings.ReplaceAll(strings.Trim(s, "{} "), "-", ""))
	if err != nil || len(raw) != 16 {
		return vector.Value{}, parseError(s, "a UUID", "123e4567-e89b-12d3-a456-426614174000")
	}
	return vector.Value{Text: string(raw)}, nil
}

// parseBinary undoes \xHH. Any other backslash stands for itself.
func parseBinary(s string) string {
	if !strings.Contains(s, `\x`) {
		return s
	}
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if i+4 <= len(s) && s[i] == '\\' && s[i+1] == 'x' {
			if b, err := strconv.ParseUint(s[i+2:i+4], 16, 8); err == nil {
				out = append(out, byte(b))
				i += 3
				continue
			}
		}
		out = append(out, s[i])
	}
	return string(out)
}
