package folder

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

// A managed table has a log that says which of its files are alive. The others hold
// deleted, rewritten or uncommitted rows, so reading them all would be wrong.

const (
	deltaLog        = "_delta_log"
	icebergMetadata = "metadata"
	icebergData     = "data"
	icebergTable    = "an Iceberg table"
)

// markers are the subfolders that give a managed table away. Iceberg's has an
// ordinary name, and is known by what it holds.
var markers = map[string]string{
	deltaLog:          "a Delta table",
	".hoodie":         "a Hudi table",
	"_spark_metadata": "the output of a Spark stream, with a _spark_metadata log",
}

type location struct {
	store store.Store
	path  string
}

// knownTables returns the kinds of the managed tables seen earlier in a store, by folder.
func (m *managedTables) knownTables(s store.Store) map[string]string {
	known := map[string]string{}
	for key, format := range m.known.Range {
		if at := key.(location); at.store == s {
			known[at.path] = format.(table.Format).Traits().Name
		}
	}
	return known
}

func isIcebergFile(o store.Object) bool {
	name := strings.TrimSuffix(o.Name(), ".gz")
	return strings.HasSuffix(name, ".metadata.json") && !o.Dir &&
		strings.HasSuffix("/"+parent(o.Path), "/"+icebergMetadata)
}

func managedError(folder Place, kind string) error {
	advice := "prunefs does not read that format, and its raw files may include dead rows"
	if kind == markers[deltaLog] {
		advice = "its raw files include dead rows, so read it by its own name"
	}
	return fmt.Errorf("%s is %s: %s (a --table glob reads the raw files anyway)", folder.URL(), kind, advice)
}

// checkAbove fails if a folder lies inside a managed table of its source.
func (c *Catalog) checkAbove(ctx context.Context, folder Place) error {
	for len(folder.Path) > len(folder.Root) {
		folder = folder.at(parent(folder.Path))
		if _, err := c.listUnmanaged(ctx, folder); err != nil {
			return err
		}
	}
	return nil
}

// CheckSource fails if a source's folder is a partition of a managed table above it, or
// the data folder of an Iceberg table. A folder that cannot be read is taken for plain.
func CheckSource(ctx context.Context, source Place) error {
	for folder := source; folder.Path != parent(folder.Path); {
		above := folder.at(parent(folder.Path))
		if folder.Name() == icebergData {
			if files, _ := above.Store.List(ctx, store.Join(above.Path, icebergMetadata), ""); slices.ContainsFunc(files, isIcebergFile) {
				return managedError(above, icebergTable)
			}
		}
		if _, _, partition := cutPartition(folder.Name()); !partition {
			break
		}
		for _, marker := range slices.Sorted(maps.Keys(markers)) {
			if o, err := above.Store.Stat(ctx, store.Join(above.Path, marker)); err == nil && o.Dir {
				return managedError(above, markers[marker])
			}
		}
		folder = above
	}
	return ctx.Err()
}

// listUnmanaged is List for a folder that must not be a managed table.
func (c *Catalog) listUnmanaged(ctx context.Context, folder Place) (*Listing, error) {
	listing, err := c.List(ctx, folder)
	if err != nil {
		return nil, err
	}
	if listing.Format != nil {
		return nil, managedError(folder, listing.Format.Traits().Name)
	}
	for _, o := range listing.entries {
		if kind, ok := markers[o.Name()]; ok && o.Dir {
			return nil, managedError(folder, kind)
		}
		if o.Dir && o.Name() == icebergMetadata {
			metadata, err := c.List(ctx, folder.at(o.Path))
			if err != nil {
				return nil, err
			}
			if slices.ContainsFunc(metadata.entries, isIcebergFile) {
				return nil, managedError(folder, icebergTable)
			}
		}
	}
	return listing, nil
}
