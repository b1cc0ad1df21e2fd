package encode

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"prunefs/scan"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

const (
	measuredRows = 1000 // the rows that decide the widths
	widestColumn = 1000 // so that one huge value does not pad every row
	alignedNull  = "NULL"
	columnGap    = "  "
)

// Aligned returns the rows of a plan as a table for people. Its first rows decide the
// widths. A wider value is never cut, and pushes the rest of its line to the right.
func Aligned(ctx context.Context, run *scan.Run, plan scan.Plan, zone *time.Location) Segments {
	fields, style := plan.Fields(), text.Style{Zone: zone}
	if len(fields) == 0 {
		return Failure(ErrNoColumns)
	}
	return func(yield func(Segment, error) bool) {
		// Making the parts may run a sort, so measuring and writing share one pass over them.
		next, stop := iter.Pull2(plan.Parts(ctx, run, scan.Slices))
		defer stop()
		parts := &rewindable{next: next}
		widths, err := measure(ctx, run, parts, fields, style)
		if err != nil {
			yield(Segment{}, err)
			return
		}
		lines(run, parts.all, style, func(style text.Style) dialect { return alignedDialect(fields, style, widths) })(yield)
	}
}

// rewindable is a sequence of parts whose start can be looked at first.
type rewindable struct {
	next   func() (scan.Part, error, bool)
	peeked []scan.Part
	err    error // what ended the parts that were peeked at
}

func (r *rewindable) peek(yield func(scan.Part, error) bool) {
	for part, err, ok := r.next(); ok; part, err, ok = r.next() {
		r.err = err
		if err == nil {
			r.peeked = append(r.peeked, part)
		}
		if !yield(part, err) {
			return
		}
	}
}

func (r *rewindable) all(yield func(scan.Part, error) bool) {
	for _, part := range r.peeked {
		if part.Rows != 0 && !yield(part, nil) {
			return
		}
	}
	if r.err != nil {
		yield(scan.Part{}, r.err)
		return
	}
	for part, err, ok := r.next(); ok; part, err, ok = r.next() {
		if !yield(part, err) {
			return
		}
	}
}

// measure returns the width of each column. It marks the parts in which it finds no rows,
// so that those are not scanned again.
func measure(ctx context.Context, run *scan.Run, parts *rewindable, fields []vector.Field, style text.Style) ([]int, error) {
	widths := make([]int, len(fields))
	for i, field := range fields {
		widths[i] = min(displayWidth(visible(field.Name)), widestColumn)
	}
	measureOne := func(ctx context.Context, part scan.Part) ([][]uint16, error) { return measurePart(ctx, part, style) }
	wanted, index := measuredRows, 0
	for rows, err := range scan.Ordered(ctx, run, parts.peek, measureOne) {
		if err != nil {
			return nil, err
		}
		if len(rows) == 0 {
			parts.peeked[index].Rows = 0
		}
		for _, row := range rows[:min(len(rows), wanted)] {
			for i, width := range row {
				widths[i] = max(widths[i], int(width))
			}
		}
		index, wanted = index+1, wanted-len(rows)
		if wanted <= 0 {
			break
		}
	}
	return widths, nil
}

// measurePart returns the width of each value in the first rows of a part.
func measurePart(ctx context.Context, part scan.Part, style text.Style) (rows [][]uint16, err error) {
	errEnough := errors.New("enough rows")
	err = part.Produce(ctx, func(batch *vector.Batch) error {
		for row := range batch.Rows {
			widths := make([]uint16, len(batch.Columns))
			for i, v := range batch.Columns {
				widths[i] = uint16(valueWidth(style, v, row))
			}
			rows = append(rows, widths)
			if len(rows) == measuredRows {
				return errEnough
			}
		}
		return nil
	})
	if len(rows) == measuredRows {
		return rows, nil
	}
	return rows, err
}

func valueWidth(style text.Style, v *vector.Vector, row int) (width int) {
	if v.IsNull(row) {
		return len(alignedNull)
	}
	for piece := range style.Pieces(v.Resolve(row)) {
		width += displayWidth(visible(piece))
		if width >= widestColumn {
			return widestColumn
		}
	}
	return width
}

func alignedDialect(fields []vector.Field, style text.Style, widths []int) (d dialect) {
	// Numbers are aligned to the right, and a line does not end in padding.
	padded := func(i int) func(dst []byte, s string) []byte {
		return func(dst []byte, s string) []byte {
			s = visible(s)
			padding := strings.Repeat(" ", max(widths[i]-displayWidth(s), 0))
			switch {
			case fields[i].Type.IsNumber():
				return append(append(dst, padding...), s...)
			case i == len(fields)-1:
				return append(dst, s...)
			default:
				return append(append(dst, s...), padding...)
			}
		}
	}
	writeLong := func(out *BlockWriter, value *vector.Vector) {
		for piece := range style.Pieces(value, 0) {
			out.add(visible(piece))
		}
	}
	for i, field := range fields {
		pad := padded(i)
		c := text.Column{
			Cells: escaping(field.Type, style.ColumnAppenderOf(field.Type), pad),
			Null:  string(pad(nil, alignedNull)), Suffix: suffixOf(i, fields, columnGap, "\n"),
		}
		d.header = append(pad(d.header, field.Name), c.Suffix...)
		d.columns = append(d.columns, column{Column: c, writeLong: writeLong})
	}
	return d
}

func isPrintableASCII(s string) bool {
	for i := range len(s) {
		if s[i] < ' ' || s[i] > '~' {
			return false
		}
	}
	return true
}

// displayWidth returns how many columns of a terminal visible text takes.
func displayWidth(s string) int {
	if isPrintableASCII(s) {
		return len(s)
	}
	return uniseg.StringWidth(s)
}

var shortEscapes = map[rune]string{'\n': `\n`, '\r': `\r`, '\t': `\t`}

// visible escapes whatever a terminal would act on rather than show.
func visible(s string) string {
	if isPrintableASCII(s) {
		return s
	}
	var shown strings.Builder
	for _, r := range text.SpellInvalidBytes(s) {
		switch {
		case !unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp):
			shown.WriteRune(r)
		case shortEscapes[r] != "":
			shown.WriteString(shortEscapes[r])
		case r < utf8.RuneSelf:
			fmt.Fprintf(&shown, `\x%02X`, r)
		default:
			fmt.Fprintf(&shown, `\u%04X`, r)
		}
	}
	return shown.String()
}
