package encode

import (
	"context"
	"errors"
	"iter"
	"sync"
	"time"

	"prunefs/scan"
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

// TextWith returns the rows of a plan in a text format. Each part is a segment.
func TextWith(ctx context.Context, run *scan.Run, plan scan.Plan, options Options) Segments {
	fields, style := plan.Fields(), text.Style{Zone: options.Zone}
	if len(fields) == 0 {
		return Failure(ErrNoColumns)
	}
	var d dialect
	switch options.Format {
	case TSV:
		d = tsvDialect(fields, style)
	case JSONL:
		d = jsonlDialect(fields, style)
	case Excel:
		d = csvDialect(fields, style, csvSet(forExcel))
	default:
		d = csvDialect(fields, style, options.CSV)
	}
	return d.segments(plan.Parts(ctx, run, scan.Slices))
}

func (d dialect) segments(parts iter.Seq2[scan.Part, error]) Segments {
	return func(yield func(Segment, error) bool) {
		// The header waits for the first part, so that a view that cannot start gives no bytes.
		header := sync.OnceValue(func() bool { return yield(Bytes(d.header), nil) })
		for part, err := range parts {
			if err != nil {
				yield(Segment{}, err)
				return
			}
			produce := func(ctx context.Context, emit func([]byte) error) error {
				w := newLineWriter(d, emit)
				defer w.close()
				if err := part.Produce(ctx, w.write); err != nil {
					return err
				}
				return w.out.Flush()
			}
			if !header() || !yield(Segment{Produce: produce, Remote: part.Remote()}, nil) {
				return
			}
		}
		header()
	}
}
