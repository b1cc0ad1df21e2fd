package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"prunefs/integration/s3server"
	"prunefs/scan/store"
	"prunefs/scan/store/local"
	"prunefs/scan/store/s3"
)

// subject is a store, and a way to change what it holds.
type subject struct {
	store.Store
	root   string
	write  func(path string, data []byte) error
	remove func(path string) error
}

func TestLocal(t *testing.T) {
	runSuite(t, subject{local.New(), t.TempDir(), writeLocal, os.Remove})
}

func TestS3(t *testing.T) { runSuite(t, bucketOf(t, s3server.ForTest(t), "")) }

func TestS3WithDiskCache(t *testing.T) { runSuite(t, bucketOf(t, s3server.ForTest(t), t.TempDir())) }

func TestSeaweedFS(t *testing.T) {
	s3server.Setenv(t)
	server := s3server.StartSeaweed(t)
	runSuite(t, bucketOf(t, server, t.TempDir()))
	for variable, want := range map[string]string{"AWS_ACCESS_KEY_ID": "access key", "AWS_SECRET_ACCESS_KEY": "secret key"} {
		t.Run("wrong "+variable, func(t *testing.T) {
			t.Setenv(variable, "mistyped")
			_, err := bucketOf(t, server, "").Stat(t.Context(), "suite/a.parquet")
			if !errors.Is(err, store.ErrDenied) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "mistyped") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func writeLocal(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil || strings.HasSuffix(path, "/") {
		return err
	}
	return os.WriteFile(path, data, 0o644)
}

func bucketOf(t *testing.T, server s3server.Target, cacheDir string) subject {
	client := must(s3.New(t.Context(), s3.Options{Endpoint: server.Endpoint(), CacheDir: cacheDir, CacheSize: 1 << 30}))
	return subject{must(client.Bucket(t.Context(), s3server.Bucket)), "suite", server.Put, server.Delete}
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
	for name, test := range map[string]func(*testing.T, subject){
		"listing": testListing, "long": testLongListing, "names": testNames, "ranges": testRanges,
		"replaced": testReplaced, "removed": testRemoved, "logged": testFileFromALog,
	} {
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
	for i := range 1100 {
		want = append(want, fmt.Sprintf("%04d", i))
		s.put(t, want[i], nil)
	}
	if got := s.names(t, "", "0009"); !slices.Equal(got, want[10:]) {
		t.Errorf("listed %d names, want %d", len(got), len(want[10:]))
	}
}

func testNames(t *testing.T, s subject) {
	for _, name := range []string{"a b", "a+b", "100%", "a%20b", "t=10:30", "São 東京", "q?x&y#z", `<"'>`} {
		s.put(t, name+"/"+name, []byte(name))
		listed := must(s.List(t.Context(), s.root+"/"+name, ""))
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
		if s.put(t, name, []byte(content)); must(s.Stat(t.Context(), old.Path)).Version != old.Version {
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
