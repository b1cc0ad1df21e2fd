package scan

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/parallel"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
)

// explainedFiles is the most footers that explain reads. Further files count whole.
const explainedFiles = 20000

// outlook is what a scan is going to read.
type outlook struct {
	kept      tally
	all       totals
	estimate  float64
	overlaps  map[*filter]*overlap
	files     int // that the table's own metadata keeps
	uncounted int // files whose footers were not read
	problem   error
}

func (s *tableScan) Explain(ctx context.Context, run *Run, report *Report) error {
	l := s.layout()
	o := &outlook{overlaps: map[*filter]*overlap{}}
	for i := range l.table.Files.Len() {
		file := l.table.Files.File(i)
		o.all.rows += max(file.Rows, 0)
		o.all.bytes += file.Object.Size
	}
	if err := o.survey(ctx, run, l); err != nil {
		return err
	}
	run.mu.Lock()
	run.totals = o.all
	run.mu.Unlock()

	for _, note := range l.table.Notes {
		report.Set(note.Key, note.Value)
	}
	report.Set("projection", spellAll(s.outputs, ", ", (*expr.Column).String))
	report.Set("filters", spellFilters(l.filters))
	report.Set("file filters", spellFilters(l.fileFilters()))
	report.setShare("columns", l.tableColumns(), int64(len(l.table.Fields)))
	report.setShare("files", int64(o.files), int64(l.table.Files.Len()+l.table.Unlisted))
	report.setShare("row groups", o.kept.rowGroups, o.all.rowGroups)
	report.setShare("rows scanned", o.kept.rows, o.all.rows)
	report.setShare("bytes", o.kept.bytes, o.all.bytes)
	report.EstimatedRows = int64(math.Ceil(o.estimate - 1e-6))
	report.Set(estimateKey, "")
	o.addRemarks(l, report)
	return nil
}

func spellFilters(filters []*filter) string {
	return spellAll(filters, " AND ", func(f *filter) string {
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
	indexes := indexesOf(l.slots)
	slices.Sort(indexes)
	count, _ := slices.BinarySearch(slices.Compact(indexes), len(l.table.Fields))
	return int64(count)
}

// survey reads the footers and indexes of the files. A file that a log names and that
// is gone ends the survey but not explain, which is where one looks for such things.
func (o *outlook) survey(ctx context.Context, run *Run, l *layout) error {
	var files []*fileScan
	for f := range l.files() {
		if o.files++; o.files <= explainedFiles {
			files = append(files, f)
		} else {
			o.addWhole(f)
		}
	}
	surveyed := 0
	var failure error
	pieces := func(yield func(*piece, error) bool) {
		for f, err := range l.loadFiles(ctx, run.Env, slices.Values(files), false) {
			if failure = err; err != nil {
				return
			}
			surveyed++
			o.addFile(f)
			for p := range f.pieces(run, RowGroups) {
				if !yield(p, nil) {
					return
				}
			}
		}
	}
	width := func(p *piece, _ int) int { return run.Env.Parallelism(p.file.Object.Store.Remote()) }
	for r, err := range parallel.Map(ctx, pieces, width, previewPiece) {
		if err != nil {
			return err
		}
		o.addPiece(r)
	}
	if failure != nil && !errors.Is(failure, store.ErrNotFound) {
		return failure
	}
	o.problem = failure
	for _, f := range files[surveyed:] {
		o.addWhole(f)
	}
	return nil
}

func (o *outlook) addWhole(f *fileScan) {
	o.uncounted++
	o.kept.rows += max(f.file.Rows, 0)
	o.kept.bytes += f.file.Object.Size
	o.estimate += float64(max(f.file.liveRows(), 0))
}

// previewPiece narrows a piece as producing it would, short of reading any page.
func previewPiece(ctx context.Context, p *piece) (*pieceReader, error) {
	r := &pieceReader{piece: p, wanted: []parquet.RowRange{p.rows}}
	slots := p.slotsToRead()
	if len(p.open) == 0 || len(slots) == 0 {
		r.tally.bytes, _ = p.size(slots)
		return r, nil
	}
	defer r.release()
	ranges, err := r.locate(ctx, slots, false)
	for _, span := range ranges {
		r.tally.bytes += span.Length
	}
	return r, inFile(p.file.Object, err)
}

func (o *outlook) addFile(f *fileScan) {
	o.all.rowGroups += int64(len(f.footer.RowGroups))
	if f.file.Rows == Unknown {
		o.all.rows += f.footer.Rows
	}
}

func (o *outlook) addPiece(r *pieceReader) {
	var wanted int64
	for _, rows := range r.wanted {
		wanted += rows.To - rows.From
	}
	// With no column to make, the rows are only counted.
	if len(r.outputs) > 0 || len(r.open) > 0 {
		r.tally.rows, r.tally.rowGroups = wanted, min(wanted, 1)
	}
	for i, count := range r.tally.counters() {
		*o.kept.counters()[i] += *count
	}
	estimate := float64(r.liveRows())
	for _, f := range r.open {
		if len(f.slots) != 1 {
			estimate *= guessedShare
			continue
		}
		bounds := r.rowGroupBounds(r.rowGroup, f.slots[0])
		estimate *= passingShare(f.Expr, r.slots[f.slots[0]].Type(), bounds)
		if o.overlaps[f] == nil {
			o.overlaps[f] = &overlap{}
		}
		o.overlaps[f].add(f.Expr, r.slots[f.slots[0]].Type(), bounds)
	}
	o.estimate += min(max(estimate, 1), float64(wanted))
}

func (o *outlook) addRemarks(l *layout, report *Report) {
	if o.kept.byBloom > 0 {
		report.Set(bloomKey, fmt.Sprint(o.kept.byBloom))
	}
	if o.kept.rowsSkippedByPageIndex > 0 {
		report.Set(pageIndexKey, fmt.Sprint(o.kept.rowsSkippedByPageIndex))
	}
	if o.uncounted > 0 {
		report.Set("footers not read", fmt.Sprint(o.uncounted))
	}
	if o.problem != nil {
		report.Add("problem", o.problem.Error())
	}
	for _, f := range l.filters {
		if seen := o.overlaps[f]; seen != nil && f.Prune {
			if hint := seen.hint(l.slots[f.slots[0]].String(), o.all.rowGroups); hint != "" {
				report.Add("hint", hint)
			}
		}
	}
}
