package expr

import (
	"math"
	"time"

	"prunefs/scan/vector"
)

func isTemporal(t *vector.Type) bool { return t.Kind >= vector.Date && t.Kind <= vector.Interval }

func isSpan(t *vector.Type) bool { return t.Kind == vector.Interval || t.Kind == vector.Duration }

// temporalArithmetic makes the operators that have a time or an interval on a side.
func (z Zone) temporalArithmetic(name string, a, b Expr) (Expr, error) {
	if isNull(a) || isNull(b) {
		return null(vector.NullType), nil
	}
	if name == "-" {
		aligned := z.Align(a, b)
		a, b = aligned[0], aligned[1]
	}
	left, right, err := temporalOperands(name, a, b)
	if err != nil {
		return nil, err
	}
	f, t, other := operatorFunction(name), left.Type(), right.Type()
	f.canFail = true
	direction := int64(2*vector.Bit(name == "+") - 1)
	switch additive := f.level == sumLevel; {
	case name == "*" && t.Kind == vector.Interval && other.IsInteger():
		f.kernel = try2(func(interval vector.Int128, n int64) (vector.Int128, bool) {
			return addIntervals(vector.Int128{}, interval, n)
		})
	case additive && t.Kind == vector.Date && other.IsInteger():
		f.kernel, f.monotonic = exactKernel(name, t), true
	case name == "-" && t.Kind == vector.Date && other.Kind == vector.Date:
		t = vector.Int64Type
		f.kernel, f.monotonic, f.canFail = exactKernel(name, t), true, false
	case name == "-" && measureOf(t) == instant && measureOf(other) == instant:
		return z.timeBetween(f, left, right)
	case !additive || other.Kind != vector.Interval || !isTemporal(t):
		return nil, noOperator(name, a, b)
	case t.Kind == vector.Interval:
		f.kernel = try2(func(a, b vector.Int128) (vector.Int128, bool) { return addIntervals(a, b, direction) })
	default:
		t, f.kernel = addingIntervals(t, direction)
		// Months are not monotonic: late on 30 January and early on the 31st both
		// land on the last of February.
		interval, constant := Constant(right)
		months, days, _ := vector.SplitInterval(interval.Wide)
		f.monotonic = constant && t.Kind == vector.Timestamp && (months == 0 || left.Type().Kind == vector.Date)
		if z.applies(t) && (!constant || months != 0 || days != 0) {
			f.kernel, f.zone = z.addingIntervals(left.Type(), t, direction), z.name()
			// Each end may be off by a change of clocks, where it starts and where it lands.
			f.margin = func(int64) int64 { return 2 * maxClockChange * int64(t.Unit) }
		}
	}
	return f.call(t, left, right), nil
}

// temporalOperands puts a time before an interval and that before a number, where
// the order is free, and settles the types of quoted text, durations and integers.
func temporalOperands(name string, a, b Expr) (left, right Expr, err error) {
	rank := func(t *vector.Type) int { return vector.Bit(isTemporal(t)) + vector.Bit(isTemporal(t) && !isSpan(t)) }
	if (name == "+" || name == "*") && rank(a.Type()) < rank(b.Type()) {
		a, b = b, a
	}
	settle := func(e Expr, other *vector.Type) (Expr, error) {
		_, quoted := quotedText(e)
		if quoted && name == "-" && measureOf(other) == instant {
			if moment, err := convert(e, other, ""); err == nil {
				return moment, nil
			}
		}
		switch {
		case quoted || e.Type().Kind == vector.Duration:
			return convert(e, intervalType, "")
		case e.Type().IsInteger():
			return convert(e, vector.Int64Type, "")
		}
		return e, nil
	}
	left, err = settle(a, b.Type())
	if err == nil {
		right, err = settle(b, a.Type())
	}
	return left, right, err
}

// addIntervals returns a + n*b.
func addIntervals(a, b vector.Int128, n int64) (vector.Int128, bool) {
	ok := true
	part := func(x, y, most int64) int64 {
		product, multiplied := multiply(y, n)
		sum, added := add(x, product)
		ok = ok && multiplied && added && sum <= most && sum >= -most
		return sum
	}
	aMonths, aDays, aMicros := vector.SplitInterval(a)
	bMonths, bDays, bMicros := vector.SplitInterval(b)
	months := part(int64(aMonths), int64(bMonths), math.MaxInt32)
	days := part(int64(aDays), int64(bDays), math.MaxInt32)
	micros := part(aMicros, bMicros, math.MaxInt64)
	return vector.MakeInterval(int32(months), int32(days), micros), ok
}

// timeBetween subtracts timestamps, giving whole days and the time that is left.
func (z Zone) timeBetween(f *function, a, b Expr) (Expr, error) {
	args, err := castAll([]Expr{a, b}, timestampType)
	if err != nil {
		return nil, err
	}
	f.kernel = try2(func(a, b int64) (vector.Int128, bool) {
		micros, ok := subtract(a, b)
		return vector.MakeInterval(0, int32(micros/microsPerDay), micros%microsPerDay), ok
	})
	if z.applies(a.Type()) {
		f.kernel, f.zone = try2(z.difference), z.name()
	}
	return f.call(intervalType, args...), nil
}

// difference returns a - b, for instants in microseconds, in days of the wall clock.
func (z Zone) difference(a, b int64) (vector.Int128, bool) {
	start, end, sign := min(a, b), max(a, b), int64(2*vector.Bit(a > b)-1)
	elapsed, ok := subtract(end, start)
	seconds := vector.FloorDiv(start, 1e6)
	rest := func(days int64) int64 { return elapsed - (z.addDays(seconds, days)-seconds)*1e6 }
	days := elapsed/microsPerDay + 1
	for days > 0 && rest(days) < 0 {
		days--
	}
	return vector.MakeInterval(0, int32(sign*days), sign*rest(days)), ok
}

// addDays moves a Unix time by days of the wall clock. If the clock then shows that time
// twice, the one with the same offset as before is taken.
func (z Zone) addDays(unixTime, days int64) int64 {
	offset, moved := z.offset(unixTime), unixTime+days*secondsPerDay
	if z.offset(moved) == offset {
		return moved
	}
	return moved + offset - z.wallOffset(moved+offset)
}

// addingIntervals adds intervals to, or takes them from, a date, time or timestamp.
func addingIntervals(t *vector.Type, direction int64) (*vector.Type, kernel) {
	result := microsLike(t)
	result.Unit = max(t.Unit, vector.Micros)
	if t.Kind == vector.Time {
		result.Kind = vector.Time
	}
	from, to := clockOf(t), clockOf(result)
	return result, try2(func(ticks int64, interval vector.Int128) (int64, bool) {
		months, days, micros := vector.SplitInterval(interval)
		moment := from.time(ticks)
		if t.Kind == vector.Time {
			ticks, ok := to.ticks(moment.Add(time.Duration(direction*(micros%microsPerDay)) * time.Microsecond))
			return floorMod(ticks, secondsPerDay*to.perSecond), ok
		}
		if months != 0 {
			moment = addMonths(moment, int(direction)*int(months))
		}
		seconds := direction * (int64(days)*secondsPerDay + micros/1e6)
		return to.ticks(time.Unix(moment.Unix()+seconds, int64(moment.Nanosecond())+direction*(micros%1e6)*1e3))
	})
}

// addMonths moves a time in UTC, and stops at the end of a month that is too short for the day.
func addMonths(t time.Time, months int) time.Time {
	const shortestMonth = 28
	year, month, day := t.Date()
	if month += time.Month(months); day > shortestMonth {
		day = min(day, time.Date(year, month+1, 0, 0, 0, 0, 0, time.UTC).Day())
	}
	return time.Date(year, month, day, 0, 0, int(floorMod(t.Unix(), secondsPerDay)), t.Nanosecond(), time.UTC)
}

// addingIntervals moves instants by months and then days of the wall clock, and by elapsed
// time for the rest. As in DuckDB, that comes last, or first if any part leads back.
func (z Zone) addingIntervals(t, result *vector.Type, direction int64) kernel {
	from, to := clockOf(t), clockOf(result)
	return try2(func(ticks int64, interval vector.Int128) (int64, bool) {
		months, days, micros := vector.SplitInterval(interval)
		byCalendar := func(t time.Time) time.Time {
			seconds := t.Unix()
			if months != 0 {
				wall := addMonths(time.Unix(seconds+z.offset(seconds), 0).UTC(), int(direction)*int(months)).Unix()
				seconds = wall - z.wallOffset(wall)
			}
			return time.Unix(z.addDays(seconds, direction*int64(days)), int64(t.Nanosecond()))
		}
		byElapsed := func(t time.Time) time.Time {
			return time.Unix(t.Unix()+direction*(micros/1e6), int64(t.Nanosecond())+direction*(micros%1e6)*1e3)
		}
		if direction*int64(months) < 0 || direction*int64(days) < 0 || direction*micros < 0 {
			return to.ticks(byCalendar(byElapsed(from.time(ticks))))
		}
		return to.ticks(byElapsed(byCalendar(from.time(ticks))))
	})
}
