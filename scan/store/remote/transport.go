package remote

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"prunefs/scan/store"
)

const (
	// maxInFlight is the most requests of one bucket. It hides the latency of small
	// requests, whatever the number of cores.
	maxInFlight = 128
	// reservedShare is the part of the mount's connections that a bucket has in addition,
	// for itself alone, so that it gets on while other buckets hold all that are shared.
	reservedShare = 32
	maxRedirects  = 10
)

var (
	errStalled  = errors.New("no answer in time")
	errRedirect = errors.New("its redirects are malformed, go round in a circle, or lead from https to http")
)

// NewTransport returns a pool of connections for a driver's buckets, with the proxy and
// TLS settings of base, or the usual ones if that is nil.
func NewTransport(base *http.Transport) *http.Transport {
	t := &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: 90 * time.Second}
	if base != nil {
		t.Proxy, t.TLSClientConfig = base.Proxy, base.TLSClientConfig.Clone()
	}
	if t.TLSClientConfig != nil {
		t.TLSClientConfig.NextProtos = nil
	}
	t.MaxIdleConns, t.MaxIdleConnsPerHost = maxInFlight, maxInFlight
	// HTTP/2 would put all requests on one connection, with its speed and its failures.
	t.Protocols = new(http.Protocols)
	t.Protocols.SetHTTP1(true)
	return t
}

// Redirects says which redirects a Client follows.
type Redirects int

const (
	// TemporaryRedirects are 307 and 308. A bucket's other redirects are errors with a meaning.
	TemporaryRedirects Redirects = iota
	// AllRedirects suits a web server.
	AllRedirects
	// NoRedirects suits requests whose bodies hold secrets.
	NoRedirects
)

// Client sends the requests of one bucket. Its errors never hold a URL, which may be signed.
type Client struct{ http http.Client }

func newClient(connections *http.Transport, shared chan struct{}, redirects Redirects) *Client {
	limited := &limitedTransport{
		next:     connections,
		inFlight: make(chan struct{}, maxInFlight),
		reserved: make(chan struct{}, max(cap(shared)/reservedShare, 1)),
		shared:   shared,
	}
	return &Client{http.Client{Transport: limited, CheckRedirect: redirects.check}}
}

// Do is that of http.Client.
func (c *Client) Do(request *http.Request) (*http.Response, error) {
	// Set here, after any signing, since servers on the way rewrite this header.
	request.Header.Set("Accept-Encoding", "identity")
	response, err := c.http.Do(request)
	if err == nil {
		return response, nil
	}
	if network, ok := errors.AsType[networkError](err); ok {
		return nil, network
	}
	return nil, networkError{errRedirect}
}

// check lets only the headers that describe the read follow a redirect to another server.
// That keeps back every kind of credentials, and the Referer, which holds the signed URL.
func (r Redirects) check(next *http.Request, via []*http.Request) error {
	status := next.Response.StatusCode
	if r == NoRedirects || r == TemporaryRedirects && status != http.StatusTemporaryRedirect && status != http.StatusPermanentRedirect {
		return http.ErrUseLastResponse
	}
	if len(via) >= maxRedirects || via[len(via)-1].URL.Scheme == "https" && next.URL.Scheme != "https" {
		return errRedirect
	}
	elsewhere := func(r *http.Request) bool { return origin(r.URL) != origin(via[0].URL) }
	if elsewhere(next) || slices.ContainsFunc(via, elsewhere) {
		harmless := []string{"Range", "X-Ms-Range", "If-Match", "If-Unmodified-Since", "Accept-Encoding", "User-Agent"}
		for name := range next.Header {
			if !slices.Contains(harmless, http.CanonicalHeaderKey(name)) {
				delete(next.Header, name)
			}
		}
	}
	return nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

type stallKey struct{}

// withStallLimit says how long a request may go without progress.
func withStallLimit(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, stallKey{}, limit)
}

// limitedTransport bounds, counts and watches the requests of one bucket.
type limitedTransport struct {
	next http.RoundTripper
	// A request takes a place in inFlight, and one in either reserved or shared.
	inFlight, reserved, shared chan struct{}
}

func (t *limitedTransport) acquire(ctx context.Context) (release func(), err error) {
	select {
	case t.inFlight <- struct{}{}:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	select {
	case t.reserved <- struct{}{}:
		return func() { <-t.reserved; <-t.inFlight }, nil
	case t.shared <- struct{}{}:
		return func() { <-t.shared; <-t.inFlight }, nil
	case <-ctx.Done():
		<-t.inFlight
		return nil, ctx.Err()
	}
}

func (t *limitedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	release, err := t.acquire(request.Context())
	if err != nil {
		return nil, networkError{err}
	}
	store.MeterOf(request.Context()).Requests.Add(1)
	ctx, cancel := context.WithCancelCause(request.Context())
	limit, _ := ctx.Value(stallKey{}).(time.Duration)
	watchdog := time.AfterFunc(limit, func() { cancel(errStalled) })
	end := sync.OnceFunc(func() {
		watchdog.Stop()
		cancel(nil)
		release()
	})
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		end()
		return nil, networkError{err}
	}
	// The connection comes back even if an SDK drops a response without closing it.
	context.AfterFunc(ctx, end)
	response.Body = &watchedBody{ReadCloser: response.Body, progress: func() { watchdog.Reset(limit) }, end: end}
	return response, nil
}

type watchedBody struct {
	io.ReadCloser
	progress, end func()
}

func (b *watchedBody) Read(p []byte) (int, error) {
	b.progress()
	n, err := b.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = networkError{err}
	}
	return n, err
}

func (b *watchedBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}

// OrMalformed is for the error of a library that both sends a request and parses the
// answer. It returns that error if the network failed, and otherwise ErrMalformed.
func OrMalformed(err error) error {
	if network, ok := errors.AsType[networkError](err); ok {
		return network
	}
	return ErrMalformed
}
