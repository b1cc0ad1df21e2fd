package delta

import (
	"net/url"
	"path"
	"strings"

	"prunefs/scan/table"
)

// canonical gives every spelling of a file in the log one name: its path within
// the table or, outside it, an absolute path or a URL. It is decoded exactly once.
func (l *tableLog) canonical(uri string) string {
	if strings.Contains(uri, ":/") {
		if origin, rest := table.SplitLocation(uri); rest != uri {
			name, _ := table.Below(l.folder, origin+path.Clean(decode(rest)))
			return name
		}
	}
	name := path.Clean(decode(uri))
	if name[0] != '/' && name != ".." && !strings.HasPrefix(name, "../") {
		return name
	}
	origin, folder := table.SplitLocation(l.folder.URL())
	if name[0] != '/' {
		name, _ = table.Below(l.folder, origin+path.Join(folder, name))
	} else if inside, ok := table.Below(l.folder, origin+name); ok {
		name = inside
	} // Any other path without a scheme is a local one, as it is to Spark.
	return name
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
