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
	return vector.FloorDiv(12*int64(year)+int64(month-1), p.months)
}

// start returns the beginning of the period that t lies in. Weeks begin on Monday,
// as does the calendar that Truncate counts from.
func (p period) start(t time.Time) time.Time {
	if p.months == 0 {
		return t.Truncate(p.length)
	}
	return time.Date(0, time.Month(p.number(t)*p.months+1), 1, 0, 0, 0, 0, time.UTC)
}

// isCalendar reports whether the period follows the wall clock when that is changed, as a
// day does and an hour does not.
func (p period) isCalendar() bool { return p.months > 0 || p.length >= day }

func (z Zone) dateTrunc(name string, args []Expr) (Expr, error) {
	p, err := periodArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	e, err := instantArgument(name, args[1])
	if err != nil {
		return nil, err
	}
	return z.truncate(p, args[0], e), nil
}

// truncate returns the start of the period that e lies in. The unit is the period's name.
func (z Zone) truncate(p period, unit, e Expr) Expr {
	t := microsLike(e.Type())
	// As in DuckDB, an hour that the clock shows twice is one hour, but its minutes stay apart.
	if z.applies(t) && (p.isCalendar() || p.length == time.Hour) {
		return z.instant(Zone{}.truncate(p, unit, z.wallClock(e)))
	}
	from, to := clockOf(e.Type()), clockOf(t)
	f := &function{name: "date_trunc", monotonic: true, canFail: true}
	switch length := p.length.Microseconds(); {
	case p.isCalendar():
		f.kernel = byDay(func(t time.Time) (int64, bool) { return to.ticks(p.start(t)) })
	case z.applies(t):
		f.kernel = afterFirst(try1(func(ticks int64) (int64, bool) {
			moment := from.time(ticks)
			micros, fits := to.ticks(moment)
			start, ok := subtract(micros, floorMod(floorMod(micros, length)+z.offset(moment.Unix())*1e6, length))
			return start, fits && ok
		}))
		// Old offsets are not whole minutes, so a change of clocks can move the boundaries.
		f.zone, f.margin = z.name(), func(int64) int64 { return length }
	case p.length >= time.Second:
		f.kernel = afterFirst(startOfClockPeriod(p.length))
	case from == to:
		f.kernel = afterFirst(try1(func(ticks int64) (int64, bool) { return subtract(ticks, floorMod(ticks, length)) }))
	default:
		f.kernel = afterFirst(try1(func(ticks int64) (int64, bool) { return to.ticks(p.start(from.time(ticks))) }))
	}
	return f.call(t, unit, e)
}

// startOfClockPeriod gives the start of the hour, minute or second in microseconds. It is not
// inlined for the same reason as clockPart.
//
//go:noinline
func startOfClockPeriod(length time.Duration) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		secondsOf(out.Ints, args[0])
		floorTo := func(seconds int64) error {
			micros := seconds * 1e6
			for i, n := range out.Ints {
				if n = vector.FloorDiv(n, seconds); n < math.MinInt64/micros || n > math.MaxInt64/micros {
					return rowFailure(i)
				}
				out.Ints[i] = n * micros
			}
			return nil
		}
		switch length {
		case time.Hour:
			return floorTo(3600)
		case time.Minute:
			return floorTo(60)
		default:
			return floorTo(1)
		}
	}
}

// dateDiff counts the boundaries of a unit between two times, but whole weeks.
func (z Zone) dateDiff(name string, args []Expr) (Expr, error) {
	p, err := periodArgument(name, args[0])
	if err != nil {
		return nil, err
	}
	ends := slices.Clone(z.Align(args[1:]...))
	for i, e := range ends {
		e, err = instantArgument(name, e)
		switch {
		case err != nil:
			return nil, err
		case p.isCalendar():
			e = z.wallClock(e)
		case z.applies(e.Type()):
			e = z.truncate(p, args[0], e)
		}
		ends[i], err = convert(e, microsLike(e.Type()), "")
		if err != nil {
			return nil, err
		}
	}
	size, together := min(p.length, day).Microseconds(), max(int64(p.length/day), 1)
	number := func(micros int64) int64 {
		if p.months > 0 {
			return p.number(time.UnixMicro(micros).UTC())
		}
		return vector.FloorDiv(micros, size)
	}
	f := &function{name: name, canFail: true, kernel: afterFirst(try2(func(a, b int64) (int64, bool) {
		n, ok := subtract(number(b), number(a))
		return n / together, ok
	}))}
	return f.call(vector.Int64Type, args[0], ends[0], ends[1]), nil
}

// timeBucket makes time_bucket(width, time [, origin or offset]).
func (z Zone) timeBucket(name string, args []Expr) (Expr, error) {
	width, err := bucketWidth(args[0])
	if err != nil {
		return nil, err
	}
	e, err := instantArgument(name, args[1])
	if err != nil {
		return nil, err
	}
	// As in DuckDB, buckets of months start with a year, and others on a Monday.
	origin := Quoted("2000-01-03")
	if width.months > 0 {
		origin = Quoted("2000-01-01")
	}
	var bucket Expr
	switch {
	case len(args) == 2:
		bucket, err = z.bucket(width, args[0], e, origin)
	case args[2].Type().Kind != vector.Interval:
		bucket, err = z.bucket(width, args[0], e, args[2])
	default:
		bucket, err = z.offsetBucket(width, args[0], e, origin, args[2])
	}
	if err != nil || e.Type().Kind != vector.Date {
		return bucket, err
	}
	return convert(bucket, vector.DateType, "")
}

func bucketWidth(arg Expr) (period, error) {
	e, err := convert(arg, intervalType, "")
	if err == nil {
		value, _ := Constant(e)
		months, days, micros := vector.SplitInterval(value.Wide)
		const maxDays = 50_000 // twice this still fits in a time.Duration
		if months > 0 && days == 0 && micros == 0 {
			return period{months: int64(months)}, nil
		}
		if months == 0 && 0 <= days && days <= maxDays && 0 <= micros && micros <= maxDays*microsPerDay && int64(days)+micros > 0 {
			return period{length: time.Duration(days)*day + time.Duration(micros)*time.Microsecond}, nil
		}
	}
	return period{}, fmt.Errorf("time_bucket takes first a fixed width above zero, in months or else in days and less, such as interval 15 minute; not %s", arg)
}

func (z Zone) offsetBucket(width period, written, e, origin, offset Expr) (Expr, error) {
	e, err := z.temporalArithmetic("-", e, offset)
	if err != nil || isNull(e) {
		return e, err
	}
	bucket, err := z.bucket(width, written, e, origin)
	if err != nil {
		return nil, err
	}
	return z.temporalArithmetic("+", bucket, offset)
}

// bucket returns the last time up to e that is a whole number of widths from the origin.
func (z Zone) bucket(width period, written, e, origin Expr) (Expr, error) {
	t := microsLike(e.Type())
	origin, err := z.Cast(origin, t)
	if err != nil {
		return nil, fmt.Errorf("the origin of time_bucket: %w", err)
	}
	if z.applies(t) && width.length%day == 0 {
		bucket, err := Zone{}.bucket(width, written, z.wallClock(e), z.wallClock(origin))
		if err != nil {
			return nil, err
		}
		return z.instant(bucket), nil
	}
	e, err = convert(e, t, "")
	if err != nil {
		return nil, err
	}
	_, fixedOrigin := Constant(origin)
	f := &function{name: "time_bucket", monotonic: fixedOrigin, canFail: true}
	if width.months == 0 {
		f.kernel = afterFirst(startOfBucket(width.length.Microseconds()))
		return f.call(t, written, e, origin), nil
	}
	month := periods["month"]
	f.kernel = afterFirst(try2(func(micros, origin int64) (int64, bool) {
		n := month.number(time.UnixMicro(micros).UTC())
		n -= floorMod(n-month.number(time.UnixMicro(origin).UTC()), width.months)
		return clockOf(t).ticks(time.Date(0, time.Month(n+1), 1, 0, 0, 0, 0, time.UTC))
	}))
	return f.call(t, written, e, origin), nil
}

// startOfBucket takes times and their origins, for buckets of a fixed length. The origin seldom
// changes from row to row, so most rows take one division.
func startOfBucket(length int64) kernel {
	return func(out *vector.Vector, args []*vector.Vector) error {
		var origin, phase int64
		origins := args[1].Ints[:out.Len]
		for i, micros := range args[0].Ints[:len(origins)] {
			if origins[i] != origin {
				origin, phase = origins[i], floorMod(origins[i], length)
			}
			past := floorMod(micros, length) - phase
			start, ok := subtract(micros, past+length&(past>>63))
			if !ok && !out.IsNull(i) {
				return rowFailure(i)
			}
			out.Ints[i] = start
		}
		return nil
	}
}
