package bind

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"prunefs/scan/table"
	"prunefs/views/route"
)

// Query is a view with a snapshot of each of its tables, and arguments that fit them.
// It never changes.
type Query struct {
	View     *route.View
	Snapshot *table.Snapshot
	// Checked has the view's columns. Its rows may be wrong, since it has not run the inner
	// views of dynamic filters: see Rows.
	Checked *Relation
	// Identity is equal for two queries only if they give the same bytes in every output.
	Identity string
	// ModTime is that of the newest snapshot.
	ModTime time.Time

	binder *Binder
	inner  map[*route.View]*Query
}

// Plan resolves the view of a whole route.
func (b *Binder) Plan(ctx context.Context, r *route.Route) (*Query, error) {
	if r.Unreachable != nil {
		return nil, r.Unreachable
	}
	if r.Open != nil {
		if err := b.CheckUnfinished(ctx, r); err != nil {
			return nil, err
		}
		return nil, route.BadArgument(errors.New("from/ is still open; close it with end/ before naming a file"))
	}
	q, err := b.Resolve(ctx, r.View)
	if err != nil {
		return nil, err
	}
	return q, checkEquals(r.Directory(), q)
}

// CheckUnfinished returns the first bad argument of a path that ends in the middle of
// a step. A source that fails is left for the views below to report.
func (b *Binder) CheckUnfinished(ctx context.Context, r *route.Route) error {
	for v := r.View; ; v = v.Last().Inner {
		if err := b.checkPlacement(v); err != nil {
			return err
		}
		// Of a step that waits for an inner view, all else can be checked already.
		finished := &route.View{Node: v.Node, Steps: slices.Clone(v.Steps)}
		if v != r.Current() {
			finished.Steps[len(v.Steps)-1].Inner = nil
		}
		if len(finished.Steps) > 0 {
			_, err := b.Resolve(ctx, finished)
			awaited := errors.Is(err, errIncomplete) && (v != r.Current() || r.Pending != "" && v.Last().Word == wordPer)
			if errors.Is(err, route.ErrArgument) && !awaited {
				return err
			}
		}
		if v == r.Current() {
			return b.Misplaced(v, r.Pending)
		}
	}
}

// Resolve takes the snapshots of a view, one for each table however often it is named,
// and checks its steps against them.
func (b *Binder) Resolve(ctx context.Context, v *route.View) (*Query, error) {
	r := resolver{Binder: b, uses: map[string]int{}, taken: map[string]*table.Snapshot{}}
	r.count(v)
	return r.resolve(ctx, v)
}

type resolver struct {
	*Binder
	uses  map[string]int // by sourceKey
	taken map[string]*table.Snapshot
}

func (r *resolver) count(v *route.View) {
	r.uses[r.sourceKey(v)]++
	for _, s := range v.Steps {
		if s.Inner != nil {
			r.count(s.Inner)
		}
	}
}

// sourceStep returns the step that chooses the table's files, or the zero step.
func (b *Binder) sourceStep(v *route.View) route.Step {
	if len(v.Steps) > 0 && b.byWord[v.Steps[0].Word].request != nil {
		return v.Steps[0]
	}
	return route.Step{}
}

// sourceKey is equal for views that start from the same files.
func (b *Binder) sourceKey(v *route.View) string {
	s := b.sourceStep(v)
	return fmt.Sprintf("%q %q %q", v.Node.Info().ID, s.Word, s.Argument)
}

func (r *resolver) resolve(ctx context.Context, v *route.View) (*Query, error) {
	if err := v.Node.Load(ctx, route.Fresh); err != nil {
		return nil, err
	}
	if err := r.checkPlacement(v); err != nil {
		return nil, err
	}
	q := &Query{View: v, binder: r.Binder, inner: map[*route.View]*Query{}}
	for _, s := range v.Steps {
		if s.Inner == nil {
			continue
		}
		if HasCSVOptions(s.Inner) {
			return nil, route.BadArgument(ErrOnlyCSV)
		}
		inner, err := r.resolve(ctx, s.Inner)
		if err != nil {
			return nil, err
		}
		q.inner[s.Inner] = inner
	}
	// A snapshot that other views share must have all its files.
	if r.uses[r.sourceKey(v)] == 1 {
		for _, guess := range partitionGuesses(q) {
			if err := r.take(ctx, q, guess.filter()); err != nil {
				return nil, err
			}
			// A column that fails to bind may be in a file that the guess ruled out.
			if q.check() == nil && guess.holds() {
				return q, nil
			}
		}
	}
	if err := r.take(ctx, q, nil); err != nil {
		return nil, err
	}
	return q, q.check()
}

// check binds the query to its snapshot.
func (q *Query) check() (err error) {
	q.identify()
	q.Checked, err = q.bind(nil)
	return err
}

// take gives a query its snapshot.
func (r *resolver) take(ctx context.Context, q *Query, filter *table.PartitionFilter) (err error) {
	key, node := r.sourceKey(q.View), q.View.Node
	if taken, ok := r.taken[key]; ok {
		q.Snapshot = taken
		return nil
	}
	if node.Table == nil {
		return route.BadArgument(errors.New("a view after from/ starts with the name of a table"))
	}
	var request table.Request
	if s := r.sourceStep(q.View); s.Word != "" {
		request, err = r.byWord[s.Word].request(s)
		if err != nil {
			return route.BadArgument(err)
		}
	}
	request.Filter = filter
	q.Snapshot, err = node.Table.Snapshot(ctx, request)
	if errors.Is(err, table.ErrRequest) {
		return route.BadArgument(err)
	}
	if err == nil && filter == nil {
		r.taken[key] = q.Snapshot
	}
	return err
}

// HasInnerViews reports whether any step takes rows from another view.
func (q *Query) HasInnerViews() bool { return len(q.inner) > 0 }

// WithFiles returns the query over a snapshot that has listed all its files, as some
// formats otherwise put off until a scan tells them its filters.
func (q *Query) WithFiles(ctx context.Context) (*Query, error) {
	snapshot, err := q.Snapshot.WithFiles(ctx, nil)
	if err != nil || snapshot == q.Snapshot {
		return q, err
	}
	listed := q.WithSnapshot(snapshot)
	listed.Checked, err = listed.bind(nil)
	return listed, err
}

// WithSnapshot returns the query over part of its own table. Only its Rows may be used.
func (q *Query) WithSnapshot(snapshot *table.Snapshot) *Query {
	narrowed := *q
	narrowed.Snapshot, narrowed.Checked = snapshot, nil
	return &narrowed
}

// SourceBytes returns the size of all the files behind a query, and whether any is remote.
func (q *Query) SourceBytes() (bytes int64, remote bool) {
	bytes, remote = q.Snapshot.Size()
	for _, inner := range q.inner {
		innerBytes, innerRemote := inner.SourceBytes()
		bytes, remote = bytes+innerBytes, remote || innerRemote
	}
	return bytes, remote
}
