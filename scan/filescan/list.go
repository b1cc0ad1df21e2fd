package filescan

import (
	"context"

	"prunefs/scan/expr"
	"prunefs/scan/table"
)

// listedLayout returns the layout of a scan whose snapshot has its Files. A table that
// lists them only now is told the filters, so that it can leave manifests unread.
func (s *tableScan) listedLayout(ctx context.Context) (_ *layout, err error) {
	l := s.layout()
	l.snapshot, err = l.snapshot.WithFiles(ctx, l.fileFilter())
	return l, err
}

// fileFilter returns nil if no filter can skip files by a column of the table.
func (l *layout) fileFilter() *table.FileFilter {
	var columns []*expr.Column
	positions := map[int]int{} // in columns, by slot
	for _, f := range l.filters {
		for _, slot := range f.slots {
			if _, seen := positions[slot]; f.Prune && !seen && !l.isFilename(slot) && !l.isRowNumber(slot) {
				positions[slot] = len(columns)
				columns = append(columns, l.slots[slot])
			}
		}
	}
	if columns == nil {
		return nil
	}
	mayMatch := func(bounds []expr.Bounds) bool {
		_, possible := prune(l.filters, func(slot int) expr.Bounds {
			if position, ok := positions[slot]; ok {
				return bounds[position]
			}
			return expr.Bounds{}
		})
		return possible
	}
	return &table.FileFilter{Columns: columns, MayMatch: mayMatch}
}
