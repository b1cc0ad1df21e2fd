package delta

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"

	"prunefs/scan/store"
	"prunefs/scan/store/local"
)

// absoluteURI matches a scheme and perhaps an authority. A slash must follow the
// colon, since writers leave colons unescaped in relative paths.
var absoluteURI = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*):(?://([^/]*))?(/.*)$`)

// canonical gives every spelling of a file in the log one name: its path within
// the table or, outside it, an absolute path or a URL. It is decoded exactly once.
func (l *tableLog) canonical(uri string) string {
	if strings.Contains(uri, ":/") {
		if match := absoluteURI.FindStringSubmatch(uri); match != nil {
			name, _ := below(l.folder, originOf(strings.ToLower(match[1]), match[2])+path.Clean(decode(match[3])))
			return name
		}
	}
	name := path.Clean(decode(uri))
	if name[0] != '/' && name != ".." && !strings.HasPrefix(name, "../") {
		return name
	}
	origin, folder := splitURL(l.folder.URL())
	if name[0] != '/' {
		name, _ = below(l.folder, origin+path.Join(folder, name))
	} else if inside, ok := below(l.folder, origin+name); ok {
		name = inside
	} // Any other path without a scheme is a local one, as it is to Spark.
	return name
}

// originOf spells a scheme and bucket as stores do. It is "" for a local file.
func originOf(scheme, authority string) string {
	switch {
	case scheme == "file" && (authority == "" || authority == "localhost"):
		return ""
	case scheme == "s3a" || scheme == "s3n": // Hadoop's names for S3
		scheme = "s3"
	}
	return scheme + "://" + authority
}

// decode undoes percent-encoding. A path that is not valid in it was never encoded.
func decode(uri string) string {
	if strings.IndexByte(uri, '%') >= 0 {
		if decoded, err := url.PathUnescape(uri); err == nil {
			return decoded
		}
	}
	return uri
}

// splitURL cuts a URL before the slash that starts its path. An absolute local
// path has the origin "".
func splitURL(location string) (origin, rest string) {
	scheme, rest, found := strings.Cut(location, "://")
	if !found || strings.HasPrefix(location, "/") {
		return "", location
	}
	authority, rest, _ := strings.Cut(rest, "/")
	return scheme + "://" + authority, "/" + rest
}

// below returns the path of a location within a folder, or else the location itself.
func below(folder store.Object, location string) (string, bool) {
	return strings.CutPrefix(location, strings.TrimSuffix(folder.URL(), "/")+"/")
}

func isExternal(name string) bool {
	return strings.HasPrefix(name, "/") || strings.Contains(name, "://")
}

// place is the store behind an origin, or why there is none.
type place struct {
	store store.Store
	err   error
}

// resolveExternal opens the stores of the files in the log that are outside the table
// and may be read, so that naming a file later takes no request.
func (l *tableLog) resolveExternal(ctx context.Context, set *fileSet) (map[string]place, error) {
	places := map[string]place{}
	for _, b := range set.blocks {
		for row := range int32(b.len()) {
			name := b.names.at(row)
			if !isExternal(name) || !l.allows(name) {
				continue
			}
			if origin, _ := splitURL(name); places[origin] == (place{}) {
				found, err := l.open(ctx, origin)
				if err != nil {
					return nil, err
				}
				places[origin] = found
			}
		}
	}
	return places, nil
}

// open finds the store of an origin. Its error is one that may pass with time.
func (l *tableLog) open(ctx context.Context, origin string) (place, error) {
	for _, known := range append([]store.Object{l.folder}, l.lake.Roots()...) {
		if its, _ := splitURL(known.URL()); its == origin {
			return place{store: known.Store}, nil
		}
	}
	root, err := l.lake.Stores.Resolve(ctx, origin+"/", l.stores)
	if ctx.Err() != nil {
		return place{}, ctx.Err()
	}
	return place{root.Store, err}, nil
}

func (l *tableLog) allows(location string) bool {
	for _, root := range l.lake.Roots() {
		if _, ok := below(root, location); ok {
			return true
		}
	}
	return l.lake.AllowExternal
}

// locate returns the store and path of a canonical name. With an error, they
// serve only to name the file.
func (l *tableLog) locate(name string, placeOf func(origin string) place) (store.Object, error) {
	if !isExternal(name) {
		return store.Object{Store: l.folder.Store, Path: store.Join(l.folder.Path, name)}, nil
	}
	unreadable := store.Object{Store: local.New(), Path: name}
	if !l.allows(name) {
		return unreadable, fmt.Errorf("%w: the log of %s names %s, outside the mounted sources; --allow-external permits that",
			store.ErrDenied, l.folder.URL(), name)
	}
	origin, rest := splitURL(name)
	found := placeOf(origin)
	if found.err != nil {
		return unreadable, fmt.Errorf("the log of %s names %s: %w", l.folder.URL(), name, found.err)
	}
	if origin != "" {
		rest = rest[1:]
	}
	return store.Object{Store: found.store, Path: rest}, nil
}
