package folder

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"prunefs/metacache"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// Source names the files of one table. Make one for each lookup, or keep it: either
// way its files are as fresh as its Catalog promises.
type Source struct {
	catalog *Catalog
	key     string
	members []member
	// base is the start of every file's URL that its name leaves out.
	base string
	// single is set for a file that is a table by itself, and so has no partitions.
	single bool
	// unlisted are the names of the folders that narrowing ruled out.
	unlisted []string
}

func (c *Catalog) newSource(base string, members ...member) *Source {
	var key strings.Builder
	key.WriteString(base)
	for _, m := range members {
		fmt.Fprint(&key, "\x00", m.URL(), m.Dir, m.raw)
		if m.pattern != nil {
			key.WriteString(m.pattern.text)
		}
	}
	return &Source{catalog: c, key: key.String(), members: members, base: base}
}

func folderURL(s store.Store, path string) string { return strings.TrimSuffix(s.URL(path), "/") + "/" }

// Source returns a file, or all the data in and below a folder.
func (c *Catalog) Source(p Place) *Source {
	s := c.newSource(folderURL(p.Store, p.Root), member{Place: p})
	if s.single = !p.Dir; s.single {
		s.key += "\x00alone"
	}
	return s
}

// Match returns the files below a folder that match any of the patterns, which are
// already percent-decoded. Each must match something.
func (c *Catalog) Match(folder Place, patterns []string) (*Source, error) {
	if len(patterns) == 0 {
		patterns = []string{""}
	}
	members := make([]member, len(patterns))
	for i, text := range patterns {
		p, err := parsePattern(text)
		if err != nil {
			return nil, err
		}
		members[i] = member{Place: folder, pattern: p}
	}
	return c.newSource(folderURL(folder.Store, folder.Root), members...), nil
}

// Attach returns the files of a --table list, of which only Store and Path are used.
// Each is a file, a folder or a glob, and a glob reads managed tables raw.
func (c *Catalog) Attach(ctx context.Context, list []store.Object) (*Source, error) {
	members := make([]member, len(list))
	var base string
	for i, o := range list {
		m, err := c.attach(ctx, o.Store, o.Path)
		if err != nil {
			return nil, err
		}
		root := folderURL(m.Store, m.Root)
		if i == 0 {
			base = root
		}
		for !strings.HasPrefix(root, base) {
			base = base[:strings.LastIndexByte(base[:len(base)-1], '/')+1]
		}
		members[i] = m
	}
	return c.newSource(base, members...), nil
}

// attach splits a path at its first element that has wildcards and names nothing real.
func (c *Catalog) attach(ctx context.Context, s store.Store, path string) (member, error) {
	elements := strings.Split(path, "/")
	for i, element := range elements {
		if !IsPattern(element) {
			continue
		}
		literal := strings.Join(elements[:i+1], "/")
		if !strings.Contains(element, "*") {
			if _, err := c.stat(ctx, s, literal); err == nil {
				continue
			} else if !errors.Is(err, store.ErrNotFound) {
				return member{}, err
			}
		}
		p, err := parsePattern(strings.Join(elements[i:], "/"))
		folder := Place{Object: store.Object{Store: s, Path: parent(literal), Dir: true}, Root: parent(literal)}
		return member{Place: folder, pattern: p, raw: true}, err
	}
	place, err := c.Locate(ctx, s, path)
	if err == nil && place.Dir {
		err = CheckSource(ctx, place)
	}
	return member{Place: place}, err
}

// Check lists the files, which pins them if the Catalog pins, and reads no footer.
// It returns the ModTime of the unfiltered Table.
func (s *Source) Check(ctx context.Context) (time.Time, error) {
	set, err := s.files(ctx, nil)
	if err != nil {
		return time.Time{}, err
	}
	return set.modTime, nil
}

// files returns the source's files, perhaps without some that the filter rules out.
func (s *Source) files(ctx context.Context, filter *table.PartitionFilter) (*fileSet, error) {
	c := s.catalog
	if pinned, ok := c.pinnedFiles.Load(s.key); ok {
		return pinned.(*fileSet), nil
	}
	if err := s.checkAbove(ctx); err != nil {
		return nil, err
	}
	if filter != nil && !c.pin && s.canNarrow() {
		return s.narrowed(ctx, filter)
	}
	set, err := s.list(ctx)
	if err != nil || !c.pin {
		return set, err
	}
	pinned, _ := c.pinnedFiles.LoadOrStore(s.key, set)
	return pinned.(*fileSet), nil
}

// checkAbove looks for the managed tables that a walk would start too deep to see.
func (s *Source) checkAbove(ctx context.Context) error {
	for _, m := range s.members {
		if m.raw || !m.Dir {
			continue
		}
		inside, flat := m.pattern.start()
		start := m.at(store.Join(m.Path, inside))
		err := s.catalog.checkAbove(ctx, start)
		if err == nil && flat {
			_, err = s.catalog.listUnmanaged(ctx, start)
		}
		if err != nil && !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

func (s *Source) maxAge() time.Duration {
	maxAge := metacache.Forever
	for _, m := range s.members {
		maxAge = min(maxAge, s.catalog.maxAge(m.Store))
	}
	return maxAge
}

// list returns all the source's files.
func (s *Source) list(ctx context.Context) (*fileSet, error) {
	maxAge := s.maxAge()
	if s.single {
		maxAge = 0 // its one Object is cached already, and the two ages must not add up
	}
	return metacache.Refresh(ctx, s.catalog.env.Cache, "folder files "+s.key, maxAge,
		func(ctx context.Context, previous *fileSet) (*fileSet, int64, error) {
			return s.load(ctx, previous, false)
		})
}

// current returns the version of a member's file that is there now.
func (s *Source) current(ctx context.Context, m member) (store.Object, error) {
	c := s.catalog
	switch {
	case m.Err != nil:
		return m.Object, m.Err
	case !s.single:
		return m.Store.Stat(ctx, m.Path)
	case m.Store.Remote():
		// The listing that the file was found in has its version, at no further request.
		if o, ok := c.listed(ctx, m.Place); ok {
			return o, nil
		}
	}
	return c.stat(ctx, m.Store, m.Path)
}
