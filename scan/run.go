package scan

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/dustin/go-humanize"
)

// Run is one execution of a plan. It measures the work, and owns what the plan's
// parts refer to, such as spill files.
type Run struct {
	Env *Env

	mu       sync.Mutex
	closed   bool
	cleanups []func()
	tallies  map[partKey]tally
	sum      tally
	planned  int64
	totals   totals // of the table that was explained
}

// partKey identifies a part of a table, so that one produced twice counts once.
type partKey struct {
	table          *Table
	file, rowGroup int
	firstRow       int64
}

// tally is what producing a part took.
type tally struct {
	rows, bytes            int64
	pagesRead, pagesKnown  int64
	rowGroups              int64
	byBloom, byDictionary  int64 // row groups skipped
	rowsSkippedByPageIndex int64
}

func (t *tally) counters() []*int64 {
	return []*int64{
		&t.rows, &t.bytes, &t.pagesRead, &t.pagesKnown, &t.rowGroups, &t.byBloom, &t.byDictionary, &t.rowsSkippedByPageIndex,
	}
}

// totals are the sizes of a table, as far as they are known.
type totals struct{ rows, bytes, rowGroups int64 }

// NewRun starts a run, which must be closed.
func NewRun(env *Env) *Run { return &Run{Env: env, tallies: map[partKey]tally{}} }

// OnClose registers a clean-up. On a closed run it is done at once.
func (r *Run) OnClose(cleanup func()) {
	r.mu.Lock()
	r.cleanups = append(r.cleanups, cleanup)
	closed := r.closed
	r.mu.Unlock()
	if closed {
		r.Close()
	}
}

// Close does the clean-ups, last first.
func (r *Run) Close() {
	r.mu.Lock()
	cleanups := r.cleanups
	r.closed, r.cleanups = true, nil
	r.mu.Unlock()
	for _, cleanup := range slices.Backward(cleanups) {
		cleanup()
	}
}

// Progress returns how many rows were scanned, and about how many will be.
func (r *Run) Progress() (scanned, planned int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.sum.rows, max(r.planned, r.sum.rows)
}

func (r *Run) plan(rows int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planned += rows
}

// record keeps the highest of each count that any production of a part reached.
func (r *Run) record(key partKey, t tally) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	highest := r.tallies[key]
	sums, kept := r.sum.counters(), highest.counters()
	for i, count := range t.counters() {
		more := max(*count-*kept[i], 0)
		*sums[i] += more
		*kept[i] += more
	}
	r.tallies[key] = highest
	return r.Env.allowScan(r.sum.bytes)
}

// ErrScanTooLarge is the refusal of a view that would read more than Env.MaxScan.
var ErrScanTooLarge = errors.New("--max-scan")

func (e *Env) allowScan(bytes int64) error {
	if e.MaxScan == 0 || bytes <= e.MaxScan {
		return nil
	}
	return fmt.Errorf("the view would read at least %s, and %w allows %s; select fewer columns or add a filter",
		humanize.IBytes(uint64(bytes)), ErrScanTooLarge, humanize.IBytes(uint64(e.MaxScan)))
}

// Analysis replaces the forecasts of a report, explained with this run, by measurements.
func (r *Run) Analysis(report *Report) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.totals.rowGroups > 0 {
		report.setShare("row groups", r.sum.rowGroups, r.totals.rowGroups)
	}
	report.setShare("rows scanned", r.sum.rows, max(r.totals.rows, r.sum.rows))
	report.setShare("pages", r.sum.pagesRead, r.sum.pagesKnown)
	report.Set(bloomKey, fmt.Sprint(r.sum.byBloom))
	report.Set("row groups skipped by dictionaries", fmt.Sprint(r.sum.byDictionary))
	report.Set(pageIndexKey, fmt.Sprint(r.sum.rowsSkippedByPageIndex))
}
