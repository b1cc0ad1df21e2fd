package folder

import (
	"context"
	"maps"
	"slices"
	"time"

	"prunefs/metacache"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// Listing is one folder as the tree shows it. It never changes.
type Listing struct {
	// Format is set if the folder is a managed table, which shows no names.
	Format table.Format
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

// List returns what a folder holds. One that was ever a managed table stays one.
func (c *Catalog) List(ctx context.Context, folder Place) (*Listing, error) {
	return c.list(ctx, folder, c.maxAge(folder.Store))
}

// FormatOf returns the format of a managed table, or nil for plain Parquet.
func (c *Catalog) FormatOf(ctx context.Context, p Place) (table.Format, error) {
	if !p.Dir {
		return c.managed.fileFormat(p.Name()), nil
	}
	if pinned, ok := c.pinnedNames.Load(p.key()); ok {
		format, _ := pinned.(table.Format)
		return format, nil
	}
	listing, err := c.list(ctx, p, c.ageAlong(p, "", c.maxAge(p.Store)))
	if err != nil {
		return nil, err
	}
	if c.pin {
		c.pinnedNames.Store(p.key(), listing.Format)
	}
	return listing.Format, nil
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
	if format := c.managed.fileFormat(name); !found && format != nil && format.Traits().Marker.Folder == "" && !hiddenFile(name) {
		i = slices.IndexFunc(listing.entries, func(o store.Object) bool { return o.Name() == name })
		found = i >= 0
	}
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
func (c *Catalog) Vouch(folder Place, readable bool) {
	for path := folder.Path; folder.Store.Remote(); path = parent(path) {
		if at := (location{folder.Store, path}); readable {
			c.vouched.Store(at, nil)
		} else {
			c.vouched.Delete(at)
		}
		if len(path) <= len(folder.Root) {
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
	if format, known := c.managed.known.Load(location{folder.Store, folder.Path}); known {
		return &Listing{Format: format.(table.Format), ModTime: folder.ModTime}, nil
	}
	return metacache.Refresh(ctx, c.env.Cache, "folder listing "+folder.URL(), maxAge,
		func(ctx context.Context, _ *Listing) (*Listing, int64, error) {
			entries, format, err := c.managed.detect(ctx, folder)
			if err != nil {
				return nil, 0, err
			}
			if format != nil {
				c.managed.known.Store(location{folder.Store, folder.Path}, format)
				return &Listing{Format: format, ModTime: folder.ModTime}, 0, nil
			}
			var size int64
			for _, o := range entries {
				size += 2 * objectSize(o)
			}
			return newListing(entries), size, nil
		})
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
	slices.SortFunc(l.Names, table.CompareNames)
	return l
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
