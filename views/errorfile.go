package views

import (
	"context"
	"errors"
	"fmt"

	"prunefs/views/route"
)

// errorFile returns the error file of a directory, if anything is wrong there. The route is
// that of the file.
func (t *Tree) errorFile(ctx context.Context, directory []string, file *route.Route) (Entry, error) {
	// A source that has just failed to answer is not waited for again.
	err := file.Unreachable
	if err == nil {
		r, walkErr := t.walkToDirectory(ctx, directory)
		if errors.Is(walkErr, ErrNotFound) {
			return Entry{}, walkErr
		}
		err = walkErr
		if err == nil {
			err = t.diagnose(ctx, r)
		}
	}
	if ctx.Err() != nil {
		return Entry{}, ctx.Err()
	}
	if err != nil {
		t.failures.record(directory, "", "", err)
	}
	message, failed := t.failures.standing(directory)
	if !failed {
		return Entry{}, route.NotFound(fmt.Errorf("nothing is wrong in %s, so it has no error file", route.Join(directory)))
	}
	return t.textFile(directory, route.ErrorFile, message+"\n"), nil
}

// diagnose returns what can be found wrong with a directory short of running its view.
func (t *Tree) diagnose(ctx context.Context, r *route.Route) error {
	if r.Pending != "" {
		t.failures.succeeded(r.Path, "")
		return t.binder.CheckUnfinished(ctx, r)
	}
	if node := r.View.Node; node.Table == nil && r.Open == nil {
		t.failures.succeeded(r.Path, "")
		_, err := t.root.Load().Names(ctx, node, route.Fresh)
		return err
	}
	q, err := t.plan(ctx, r)
	switch {
	case err != nil:
	case r.Dataset != nil:
		err = t.datasets.Load().Check(ctx, r, q)
	case r.View.ListsValues():
		_, err = q.Values(ctx)
	default:
		_, err = q.Rows(ctx)
	}
	return err
}
