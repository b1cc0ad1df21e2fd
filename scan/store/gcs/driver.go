// Package gcs reads buckets of Google Cloud Storage through its JSON API. An object's
// version is its generation.
package gcs

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"

	"prunefs/scan/store"
	"prunefs/scan/store/remote"
)

const googleEndpoint = "https://storage.googleapis.com"

type driver struct {
	buckets     *remote.Buckets
	connections *http.Transport
	account     *account
}

// NewDriver returns the driver of gs:// URLs.
func NewDriver(registry *store.Registry) store.Driver {
	return &driver{buckets: remote.NewBuckets(registry), connections: remote.NewTransport(nil), account: newAccount()}
}

func (*driver) Schemes() []string { return []string{"gs", "gcs"} }

// Resolve takes the object's name as written, with no percent-decoding, as Google's tools do.
func (d *driver) Resolve(_ context.Context, location string, options store.Options) (store.Object, error) {
	_, rest, _ := strings.Cut(location, "://")
	name, key, _ := strings.Cut(rest, "/")
	if name == "" || strings.ContainsAny(name, "@:*?[#% ") {
		return store.Object{}, fmt.Errorf("%q does not start with a bucket's name; write gs://BUCKET/PREFIX", store.Redact(location))
	}
	bucket, err := d.buckets.Open(name, options, func() (remote.Config, error) { return d.connect(name, options) })
	if err != nil {
		return store.Object{}, fmt.Errorf("gs://%s: %w", name, err)
	}
	return store.Object{Store: bucket, Path: strings.Trim(key, "/")}, nil
}

func (d *driver) connect(bucket string, options store.Options) (remote.Config, error) {
	own := d.account.credentials
	emulator := os.Getenv("STORAGE_EMULATOR_HOST")
	if emulator != "" {
		own = d.account.emulatorCredentials()
		if !strings.Contains(emulator, "://") {
			emulator = "http://" + emulator
		}
	}
	access, err := remote.ChooseAccess(options, emulator, own)
	if err != nil {
		return remote.Config{}, err
	}
	s := &service{
		client:   d.buckets.NewClient(d.connections, remote.TemporaryRedirects),
		endpoint: strings.TrimSuffix(cmp.Or(access.Endpoint, googleEndpoint), "/storage/v1"),
		bucket:   bucket,
	}
	if options.RequesterPays {
		s.payer = d.account
	}
	return remote.Config{Access: access, Service: s, URL: "gs://" + bucket, Server: s.endpoint}, nil
}
