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
	write timeWriter
	read  func(r *timeReader) // nil if strptime cannot use it
}

// A timeWriter appends a part of a time.
type timeWriter func(dst []byte, t *splitTime) []byte

// A splitTime is a time with its usual parts, which package time would work out again for each.
type splitTime struct {
	time.Time
	year, day, hour, minute, second int
	month                           time.Month
}

func (t *splitTime) set(moment time.Time) {
	t.Time = moment
	t.year, t.month, t.day = moment.Date()
	t.hour, t.minute, t.second = moment.Clock()
}

// A formatItem is a specifier, or else plain text.
type formatItem struct {
	specifier
	letter byte
	plain  string
}

var specifiers = map[byte]specifier{
	'Y': {padded(4, func(t *splitTime) int { return t.year }), func(r *timeReader) { r.year = r.number(4, 0, 9999) }},
	'y': {layout("06"), (*timeReader).shortYear},
	'm': {padded(2, func(t *splitTime) int { return int(t.month) }), func(r *timeReader) { r.month = r.number(2, 1, 12) }},
	'b': {layout("Jan"), func(r *timeReader) { r.month = r.name(monthName, 12, 3) }},
	'B': {layout("January"), func(r *timeReader) { r.month = r.name(monthName, 12, many) }},
	'd': {padded(2, func(t *splitTime) int { return t.day }), func(r *timeReader) { r.day = r.number(2, 1, 31) }},
	'j': {layout("002"), func(r *timeReader) { r.yearDay = r.number(3, 1, 366) }},
	'a': {layout("Mon"), func(r *timeReader) { r.name(dayName, 7, 3) }},
	'A': {layout("Monday"), func(r *timeReader) { r.name(dayName, 7, many) }},
	'H': {padded(2, func(t *splitTime) int { return t.hour }), func(r *timeReader) { r.hour = r.number(2, 0, 23) }},
	'I': {layout("03"), func(r *timeReader) { r.hour = r.number(2, 1, 12) }},
	'p': {layout("PM"), func(r *timeReader) { r.halfOfDay = r.name(halfOfDayName, 2, many) }},
	'M': {padded(2, func(t *splitTime) int { return t.minute }), func(r *timeReader) { r.minute = r.number(2, 0, 59) }},
	'S': {padded(2, func(t *splitTime) int { return t.second }), func(r *timeReader) { r.second = r.number(2, 0, 59) }},
	'g': {padded(3, func(t *splitTime) int { return t.Nanosecond() / 1e6 }), func(r *timeReader) { r.fraction(3) }},
	'f': {padded(6, func(t *splitTime) int { return t.Nanosecond() / 1e3 }), func(r *timeReader) { r.fraction(6) }},
	'n': {padded(9, (*splitTime).Nanosecond), func(r *timeReader) { r.fraction(9) }},
	'z': {appendOffsetOf, (*timeReader).utcOffset},
	'Z': {write: func(dst []byte, t *splitTime) []byte { return append(dst, t.Location().String()...) }},
	'w': {write: paddedPart(1, "dayofweek")},
	'u': {write: paddedPart(1, "isodow")},
	'V': {write: paddedPart(2, "week")},
	'G': {write: paddedPart(4, "isoyear")},
	'U': {write: padded(2, func(t *splitTime) int { return (t.YearDay() + 6 - int(t.Weekday())) / 7 })},
	'W': {write: padded(2, func(t *splitTime) int { return (t.YearDay() + 6 - int(t.Weekday()+6)%7) / 7 })},
}

var formatShorthands = strings.NewReplacer(
	"%%", "%%", "%c", "%Y-%m-%d %H:%M:%S", "%x", "%Y-%m-%d", "%F", "%Y-%m-%d", "%X", "%H:%M:%S", "%T", "%H:%M:%S", "%h", "%b")

// layout writes by a layout of package time.
func layout(example string) timeWriter {
	return func(dst []byte, t *splitTime) []byte { return t.AppendFormat(dst, example) }
}

// padded writes a number with leading zeros, up to a width.
func padded(width int, number func(*splitTime) int) timeWriter {
	return func(dst []byte, t *splitTime) []byte {
		n := number(t)
		if n < 0 {
			dst, n = append(dst, '-'), -n
		}
		if width == 2 && n < 100 {
			return append(dst, byte('0'+n/10), byte('0'+n%10))
		}
		for limit, zeros := 10, width-1; zeros > 0; limit, zeros = 10*limit, zeros-1 {
			if n < limit {
				dst = append(dst, '0')
			}
		}
		return strconv.AppendInt(dst, int64(n), 10)
	}
}

func paddedPart(width int, name string) timeWriter {
	part := dateParts[name]
	return padded(width, func(t *splitTime) int { return part(t.Time) })
}

// unpadded drops the leading zeros, as the dash in %-d asks.
func unpadded(write timeWriter) timeWriter {
	return func(dst []byte, t *splitTime) []byte {
		start := len(dst)
		dst = write(dst, t)
		for dst[start] == '0' && len(dst) > start+1 {
			dst = slices.Delete(dst, start, start+1)
		}
		return dst
	}
}

func appendOffsetOf(dst []byte, t *splitTime) []byte {
	_, offset := t.Zone()
	return appendOffset(dst, int64(offset))
}

// formatArgument splits a format into its items. If reading, each must be one that can be read.
func formatArgument(name string, arg Expr, reading bool) ([]formatItem, error) {
	format, err := constantText(name, "a format", arg)
	if err != nil {
		return nil, err
	}
	unusable := func(letter byte) bool {
		return specifiers[letter].write == nil || reading && specifiers[letter].read == nil
	}
	var items []formatItem
	for rest := formatShorthands.Replace(format); rest != ""; {
		plain, after, found := strings.Cut(rest, "%")
		if plain != "" {
			items = append(items, formatItem{plain: plain})
		}
		if !found {
			break
		}
		after, dash := strings.CutPrefix(after, "-")
		switch {
		case strings.HasPrefix(after, "%"):
			items = append(items, formatItem{plain: "%"})
		case after == "" || unusable(after[0]) || dash && !strings.Contains("ymdjHIMS", after[:1]):
			letters := slices.DeleteFunc(slices.Sorted(maps.Keys(specifiers)), unusable)
			return nil, fmt.Errorf("%s cannot use %s; after a %% it takes one of %%%s", name, arg, letters)
		default:
			item := formatItem{specifier: specifiers[after[0]], letter: after[0]}
			if dash {
				item.write = unpadded(item.write)
			}
			items = append(items, item)
		}
		rest = after[1:]
	}
	return items, nil
}

// secondsShown returns the smallest unit of time that a format shows, up to a day, or 0 if it has fractions of a second.
func secondsShown(items []formatItem) int64 {
	units := map[byte]int64{'H': 3600, 'I': 3600, 'p': 3600, 'M': 60, 'S': 1, 'g': 0, 'f': 0, 'n': 0}
	smallest := int64(secondsPerDay)
	for _, item := range items {
		if unit, ok := units[item.letter]; ok {
			smallest = min(smallest, unit)
		}
	}
	return smallest
}

func (z Zone) strftime(name string, args []Expr) (Expr, error) {
	if measureOf(args[1].Type()) == instant {
		args = []Expr{args[1], args[0]}
	}
	items, err := formatArgument(name, args[1], false)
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
	seconds := secondsShown(items)
	if z.applies(e.Type()) {
		seconds = min(seconds, 1) // a zone's offset may be any number of them
	}
	stepTicks := max(seconds*c.perSecond, 1)
	f := &function{name: name, zone: location.String(), kernel: func(out *vector.Vector, args []*vector.Vector) error {
		t, lastStep, lastText := new(splitTime), int64(0), []byte(nil)
		return appendEach(out, func(dst []byte, row int) ([]byte, error) {
			step := vector.FloorDiv(args[0].Ints[row], stepTicks)
			if step == lastStep && lastText != nil { // as is usual, since most tables are in time order
				return append(dst, lastText...), nil
			}
			t.set(c.time(args[0].Ints[row]).In(location))
			for _, item := range items {
				if item.write != nil {
					dst = item.write(dst, t)
				} else {
					dst = append(dst, item.plain...)
				}
			}
			lastStep, lastText = step, dst
			return dst, nil
		})
	}}
	return f.call(vector.StringType, e, args[1]), nil
}
