package iceberg

import (
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"prunefs/scan/store"
	"prunefs/scan/table"
)

// paths turns the locations in a table's metadata into files.
//
// Iceberg records absolute locations, and a table that is copied keeps the old ones. So where
// a table was found in a folder, that folder stands in for the recorded location, whatever
// scheme and host a path has. Where a catalog named it, locations mean what they say.
type paths struct {
	locator *table.Locator
	key     string // differs between any two tables

	location     string // as recorded, with a slash at the end
	origin, root string // its two halves
	moved        bool   // the locator's folder stands in for it
}

func newPaths(lake *table.Lake, source table.Source, m *Metadata) *paths {
	p := &paths{locator: lake.Locator(source), location: strings.TrimRight(m.doc.Location, "/") + "/"}
	p.origin, p.root = splitLocation(p.location)
	p.moved = source.At.Store != nil
	// A folder with the metadata says nothing of where the table is, if the two are apart.
	if metadataPath := string(m.doc.Properties["write.metadata.path"]); metadataPath != "" && table.IsAbsolute(p.name(metadataPath+"/")) {
		p.moved = false
	}
	p.key = fmt.Sprintf("%s %s %v", m.doc.UUID, p.location, source.Store)
	if p.moved {
		p.key += source.At.Key()
	}
	return p
}

// splitLocation also drops the ./ that writers put before some relative paths and not others.
func splitLocation(location string) (origin, rest string) {
	origin, rest = table.SplitLocation(location)
	return origin, strings.TrimPrefix(rest, "./")
}

// name gives every spelling of a file one name: its path within the table or, outside it, an
// absolute path or a URL. Nothing in it is percent-decoded.
func (p *paths) name(location string) string {
	if name, ok := strings.CutPrefix(location, p.location); ok && !path.IsAbs(name) {
		return name
	}
	origin, rest := splitLocation(location)
	// Every path would be inside a table at the top of a bucket, were the bucket ignored.
	if origin == p.origin || p.moved && p.root != "/" {
		if name, ok := strings.CutPrefix(rest, p.root); ok && (p.moved || !path.IsAbs(name)) {
			return strings.TrimLeft(name, "/")
		}
	}
	return origin + rest
}

// locate returns the Store and Path of a name. With an error, they serve only to name the file.
func (p *paths) locate(name string) (store.Object, error) {
	if !p.moved && !table.IsAbsolute(name) {
		name = p.location + name
	}
	return p.locator.Locate(name)
}

// withTrueSize calls read for a file with the size that the table records, which saves a
// request. Writers get sizes wrong, so after a failure it asks the store and tries again.
func withTrueSize[T any](ctx context.Context, file store.Object, read func(store.Object) (T, error)) (result T, err error) {
	if file.Size > 0 {
		result, err = read(file.Pinned())
		if err == nil || errors.Is(err, store.ErrNotFound) {
			return result, err
		}
	}
	actual, statErr := file.Store.Stat(ctx, file.Path)
	switch {
	case err != nil && (statErr != nil || actual.Size == file.Size):
		return result, err
	case statErr != nil:
		return result, statErr
	}
	return read(actual)
}
