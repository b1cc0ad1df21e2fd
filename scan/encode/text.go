package encode

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/text"
)

// Format is a text format.
type Format uint8

// The text formats. Excel is CSV with the options of the set excel.
const (
	CSV Format = iota
	TSV
	JSONL
	Excel
)

// Options say how rows become text. The zero value is plain CSV.
type Options struct {
	Format Format
	Zone   *time.Location // where timestamps that have a zone are shown; nil is UTC
	CSV    CSVOptions     // used only if Format is CSV
}

// ErrNoColumns refuses a table that no output format can hold.
var ErrNoColumns = errors.New("the table has no columns, so there is nothing to write")

// Text returns the rows of a plan in a text format with no options.
func Text(ctx context.Context, run *scan.Run, plan scan.Plan, format Format) Segments {
	return TextWith(ctx, run, plan, Options{Format: format})
}

// TextWith returns the rows of a plan in a text format. Each part is a segment, unless it is small.
func TextWith(ctx context.Context, run *scan.Run, plan scan.Plan, options Options) Segments {
	fields, style := plan.Fields(), text.Style{Zone: options.Zone}
	if len(fields) == 0 {
		return Failure(ErrNoColumns)
	}
	return lines(run, plan.Parts(ctx, run, scan.Slices), style, func(style text.Style) dialect {
		switch options.Format {
		case TSV:
			return tsvDialect(fields, style)
		case JSONL:
			return jsonlDialect(fields, style)
		case Excel:
			return csvDialect(fields, style, csvSet(forExcel))
		default:
			return csvDialect(fields, style, options.CSV)
		}
	})
}

// lines returns the header of a dialect, and then a segment of lines for each bunch of parts.
func lines(run *scan.Run, parts iter.Seq2[scan.Part, error], style text.Style, newDialect func(text.Style) dialect) Segments {
	return func(yield func(Segment, error) bool) {
		// The header waits for the first part, so that a view that cannot start gives no bytes.
		header := sync.OnceValue(func() bool { return yield(Bytes(newDialect(style).header), nil) })
		for bunch, err := range scan.Bunched(parts, nil) {
			if err != nil {
				yield(Segment{}, err)
				return
			}
			produce := func(ctx context.Context, emit func([]byte) error) error {
				style := style
				style.Cache = text.NewCache(cacheSize(run.Env.Budget))
				defer style.Cache.Close()
				w := newLineWriter(newDialect(style), style, emit)
				defer w.close()
				return w.writeParts(ctx, bunch)
			}
			if !header() || !yield(Segment{Produce: produce, Remote: bunch[0].Remote(), Bunched: len(bunch) - 1}, nil) {
				return
			}
		}
		header()
	}
}

// cacheSize returns how much text of dictionaries one segment may keep. A scan reserves memory for
// the cells and blocks of its consumer. The caches of all threads together stay within a
// sixteenth of the scans' share, and the bytes are the same with any cache.
func cacheSize(b *budget.Budget) int {
	const enough = 4 << 20
	return int(min(b.Scans.Size()/16/int64(b.Threads+1), enough))
}
