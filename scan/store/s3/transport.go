package s3

import (
	"context"
	"errors"
	"io"
	"net/http"
	"sync"
	"syscall"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"golang.org/x/sync/semaphore"

	"prunefs/scan/store"
)

// maxInFlight hides the latency of small requests, whatever the number of cores.
const maxInFlight = 128

var errStalled = errors.New("no answer in time")

type stallKey struct{}

// withStallLimit says how long a request may go without progress.
func withStallLimit(ctx context.Context, limit time.Duration) context.Context {
	return context.WithValue(ctx, stallKey{}, limit)
}

// transport bounds, counts and watches the requests of all buckets.
type transport struct {
	next  aws.HTTPClient
	slots *semaphore.Weighted
}

func newTransport(client aws.HTTPClient) *transport {
	slots := maxInFlight
	var files syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &files) == nil {
		slots = int(min(maxInFlight, max(files.Cur/4, 1)))
	}
	if buildable, ok := client.(*awshttp.BuildableClient); ok {
		client = buildable.WithTransportOptions(func(t *http.Transport) {
			t.MaxIdleConns, t.MaxIdleConnsPerHost = slots, slots
		})
	}
	return &transport{next: client, slots: semaphore.NewWeighted(int64(slots))}
}

// Do implements aws.HTTPClient.
func (t *transport) Do(request *http.Request) (*http.Response, error) {
	if err := t.slots.Acquire(request.Context(), 1); err != nil {
		return nil, err
	}
	store.MeterOf(request.Context()).Requests.Add(1)
	ctx, cancel := context.WithCancelCause(request.Context())
	limit, _ := ctx.Value(stallKey{}).(time.Duration)
	watchdog := time.AfterFunc(limit, func() { cancel(errStalled) })
	end := sync.OnceFunc(func() {
		watchdog.Stop()
		cancel(nil)
		t.slots.Release(1)
	})
	response, err := t.next.Do(request.WithContext(ctx))
	if err != nil {
		end()
		return nil, err
	}
	// The slot comes back even if the SDK drops a response without closing it.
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
	return b.ReadCloser.Read(p)
}

func (b *watchedBody) Close() error {
	defer b.end()
	return b.ReadCloser.Close()
}
