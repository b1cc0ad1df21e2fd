package storeserver

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

const gcsObjects = "/storage/v1/b/" + s3server.Bucket + "/o"

func useGCS(t testing.TB, endpoint string) (root string) {
	t.Setenv("STORAGE_EMULATOR_HOST", strings.TrimPrefix(endpoint, "http://"))
	t.Setenv("GOOGLE_APPLICATION_CREDENTIALS", "")
	return "gs://" + s3server.Bucket
}

// GCS starts a server for the JSON API of Google Cloud Storage.
func GCS(t testing.TB) Store {
	b := &bucket{}
	s := b.start(t, s3server.Protocol{Describe: describeGCS, Answer: b.answerGCS})
	s.Root = useGCS(t, s.Endpoint())
	return s
}

func describeGCS(r *http.Request) (key string, list bool) {
	if key, ok := strings.CutPrefix(r.URL.Path, gcsObjects+"/"); ok {
		return key, false
	}
	return r.URL.Query().Get("prefix"), true
}

// RefuseGCS answers with an error of the JSON API.
func RefuseGCS(status int, reason, message string) s3server.Fault {
	return func(w http.ResponseWriter, _ *http.Request, _ http.HandlerFunc) {
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"error": {"code": %d, "message": %q, "errors": [{"reason": %q}]}}`, status, message, reason)
	}
}

func (b *bucket) answerGCS(w http.ResponseWriter, r *http.Request) {
	key, list := describeGCS(r)
	query := r.URL.Query()
	o, exists := b.get(key)
	generation := strconv.FormatInt(o.generation, 10)
	switch {
	case list && r.URL.Path == gcsObjects:
		limit, _ := strconv.Atoi(query.Get("maxResults"))
		p := b.list(key, query.Get("startOffset"), query.Get("pageToken"), query.Get("delimiter") == "/", limit)
		var items []any
		for _, key := range p.keys {
			items = append(items, b.describeObject(key))
		}
		_ = json.NewEncoder(w).Encode(map[string]any{"kind": "storage#objects", "items": items, "prefixes": p.prefixes, "nextPageToken": p.next})
	// A slash in a name must be encoded.
	case list || !exists || strings.Count(r.URL.EscapedPath(), "/") != strings.Count(gcsObjects, "/")+1:
		RefuseGCS(http.StatusNotFound, "notFound", "Not Found")(w, r, nil)
	case query.Has("ifGenerationMatch") && query.Get("ifGenerationMatch") != generation:
		RefuseGCS(http.StatusPreconditionFailed, "conditionNotMet", "Precondition Failed")(w, r, nil)
	case query.Get("alt") == "media":
		w.Header().Set("X-Goog-Generation", generation)
		o.serve(w, r)
	default:
		_ = json.NewEncoder(w).Encode(b.describeObject(key))
	}
}

func (b *bucket) describeObject(key string) any {
	o, _ := b.get(key)
	return map[string]any{"name": key, "size": strconv.Itoa(len(o.data)), "generation": strconv.FormatInt(o.generation, 10), "updated": o.modified}
}

// FakeGCS starts the program fake-gcs-server.
func FakeGCS(t testing.TB) Store {
	harness.Need(t, "fake-gcs-server")
	port := strconv.Itoa(s3server.FreePorts(t, 1)[0])
	server := fakeGCS("http://127.0.0.1:" + port)
	s3server.RunUntilCleanup(t, t.TempDir(), "fake-gcs-server", []string{
		"-scheme=http", "-host=127.0.0.1", "-port=" + port, "-external-url=" + server.Endpoint(), "-backend=memory", "-log-level=error",
	})
	harness.Eventually(t, "fake-gcs-server makes a bucket", func() bool {
		return server.send(http.MethodPost, "/storage/v1/b", []byte(`{"name": "`+s3server.Bucket+`"}`)) == nil
	})
	return Store{Target: server, Root: useGCS(t, server.Endpoint())}
}

// fakeGCS is the URL of a fake-gcs-server.
type fakeGCS string

func (f fakeGCS) Endpoint() string { return string(f) }

func (f fakeGCS) Put(key string, data []byte) error {
	return f.send(http.MethodPost, "/upload"+gcsObjects+"?uploadType=media&name="+url.QueryEscape(key), data)
}

func (f fakeGCS) Delete(key string) error {
	return f.send(http.MethodDelete, gcsObjects+"/"+url.PathEscape(key), nil)
}

func (f fakeGCS) send(method, path string, body []byte) error {
	request, err := http.NewRequest(method, string(f)+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	response, err := (&http.Client{Timeout: harness.Timeout()}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= 300 {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return nil
}
