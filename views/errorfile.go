package views

import (
	"context"
	"fmt"
	"slices"

	"prunefs/scan"
	"prunefs/scan/encode"
)

// lookupError returns the error file of a directory, if anything is wrong there.
func (t *Tree) lookupError(ctx context.Context, directory []string) (Entry, error) {
	r, err := t.routeTo(ctx, directory)
	if err != nil {
		return Entry{}, t.walkFailed(directory, err)
	}
	err = t.diagnose(ctx, r)
	if ctx.Err() != nil {
		return Entry{}, ctx.Err()
	}
	if err != nil {
		t.failures.record(r.directory(), "", "", err)
	}
	message, failed := t.failures.standing(r.directory())
	if !failed {
		return Entry{}, notFound(fmt.Errorf("nothing is wrong in %s, so it has no error file", pathOf(directory)))
	}
	file := t.newFile(append(slices.Clip(directory), errorFile), message, func(context.Context, *scan.Run) (encode.Segments, error) {
		return textSegments(message + "\n"), nil
	})
	file.NeverEmpty = true
	file.Estimate = func() (int64, bool) { return int64(len(message)) + 1, true }
	return Entry{File: file}, nil
}

// diagnose returns what can be found wrong with a directory short of running its view.
func (t *Tree) diagnose(ctx context.Context, r *route) error {
	if r.pending != "" {
		t.failures.succeeded(r.path, "")
		return t.checkUnfinished(ctx, r)
	}
	q, err := t.plan(ctx, r)
	switch {
	case err != nil:
	case r.dataset != nil:
		_, err = t.currentDataset(ctx, r, q)
	case r.view.last().word == wordBy:
		_, err = t.distinctValues(ctx, q)
	default:
		_, err = t.runnable(ctx, q)
	}
	return err
}
