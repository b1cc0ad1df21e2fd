package text

import (
	"encoding/binary"
	"math/bits"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// civil returns the proleptic Gregorian date of a day number. It counts in eras of
// 400 years that start on 1 March, which puts each leap day last.
func civil(days int64) (year int64, month, day uint32) {
	const daysPerEra, toMarchOfYearZero = 146097, 719468
	era, rest := floorDivide(days+toMarchOfYearZero, daysPerEra)
	ofEra := uint32(rest)
	years := (ofEra - ofEra/1460 + ofEra/36524 - ofEra/146096) / 365
	ofYear := ofEra - (365*years + years/4 - years/100)
	months := (5*ofYear + 2) / 153
	year, month, day = 400*era+int64(years), months+3, ofYear-(153*months+2)/5+1
	if month > 12 {
		return year + 1, month - 12, day
	}
	return year, month, day
}

func floorDivide(n, d int64) (quotient, remainder int64) {
	quotient, remainder = n/d, n%d
	if remainder < 0 {
		return quotient - 1, remainder + d
	}
	return quotient, remainder
}

func appendDate(dst []byte, days int64) []byte {
	signed, month, day := civil(days)
	dst, year := appendSign(dst, signed)
	if year > 9999 {
		dst, year = appendUint(dst, year/10000), year%10000
	}
	digits := simd.EightDigits(year*10000+uint64(month*100+day)) | simd.ASCIIZeros
	dst = appendLow(dst, digits&0xFFFFFFFF|'-'<<32|digits>>32&0xFFFF<<40|'-'<<56, 8)
	return appendLow(dst, digits>>48, 2)
}

// splitSeconds divides by a constant for each unit, which is far faster than by a variable.
func splitSeconds(ticks int64, unit vector.Unit) (seconds, nanos int64) {
	switch unit {
	case vector.Millis:
		seconds, ticks = floorDivide(ticks, 1e3)
		return seconds, ticks * 1e6
	case vector.Micros:
		seconds, ticks = floorDivide(ticks, 1e6)
		return seconds, ticks * 1e3
	case vector.Nanos:
		return floorDivide(ticks, 1e9)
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
