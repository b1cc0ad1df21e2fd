// Package httpfile reads single files from web servers, by range requests.
//
// A file's version is its ETag or, failing that, its Last-Modified time and size. A file
// that cannot be read in parts, because the server ignores ranges or names no version,
// is downloaded whole and read from that copy.
package httpfile

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

type driver struct {
	buckets     *remote.Buckets
	connections *http.Transport
	downloadDir string
}

// NewDriver returns the driver of http:// and https:// URLs.
func NewDriver(registry *store.Registry) store.Driver {
	return &driver{buckets: remote.NewBuckets(registry), connections: remote.NewTransport(nil), downloadDir: registry.CacheDir}
}

func (*driver) Schemes() []string { return []string{"https", "http"} }

// Resolve keeps the URL's user and query inside the Store, since they may be credentials.
// The Path is the URL's, decoded.
func (d *driver) Resolve(_ context.Context, location string, _ store.Options) (store.Object, error) {
	u, err := url.Parse(location)
	if err != nil || u.Host == "" {
		return store.Object{}, fmt.Errorf("%q is not a URL like https://HOST/FILE.parquet; write a %% in a name as %%25", store.Redact(location))
	}
	u.RawQuery = strings.ReplaceAll(u.RawQuery, " ", "%20")
	origin := u.Scheme + "://" + u.Host
	var secret string
	if u.User != nil || u.RawQuery != "" || u.RawPath != "" {
		secret = u.String()
	}
	server, err := d.buckets.Open(origin+" "+secret, store.Options{}, func() (remote.Config, error) {
		s := &service{client: d.buckets.NewClient(d.connections, remote.AllRedirects), base: *u, downloadDir: d.downloadDir}
		access := remote.Access{Endpoint: origin, Advice: "the server refuses this URL; if it is signed, it may have expired"}
		return remote.Config{Access: access, Service: s, URL: origin, Secret: secret}, nil
	})
	return store.Object{Store: server, Path: strings.TrimPrefix(u.Path, "/")}, err
}
