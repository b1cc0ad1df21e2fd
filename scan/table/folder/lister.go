package folder

import (
	"context"
	"slices"
	"sync"
	"time"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// lister looks at folders under one rule of freshness: it misses a change for at most
// refresh and, with pin, a name keeps its first meaning and a fileSource its first files.
// Listers that share an Env share their listings. It may be used in parallel.
type lister struct {
	env     *scan.Env
	managed *managedTables
	freshness

	// Pins are kept outside the cache, which may forget.
	pinnedNames   sync.Map // location, by the folder's key and the name
	pinnedFormats sync.Map // table.Format or nil, by the folder's key
	pinnedFiles   sync.Map // *fileSet, by fileSource.key
	// readable holds the folderKey of each remote managed table that could be read last
	// time, and of the folders above it.
	readable sync.Map
}

func (l *lister) maxAge(s store.Store) time.Duration { return store.TrustedAge(s, l.refresh) }

// slowListing returns how long the kept listing of a key took, if that is long beside maxAge,
// and else zero. Such a listing is trusted for that much longer. A view of a folder needs two,
// of its entries and of its files, and each would otherwise expire while the other is made.
func (l *lister) slowListing(key string, maxAge time.Duration) time.Duration {
	took := l.env.Cache.LoadTime(key)
	sawChange := maxAge < l.refresh // see store.TrustedAge
	if maxAge <= 0 || sawChange || took < max(maxAge, time.Second)/2 {
		return 0
	}
	return took
}

func listingKey(folder location) string { return "folder listing " + folder.Key() }

// locate returns the root of the source at path.
func (l *lister) locate(ctx context.Context, s store.Store, path string) (location, error) {
	o, err := l.stat(ctx, s, path)
	if err == nil && !o.Dir {
		path = parent(path)
	}
	return location{Object: o, root: path}, err
}

func (l *lister) stat(ctx context.Context, s store.Store, path string) (store.Object, error) {
	return metacache.Refresh(ctx, l.env.Cache, "folder stat "+s.ID()+s.URL(path), l.maxAge(s),
		func(ctx context.Context, _ store.Object) (store.Object, int64, error) {
			o, err := s.Stat(ctx, path)
			return o, objectSize(o), err
		})
}

// list returns what a folder holds. One that was ever a managed table stays one.
func (l *lister) list(ctx context.Context, folder location, maxAge time.Duration) (*listing, error) {
	if format, known := l.managed.known.Load(folderKey{folder.Store, folder.Path}); known {
		return &listing{format: format.(table.Format)}, nil
	}
	key := listingKey(folder)
	return metacache.Refresh(ctx, l.env.Cache, key, maxAge+l.slowListing(key, maxAge),
		func(ctx context.Context, _ *listing) (*listing, int64, error) {
			entries, format, err := l.managed.detect(ctx, folder)
			if err != nil {
				return nil, 0, err
			}
			if format != nil {
				l.managed.known.Store(folderKey{folder.Store, folder.Path}, format)
				return &listing{format: format}, 0, nil
			}
			var size int64
			for _, o := range entries {
				size += 2 * objectSize(o)
			}
			return newListing(entries), size, nil
		})
}

// names returns the names that the tree lists in a folder. A dead file is not among them,
// though it still answers to its name.
func (l *lister) names(ctx context.Context, folder location) ([]string, error) {
	listed, err := l.list(ctx, folder, l.maxAge(folder.Store))
	if err != nil {
		return nil, err
	}
	dead := l.deadAmong(ctx, folder, listed)
	if len(dead) == 0 {
		return listed.names, nil
	}
	return slices.DeleteFunc(slices.Clone(listed.names), func(name string) bool { return dead[listed.entry(name).Path] }), nil
}

// formatOf returns the format of a managed table, or nil for plain Parquet.
func (l *lister) formatOf(ctx context.Context, p location) (table.Format, error) {
	if !p.Dir {
		return l.managed.fileFormat(p.Name()), nil
	}
	if pinned, ok := l.pinnedFormats.Load(p.key()); ok {
		format, _ := pinned.(table.Format)
		return format, nil
	}
	listed, err := l.list(ctx, p, l.ageToFind(p, "", l.maxAge(p.Store)))
	if err != nil {
		return nil, err
	}
	if l.pin {
		l.pinnedFormats.Store(p.key(), listed.format)
	}
	return listed.format, nil
}

// find returns the subfolder or file that a name in a folder stands for.
func (l *lister) find(ctx context.Context, folder location, name string) (_ location, found bool, _ error) {
	key := folder.key() + "\x00" + name
	if pinned, ok := l.pinnedNames.Load(key); ok {
		return pinned.(location), true, nil
	}
	maxAge := l.maxAge(folder.Store)
	if _, pinned := l.pinnedFiles.Load(l.source(folder).key); pinned {
		maxAge = metacache.Forever // or every step after a pinned table would cost a listing
	}
	listed, err := l.list(ctx, folder, l.ageToFind(folder, name, maxAge))
	if err == nil && listed.entry(name) == nil {
		listed, err = l.list(ctx, folder, maxAge)
	}
	if err != nil {
		return location{}, false, err
	}
	o := listed.entry(name)
	if o == nil && l.managed.isSingleFileTable(name) && !hiddenFile(name) {
		o = listed.stored(name)
	}
	if o == nil {
		return location{}, false, nil
	}
	child := location{Object: *o, root: folder.root, listed: true}
	if l.pin {
		l.pinnedNames.Store(key, child)
	}
	return child, true, nil
}

// markReadable says whether the log of a managed table could just be read. A log that is
// checked for each view proves that the folders above it exist, so the way there needs no listing.
func (l *lister) markReadable(folder location, readable bool) {
	for path := folder.Path; folder.Store.Remote(); path = parent(path) {
		if key := (folderKey{folder.Store, path}); readable {
			l.readable.Store(key, nil)
		} else {
			l.readable.Delete(key)
		}
		if len(path) <= len(folder.root) {
			return
		}
	}
}

// ageToFind returns how old a folder's listing may be to find one name in it, or with
// no name, to learn what the folder is.
func (l *lister) ageToFind(folder location, name string, usual time.Duration) time.Duration {
	if _, ok := l.readable.Load(folderKey{folder.Store, store.Join(folder.Path, name)}); ok {
		return metacache.Forever
	}
	// ls -l looks up each name of a listing, which takes longer than the listing did. An old
	// one can only keep the directory of a removed table, whose files are checked anyway.
	const timeForLookups = 20
	return usual + timeForLookups*l.slowListing(listingKey(folder), usual)
}

// relisted returns a file as its folder's listing has it now, or nil if it is not from there.
func (l *lister) relisted(ctx context.Context, file location) *store.Object {
	if !file.listed {
		return nil
	}
	listed, err := l.list(ctx, file.at(parent(file.Path)), l.maxAge(file.Store))
	if err != nil {
		return nil
	}
	short, _ := stem(file.Name())
	for _, name := range []string{file.Name(), short} {
		if o := listed.entry(name); o != nil && o.Path == file.Path {
			return o
		}
	}
	return nil
}
