package parquet

import (
	"fmt"
	"slices"
	"time"

	"prunefs/scan/vector"
)

// Parquet counts days in the Gregorian calendar, extended backwards. Spark before 3.0, and
// later in its legacy mode, counts those before 1582-10-15 in the Julian calendar, and
// says so in the footer. Such a date is rebased as Spark rebases it: it keeps its year,
// month and day, and so gets another number.

const (
	secondsPerDay     = 24 * 60 * 60
	firstGregorianDay = -141427 // 1582-10-15
	// Before this day, which is 1900-01-01, the legacy mode has other offsets for time zones too.
	firstStandardDay = -25567
)

// calendar says which of a file's values are in Spark's legacy calendar.
type calendar struct {
	legacyDates bool // and timestamps of 64 bits
	legacyInt96 bool
	zone        string // the writer's; empty if it is UTC or was not recorded
}

var namesOfUTC = []string{"UTC", "Etc/UTC", "UCT", "Etc/UCT", "GMT", "Etc/GMT", "Z", "+00:00", "Zulu", "Universal"}

func (f *Footer) readCalendar() (c calendar) {
	const prefix = "org.apache.spark."
	written, bySpark := f.lookup(prefix + "version")
	if !bySpark {
		return c
	}
	version := parseVersion(written)
	_, legacyDates := f.lookup(prefix + "legacyDateTime")
	_, legacyInt96 := f.lookup(prefix + "legacyINT96")
	c.legacyDates = legacyDates || slices.Compare(version[:], []int{3, 0}) < 0
	c.legacyInt96 = legacyInt96 || slices.Compare(version[:], []int{3, 1}) < 0
	if zone, _ := f.lookup(prefix + "timeZone"); !slices.Contains(namesOfUTC, zone) {
		c.zone = zone
	}
	return c
}

// needsRebasing reports whether a leaf may hold a value that the legacy calendar changes.
func (f *Footer) needsRebasing(leaf *Node) bool {
	t := leaf.Field.Type
	switch {
	case leaf.IsInt96():
		return f.calendar.legacyInt96
	case !f.calendar.legacyDates:
		return false
	case t.Kind != vector.Date && (t.Kind != vector.Timestamp || !t.UTC || t.Unit == vector.Nanos):
		return false // Spark never wrote the other timestamps in that calendar
	}
	for i := range f.RowGroups {
		if b := f.Bounds(i, leaf); !b.AllNulls && (!b.HasMin || b.Min.Int < f.calendar.sameSince(t)) {
			return true
		}
	}
	return false
}

// sameSince returns the date or timestamp from which both calendars agree.
func (c calendar) sameSince(t *vector.Type) int64 {
	if t.Kind == vector.Timestamp && c.zone != "" {
		return firstStandardDay * ticksPerDay(t)
	}
	return firstGregorianDay * ticksPerDay(t)
}

func ticksPerDay(t *vector.Type) int64 {
	if t.Kind == vector.Date {
		return 1
	}
	return secondsPerDay * int64(t.Unit)
}

// rebasing converts dates or timestamps of type t. A Julian 29 February that the Gregorian
// calendar lacks becomes 1 March, so dates keep their order but times of those two days do not.
func (c calendar) rebasing(t *vector.Type) conversion {
	since, perDay := c.sameSince(t), ticksPerDay(t)
	return conversion{keepsOrder: t.Kind == vector.Date, start: func() converter {
		var scratch vector.Vector
		return func(v *vector.Vector) (*vector.Vector, error) {
			flat := v.Flat(&scratch)
			switch {
			case v.Len == 0 || slices.Min(flat.Ints) >= since:
				return v, nil
			case t.Kind == vector.Timestamp && c.zone != "":
				return nil, fmt.Errorf("it has times before 1900 in Spark's legacy calendar and the zone %s, "+
					"which only Spark can convert; write it again with the rebase modes set to CORRECTED", c.zone)
			}
			out := &vector.Vector{Type: flat.Type, Len: flat.Len, Nulls: flat.Nulls, Ints: slices.Clone(flat.Ints)}
			for i, ticks := range flat.Ints {
				if ticks < since {
					day := vector.FloorDiv(ticks, perDay)
					out.Ints[i] += (rebaseDay(day) - day) * perDay
				}
			}
			return out, nil
		}
	}}
}

// rebaseDay returns the Gregorian day with the same year, month and day as a Julian one.
// Both count from 1970-01-01.
func rebaseDay(day int64) int64 {
	// Counted from 1 March of year 0, a leap day is the last of every four years.
	const julianMarchOfYear0, daysInFourYears = -719470, 4*365 + 1
	day -= julianMarchOfYear0
	year := vector.FloorDiv(4*day+3, daysInFourYears)
	sinceMarch := day - vector.FloorDiv(year*daysInFourYears, 4)
	return time.Date(int(year), time.March, 1, 0, 0, 0, 0, time.UTC).Unix()/secondsPerDay + sinceMarch
}
