package delta

import (
	"encoding/hex"
	"math/big"
	"strconv"
	"strings"
	"time"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/vector"
)

const secondsPerDay = 24 * 60 * 60

// parseValue reads a flat value as writers spell it in partition values and
// statistics, which is not how users spell one in a path.
func parseValue(t *vector.Type, s string) (value vector.Value, ok bool) {
	var err error
	switch t.Kind {
	case vector.Bool:
		if strings.EqualFold(s, "true") {
			return vector.Value{Int: 1}, true
		}
		return value, strings.EqualFold(s, "false")
	case vector.Int:
		value.Int, err = strconv.ParseInt(s, 10, t.Bits)
	case vector.Float:
		value.Float, err = strconv.ParseFloat(s, t.Bits)
	case vector.Decimal:
		return parseDecimal(t, s)
	case vector.Date:
		var day time.Time
		day, err = time.Parse(time.DateOnly, s)
		value.Int = day.Unix() / secondsPerDay
	case vector.Timestamp:
		return parseTimestamp(t, s)
	case vector.Interval, vector.Duration:
		return parseInterval(t, s)
	case vector.String:
		value.Text = s
	case vector.Binary:
		value.Text = unescapeBinary(s)
	default:
		return value, false
	}
	return value, err == nil
}

// decimalNumber keeps the exponent short, so that no number is costly to expand.
var decimalNumber = lazyregexp.New(`^[-+]?\d{1,80}(\.\d{0,80})?([eE][-+]?\d{1,2})?$`)

// parseDecimal rounds half away from zero, as Spark's cast does.
func parseDecimal(t *vector.Type, s string) (vector.Value, bool) {
	if !decimalNumber().MatchString(s) {
		return vector.Value{}, false
	}
	number, ok := new(big.Rat).SetString(s)
	if !ok {
		return vector.Value{}, false
	}
	unscaled, _ := new(big.Int).SetString(strings.Replace(number.FloatString(t.Scale), ".", "", 1), 10)
	if unscaled.CmpAbs(vector.Pow10(t.Precision).Big()) >= 0 {
		return vector.Value{}, false
	}
	return vector.FromUnscaled(t, unscaled), true
}

// parseTimestamp takes a time without a zone as UTC, since the log does not record
// the writer's. A bare date, left from before a column was widened, is midnight.
func parseTimestamp(t *vector.Type, s string) (vector.Value, bool) {
	s = strings.Replace(s, " ", "T", 1)
	if len(s) == len(time.DateOnly) && !t.UTC {
		s += "T00:00:00"
	}
	if len(s) < len(time.DateTime) {
		return vector.Value{}, false
	}
	if !strings.ContainsAny(s[len(time.DateOnly):], "Z+-") {
		s += "Z"
	}
	at, err := time.Parse(time.RFC3339, s)
	_, offset := at.Zone()
	return vector.Value{Int: at.UnixMicro()}, err == nil && (t.UTC || offset == 0)
}

var escapedBytes = lazyregexp.New(`^(\\u00[0-9a-fA-F]{2})+$`)

// unescapeBinary reads bytes as delta-rs spells them, each as \u00XX. Other
// writers give the bytes themselves.
func unescapeBinary(s string) string {
	if !escapedBytes().MatchString(s) {
		return s
	}
	decoded, _ := hex.DecodeString(strings.ReplaceAll(s, `\u00`, ""))
	return string(decoded)
}
