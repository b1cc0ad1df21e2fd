package store

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"prunefs/scan/store/diskcache"
)

// Driver opens the stores of one service. There is one value for each mount, and it may
// be used in parallel. Making one reads no file and sends no request, so a mount never
// depends on the settings of a service that it does not use.
type Driver interface {
	// Schemes are those of the URLs that it opens, in lower case. "" is a plain path.
	Schemes() []string
	// Resolve returns the Store and Path that a location names. Equal options and an
	// equal bucket give the same Store.
	Resolve(ctx context.Context, location string, options Options) (Object, error)
}

// Options say how to reach a store. They add to the service's own variables and files,
// win over them, and are comparable.
type Options struct {
	Endpoint      string
	Region        string
	Profile       string
	Anonymous     bool
	RequesterPays bool
	// Grant is set for the files of a table whose catalog said how to reach them.
	Grant *Grant
}

// Config is what all the stores of a mount share.
type Config struct {
	// Exclude lists local folders that are never part of a source.
	Exclude []string
	// Fetched ranges are kept in a subfolder of CacheDir, unless either is unset.
	CacheDir  string
	CacheSize int64
}

// Registry finds the driver for a location by its scheme. It may be used in parallel.
type Registry struct {
	Config
	drivers []Driver

	openCache sync.Once
	cache     atomic.Pointer[diskcache.Cache]
}

// NewRegistry makes one driver of each kind.
func NewRegistry(config Config, drivers ...func(*Registry) Driver) *Registry {
	r := &Registry{Config: config}
	for _, newDriver := range drivers {
		r.drivers = append(r.drivers, newDriver(r))
	}
	return r
}

// Scheme returns the scheme of a URL in lower case, or "" for a plain path. Hadoop
// writes file:/PATH with one slash.
func Scheme(location string) string {
	scheme, rest, _ := strings.Cut(location, ":")
	scheme = strings.ToLower(scheme)
	if strings.Contains(scheme, "/") || !strings.HasPrefix(rest, "//") && (scheme != "file" || !strings.HasPrefix(rest, "/")) {
		return ""
	}
	return scheme
}

// IsLocal reports whether a location is a path on this machine.
func IsLocal(location string) bool { return Scheme(location) == "" || Scheme(location) == "file" }

// Absolute makes a plain path absolute. It leaves "" and URLs as they are.
func Absolute(location string) string {
	if full, err := filepath.Abs(location); err == nil && location != "" && Scheme(location) == "" {
		return full
	}
	return location
}

// Resolve returns the Store and Path of a path or URL as the user wrote it.
func (r *Registry) Resolve(ctx context.Context, location string, options Options) (Object, error) {
	scheme := Scheme(location)
	for _, driver := range r.drivers {
		if slices.Contains(driver.Schemes(), scheme) {
			return driver.Resolve(ctx, location, options)
		}
	}
	return Object{}, fmt.Errorf("prunefs does not read %s:// URLs; give a local path, or s3://BUCKET/PREFIX with --endpoint if need be", scheme)
}

// Cache returns the disk cache that remote stores share, or nil if there is none.
// The first call opens it.
func (r *Registry) Cache() *diskcache.Cache {
	r.openCache.Do(func() {
		if r.CacheDir == "" || r.CacheSize == 0 {
			return
		}
		cache, err := diskcache.Open(filepath.Join(r.CacheDir, "ranges"), r.CacheSize)
		if err != nil {
			slog.Warn("remote bytes will not be cached", "cause", err)
			return
		}
		r.cache.Store(cache)
	})
	return r.cache.Load()
}

// CacheUse returns the bytes in the disk cache and its limit, which is 0 until it is opened.
func (r *Registry) CacheUse() (used, limit int64) {
	if cache := r.cache.Load(); cache != nil {
		return cache.Use()
	}
	return 0, 0
}
