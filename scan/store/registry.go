package store

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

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
	Endpoint, Region, Profile string // of S3 alone
	Anonymous                 bool
	RequesterPays             bool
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
	// Retry is DefaultRetryPolicy if it is zero.
	Retry RetryPolicy
}

// RetryPolicy says when a remote store gives up on a request. Any byte of progress
// starts its counts again.
type RetryPolicy struct {
	Attempts           int
	FirstWait, MaxWait time.Duration // between attempts; the wait doubles each time
	Stall              time.Duration // without a byte, in one attempt
	Total              time.Duration // after which no attempt starts
	// Until a server has answered once, silence more likely means a wrong endpoint, and
	// FirstContact stands for both Stall and Total.
	FirstContact time.Duration
}

// DefaultRetryPolicy returns the policy that the manual describes.
func DefaultRetryPolicy() RetryPolicy {
	return RetryPolicy{
		Attempts:     10,
		FirstWait:    25 * time.Millisecond,
		MaxWait:      2 * time.Second,
		Stall:        10 * time.Second,
		Total:        15 * time.Second,
		FirstContact: 5 * time.Second,
	}
}

// maxOpenFiles stands in for a limit on open files that is higher, or unknown.
const maxOpenFiles = 4096

// Registry finds the driver for a location by its scheme. It may be used in parallel.
type Registry struct {
	Config
	drivers     []Driver
	connections chan struct{}

	openCache sync.Once
	cache     atomic.Pointer[diskcache.Cache]
}

// NewRegistry makes one driver of each kind.
func NewRegistry(config Config, drivers ...func(*Registry) Driver) *Registry {
	files := syscall.Rlimit{Cur: maxOpenFiles}
	_ = syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files)
	r := &Registry{Config: config, connections: make(chan struct{}, max(min(files.Cur, maxOpenFiles)/4, 1))}
	r.Retry = cmp.Or(r.Retry, DefaultRetryPolicy())
	for _, newDriver := range drivers {
		r.drivers = append(r.drivers, newDriver(r))
	}
	return r
}

// Resolve returns the Store and Path of a path or URL as the user wrote it. It sends no
// request. A malformed endpoint is an error for any location, so that it shows at the start.
func (r *Registry) Resolve(ctx context.Context, location string, options Options) (Object, error) {
	if options.Endpoint != "" {
		if _, err := ParseEndpoint(options.Endpoint); err != nil {
			return Object{}, err
		}
	}
	scheme := Scheme(location)
	var known []string
	for _, driver := range r.drivers {
		if slices.Contains(driver.Schemes(), scheme) {
			return driver.Resolve(ctx, location, options)
		}
		known = append(known, driver.Schemes()...)
	}
	known = slices.DeleteFunc(known, func(scheme string) bool { return scheme == "" })
	return Object{}, fmt.Errorf("prunefs does not read %s:// URLs; give a local path, or a URL that starts with %s://",
		scheme, strings.Join(known, "://, "))
}

// Connections returns the semaphore that the remote stores of a mount share: send to take
// a connection, and receive to give it back. It keeps them to a quarter of the open files
// that the process is allowed.
func (r *Registry) Connections() chan struct{} { return r.connections }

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
