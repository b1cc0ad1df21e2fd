package views

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// List returns the Name and Dir of each entry that the directory at path shows.
// It scans rows only for by/COLUMN, and for the dynamic filters of a dataset or a failed view.
func (t *Tree) List(ctx context.Context, path []string) ([]Entry, error) {
	r, err := t.routeTo(ctx, slices.Clone(path))
	if err != nil {
		return nil, t.walkFailed(path, err)
	}
	var tables []string
	if table := r.current().table; r.real() && (r.inner == nil || t.checkUnfinished(ctx, r) == nil) {
		if tables, err = t.realNames(ctx, table, table.Options.Options); err != nil {
			return nil, t.walkFailed(path, err)
		}
		if !table.isTable() {
			return entries(tables, true), nil
		}
	}
	own, err := t.listView(ctx, r)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	if errors.Is(err, ErrNotFound) {
		return nil, err
	}
	if err != nil {
		t.failures.record(r.directory(), "", "", err)
		own = []Entry{{Name: errorFile}}
	}
	// A real entry wins over a word, which is then listed in the spelling that reaches it.
	for i, entry := range own {
		if slices.Contains(tables, entry.Name) {
			own[i].Name = "@" + entry.Name
		}
	}
	return append(entries(tables, true), own...), nil
}

// routeTo walks to a directory, and learns what kind of table the path ends in.
func (t *Tree) routeTo(ctx context.Context, directory []string) (*route, error) {
	r, err := t.walk(ctx, directory, t.findFresh)
	if err != nil {
		return nil, err
	}
	if r.output != "" {
		return nil, notFound(fmt.Errorf("%s is not a directory", pathOf(directory)))
	}
	table := r.current().table
	return r, table.load(ctx, table.Options.Options)
}

func entries(names []string, dir bool) []Entry {
	list := make([]Entry, len(names))
	for i, name := range names {
		list[i] = Entry{Name: name, Dir: dir}
	}
	return list
}

// listView lists a directory at or below a table. An error is for its error file.
func (t *Tree) listView(ctx context.Context, r *route) ([]Entry, error) {
	v := r.current()
	if r.pending != "" || r.inner != nil && r.dataset == nil {
		if err := t.checkUnfinished(ctx, r); err != nil {
			return nil, err
		}
		switch {
		case r.pending == "" && v.last().word != wordBy:
			return entries(append(v.nextWords(), wordEnd), true), nil
		case r.pending == wordMeta:
			return entries(metaNames(v.table), true), nil
		}
		return nil, nil
	}
	// A table with no steps has no argument to get wrong, and find should not cost
	// a request for each table.
	if !r.real() || !v.table.info().Remote {
		q, err := t.plan(ctx, r)
		if err != nil {
			return nil, err
		}
		if r.dataset != nil {
			return t.listDataset(ctx, r, q)
		}
		if v.last().word == wordBy {
			names, err := t.distinctValues(ctx, q)
			return entries(names, true), err
		}
		// An inner view shows its wrong shape only when it runs, which is not worth doing sooner.
		if _, failed := t.failures.standing(r.path); failed && len(q.inner) > 0 {
			if _, err := t.runnable(ctx, q); errors.Is(err, ErrArgument) {
				return nil, err
			}
		}
	}
	files := slices.Clone(listedOutputs)
	if t.browse {
		files = slices.DeleteFunc(files, func(name string) bool { return name != schemaFile })
	}
	if v.table.traits().Versions {
		files = append(files, snapshotFile)
	}
	if _, failed := t.failures.standing(r.path); failed {
		files = append(files, errorFile)
	}
	return append(entries(files, false), entries(v.nextWords(), true)...), nil
}

// checkUnfinished returns the first bad argument of a path that ends in the middle of
// a step. A source that fails is left for the views below to report.
func (t *Tree) checkUnfinished(ctx context.Context, r *route) error {
	for v := r.view; ; v = v.last().inner {
		if err := v.checkPlacement(); err != nil {
			return err
		}
		finished := *v
		if v != r.current() {
			finished.steps = v.steps[:len(v.steps)-1]
		}
		if len(finished.steps) > 0 {
			if _, err := t.resolve(ctx, &finished); errors.Is(err, ErrArgument) {
				return err
			}
		}
		if v != r.current() {
			// Of the step that waits for the inner view, all else can be checked already.
			open := view{table: v.table, steps: slices.Clone(v.steps)}
			open.steps[len(open.steps)-1].inner = nil
			if _, err := t.resolve(ctx, &open); errors.Is(err, ErrArgument) && !errors.Is(err, errNoValue) {
				return err
			}
		}
		if v == r.current() {
			if err := v.misplaced(r.pending); err != nil {
				return badArgument(err)
			}
			return nil
		}
	}
}
