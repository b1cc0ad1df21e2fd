package delta

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/store"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// tableLog reads the log of one table.
type tableLog struct {
	env     *scan.Env
	locator *table.Locator
	folder  store.Object
}

func (r *Reader) logOf(source table.Source) *tableLog {
	return &tableLog{env: r.env, locator: r.lake.Locator(source), folder: source.At}
}

func (l *tableLog) path() string { return store.Join(l.folder.Path, LogFolder) }

// load returns a version as the log has it now. base, an earlier snapshot or nil,
// only saves work.
func (l *tableLog) load(ctx context.Context, base *state, version int64) (*state, error) {
	// A listing is not atomic, and a clean-up or a new table may follow it.
	const attempts = 3
	for attempt := 1; ; attempt++ {
		loaded, err := l.advance(ctx, base, version)
		if loaded == nil && err == nil {
			loaded, err = l.rebuild(ctx, version)
		}
		if err == nil {
			return loaded, nil
		}
		raced := errors.Is(err, errGap) || errors.Is(err, store.ErrChanged) || errors.Is(err, store.ErrNotFound)
		if !raced || attempt == attempts {
			return nil, fmt.Errorf("%s: %w", l.folder.URL(), err)
		}
	}
}

// manyCommits is how many commits cost about as much to read as a checkpoint.
const manyCommits = 100

// advance brings base up to a version, or returns nil if that takes a rebuild:
//
//	the log since base                     result
//	base's last file is gone or different  rebuild: cleaned up, or another table
//	the version is base's                  base itself
//	the version is absent, or past a gap   rebuild: a checkpoint may bridge it
//	many commits lead up to a checkpoint   rebuild: it is cheaper
//	anything else                          base and the new commits
func (l *tableLog) advance(ctx context.Context, base *state, version int64) (*state, error) {
	if base == nil || base.version > version {
		return nil, nil
	}
	files, err := l.list(ctx, base.version)
	if err != nil || !files.continues(base) {
		return nil, err
	}
	if version == latest {
		version = files.newest()
	}
	if version == base.version {
		return base, nil
	}
	if c := files.checkpointFor(version); c != nil && c.version-base.version > manyCommits {
		return nil, nil
	}
	commits, err := files.segment(base.version, version)
	if err != nil {
		return nil, nil //nolint:nilerr // the rebuild reports the gap, if it matters
	}
	advanced, err := l.replay(ctx, base, commits)
	if err == nil && !l.folder.Store.Remote() {
		// A local listing looks at one file after another, so it can straddle a swap.
		err = base.checkLastFile(ctx)
	}
	return advanced, err
}

// rebuild reads a version from its checkpoint, or from the first commit.
func (l *tableLog) rebuild(ctx context.Context, version int64) (*state, error) {
	files, err := l.listFor(ctx, version)
	if err != nil {
		return nil, err
	}
	switch newest := files.newest(); {
	case newest < 0:
		return nil, fmt.Errorf("%w: %s is gone or has no commit; if the folder is now plain Parquet, mount it again",
			ErrNotTable, LogFolder)
	case version == latest:
		version = newest
	case version > newest:
		return nil, fmt.Errorf("%w: version %d does not exist; the latest is %d", ErrNoVersion, version, newest)
	}
	if oldest := files.oldest(); version < oldest {
		return nil, fmt.Errorf("%w: version %d was cleaned from the log; the oldest left is %d", ErrNoVersion, version, oldest)
	}
	start, after := files.checkpointFor(version), int64(-1)
	if start != nil {
		after = start.version
	}
	commits, err := files.segment(after, version)
	if err != nil {
		return nil, err
	}
	commits.checkpoint = start
	return l.replay(ctx, nil, commits)
}

// listFor lists enough of the log to rebuild a version. The hint spares listing a
// long log, but following it takes three round trips where a short log's whole
// listing takes one, so on a remote store the two race.
func (l *tableLog) listFor(ctx context.Context, version int64) (*listing, error) {
	if !l.folder.Store.Remote() {
		if hinted := l.listFromHint(ctx, version); hinted != nil {
			return hinted, nil
		}
		return l.list(ctx, 0)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	hinted := make(chan *listing, 1)
	go func() {
		var files *listing
		err := budget.Guard(func() error {
			files = l.listFromHint(ctx, version)
			return ctx.Err()
		})
		if err == nil && files != nil {
			hinted <- files
			cancel()
		}
	}()
	whole, err := l.list(ctx, 0)
	select {
	case files := <-hinted:
		return files, nil
	default:
		return whole, err
	}
}

// maxHintBytes is above any real _last_checkpoint, which may embed a schema.
const maxHintBytes = 4 << 20

// listFromHint lists from the checkpoint that _last_checkpoint names. It returns
// nil if the hint is missing, damaged, dangling or too new for the version.
func (l *tableLog) listFromHint(ctx context.Context, version int64) *listing {
	file, err := l.folder.Store.Stat(ctx, store.Join(l.path(), "_last_checkpoint"))
	if err != nil || file.Dir || file.Size > maxHintBytes {
		return nil
	}
	hint, err := store.ReadAll(ctx, file)
	if err != nil {
		return nil
	}
	from, err := strconv.ParseInt(member(vector.AsString(hint), "version"), 10, 64)
	if err != nil || from < 0 || from > version {
		return nil
	}
	files, err := l.list(ctx, from)
	if err != nil || files.checkpointFor(version) == nil {
		return nil
	}
	return files
}
