package expr

import (
	"math"
	"time"

	"prunefs/scan/vector"
)

func isTemporal(t *vector.Type) bool { return t.Kind >= vector.Date && t.Kind <= vector.Interval }

func isSpan(t *vector.Type) bool { return t.Kind == vector.Interval || t.Kind == vector.Duration }

// temporalArithmetic makes the operators that have a time or an interval on a side.
func temporalArithmetic(name string, a, b Expr) (Expr, error) {
	if isNull(a) || isNull(b) {
		return null(vector.NullType), nil
	}
	left, right, err := temporalOperands(name, a, b)
	if err != nil {
		return nil, err
	}
	f, t, other := operatorFunction(name), left.Type(), right.Type()
	f.canFail = true
	direction := int64(2*bit(name == "+") - 1)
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
		return timeBetween(f, left, right)
	case !additive || other.Kind != vector.Interval || !isTemporal(t):
		return nil, noOperator(name, a, b)
	case t.Kind == vector.Interval:
		f.kernel = try2(func(a, b vector.Int128) (vector.Int128, bool) { return addIntervals(a, b, direction) })
	default:
		t, f.kernel = shifting(t, direction)
		// Months are not monotonic: late on 30 January and early on the 31st both
		// land on the last of February.
		interval, constant := Constant(right)
		months, _, _ := vector.SplitInterval(interval.Wide)
		f.monotonic = constant && t.Kind == vector.Timestamp && (months == 0 || left.Type().Kind == vector.Date)
	}
	return f.call(t, left, right), nil
}

// temporalOperands puts a time before an interval and that before a number, where
// the order is free, and settles the types of quoted text, durations and integers.
func temporalOperands(name string, a, b Expr) (left, right Expr, err error) {
	rank := func(t *vector.Type) int { return bit(isTemporal(t)) + bit(isTemporal(t) && !isSpan(t)) }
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
	if left, err = settle(a, b.Type()); err == nil {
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

func timeBetween(f *function, a, b Expr) (Expr, error) {
	args, err := castAll([]Expr{a, b}, timestampType)
	if err != nil {
		return nil, err
	}
	f.kernel = try2(func(a, b int64) (vector.Int128, bool) {
		micros, ok := subtract(a, b)
		return vector.MakeInterval(0, int32(micros/microsPerDay), micros%microsPerDay), ok
	})
	return f.call(intervalType, args...), nil
}

// shifting adds intervals to, or takes them from, a date, time or timestamp.
func shifting(t *vector.Type, direction int64) (*vector.Type, kernel) {
	result := microsLike(t)
	if result.Unit = max(t.Unit, vector.Micros); t.Kind == vector.Time {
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

// addMonths stops at the end of a month that is too short for the day.
func addMonths(t time.Time, months int) time.Time {
	shifted := t.AddDate(0, months, 0)
	if shifted.Day() != t.Day() {
		return shifted.AddDate(0, 0, -shifted.Day())
	}
	return shifted
}
