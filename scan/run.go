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
	parts    map[any]Counts
	sum      Counts
	planned  int64
	totals   Counts // of the table that was explained
}

// Counts is what scanning some rows takes, or would take.
type Counts struct {
	Rows, Bytes            int64
	PagesRead, PagesKnown  int64
	RowGroups              int64
	ByBloom, ByDictionary  int64 // row groups skipped
	RowsSkippedByPageIndex int64
}

func (t *Counts) counters() []*int64 {
	return []*int64{
		&t.Rows, &t.Bytes, &t.PagesRead, &t.PagesKnown, &t.RowGroups, &t.ByBloom, &t.ByDictionary, &t.RowsSkippedByPageIndex,
	}
}

// NewRun starts a run, which must be closed.
func NewRun(env *Env) *Run { return &Run{Env: env, parts: map[any]Counts{}} }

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
	return r.sum.Rows, max(r.planned, r.sum.Rows)
}

// Expect adds to the rows that Progress says will be scanned. They may be negative.
func (r *Run) Expect(rows int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planned += rows
}

// Record keeps the highest of each count that any production of a part reached, so that
// one produced twice counts once. The key is any comparable value that identifies the part.
func (r *Run) Record(key any, t Counts) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	highest := r.parts[key]
	sums, kept := r.sum.counters(), highest.counters()
	for i, count := range t.counters() {
		more := max(*count-*kept[i], 0)
		*sums[i] += more
		*kept[i] += more
	}
	r.parts[key] = highest
	return r.Env.AllowScan(r.sum.Bytes)
}

// ErrScanTooLarge is the refusal of a view that would read more than Env.MaxScan.
var ErrScanTooLarge = errors.New("--max-scan")

// AllowScan fails if a view may not read that many bytes.
func (e *Env) AllowScan(bytes int64) error {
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
	if r.totals.RowGroups > 0 {
		report.SetShare("row groups", r.sum.RowGroups, r.totals.RowGroups)
	}
	report.SetShare("rows scanned", r.sum.Rows, max(r.totals.Rows, r.sum.Rows))
	report.SetShare("pages", r.sum.PagesRead, r.sum.PagesKnown)
	report.Set(BloomKey, fmt.Sprint(r.sum.ByBloom))
	report.Set("row groups skipped by dictionaries", fmt.Sprint(r.sum.ByDictionary))
	report.Set(PageIndexKey, fmt.Sprint(r.sum.RowsSkippedByPageIndex))
}

// Add adds other's counts to t.
func (t *Counts) Add(other Counts) {
	sums := t.counters()
	for i, count := range other.counters() {
		*sums[i] += *count
	}
}

// SetTotals gives Analysis the size of the table that was explained.
func (r *Run) SetTotals(totals Counts) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.totals = totals
}
