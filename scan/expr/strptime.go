package expr

import (
	"math"
	"slices"
	"strings"
	"time"

	"prunefs/scan/vector"
)

// strptime also makes try_strptime, which gives null for text that does not fit the format.
func strptime(name string, args []Expr) (Expr, error) {
	items, err := formatArgument(name, args[1], true)
	if err != nil {
		return nil, err
	}
	has := func(letter byte) bool {
		return slices.ContainsFunc(items, func(p formatItem) bool { return p.letter == letter })
	}
	t := vector.TimestampType(vector.Micros, has('z'))
	if has('n') && !t.UTC {
		t.Unit = vector.Nanos
	}
	orNull := name == "try_strptime"
	f := &function{name: name, canFail: !orNull, makesNulls: orNull}
	f.problem = "the text does not fit the format (try_strptime gives null for such text)"
	f.kernel = func(out *vector.Vector, args []*vector.Vector) error {
		reader := new(timeReader)
		for row, s := range args[0].Strings[:out.Len] {
			moment, ok := reader.read(s, items)
			ticks, fits := clockOf(t).ticks(moment)
			switch {
			case ok && fits:
				out.Ints[row] = ticks
			case orNull:
				setNull(out, row)
			case !out.IsNull(row):
				return rowFailure(row)
			}
		}
		return nil
	}
	return f.callConverted(t, args, vector.StringType)
}

// A timeReader consumes text from the left and collects the parts of a time. Once it has
// failed, they mean nothing.
type timeReader struct {
	rest   string
	failed bool

	year, month, day, yearDay   int
	hour, minute, second, nanos int
	halfOfDay                   int // 1 for AM, 2 for PM, 0 if not given
	offset                      int // seconds east of UTC
}

// skipSpaces drops the ASCII white space at the start of s.
func skipSpaces(s string) string {
	for s != "" && (s[0] == ' ' || '\t' <= s[0] && s[0] <= '\r') {
		s = s[1:]
	}
	return s
}

// read takes what the format leaves out from the start of 1900, as DuckDB does.
func (r *timeReader) read(s string, format []formatItem) (time.Time, bool) {
	*r = timeReader{rest: skipSpaces(s), year: 1900, month: 1, day: 1}
	for _, item := range format {
		if item.read != nil {
			item.read(r)
		} else {
			r.plain(item.plain)
		}
	}
	if r.halfOfDay > 0 {
		r.require(r.hour <= 12)
		r.hour = r.hour%12 + 12*(r.halfOfDay-1)
	}
	t := time.Date(r.year, time.Month(r.month), r.day, r.hour, r.minute, r.second, r.nanos, time.UTC)
	r.require(t.Day() == r.day && skipSpaces(r.rest) == "")
	if r.yearDay > 0 {
		t = t.AddDate(0, 0, r.yearDay-t.YearDay())
		r.require(t.Year() == r.year)
	}
	return t.Add(-time.Duration(r.offset) * time.Second), !r.failed
}

func (r *timeReader) require(ok bool) { r.failed = r.failed || !ok }

func (r *timeReader) take(prefix string) (found bool) {
	r.rest, found = strings.CutPrefix(r.rest, prefix)
	return found
}

// plain reads text of the format, in which a run of spaces stands for any such run.
func (r *timeReader) plain(wanted string) {
	for wanted != "" {
		if after := skipSpaces(wanted); len(after) < len(wanted) {
			rest := skipSpaces(r.rest)
			r.require(len(rest) < len(r.rest))
			r.rest, wanted = rest, after
		} else {
			r.require(r.take(wanted[:1]))
			wanted = wanted[1:]
		}
	}
}

func (r *timeReader) atDigit() bool { return r.rest != "" && '0' <= r.rest[0] && r.rest[0] <= '9' }

// number reads from one digit up to so many.
func (r *timeReader) number(digits, low, high int) (n int) {
	r.require(r.atDigit())
	for ; digits > 0 && r.atDigit(); digits-- {
		n, r.rest = 10*n+int(r.rest[0]-'0'), r.rest[1:]
	}
	r.require(low <= n && n <= high)
	return n
}

// shortYear reads two digits as a year from 1969 to 2068, as POSIX has it.
func (r *timeReader) shortYear() { r.year = 1969 + (r.number(2, 0, 99)+31)%100 }

func (r *timeReader) fraction(digits int) {
	before := len(r.rest)
	n := r.number(digits, 0, math.MaxInt)
	r.nanos = n * int(math.Pow10(9-(before-len(r.rest))))
}

// utcOffset reads Z, or a sign and hours with optional minutes and seconds.
func (r *timeReader) utcOffset() {
	if r.take("Z") {
		return
	}
	sign := 1
	if r.take("-") {
		sign = -1
	} else {
		r.require(r.take("+"))
	}
	r.offset = sign * 3600 * r.number(2, 0, 23)
	for unit := 60; unit > 0 && (r.take(":") || r.atDigit()); unit /= 60 {
		r.offset += sign * unit * r.number(2, 0, 59)
	}
}

// name reads, in any case, the first letters of one of the names numbered from 1 to count,
// and returns its number.
func (r *timeReader) name(nameOf func(int) string, count, letters int) int {
	for n := 1; n <= count; n++ {
		name := nameOf(n)
		name = name[:min(len(name), letters)]
		if len(r.rest) >= len(name) && strings.EqualFold(r.rest[:len(name)], name) {
			r.rest = r.rest[len(name):]
			return n
		}
	}
	r.failed = true
	return 0
}

func monthName(n int) string     { return time.Month(n).String() }
func dayName(n int) string       { return time.Weekday(n - 1).String() }
func halfOfDayName(n int) string { return [...]string{"AM", "PM"}[n-1] }
