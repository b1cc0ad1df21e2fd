package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"prunefs/integration/s3server"
	"prunefs/integration/storeserver"
	"prunefs/scan/store"
	"prunefs/scan/store/azure"
	"prunefs/scan/store/gcs"
	"prunefs/scan/store/httpfile"
	"prunefs/scan/store/local"
	"prunefs/scan/store/s3"
)

// subject is a store, and a way to change what it holds.
type subject struct {
	store.Store
	root     string
	write    func(path string, data []byte) error
	remove   func(path string) error
	front    *s3server.Server // nil unless requests can be made to fail
	unlisted bool             // it has files but no listings
	longList int              // enough files for several pages
}

// TestDrivers runs the one suite that every driver passes.
func TestDrivers(t *testing.T) {
	t.Run("local", func(t *testing.T) {
		runSuite(t, subject{Store: local.New(), root: t.TempDir(), write: writeLocal, remove: os.Remove, longList: 120})
	})
	for _, c := range []struct {
		name     string
		start    func(testing.TB) storeserver.Store
		cached   bool
		longList int
	}{
		{"S3", storeserver.S3, false, 1100},
		{"S3 with a disk cache", storeserver.S3, true, 20},
		{"SeaweedFS", storeserver.SeaweedFS, true, 1100},
		{"GCS", storeserver.GCS, true, 120},
		{"fake-gcs-server", storeserver.FakeGCS, false, 20},
		{"ADLS", storeserver.ADLS, true, 120},
		{"Azurite", storeserver.Azurite, false, 20},
		{"web", storeserver.Web, true, 0},
	} {
		t.Run(c.name, func(t *testing.T) {
			server, config := c.start(t), store.Config{}
			if c.cached {
				config = store.Config{CacheDir: t.TempDir(), CacheSize: 1 << 30}
			}
			root := must(newRegistry(config).Resolve(t.Context(), server.Root, store.Options{}))
			runSuite(t, subject{root.Store, "suite", server.Put, server.Delete, server.Front, c.longList == 0, c.longList})
			if c.name == "SeaweedFS" {
				testWrongKeys(t, server)
			}
		})
	}
}

// newRegistry has every driver, and waits little between attempts.
func newRegistry(config store.Config) *store.Registry {
	if config.Retry == (store.RetryPolicy{}) {
		config.Retry = store.DefaultRetryPolicy()
	}
	config.Retry.FirstWait, config.Retry.MaxWait = time.Millisecond, time.Millisecond
	return store.NewRegistry(config, local.NewDriver, s3.NewDriver, gcs.NewDriver, azure.NewDriver, httpfile.NewDriver)
}

func writeLocal(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || strings.HasSuffix(path, "/") {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func noise(seed byte, n int) []byte {
	data := make([]byte, n)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func runSuite(t *testing.T, s subject) {
	tests := map[string]func(*testing.T, subject){
		"names": testNames, "ranges": testRanges, "replaced": testReplaced, "removed": testRemoved, "logged": testFileFromALog,
	}
	if !s.unlisted {
		tests["listing"], tests["long"] = testListing, testLongListing
	}
	if _, ok := s.Store.(store.Pager); ok && !s.unlisted {
		tests["pages"] = testPages
	}
	if s.front != nil {
		tests["faults"], tests["careless"] = testFaultSweep, testCarelessServer
	}
	for name, test := range tests {
		s := s
		s.root += "/" + name
		t.Run(name, func(t *testing.T) { test(t, s) })
	}
}

func (s subject) put(t *testing.T, name string, data []byte) {
	t.Helper()
	if err := s.write(s.root+"/"+name, data); err != nil {
		t.Fatal(err)
	}
}

func (s subject) names(t *testing.T, folder, after string) (names []string) {
	for _, o := range must(s.List(t.Context(), store.Join(s.root, folder), after)) {
		names = append(names, o.Name()+map[bool]string{true: "/"}[o.Dir])
	}
	return names
}

func testListing(t *testing.T, s subject) {
	for _, name := range []string{"b.pq", "a/x", "a-1", "c.d/deep/y", "empty/", "a/"} {
		s.put(t, name, []byte(name)[:strings.LastIndexAny(name, "xyq1")+1])
	}
	for _, c := range [][3]string{{"", "", "a/ a-1 b.pq c.d/ empty/"}, {"", "b.pq", "c.d/ empty/"}, {"a", "", "x"}} {
		if got := strings.Join(s.names(t, c[0], c[1]), " "); got != c[2] {
			t.Errorf("%q after %q lists %q, want %q", c[0], c[1], got, c[2])
		}
	}
	for _, listed := range must(s.List(t.Context(), s.root, "")) {
		o, err := s.Stat(t.Context(), listed.Path)
		if err != nil || o.Dir != listed.Dir || o.Size != listed.Size || o.Version != listed.Version {
			t.Errorf("listed as %+v, but Stat gives %+v, %v", listed, o, err)
		}
	}
	for _, name := range []string{"b", "b.p", "a/x/y", "no.parquet"} {
		if _, err := s.Stat(t.Context(), s.root+"/"+name); !errors.Is(err, store.ErrNotFound) || !strings.Contains(err.Error(), name) {
			t.Errorf("Stat of %s: %v", name, err)
		}
	}
}

func testLongListing(t *testing.T, s subject) {
	var want []string
	for i := range s.longList {
		want = append(want, fmt.Sprintf("%04d", i))
		s.put(t, want[i], nil)
	}
	if got := s.names(t, "", "0009"); !slices.Equal(got, want[10:]) {
		t.Errorf("listed %d names, want %d", len(got), len(want[10:]))
	}
}

func testPages(t *testing.T, s subject) {
	want := []string{"a/b/c", "a/d", "e", "f/g", "h"}
	for _, name := range append(want, "i/") {
		s.put(t, name, nil)
	}
	var got []string
	for q := (store.Query{Folder: s.root, Deep: true, Limit: 2}); ; {
		page, next, err := s.Store.(store.Pager).Page(t.Context(), q)
		if err != nil || len(page) > 2 {
			t.Fatalf("a page of 2 is %v, %v", page, err)
		}
		for _, o := range page {
			got = append(got, strings.TrimPrefix(o.Path, s.root+"/"))
		}
		if next == "" {
			break
		}
		q.Token = next
	}
	if !slices.Equal(slices.Sorted(slices.Values(got)), want) {
		t.Errorf("the pages hold %q", got)
	}
}

func testNames(t *testing.T, s subject) {
	for _, name := range []string{"a b", "a+b", "100%", "a%20b", "t=10:30", "São 東京", "q?x&y#z", `<"'>`} {
		s.put(t, name+"/"+name, []byte(name))
		listed := []store.Object{must(s.Stat(t.Context(), s.root+"/"+name+"/"+name))}
		if !s.unlisted {
			listed = must(s.List(t.Context(), s.root+"/"+name, ""))
		}
		if len(listed) != 1 || listed[0].Name() != name || string(must(store.ReadAll(t.Context(), listed[0]))) != name {
			t.Errorf("%q lists as %+v", name, listed)
		}
	}
}

func testRanges(t *testing.T, s subject) {
	data := noise(1, 9<<20)
	s.put(t, "f", data)
	o := must(s.Stat(t.Context(), s.root+"/f"))
	r := must(s.Open(t.Context(), o))
	defer r.Close()
	random := rand.New(rand.NewPCG(1, 2))
	for range 60 {
		offset := random.IntN(50_000)
		p := make([]byte, random.IntN(9000))
		if err := r.ReadAt(t.Context(), p, int64(offset)); err != nil || !bytes.Equal(p, data[offset:][:len(p)]) {
			t.Fatalf("%d bytes at %d are wrong: %v", len(p), offset, err)
		}
	}
	for _, offset := range []int64{-1, o.Size - 1, 1<<63 - 1} {
		if err := r.ReadAt(t.Context(), make([]byte, 2), offset); err == nil {
			t.Errorf("read 2 bytes at %d", offset)
		}
	}
	var meter store.Meter
	if !bytes.Equal(must(store.ReadAll(store.WithMeter(t.Context(), &meter), o)), data) {
		t.Error("the whole file is wrong")
	}
	if total := meter.Bytes.Load() + meter.Cached.Load(); total != o.Size || meter.Requests.Load() != 3 {
		t.Errorf("counted %d bytes in %d requests", total, meter.Requests.Load())
	}
}

// readsAs reads part of a file through a new Reader.
func readsAs(t *testing.T, o store.Object, offset int64) (string, error) {
	r, err := o.Store.Open(t.Context(), o)
	if err != nil {
		return "", err
	}
	defer r.Close()
	p := make([]byte, 3)
	err = r.ReadAt(t.Context(), p, offset)
	return string(p), err
}

func testReplaced(t *testing.T, s subject) {
	for _, replacement := range []string{"newnew", "n", "newnewnew"} {
		s.put(t, replacement, []byte("oldold"))
		old := must(s.Stat(t.Context(), s.root+"/"+replacement))
		r := must(s.Open(t.Context(), old))
		defer r.Close()
		s.replace(t, replacement, replacement)
		if err := r.ReadAt(t.Context(), make([]byte, 3), 3); !errors.Is(err, store.ErrChanged) {
			t.Errorf("an open reader got %v", err)
		}
		if _, err := readsAs(t, old, 0); !errors.Is(err, store.ErrChanged) || !strings.Contains(err.Error(), old.URL()) {
			t.Errorf("a new reader got %v", err)
		}
		if must(s.Stat(t.Context(), old.Path)).Identity() == old.Identity() {
			t.Error("the identity did not change")
		}
	}
}

// replace rewrites a file, again if need be until a coarse clock has moved.
func (s subject) replace(t *testing.T, name, content string) {
	old := must(s.Stat(t.Context(), s.root+"/"+name))
	for range 10_000 {
		s.put(t, name, []byte(content))
		if must(s.Stat(t.Context(), old.Path)).Version != old.Version {
			return
		}
	}
	t.Fatal("the version never changed")
}

func testRemoved(t *testing.T, s subject) {
	s.put(t, "f", []byte("old"))
	o := must(s.Stat(t.Context(), s.root+"/f"))
	if err := s.remove(o.Path); err != nil {
		t.Fatal(err)
	}
	if _, err := readsAs(t, o, 0); !errors.Is(err, store.ErrChanged) {
		t.Errorf("a listed file gives %v", err)
	}
	o.Version = ""
	if _, err := readsAs(t, o, 0); !errors.Is(err, store.ErrNotFound) {
		t.Errorf("a file from a log gives %v", err)
	}
}

func testFileFromALog(t *testing.T, s subject) {
	s.put(t, "f", []byte("oldold"))
	o := store.Object{Store: s.Store, Path: s.root + "/f", Size: 6}
	identity, pinned := o.Identity(), o.Pinned()
	if got, err := readsAs(t, o, 0); got != "old" || err != nil || o.Identity() != identity {
		t.Fatalf("got %q, %v", got, err)
	}
	s.replace(t, "f", "newnew")
	if got, err := readsAs(t, o, 3); !errors.Is(err, store.ErrChanged) {
		t.Fatalf("versions were mixed: %q, %v", got, err)
	}
	if o.Identity() == identity {
		t.Error("the old footer would be used for the new file")
	}
	if got, err := readsAs(t, o, 0); got != "new" || err != nil {
		t.Errorf("a later scan got %q, %v", got, err)
	}
	if got, err := readsAs(t, pinned, 3); !errors.Is(err, store.ErrChanged) || pinned.Identity() != identity {
		t.Errorf("an earlier scan followed the later one: %q, %v", got, err)
	}
	o.Size = 5
	if _, err := readsAs(t, o, 0); err == nil || !strings.Contains(err.Error(), "has 6 bytes") {
		t.Errorf("a wrong size gave %v", err)
	}
}

// testFaultSweep moves a fault through every request of some work. A transient one must
// not be noticed, and any other must give the right bytes or an error that names the place.
func testFaultSweep(t *testing.T, s subject) {
	defer s.front.SetFaults(nil)
	round := byte(0)
	work := func() error {
		round++ // new bytes each time, which no cache has
		data := noise(round, 5000)
		s.put(t, "f.parquet", data)
		o, err := s.Stat(t.Context(), s.root+"/f.parquet")
		if err == nil && !s.unlisted {
			var listed []store.Object
			listed, err = s.List(t.Context(), s.root, "")
			if err == nil && len(listed) != 1 {
				t.Fatalf("listed %v", listed)
			}
		}
		if err != nil {
			return err
		}
		got, err := store.ReadAll(t.Context(), o)
		if err == nil && !bytes.Equal(got, data) {
			t.Fatalf("read %d wrong bytes", len(got))
		}
		return err
	}
	for _, c := range []struct {
		name      string
		fault     s3server.Fault
		transient bool
	}{
		{"throttle", s3server.Throttle, true},
		{"429", s3server.Refuse(429, "TooManyRequests"), true},
		{"crash", s3server.Crash, true},
		{"hangup", s3server.Hangup, true},
		{"cut", s3server.Cut, true},
		{"denied", s3server.Deny, false},
		{"404", s3server.Refuse(404, "NoSuchKey"), false},
		{"400", s3server.Refuse(400, "Mistake"), false},
		{"empty answer", func(http.ResponseWriter, *http.Request, http.HandlerFunc) {}, false},
	} {
		if s.unlisted && c.name == "empty answer" {
			continue // that is how a web server sends an empty file
		}
		for n := 1; ; n++ {
			failWhen(s.front, c.fault, func(r s3server.Request) bool { return r.Number == n })
			err := work()
			reached := len(s.front.Requests()) >= n
			if err != nil && (c.transient || !reached || !strings.Contains(err.Error(), s.URL(s.root))) {
				t.Errorf("%s at request %d: %v", c.name, n, err)
			}
			if !reached {
				break
			}
		}
	}
	failWhen(s.front, s3server.Throttle, always)
	wantError(t, work(), store.ErrUnavailable, "503")
}

// testCarelessServer has the server ignore the condition on a read.
func testCarelessServer(t *testing.T, s subject) {
	defer s.front.SetFaults(nil)
	s.put(t, "f", []byte("oldold"))
	o := must(s.Stat(t.Context(), s.root+"/f"))
	s.replace(t, "f", "newnew")
	failWhen(s.front, func(w http.ResponseWriter, r *http.Request, answer http.HandlerFunc) {
		r.Header.Del("If-Match")
		r.URL.RawQuery = strings.ReplaceAll(r.URL.RawQuery, "ifGenerationMatch", "ignored")
		answer(w, r)
	}, always)
	_, err := readsAs(t, o, 3)
	wantError(t, err, store.ErrChanged, o.URL())
}

func failWhen(server *s3server.Server, fault s3server.Fault, when func(s3server.Request) bool) {
	server.Reset()
	server.SetFaults(func(r s3server.Request) s3server.Fault {
		if when(r) {
			return fault
		}
		return nil
	})
}

func always(s3server.Request) bool { return true }

func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %v with %q", err, kind, text)
	}
}
