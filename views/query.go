package views

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"prunefs/delta"
	"prunefs/scan"
	"prunefs/scan/folder"
	"prunefs/scan/text"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
)

// snapshot is a table at one moment.
type snapshot struct {
	table *scan.Table
	delta *delta.Snapshot // nil unless it is a Delta table
}

// query is a view with a snapshot of each of its tables, and arguments that fit them.
// It never changes.
type query struct {
	view *view
	snapshot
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
	r := resolver{tree: t, uses: map[string]int{}, taken: map[string]snapshot{}}
	r.count(v)
	return r.resolve(ctx, v)
}

// resolver takes the snapshots of one path, one for each table however often it is named.
type resolver struct {
	tree  *Tree
	uses  map[string]int
	taken map[string]snapshot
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
	place := v.table.title()
	if v.table.kind != kindList && v.table.kind != kindNothing {
		place = fmt.Sprint(len(v.table.at.Root), v.table.at.URL())
	}
	return strings.Join([]string{place, v.source().word, v.source().argument}, "\x00")
}

func (r *resolver) resolve(ctx context.Context, v *view) (*query, error) {
	if err := v.table.classify(ctx, v.table.catalog); err != nil {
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
	var filter *folder.Filter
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

// take gives a query its snapshot.
func (r *resolver) take(ctx context.Context, q *query, filter *folder.Filter) (err error) {
	key := q.view.sourceKey()
	if taken, ok := r.taken[key]; ok {
		q.snapshot = taken
		return nil
	}
	switch q.view.table.kind {
	case kindNothing:
		err = badArgument(errors.New("a view after from/ starts with the name of a table"))
	case kindDelta:
		if q.delta, err = r.tree.deltaSnapshot(ctx, q.view); err == nil {
			q.table = q.delta.Table
		}
		if table := q.view.table; err == nil || errors.Is(err, delta.ErrNotTable) {
			table.catalog.Vouch(table.at, err == nil)
		}
	default:
		q.table, err = folderTable(ctx, q.view, filter)
	}
	if errors.Is(err, delta.ErrNoVersion) || errors.Is(err, folder.ErrPattern) || errors.Is(err, folder.ErrNoFiles) {
		return badArgument(err)
	}
	if err == nil && filter == nil {
		r.taken[key] = q.snapshot
	}
	return err
}

func folderTable(ctx context.Context, v *view, filter *folder.Filter) (table *scan.Table, err error) {
	p, source := v.table, v.table.list
	if files := v.source(); files.word == wordFiles {
		if source, err = p.catalog.Match(p.at, splitPatterns(files.argument)); err != nil {
			return nil, err
		}
	} else if source == nil {
		source = p.catalog.Source(p.at)
	}
	return source.Table(ctx, p.title(), filter)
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

func deltaSource(p *place) delta.Source {
	source := delta.Source{Name: p.title(), Folder: p.at.Object, Refresh: p.Refresh, Pin: p.Pin}
	if inside := strings.TrimPrefix(p.at.Path[len(p.at.Root):], "/"); inside != "" {
		source.Prefix = inside + "/"
	}
	return source
}

func (t *Tree) deltaSnapshot(ctx context.Context, v *view) (*delta.Snapshot, error) {
	source := deltaSource(v.table)
	switch s := v.source(); s.word {
	case wordVersion:
		version, err := wholeNumber(s)
		if err != nil {
			return nil, badArgument(err)
		}
		return t.delta.Version(ctx, source, version)
	case wordAsOf:
		at, err := text.Parse(vector.TimestampType(vector.Micros, true), grammar.Unescape(s.argument))
		if err != nil {
			return nil, badArgument(fmt.Errorf("asof/ takes a time: %w", err))
		}
		return t.delta.AsOf(ctx, source, time.UnixMicro(at.Int))
	}
	return t.delta.Latest(ctx, source)
}
