package expr

import (
	"sync/atomic"
	"time"

	"prunefs/scan/vector"
)

// secondsOf sets seconds to the whole seconds in each of the ticks of v. Like daysOf, it
// divides by constants.
func secondsOf(seconds []int64, v *vector.Vector) {
	ticks := v.Ints[:len(seconds)]
	divide := func(perSecond int64) {
		for i, n := range ticks {
			seconds[i] = vector.FloorDiv(n, perSecond)
		}
	}
	switch v.Type.Unit {
	case vector.Seconds:
		copy(seconds, ticks)
	case vector.Millis:
		divide(1e3)
	case vector.Micros:
		divide(1e6)
	case vector.Nanos:
		divide(1e9)
	default: // a date
		for i, days := range ticks {
			seconds[i] = days * secondsPerDay
		}
	}
}

// daysOf sets days to the date of each of the ticks of a date or a timestamp. It
// divides by a constant for each unit, which is far faster than by a variable.
func daysOf(days []int64, v *vector.Vector) {
	ticks := v.Ints[:len(days)]
	divide := func(perDay int64) {
		for i, n := range ticks {
			days[i] = vector.FloorDiv(n, perDay)
		}
	}
	switch v.Type.Unit {
	case vector.Seconds:
		divide(secondsPerDay)
	case vector.Millis:
		divide(secondsPerDay * 1e3)
	case vector.Micros:
		divide(secondsPerDay * 1e6)
	case vector.Nanos:
		divide(secondsPerDay * 1e9)
	default:
		copy(days, ticks)
	}
}

// A dayTable remembers a function of the date, for the years from about 1790 to
// 2500. Real dates cluster, so it is filled a page at a time as they turn up.
type dayTable struct {
	compute func(time.Time) (int64, bool) // succeeds for all dates in the table
	pages   [1024]atomic.Pointer[[daysPerPage]int64]
}

const (
	daysPerPage   = 256
	firstTableDay = -256 * daysPerPage
)

// byDay makes a kernel of a function that depends only on the date of its last argument.
func byDay(compute func(time.Time) (int64, bool)) kernel {
	table := &dayTable{compute: compute}
	return func(out *vector.Vector, args []*vector.Vector) error {
		daysOf(out.Ints, args[len(args)-1])
		for i, day := range out.Ints {
			// The usual case is written out, since at is too large to be inlined.
			if at := uint64(day - firstTableDay); at/daysPerPage < uint64(len(table.pages)) {
				if page := table.pages[at/daysPerPage].Load(); page != nil {
					out.Ints[i] = page[at%daysPerPage]
					continue
				}
			}
			value, ok := table.at(day)
			if !ok {
				return rowFailure(i)
			}
			out.Ints[i] = value
		}
		return nil
	}
}

// at returns the function's value for a day number, and whether it has one.
func (t *dayTable) at(day int64) (int64, bool) {
	at := uint64(day - firstTableDay)
	if at/daysPerPage >= uint64(len(t.pages)) {
		return t.compute(clock{}.time(day))
	}
	page := t.pages[at/daysPerPage].Load()
	if page == nil {
		page = t.fill(int64(at / daysPerPage))
	}
	return page[at%daysPerPage], true
}

// fill may run twice for a page, which does no harm.
func (t *dayTable) fill(number int64) *[daysPerPage]int64 {
	page := new([daysPerPage]int64)
	for i := range page {
		page[i], _ = t.compute(clock{}.time(firstTableDay + number*daysPerPage + int64(i)))
	}
	t.pages[number].Store(page)
	return page
}
