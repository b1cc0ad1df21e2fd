package s3

import (
	"context"
	"sync"

	"prunefs/scan/store"
)

// driver keeps one client for each set of options.
type driver struct {
	registry *store.Registry

	mu      sync.Mutex
	clients map[store.Options]*Client
}

// NewDriver returns the driver of s3:// URLs, and of Hadoop's names for them.
func NewDriver(registry *store.Registry) store.Driver {
	return &driver{registry: registry, clients: map[store.Options]*Client{}}
}

func (*driver) Schemes() []string { return []string{"s3", "s3a", "s3n"} }

func (d *driver) Resolve(ctx context.Context, location string, options store.Options) (store.Object, error) {
	name, key, _, err := ParseURL(location)
	if err != nil {
		return store.Object{}, err
	}
	client, err := d.client(ctx, options)
	if err != nil {
		return store.Object{}, err
	}
	bucket, err := client.Bucket(ctx, name)
	return store.Object{Store: bucket, Path: key}, err
}

func (d *driver) client(ctx context.Context, options store.Options) (*Client, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if client := d.clients[options]; client != nil {
		return client, nil
	}
	client, err := New(ctx, Options{Endpoint: options.Endpoint, Region: options.Region, Profile: options.Profile, Anonymous: options.Anonymous})
	if err != nil {
		return nil, err
	}
	client.cache = d.registry.Cache()
	d.clients[options] = client
	return client, nil
}
