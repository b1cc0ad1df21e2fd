// Package folder finds the Parquet files of a source and makes tables of them.
//
// A Catalog answers the tree's questions: what a folder holds, and what a name in it
// means. A Source names some files (one file, a folder, patterns or a list) and costs
// nothing to make. Its Table is built in three stages, each cached by itself:
//
//	list    walk the folders, order the files, type the key=value folders
//	prune   ask the caller's Filter which files cannot match
//	unite   read the footers of the rest and unite their columns by name
//
// Only the first can go out of date. The others are keyed by what it found, so a
// lookup in an unchanged folder reads no footer, and a pruned file is never opened.
package folder

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"
	"time"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// The errors that are the fault of the path and not of the data.
var (
	ErrPattern = table.NewError(table.ErrRequest, "bad pattern")
	ErrNoFiles = table.NewError(table.ErrRequest, "no Parquet files")
)

// Catalog looks at sources under one rule of freshness: it misses a change for at most
// refresh and, with pin, a name keeps its first meaning and a Source its first files.
// Catalogs that share an Env
// share their listings. It may be used in parallel.
type Catalog struct {
	env     *scan.Env
	managed *managedTables
	refresh time.Duration
	pin     bool
	// Pins are kept outside the cache, which may forget.
	pinnedNames sync.Map // of Place by the folder's key and the name, and of FormatOf by the key alone
	pinnedFiles sync.Map // of *fileSet, by Source.key
	// vouched holds the location of each remote Delta table that could be read last
	// time, and of the folders above it.
	vouched sync.Map
}

func (c *Catalog) maxAge(s store.Store) time.Duration { return store.TrustedAge(s, c.refresh) }

// Place is a file or folder inside a source.
type Place struct {
	store.Object
	// Root is the source's folder. File names are relative to it, and only the
	// key=value folders below it are columns.
	Root string

	found bool // it came from its parent's listing
}

// Locate returns the root of the source at path.
func (c *Catalog) Locate(ctx context.Context, s store.Store, path string) (Place, error) {
	o, err := c.stat(ctx, s, path)
	if err == nil && !o.Dir {
		path = parent(path)
	}
	return Place{Object: o, Root: path}, err
}

func (c *Catalog) stat(ctx context.Context, s store.Store, path string) (store.Object, error) {
	return metacache.Refresh(ctx, c.env.Cache, "folder stat "+s.URL(path), c.maxAge(s),
		func(ctx context.Context, _ store.Object) (store.Object, int64, error) {
			o, err := s.Stat(ctx, path)
			return o, objectSize(o), err
		})
}

// at returns the folder at another path in the same source.
func (p Place) at(path string) Place {
	return Place{Object: store.Object{Store: p.Store, Path: path, Dir: true}, Root: p.Root}
}

func (p Place) key() string { return fmt.Sprint(len(p.Root), " ", p.URL()) }

func objectSize(o store.Object) int64 { return int64(128 + len(o.Path) + len(o.Version)) }

func parent(path string) string {
	if i := strings.LastIndexByte(path, '/'); i != 0 {
		return path[:max(i, 0)]
	}
	return "/"
}

// relative returns a path inside folder without that folder.
func relative(folder, path string) string {
	if folder == "" {
		return path
	}
	return strings.TrimPrefix(path[len(folder):], "/")
}

// hidden reports whether a name is never data. Hadoop marks an empty folder on S3
// with an empty object called NAME_$folder$.
func hidden(name string) bool {
	return name == "" || name[0] == '.' || name[0] == '_' && !strings.Contains(name, "=") ||
		strings.HasSuffix(name, "_$folder$")
}

// hiddenFile is hidden for files, to which the exception for _key=value does not apply.
func hiddenFile(name string) bool { return hidden(name) || name[0] == '_' }

// Stem returns a file's name without its Parquet extension, and whether it had one.
func Stem(name string) (string, bool) {
	switch extension := path.Ext(name); strings.ToLower(extension) {
	case ".parquet", ".parq", ".pq":
		return strings.TrimSuffix(name, extension), true
	}
	return name, false
}

// isData reports whether a folder's table includes a file. Hive writes no extension.
func isData(name string) bool {
	_, parquet := Stem(name)
	return parquet || !strings.Contains(name, ".")
}
