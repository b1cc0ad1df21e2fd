package filescan

import (
	"context"
	"slices"

	"prunefs/scan/expr"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
	"prunefs/scan/vector"
)

// refine narrows r.wanted by what lies outside the footer: the page index, bloom
// filters and, if allowed, dictionaries. It only ever removes rows that cannot pass,
// and the open filters still run on the rest.
func (r *splitReader) refine(ctx context.Context, slots []int, dictionaries bool) error {
	filters := slices.DeleteFunc(slices.Clone(r.open), func(f *filter) bool { return !f.Prune })
	if len(filters) == 0 {
		return nil
	}
	if r.file.Object.Store.Remote() {
		// Each kind of proof costs a round trip.
		if r.storedBytes(slots) < worthARoundTrip {
			return nil
		}
		if err := r.fetch(ctx, r.indexRanges(slots, filters)); err != nil {
			return err
		}
	}
	possible, err := r.pruneByContents(filters, false)
	if !possible {
		r.wanted, r.counts.ByBloom = nil, r.rowGroupShare()
	}
	if err != nil || !possible {
		return err
	}
	if err := r.prunePages(filters); err != nil || len(r.wanted) == 0 || !dictionaries {
		return err
	}
	possible, err = r.pruneByContents(filters, true)
	if !possible {
		r.wanted, r.counts.ByDictionary = nil, r.rowGroupShare()
	}
	return err
}

// rowGroupShare counts a row group once, with its first slice.
func (p *split) rowGroupShare() int64 {
	if p.rows.From == 0 {
		return 1
	}
	return 0
}

func (r *splitReader) indexRanges(slots []int, filters []*filter) []store.Range {
	var ranges []store.Range
	for _, slot := range slots {
		filtered := slices.ContainsFunc(filters, func(f *filter) bool { return slices.Contains(f.slots, slot) })
		ranges = append(ranges, r.reader.IndexRanges(r.columns[slot], filtered)...)
	}
	return ranges
}

// pruneByContents adds bloom filters to the footer's bounds, and then dictionaries.
// Both are read only if a filter needs them.
func (r *splitReader) pruneByContents(filters []*filter, dictionaries bool) (possible bool, failure error) {
	if r.blooms == nil {
		r.blooms = map[int]*parquet.BloomFilter{}
	}
	_, possible = prune(filters, func(slot int) expr.Bounds {
		bounds, column := r.rowGroupBounds(r.rowGroup, slot), r.columns[slot]
		if column == nil || failure != nil {
			return bounds
		}
		if dictionaries {
			bounds.Values, failure = r.readers[slot].Dictionary()
		}
		if r.reader.HasBloomFilter(column) {
			bounds.Lacks = func(value vector.Value) bool {
				if r.blooms[slot] == nil && failure == nil {
					r.blooms[slot], failure = r.reader.BloomFilter(column)
				}
				return failure == nil && r.blooms[slot].Lacks(value)
			}
		}
		return bounds
	})
	return possible, failure
}

// prunePages cuts the rows wherever a page of any filter column ends, so that each
// run lies in one page of each, and prunes the runs as if they were row groups.
func (r *splitReader) prunePages(filters []*filter) error {
	pages := map[int][]parquet.PageBounds{}
	cuts := []int64{r.rows.To}
	for _, f := range filters {
		for _, slot := range f.slots {
			if _, known := pages[slot]; known || r.columns[slot] == nil {
				continue
			}
			var err error
			pages[slot], err = r.reader.PageBounds(r.columns[slot])
			if err != nil {
				return err
			}
			for _, page := range pages[slot] {
				if page.Rows.To > r.rows.From && page.Rows.To < r.rows.To {
					cuts = append(cuts, page.Rows.To)
				}
			}
		}
	}
	slices.Sort(cuts)
	r.wanted = nil
	from := r.rows.From
	for _, to := range slices.Compact(cuts) {
		_, possible := prune(filters, func(slot int) expr.Bounds {
			for len(pages[slot]) > 0 && pages[slot][0].Rows.To <= from {
				pages[slot] = pages[slot][1:]
			}
			if len(pages[slot]) == 0 {
				return r.rowGroupBounds(r.rowGroup, slot)
			}
			return pages[slot][0].Bounds
		})
		switch last := len(r.wanted) - 1; {
		case !possible:
			r.counts.RowsSkippedByPageIndex += to - from
		case last >= 0 && r.wanted[last].To == from:
			r.wanted[last].To = to
		default:
			r.wanted = append(r.wanted, parquet.RowRange{From: from, To: to})
		}
		from = to
	}
	return nil
}
