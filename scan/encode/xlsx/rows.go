package xlsx

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/xuri/excelize/v2"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/simd"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// appearance returns the number format of a column, and a width that shows its values.
func appearance(t *vector.Type) (format string, width int) {
	fraction := ""
	if t.Unit > vector.Seconds {
		fraction = ".000"
	}
	switch t.Kind {
	case vector.Bool:
		return `"TRUE";"TRUE";"FALSE"`, len("FALSE") // or LibreOffice shows 1 and 0
	case vector.Int, vector.Uint:
		return "0", min(t.Bits/3, exactDigits) + 1
	case vector.Decimal:
		const mostDecimals = 30 // that a number format may have
		return strings.TrimSuffix("0."+strings.Repeat("0", min(t.Scale, mostDecimals)), "."), min(t.Precision, exactDigits+t.Scale) + 2
	case vector.Float:
		return "General", 12
	case vector.Date:
		format = "yyyy-mm-dd"
	case vector.Time:
		format = "hh:mm:ss" + fraction
	case vector.Timestamp:
		format = "yyyy-mm-dd hh:mm:ss" + fraction
	default:
		return "@", 18
	}
	return format, len(format)
}

// rowWriter writes batches as the row elements of a sheet.
type rowWriter struct {
	sheet   io.Writer
	columns []column
	style   text.Style
	row     int64  // the number of the last row written
	xml     []byte // not yet handed to the sheet
	scratch []byte
}

type column struct {
	name string
	// What comes before and after the row's number in the start tag of a cell.
	beforeRow, afterRow string
	usualText           text.Appender
}

func newRowWriter(sheet io.Writer, fields []vector.Field, styles []int, zone *time.Location) *rowWriter {
	w := &rowWriter{sheet: sheet, style: text.Style{Zone: zone}, row: 1}
	for i, field := range fields {
		letters, _ := excelize.ColumnNumberToName(i + 1) // the columns were counted
		w.columns = append(w.columns, column{field.Name, `<c r="` + letters, fmt.Sprintf(`" s="%d"`, styles[i]), w.style.AppenderOf(field.Type)})
	}
	return w
}

func (w *rowWriter) write(batch *vector.Batch) error {
	for row := range batch.Rows {
		w.row++
		number := strconv.FormatInt(w.row, 10)
		w.add(`<row r="`, number, `">`)
		for i, v := range batch.Columns {
			if v.IsNull(row) {
				continue
			}
			c := &w.columns[i]
			w.add(c.beforeRow, number, c.afterRow)
			flat, at := v.Resolve(row)
			if err := w.addValue(c, flat, at); err != nil {
				return fmt.Errorf("row %d of column %s %w; shorten it with left(), or leave the column out", w.row-1, c.name, err)
			}
			if len(w.xml) < 64<<10 {
				continue
			}
			if err := w.flush(); err != nil {
				return err
			}
		}
		w.add("</row>")
	}
	return w.flush()
}

func (w *rowWriter) add(texts ...string) {
	for _, s := range texts {
		w.xml = append(w.xml, s...)
	}
}

func (w *rowWriter) flush() error {
	_, err := w.sheet.Write(w.xml)
	w.xml = w.xml[:0]
	return err
}

var errTooLong = errors.New("has more than the 32,767 characters that a cell of a spreadsheet holds")

// addValue adds the rest of a cell, whose start tag is still open.
func (w *rowWriter) addValue(c *column, v *vector.Vector, i int) error {
	if v.Type.Kind == vector.Bool {
		w.add(` t="b"><v>`, strconv.FormatInt(v.Ints[i], 10), "</v></c>")
		return nil
	}
	if w.setNumber(c, v, i) {
		w.add("><v>", vector.AsString(w.scratch), "</v></c>")
		return nil
	}
	w.scratch = w.scratch[:0]
	characters := 0
	for piece := range w.style.Pieces(v, i) {
		piece = text.SpellInvalidBytes(piece)
		characters += length(piece)
		if characters > excelize.TotalCellChars {
			return errTooLong
		}
		w.scratch = append(w.scratch, piece...)
	}
	w.add(` t="inlineStr"><is><t xml:space="preserve">`)
	w.xml = appendEscaped(w.xml, vector.AsString(w.scratch))
	w.add("</t></is></c>")
	return nil
}

// exactDigits is how many digits of a number a spreadsheet keeps.
const exactDigits = 15

// setNumber puts a value into scratch as a number, unless a spreadsheet cannot hold it as one.
func (w *rowWriter) setNumber(c *column, v *vector.Vector, i int) bool {
	switch v.Type.Kind {
	case vector.Int, vector.Uint, vector.Decimal:
		w.scratch = c.usualText(w.scratch[:0], v, i)
		return significantDigits(w.scratch) <= exactDigits
	case vector.Float:
		const smallestNormal = 0x1p-1022
		w.scratch = c.usualText(w.scratch[:0], v, i)
		magnitude := math.Abs(v.Floats[i])
		return magnitude == 0 || magnitude >= smallestNormal && magnitude <= math.MaxFloat64
	case vector.Date, vector.Time, vector.Timestamp:
		days, ok := serialDays(v.Type, v.Ints[i], w.style.Zone)
		w.scratch = strconv.AppendFloat(w.scratch[:0], days, 'f', -1, 64)
		return ok
	default:
		return false
	}
}

func significantDigits(number []byte) int {
	whole, fraction, _ := bytes.Cut(bytes.TrimLeft(number, "-0"), []byte("."))
	fraction = bytes.TrimRight(fraction, "0")
	if len(whole) == 0 {
		fraction = bytes.TrimLeft(fraction, "0")
	}
	return len(whole) + len(fraction)
}

// serialDays returns a date or time as spreadsheets count it, in days since 30 December
// 1899. They agree on that count from 1 March 1900 to the end of 9999.
func serialDays(t *vector.Type, ticks int64, zone *time.Location) (days float64, ok bool) {
	const secondsPerDay, unixEpoch, first, end = 86400, 25569, 61, 2958466
	if t.Kind == vector.Date {
		days = float64(ticks + unixEpoch)
		return days, days >= first && days < end
	}
	instant := time.Unix(ticks/int64(t.Unit), ticks%int64(t.Unit)*int64(vector.Nanos/t.Unit))
	seconds, fraction := float64(instant.Unix()), float64(instant.Nanosecond())/1e9
	if t.Kind == vector.Time {
		days = (seconds + fraction) / secondsPerDay
		return days, days >= 0 && days < 1
	}
	if t.UTC && zone != nil {
		_, offset := instant.In(zone).Zone()
		seconds += float64(offset)
	}
	days = (seconds + unixEpoch*secondsPerDay + fraction) / secondsPerDay
	// The last half millisecond of 9999 would be shown as a day that does not exist.
	return days, days >= first && days < end-0.0005/secondsPerDay
}

// length counts characters as spreadsheets do, in units of UTF-16.
func length(s string) (n int) {
	for _, r := range s {
		n += utf16.RuneLen(r)
	}
	return n
}

// XML cannot hold most control characters, so the format writes them as _xHHHH_. Text
// that already looks like that has its first underscore written so.
var (
	xmlEscaper = func() *simd.Escaper {
		escapes := map[byte]string{'&': "&amp;", '<': "&lt;", '>': "&gt;", '\r': "&#13;"}
		for b := range byte(' ') {
			if b != '\t' && b != '\n' && b != '\r' {
				escapes[b] = fmt.Sprintf("_x%04X_", b)
			}
		}
		return simd.NewEscaper(escapes)
	}()
	likeAnEscape  = lazyregexp.New(`_(x[[:xdigit:]]{4})`)
	nonCharacters = strings.NewReplacer("\uFFFE", "_xFFFE_", "\uFFFF", "_xFFFF_")
)

func appendEscaped(dst []byte, s string) []byte {
	if strings.Contains(s, "_x") {
		s = likeAnEscape().ReplaceAllString(s, "_x005F_$1")
	}
	if strings.Contains(s, "\xEF\xBF") {
		s = nonCharacters.Replace(s)
	}
	dst, _ = xmlEscaper.Append(dst, s)
	return dst
}
