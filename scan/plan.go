package scan

import (
	"context"
	"iter"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// Unknown stands for a count that only reading the data would give.
const Unknown = -1

// Plan describes a sequence of rows. It never changes, and making one reads nothing.
type Plan interface {
	Fields() []vector.Field
	// Project returns a plan of the same rows with only the given columns, in that
	// order, which does not compute the others. Columns may repeat, or be none.
	Project(columns []int) Plan
	// Parts cuts the rows into consecutive parts. It works only as far ahead as it
	// is pulled, and an error ends the sequence. The cuts depend on the plan, the source and
	// the grain. Only those of Slices may differ from call to call, with the threads and the free memory.
	Parts(ctx context.Context, run *Run, grain Grain) iter.Seq2[Part, error]
	// Explain adds the plan's lines to a report, after those of its input. It
	// reads no data pages.
	Explain(ctx context.Context, run *Run, report *Report) error
}

// Predicate is a boolean expression that rows must pass.
type Predicate struct {
	Expr expr.Expr
	// Prune lets it skip data and be answered by statistics. The rows are the same.
	Prune bool
}

// Grain says how finely a table is cut into parts.
type Grain uint8

// The grains.
const (
	// RowGroups gives a part for each row group that may have rows.
	RowGroups Grain = iota
	// Slices also splits large row groups, so that output streams evenly.
	Slices
	// Summaries is RowGroups, except that a file whose rows all pass and are counted
	// in the table's own metadata is one part, and is opened only if that is run.
	Summaries
)

// Part is a run of rows that can be produced by itself, any number of times and in
// parallel with others, until its Run is closed. It holds nothing open meanwhile.
type Part struct {
	// Rows is the exact number of rows, or Unknown.
	Rows int64
	// Produce lends the rows to emit in batches, none of them empty, and always cut
	// at the same rows. It takes its own memory and thread from the budget and holds
	// them while emit runs, so emit must not wait for a reader or for other parts.
	Produce func(ctx context.Context, emit func(*vector.Batch) error) error
	// Bounds, if set, gives what is proven about an output column with nothing more
	// read. They are Exact, or count nulls, only if that holds for these very rows.
	Bounds func(column int) expr.Bounds
	// Project, if set, returns the same rows with only the given columns, perhaps none,
	// and reads no others.
	Project func(columns []int) Part
	// Take, if set, returns only the rows at these ascending positions in the part, and
	// reads only the pages that hold them.
	Take func(rows []int64) Part
	// Slices, if set, returns the same rows in several parts, for threads to share, or nil if it
	// cannot. Where it cuts may depend on their number, and on the size of the memory budget.
	Slices func(ctx context.Context) []Part
	// Stripping, if set, is for a consumer that takes one column after another. It returns nil
	// unless that is faster than Produce.
	Stripping func() *Stripping

	// Origin is set if the rows come straight from one file.
	Origin Origin
}

// Stripping gives the rows of a part a few columns at a time, which stay in the processor's cache
// and can go to different threads.
type Stripping struct {
	// Shares is how many tasks should share the strips. It is one if other parts keep all threads busy.
	Shares int
	// Cut runs the filters and returns the strips, always the same. Rows that hold more than about maxBytes
	// come in bands that do not, each with strips of all the columns, or else as one strip. No rows come
	// as none. Calls at about one time share the work.
	Cut func(ctx context.Context, maxBytes int64) ([]Strip, error)
}

// Strip is the columns of a part from one position up to another.
type Strip struct {
	Part
	From, To int
}

// Origin is where a part's rows are stored. The scan that made the part knows more, and
// the operators above it only keep that true.
type Origin interface {
	// Remote reports whether the rows come over a network.
	Remote() bool
	// Bytes returns about the size of the values that are read or made for the rows.
	Bytes() int64
	// Subset returns the origin of only some of the rows.
	Subset() Origin
	// Project returns the origin of the same rows with other columns. Each source is the
	// position of the column that one is, or -1 if it is computed.
	Project(sources []int) Origin
}

// TableScan is the Plan that reads stored columns, at the bottom of the others.
type TableScan interface {
	Plan
	// Choose is Project for columns and struct fields, of which only the leaves are read.
	Choose(fields []vector.Field, columns []*expr.Column) Plan
	// Filter returns the same scan of only the rows that pass.
	Filter(predicate Predicate) Plan
	// Limited returns the same scan, told that a limit may end it early.
	Limited() Plan
}

// Remote reports whether producing the part mostly waits for a network, so that
// many more such parts than threads should be started at once.
func (p Part) Remote() bool { return p.Origin != nil && p.Origin.Remote() }

// Sliced is Slices for any part.
func (p Part) Sliced(ctx context.Context) []Part {
	if p.Slices != nil {
		if slices := p.Slices(ctx); slices != nil {
			return slices
		}
	}
	return []Part{p}
}
