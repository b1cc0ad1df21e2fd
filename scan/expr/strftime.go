package expr

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"prunefs/scan/vector"
)

// A specifier is what follows a % in the format of strftime or strptime.
type specifier struct {
	write func(dst []byte, t time.Time) []byte
	read  func(r *timeReader) // nil if strptime cannot use it
}

// A formatPiece is a specifier, or else plain text.
type formatPiece struct {
	specifier
	letter byte
	plain  string
}

var specifiers = map[byte]specifier{
	'Y': {layout("2006"), func(r *timeReader) { r.year = r.number(4, 0, 9999) }},
	'y': {layout("06"), (*timeReader).shortYear},
	'm': {layout("01"), func(r *timeReader) { r.month = r.number(2, 1, 12) }},
	'b': {layout("Jan"), func(r *timeReader) { r.month = r.name(monthName, 12, 3) }},
	'B': {layout("January"), func(r *timeReader) { r.month = r.name(monthName, 12, many) }},
	'd': {layout("02"), func(r *timeReader) { r.day = r.number(2, 1, 31) }},
	'j': {layout("002"), func(r *timeReader) { r.yearDay = r.number(3, 1, 366) }},
	'a': {layout("Mon"), func(r *timeReader) { r.name(dayName, 7, 3) }},
	'A': {layout("Monday"), func(r *timeReader) { r.name(dayName, 7, many) }},
	'H': {layout("15"), func(r *timeReader) { r.hour = r.number(2, 0, 23) }},
	'I': {layout("03"), func(r *timeReader) { r.hour = r.number(2, 1, 12) }},
	'p': {layout("PM"), func(r *timeReader) { r.halfOfDay = r.name(halfOfDayName, 2, many) }},
	'M': {layout("04"), func(r *timeReader) { r.minute = r.number(2, 0, 59) }},
	'S': {layout("05"), func(r *timeReader) { r.second = r.number(2, 0, 59) }},
	'g': {padded(3, func(t time.Time) int { return t.Nanosecond() / 1e6 }), func(r *timeReader) { r.fraction(3) }},
	'f': {padded(6, func(t time.Time) int { return t.Nanosecond() / 1e3 }), func(r *timeReader) { r.fraction(6) }},
	'n': {padded(9, time.Time.Nanosecond), func(r *timeReader) { r.fraction(9) }},
	'z': {appendOffsetOf, (*timeReader).utcOffset},
	'Z': {write: func(dst []byte, t time.Time) []byte { return append(dst, t.Location().String()...) }},
	'w': {write: padded(1, dateParts["dayofweek"])},
	'u': {write: padded(1, dateParts["isodow"])},
	'V': {write: padded(2, dateParts["week"])},
	'G': {write: padded(4, dateParts["isoyear"])},
	'U': {write: padded(2, func(t time.Time) int { return (t.YearDay() + 6 - int(t.Weekday())) / 7 })},
	'W': {write: padded(2, func(t time.Time) int { return (t.YearDay() + 6 - int(t.Weekday()+6)%7) / 7 })},
}

var formatShorthands = strings.NewReplacer(
	"%%", "%%", "%c", "%Y-%m-%d %H:%M:%S", "%x", "%Y-%m-%d", "%F", "%Y-%m-%d", "%X", "%H:%M:%S", "%T", "%H:%M:%S", "%h", "%b")

// layout writes by a layout of package time.
func layout(example string) func([]byte, time.Time) []byte {
	return func(dst []byte, t time.Time) []byte { return t.AppendFormat(dst, example) }
}

func padded(width int, number func(time.Time) int) func([]byte, time.Time) []byte {
	return func(dst []byte, t time.Time) []byte {
		digits := strconv.Itoa(number(t))
		return append(append(dst, "000000000"[:max(width-len(digits), 0)]...), digits...)
	}
}

// unpadded drops the leading zeros, as the dash in %-d asks.
func unpadded(write func([]byte, time.Time) []byte) func([]byte, time.Time) []byte {
	return func(dst []byte, t time.Time) []byte {
		start := len(dst)
		dst = write(dst, t)
		for dst[start] == '0' && len(dst) > start+1 {
			dst = slices.Delete(dst, start, start+1)
		}
		return dst
	}
}

func appendOffsetOf(dst []byte, t time.Time) []byte {
	_, offset := t.Zone()
	return appendOffset(dst, int64(offset))
}

// formatArgument splits a format into its pieces. If reading, each must be one that can be read.
func formatArgument(name string, arg Expr, reading bool) ([]formatPiece, error) {
	format, err := constantText(name, "a format", arg)
	if err != nil {
		return nil, err
	}
	unusable := func(letter byte) bool {
		return specifiers[letter].write == nil || reading && specifiers[letter].read == nil
	}
	var pieces []formatPiece
	for rest := formatShorthands.Replace(format); rest != ""; {
		plain, after, found := strings.Cut(rest, "%")
		if plain != "" {
			pieces = append(pieces, formatPiece{plain: plain})
		}
		if !found {
			break
		}
		after, dash := strings.CutPrefix(after, "-")
		switch {
		case strings.HasPrefix(after, "%"):
			pieces = append(pieces, formatPiece{plain: "%"})
		case after == "" || unusable(after[0]) || dash && !strings.Contains("ymdjHIMS", after[:1]):
			letters := slices.DeleteFunc(slices.Sorted(maps.Keys(specifiers)), unusable)
			return nil, fmt.Errorf("%s cannot use %s; after a %% it takes one of %%%s", name, arg, letters)
		default:
			piece := formatPiece{specifier: specifiers[after[0]], letter: after[0]}
			if dash {
				piece.write = unpadded(piece.write)
			}
			pieces = append(pieces, piece)
		}
		rest = after[1:]
	}
	return pieces, nil
}

func (z Zone) strftime(name string, args []Expr) (Expr, error) {
	if measureOf(args[1].Type()) == instant {
		args = []Expr{args[1], args[0]}
	}
	pieces, err := formatArgument(name, args[1], false)
	if err != nil {
		return nil, err
	}
	e, err := instantArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	c, location := clockOf(e.Type()), time.UTC
	if z.applies(e.Type()) {
		location = z.location
	} else if !e.Type().UTC {
		location = time.FixedZone("", 0)
	}
	f := &function{name: name, zone: location.String(), kernel: func(out *vector.Vector, args []*vector.Vector) error {
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			t := c.time(args[0].Ints[row]).In(location)
			for _, piece := range pieces {
				dst = append(dst, piece.plain...)
				if piece.write != nil {
					dst = piece.write(dst, t)
				}
			}
			return dst, nil
		})
	}}
	return f.call(vector.StringType, e, args[1]), nil
}
