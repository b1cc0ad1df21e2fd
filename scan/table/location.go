package table

import (
	"context"
	"fmt"
	"path"
	"strings"
	"sync"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
	"prunefs/scan/store/local"
)

// Locator finds the files that one table's metadata names. Whoever can write a table chooses
// those names, so this is the one place that decides which of them may be read:
//
//	a table in a mounted folder    its own folder, and the other mounted ones
//	a table that a catalog names   S3, Google Cloud Storage and Azure
//	with Lake.AllowExternal        anywhere
//
// It sends no request, and may be used in parallel.
type Locator struct {
	lake   *Lake
	source Source
	stores sync.Map // of func() (store.Object, error), by storeKey
}

type storeKey struct {
	origin  string
	options store.Options
}

// Locator returns the Locator of the table whose folder is source.At. That has no Store if
// the table has no folder of its own.
func (l *Lake) Locator(source Source) *Locator { return &Locator{lake: l, source: source} }

// Locate returns the Store and Path of a path inside the table's folder, an absolute local
// path or a URL. None is percent-decoded. With an error, they serve only to name the file.
func (l *Locator) Locate(location string) (store.Object, error) {
	folder := l.source.At
	origin, rest := SplitLocation(location)
	if origin == "" && !path.IsAbs(rest) && folder.Store != nil {
		if !climbs(rest) {
			return store.Object{Store: folder.Store, Path: store.Join(folder.Path, rest)}, nil
		}
		origin, rest = SplitLocation(store.Join(folder.URL(), rest))
	}
	if origin == "" || climbs(rest) {
		rest = path.Clean(rest)
	}
	o, err := l.resolve(origin, rest)
	allowed := l.lake.AllowExternal
	if l.source.Access != nil {
		allowed = allowed || inCloud(origin)
	} else if err == nil {
		if mounted, ok := l.mounted(o); ok {
			return mounted, nil
		}
	}
	unreadable := store.Object{Store: local.New(), Path: origin + rest}
	switch {
	case !allowed:
		return unreadable, fmt.Errorf("%w: %s names %s, outside the mounted sources; --allow-external permits that",
			store.ErrDenied, l.source.Name, unreadable.Path)
	case err != nil:
		return unreadable, fmt.Errorf("%s names %s: %w", l.source.Name, unreadable.Path, err)
	}
	return o, nil
}

// mounted reports whether a file lies in a mounted folder. One in another bucket than the
// table's is returned with that folder's store, and so with its endpoint and credentials.
func (l *Locator) mounted(o store.Object) (store.Object, bool) {
	for _, folder := range append([]store.Object{l.source.At}, l.lake.Roots()...) {
		if inside, ok := Below(folder, o.URL()); ok {
			if o.Store != l.source.At.Store {
				o = store.Object{Store: folder.Store, Path: store.Join(folder.Path, inside)}
			}
			return o, true
		}
	}
	return o, false
}

// resolve returns the object at a path of an origin, whether or not it may be read.
func (l *Locator) resolve(origin, rest string) (store.Object, error) {
	key := storeKey{origin, l.source.Store}
	if l.source.Access != nil {
		key.options = l.source.Access(origin + rest)
	}
	open, ok := l.stores.Load(key)
	if !ok {
		open, _ = l.stores.LoadOrStore(key, sync.OnceValues(func() (store.Object, error) {
			return l.lake.Stores.Resolve(context.Background(), origin+"/", key.options)
		}))
	}
	root, err := open.(func() (store.Object, error))()
	return store.Object{Store: root.Store, Path: store.Join(root.Path, strings.TrimPrefix(rest, "/"))}, err
}

// inCloud reports whether an origin is a bucket, as opposed to this machine or a web server.
func inCloud(origin string) bool {
	scheme := store.Scheme(origin)
	return !store.IsLocal(origin) && scheme != "http" && scheme != "https"
}

// climbs reports whether a path has a ".." element.
func climbs(name string) bool {
	return strings.Contains(name, "..") && strings.Contains("/"+name+"/", "/../")
}

// absoluteURI matches a scheme and perhaps an authority. A slash must follow the
// colon, since writers leave colons unescaped in relative paths.
var absoluteURI = lazyregexp.New(`^([a-zA-Z][a-zA-Z0-9+.-]*):(?://([^/]*)|/)`)

// SplitLocation cuts a URL before the slash that starts its path. The origin is its scheme
// and bucket, with Hadoop's names for S3 replaced. It is "" for a path or a local file: URL.
func SplitLocation(location string) (origin, rest string) {
	if !strings.Contains(location, ":/") {
		return "", location
	}
	match := absoluteURI().FindStringSubmatch(location)
	if match == nil {
		return "", location
	}
	scheme, authority := strings.ToLower(match[1]), match[2]
	rest = "/" + strings.TrimPrefix(location[len(match[0]):], "/")
	switch {
	case scheme == "file" && (authority == "" || authority == "localhost"):
		return "", rest
	case scheme == "s3a" || scheme == "s3n":
		scheme = "s3"
	}
	return scheme + "://" + authority, rest
}

// Below returns the path of a location within a folder, or else the location itself.
func Below(folder store.Object, location string) (string, bool) {
	if folder.Store == nil {
		return location, false
	}
	return strings.CutPrefix(location, strings.TrimSuffix(folder.URL(), "/")+"/")
}

// IsAbsolute reports whether a location is a URL or an absolute path.
func IsAbsolute(location string) bool {
	return strings.HasPrefix(location, "/") || strings.Contains(location, "://")
}
