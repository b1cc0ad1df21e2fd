package views

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"prunefs/scan/table"
	"prunefs/scan/text"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
)

// query is a view with a snapshot of each of its tables, and arguments that fit them.
// It never changes.
type query struct {
	view  *view
	table *table.Snapshot
	inner map[int]*query // by the position of their step

	// checked has the view's columns. It also has its rows, unless inner views are
	// yet to give their values.
	checked *relation
	version string // differs whenever the rows of this view may
	modTime time.Time
}

// plan resolves the view of a whole route.
func (t *Tree) plan(ctx context.Context, r *route) (*query, error) {
	if r.inner != nil {
		if err := t.checkUnfinished(ctx, r); err != nil {
			return nil, err
		}
		return nil, badArgument(errors.New("from/ is still open; close it with end/ before naming a file"))
	}
	q, err := t.resolve(ctx, r.view)
	if err == nil {
		err = checkEquals(r.directory(), q)
	}
	if err != nil {
		return nil, err
	}
	t.failures.planned(r.directory(), q.version)
	return q, nil
}

func (t *Tree) resolve(ctx context.Context, v *view) (*query, error) {
	r := resolver{tree: t, uses: map[string]int{}, taken: map[string]*table.Snapshot{}}
	r.count(v)
	return r.resolve(ctx, v)
}

// resolver takes the snapshots of one path, one for each table however often it is named.
type resolver struct {
	tree  *Tree
	uses  map[string]int
	taken map[string]*table.Snapshot
}

func (r *resolver) count(v *view) {
	r.uses[v.sourceKey()]++
	for _, s := range v.steps {
		if s.inner != nil {
			r.count(s.inner)
		}
	}
}

// source returns the step that chooses the table's files, or the zero step.
func (v *view) source() step {
	if len(v.steps) > 0 && choosesSource(v.steps[0].word) {
		return v.steps[0]
	}
	return step{}
}

func (v *view) sourceKey() string {
	place := v.table.info().ID
	return strings.Join([]string{place, v.source().word, v.source().argument}, "\x00")
}

func (r *resolver) resolve(ctx context.Context, v *view) (*query, error) {
	if err := v.table.load(ctx, v.table.Options.Options); err != nil {
		return nil, err
	}
	if err := v.checkPlacement(); err != nil {
		return nil, err
	}
	q := &query{view: v, inner: map[int]*query{}}
	for i, s := range v.steps {
		if s.inner != nil {
			inner, err := r.resolve(ctx, s.inner)
			if err != nil {
				return nil, err
			}
			q.inner[i] = inner
		}
	}
	var filter *table.PartitionFilter
	if r.uses[v.sourceKey()] == 1 {
		filter = pathFilter(v)
	}
	if err := r.take(ctx, q, filter); err != nil {
		return nil, err
	}
	var err error
	if q.checked, err = q.bind(nil); err != nil && filter != nil {
		// The column may be in a file that the filter ruled out.
		if err = r.take(ctx, q, nil); err == nil {
			q.checked, err = q.bind(nil)
		}
	}
	q.stamp()
	return q, err
}

func (q *query) stamp() {
	if q.table == nil {
		return
	}
	q.version, q.modTime = q.table.Identity, q.table.ModTime
	for i := range q.view.steps {
		if inner := q.inner[i]; inner != nil {
			q.version += "\x00" + inner.version
			q.modTime = slices.MaxFunc([]time.Time{q.modTime, inner.modTime}, time.Time.Compare)
		}
	}
}

// splitPatterns splits at the commas outside brackets and braces, then decodes.
func splitPatterns(argument string) []string {
	var patterns []string
	start, depth := 0, 0
	for i, c := range argument {
		switch {
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth = max(depth-1, 0)
		case c == ',' && depth == 0:
			patterns, start = append(patterns, grammar.Unescape(argument[start:i])), i+1
		}
	}
	return append(patterns, grammar.Unescape(argument[start:]))
}

// take gives a query its snapshot.
func (r *resolver) take(ctx context.Context, q *query, filter *table.PartitionFilter) error {
	key := q.view.sourceKey()
	if taken, ok := r.taken[key]; ok {
		q.table = taken
		return nil
	}
	if q.view.table.table == nil {
		return badArgument(errors.New("a view after from/ starts with the name of a table"))
	}
	request, err := requestOf(q.view.source())
	if err != nil {
		return badArgument(err)
	}
	request.Filter = filter
	q.table, err = q.view.table.table.Snapshot(ctx, request)
	if errors.Is(err, table.ErrRequest) {
		return badArgument(err)
	}
	if err == nil && filter == nil {
		r.taken[key] = q.table
	}
	return err
}

func requestOf(s step) (table.Request, error) {
	switch s.word {
	case wordFiles:
		return table.Request{Patterns: splitPatterns(s.argument)}, nil
	case wordVersion:
		version, err := wholeNumber(s)
		return table.Request{Selector: table.ByVersion(version)}, err
	case wordAsOf:
		at, err := text.Parse(vector.TimestampType(vector.Micros, true), grammar.Unescape(s.argument))
		if err != nil {
			return table.Request{}, fmt.Errorf("asof/ takes a time: %w", err)
		}
		return table.Request{Selector: table.ByTime(time.UnixMicro(at.Int))}, nil
	}
	return table.Request{}, nil
}
