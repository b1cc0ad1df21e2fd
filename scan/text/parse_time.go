package text

import (
	"encoding/binary"
	"math/big"
	"strings"
	"time"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/vector"
)

const secondsPerDay = 24 * 60 * 60

// A timeParser consumes a date or a time from the left. Once it has failed, its
// results mean nothing.
type timeParser struct {
	rest   string
	failed bool
}

// take consumes one character if it is among the given ones.
func (p *timeParser) take(characters string) bool {
	for i := range len(characters) { // they are too few for strings.IndexByte to pay
		if p.rest != "" && p.rest[0] == characters[i] {
			p.rest = p.rest[1:]
			return true
		}
	}
	return false
}

func (p *timeParser) require(ok bool) { p.failed = p.failed || !ok }

func (p *timeParser) atDigit() bool { return p.rest != "" && p.rest[0] >= '0' && p.rest[0] <= '9' }

func (p *timeParser) digits(fewest, most int) (n int64) {
	count, rest := 0, p.rest
	for ; count < min(most, len(rest)) && rest[count]-'0' <= 9; count++ {
		n = n*10 + int64(rest[count]-'0')
	}
	p.rest, p.failed = rest[count:], p.failed || count < fewest
	return n
}

func (p *timeParser) sign() int64 {
	if p.take("-") {
		return -1
	}
	p.take("+")
	return 1
}

// threePairs reads the start of s in one step, if that is spelled as 12:34:56 is and no digit follows.
// Nearly every time is, and every date after its century.
func threePairs(s string, separator byte) (first, second, third int64, ok bool) {
	const zeros, toTopBits, topBits = 0x3030_0030_3000_3030, 0x7676_7F76_767F_7676, 0x8080_8080_8080_8080
	if len(s) < 8 || len(s) > 8 && s[8]-'0' <= 9 {
		return 0, 0, 0, false
	}
	// This leaves the value of each digit, and zero for each separator. Anything larger carries into a top bit.
	word := binary.LittleEndian.Uint64([]byte(s[:8])) ^ (zeros | uint64(separator)*(1<<16|1<<40))
	pairs := int64(10*word + word>>8)
	return pairs & 0xFF, pairs >> 24 & 0xFF, pairs >> 48 & 0xFF, (word|(word+toTopBits))&topBits == 0
}

// date wants the year first and in full, since no other order is unambiguous.
func (p *timeParser) date() (seconds int64) {
	s := p.rest
	year, month, day, usual := threePairs(s[min(2, len(s)):], '-')
	if usual && s[0]-'0' <= 9 && s[1]-'0' <= 9 {
		year, p.rest = year+1000*int64(s[0]-'0')+100*int64(s[1]-'0'), s[len(time.DateOnly):]
	} else {
		year = p.sign() * p.digits(4, 11)
		p.require(p.take("-/"))
		month = p.digits(1, 2)
		p.require(p.take("-/"))
		day = p.digits(1, 2)
	}
	date := time.Date(int(year), time.Month(month), int(day), 0, 0, 0, 0, time.UTC)
	const shortestMonth = 28
	p.require(1 <= month && month <= 12 && day > 0 && (day <= shortestMonth || date.Day() == int(day)))
	return date.Unix()
}

func (p *timeParser) clock(hourDigits int) (seconds, nanos int64) {
	hour, minute, second, hasSeconds := threePairs(p.rest, ':')
	if hasSeconds {
		p.rest = p.rest[len(time.TimeOnly):]
	} else {
		hour = p.digits(1, hourDigits)
		p.require(p.take(":"))
		minute, second = p.digits(2, 2), 0
		if hasSeconds = p.take(":"); hasSeconds {
			second = p.digits(2, 2)
		}
	}
	if hasSeconds && p.take(".") {
		before := len(p.rest)
		nanos = p.digits(1, 9)
		for range 9 - (before - len(p.rest)) {
			nanos *= 10
		}
		p.rest = strings.TrimLeft(p.rest, "0")
	}
	p.require(minute < 60 && second < 60)
	return hour*3600 + minute*60 + second, nanos
}

// zonedClock reads a time of day with an optional zone, to the end of the text.
func (p *timeParser) zonedClock() (seconds, nanos int64) {
	seconds, nanos = p.clock(2)
	p.require(seconds < secondsPerDay || seconds == secondsPerDay && nanos == 0)
	p.take(" ")
	if p.rest == "" || strings.EqualFold(p.rest, "Z") || strings.EqualFold(p.rest, "UTC") {
		return seconds, nanos
	}
	p.require(!p.atDigit())
	sign, offset := p.sign(), p.digits(2, 2)*3600
	for unit := int64(60); unit > 0 && p.rest != ""; unit /= 60 {
		p.take(":")
		part := p.digits(2, 2)
		p.require(part < 60)
		offset += part * unit
	}
	p.require(p.rest == "" && offset < secondsPerDay)
	return seconds - sign*offset, nanos
}

// parseInstant reads a date with an optional time. With no zone it is UTC.
func parseInstant(s string) (seconds, nanos int64, ok bool) {
	p := timeParser{rest: s}
	seconds = p.date()
	if p.rest != "" {
		p.require(p.take("Tt "))
		var clock int64
		clock, nanos = p.zonedClock()
		seconds += clock
	}
	return seconds, nanos, !p.failed
}

func parseTimeOfDay(s string) (seconds, nanos int64, ok bool) {
	p := timeParser{rest: s}
	seconds, nanos = p.zonedClock()
	if seconds != secondsPerDay || nanos != 0 {
		seconds = (seconds + secondsPerDay) % secondsPerDay
	}
	return seconds, nanos, !p.failed
}

// A parsedSpan is a length of time in the three parts that do not convert exactly.
type parsedSpan struct{ months, days, nanos big.Rat }

// add counts n of a unit, and reports whether the unit is known.
func (s *parsedSpan) add(n *big.Rat, unit string) bool {
	part, size := &s.nanos, time.Duration(0)
	if len(unit) > 2 {
		unit = strings.TrimSuffix(unit, "s")
	}
	switch unit {
	case "decade":
		part, size = &s.months, 120
	case "year", "yr", "y":
		part, size = &s.months, 12
	case "quarter":
		part, size = &s.months, 3
	case "month", "mon":
		part, size = &s.months, 1
	case "week", "w":
		part, size = &s.days, 7
	case "day", "d":
		part, size = &s.days, 1
	case "hour", "hr", "h":
		size = time.Hour
	case "minute", "min", "m":
		size = time.Minute
	case "second", "sec", "s":
		size = time.Second
	case "millisecond", "ms":
		size = time.Millisecond
	case "microsecond", "us":
		size = time.Microsecond
	case "nanosecond", "ns":
		size = time.Nanosecond
	}
	part.Add(part, new(big.Rat).Mul(n, big.NewRat(int64(size), 1)))
	return size != 0
}

var parsableSpanTerm = lazyregexp.New(`^([-+]?\d{1,20}(?:\.\d{1,9})?) *([a-z]+) *`)

// parseSpan reads "1 year 2 days 03:00:00", "90m" or the ISO form "P1Y2DT3H".
func parseSpan(s string) (*parsedSpan, bool) {
	s = strings.ToLower(strings.TrimSpace(s))
	s, negative := strings.CutPrefix(s, "-p")
	if negative || strings.HasPrefix(s, "p") {
		date, clock, _ := strings.Cut(strings.TrimPrefix(s, "p"), "t")
		s = strings.ReplaceAll(date, "m", "mon") + clock
	}
	span, p := new(parsedSpan), timeParser{rest: s, failed: s == ""}
	for term := parsableSpanTerm().FindStringSubmatch(s); term != nil; term = parsableSpanTerm().FindStringSubmatch(p.rest) {
		n, _ := new(big.Rat).SetString(term[1])
		if negative {
			n.Neg(n)
		}
		p.require(span.add(n, term[2]))
		p.rest = p.rest[len(term[0]):]
	}
	if p.rest != "" {
		sign := p.sign()
		seconds, nanos := p.clock(15)
		span.add(big.NewRat(sign*seconds, 1), "s")
		span.add(big.NewRat(sign*nanos, 1), "ns")
	}
	return span, !p.failed && p.rest == ""
}

func parseDuration(s string) (seconds, nanos int64, ok bool) {
	span, ok := parseSpan(s)
	span.add(new(big.Rat).Mul(&span.days, big.NewRat(24, 1)), "h")
	whole, fraction := new(big.Int).DivMod(span.nanos.Num(), big.NewInt(int64(vector.Nanos)), new(big.Int))
	return whole.Int64(), fraction.Int64(), ok && span.months.Sign() == 0 && span.nanos.IsInt() && whole.IsInt64()
}

func parseInterval(s string) (vector.Value, error) {
	span, ok := parseSpan(s)
	// A fraction of a day, as in "1.5 days", moves to the time part.
	days := new(big.Rat).SetInt(new(big.Int).Quo(span.days.Num(), span.days.Denom()))
	span.days.Sub(&span.days, days)
	span.add(span.days.Mul(&span.days, big.NewRat(24, 1)), "h")
	micros := span.nanos.Quo(&span.nanos, big.NewRat(1000, 1))
	whole := func(n *big.Rat, bits int) int64 {
		ok = ok && n.IsInt() && n.Num().BitLen() < bits
		return n.Num().Int64()
	}
	interval := vector.MakeInterval(int32(whole(&span.months, 32)), int32(whole(days, 32)), whole(micros, 64))
	if !ok {
		return vector.Value{}, parseError(s, "an interval", "3 days or 1 year 2 months")
	}
	return vector.Value{Wide: interval}, nil
}
