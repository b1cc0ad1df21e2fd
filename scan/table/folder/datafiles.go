package folder

import (
	"context"
	"errors"
	"slices"
	"strings"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

// A catalog such as Glue knows a table's columns and folders itself, and needs from this
// package only its rules for which files are data.

// DataFiles lists the live data files in and below a folder, in row order, and fails if any
// belongs to a managed table. It reads no footer and caches no listing. A folder that is
// missing has no files, and a file with Err set must fail the scans that need it.
func DataFiles(ctx context.Context, lake *table.Lake, dir store.Object) ([]store.Object, error) {
	dir.Dir = true
	w := walk{member: member{location: location{Object: dir, root: dir.Path}}, lister: &lister{env: lake.Env, managed: newManagedTables(lake.Formats)}}
	if err := w.run(ctx); err != nil && (dir.Store.Remote() || !errors.Is(err, store.ErrNotFound)) {
		return nil, err
	}
	slices.SortFunc(w.files, func(a, b store.Object) int { return table.CompareNames(a.Path, b.Path) })
	return w.files, nil
}

// CheckUnmanaged fails if a folder is a partition of a managed table, whose log DataFiles
// would not see.
func CheckUnmanaged(ctx context.Context, lake *table.Lake, dir store.Object) error {
	return newManagedTables(lake.Formats).checkSource(ctx, location{Object: dir})
}

// HasHiddenPart reports whether DataFiles would stay out of the folder at a relative path.
func HasHiddenPart(path string) bool { return slices.ContainsFunc(strings.Split(path, "/"), hidden) }
