package filescan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/parallel"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// explainedFiles is the most footers that explain reads. Further files count whole.
const explainedFiles = 20000

// scanEstimate is what a scan is going to read.
type scanEstimate struct {
	kept      scan.Counts
	all       scan.Counts
	estimate  float64
	overlaps  map[*filter]*overlap
	files     int // that the table's own metadata keeps
	uncounted int // files whose footers were not read
	problem   error
}

func (s *tableScan) Explain(ctx context.Context, run *scan.Run, report *scan.Report) error {
	l, err := s.listedLayout(ctx)
	if err != nil {
		return err
	}
	o := &scanEstimate{overlaps: map[*filter]*overlap{}}
	for i := range l.snapshot.Files.Len() {
		file := l.snapshot.Files.File(i)
		o.all.Rows += max(file.Rows, 0)
		o.all.Bytes += file.Object.Size
	}
	if err := o.survey(ctx, run, l); err != nil {
		return err
	}
	run.SetTotals(o.all)

	for _, note := range l.snapshot.Notes {
		report.Set(note.Key, note.Value)
	}
	report.Set("projection", scan.SpellAll(s.outputs, ", ", (*expr.Column).String))
	report.Set("filters", spellFilters(l.filters))
	report.Set("file filters", spellFilters(l.fileFilters()))
	report.SetShare("columns", l.tableColumns(), int64(len(l.snapshot.Fields)))
	report.SetShare("files", int64(o.files), int64(l.snapshot.Files.Len()+l.snapshot.Unlisted))
	report.SetShare("row groups", o.kept.RowGroups, o.all.RowGroups)
	report.SetShare("rows scanned", o.kept.Rows, o.all.Rows)
	report.SetShare("bytes", o.kept.Bytes, o.all.Bytes)
	report.EstimatedRows = int64(math.Ceil(o.estimate - 1e-6))
	report.Set(scan.EstimateKey, "")
	o.addRemarks(l, report)
	return nil
}

func spellFilters(filters []*filter) string {
	return scan.SpellAll(filters, " AND ", func(f *filter) string {
		if spelled := f.Expr.String(); len(filters) == 1 || !strings.Contains(spelled, " OR ") {
			return spelled
		}
		return "(" + f.Expr.String() + ")"
	})
}

// fileFilters returns the filters that the table's own metadata has a say in.
func (l *layout) fileFilters() []*filter {
	return slices.DeleteFunc(slices.Clone(l.filters), func(f *filter) bool {
		return !f.Prune || !slices.ContainsFunc(f.slots, func(slot int) bool { return l.fileBounds(slot) != nil })
	})
}

func (l *layout) tableColumns() int64 {
	indexes := scan.IndexesOf(l.slots)
	slices.Sort(indexes)
	count, _ := slices.BinarySearch(slices.Compact(indexes), len(l.snapshot.Fields))
	return int64(count)
}

// survey reads the footers and indexes of the files. A missing file or a clash of types
// ends the survey but not explain, which is where one looks for such things.
func (o *scanEstimate) survey(ctx context.Context, run *scan.Run, l *layout) error {
	var files []*fileScan
	for f := range l.files() {
		o.files++
		if o.files <= explainedFiles {
			files = append(files, f)
		} else {
			o.addWhole(f)
		}
	}
	surveyed := 0
	var failure error
	splits := func(yield func(*split, error) bool) {
		for f, err := range l.loadFiles(ctx, run.Env, slices.Values(files), false) {
			failure = err
			if err != nil {
				return
			}
			surveyed++
			o.addFile(f)
			for p := range f.splits(run) {
				if !yield(p, nil) {
					return
				}
			}
		}
	}
	width := func(p *split, _ int) int { return run.Env.Parallelism(p.file.Object.Store.Remote()) }
	for r, err := range parallel.Map(ctx, splits, width, previewSplit) {
		if err != nil {
			return err
		}
		o.addSplit(r)
	}
	if failure != nil && !errors.Is(failure, store.ErrNotFound) && !errors.As(failure, new(*vector.Conflict)) {
		return failure
	}
	o.problem = failure
	for _, f := range files[surveyed:] {
		o.addWhole(f)
	}
	return nil
}

func (o *scanEstimate) addWhole(f *fileScan) {
	o.uncounted++
	o.kept.Rows += max(f.file.Rows, 0)
	o.kept.Bytes += f.file.Object.Size
	o.estimate += float64(max(f.file.LiveRows(), 0))
}

// previewSplit narrows a split as producing it would, short of reading any page.
func previewSplit(ctx context.Context, p *split) (*splitReader, error) {
	r := &splitReader{split: p, wanted: []parquet.RowRange{p.rows}}
	slots := p.slotsToRead()
	if len(p.open) == 0 || len(slots) == 0 {
		r.counts.Bytes = p.storedBytes(slots)
		return r, nil
	}
	defer r.release()
	ranges, err := r.locate(ctx, slots, false)
	for _, span := range ranges {
		r.counts.Bytes += span.Length
	}
	return r, inFile(p.file.Object, err)
}

func (o *scanEstimate) addFile(f *fileScan) {
	o.all.RowGroups += int64(len(f.footer.RowGroups))
	if f.file.Rows == scan.Unknown {
		o.all.Rows += f.footer.Rows
	}
}

func (o *scanEstimate) addSplit(r *splitReader) {
	var wanted int64
	for _, rows := range r.wanted {
		wanted += rows.To - rows.From
	}
	// With no column to make, the rows are only counted.
	if len(r.outputs) > 0 || len(r.open) > 0 {
		r.counts.Rows, r.counts.RowGroups = wanted, min(wanted, 1)
	}
	o.kept.Add(r.counts)
	estimate := float64(r.liveRows())
	for _, f := range r.open {
		if len(f.slots) != 1 {
			estimate *= defaultSelectivity
			continue
		}
		bounds := r.rowGroupBounds(r.rowGroup, f.slots[0])
		estimate *= selectivity(f.Expr, r.slots[f.slots[0]].Type(), bounds)
		if o.overlaps[f] == nil {
			o.overlaps[f] = &overlap{}
		}
		o.overlaps[f].add(f.Expr, r.slots[f.slots[0]].Type(), bounds)
	}
	o.estimate += min(max(estimate, 1), float64(wanted))
}

func (o *scanEstimate) addRemarks(l *layout, report *scan.Report) {
	if o.kept.ByBloom > 0 {
		report.Set(scan.BloomKey, fmt.Sprint(o.kept.ByBloom))
	}
	if o.kept.RowsSkippedByPageIndex > 0 {
		report.Set(scan.PageIndexKey, fmt.Sprint(o.kept.RowsSkippedByPageIndex))
	}
	if o.uncounted > 0 {
		report.Set("footers not read", fmt.Sprint(o.uncounted))
	}
	if o.problem != nil {
		report.Add("problem", o.problem.Error())
	}
	for _, f := range l.filters {
		if seen := o.overlaps[f]; seen != nil && f.Prune {
			if hint := seen.hint(l.slots[f.slots[0]].String(), o.all.RowGroups); hint != "" {
				report.Add("hint", hint)
			}
		}
	}
}
