package folder

import (
	"context"
	"slices"
	"sync"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

// managedTables recognises the tables of the formats that a mount knows.
type managedTables struct {
	formats []table.Format
	// known holds the table.Format of every folder ever seen to be a managed table, by its
	// location. While one is removed or written anew it has data files and no log, and must
	// not pass for a plain folder then.
	known sync.Map
}

// fileFormat returns the format in which a file of that name is a table, or nil.
func (m *managedTables) fileFormat(name string) table.Format {
	for _, format := range m.formats {
		if accepts := format.Traits().Marker.File; accepts != nil && accepts(name) {
			return format
		}
	}
	return nil
}

// markedBy returns the format that a subfolder's name alone gives away, or nil.
func (m *managedTables) markedBy(name string) table.Format {
	for _, format := range m.formats {
		if marker := format.Traits().Marker; marker.Folder == name && marker.File == nil {
			return format
		}
	}
	return nil
}

// detect returns a folder's format if it is a managed table, and otherwise its entries.
// It avoids listing a table's data files, which may be many.
func (m *managedTables) detect(ctx context.Context, folder Place) ([]store.Object, table.Format, error) {
	entries, format, err := m.listUntilMarker(ctx, folder)
	if format != nil || err != nil {
		return nil, format, err
	}
	for _, format := range m.formats {
		marker := format.Traits().Marker
		subfolder := store.Join(folder.Path, marker.Folder)
		if marker.File == nil || !slices.ContainsFunc(entries, func(o store.Object) bool { return o.Dir && o.Path == subfolder }) {
			continue
		}
		files, err := folder.Store.List(ctx, subfolder, "")
		if err != nil {
			return nil, nil, err
		}
		if slices.ContainsFunc(files, func(o store.Object) bool { return !o.Dir && marker.File(o.Name()) }) {
			return nil, format, nil
		}
	}
	return entries, nil, nil
}

// listUntilMarker lists a folder, but stops at a subfolder whose name gives a format away.
func (m *managedTables) listUntilMarker(ctx context.Context, folder Place) ([]store.Object, table.Format, error) {
	pager, paged := folder.Store.(store.Pager)
	if !paged {
		format, _ := m.probe(folder, func(subfolder string) (bool, error) {
			o, err := folder.Store.Stat(ctx, subfolder)
			return err == nil && o.Dir, nil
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
			if o.Dir && m.markedBy(o.Name()) != nil {
				return nil, m.markedBy(o.Name()), nil
			}
		}
		entries = append(entries, page...)
		if next == "" {
			return entries, nil, nil
		}
		if len(entries) > maxFiles {
			return nil, nil, tooManyFiles(folder)
		}
		if q.Token == "" {
			format, err := m.probe(folder, func(subfolder string) (bool, error) {
				files, _, err := pager.Page(ctx, store.Query{Folder: subfolder, Deep: true, Limit: 1})
				return len(files) > 0, err
			})
			if format != nil || err != nil {
				return nil, format, err
			}
		}
		q.Token = next
	}
}

// probe returns the first format that a subfolder's name alone gives away, if that exists.
func (m *managedTables) probe(folder Place, exists func(subfolder string) (bool, error)) (table.Format, error) {
	for _, format := range m.formats {
		if marker := format.Traits().Marker; marker.File == nil {
			found, err := exists(store.Join(folder.Path, marker.Folder))
			if err != nil {
				return nil, err
			}
			if found {
				return format, nil
			}
		}
	}
	return nil, nil
}
