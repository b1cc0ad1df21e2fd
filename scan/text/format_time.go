package text

import (
	"encoding/binary"
	"math/bits"
	"strconv"
	"time"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

const daysPerFourYears, marchToJanuary = 1461, 306

// splitYear returns the proleptic Gregorian year of a day number, and the days since 1 March. It
// counts in eras of 400 years that start on that day, which puts each leap day last.
func splitYear(days int64) (year int64, sinceMarch uint32) {
	const daysPerEra, toMarchOfYearZero = 146097, 719468
	era, rest := vector.FloorDivMod(days+toMarchOfYearZero, daysPerEra)
	quarters := 4*uint32(rest) + 3 // of days, in which centuries and years are each of one length
	century, quarters := quarters/daysPerEra, quarters%daysPerEra|3
	years, sinceMarch := quarters/daysPerFourYears, quarters%daysPerFourYears/4
	return 400*era + int64(100*century+years) + int64(vector.Bit(sinceMarch >= marchToJanuary)), sinceMarch
}

// monthsAndDays has the text "-MM-DD" of each day from 1 March on.
var monthsAndDays = func() (texts [366]uint64) {
	const beforeLeapYear = 1999
	for i := range texts {
		date := time.Date(beforeLeapYear, time.March, 1+i, 0, 0, 0, 0, time.UTC)
		texts[i] = binary.LittleEndian.Uint64(date.AppendFormat(nil, "-01-02\x00\x00"))
	}
	return texts
}()

// usualYears has the text of the years from 1900 to 2100, between which every fourth is a leap year.
var usualYears = func() (texts [201]uint32) {
	for i := range texts {
		texts[i] = binary.LittleEndian.Uint32(strconv.AppendInt(nil, int64(1900+i), 10))
	}
	return texts
}()

// usualDate returns the text "YYYY" and "-MM-DD" of a day from March 1900 to February 2100.
func usualDate(days int64) (year uint32, monthAndDay uint64, ok bool) {
	const marchOf1900, daysIn200Years = -25508, 50*daysPerFourYears - 1
	since := uint64(days - marchOf1900)
	if since >= daysIn200Years {
		return 0, 0, false
	}
	quarters := 4*uint32(since) + 3
	sinceMarch := quarters % daysPerFourYears / 4
	return usualYears[int(quarters/daysPerFourYears)+vector.Bit(sinceMarch >= marchToJanuary)], monthsAndDays[sinceMarch], true
}

func appendDate(dst []byte, days int64) []byte {
	if year, monthAndDay, ok := usualDate(days); ok {
		return appendLow(binary.LittleEndian.AppendUint32(dst, year), monthAndDay, 6)
	}
	signed, sinceMarch := splitYear(days)
	dst, year := appendSign(dst, signed)
	if year > 9999 {
		dst, year = appendUint(dst, year/10000), year%10000
	}
	pairs := year/100 | year%100<<16
	tens := pairs * 103 >> 10 & (0xF | 0xF<<16)
	return appendLow(appendLow(dst, tens|(pairs-10*tens)<<8|simd.ASCIIZeros, 4), monthsAndDays[sinceMarch], 6)
}

// splitSeconds divides by a constant for each unit, which is far faster than by a variable.
func splitSeconds(ticks int64, unit vector.Unit) (seconds, nanos int64) {
	switch unit {
	case vector.Millis:
		seconds, ticks = vector.FloorDivMod(ticks, 1e3)
		return seconds, ticks * 1e6
	case vector.Micros:
		seconds, ticks = vector.FloorDivMod(ticks, 1e6)
		return seconds, ticks * 1e3
	case vector.Nanos:
		return vector.FloorDivMod(ticks, 1e9)
	default:
		return ticks, 0
	}
}

func appendClock(dst []byte, seconds, nanos uint64) []byte {
	hours := seconds / 3600
	if hours > 99 {
		dst, hours = appendUint(dst, hours/100), hours%100
	}
	// All three pairs of digits are split at once, as in simd.EightDigits.
	minutes := seconds / 60
	pairs := hours | minutes%60<<24 | (seconds-60*minutes)<<48
	tens := pairs * 103 >> 10 & (0xF | 0xF<<24 | 0xF<<48)
	const colons = (':'-'0')<<16 | (':'-'0')<<40
	dst = binary.LittleEndian.AppendUint64(dst, (tens|(pairs-10*tens)<<8)+simd.ASCIIZeros+colons)
	if nanos == 0 {
		return dst
	}
	return appendFraction(dst, nanos)
}

// appendFraction appends a part of a second without trailing zeros.
func appendFraction(dst []byte, nanos uint64) []byte {
	switch {
	case nanos == 0:
		return dst
	case nanos%10 != 0:
		return appendPadded(append(dst, '.'), nanos, 9)
	}
	digits := simd.EightDigits(nanos / 10)
	return appendLow(append(dst, '.'), digits|simd.ASCIIZeros, (bits.Len64(digits)+7)/8)
}

// splitMagnitude is splitSeconds for a length of time, whose sign is written apart.
func splitMagnitude(dst []byte, ticks int64, unit vector.Unit) (signed []byte, seconds, nanos uint64) {
	dst, n := appendSign(dst, ticks)
	return dst, n / uint64(unit), n % uint64(unit) * uint64(vector.Nanos/unit)
}

func appendTime(dst []byte, ticks int64, unit vector.Unit) []byte {
	return appendClock(splitMagnitude(dst, ticks, unit))
}

// appendPeriod writes an ISO 8601 duration such as P1M2DT3.5S, with a sign on each part.
func appendPeriod(dst []byte, months, days int32, ticks int64, unit vector.Unit) []byte {
	dst = append(dst, 'P')
	if months != 0 {
		dst = append(appendInt(dst, int64(months)), 'M')
	}
	if days != 0 {
		dst = append(appendInt(dst, int64(days)), 'D')
	}
	if ticks == 0 && (months != 0 || days != 0) {
		return dst
	}
	dst, seconds, nanos := splitMagnitude(append(dst, 'T'), ticks, unit)
	return append(appendFraction(appendUint(dst, seconds), nanos), 'S')
}
