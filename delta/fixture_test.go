package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/store"
	"prunefs/scan/store/local"
	"prunefs/scan/table"
)

// fixture is a table on disk whose log a test writes by hand, and a reader of it.
type fixture struct {
	*Reader
	t      testing.TB
	dir    string
	store  *watchedStore
	source table.Source
}

func newFixture(t testing.TB) *fixture {
	f := &fixture{t: t, dir: filepath.Join(t.TempDir(), "table"), store: &watchedStore{Store: local.New()}}
	f.source = table.Source{Name: "table", At: store.Object{Store: f.store, Path: f.dir}}
	f.restart(&table.Lake{})
	return f
}

// restart gives the fixture a reader that has cached nothing.
func (f *fixture) restart(lake *table.Lake) {
	lake.Env = &scan.Env{Budget: budget.New(2, 256<<20), Cache: metacache.New(32 << 20)}
	lake.Stores = store.NewRegistry(store.Config{}, local.NewDriver)
	f.Reader = NewReader(lake)
}

func (f *fixture) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *fixture) logPath(name string) string { return filepath.Join(f.dir, LogFolder, name) }

func (f *fixture) write(name string, lines ...string) {
	f.must(os.MkdirAll(filepath.Dir(f.logPath(name)), 0o755))
	f.must(os.WriteFile(f.logPath(name), []byte(strings.Join(lines, "\n")), 0o644))
}

func commitName(version int) string { return fmt.Sprintf("%020d.json", version) }

func (f *fixture) commit(version int, lines ...string) { f.write(commitName(version), lines...) }

func (f *fixture) latest() *Snapshot {
	f.t.Helper()
	s, err := f.Latest(context.Background(), f.source)
	f.must(err)
	return s
}

func (f *fixture) version(n int64) *Snapshot {
	f.t.Helper()
	s, err := f.Version(context.Background(), f.source, n)
	f.must(err)
	return s
}

// describe spells a snapshot as its version and its files.
func describe(s *Snapshot) string {
	words := []string{fmt.Sprint("v", s.Version)}
	for i := range s.Table.Files.Len() {
		file := s.Table.Files.File(i)
		if file.Deletions != nil {
			file.Name += fmt.Sprint("-", file.Deletions.Count)
		}
		words = append(words, file.Name)
	}
	return strings.Join(words, " ")
}

func expect[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectError(t testing.TB, err error, words ...string) {
	t.Helper()
	for _, word := range words {
		if err == nil || !strings.Contains(err.Error(), word) {
			t.Errorf("got the error %v, want one with %q", err, word)
		}
	}
}

func quote(s string) string {
	quoted, _ := json.Marshal(s)
	return string(quoted)
}

const plainProtocol = `{"protocol":{"minReaderVersion":1,"minWriterVersion":2}}`

// metadata returns an action for a table of one column x, and more members if given.
func metadata(columnType string, members ...string) string {
	if !strings.HasPrefix(columnType, "{") {
		columnType = quote(columnType)
	}
	schema := `{"type":"struct","fields":[{"name":"x","type":` + columnType + `,"nullable":true,"metadata":{}}]}`
	return `{"metaData":{` + strings.Join(append(members, `"id":"t","schemaString":`+quote(schema)), ",") + `}}`
}

var creation = plainProtocol + "\n" + metadata("long")

func add(path string, members ...string) string {
	return `{"add":{` + strings.Join(append(members, `"size":1,"path":`+quote(path)), ",") + `}}`
}

func remove(path string, members ...string) string {
	return `{"remove":{` + strings.Join(append(members, `"path":`+quote(path)), ",") + `}}`
}

// deleting returns the member for a deletion vector that its row count tells apart.
func deleting(rows int) string {
	return fmt.Sprintf(`"deletionVector":{"storageType":"u","pathOrInlineDv":"v","offset":%d,"sizeInBytes":1,"cardinality":%[1]d}`, rows)
}

var errInjected = errors.New("injected failure")

// watchedStore records requests, and can fail one of them.
type watchedStore struct {
	store.Store
	remote bool

	mu       sync.Mutex
	requests []string
	failAt   int // counted from 1
}

func (w *watchedStore) Remote() bool { return w.remote }

func (w *watchedStore) note(verb, path string) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.requests = append(w.requests, verb+" "+strings.TrimLeft(filepath.Base(path), "0"))
	if len(w.requests) == w.failAt {
		return errInjected
	}
	return nil
}

// take returns the requests since it was last called.
func (w *watchedStore) take() []string {
	w.mu.Lock()
	defer w.mu.Unlock()
	requests := w.requests
	w.requests = nil
	return requests
}

func (w *watchedStore) Stat(ctx context.Context, path string) (store.Object, error) {
	if err := w.note("stat", path); err != nil {
		return store.Object{}, err
	}
	o, err := w.Store.Stat(ctx, path)
	o.Store = w
	return o, err
}

func (w *watchedStore) List(ctx context.Context, folder, after string) ([]store.Object, error) {
	if err := w.note("list", after); err != nil {
		return nil, err
	}
	objects, err := w.Store.List(ctx, folder, after)
	for i := range objects {
		objects[i].Store = w
	}
	return objects, err
}

func (w *watchedStore) Open(ctx context.Context, o store.Object) (store.Reader, error) {
	if err := w.note("read", o.Path); err != nil {
		return nil, err
	}
	return w.Store.Open(ctx, o)
}
