package folder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"prunefs/scan/store"
)

// maxFiles is the most files that one table or remote listing may have.
const maxFiles = 1_000_000

func tooManyFiles(folder Place) error {
	return fmt.Errorf("%s holds more than %d files; use a subfolder or a narrower pattern", folder.URL(), maxFiles)
}

// errLarge ends a walk that was allowed one page.
var errLarge = errors.New("more than one page")

// member is a file, or a folder and which of the files below it.
type member struct {
	Place
	pattern *pattern
	raw     bool // managed tables are read like any other folder
}

// walk collects the files of one member.
type walk struct {
	member
	tables  *managedTables
	onePage bool

	files   []store.Object
	leftOut []string          // the paths of files that are not data
	managed map[string]string // kinds of table, by folder
	folder  string            // a folder that the pattern matches, for a hint
	modTime time.Time
}

func (w *walk) run(ctx context.Context) error {
	if !w.Dir {
		w.files = []store.Object{w.Object}
		return nil
	}
	if !w.raw {
		w.managed = w.tables.knownTables(w.Store)
	}
	inside, flat := w.pattern.start()
	if inside != "" && slices.ContainsFunc(strings.Split(inside, "/"), hidden) {
		return nil
	}
	start := store.Join(w.Path, inside)
	var err error
	if pager, ok := w.Store.(store.Pager); ok {
		err = w.pages(ctx, pager, store.Query{Folder: start, Deep: !flat})
	} else if err = w.descend(ctx, start); errors.Is(err, store.ErrNotFound) && inside != "" {
		return nil
	}
	if err != nil {
		return err
	}
	return w.checkManaged()
}

// descend walks a store that is listed folder by folder.
func (w *walk) descend(ctx context.Context, folder string) error {
	entries, err := w.Store.List(ctx, folder, "")
	if err != nil {
		return err
	}
	for _, o := range entries {
		if err := w.visit(o); err != nil {
			return err
		}
	}
	for _, o := range entries {
		if !o.Dir || hidden(o.Name()) || !w.pattern.mayMatchBelow(relative(w.Path, o.Path)) && o.Name() != icebergMetadata {
			continue
		}
		w.modTime = later(w.modTime, o.ModTime)
		// A folder that was removed a moment ago holds no files.
		if err := w.descend(ctx, o.Path); err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (w *walk) pages(ctx context.Context, pager store.Pager, q store.Query) error {
	for {
		page, next, err := pager.Page(ctx, q)
		if err != nil {
			return err
		}
		for _, o := range page {
			if err := w.visit(w.firstHidden(o)); err != nil {
				return err
			}
		}
		if next == "" {
			w.dropFolderMarkers()
			return nil
		}
		if w.onePage {
			return errLarge
		}
		q.Token = next
	}
}

// firstHidden turns a file of a deep listing into the first hidden folder on its way,
// if there is one, which is as far as descend would have come.
func (w *walk) firstHidden(o store.Object) store.Object {
	rest := relative(w.Path, o.Path)
	for {
		name, after, isFolder := strings.Cut(rest, "/")
		if !isFolder {
			return o
		}
		if name != "" && hidden(name) {
			return w.at(o.Path[:len(o.Path)-len(after)-1]).Object
		}
		rest = after
	}
}

// dropFolderMarkers drops the empty objects that some tools give the name of a folder.
func (w *walk) dropFolderMarkers() {
	if !slices.ContainsFunc(w.files, func(o store.Object) bool { return o.Size == 0 }) {
		return
	}
	folders := map[string]bool{}
	for _, o := range w.files {
		for folder := parent(o.Path); len(folder) > len(w.Path) && !folders[folder]; folder = parent(folder) {
			folders[folder] = true
		}
	}
	w.files = slices.DeleteFunc(w.files, func(o store.Object) bool { return o.Size == 0 && folders[o.Path] })
}

func (w *walk) visit(o store.Object) error {
	name := o.Name()
	if kind, ok := markers[name]; ok && o.Dir {
		return w.foundManaged(parent(o.Path), kind)
	}
	if isIcebergFile(o) {
		return w.foundManaged(parent(parent(o.Path)), icebergTable)
	}
	switch {
	case hidden(name) || !o.Dir && hiddenFile(name) || !w.pattern.matches(relative(w.Path, o.Path)):
	case o.Dir:
		w.folder = o.Path
	case isData(name) || w.pattern.namesExtension():
		w.files = append(w.files, o)
	default:
		w.leftOut = append(w.leftOut, o.Path)
	}
	if len(w.files)+len(w.leftOut) > maxFiles {
		return tooManyFiles(w.Place)
	}
	return nil
}

func (w *walk) foundManaged(folder, kind string) error {
	if format := w.tables.markedBy(deltaLog); format != nil && kind == markers[deltaLog] {
		w.tables.known.Store(location{w.Store, folder}, format)
	}
	switch {
	case w.raw:
	case w.pattern == nil:
		return managedError(w.at(folder), kind)
	case w.managed[folder] == "" || kind == markers[deltaLog]:
		w.managed[folder] = kind
	}
	return nil
}

// checkManaged fails if any file found is of a managed table.
func (w *walk) checkManaged() error {
	if len(w.managed) == 0 {
		return nil
	}
	for _, o := range w.files {
		for folder := o.Path; len(folder) > len(w.Path); {
			folder = parent(folder)
			if kind, ok := w.managed[folder]; ok {
				return managedError(w.at(folder), kind)
			}
		}
	}
	return nil
}

// nothingFound is the error for a walk that found no files.
func (w *walk) nothingFound() error {
	switch {
	case w.pattern == nil:
		return fmt.Errorf("%w in or below %s (data files end in .parquet, .parq or .pq, or have no extension)", ErrNoFiles, w.URL())
	case w.folder != "":
		return fmt.Errorf("%w %q: it matches no files in %s, only folders such as %s; add /** (%%2F** in a path) for the files in them",
			ErrPattern, w.pattern.text, w.URL(), relative(w.Path, w.folder))
	}
	return fmt.Errorf("%w %q: it matches no files in %s (* stays in one folder, ** goes to any depth)", ErrPattern, w.pattern.text, w.URL())
}
