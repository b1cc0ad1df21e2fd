package delta

import (
	"context"
	"fmt"
	"math"
	"sync"
	"time"
	"weak"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/table"
)

// LogFolder is the subfolder that makes a folder a Delta table.
const LogFolder = "_delta_log"

// The failures that callers tell apart.
var (
	// ErrNotTable is for a folder whose log is absent or has no commit.
	ErrNotTable = table.NewError(table.ErrNotTable, "not a Delta table")
	// ErrNoVersion is for a version or time that the log does not reach. The
	// request is at fault, and not the table.
	ErrNoVersion = table.NewError(table.ErrRequest, "no such version")
)

// Reader gives the snapshots of all the tables of a mount. Its methods may be
// called in parallel, and cost no request while the cache is fresh.
type Reader struct {
	env  *scan.Env
	lake *table.Lake

	// Both are keyed by the Key of the table's folder.
	pins   sync.Map // *state, out of reach of the cache's evictions
	recent sync.Map // weak.Pointer[state], the newest loaded, to build others on
}

// NewReader returns a reader that caches in env and works within its budget.
func NewReader(lake *table.Lake) *Reader {
	return &Reader{env: lake.Env, lake: lake}
}

// latest stands for the newest version, where a version is asked for.
const latest = math.MaxInt64

// Latest returns the table's newest version, or the pinned one.
func (r *Reader) Latest(ctx context.Context, source table.Source) (*Snapshot, error) {
	folder := source.At.Key()
	if pinned, ok := r.pins.Load(folder); ok && source.Pin {
		return r.snapshot(source, pinned.(*state)), nil
	}
	current, err := r.cached(ctx, source, latest)
	if err != nil {
		return nil, err
	}
	if source.Pin {
		pinned, _ := r.pins.LoadOrStore(folder, current)
		current = pinned.(*state)
	}
	return r.snapshot(source, current), nil
}

// Version returns the table as it was after the given commit. A pinned table has
// no versions past its pin.
func (r *Reader) Version(ctx context.Context, source table.Source, version int64) (*Snapshot, error) {
	if version < 0 || version == latest {
		return nil, fmt.Errorf("%w: %s has no version %d", ErrNoVersion, source.Name, version)
	}
	if source.Pin {
		return r.beforePin(ctx, source, version)
	}
	past, err := r.cached(ctx, source, version)
	if err != nil {
		return nil, err
	}
	return r.snapshot(source, past), nil
}

// AsOf returns the newest version that was committed at or before a time.
func (r *Reader) AsOf(ctx context.Context, source table.Source, at time.Time) (*Snapshot, error) {
	newest, err := r.Latest(ctx, source)
	if err != nil {
		return nil, err
	}
	version, err := newest.versionAt(ctx, at)
	if err != nil {
		return nil, err
	}
	if version == newest.Version {
		return newest, nil
	}
	return r.Version(ctx, source, version)
}

// cached returns a version that the log held at most source.Refresh ago.
func (r *Reader) cached(ctx context.Context, source table.Source, version int64) (*state, error) {
	folder := source.At.Key()
	key := fmt.Sprint("delta ", version, " ", folder)
	return metacache.Refresh(ctx, r.env.Cache, key, source.Refresh, func(ctx context.Context, base *state) (*state, int64, error) {
		if recent, ok := r.recent.Load(folder); ok && base == nil {
			base = recent.(weak.Pointer[state]).Value()
		}
		loaded, err := r.logOf(source).load(ctx, base, version)
		if err != nil {
			return nil, 0, err
		}
		if version == latest {
			r.recent.Store(folder, weak.Make(loaded))
		}
		return loaded, loaded.size, nil
	})
}

// beforePin returns a version of the very table that was pinned.
func (r *Reader) beforePin(ctx context.Context, source table.Source, version int64) (*Snapshot, error) {
	pinned, err := r.Latest(ctx, source)
	if err != nil || version == pinned.Version {
		return pinned, err
	}
	if version > pinned.Version {
		return nil, fmt.Errorf("%w: version %d of %s is past version %d, where the table is pinned",
			ErrNoVersion, version, source.Name, pinned.Version)
	}
	key := fmt.Sprint("delta ", version, " before ", pinned.state.identity)
	past, err := metacache.Get(ctx, r.env.Cache, key, func(ctx context.Context) (*state, int64, error) {
		loaded, err := pinned.log.load(ctx, nil, version)
		if err != nil {
			return nil, 0, err
		}
		return loaded, loaded.size, pinned.state.checkLastFile(ctx)
	})
	if err != nil {
		return nil, err
	}
	return r.snapshot(source, past), nil
}

// Snapshot is one version of a table. It never changes.
type Snapshot struct {
	Version int64
	Table   *table.Snapshot

	source table.Source
	log    *tableLog
	state  *state
}

func (r *Reader) snapshot(source table.Source, s *state) *Snapshot {
	log := r.logOf(source)
	return &Snapshot{Version: s.version, source: source, log: log, state: s, Table: &table.Snapshot{
		Name:       source.Name,
		Fields:     s.fields,
		Partitions: s.schema.partitions,
		MatchByID:  s.schema.mapping == mapByID,
		IgnoreCase: s.schema.mapping == unmapped,
		Files:      &fileList{state: s, log: log, prefix: source.Prefix},
		WhyGone:    "it may have been vacuumed",
		Version:    fmt.Sprint(s.version),
		Identity:   s.identity + " " + source.Prefix,
		ModTime:    s.lastFile.ModTime,
		Notes:      []scan.Note{{Key: "version", Value: fmt.Sprint(s.version)}},
	}}
}
