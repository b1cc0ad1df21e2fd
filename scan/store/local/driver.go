// Package local reads the file system of this machine as a store.Store.
package local

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"strings"

	"prunefs/scan/store"
)

type driver struct{ store store.Store }

// NewDriver returns the driver of plain paths and file: URLs.
func NewDriver(registry *store.Registry) store.Driver { return driver{New(registry.Exclude...)} }

func (driver) Schemes() []string { return []string{"", "file"} }

func (d driver) Resolve(_ context.Context, location string, _ store.Options) (store.Object, error) {
	if store.Scheme(location) == "" {
		return store.Object{Store: d.store, Path: store.Absolute(location)}, nil
	}
	local, err := filePath(location)
	return store.Object{Store: d.store, Path: local}, err
}

// filePath returns the path in file:///PATH, or in file:/PATH as Hadoop prints it.
// A ? or # is part of it, since people paste plain paths after the scheme.
func filePath(source string) (string, error) {
	local := source[len("file:"):]
	if rest, ok := strings.CutPrefix(local, "//"); ok {
		host, below, _ := strings.Cut(rest, "/")
		if host != "" && host != "localhost" {
			return "", fmt.Errorf("%s names the host %q; write file:///PATH with three slashes, or a plain path", source, host)
		}
		local = below
	}
	if plain, err := url.PathUnescape(local); err == nil {
		local = plain
	}
	return path.Clean("/" + local), nil
}
