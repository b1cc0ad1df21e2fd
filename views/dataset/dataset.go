// Package dataset shows a view as a folder of Parquet files: parts/, or hive/ with its
// key=value folders. Each part is the same view of a table cut down to one file, so
// it is opened from its name alone, whatever the other parts are.
package dataset

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"prunefs/scan"
	"prunefs/scan/filescan"
	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
	"prunefs/views/bind"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

// walkTime is how long a walk down hive/ stays on the version that it began with.
const walkTime = time.Minute

// Entry is a name in a folder of a dataset.
type Entry struct {
	Name string
	Dir  bool
}

// Datasets answers for the datasets of one mount. It may be used in parallel.
type Datasets struct {
	env    *scan.Env
	recent recentListings
}

// New returns Datasets that have listed nothing yet.
func New(env *scan.Env) *Datasets { return &Datasets{env: env} }

// inside returns the path that a route leads to within its dataset.
func inside(r *route.Route) string {
	return urlEscapes().ReplaceAllStringFunc(strings.Join(r.Dataset[1:], "/"), grammar.Unescape)
}

// urlEscapes are those that a URL needs and that escapeHive never writes.
var urlEscapes = lazyregexp.New(`(?i)%(?:20|60|[89A-F][0-9A-F])`)

func noFolder(r *route.Route) error {
	return route.NotFound(fmt.Errorf("%s has no folder %s", route.Join(r.Directory()), inside(r)))
}

// List returns the entries of the folder that a route leads to.
func (d *Datasets) List(ctx context.Context, r *route.Route, q *bind.Query) (_ []Entry, err error) {
	folder := inside(r)
	l := d.recent.find(r.Directory(), func(l *listing) bool {
		walking := folder != "" && time.Since(l.walked) < walkTime && !l.visited[folder] && l.folders[folder] != nil
		if walking {
			l.visited[folder] = true
		}
		return walking
	})
	if l == nil {
		l, err = d.current(ctx, r, q)
		if err != nil {
			return nil, err
		}
		d.recent.keep(l, folder == "")
	}
	if l.folders[folder] == nil {
		return nil, noFolder(r)
	}
	return slices.Clone(l.folders[folder]), nil
}

// Check returns what would keep a dataset from being listed.
func (d *Datasets) Check(ctx context.Context, r *route.Route, q *bind.Query) error {
	_, err := d.current(ctx, r, q)
	return err
}

// current lists the parts that survive pruning.
func (d *Datasets) current(ctx context.Context, r *route.Route, q *bind.Query) (*listing, error) {
	if l := d.recent.find(r.Directory(), func(l *listing) bool { return l.query.Identity == q.Identity }); l != nil {
		return l, nil
	}
	names, err := newNaming(ctx, r, q)
	if err != nil {
		return nil, err
	}
	rows, err := names.query.Rows(ctx)
	if err != nil {
		return nil, err
	}
	l := &listing{naming: names, parts: map[string]span{}, folders: map[string][]Entry{}}
	if !rows.MixesFiles {
		run := scan.NewRun(d.env)
		defer run.Close()
		for part, err := range rows.Plan.Project(nil).Parts(ctx, run, scan.Summaries) {
			if err == nil {
				err = d.addParts(ctx, l, filescan.OriginOf(part))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	if len(l.parts) == 0 {
		l.add(span{file: wholeView})
	}
	return l, nil
}

// addParts adds the part that holds a row group, or all the parts of a whole file.
func (d *Datasets) addParts(ctx context.Context, l *listing, origin *filescan.Origin) error {
	if err := l.checkFolders(origin.File); err != nil {
		return err
	}
	starts, err := partStarts(ctx, d.env, origin.File)
	if err != nil {
		return err
	}
	if origin.Footer != nil {
		starts = []int{startOf(starts, origin.RowGroup)}
	}
	for _, start := range starts {
		l.add(span{origin.FileIndex, start})
	}
	return nil
}

// Listed looks for what a route leads to in the recent listings, of whatever version.
// The part is nil for a folder.
func (d *Datasets) Listed(r *route.Route) (part *Part, found bool) {
	name := inside(r)
	l := d.recent.find(r.Directory(), func(l *listing) bool {
		_, isPart := l.parts[name]
		return isPart || l.folders[name] != nil
	})
	if l == nil {
		return nil, false
	}
	if s, isPart := l.parts[name]; isPart {
		return &Part{l.naming, s}, true
	}
	return nil, true
}

// Classify says by its last name whether a route leads to a part or to a folder, and fails
// if it can be neither.
func Classify(r *route.Route) (isPart bool, err error) {
	name := r.Dataset[len(r.Dataset)-1]
	_, _, isPart = parsePartName(name)
	if isFolder := r.Dataset[0] == route.Hive && strings.Contains(name, "="); !isPart && !isFolder {
		return false, route.NotFound(fmt.Errorf("%s has no part %q", route.Join(r.Directory()), name))
	}
	return isPart, nil
}

// FindFolder fails unless the current version has the folder that a route leads to.
func FindFolder(ctx context.Context, r *route.Route, q *bind.Query) error {
	names, err := newNaming(ctx, r, q)
	if err != nil {
		return err
	}
	// Going by the table's files spares a worker, which opens a few parts, the listing.
	files, prefix := names.query.Snapshot.Files, inside(r)+"/"
	for i := range files.Len() {
		if strings.HasPrefix(names.folderOf(files.File(i)), prefix) {
			return nil
		}
	}
	return noFolder(r)
}

// FindPart looks for a part where its name says, and then among all the files, since
// a commit may have moved it without changing it.
func FindPart(ctx context.Context, r *route.Route, q *bind.Query) (*Part, error) {
	names, err := newNaming(ctx, r, q)
	if err != nil {
		return nil, err
	}
	if whole := (span{file: wholeView}); names.pathOf(whole) == inside(r) {
		return &Part{names, whole}, nil
	}
	folder, name := path.Split(inside(r))
	wanted, hash, _ := parsePartName(name)
	files := names.query.Snapshot.Files
	for tried := 0; tried < files.Len() && !q.Checked.MixesFiles; tried++ {
		s := span{(wanted.file + tried) % files.Len(), wanted.rowGroup}
		if names.hashOf(s) == hash && names.folderOf(files.File(s.file)) == folder {
			return &Part{names, s}, nil
		}
	}
	return nil, fmt.Errorf("%s is not a part of the current version: its source %w; list the folder again, or hold a version with version/N",
		route.Join(r.Path), store.ErrChanged)
}
