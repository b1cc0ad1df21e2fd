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
	return time.Unix(vector.FloorDiv(ticks, c.perSecond), floorMod(ticks, c.perSecond)*(int64(time.Second)/c.perSecond)).UTC()
}

func (c clock) ticks(t time.Time) (int64, bool) {
	if c.perSecond == 0 {
		days := vector.FloorDiv(t.Unix(), secondsPerDay)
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

func (z Zone) datePart(name string, args []Expr) (Expr, error) {
	name = unitName(name)
	e, part := z.wallClock(args[0]), dateParts[name]
	ofClock := name == "hour" || name == "minute" || strings.HasSuffix(name, "second")
	if !ofClock || e.Type().Kind != vector.Time {
		var err error
		e, err = instantArgument(name, e)
		if err != nil {
			return nil, err
		}
	}
	c := clockOf(e.Type())
	f := &function{name: name, monotonic: strings.HasSuffix(name, "year") && name != "dayofyear"}
	switch {
	case name == "hour" || name == "minute" || name == "second":
		f.kernel = clockPart(name)
	case ofClock:
		f.kernel = map1(func(ticks int64) int64 { return int64(part(c.time(ticks))) })
	default:
		f.kernel = byDay(func(t time.Time) (int64, bool) { return int64(part(t)), true })
	}
	return f.call(vector.Int64Type, e), nil
}

// clockPart gives the hour, minute or second without the cost of package time. Go inlines
// nothing into the closures of a function that is itself inlined, and here the divisors must be constants.
//
//go:noinline
func clockPart(name string) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		secondsOf(out.Ints, args[0])
		keep := func(whole, part int64) {
			for i, seconds := range out.Ints {
				out.Ints[i] = int64(uint32(floorMod(seconds, whole)) / uint32(part))
			}
		}
		switch name {
		case "hour":
			keep(secondsPerDay, 3600)
		case "minute":
			keep(3600, 60)
		default:
			keep(60, 1)
		}
		return nil
	}
}

// dayOrMonthName makes dayname and monthname.
func (z Zone) dayOrMonthName(name string, args []Expr) (Expr, error) {
	e, err := instantArgument(name, z.wallClock(args[0]))
	if err != nil {
		return nil, err
	}
	c := clockOf(e.Type())
	f := &function{name: name, kernel: map1(func(ticks int64) string {
		if name == "dayname" {
			return c.time(ticks).Weekday().String()
		}
		return c.time(ticks).Month().String()
	})}
	return f.call(vector.StringType, e), nil
}

// lastDay gives the last date of the month.
func (z Zone) lastDay(name string, args []Expr) (Expr, error) {
	e, err := instantArgument(name, z.wallClock(args[0]))
	if err != nil {
		return nil, err
	}
	f := &function{name: name, monotonic: true, canFail: true}
	f.kernel = byDay(func(t time.Time) (int64, bool) {
		return clock{}.ticks(time.Date(t.Year(), t.Month()+1, 0, 0, 0, 0, 0, time.UTC))
	})
	return f.call(vector.DateType, e), nil
}

func (z Zone) date(_ string, args []Expr) (Expr, error) { return z.Cast(args[0], vector.DateType) }

func (z Zone) namedDatePart(name string, args []Expr) (Expr, error) {
	part, err := constantText(name, "the name of a part", args[0])
	switch {
	case err != nil:
		return nil, err
	case unitName(part) == "epoch":
		return epoch("epoch", args[1:])
	case dateParts[unitName(part)] == nil:
		return nil, fmt.Errorf("a date has no part %q; it has %s", part, strings.Join(slices.Sorted(maps.Keys(dateParts)), ", "))
	}
	return z.datePart(part, args[1:])
}

// microsLike returns the timestamp type that functions of an instant give.
func microsLike(t *vector.Type) *vector.Type {
	return &vector.Type{Kind: vector.Timestamp, Unit: vector.Micros, UTC: t.UTC, Zone: t.Zone}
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
		e, err = instantArgument(name, e)
		if err != nil {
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
		return f.callConverted(timestampType, args, vector.Int64Type)
	}
	e, err := instantArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	f := rescaler(e.Type(), millis)
	f.name = name
	return f.call(vector.Int64Type, e), nil
}

func epochMicros(name string, args []Expr) (Expr, error) {
	e, err := instantArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	f := rescaler(e.Type(), timestampType)
	f.name = name
	return f.call(vector.Int64Type, e), nil
}

func toTimestamp(name string, args []Expr) (Expr, error) {
	f := &function{name: name, canFail: true, monotonic: args[0].Type().Kind != vector.Float}
	f.kernel = try1(func(seconds float64) (int64, bool) {
		micros := math.RoundToEven(seconds * 1e6)
		return int64(micros), math.Abs(micros) < 1<<63
	})
	return f.callConverted(vector.TimestampType(vector.Micros, true), args, vector.Float64Type)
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
	return f.callConverted(vector.DateType, args, vector.Int64Type)
}
