package folder

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"prunefs/delta"
	"prunefs/integration/s3server"
	"prunefs/metacache"
	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/store"
	"prunefs/scan/store/local"
	"prunefs/scan/store/s3"
	"prunefs/scan/table"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parquetOf[Row any](rows ...Row) []byte {
	var file bytes.Buffer
	if err := parquet.Write(&file, rows); err != nil {
		panic(err)
	}
	return file.Bytes()
}

var plainFile = parquetOf(struct{ N int32 }{1})

// lake is a source that a test fills in.
type lake struct {
	*lister
	t      *testing.T
	root   location
	server *s3server.Server // nil for a local one
}

// indexedFormat stands for a format whose marker is files in a subfolder with an ordinary name.
type indexedFormat struct{ table.Format }

func (indexedFormat) Traits() table.Traits {
	isIndex := func(name string) bool { return strings.HasSuffix(name, ".metadata.json") }
	return table.Traits{Name: "an indexed table", Marker: table.Marker{Folder: "metadata", File: isIndex}}
}

// newLister returns a lister that knows two formats and always looks afresh.
func newLister(env *scan.Env, pin bool) *lister {
	formats := []table.Format{delta.New(&table.Lake{Env: env}), indexedFormat{}}
	return &lister{env: env, managed: newManagedTables(formats), freshness: freshness{pin: pin}}
}

func newLake(t *testing.T, remote bool) *lake {
	env := &scan.Env{Budget: budget.New(2, 1<<28), Cache: metacache.New(1 << 26)}
	l := &lake{lister: newLister(env, false), t: t}
	l.root.Store, l.root.Path, l.root.Dir = local.New(), t.TempDir(), true
	if remote {
		l.server = s3server.ForTest(t)
		stores := store.NewRegistry(store.Config{}, s3.NewDriver)
		l.root.Store, l.root.Path = must(stores.Resolve(t.Context(), "s3://"+s3server.Bucket, store.Options{Endpoint: l.server.Endpoint()})).Store, "root"
	}
	l.root.root = l.root.Path
	return l
}

// everywhere runs a test on a local and a remote lake that hold the named files.
func everywhere(t *testing.T, files string, test func(l *lake)) {
	for name, remote := range map[string]bool{"local": false, "s3": true} {
		t.Run(name, func(t *testing.T) {
			l := newLake(t, remote)
			for _, name := range strings.Fields(files) {
				l.put(name, plainFile)
			}
			test(l)
		})
	}
}

func (l *lake) put(name string, data []byte) {
	l.t.Helper()
	path := l.root.Path + "/" + name
	var err error
	if l.server != nil {
		err = l.server.Put(path, data)
	} else {
		err = errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, data, 0o644), os.Chtimes(path, time.Time{}, time.Unix(1e9, 0)))
	}
	if err != nil {
		l.t.Fatal(err)
	}
}

func (l *lake) remove(name string) {
	l.t.Helper()
	remove := os.Remove
	if l.server != nil {
		remove = l.server.Delete
	}
	if err := remove(l.root.Path + "/" + name); err != nil {
		l.t.Fatal(err)
	}
}

func (l *lake) find(path string) location {
	l.t.Helper()
	place := l.root
	for name := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '/' }) {
		child, found, err := l.lister.find(l.t.Context(), place, name)
		if !found {
			l.t.Fatalf("%s of %s was not found: %v", name, path, err)
		}
		place = child
	}
	return place
}

func (l *lake) table(path string, filter *table.PartitionFilter) (*table.Snapshot, error) {
	return l.source(l.find(path)).snapshot(l.t.Context(), path, filter)
}

func (l *lake) tableOf(s *fileSource, err error) (*table.Snapshot, error) {
	if err != nil {
		return nil, err
	}
	return s.snapshot(l.t.Context(), "t", nil)
}

// describe spells a table as "columns | files and their partition values | notes".
func (l *lake) describe(table *table.Snapshot, err error) string {
	if err != nil {
		return "error: " + strings.ReplaceAll(err.Error(), l.root.URL()+"/", "")
	}
	var columns, files []string
	for _, f := range table.Fields {
		columns = append(columns, f.Name+":"+f.Type.String())
	}
	for i := range table.Files.Len() {
		file := table.Files.File(i)
		for k, value := range file.Partition {
			file.Name += ","
			if value.Null {
				file.Name += "<null>"
			} else {
				file.Name += string(text.Append(nil, table.Fields[table.Partitions[k]].Type, value))
			}
		}
		files = append(files, file.Name)
	}
	return fmt.Sprintf("%s | %s | %d unlisted %v", strings.Join(columns, " "), strings.Join(files, " "), table.Unlisted, table.Notes)
}

// expect returns a check that a table's description holds some text.
func (l *lake) expect(want string) func(*table.Snapshot, error) {
	return func(table *table.Snapshot, err error) {
		l.t.Helper()
		if got := l.describe(table, err); !strings.Contains(got, want) {
			l.t.Errorf("got  %.600s\nwant %s", got, want)
		}
	}
}

// equals is the filter column = value.
func equals(column, value string) *table.PartitionFilter {
	return &table.PartitionFilter{Key: column + "=" + value, Bind: func(fields []vector.Field) func([]vector.Value) bool {
		i := slices.IndexFunc(fields, func(f vector.Field) bool { return f.Name == column })
		if i < 0 {
			return nil
		}
		wanted := must(text.Parse(fields[i].Type, value))
		return func(values []vector.Value) bool { return values[i] != wanted }
	}}
}
