// Package s3server runs S3 servers on loopback for tests and benchmarks: gofakes3 behind
// a wrapper that counts, delays and fails requests, and SeaweedFS, which checks signatures.
package s3server

import (
	"bytes"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/johannesboyne/gofakes3"
	"github.com/johannesboyne/gofakes3/backend/s3mem"
)

// The bucket that every server starts with, and credentials that it accepts.
const (
	Bucket    = "lake"
	AccessKey = "test-access-key"
	SecretKey = "test-secret-key"
)

// Env returns the variables that give a client those credentials, and keep it from
// looking anywhere else for settings.
func Env() []string {
	return []string{
		"AWS_ACCESS_KEY_ID=" + AccessKey, "AWS_SECRET_ACCESS_KEY=" + SecretKey, "AWS_SESSION_TOKEN=",
		"AWS_REGION=us-east-1", "AWS_PROFILE=", "AWS_ENDPOINT_URL_S3=", "AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + os.DevNull, "AWS_SHARED_CREDENTIALS_FILE=" + os.DevNull,
	}
}

// Target is either kind of server.
type Target interface {
	Endpoint() string
	Put(key string, data []byte) error
	Delete(key string) error
}

// Upload copies the files in and below dir to keys that start with prefix and a slash.
func Upload(to Target, dir, prefix string) error {
	files := os.DirFS(dir)
	return fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(files, name)
		if err != nil {
			return err
		}
		return to.Put(path.Join(prefix, name), data)
	})
}

// Request is what the server saw of one request.
type Request struct {
	Number int    // from 1, since Reset
	Key    string // of the object, or the prefix of a listing
	List   bool
	Method string
	Query  url.Values
	Header http.Header
	Bytes  int64 // of the object, sent in answer
}

// Server is an in-memory S3. Its methods may be called while it serves.
type Server struct {
	http     *httptest.Server
	backend  *s3mem.Backend
	s3       http.Handler
	protocol Protocol

	mu       sync.Mutex
	latency  time.Duration
	faults   func(Request) Fault
	requests []*Request
}

// Protocol is how a Server understands and answers requests.
type Protocol struct {
	// Describe returns the key that a request is for, or the prefix of a listing.
	Describe func(*http.Request) (key string, list bool)
	Answer   http.HandlerFunc
}

// Start returns a running server with an empty Bucket. Close stops it.
func Start() *Server {
	s := &Server{backend: s3mem.New()}
	_ = s.backend.CreateBucket(Bucket) // fails only for a name in use
	s.s3 = gofakes3.New(s.backend).Server()
	s.protocol = Protocol{Describe: describe, Answer: s.answer}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

// StartOther counts, delays and fails the requests of another protocol than S3's. The
// caller keeps the objects, so Put and Delete must not be used.
func StartOther(protocol Protocol) *Server {
	s := &Server{protocol: protocol}
	s.http = httptest.NewServer(http.HandlerFunc(s.serve))
	return s
}

func describe(r *http.Request) (key string, list bool) {
	_, key, _ = strings.Cut(r.URL.Path[1:], "/")
	if key == "" {
		return r.URL.Query().Get("prefix"), true
	}
	return key, false
}

// Close stops the server.
func (s *Server) Close() {
	s.http.CloseClientConnections()
	s.http.Close()
}

// Endpoint returns the server's URL.
func (s *Server) Endpoint() string { return s.http.URL }

// Put writes an object, with no request.
func (s *Server) Put(key string, data []byte) error {
	meta := map[string]string{"Last-Modified": time.Now().UTC().Format(http.TimeFormat)}
	_, err := s.backend.PutObject(Bucket, key, meta, bytes.NewReader(data), int64(len(data)), nil)
	return err
}

// Delete removes an object, with no request.
func (s *Server) Delete(key string) error {
	_, err := s.backend.DeleteObject(Bucket, key)
	return err
}

// SetLatency delays every answer.
func (s *Server) SetLatency(latency time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latency = latency
}

// SetFaults has choose say how each request goes wrong, if at all. Nil ends that.
// It is never called in parallel.
func (s *Server) SetFaults(choose func(Request) Fault) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = choose
}

// Reset forgets the requests so far.
func (s *Server) Reset() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests = nil
}

// Requests returns those since Reset.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	requests := make([]Request, len(s.requests))
	for i, r := range s.requests {
		requests[i] = *r
	}
	return requests
}

// Bytes returns how many bytes of objects were sent since Reset.
func (s *Server) Bytes() (total int64) {
	for _, r := range s.Requests() {
		total += r.Bytes
	}
	return total
}

func (r Request) String() string {
	if r.List {
		return "LIST " + r.Key
	}
	return fmt.Sprintf("%s %s %s", r.Method, r.Key, r.Header.Get("Range"))
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	request := &Request{Method: r.Method, Query: r.URL.Query(), Header: r.Header.Clone()}
	request.Key, request.List = s.protocol.Describe(r)
	s.mu.Lock()
	s.requests = append(s.requests, request)
	request.Number = len(s.requests)
	latency, fault := s.latency, Fault(nil)
	if s.faults != nil {
		fault = s.faults(*request)
	}
	s.mu.Unlock()

	time.Sleep(latency)
	if !request.List {
		w = &counting{ResponseWriter: w, server: s, request: request}
	}
	if fault == nil {
		s.protocol.Answer(w, r)
	} else {
		fault(w, r, s.protocol.Answer)
	}
}

// answer adds the check of If-Match, which gofakes3 leaves out of reads.
func (s *Server) answer(w http.ResponseWriter, r *http.Request) {
	bucket, key, _ := strings.Cut(r.URL.Path[1:], "/")
	if wanted := r.Header.Get("If-Match"); wanted != "" {
		if o, err := s.backend.HeadObject(bucket, key); err == nil && gofakes3.FormatETag(o.Hash) != wanted {
			Refuse(http.StatusPreconditionFailed, "PreconditionFailed")(w, r, nil)
			return
		}
	}
	s.s3.ServeHTTP(w, r)
}

type counting struct {
	http.ResponseWriter
	server  *Server
	request *Request
	status  int
}

func (c *counting) Unwrap() http.ResponseWriter { return c.ResponseWriter }

func (c *counting) WriteHeader(status int) {
	// gofakes3 sends a second status when its client has hung up.
	if c.status == 0 {
		c.status = status
		c.ResponseWriter.WriteHeader(status)
	}
}

// Write counts first, so that a client that has its answer finds it counted.
func (c *counting) Write(p []byte) (int, error) {
	c.WriteHeader(http.StatusOK)
	if c.status < http.StatusMultipleChoices {
		c.server.mu.Lock()
		c.request.Bytes += int64(len(p))
		c.server.mu.Unlock()
	}
	return c.ResponseWriter.Write(p)
}

// ForTest starts a server that lasts as long as the test, and calls Setenv.
func ForTest(t testing.TB) *Server {
	Setenv(t)
	s := Start()
	t.Cleanup(s.Close)
	return s
}

// Setenv puts Env into effect for a test and the programs that it runs. Where it already is, the
// test may be a parallel one.
func Setenv(t testing.TB) {
	for _, setting := range Env() {
		if name, value, _ := strings.Cut(setting, "="); os.Getenv(name) != value {
			t.Setenv(name, value)
		}
	}
}
