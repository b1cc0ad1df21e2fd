package expr

import (
	"math"
	"slices"
	"strings"
	"time"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// Zone is the time zone of the user who writes an expression. It decides what the wall
// clock shows at an instant (a timestamp that has a zone), and which instant is meant by
// a date, or by a timestamp or a text that has none. The zero Zone is UTC.
type Zone struct {
	location *time.Location // nil for UTC
	offsets  *dayTable      // by UTC date: the day's one offset, or offsetChanges
}

const (
	offsetChanges = math.MinInt64
	// maxClockChange is in seconds. A few islands have moved their clocks by a whole day.
	maxClockChange = secondsPerDay
)

// InZone returns the Zone of a location, or UTC for nil.
func InZone(location *time.Location) Zone {
	if location == nil || location == time.UTC {
		return Zone{}
	}
	return Zone{location: location, offsets: &dayTable{compute: func(midnight time.Time) (int64, bool) {
		_, first := midnight.In(location).Zone()
		_, last := midnight.Add(day - time.Second).In(location).Zone()
		if first != last {
			return offsetChanges, true
		}
		return int64(first), true
	}}}
}

func (z Zone) name() string { return z.location.String() }

// applies reports whether values of a type read differently in the zone than in UTC.
func (z Zone) applies(t *vector.Type) bool {
	return z.location != nil && t.Kind == vector.Timestamp && t.UTC
}

// offset returns the seconds by which the wall clock is ahead of UTC at a Unix time.
func (z Zone) offset(unixTime int64) int64 {
	if offset, _ := z.offsets.at(vector.FloorDiv(unixTime, secondsPerDay)); offset != offsetChanges {
		return offset
	}
	_, offset := time.Unix(unixTime, 0).In(z.location).Zone()
	return int64(offset)
}

// wallOffset is offset for a reading of the wall clock. As in DuckDB, a reading that occurs
// twice means the later instant, and one that is skipped has the offset from before the gap.
func (z Zone) wallOffset(wall int64) int64 {
	if after := z.offset(wall + secondsPerDay); z.offset(wall-after) == after {
		return after
	}
	return z.offset(wall - secondsPerDay)
}

// nearbyChange returns how far an offset varies in the days around a time.
func nearbyChange(offset func(int64) int64, seconds int64) int64 {
	low, high := offset(seconds), offset(seconds)
	for _, days := range [...]int64{-2, -1, 1, 2} {
		other := offset(seconds + days*secondsPerDay)
		low, high = min(low, other), max(high, other)
	}
	return high - low
}

// shift adds an offset to each timestamp of e, or takes it away, giving type t of the same unit.
func (z Zone) shift(e Expr, t *vector.Type, offset func(int64) int64, sign int64) Expr {
	perSecond := int64(t.Unit)
	f := &function{name: "timezone", monotonic: true}
	f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
		secondsOf(out.Ints, args[1])
		for i, ticks := range args[1].Ints[:out.Len] {
			out.Ints[i] = addSaturating(ticks, sign*perSecond*offset(out.Ints[i]))
		}
		return nil
	}
	// A change of clocks puts two results out of order only if their arguments are on its
	// two sides, and closer together than it is large.
	f.margin = func(ticks int64) int64 {
		seconds := vector.FloorDiv(ticks, perSecond)
		change := nearbyChange(offset, seconds)
		if offset(seconds-change) == offset(seconds+change) {
			return 0
		}
		return change * perSecond
	}
	return f.call(t, Literal(vector.StringType, vector.Value{Text: z.name()}), e)
}

// wallClock converts an instant to the timestamp that the clock shows. It leaves other types alone.
func (z Zone) wallClock(e Expr) Expr {
	if !z.applies(e.Type()) {
		return e
	}
	return z.shift(e, vector.TimestampType(e.Type().Unit, false), z.offset, +1)
}

// instant converts a date, or a timestamp that has no zone, to the instant that it means.
func (z Zone) instant(e Expr) Expr {
	if e.Type().UTC {
		return e
	}
	if e.Type().Kind == vector.Date {
		f := rescaler(e.Type(), timestampType)
		e = f.call(timestampType, e)
	}
	return z.shift(e, vector.TimestampType(e.Type().Unit, true), z.wallOffset, -1)
}

// AtTimeZone is SQL's AT TIME ZONE: it converts an instant to the zone's wall clock, and a
// reading of that clock to an instant.
func (z Zone) AtTimeZone(e Expr) (Expr, error) {
	e, err := instantArgument("AT TIME ZONE", e)
	if err != nil {
		return nil, err
	}
	return z.Cast(e, vector.TimestampType(max(e.Type().Unit, vector.Micros), !e.Type().UTC))
}

// Align prepares expressions that are about to be compared or to take one type. If any is
// an instant, then dates, quoted text and timestamps that have no zone become the instants
// that they mean. What follows then needs no zone.
func (z Zone) Align(args ...Expr) []Expr {
	if !slices.ContainsFunc(args, func(arg Expr) bool { return z.applies(arg.Type()) }) {
		return args
	}
	args = slices.Clone(args)
	for i, arg := range args {
		if _, quoted := quotedText(arg); quoted {
			args[i] = z.textWithOffset(arg)
		} else if measureOf(arg.Type()) == instant {
			args[i] = z.instant(arg)
		}
	}
	return args
}

// textWithOffset applies withOffset to an expression.
func (z Zone) textWithOffset(e Expr) Expr {
	if s, quoted := quotedText(e); quoted {
		return Quoted(z.withOffset(s))
	}
	return (&function{zone: z.name(), kernel: map1(z.withOffset)}).call(vector.StringType, e)
}

// withOffset completes the text of a date or a timestamp that gives no offset with the one
// that it has in the zone. It leaves any other text alone.
func (z Zone) withOffset(s string) string {
	_, clock, hasClock := strings.Cut(s, ":")
	wall, err := parseRounding(vector.TimestampType(vector.Seconds, false), s)
	if err != nil || strings.ContainsAny(clock, "+-ZzUu") {
		return s
	}
	completed := []byte(strings.TrimSpace(s))
	if !hasClock {
		completed = append(completed, "T00:00:00"...)
	}
	return string(appendOffset(completed, z.wallOffset(wall.Int)))
}

// appendOffset writes an offset as SQL does: -05, +05:30, or with seconds if it has any.
func appendOffset(dst []byte, seconds int64) []byte {
	dst = append(dst, "+-"[vector.Bit(seconds < 0)])
	clock := string(text.Append(nil, &vector.Type{Kind: vector.Time, Unit: vector.Seconds}, vector.Value{Int: max(seconds, -seconds)}))
	return append(dst, strings.TrimSuffix(strings.TrimSuffix(clock, ":00"), ":00")...)
}
