package folder

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"prunefs/scan/parallel"
	"prunefs/scan/store"
)

// maxFiles is the most files that one table or remote listing may have.
const maxFiles = 1_000_000

func tooManyFiles(folder location) error {
	return fmt.Errorf("%s holds more than %d files; use a subfolder or a narrower pattern", folder.URL(), maxFiles)
}

// errLarge ends a walk that was allowed one page.
var errLarge = errors.New("more than one page")

// member is one part of a fileSource: a file, or a folder and which of the files below it.
type member struct {
	location
	pattern *pattern
	raw     bool // no log is heeded, so managed tables are read like any other folder
}

// walk collects the files of one member.
type walk struct {
	member
	lister  *lister
	onePage bool

	files   []store.Object
	leftOut []omission
	modTime time.Time
	// matchedFolder is a folder that the pattern matches, for a hint.
	matchedFolder string

	// What says which files are alive:
	managed     map[string]*managedFormat // by folder
	streams     []string                  // the folders with a Spark stream's log, those above the walk included
	markers     []store.Object            // Databricks' commit markers
	hiveFolders map[string]bool           // the paths of Hive's base and delta folders
}

func (w *walk) run(ctx context.Context) error {
	if !w.Dir {
		w.files = []store.Object{w.Object}
		return nil
	}
	w.managed, w.hiveFolders = w.lister.managed.knownTables(w.Store), map[string]bool{}
	inside, flat := w.pattern.start()
	if inside != "" && slices.ContainsFunc(strings.Split(inside, "/"), hidden) {
		return nil
	}
	start := store.Join(w.Path, inside)
	var err error
	if pager, ok := w.Store.(store.Pager); ok {
		err = w.pages(ctx, pager, store.Query{Folder: start, Deep: !flat})
	} else {
		err = w.descendFrom(ctx, inside)
	}
	if errors.Is(err, store.ErrNotFound) && inside != "" && !w.Store.Remote() {
		return nil
	}
	if err != nil || w.raw {
		return err
	}
	if err := w.checkManaged(); err != nil {
		return err
	}
	w.failOverlappingWrites()
	return w.dropDeadFiles(ctx)
}

// descendFrom starts at a folder inside the member's, but only if listings lead there. They
// leave out a link to a folder above, through which a path could reach outside the source.
func (w *walk) descendFrom(ctx context.Context, inside string) error {
	folder := w.Path
	for name := range strings.FieldsFuncSeq(inside, func(c rune) bool { return c == '/' }) {
		entries, err := w.Store.List(ctx, folder, name[:len(name)-1])
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(entries, func(o store.Object) bool { return o.Name() == name }) {
			return store.ErrNotFound
		}
		folder = store.Join(folder, name)
	}
	entries, err := w.Store.List(ctx, folder, "")
	if err != nil {
		return err
	}
	return w.descend(ctx, entries)
}

// descend walks on from the entries of a folder, in a store that is listed folder by folder.
func (w *walk) descend(ctx context.Context, entries []store.Object) error {
	var folders []string
	for _, o := range entries {
		if err := w.visit(o); err != nil {
			return err
		}
		if o.Dir && !hidden(o.Name()) && (w.pattern.mayMatchBelow(relative(w.Path, o.Path)) || w.lister.managed.mayHoldMarker(o.Name())) {
			folders, w.modTime = append(folders, o.Path), later(w.modTime, o.ModTime)
		}
	}
	window := func(string, int) int { return w.lister.env.Parallelism(w.Store.Remote()) }
	quick := func(string) bool { return !w.Store.Remote() }
	for entries, err := range parallel.MapQuick(ctx, slices.Values(folders), quick, window, w.listSubfolder) {
		if err == nil {
			err = w.descend(ctx, entries)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (w *walk) listSubfolder(ctx context.Context, folder string) ([]store.Object, error) {
	entries, err := w.Store.List(ctx, folder, "")
	if errors.Is(err, store.ErrNotFound) { // it was removed a moment ago
		return nil, nil
	}
	return entries, err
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
			w.forgetFolderMarkers()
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

// forgetFolderMarkers keeps quiet about the empty objects that some tools give the name of a folder.
func (w *walk) forgetFolderMarkers() {
	if len(w.leftOut) == 0 {
		return
	}
	folders := map[string]bool{}
	for _, o := range w.files {
		for folder := parent(o.Path); len(folder) > len(w.Path) && !folders[folder]; folder = parent(folder) {
			folders[folder] = true
		}
	}
	w.leftOut = slices.DeleteFunc(w.leftOut, func(o omission) bool { return o.reason == isEmpty && folders[o.path] })
}

// visit sorts one entry into data, a file that is left out, or a sign of which files are alive.
func (w *walk) visit(o store.Object) error {
	if format, folder := w.lister.managed.revealedBy(o); format != nil {
		return w.foundManaged(folder, format)
	}
	name := o.Name()
	chosen := !hidden(name) && (o.Dir || !hiddenFile(name)) && w.pattern.matches(relative(w.Path, o.Path))
	if chosen && !o.Dir || w.pattern == nil {
		w.noteHiveFolders(o)
	}
	switch {
	case !chosen:
		w.noteLog(o)
	case o.Dir:
		w.matchedFolder = o.Path
	case !isData(name) && !w.pattern.namesExtension():
		w.leftOut = append(w.leftOut, omission{o.Path, hasOtherEnding})
	case o.Size == 0 && o.Err == nil:
		w.leftOut = append(w.leftOut, omission{o.Path, isEmpty})
	default:
		w.files = append(w.files, o)
	}
	if len(w.files)+len(w.leftOut) > maxFiles {
		return tooManyFiles(w.location)
	}
	return nil
}

// foundManaged fails at once if the walk takes every file. With a pattern, that depends on
// which files match.
func (w *walk) foundManaged(folder string, format *managedFormat) error {
	if format.reader != nil && format.File == nil {
		w.lister.managed.known.Store(folderKey{w.Store, folder}, format.reader)
	}
	if w.pattern == nil && !w.raw {
		return format.refusal(w.at(folder))
	}
	if w.managed[folder] == nil {
		w.managed[folder] = format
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
			if format := w.managed[folder]; format != nil {
				return format.refusal(w.at(folder))
			}
		}
	}
	return nil
}

// nothingFound is the error for a walk that found no files.
func (w *walk) nothingFound() error {
	switch dead := slices.IndexFunc(w.leftOut, func(o omission) bool { return o.reason != hasOtherEnding }); {
	case dead >= 0:
		return fmt.Errorf("%w in or below %s: all are left out, such as %s (%s)",
			errNoFiles, w.URL(), relative(w.Path, w.leftOut[dead].path), w.leftOut[dead].reason)
	case w.pattern == nil:
		return fmt.Errorf("%w in or below %s (data files end in .parquet, .parq or .pq, or have no extension)", errNoFiles, w.URL())
	case w.matchedFolder != "":
		return fmt.Errorf("%w %q: it matches no files in %s, only folders such as %s; add /** (%%2F** in a path) for the files in them",
			errPattern, w.pattern.text, w.URL(), relative(w.Path, w.matchedFolder))
	}
	return fmt.Errorf("%w %q: it matches no files in %s (* stays in one folder, ** goes to any depth)", errPattern, w.pattern.text, w.URL())
}
