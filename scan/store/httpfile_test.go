package store_test

import (
	"bytes"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"prunefs/integration/s3server"
	"prunefs/integration/storeserver"
	"prunefs/scan/store"
)

// plainer makes a web server with fewer abilities. It ignores the named headers of requests,
// and leaves them out of its answers. "HEAD" makes it refuse that method.
func plainer(lacks ...string) s3server.Fault {
	return func(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
		if slices.Contains(lacks, r.Method) {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		whole := httptest.NewRecorder()
		for _, name := range lacks {
			r.Header.Del(name)
		}
		answer(whole, r)
		for _, name := range lacks {
			whole.Header().Del(name)
		}
		maps.Copy(w.Header(), whole.Header())
		w.WriteHeader(whole.Code)
		_, _ = w.Write(whole.Body.Bytes())
	}
}

func statURL(t *testing.T, registry *store.Registry, location string) (store.Object, error) {
	o := must(registry.Resolve(t.Context(), location, store.Options{}))
	return o.Store.Stat(t.Context(), o.Path)
}

func TestPlainWebServers(t *testing.T) {
	for lacks, whole := range map[string]bool{
		"ETag": false, "HEAD": false, "HEAD ETag": false,
		"Range": true, "Range ETag": true, "Range HEAD": true, "Range HEAD ETag": true, "Range Content-Length": true,
		"ETag Last-Modified": true, "Range ETag Last-Modified": true,
	} {
		t.Run("without "+lacks, func(t *testing.T) {
			server, registry := serve(t, storeserver.Web), newRegistry(store.Config{CacheDir: t.TempDir()})
			failWhen(server.Front, plainer(strings.Fields(lacks)...), always)
			old := must(statURL(t, registry, server.Root+"/t/f.parquet"))
			for offset := range 5 {
				if got, err := readsAs(t, old, int64(100*offset)); got != string(content[100*offset:][:3]) {
					t.Fatalf("got %q, %v", got, err)
				}
				if !strings.Contains(lacks, "Last-Modified") && must(statURL(t, registry, server.Root+"/t/f.parquet")) != old {
					t.Fatal("the same file has another version")
				}
			}
			if sent := int(server.Front.Bytes()); sent/len(content) != map[bool]int{true: 1}[whole] {
				t.Errorf("%d bytes were sent of a file of %d: %v", sent, len(content), server.Front.Requests())
			}

			wantSuccess(t, server.Put("t/f.parquet", bytes.ToUpper(content)))
			if got, err := readsAs(t, must(statURL(t, registry, server.Root+"/t/f.parquet")), 10); got != "ABC" {
				t.Errorf("the new version gave %q, %v", got, err)
			}
			_, err := readsAs(t, old, 10)
			wantError(t, err, store.ErrChanged, old.URL())
		})
	}
}

func TestSignedURLs(t *testing.T) {
	server, other := serve(t, storeserver.Web), serve(t, storeserver.Web)
	registry := newRegistry(store.Config{CacheDir: t.TempDir(), CacheSize: 1 << 20})
	location := strings.Replace(server.Root, "//", "//me:precious@", 1) + "/t%2Ff.parquet?token=precious"
	var asked string
	failWhen(server.Front, func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		user, _, _ := r.BasicAuth()
		asked = user + " " + r.RequestURI
		http.Redirect(w, r, other.Root+"/t/f.parquet", http.StatusFound)
	}, always)
	o := must(statURL(t, registry, location))
	wantSuccess(t, readContent(t, o))
	if asked != "me /t%2Ff.parquet?token=precious" || o.Name() != "f.parquet" {
		t.Errorf("%s was asked for as %q", o.Name(), asked)
	}
	wantHidden(t, []string{o.URL(), o.Identity(), o.Key(), store.Redact(location)}, "precious")
	for _, r := range other.Front.Requests() {
		wantHidden(t, r.Header, "precious", "Authorization")
	}
	if must(statURL(t, registry, location+"&part=2")).Identity() == o.Identity() {
		t.Error("two queries, which may select different files, share an identity")
	}
	circle := func(w http.ResponseWriter, r *http.Request, _ http.HandlerFunc) {
		http.Redirect(w, r, r.RequestURI, http.StatusFound)
	}
	for want, fault := range map[string]s3server.Fault{"cannot reach": s3server.Hangup, "may have expired": s3server.Deny, "circle": circle} {
		failWhen(server.Front, fault, always)
		_, err := statURL(t, registry, location)
		wantError(t, err, nil, want)
		wantHidden(t, err, "precious")
	}
}

func TestEmptyAndUnlistableOnTheWeb(t *testing.T) {
	server := storeserver.Web(t)
	wantSuccess(t, server.Put("empty", nil))
	o, err := statURL(t, newRegistry(store.Config{CacheDir: t.TempDir()}), server.Root+"/empty")
	if err != nil || o.Size != 0 {
		t.Fatalf("got %v, %v", o, err)
	}
	_, err = o.Store.List(t.Context(), "", "")
	wantError(t, err, nil, "cannot be listed")
}

func TestAWebPageIsNoFile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := content
		if r.URL.Path == "/ids.txt" {
			body = []byte("\n<!DOCTYPE html>\n<title>Sign in</title>\n")
		}
		w.Header().Set("Content-Type", "text/html; charset=UTF-8")
		_, _ = w.Write(body)
	}))
	defer server.Close()
	registry := newRegistry(store.Config{CacheDir: t.TempDir()})
	wantSuccess(t, readContent(t, must(statURL(t, registry, server.URL+"/download.php"))))
	_, err := statURL(t, registry, server.URL+"/ids.txt")
	wantError(t, err, nil, "a web page")
}
