package folder

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"prunefs/metacache"
	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/table"
)

// fileSource names the files of one table. Make one for each lookup, or keep it: either
// way its files are as fresh as its lister promises.
type fileSource struct {
	lister  *lister
	key     string
	members []member
	// base is the start of every file's URL that its name leaves out.
	base string
	// single is set for a file that is a table by itself, and so has no partitions.
	single bool
	// unlisted are the names of the folders that narrowing ruled out.
	unlisted []string
	// streams are the folders above its members that have a Spark stream's log.
	streams []folderKey
}

func (l *lister) newSource(base string, members ...member) *fileSource {
	var key strings.Builder
	key.WriteString(base)
	for _, m := range members {
		fmt.Fprint(&key, "\x00", m.Key(), m.Dir, m.raw)
		if m.pattern != nil {
			key.WriteString(m.pattern.text)
		}
	}
	return &fileSource{lister: l, key: key.String(), members: members, base: base}
}

func folderURL(s store.Store, path string) string { return strings.TrimSuffix(s.URL(path), "/") + "/" }

// source returns a file, or all the data in and below a folder.
func (l *lister) source(p location) *fileSource {
	s := l.newSource(folderURL(p.Store, p.root), member{location: p})
	if !p.Dir {
		s.single = true
		s.key += "\x00alone"
	}
	return s
}

// match returns the files below a folder that match any of the patterns, which are
// already percent-decoded. Each must match something.
func (l *lister) match(folder location, patterns []string) (*fileSource, error) {
	if len(patterns) == 0 {
		patterns = []string{""}
	}
	members := make([]member, len(patterns))
	for i, text := range patterns {
		p, err := parsePattern(text)
		if err != nil {
			return nil, err
		}
		members[i] = member{location: folder, pattern: p}
	}
	return l.newSource(folderURL(folder.Store, folder.root), members...), nil
}

// attachAll returns the files of a --table list, of which only Store and Path are used.
// Each is a file, a folder or a glob, and a glob reads managed tables raw.
func (l *lister) attachAll(ctx context.Context, list []store.Object) (*fileSource, error) {
	members := make([]member, len(list))
	err := parallel.Each(ctx, len(list), parallelWalks, func(ctx context.Context, i int) (err error) {
		members[i], err = l.attach(ctx, list[i].Store, list[i].Path)
		return err
	})
	if err != nil {
		return nil, err
	}
	var base string
	for i, m := range members {
		root := folderURL(m.Store, m.root)
		if i == 0 {
			base = root
		}
		for !strings.HasPrefix(root, base) {
			base = base[:strings.LastIndexByte(base[:len(base)-1], '/')+1]
		}
	}
	return l.newSource(base, members...), nil
}

// attach splits a path at its first element that has wildcards and names nothing real.
func (l *lister) attach(ctx context.Context, s store.Store, path string) (member, error) {
	elements := strings.Split(path, "/")
	for i, element := range elements {
		if !isPattern(element) {
			continue
		}
		literal := strings.Join(elements[:i+1], "/")
		if !strings.Contains(element, "*") {
			if _, err := l.stat(ctx, s, literal); err == nil {
				continue
			} else if !errors.Is(err, store.ErrNotFound) {
				return member{}, err
			}
		}
		p, err := parsePattern(strings.Join(elements[i:], "/"))
		folder := location{Object: store.Object{Store: s, Path: parent(literal), Dir: true}, root: parent(literal)}
		return member{location: folder, pattern: p, raw: true}, err
	}
	place, err := l.locate(ctx, s, path)
	if err == nil && place.Dir {
		err = l.managed.checkSource(ctx, place)
	}
	return member{location: place}, err
}

// files returns the source's files, perhaps without some that the filter rules out.
// It reads no footer, and pins the files if the lister pins.
func (s *fileSource) files(ctx context.Context, filter *table.PartitionFilter) (*fileSet, error) {
	l := s.lister
	if pinned, ok := l.pinnedFiles.Load(s.key); ok {
		return pinned.(*fileSet), nil
	}
	s, err := s.lookAbove(ctx)
	if err != nil {
		return nil, err
	}
	if filter != nil && !l.pin && s.canNarrow() {
		return s.narrowed(ctx, filter)
	}
	set, err := s.list(ctx)
	if err != nil || !l.pin {
		return set, err
	}
	pinned, _ := l.pinnedFiles.LoadOrStore(s.key, set)
	return pinned.(*fileSet), nil
}

// lookAbove lists the folders that a walk would start too deep to see. It fails if one is a
// managed table, and returns the source with its streams.
func (s *fileSource) lookAbove(ctx context.Context) (*fileSource, error) {
	seen := *s
	for _, m := range s.members {
		if m.raw || !m.Dir {
			continue
		}
		inside, flat := m.pattern.start()
		start := m.at(store.Join(m.Path, inside))
		var folders []location
		for folder := start; len(folder.Path) > len(folder.root); {
			folder = folder.at(parent(folder.Path))
			folders = append(folders, folder)
		}
		if flat { // a flat walk does not see the marker files in subfolders
			folders = append(folders, start)
		}
		for _, folder := range folders {
			switch listed, err := s.lister.listPlain(ctx, folder); {
			case errors.Is(err, store.ErrNotFound):
			case err != nil:
				return nil, err
			case listed.hasFolder(streamLog):
				seen.streams = append(seen.streams, folderKey{folder.Store, folder.Path})
			}
		}
	}
	return &seen, nil
}

func (s *fileSource) maxAge() time.Duration {
	maxAge := metacache.Forever
	for _, m := range s.members {
		maxAge = min(maxAge, s.lister.maxAge(m.Store))
	}
	return maxAge
}

// list returns all the source's files.
func (s *fileSource) list(ctx context.Context) (*fileSet, error) {
	maxAge := s.maxAge()
	if s.single {
		maxAge = 0 // its one Object is cached already, and the two ages must not add up
	}
	key := "folder files " + s.key
	return metacache.Refresh(ctx, s.lister.env.Cache, key, maxAge+s.lister.slowListing(key, maxAge),
		func(ctx context.Context, previous *fileSet) (*fileSet, int64, error) {
			return s.load(ctx, previous, false)
		})
}

// current returns the version of a member's file that is there now.
func (s *fileSource) current(ctx context.Context, m member) (store.Object, error) {
	l := s.lister
	switch {
	case m.Err != nil:
		return m.Object, m.Err
	case !s.single:
		return m.Store.Stat(ctx, m.Path)
	case m.Store.Remote():
		// The listing that the file was found in has its version, at no further request.
		if o := l.relisted(ctx, m.location); o != nil {
			return *o, nil
		}
	}
	return l.stat(ctx, m.Store, m.Path)
}
