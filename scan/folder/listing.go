package folder

import (
	"context"
	"maps"
	"slices"
	"time"

	"prunefs/metacache"
	"prunefs/scan/store"
)

// Listing is one folder as the tree shows it. It never changes.
type Listing struct {
	// Delta says that the folder is a Delta table, which shows no names.
	Delta bool
	// Names are its subfolders and Parquet files, the latter without their extension
	// unless a sibling has that name.
	Names []string
	// ModTime is the newest among its entries.
	ModTime time.Time

	entries []store.Object // all of them, hidden ones too
	named   map[string]int // positions in entries, by every name that resolves
}

func (l *Listing) has(name string) bool {
	_, found := l.named[name]
	return found
}

// List returns what a folder holds. One that was ever a Delta table stays one.
func (c *Catalog) List(ctx context.Context, folder Place) (*Listing, error) {
	return c.list(ctx, folder, c.maxAge(folder.Store))
}

// IsDelta reports whether a place is a Delta table.
func (c *Catalog) IsDelta(ctx context.Context, p Place) (bool, error) {
	if !p.Dir {
		return false, nil
	}
	if delta, ok := c.pinnedNames.Load(p.key()); ok {
		return delta.(bool), nil
	}
	listing, err := c.list(ctx, p, c.ageAlong(p, "", c.maxAge(p.Store)))
	if err != nil {
		return false, err
	}
	if c.pin {
		c.pinnedNames.Store(p.key(), listing.Delta)
	}
	return listing.Delta, nil
}

// Find returns the subfolder or Parquet file that a name in a folder stands for.
func (c *Catalog) Find(ctx context.Context, folder Place, name string) (_ Place, found bool, _ error) {
	key := folder.key() + "\x00" + name
	if pinned, ok := c.pinnedNames.Load(key); ok {
		return pinned.(Place), true, nil
	}
	maxAge := c.maxAge(folder.Store)
	if _, pinned := c.pinnedFiles.Load(c.Source(folder).key); pinned {
		maxAge = metacache.Forever // or every step after a pinned table would cost a listing
	}
	listing, err := c.list(ctx, folder, c.ageAlong(folder, name, maxAge))
	if err == nil && !listing.has(name) {
		listing, err = c.list(ctx, folder, maxAge)
	}
	if err != nil {
		return Place{}, false, err
	}
	i, found := listing.named[name]
	if !found {
		return Place{}, false, nil
	}
	child := Place{Object: listing.entries[i], Root: folder.Root, found: true}
	if c.pin {
		c.pinnedNames.Store(key, child)
	}
	return child, true, nil
}

// Vouch says whether the log of a Delta table could just be read. A log that is checked
// for each view proves that the folders above it exist, so the way there needs no listing.
func (c *Catalog) Vouch(table Place, readable bool) {
	for path := table.Path; table.Store.Remote(); path = parent(path) {
		if at := (location{table.Store, path}); readable {
			c.vouched.Store(at, nil)
		} else {
			c.vouched.Delete(at)
		}
		if len(path) <= len(table.Root) {
			return
		}
	}
}

// ageAlong returns how old a folder's listing may be to find one name in it, or with
// no name, to learn what the folder is.
func (c *Catalog) ageAlong(folder Place, name string, usual time.Duration) time.Duration {
	if _, ok := c.vouched.Load(location{folder.Store, store.Join(folder.Path, name)}); ok {
		return metacache.Forever
	}
	return usual
}

// listed returns a file as its folder's listing has it now, if it was found there.
func (c *Catalog) listed(ctx context.Context, file Place) (store.Object, bool) {
	if !file.found {
		return store.Object{}, false
	}
	listing, err := c.List(ctx, file.at(parent(file.Path)))
	if err != nil {
		return store.Object{}, false
	}
	stem, _ := Stem(file.Name())
	for _, name := range []string{file.Name(), stem} {
		if i, ok := listing.named[name]; ok && listing.entries[i].Path == file.Path {
			return listing.entries[i], true
		}
	}
	return store.Object{}, false
}

func (c *Catalog) list(ctx context.Context, folder Place, maxAge time.Duration) (*Listing, error) {
	if _, known := deltaTables.Load(location{folder.Store, folder.Path}); known {
		return &Listing{Delta: true, ModTime: folder.ModTime}, nil
	}
	return metacache.Refresh(ctx, c.env.Cache, "folder listing "+folder.URL(), maxAge,
		func(ctx context.Context, _ *Listing) (*Listing, int64, error) {
			entries, delta, err := entriesUnlessDelta(ctx, folder)
			if err != nil {
				return nil, 0, err
			}
			if delta {
				deltaTables.Store(location{folder.Store, folder.Path}, nil)
				return &Listing{Delta: true, ModTime: folder.ModTime}, 0, nil
			}
			var size int64
			for _, o := range entries {
				size += 2 * objectSize(o)
			}
			return newListing(entries), size, nil
		})
}

// entriesUnlessDelta avoids listing the data files of a Delta table, which may be many.
func entriesUnlessDelta(ctx context.Context, folder Place) (entries []store.Object, delta bool, err error) {
	log := store.Join(folder.Path, deltaLog)
	pager, paged := folder.Store.(store.Pager)
	if !paged {
		if o, err := folder.Store.Stat(ctx, log); err == nil && o.Dir {
			return nil, true, nil
		}
		entries, err = folder.Store.List(ctx, folder.Path, "")
		return entries, false, err
	}
	for q := (store.Query{Folder: folder.Path}); ; {
		page, next, err := pager.Page(ctx, q)
		if err != nil || slices.ContainsFunc(page, func(o store.Object) bool { return o.Dir && o.Path == log }) {
			return nil, true, err
		}
		if entries = append(entries, page...); next == "" {
			return entries, false, nil
		}
		if len(entries) > maxFiles {
			return nil, false, tooManyFiles(folder)
		}
		if q.Token == "" {
			commits, _, err := pager.Page(ctx, store.Query{Folder: log, Deep: true, Limit: 1})
			if err != nil || len(commits) > 0 {
				return nil, true, err
			}
		}
		q.Token = next
	}
}

func newListing(entries []store.Object) *Listing {
	l := &Listing{entries: entries, named: map[string]int{}}
	stems := map[string]int{}
	for i, o := range entries {
		name := o.Name()
		if stem, parquet := Stem(name); !o.Dir && parquet && !hiddenFile(name) {
			stems[stem]++
			if _, taken := l.named[name]; !taken {
				l.named[name] = i
			}
		} else if o.Dir && !hidden(name) {
			l.named[name] = i // on S3 a folder wins over a file of its name
		}
		l.ModTime = later(l.ModTime, o.ModTime)
	}
	short := map[string]int{}
	for name, i := range l.named {
		stem, _ := Stem(name)
		if _, taken := l.named[stem]; !entries[i].Dir && !taken && stems[stem] == 1 {
			short[stem] = i
			name = stem
		}
		l.Names = append(l.Names, name)
	}
	// The full name of this one file would hide the folder's own output file.
	if _, ok := short["data"]; ok {
		delete(l.named, "data.parquet")
	}
	maps.Copy(l.named, short)
	slices.SortFunc(l.Names, Compare)
	return l
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
