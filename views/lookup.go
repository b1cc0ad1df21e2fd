package views

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"prunefs/scan"
	"prunefs/scan/encode"
	"prunefs/views/bind"
	"prunefs/views/dataset"
	"prunefs/views/output"
	"prunefs/views/route"
	"prunefs/views/spool"
)

// Lookup describes the entry at path, whose segments start at the root. It scans no
// rows, except to learn whether a file named error exists.
func (t *Tree) Lookup(ctx context.Context, path []string) (Entry, error) {
	path = slices.Clone(path) // the entry keeps it
	entry, err := t.lookup(ctx, path)
	if err != nil {
		return Entry{}, t.withSuggestion(ctx, t.root.Load(), err)
	}
	if len(path) > 0 {
		entry.Name = path[len(path)-1]
	}
	if entry.ModTime.IsZero() {
		entry.ModTime = t.opened
	}
	return entry, nil
}

func (t *Tree) lookup(ctx context.Context, path []string) (Entry, error) {
	if len(path) == 0 || t.isKnownStep(ctx, path) {
		return Entry{Dir: true}, nil
	}
	r, err := t.root.Load().Walk(ctx, path, route.Fresh)
	if err != nil {
		return Entry{}, t.failed(path, err)
	}
	name, inDataset := path[len(path)-1], len(r.Dataset) > 1
	switch {
	case r.File == route.ErrorFile || inDataset && name == route.ErrorFile:
		return t.errorFile(ctx, r.Directory(), r)
	case r.File == route.HelpFile || inDataset && name == route.HelpFile:
		return t.helpFile(ctx, path[:len(path)-1])
	case r.File != "":
		return t.outputFile(ctx, r)
	case inDataset:
		return t.inDataset(ctx, r)
	case r.IsReal():
		return Entry{Dir: true, ModTime: r.Current().Node.Info().ModTime}, nil
	case name == route.ErrorFile:
		// This is an argument, such as a column's name, unless its step is already wrong.
		if entry, err := t.errorFile(ctx, path[:len(path)-1], r); !errors.Is(err, ErrNotFound) {
			return entry, err
		}
	case route.Word(name) == route.HelpFile:
		// Likewise this, unless it would be a wrong one.
		if errors.Is(t.binder.CheckUnfinished(ctx, r), ErrArgument) {
			return t.helpFile(ctx, path[:len(path)-1])
		}
	}
	return Entry{Dir: true}, nil
}

// isKnownStep reports whether path is a step directory going by old listings, so
// that the steps of a path cost no request each. A real entry that those listings
// miss is a directory too, and a file below it is never decided here.
func (t *Tree) isKnownStep(ctx context.Context, path []string) bool {
	if output.IsFile(route.Word(path[len(path)-1])) {
		return false
	}
	r, err := t.root.Load().Walk(ctx, path, route.AnyAge)
	return err == nil && !r.IsReal() && r.File == "" && len(r.Dataset) <= 1
}

// failed keeps an error for the error file of a directory, unless it is only an unknown
// name, and returns it.
func (t *Tree) failed(directory []string, err error) error {
	if !errors.Is(err, ErrNotFound) {
		t.failures.record(directory, "", "", err)
	}
	return err
}

// plan resolves a route's view, and tells the error file of its directory how that went.
func (t *Tree) plan(ctx context.Context, r *route.Route) (*bind.Query, error) {
	q, err := t.binder.Plan(ctx, r)
	if err != nil {
		t.failures.record(r.Directory(), "", "", err)
		return nil, err
	}
	t.failures.planned(r.Directory(), q.Identity)
	return q, nil
}

func (t *Tree) outputFile(ctx context.Context, r *route.Route) (Entry, error) {
	kind, _ := output.Named(r.File)
	if kind.Needs != nil && r.Unreachable == nil {
		if err := t.binder.Lacks(r.View.Node, kind.Name, kind.Needs); err != nil {
			return Entry{}, route.NotFound(err)
		}
	}
	q, err := t.plan(ctx, r)
	switch {
	case err != nil:
		return Entry{}, err
	case r.View.ListsValues():
		return Entry{}, route.NotFound(fmt.Errorf("by/%s has no files, only a directory for each value", r.View.Last().Argument))
	case !kind.TakesOptions(r.View):
		t.failures.record(r.Directory(), route.Join(r.Path), q.Identity, bind.ErrOnlyCSV)
		return Entry{}, route.BadArgument(bind.ErrOnlyCSV)
	}
	root := t.root.Load()
	replan := func(ctx context.Context) (*bind.Query, error) {
		again, err := root.Walk(ctx, r.Path, route.Fresh)
		if err != nil {
			return nil, err
		}
		return t.binder.Plan(ctx, again)
	}
	file := t.newFile(r.Path, q.Identity, func(ctx context.Context, run *scan.Run) (encode.Segments, error) {
		return kind.Write(ctx, output.Request{Run: run, Query: q, Replan: replan})
	})
	file.Volatile, file.NeverEmpty = kind.Volatile, kind.NeverEmpty(q)
	file.Estimate = func() (int64, bool) { return kind.Estimate(q) }
	return t.reported(file, r, q), nil
}

func (t *Tree) inDataset(ctx context.Context, r *route.Route) (Entry, error) {
	if part, found := t.datasets.Load().Listed(r); found {
		return t.partEntry(r, part), nil
	}
	isPart, err := dataset.Classify(r)
	if err != nil {
		return Entry{}, err
	}
	q, err := t.plan(ctx, r)
	switch {
	case !isPart && errors.Is(err, ErrArgument):
		return Entry{Dir: true}, nil // to hold the error file
	case err != nil:
		return Entry{}, err
	case !isPart:
		return Entry{Dir: true}, dataset.FindFolder(ctx, r, q)
	}
	part, err := dataset.FindPart(ctx, r, q)
	if err != nil {
		t.failures.record(r.Directory(), route.Join(r.Path), q.Identity, err)
		return Entry{}, err
	}
	return t.partEntry(r, part), nil
}

// partEntry takes nil for a folder.
func (t *Tree) partEntry(r *route.Route, part *dataset.Part) Entry {
	if part == nil {
		return Entry{Dir: true}
	}
	file := t.newFile(r.Path, part.Identity(), part.Write)
	file.NeverEmpty, file.Estimate = true, part.Estimate
	return t.reported(file, r, part.Query())
}

// newFile describes the file at path, whose bytes depend only on the path and the identity.
func (t *Tree) newFile(path []string, identity string, write func(context.Context, *scan.Run) (encode.Segments, error)) *spool.Source {
	return &spool.Source{
		Key:  route.Join(path) + "\x00" + identity,
		Path: route.Join(path),
		Open: func(ctx context.Context) (spool.Content, error) {
			run := scan.NewRun(t.lake.Env)
			segments, err := write(ctx, run)
			if err != nil {
				run.Close()
				return spool.Content{}, err
			}
			return spool.Content{Segments: segments, Progress: run.Progress, Close: run.Close}, nil
		},
	}
}

// reported returns the entry of a file whose fate shows in the error file of its directory.
func (t *Tree) reported(file *spool.Source, r *route.Route, q *bind.Query) Entry {
	directory := r.Directory()
	file.Failed = func(err error) { t.failures.record(directory, file.Path, q.Identity, err) }
	file.Succeeded = func() { t.failures.succeeded(directory, file.Path) }
	return Entry{ModTime: q.ModTime, File: file}
}

// textFile returns the entry of a file whose content is already made.
func (t *Tree) textFile(directory []string, name, content string) Entry {
	file := t.newFile(append(slices.Clip(directory), name), content, func(context.Context, *scan.Run) (encode.Segments, error) {
		return output.Text(content), nil
	})
	file.NeverEmpty = true
	file.Estimate = func() (int64, bool) { return int64(len(content)), true }
	return Entry{File: file}
}
