package folder

import (
	"context"
	"errors"
	"slices"
	"strings"

	"prunefs/metacache"
	"prunefs/scan/parallel"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// maxBranches is the most folders that narrowing lists one by one. Beyond that, whole
// pages of a deep listing take fewer requests.
const maxBranches = 64

// canNarrow reports whether it can pay to list the source level by level. A stream's log
// must be checked against all its files.
func (s *fileSource) canNarrow() bool {
	m := s.members[0]
	_, paged := m.Store.(store.Pager)
	return paged && len(s.members) == 1 && m.Dir && m.pattern == nil && s.streams == nil
}

// narrowed lists a remote folder without the subfolders that the filter rules out,
// unless one page holds it all.
func (s *fileSource) narrowed(ctx context.Context, filter *table.PartitionFilter) (*fileSet, error) {
	if set, err := s.ifSmall(ctx); set != nil || err != nil {
		return set, err
	}
	n := narrowing{source: s, filter: filter, folders: []location{s.members[0].location}}
	best := s
	for {
		ruledOut := len(n.unlisted)
		deeper, err := n.descend(ctx)
		if err != nil {
			return nil, err
		}
		if !deeper {
			break
		}
		if len(n.unlisted) > ruledOut {
			best = n.result()
		}
	}
	set, err := best.list(ctx)
	// A value found further down may have changed a type that the filter was shown.
	if err == nil && best != s && (len(set.files) == 0 || !typesHold(n.shown, set.keys)) {
		return s.list(ctx)
	}
	return set, err
}

// ifSmall returns nil for a source of more than one page, and remembers that for good.
func (s *fileSource) ifSmall(ctx context.Context) (*fileSet, error) {
	type probe struct {
		set   *fileSet
		large bool
	}
	found, err := metacache.Refresh(ctx, s.lister.env.Cache, "folder page "+s.key, s.maxAge(),
		func(ctx context.Context, previous probe) (probe, int64, error) {
			if previous.large {
				return previous, 0, nil
			}
			set, size, err := s.load(ctx, previous.set, true)
			if errors.Is(err, errLarge) {
				return probe{large: true}, 0, nil
			}
			return probe{set: set}, size, err
		})
	return found.set, err
}

// narrowing goes down a tree of key=value folders, a level at a time.
type narrowing struct {
	source   *fileSource
	filter   *table.PartitionFilter
	folders  []location     // every file that may match is below one of these
	unlisted []string       // the names of the folders ruled out
	shown    []vector.Field // the keys by which they were
}

// descend goes one level down, and reports whether it could.
func (n *narrowing) descend(ctx context.Context) (bool, error) {
	children, err := n.children(ctx)
	if err != nil || len(children) == 0 {
		return false, err
	}
	names := make([]string, len(children))
	for i, child := range children {
		names[i] = strings.TrimPrefix(child.URL(), n.source.base)
	}
	keys, partitions, err := parsePartitions(append(names, n.unlisted...))
	if err != nil {
		return false, nil //nolint:nilerr // The full listing reports it, if it concerns any file.
	}
	p := pruner{filter: n.filter, keys: keys}
	var kept []location
	var skipped []string
	for i, child := range children {
		// When nothing can match, one folder is still needed, for the columns.
		if p.skips(&partitions[i], "") && (len(kept) > 0 || i < len(children)-1) {
			skipped = append(skipped, names[i])
		} else {
			kept = append(kept, child)
		}
	}
	if len(kept) > maxBranches {
		return false, nil
	}
	n.folders = kept
	if len(skipped) > 0 {
		n.unlisted, n.shown = append(n.unlisted, skipped...), append(n.shown, keys...)
	}
	return true, nil
}

// children returns the next level, or nothing unless it is key=value folders alone.
func (n *narrowing) children(ctx context.Context) ([]location, error) {
	listings := make([]*listing, len(n.folders))
	err := parallel.Each(ctx, len(listings), maxBranches, func(ctx context.Context, i int) (err error) {
		listings[i], err = n.source.lister.listPlain(ctx, n.folders[i])
		return err
	})
	if err != nil {
		return nil, err
	}
	var children []location
	for i, listed := range listings {
		for _, o := range listed.entries {
			name := o.Name()
			if _, _, partition := cutPartition(name); o.Dir && partition && !hidden(name) {
				children = append(children, n.folders[i].at(o.Path))
			} else if name == streamLog || !hidden(name) && (o.Dir || isData(name) && o.Size > 0) {
				return nil, nil
			}
		}
	}
	return children, nil
}

// result returns the source of the folders that are left.
func (n *narrowing) result() *fileSource {
	members := make([]member, len(n.folders))
	for i, folder := range n.folders {
		members[i].location = folder
	}
	s := n.source.lister.newSource(n.source.base, members...)
	s.unlisted = slices.Clone(n.unlisted)
	s.key += "\x00without\x00" + strings.Join(s.unlisted, "\x00")
	return s
}

// typesHold reports whether the keys that a filter was shown have the same types among keys.
func typesHold(shown, keys []vector.Field) bool {
	for _, f := range shown {
		if !slices.ContainsFunc(keys, func(key vector.Field) bool { return strings.EqualFold(key.Name, f.Name) && key.Type.Equal(f.Type) }) {
			return false
		}
	}
	return true
}
