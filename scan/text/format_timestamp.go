package text

import (
	"encoding/binary"
	"math"
	"time"

	"prunefs/scan/vector"
)

// timestampWriter writes the timestamps of one column. Neighbouring rows are usually
// close in time, so it keeps the last date and the last offset for the next row.
type timestampWriter struct {
	unit      vector.Unit
	separator byte

	day         int64 // the last one, of which the others are the usualDate
	year        uint32
	monthAndDay uint64 // and the separator
	isUsual     bool

	zone        *time.Location // nil if the offset is always zero
	offset      int64          // seconds east of UTC
	suffix      []byte         // the text of the offset
	from, until int64          // the Unix times between which the offset holds
}

func (s Style) timestampWriter(t *vector.Type) *timestampWriter {
	w := &timestampWriter{unit: t.Unit, separator: 'T', day: math.MinInt64}
	if s.TimeSpace {
		w.separator = ' '
	}
	switch {
	case !t.UTC:
	case s.Zone == nil || s.Zone == time.UTC:
		w.suffix = []byte{'Z'}
	default:
		w.zone = s.Zone
	}
	return w
}

func (w *timestampWriter) append(dst []byte, ticks int64) []byte {
	seconds, nanos := splitSeconds(ticks, w.unit)
	if w.zone != nil && (seconds < w.from || seconds >= w.until) {
		w.findOffset(seconds)
	}
	day, seconds := vector.FloorDivMod(seconds+w.offset, secondsPerDay)
	if day != w.day {
		w.day = day
		w.year, w.monthAndDay, w.isUsual = usualDate(day)
		w.monthAndDay |= uint64(w.separator) << 48
	}
	if w.isUsual {
		dst = appendLow(binary.LittleEndian.AppendUint32(dst, w.year), w.monthAndDay, 7)
	} else {
		dst = append(appendDate(dst, day), w.separator)
	}
	dst = appendClock(dst, uint64(seconds), uint64(nanos))
	for _, b := range w.suffix { //nolint:staticcheck // for so few bytes, quicker than a call to copy them
		dst = append(dst, b)
	}
	return dst
}

func (w *timestampWriter) findOffset(unixTime int64) {
	instant := time.Unix(unixTime, 0).In(w.zone)
	_, offset := instant.Zone()
	w.offset, w.from, w.until = int64(offset), math.MinInt64, math.MaxInt64
	start, end := instant.ZoneBounds()
	if !start.IsZero() {
		w.from = start.Unix()
	}
	if !end.IsZero() {
		w.until = end.Unix()
	}
	// The sign is written apart because package time loses it on an offset under a minute.
	sign := byte('+')
	if offset < 0 {
		sign, offset = '-', -offset
	}
	w.suffix = appendClock(append(w.suffix[:0], sign), uint64(offset), 0)
	// Only the local mean times of the past have offsets with seconds.
	if offset%60 == 0 {
		w.suffix = w.suffix[:len("+00:00")]
	}
}
