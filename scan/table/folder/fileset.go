package folder

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// parallelWalks bounds the members of one source that are listed at once.
const parallelWalks = 16

// fileSet is what a listing found, with no footer read. It never changes.
type fileSet struct {
	files      []file // in row order
	keys       []vector.Field
	textValues [][]string // the sorted values of each key that is text
	leftOut    map[reason]omissions
	unlisted   int // folders
	identity   string
	modTime    time.Time
	size       int64
}

// file is one file of a fileSet.
type file struct {
	name      string
	object    store.Object
	partition *partition // shared by the files of one folder
	named     bool       // the user named it, so it is data whatever it holds
}

// load walks every member. It returns previous if nothing has changed.
func (s *fileSource) load(ctx context.Context, previous *fileSet, onePage bool) (*fileSet, int64, error) {
	walks := make([]walk, len(s.members))
	err := parallel.Each(ctx, len(walks), parallelWalks, func(ctx context.Context, i int) error {
		walks[i] = walk{member: s.members[i], lister: s.lister, onePage: onePage}
		for _, stream := range s.streams {
			if stream.store == walks[i].Store && !slices.Contains(walks[i].streams, stream.path) {
				walks[i].streams = append(walks[i].streams, stream.path)
			}
		}
		return s.walk(ctx, &walks[i])
	})
	if err != nil {
		return nil, 0, err
	}
	set := s.gather(walks)
	if previous != nil && previous.identity == set.identity {
		return previous, previous.size, nil
	}
	// Removing a file, or adding an old one, must still look like a change to make.
	if previous != nil && !set.modTime.After(previous.modTime) {
		set.modTime = later(time.Now(), previous.modTime.Add(time.Millisecond))
	}
	if err := set.findPartitions(s); err != nil {
		return nil, 0, err
	}
	return set, set.size, nil
}

func (s *fileSource) walk(ctx context.Context, w *walk) (err error) {
	if !w.Dir {
		w.Object, err = s.current(ctx, w.member)
		if err != nil {
			return err
		}
	} else if !w.Store.Remote() {
		folder, err := w.Store.Stat(ctx, w.Path)
		if err != nil {
			return err
		}
		w.modTime = folder.ModTime
	}
	if err := w.run(ctx); err != nil {
		return err
	}
	if len(w.files) == 0 && s.unlisted == nil {
		return w.nothingFound()
	}
	return nil
}

// gather puts the files of all members in order, each once.
func (s *fileSource) gather(walks []walk) *fileSet {
	set := &fileSet{unlisted: len(s.unlisted), leftOut: map[reason]omissions{}}
	leftOut := map[string]reason{} // by name
	for _, w := range walks {
		set.modTime = later(set.modTime, w.modTime)
		for _, o := range w.files {
			set.files = append(set.files, file{name: strings.TrimPrefix(o.URL(), s.base), object: o, named: !w.Dir})
		}
		for _, o := range w.leftOut {
			leftOut[strings.TrimPrefix(w.Store.URL(o.path), s.base)] = o.reason
		}
	}
	slices.SortFunc(set.files, func(a, b file) int { return table.CompareNames(a.name, b.name) })
	set.files = slices.CompactFunc(set.files, func(a, b file) bool { return a.name == b.name })
	hash := xxh3.New()
	for _, f := range set.files {
		for _, text := range [...]string{f.name, versionOf(f.object)} {
			_, _ = hash.WriteString(text)
			_, _ = hash.WriteString("\x00")
		}
		if f.object.Err != nil {
			_, _ = hash.WriteString(f.object.Err.Error())
		}
		delete(leftOut, f.name)
		set.modTime = later(set.modTime, f.object.ModTime)
		set.size += objectSize(f.object) + int64(len(f.name)) + 32
	}
	names := map[reason][]string{}
	for name, why := range leftOut {
		names[why] = append(names[why], name)
	}
	for why := range names {
		set.leftOut[why] = summarise(names[why])
	}
	_, _ = fmt.Fprint(hash, s.members[0].Store.ID(), s.base, s.single, s.unlisted, set.leftOut)
	set.identity = fmt.Sprintf("%x", hash.Sum128().Bytes())
	return set
}

// versionOf falls back on the size and time for a server that lists no ETags.
func versionOf(o store.Object) string {
	if o.Version == "" {
		return o.Claim()
	}
	return o.Version
}
