// Package storeserver runs every kind of remote store on loopback for tests. The servers in
// this process follow their services' documents where the emulators are lenient, and can
// count and fail requests. Starting one sets the variables that lead prunefs to it.
package storeserver

import (
	"bytes"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"prunefs/integration/s3server"
)

// Store is a running server with one bucket, which starts empty.
type Store struct {
	s3server.Target
	// Root is the bucket's URL as a user writes it.
	Root string
	// Front counts and fails requests. It is nil for an emulator.
	Front *s3server.Server
}

// S3 starts gofakes3.
func S3(t testing.TB) Store {
	server := s3server.ForTest(t)
	t.Setenv("AWS_ENDPOINT_URL", server.Endpoint())
	return Store{Target: server, Root: "s3://" + s3server.Bucket, Front: server}
}

// SeaweedFS starts that server, which checks S3's signatures.
func SeaweedFS(t testing.TB) Store {
	s3server.Setenv(t)
	server := s3server.StartSeaweed(t)
	t.Setenv("AWS_ENDPOINT_URL", server.Endpoint())
	return Store{Target: server, Root: "s3://" + s3server.Bucket}
}

// Web starts a web server with ranges, ETags and times.
func Web(t testing.TB) Store {
	b := &bucket{}
	s := b.start(t, s3server.Protocol{
		Describe: func(r *http.Request) (string, bool) { return r.URL.Path[1:], false },
		Answer: func(w http.ResponseWriter, r *http.Request) {
			if o, ok := b.get(r.URL.Path[1:]); ok {
				o.serve(w, r)
			} else {
				http.NotFound(w, r)
			}
		},
	})
	s.Root = s.Endpoint()
	return s
}

// pageSize is small, so that most listings take several pages.
const pageSize = 50

type object struct {
	data       []byte
	generation int64
	modified   time.Time
}

func (o object) etag() string { return o.modified.Format(`"0x20060102150405"`) }

func (o object) serve(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("ETag", o.etag())
	http.ServeContent(w, r, "", o.modified, bytes.NewReader(o.data))
}

// bucket holds the objects of a server in this process.
type bucket struct {
	front *s3server.Server

	mu      sync.Mutex
	objects map[string]object
	writes  int64
}

func (b *bucket) start(t testing.TB, protocol s3server.Protocol) Store {
	b.objects, b.front = map[string]object{}, s3server.StartOther(protocol)
	t.Cleanup(b.front.Close)
	return Store{Target: b, Front: b.front}
}

func (b *bucket) Endpoint() string { return b.front.Endpoint() }

// Put dates each write a second after the one before.
func (b *bucket) Put(key string, data []byte) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.writes++
	b.objects[key] = object{data, 1_700_000_000_000_000 + b.writes, time.Unix(1_700_000_000+b.writes, 0).UTC()}
	return nil
}

func (b *bucket) Delete(key string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.objects, key)
	return nil
}

func (b *bucket) get(key string) (object, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	o, ok := b.objects[key]
	return o, ok
}

// page is part of a listing. Names below the next slash are rolled up into prefixes.
type page struct {
	keys, prefixes []string
	next           string
}

// list returns the names from start on. A page that would follow another is preceded by
// an empty one, which both Google and Azure may send.
func (b *bucket) list(prefix, start, token string, rollUp bool, limit int) page {
	if name, ok := strings.CutPrefix(token, "empty:"); ok {
		return page{next: "from:" + name}
	}
	start = max(start, strings.TrimPrefix(token, "from:"))
	if limit == 0 || limit > pageSize {
		limit = pageSize
	}
	b.mu.Lock()
	keys := slices.Sorted(maps.Keys(b.objects))
	b.mu.Unlock()
	var p page
	for _, key := range keys {
		rest, ok := strings.CutPrefix(key, prefix)
		folder, _, below := strings.Cut(rest, "/")
		switch rolled := prefix + folder + "/"; {
		case !ok || key < start || rollUp && below && slices.Contains(p.prefixes, rolled):
		case len(p.keys)+len(p.prefixes) == limit:
			p.next = "empty:" + key
			return p
		case rollUp && below:
			p.prefixes = append(p.prefixes, rolled)
		default:
			p.keys = append(p.keys, key)
		}
	}
	return p
}
