package views

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"prunefs/scan"
	"prunefs/scan/encode"
	"prunefs/scan/filescan"
	"prunefs/scan/parquet"
	"prunefs/scan/store"
)

// A dataset is a view as a folder of Parquet files: parts/, or hive/ with its
// key=value folders. Each part is the same view of a table cut down to one file, so
// it is opened from its name alone, whatever the other parts are.

const (
	// pieceBytes is the most source bytes in a part, unless one row group has more.
	pieceBytes = 64 << 20
	// maxDatasets is how many listings stay readable after their source has changed.
	maxDatasets = 16
	// maxOldPieces bounds the parts in all of those but the newest.
	maxOldPieces = 100_000
	// walkTime is how long a walk down hive/ stays on the version that it began with.
	walkTime = time.Minute
	// wholeView stands for a file's position in the part that holds all of a view.
	wholeView = -1
)

type partSequence = iter.Seq2[scan.Part, error]

// piece says which rows a part holds: those of one file, from one row group on.
type piece struct{ file, rowGroup int }

// listing is all the parts of one version of a dataset.
type listing struct {
	*dataset
	pieces  map[string]piece   // by path inside the dataset
	folders map[string][]Entry // by path inside the dataset; the top is ""

	walked  time.Time // when the top was last listed; guarded by recentDatasets
	visited map[string]bool
}

func (l *listing) add(p piece) {
	name := l.pathOf(p)
	if _, seen := l.pieces[name]; seen {
		return
	}
	l.pieces[name] = p
	for dir, known := false, false; name != "" && !known; dir = true {
		parent, base := path.Split(name)
		name = strings.TrimSuffix(parent, "/")
		_, known = l.folders[name]
		l.folders[name] = append(l.folders[name], Entry{Name: base, Dir: dir})
	}
}

// recentDatasets keeps the latest listings. Readers list a folder and then stat each
// name, and some silently skip a name that has gone. A commit between the two would
// cost them rows, were the old names not served.
type recentDatasets struct {
	mu       sync.Mutex
	listings []*listing // oldest first
}

// find returns the newest listing of a dataset's directory that accept takes.
// accept runs under the lock.
func (d *recentDatasets) find(directory []string, accept func(*listing) bool) *listing {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, l := range slices.Backward(d.listings) {
		if slices.Equal(l.directory, directory) && accept(l) {
			return l
		}
	}
	return nil
}

// keep makes l the newest listing. If beginsWalk, its folders are yet to be visited.
func (d *recentDatasets) keep(l *listing, beginsWalk bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if beginsWalk {
		l.walked, l.visited = time.Now(), map[string]bool{}
	}
	d.listings = slices.DeleteFunc(d.listings, func(old *listing) bool { return old == l })
	var pieces int
	for _, old := range d.listings {
		pieces += len(old.pieces)
	}
	for len(d.listings) >= maxDatasets || pieces > maxOldPieces {
		pieces -= len(d.listings[0].pieces)
		d.listings = slices.Delete(d.listings, 0, 1)
	}
	d.listings = append(d.listings, l)
}

func (t *Tree) listDataset(ctx context.Context, r *route, q *query) ([]Entry, error) {
	inside := strings.Join(r.dataset[1:], "/")
	l := t.datasets.find(r.directory(), func(l *listing) bool {
		walking := inside != "" && time.Since(l.walked) < walkTime && !l.visited[inside] && l.folders[inside] != nil
		if walking {
			l.visited[inside] = true
		}
		return walking
	})
	if l == nil {
		var err error
		if l, err = t.currentDataset(ctx, r, q); err != nil {
			return nil, err
		}
		t.datasets.keep(l, inside == "")
	}
	if l.folders[inside] == nil {
		return nil, notFound(fmt.Errorf("%s has no folder %s", pathOf(l.directory), inside))
	}
	return slices.Clone(l.folders[inside]), nil
}

// currentDataset lists the parts that survive pruning.
func (t *Tree) currentDataset(ctx context.Context, r *route, q *query) (*listing, error) {
	if l := t.datasets.find(r.directory(), func(l *listing) bool { return l.query.version == q.version }); l != nil {
		return l, nil
	}
	d, err := t.newDataset(ctx, r, q)
	if err != nil {
		return nil, err
	}
	rows, err := t.runnable(ctx, q)
	if err != nil {
		return nil, err
	}
	l := &listing{dataset: d, pieces: map[string]piece{}, folders: map[string][]Entry{}}
	if !rows.mixesFiles {
		run := scan.NewRun(t.env)
		defer run.Close()
		for part, err := range rows.plan.Project(nil).Parts(ctx, run, scan.Summaries) {
			if err == nil {
				err = t.addPieces(ctx, l, filescan.OriginOf(part))
			}
			if err != nil {
				return nil, err
			}
		}
	}
	if len(l.pieces) == 0 {
		l.add(piece{file: wholeView})
	}
	return l, nil
}

// addPieces adds the part that holds a row group, or all the parts of a whole file.
func (t *Tree) addPieces(ctx context.Context, l *listing, origin *filescan.Origin) error {
	starts, err := t.pieceStarts(ctx, origin.File.Object)
	if err != nil {
		return err
	}
	if origin.Footer != nil {
		starts = []int{startOf(starts, origin.RowGroup)}
	}
	for _, start := range starts {
		l.add(piece{origin.FileIndex, start})
	}
	return nil
}

// pieceStarts returns the row groups at which a file's parts begin. They depend on
// the file alone, so every mount agrees on them.
func (t *Tree) pieceStarts(ctx context.Context, file store.Object) ([]int, error) {
	starts := []int{0}
	if file.Size <= pieceBytes {
		return starts, nil
	}
	footer, err := filescan.Footer(ctx, t.env, file)
	if err != nil {
		return nil, err
	}
	var filled int64
	for i, group := range footer.RowGroups {
		size := sizeOf(group)
		if filled > 0 && filled+size > pieceBytes {
			starts, filled = append(starts, i), 0
		}
		filled += size
	}
	return starts, nil
}

func sizeOf(group parquet.RowGroup) (size int64) {
	for i := range group.Chunks {
		size += group.Chunks[i].Bytes.Length
	}
	return size
}

// startOf returns the start of the piece that holds a row group.
func startOf(starts []int, rowGroup int) int {
	i, found := slices.BinarySearch(starts, rowGroup)
	if !found {
		i--
	}
	return starts[i]
}

func (t *Tree) lookupInDataset(ctx context.Context, r *route) (Entry, error) {
	inside := strings.Join(r.dataset[1:], "/")
	if l := t.datasets.find(r.directory(), func(l *listing) bool {
		_, isPart := l.pieces[inside]
		return isPart || l.folders[inside] != nil
	}); l != nil {
		if p, isPart := l.pieces[inside]; isPart {
			return t.partEntry(r.path, l.dataset, p), nil
		}
		return Entry{Dir: true}, nil
	}
	name := r.path[len(r.path)-1]
	wanted, hash, isPart := parsePartName(name)
	if isFolder := r.dataset[0] == wordHive && strings.Contains(name, "="); !isPart && !isFolder {
		return Entry{}, notFound(fmt.Errorf("%s has no part %q", pathOf(r.directory()), name))
	}
	q, err := t.plan(ctx, r)
	if err != nil {
		t.failures.record(r.directory(), "", "", err)
		if !isPart && errors.Is(err, ErrArgument) {
			return Entry{Dir: true}, nil // to hold the error file
		}
		return Entry{}, err
	}
	if !isPart {
		return t.findFolder(ctx, r, q)
	}
	entry, err := t.findPart(ctx, r, q, wanted, hash)
	if err != nil {
		t.failures.record(r.directory(), pathOf(r.path), q.version, err)
	}
	return entry, err
}

func (t *Tree) findFolder(ctx context.Context, r *route, q *query) (Entry, error) {
	d, err := t.newDataset(ctx, r, q)
	if err != nil {
		return Entry{}, err
	}
	// Going by the table's files spares a worker, which opens a few parts, the listing.
	inside := strings.Join(r.dataset[1:], "/")
	for i := range q.table.Files.Len() {
		if strings.HasPrefix(d.folderOf(q.table.Files.File(i)), inside+"/") {
			return Entry{Dir: true}, nil
		}
	}
	return Entry{}, notFound(fmt.Errorf("%s has no folder %s", pathOf(d.directory), inside))
}

// findPart looks for a part where its name says, and then among all the files, since
// a commit may have moved it without changing it.
func (t *Tree) findPart(ctx context.Context, r *route, q *query, wanted piece, hash string) (Entry, error) {
	d, err := t.newDataset(ctx, r, q)
	if err != nil {
		return Entry{}, err
	}
	inside := strings.Join(r.dataset[1:], "/")
	if whole := (piece{file: wholeView}); d.pathOf(whole) == inside {
		return t.partEntry(r.path, d, whole), nil
	}
	folder, _ := path.Split(inside)
	for tried, files := 0, q.table.Files.Len(); tried < files && !q.checked.mixesFiles; tried++ {
		p := piece{(wanted.file + tried) % files, wanted.rowGroup}
		if d.hashOf(p) == hash && d.folderOf(q.table.Files.File(p.file)) == folder {
			return t.partEntry(r.path, d, p), nil
		}
	}
	return Entry{}, fmt.Errorf("%s is not a part of the current version: its source %w; list the folder again, or hold a version with version/N",
		pathOf(r.path), store.ErrChanged)
}

func (t *Tree) partEntry(path []string, d *dataset, p piece) Entry {
	version := d.query.version
	if p.file != wholeView {
		version = d.query.table.Files.File(p.file).Object.Identity() // the name covers the rest
	}
	file := t.newFile(path, version, func(ctx context.Context, run *scan.Run) (encode.Segments, error) {
		return t.partContent(ctx, run, d, p)
	})
	file.NeverEmpty = true
	t.reportTo(d.directory, d.query.version, file)
	return Entry{ModTime: d.query.modTime, File: file}
}

func (t *Tree) partContent(ctx context.Context, run *scan.Run, d *dataset, p piece) (encode.Segments, error) {
	if p.file == wholeView {
		rows, err := t.runnable(ctx, d.query)
		if err != nil {
			return nil, err
		}
		plan := rows.output()
		return rows.parquet(ctx, run, plan, plan.Parts(ctx, run, scan.RowGroups)), nil
	}
	narrowed := *d.query
	narrowed.table = onlyFile(d.query.table, p.file)
	rows, err := t.bindWithValues(ctx, &narrowed)
	if err != nil {
		return nil, err
	}
	starts, err := t.pieceStarts(ctx, narrowed.table.Files.File(0).Object)
	if err != nil {
		return nil, err
	}
	plan := rows.plan.Project(d.stored)
	return rows.parquet(ctx, run, plan, func(yield func(scan.Part, error) bool) {
		for part, err := range plan.Parts(ctx, run, scan.RowGroups) {
			if (err != nil || startOf(starts, filescan.OriginOf(part).RowGroup) == p.rowGroup) && !yield(part, err) {
				return
			}
		}
	}), nil
}
