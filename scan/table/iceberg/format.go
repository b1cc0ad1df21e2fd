package iceberg

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

// metadataFolder is the subfolder of a table that holds its metadata files.
const metadataFolder = "metadata"

// format opens the tables that are found in folders.
type format struct {
	lake *table.Lake
	pins sync.Map // of *Metadata by the source's Key, out of reach of the cache's evictions
}

// New returns the Iceberg format.
func New(lake *table.Lake) table.Format { return &format{lake: lake} }

func (*format) Traits() table.Traits { return traits() }

func traits() table.Traits {
	return table.Traits{
		Name: "an Iceberg table", Marker: table.Marker{Folder: metadataFolder, File: isMetadataFile},
		Versions: true, Refs: true, Metadata: []string{historyTable, addsTable, refsTable},
	}
}

func (f *format) Open(source table.Source) table.Table {
	return NewTable(f.lake, func(ctx context.Context) (*Metadata, table.Source, error) {
		metadata, err := f.current(ctx, source)
		return metadata, tableFolder(source), err
	})
}

// current returns the newest metadata of a source, or what it was pinned at.
func (f *format) current(ctx context.Context, source table.Source) (*Metadata, error) {
	if pinned, ok := f.pins.Load(source.At.Key()); ok && source.Pin {
		return pinned.(*Metadata), nil
	}
	metadata, err := findCurrent(ctx, f.lake.Env, source)
	if err != nil || !source.Pin {
		return metadata, err
	}
	pinned, _ := f.pins.LoadOrStore(source.At.Key(), metadata)
	return pinned.(*Metadata), nil
}

// tableFolder turns a source that is a metadata file into the folder of its table. If the
// file is not in a metadata folder, that is unknown.
func tableFolder(source table.Source) table.Source {
	if source.At.Dir {
		return source
	}
	folder, found := strings.CutSuffix("/"+source.At.Path, "/"+metadataFolder+"/"+source.At.Name())
	source.At = store.Object{Store: source.At.Store, Path: strings.TrimPrefix(folder, "/"), Dir: true}
	source.Prefix = strings.TrimSuffix(source.Prefix, metadataFolder+"/")
	if !found {
		source.At = store.Object{}
	}
	return source
}

// Current returns a table's newest metadata, and how its files are reached. If the source has
// a folder, that takes the place of the location that the metadata records.
type Current func(ctx context.Context) (*Metadata, table.Source, error)

// NewTable returns the table whose state comes from current, which does its own caching.
func NewTable(lake *table.Lake, current Current) table.Table { return &liveTable{lake, current} }

type liveTable struct {
	lake    *table.Lake
	current Current
}

func (*liveTable) Traits() table.Traits { return traits() }

func (t *liveTable) Snapshot(ctx context.Context, request table.Request) (*table.Snapshot, error) {
	metadata, source, err := t.current(ctx)
	if err != nil {
		return nil, err
	}
	s := &state{env: t.lake.Env, metadata: metadata, source: source, paths: newPaths(t.lake, source, metadata)}
	if err := s.choose(request.Selector); err != nil {
		return nil, err
	}
	return s.snapshot(), nil
}

// Check lets most faults pass, since the next commit may cure them.
func (t *liveTable) Check(ctx context.Context) error {
	_, source, err := t.current(ctx)
	if err == nil || source.Pin || errors.Is(err, table.ErrNotTable) || errors.Is(err, store.ErrDenied) {
		return err
	}
	slog.Warn("the table cannot be read", "table", source.Name, "error", err)
	return ctx.Err()
}
