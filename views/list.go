package views

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"prunefs/views/bind"
	"prunefs/views/output"
	"prunefs/views/route"
)

// List returns the Name and Dir of each entry that the directory at path shows.
// It scans rows only for by/COLUMN, and for the inner views of a dataset or a failed view.
func (t *Tree) List(ctx context.Context, path []string) ([]Entry, error) {
	return t.list(ctx, path, false)
}

// ListOrFail is List, except that a view that would list only its error file gives that error.
func (t *Tree) ListOrFail(ctx context.Context, path []string) ([]Entry, error) {
	return t.list(ctx, path, true)
}

func (t *Tree) list(ctx context.Context, path []string, strict bool) ([]Entry, error) {
	r, err := t.walkToDirectory(ctx, slices.Clone(path))
	if err != nil {
		return nil, t.failed(path, err)
	}
	var tables []string
	if node := r.Current().Node; r.IsReal() && (r.Open == nil || t.binder.CheckUnfinished(ctx, r) == nil) {
		tables, err = t.root.Load().Names(ctx, node, route.Fresh)
		if err != nil {
			return nil, t.failed(path, err)
		}
		if !node.IsTable() {
			return directories(tables), nil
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
		t.failures.record(r.Directory(), "", "", err)
		if strict {
			return nil, err
		}
		own = []Entry{{Name: route.ErrorFile}}
	}
	// A real entry wins over a word, which is then listed in the spelling that reaches it.
	for i, entry := range own {
		if slices.Contains(tables, entry.Name) {
			own[i].Name = "@" + entry.Name
		}
	}
	return append(directories(tables), own...), nil
}

// walkToDirectory also learns what kind of table the path ends in.
func (t *Tree) walkToDirectory(ctx context.Context, directory []string) (*route.Route, error) {
	r, err := t.root.Load().Walk(ctx, directory, route.Fresh)
	switch {
	case err != nil:
		return nil, err
	case r.Unreachable != nil:
		return nil, r.Unreachable
	case r.File != "":
		return nil, route.NotFound(fmt.Errorf("%s is not a directory", route.Join(directory)))
	}
	return r, r.Current().Node.Load(ctx, route.Fresh)
}

func directories(names []string) []Entry {
	list := make([]Entry, len(names))
	for i, name := range names {
		list[i] = Entry{Name: name, Dir: true}
	}
	return list
}

// listView lists a directory at or below a table. An error is for its error file.
func (t *Tree) listView(ctx context.Context, r *route.Route) (entries []Entry, err error) {
	v := r.Current()
	if r.Pending != "" || r.Open != nil && r.Dataset == nil {
		if err := t.binder.CheckUnfinished(ctx, r); err != nil {
			return nil, err
		}
		if r.Pending == "" && !v.ListsValues() {
			return directories(append(t.listedSteps(v), route.End)), nil
		}
		return directories(bind.Arguments(v.Node, r.Pending)), nil
	}
	// A table with no steps has no argument to get wrong, and find should not cost
	// a request for each table.
	if !r.IsReal() || !v.Node.Info().Remote {
		q, err := t.plan(ctx, r)
		if err != nil {
			return nil, err
		}
		if r.Dataset != nil {
			return t.listDataset(ctx, r, q)
		}
		if v.ListsValues() {
			names, err := q.Values(ctx)
			return directories(names), err
		}
		// An inner view shows its wrong shape only when it runs, which is not worth doing sooner.
		if _, failed := t.failures.standing(r.Path); failed && q.HasInnerViews() {
			if _, err := q.Rows(ctx); errors.Is(err, ErrArgument) {
				return nil, err
			}
		}
	}
	for _, file := range output.Of(v) {
		if file.Listed && (!t.browse || !file.Scans()) {
			entries = append(entries, Entry{Name: file.Name})
		}
	}
	if _, failed := t.failures.standing(r.Path); failed {
		entries = append(entries, Entry{Name: route.ErrorFile})
	}
	return append(entries, directories(t.listedSteps(v))...), nil
}

func (t *Tree) listedSteps(v *route.View) (words []string) {
	for _, step := range t.binder.Next(v) {
		if step.Listed {
			words = append(words, step.Word)
		}
	}
	return words
}

func (t *Tree) listDataset(ctx context.Context, r *route.Route, q *bind.Query) ([]Entry, error) {
	listed, err := t.datasets.Load().List(ctx, r, q)
	entries := make([]Entry, len(listed))
	for i, entry := range listed {
		entries[i] = Entry{Name: entry.Name, Dir: entry.Dir}
	}
	return entries, err
}
