// Package folder finds the Parquet files of a source and makes tables of them.
//
// The catalog that New returns answers the tree's questions: what a folder holds, and what
// a name in it means. A folder with the Marker of a registered format is handed to that
// format. Any other file, folder, glob or list is a fileSource, whose table is built in
// three stages, each cached by itself:
//
//	list    walk the folders, drop dead files, order the rest, type the key=value folders
//	prune   ask the caller's filter which files cannot match
//	unite   read the footers of the rest and unite their columns by name
//
// Only the first can go out of date. The others are keyed by what it found, so a
// lookup in an unchanged folder reads no footer, and a pruned file is never opened.
package folder

import (
	"fmt"
	"strings"
	"time"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

// The errors that are the fault of the path and not of the data.
var (
	errPattern = table.NewError(table.ErrRequest, "bad pattern")
	errNoFiles = table.NewError(table.ErrRequest, "no Parquet files")
)

// location is a file or folder inside a source.
type location struct {
	store.Object
	// root is the source's folder. File names are relative to it, and only the
	// key=value folders below it are columns.
	root string

	listed bool // it came from its parent's listing
}

// at returns the folder at another path in the same source.
func (p location) at(path string) location {
	return location{Object: store.Object{Store: p.Store, Path: path, Dir: true}, root: p.root}
}

func (p location) key() string { return fmt.Sprint(len(p.root), " ", p.Key()) }

// folderKey identifies a folder in maps, whichever source it was reached through.
type folderKey struct {
	store store.Store
	path  string
}

// objectSize returns about how many bytes an Object takes in the cache.
func objectSize(o store.Object) int64 { return int64(128 + len(o.Path) + len(o.Version)) }

func parent(path string) string {
	if i := strings.LastIndexByte(path, '/'); i != 0 {
		return path[:max(i, 0)]
	}
	return "/"
}

func baseName(path string) string { return path[strings.LastIndexByte(path, '/')+1:] }

// relative returns a path inside folder without that folder.
func relative(folder, path string) string {
	if folder == "" {
		return path
	}
	return strings.TrimPrefix(path[len(folder):], "/")
}

// isInside reports whether a path lies in or below a folder.
func isInside(folder, path string) bool {
	rest, found := strings.CutPrefix(path, strings.TrimSuffix(folder, "/"))
	return folder == "" || found && strings.HasPrefix(rest, "/")
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
