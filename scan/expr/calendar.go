package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"prunefs/scan/vector"
)

// A clock converts between the ticks of a date, time or timestamp and UTC.
type clock struct {
	perSecond int64 // 0 for a date
}

func clockOf(t *vector.Type) clock { return clock{perSecond: int64(t.Unit)} }

func (c clock) time(ticks int64) time.Time {
	if c.perSecond == 0 {
		return time.Unix(ticks*secondsPerDay, 0).UTC()
	}
	return time.Unix(floorDiv(ticks, c.perSecond), floorMod(ticks, c.perSecond)*(int64(time.Second)/c.perSecond)).UTC()
}

func (c clock) ticks(t time.Time) (int64, bool) {
	if c.perSecond == 0 {
		days := floorDiv(t.Unix(), secondsPerDay)
		return days, days == int64(int32(days))
	}
	whole, ok := multiply(t.Unix(), c.perSecond)
	ticks, fits := add(whole, int64(t.Nanosecond())/(int64(time.Second)/c.perSecond))
	return ticks, ok && fits
}

// instantArgument returns an argument that must be a date or a timestamp.
func instantArgument(name string, e Expr) (Expr, error) {
	if measureOf(e.Type()) == instant {
		return e, nil
	}
	if _, quoted := quotedText(e); quoted || isNull(e) {
		return convert(e, timestampType, "")
	}
	err := wrongType(name, "a date or a timestamp", e)
	if e.Type().IsText() {
		err = fmt.Errorf("%w; try CAST(%s AS timestamp)", err, e)
	}
	return nil, err
}

var dateParts = map[string]func(time.Time) int{
	"year":        time.Time.Year,
	"quarter":     func(t time.Time) int { return int(t.Month()+2) / 3 },
	"month":       func(t time.Time) int { return int(t.Month()) },
	"week":        func(t time.Time) int { _, week := t.ISOWeek(); return week },
	"isoyear":     func(t time.Time) int { year, _ := t.ISOWeek(); return year },
	"day":         time.Time.Day,
	"dayofyear":   time.Time.YearDay,
	"dayofweek":   func(t time.Time) int { return int(t.Weekday()) },
	"isodow":      func(t time.Time) int { return int(t.Weekday()+6)%7 + 1 },
	"hour":        time.Time.Hour,
	"minute":      time.Time.Minute,
	"second":      time.Time.Second,
	"millisecond": func(t time.Time) int { return t.Second()*1e3 + t.Nanosecond()/1e6 },
	"microsecond": func(t time.Time) int { return t.Second()*1e6 + t.Nanosecond()/1e3 },
}

var datePartAliases = map[string]string{
	"dayofmonth": "day", "doy": "dayofyear", "dow": "dayofweek", "weekday": "dayofweek", "weekofyear": "week",
}

func datePartNames() []string {
	return slices.AppendSeq(slices.Sorted(maps.Keys(dateParts)), maps.Keys(datePartAliases))
}

// unitName returns the usual name of a part of a date, as in 'Months' or 'dow'.
func unitName(written string) string {
	name := strings.TrimSuffix(strings.ToLower(written), "s")
	if usual, ok := datePartAliases[name]; ok {
		return usual
	}
	return name
}

func datePart(name string, args []Expr) (Expr, error) {
	name = unitName(name)
	e, part := args[0], dateParts[name]
	ofClock := name == "hour" || name == "minute" || strings.HasSuffix(name, "second")
	if !ofClock || e.Type().Kind != vector.Time {
		var err error
		if e, err = instantArgument(name, e); err != nil {
			return nil, err
		}
	}
	c := clockOf(e.Type())
	f := &function{name: name, monotonic: strings.HasSuffix(name, "year") && name != "dayofyear"}
	if ofClock {
		f.kernel = map1(func(ticks int64) int64 { return int64(part(c.time(ticks))) })
	} else {
		f.kernel = byDay(func(t time.Time) (int64, bool) { return int64(part(t)), true })
	}
	return f.call(vector.Int64Type, e), nil
}

func namedDatePart(name string, args []Expr) (Expr, error) {
	part, err := constantText(name, "the name of a part", args[0])
	switch {
	case err != nil:
		return nil, err
	case unitName(part) == "epoch":
		return epoch("epoch", args[1:])
	case dateParts[unitName(part)] == nil:
		return nil, fmt.Errorf("a date has no part %q; it has %s", part, strings.Join(slices.Sorted(maps.Keys(dateParts)), ", "))
	}
	return datePart(part, args[1:])
}

// A period is a number of months, or else a fixed length of time.
type period struct {
	months int64
	length time.Duration
}

const day = 24 * time.Hour

var periods = map[string]period{
	"decade": {months: 120}, "year": {months: 12}, "quarter": {months: 3}, "month": {months: 1},
	"week": {length: 7 * day}, "day": {length: day}, "hour": {length: time.Hour}, "minute": {length: time.Minute},
	"second": {length: time.Second}, "millisecond": {length: time.Millisecond}, "microsecond": {length: time.Microsecond},
}

func periodArgument(name string, arg Expr) (period, error) {
	written, err := constantText(name, "first a unit such as 'month'", arg)
	p, ok := periods[unitName(written)]
	if err == nil && !ok {
		err = fmt.Errorf("%s has no unit %q; it has %s", name, written, strings.Join(slices.Sorted(maps.Keys(periods)), ", "))
	}
	return p, err
}

// number says in which period, counting from year 0, a time lies. It is for periods
// of months.
func (p period) number(t time.Time) int64 {
	year, month, _ := t.Date()
	return floorDiv(12*int64(year)+int64(month-1), p.months)
}

// start returns the beginning of the period that t lies in. Weeks begin on Monday,
// as does the calendar that Truncate counts from.
func (p period) start(t time.Time) time.Time {
	if p.months == 0 {
		return t.Truncate(p.length)
	}
	return time.Date(0, time.Month(p.number(t)*p.months+1), 1, 0, 0, 0, 0, time.UTC)
}

// microsLike returns the timestamp type that functions of an instant give.
func microsLike(t *vector.Type) *vector.Type {
	return &vector.Type{Kind: vector.Timestamp, Unit: vector.Micros, UTC: t.UTC, Zone: t.Zone}
}

func dateTrunc(name string, args []Expr) (Expr, error) {
	p, err := periodArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	e, err := instantArgument(name, args[1])
	if err != nil {
		return nil, err
	}
	t := microsLike(e.Type())
	from, to := clockOf(e.Type()), clockOf(t)
	f := &function{name: name, monotonic: true, canFail: true}
	switch length := p.length.Microseconds(); {
	case p.months > 0 || p.length >= day:
		f.kernel = byDay(func(t time.Time) (int64, bool) { return to.ticks(p.start(t)) })
	case from == to:
		f.kernel = try2(func(_ string, ticks int64) (int64, bool) { return subtract(ticks, floorMod(ticks, length)) })
	default:
		f.kernel = try2(func(_ string, ticks int64) (int64, bool) { return to.ticks(p.start(from.time(ticks))) })
	}
	return f.call(t, args[0], e), nil
}

// dateDiff counts the boundaries of a unit between two times, but whole weeks.
func dateDiff(name string, args []Expr) (Expr, error) {
	p, err := periodArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	args = slices.Clone(args)
	for i := 1; i <= 2; i++ {
		if args[i], err = instantArgument(name, args[i]); err != nil {
			return nil, err
		}
		if args[i], err = convert(args[i], microsLike(args[i].Type()), ""); err != nil {
			return nil, err
		}
	}
	size, together := min(p.length, day).Microseconds(), max(int64(p.length/day), 1)
	number := func(micros int64) int64 {
		if p.months > 0 {
			return p.number(time.UnixMicro(micros).UTC())
		}
		return floorDiv(micros, size)
	}
	count := try2(func(a, b int64) (int64, bool) {
		n, ok := subtract(number(b), number(a))
		return n / together, ok
	})
	f := &function{name: name, canFail: true, kernel: func(out *vector.Vector, args []*vector.Vector) error { return count(out, args[1:]) }}
	return f.call(vector.Int64Type, args...), nil
}

// epoch gives the seconds since 1970, or the seconds in an interval.
func epoch(name string, args []Expr) (Expr, error) {
	e, f := args[0], &function{name: name}
	if e.Type().Kind == vector.Interval {
		f.kernel = map1(func(interval vector.Int128) float64 {
			months, days, micros := vector.SplitInterval(interval)
			return (365.25*float64(months/12)+30*float64(months%12)+float64(days))*secondsPerDay + float64(micros)/1e6
		})
		return f.call(vector.Float64Type, e), nil
	}
	if !isTemporal(e.Type()) {
		var err error
		if e, err = instantArgument(name, e); err != nil {
			return nil, err
		}
	}
	ratio := tickRatio(e.Type(), vector.TimestampType(vector.Seconds, false))
	factor, divisor := float64(ratio.Num().Int64()), float64(ratio.Denom().Int64())
	f.kernel, f.monotonic = map1(func(ticks int64) float64 { return float64(ticks) * factor / divisor }), true
	return f.call(vector.Float64Type, e), nil
}

// epochMillis converts either way between a timestamp and milliseconds since 1970.
func epochMillis(name string, args []Expr) (Expr, error) {
	millis := vector.TimestampType(vector.Millis, false)
	if args[0].Type().IsInteger() {
		f := rescaler(millis, timestampType)
		f.name = name
		return f.accepting(timestampType, args, vector.Int64Type)
	}
	e, err := instantArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	f := rescaler(e.Type(), millis)
	f.name = name
	return f.call(vector.Int64Type, e), nil
}

func toTimestamp(name string, args []Expr) (Expr, error) {
	f := &function{name: name, canFail: true, monotonic: args[0].Type().Kind != vector.Float}
	f.kernel = try1(func(seconds float64) (int64, bool) {
		micros := math.RoundToEven(seconds * 1e6)
		return int64(micros), math.Abs(micros) < 1<<63
	})
	return f.accepting(vector.TimestampType(vector.Micros, true), args, vector.Float64Type)
}

func makeDate(name string, args []Expr) (Expr, error) {
	f := &function{name: name, canFail: true, problem: "no such date"}
	f.kernel = eachValue(func(args []*vector.Vector, row int) (vector.Value, error) {
		year, month, day := int(args[0].Ints[row]), time.Month(args[1].Ints[row]), int(args[2].Ints[row])
		date := time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
		if days, ok := (clock{}).ticks(date); ok && date.Year() == year && date.Month() == month && date.Day() == day {
			return vector.Value{Int: days}, nil
		}
		return vector.Value{}, rowFailure(row)
	})
	return f.accepting(vector.DateType, args, vector.Int64Type)
}

// The layouts in package time for strftime's specifiers.
var timeLayouts = map[byte]string{
	'Y': "2006", 'y': "06", 'm': "01", 'd': "02", 'j': "002", 'H': "15", 'I': "03", 'M': "04", 'S': "05",
	'p': "PM", 'a': "Mon", 'A': "Monday", 'b': "Jan", 'B': "January", '%': "%",
}

func strftime(name string, args []Expr) (Expr, error) {
	if measureOf(args[1].Type()) == instant {
		args = []Expr{args[1], args[0]}
	}
	format, err := constantText(name, "a format", args[1])
	if err != nil {
		return nil, err
	}
	for i := 0; i < len(format); i++ {
		if format[i] != '%' {
			continue
		}
		if i++; i == len(format) || timeLayouts[format[i]] == "" {
			return nil, fmt.Errorf("strftime cannot use %s; after a %% it takes one of %s", args[1], slices.Sorted(maps.Keys(timeLayouts)))
		}
	}
	e, err := instantArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	c := clockOf(e.Type())
	f := &function{name: name, kernel: map1(func(ticks int64) string {
		t, s := c.time(ticks), make([]byte, 0, 2*len(format))
		for i := 0; i < len(format); i++ {
			if format[i] != '%' {
				s = append(s, format[i])
				continue
			}
			i++
			s = t.AppendFormat(s, timeLayouts[format[i]])
		}
		return vector.AsString(s)
	})}
	return f.call(vector.StringType, e, args[1]), nil
}
