package delta

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
)

// errGap marks a log with a commit missing from its middle.
var errGap = errors.New("the log has a gap")

// logFile is a commit, or a compaction of the commits from first to version.
type logFile struct {
	store.Object
	first, version int64
}

// checkpoint is every file of one checkpoint, sidecars aside.
type checkpoint struct {
	version int64
	parts   []store.Object
}

// listing is the usable files of a log from some version on, oldest first.
type listing struct {
	commits     []logFile
	checkpoints []checkpoint // complete ones only
	compactions map[int64][]logFile
}

const versionDigits = 20

// What may follow the version in a name.
var (
	wholeCheckpoint = lazyregexp.New(`^\.checkpoint\.(parquet|[0-9a-fA-F-]{36}\.(json|parquet))$`)
	checkpointPart  = lazyregexp.New(`^\.checkpoint\.(\d{10})\.(\d{10})\.parquet$`)
	compaction      = lazyregexp.New(`^\.(\d{20})\.compacted\.json$`)
)

// list returns the log's files of version from and later.
func (l *tableLog) list(ctx context.Context, from int64) (*listing, error) {
	objects, err := l.folder.Store.List(ctx, l.path(), fmt.Sprintf("%0*d", versionDigits, from))
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return nil, err
	}
	return classify(objects), nil
}

// classify sorts out a folder's entries, which are in byte order.
func classify(objects []store.Object) *listing {
	found := &listing{compactions: map[int64][]logFile{}}
	type partSet struct{ version, count int64 }
	parts := map[partSet][]store.Object{}
	for _, o := range objects {
		name := o.Name()
		if o.Dir || len(name) <= versionDigits {
			continue
		}
		version, rest := parseVersion(name[:versionDigits]), name[versionDigits:]
		switch {
		case version < 0:
		case rest == ".json":
			found.commits = append(found.commits, logFile{o, version, version})
		case o.Size == 0: // a checkpoint or compaction whose writer died
		case wholeCheckpoint().MatchString(rest):
			found.checkpoints = append(found.checkpoints, checkpoint{version, []store.Object{o}})
		case checkpointPart().MatchString(rest):
			match := checkpointPart().FindStringSubmatch(rest)
			set := partSet{version, parseVersion(match[2])}
			if parseVersion(match[1]) == int64(len(parts[set]))+1 {
				parts[set] = append(parts[set], o)
			}
		case compaction().MatchString(rest):
			if last := parseVersion(compaction().FindStringSubmatch(rest)[1]); last >= version {
				found.compactions[version] = append(found.compactions[version], logFile{o, version, last})
			}
		}
	}
	for set := range parts {
		if int64(len(parts[set])) == set.count {
			found.checkpoints = append(found.checkpoints, checkpoint{set.version, parts[set]})
		}
	}
	// Among checkpoints of one version, the one with the fewest parts is last.
	slices.SortStableFunc(found.checkpoints, func(a, b checkpoint) int {
		return cmp.Or(cmp.Compare(a.version, b.version), len(b.parts)-len(a.parts))
	})
	return found
}

// parseVersion returns the number that digits spell, or -1.
func parseVersion(digits string) int64 {
	n, err := strconv.ParseUint(digits, 10, 62)
	if err != nil {
		return -1
	}
	return int64(n)
}

// newest returns the highest version listed, or -1.
func (l *listing) newest() int64 {
	newest := int64(-1)
	if n := len(l.commits); n > 0 {
		newest = l.commits[n-1].version
	}
	if c := l.checkpointFor(latest); c != nil {
		newest = max(newest, c.version)
	}
	return newest
}

// oldest returns the first version that can be rebuilt, or -1.
func (l *listing) oldest() int64 {
	if _, ok := l.commit(0); ok || len(l.compactions[0]) > 0 {
		return 0
	}
	if len(l.checkpoints) > 0 {
		return l.checkpoints[0].version
	}
	return -1
}

func (l *listing) search(version int64) (int, bool) {
	return slices.BinarySearchFunc(l.commits, version, func(f logFile, v int64) int { return cmp.Compare(f.version, v) })
}

func (l *listing) hasCommits(first, last int64) bool {
	from, _ := l.search(first)
	to, _ := l.search(last + 1)
	return int64(to-from) == last-first+1
}

func (l *listing) commit(version int64) (logFile, bool) {
	i, ok := l.search(version)
	if !ok {
		return logFile{}, false
	}
	return l.commits[i], true
}

// checkpointFor returns the newest checkpoint at or before a version, or nil.
func (l *listing) checkpointFor(version int64) *checkpoint {
	for i, c := range slices.Backward(l.checkpoints) {
		if c.version <= version {
			return &l.checkpoints[i]
		}
	}
	return nil
}

// lastFile returns the file that stands for a version: its commit or, if that was
// cleaned up, its checkpoint.
func (l *listing) lastFile(version int64) (store.Object, bool) {
	if f, ok := l.commit(version); ok {
		return f.Object, true
	}
	if c := l.checkpointFor(version); c != nil && c.version == version {
		return c.parts[0], true
	}
	return store.Object{}, false
}

// continues reports whether this is the log that a snapshot was made from.
func (l *listing) continues(s *state) bool {
	lastFile, ok := l.lastFile(s.version)
	return ok && lastFile.Identity() == s.lastFile.Identity()
}

// segment is the files that lead to one version, from nothing or from a snapshot.
type segment struct {
	version    int64
	lastFile   store.Object
	checkpoint *checkpoint // may be nil
	commits    []logFile
}

// segment returns the commits after one version up to another. A compaction stands
// in only for commits that are gone: some writers get compactions wrong, and commits
// are read in parallel anyway.
func (l *listing) segment(after, version int64) (*segment, error) {
	s := &segment{version: version}
	for next := after + 1; next <= version; {
		file, ok := l.commit(next)
		for _, compacted := range l.compactions[next] {
			if compacted.version <= version && !l.hasCommits(next, compacted.version) {
				file, ok = compacted, true
			}
		}
		if !ok {
			return nil, fmt.Errorf("%w: version %d is missing", errGap, next)
		}
		if file.Err != nil {
			return nil, file.Err
		}
		s.commits = append(s.commits, file)
		next = file.version + 1
	}
	var ok bool
	s.lastFile, ok = l.lastFile(version)
	if !ok {
		return nil, fmt.Errorf("%w: version %d is missing", errGap, version)
	}
	return s, nil
}
