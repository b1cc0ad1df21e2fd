// Package remote is what all remote stores share. A driver supplies a Service, which
// makes single requests in its protocol, and gets a store.Store with the rest done:
//
//	bucket.go     folders out of keys, and listings page by page
//	reader.go     reads pinned to one version, through the disk cache, with answers checked
//	retry.go      new attempts after a transient failure or with renewed credentials
//	errors.go     messages that name the cause and hold no secret
//	transport.go  a bound on the requests in flight, and an end to those that make no progress
//
// Every answer is read into memory at once, so a reader that pauses holds no connection.
// Buckets share no lock and no queue, so one that hangs does not hold up another.
package remote

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"sync"

	"prunefs/scan/store"
)

// Service makes the requests of one bucket, each once, with the credentials that it is
// given, which are zero if there are none. Its methods may be called in parallel.
//
// An answer other than success is a *ResponseError, and one that cannot be parsed is
// ErrMalformed. An error of the HTTP client is returned as it is, or wrapped. Any other
// error is final and is shown to the user. No error names the key.
type Service interface {
	// Head describes one object. The result's Store and Path are not set.
	Head(ctx context.Context, credentials store.Credentials, key string) (store.Object, error)
	// Get starts to read a range, on condition that the object has the version, if that is set.
	Get(ctx context.Context, credentials store.Credentials, key, version string, r store.Range) (Content, error)
}

// Lister is a Service that can also list keys.
type Lister interface {
	List(ctx context.Context, credentials store.Credentials, request ListRequest) (Listing, error)
}

// ListRequest asks for one page of the keys that start with Prefix.
type ListRequest struct {
	Prefix string // empty, or ends in a slash
	Deep   bool   // do not roll keys up at the next slash
	// After allows the service to leave out the keys up to it. It need not.
	After string
	Token string
	Limit int // 0 for as many as the service gives
}

// Listing is one page of keys, in any order.
type Listing struct {
	// Entries have whole keys as their Path, and no Store. A folder has Dir set or
	// a Path that ends in a slash.
	Entries []store.Object
	Next    string // the token of the next page, if there is one
}

// Content is the answer to a Get, as the server gave it.
type Content struct {
	Body         io.ReadCloser
	Version      string // "" if the server did not say
	ContentRange string // the header, or "" if the body is the whole object
	Length       int64  // of the body
	// Downloaded is set if the body is part of a copy that an earlier request fetched.
	Downloaded bool
}

// CredentialSource is a *store.CredentialCache, or a type that extends one.
type CredentialSource interface {
	Get(ctx context.Context) (store.Credentials, error)
	Accepted(used store.Credentials)
	Refused(ctx context.Context, used store.Credentials) (renewed bool, err error)
}

// Access is where a bucket's requests go, and as whom.
type Access struct {
	Endpoint    string           // "" for the service's own
	Credentials CredentialSource // nil to send none
	// Advice is what to tell a user who is denied although no credentials were sent.
	Advice string
	// Own is set if the user's own credentials may be sent.
	Own bool
}

// ChooseAccess decides between the user's settings and a catalog's, as store.Grant
// describes. endpoint is the one that the user set, if any.
func ChooseAccess(options store.Options, endpoint string, own CredentialSource) (Access, error) {
	var grant store.Grant
	if options.Grant != nil {
		grant = *options.Grant
	}
	access := Access{Endpoint: endpoint}
	switch {
	case grant.Credentials != nil:
		access.Credentials = grant.Credentials
		if grant.Endpoint != "" {
			access.Endpoint = grant.Endpoint
		}
	case grant.Endpoint != "" && endpoint == "":
		access.Endpoint = grant.Endpoint
		access.Advice = "the catalog chose this endpoint and gave no credentials, and yours go only to an endpoint that you set"
	case options.Anonymous:
		access.Advice = "it needs credentials, so leave out --anonymous"
	default:
		access.Credentials, access.Own = own, true
	}
	if access.Endpoint == "" {
		return access, nil
	}
	var err error
	access.Endpoint, err = store.ParseEndpoint(access.Endpoint)
	return access, err
}

// Config describes one bucket.
type Config struct {
	Access
	Service Service
	// URL is that of the bucket's root as messages show it, with no slash at the end.
	URL string
	// Server names the endpoint in messages, if Access.Endpoint is "".
	Server string
	// Secret is any part of the address that selects the bytes but may not be shown, such
	// as a URL's query. Only its hash is kept.
	Secret string
}

// Buckets keeps the stores of one driver. It may be used in parallel.
type Buckets struct {
	registry *store.Registry
	opened   sync.Map // of *bucket, by bucketKey
}

type bucketKey struct {
	name    string
	options store.Options
}

// NewBuckets returns an empty set of stores that use the registry's cache and retry policy.
func NewBuckets(registry *store.Registry) *Buckets { return &Buckets{registry: registry} }

// Open returns the one store for a name and options. The first time, connect describes it.
func (b *Buckets) Open(name string, options store.Options, connect func() (Config, error)) (store.Store, error) {
	key := bucketKey{name, options}
	if found, ok := b.opened.Load(key); ok {
		return found.(*bucket), nil
	}
	config, err := connect()
	if err != nil {
		return nil, err
	}
	found, _ := b.opened.LoadOrStore(key, b.newBucket(config, options))
	return found.(*bucket), nil
}

func (b *Buckets) newBucket(config Config, options store.Options) *bucket {
	address := config.Endpoint
	if config.Secret != "" {
		address += fmt.Sprintf(" %x", sha256.Sum256([]byte(config.Secret)))
	}
	if config.Endpoint != "" {
		config.Server = config.Endpoint
	}
	return &bucket{
		url:     config.URL,
		address: address,
		// The map of stores keeps every Grant alive, so no two have one address.
		id:        fmt.Sprintf("%s %q %v %v %p ", address, options.Profile, options.Anonymous, options.RequesterPays, options.Grant),
		service:   config.Service,
		cache:     b.registry.Cache(),
		requester: requester{Access: config.Access, server: config.Server, policy: b.registry.Retry},
	}
}

// NewClient returns the HTTP client for one bucket. Its requests must be made within a
// method of a Service, with that method's context.
func (b *Buckets) NewClient(connections *http.Transport, redirects Redirects) *Client {
	return newClient(connections, b.registry.Connections(), redirects)
}
