package folder

import (
	"context"
	"slices"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

// detect returns a folder's format if it is a managed table that can be read, and otherwise
// its entries. It avoids listing a table's data files, which may be many.
func (m *managedTables) detect(ctx context.Context, folder location) ([]store.Object, table.Format, error) {
	entries, format, err := m.listUntilMarker(ctx, folder)
	if format != nil || err != nil {
		return nil, format, err
	}
	for _, format := range m.formats {
		isMarker := func(o store.Object) bool { return o.Dir && o.Name() == format.Folder }
		if format.File == nil || format.Folder == "" || !slices.ContainsFunc(entries, isMarker) {
			continue
		}
		if marked, err := format.marks(ctx, folder); marked || err != nil {
			return nil, format.reader, err
		}
	}
	return entries, nil, nil
}

// listUntilMarker lists a folder, but stops at a subfolder whose name gives a format away.
func (m *managedTables) listUntilMarker(ctx context.Context, folder location) ([]store.Object, table.Format, error) {
	pager, paged := folder.Store.(store.Pager)
	if !paged {
		format, _ := m.probe(func(format *managedFormat) (bool, error) {
			marked, _ := format.marks(ctx, folder) // the listing reports what is wrong with the folder
			return marked, nil
		})
		if format != nil {
			return nil, format, nil
		}
		entries, err := folder.Store.List(ctx, folder.Path, "")
		return entries, nil, err
	}
	var entries []store.Object
	for q := (store.Query{Folder: folder.Path}); ; {
		page, next, err := pager.Page(ctx, q)
		if err != nil {
			return nil, nil, err
		}
		for _, o := range page {
			if format, _ := m.revealedBy(o); o.Dir && format != nil && format.reader != nil {
				return nil, format.reader, nil
			}
		}
		entries = append(entries, page...)
		if next == "" {
			return entries, nil, nil
		}
		if len(entries) > maxFiles {
			return nil, nil, tooManyFiles(folder)
		}
		if q.Token == "" { // the marker may be many pages away
			format, err := m.probe(func(format *managedFormat) (bool, error) {
				files, _, err := pager.Page(ctx, store.Query{Folder: store.Join(folder.Path, format.Folder), Deep: true, Limit: 1})
				return len(files) > 0, err
			})
			if format != nil || err != nil {
				return nil, format, err
			}
		}
		q.Token = next
	}
}

// probe returns the first readable format whose marker is a subfolder alone, and exists.
func (m *managedTables) probe(exists func(*managedFormat) (bool, error)) (table.Format, error) {
	for i := range m.formats {
		if format := &m.formats[i]; format.File == nil && format.reader != nil {
			if found, err := exists(format); found || err != nil {
				return format.reader, err
			}
		}
	}
	return nil, nil
}
