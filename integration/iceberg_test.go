package integration

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"prunefs/integration/harness"
	"prunefs/integration/icebergtable"
	"prunefs/integration/s3server"
)

func TestIcebergCorpus(t *testing.T) {
	runCases(t, harness.Corpus(t)+"/iceberg", "", func(t *testing.T, folder string) *harness.Mounted { return harness.Mount(t, folder) })
}

// newIceberg returns an empty table in a folder, and fails the test if writing it ever goes wrong.
func newIceberg(t *testing.T, dir, location string) *icebergtable.Table {
	table := icebergtable.Create(dir, location)
	t.Cleanup(func() {
		if table.Err != nil {
			t.Error("writing the table:", table.Err)
		}
	})
	return table
}

// numberedRows returns rows with the ids from and up to to. Row n is at n hours into 2026.
func numberedRows(from, to int64) (rows []icebergtable.Row) {
	for id := from; id < to; id++ {
		at := time.Date(2026, time.January, 1, int(id), 0, 0, 0, time.UTC)
		rows = append(rows, icebergtable.Row{ID: id, Time: new(at.UnixMicro()), Name: new([]string{"a", "b/c", "d"}[id%3])})
	}
	return rows
}

// idsIn returns the ids of a view's rows, in order and with spaces between them.
func idsIn(m *harness.Mounted, view string) string {
	return strings.Join(strings.Fields(m.Read(view + "/select/id/data.csv"))[1:], " ")
}

// wantRefusal reads a file that must fail, and wants its directory's error to hold some texts.
func wantRefusal(t *testing.T, m *harness.Mounted, path string, texts ...string) {
	t.Helper()
	if content, err := m.TryRead(path); err == nil {
		t.Errorf("%s gave %.100q, want an error", path, content)
		return
	}
	message, err := m.TryRead(filepath.Dir(path) + "/error")
	for _, text := range texts {
		if !strings.Contains(message, text) {
			t.Errorf("the error of %s does not say %q: %s%v", path, text, message, err)
		}
	}
}

func wantExplained(t *testing.T, m *harness.Mounted, view string, lines ...string) {
	t.Helper()
	explained := m.Read(view + "/explain")
	for _, line := range lines {
		if !slices.Contains(strings.Split(explained, "\n"), line) {
			t.Errorf("%s/explain lacks the line %q:\n%s", view, line, explained)
		}
	}
}

func TestIcebergSkipsManifestsAndFiles(t *testing.T) {
	source := t.TempDir()
	table := newIceberg(t, source+"/t", "s3://elsewhere/t")
	table.PartitionBy("day(ts)", "bucket[4](id)")
	for day := range int64(5) {
		files := table.WriteData(numberedRows(24*day, 24*day+24)...)
		for _, file := range files {
			file.DropStatistics()
		}
		table.Commit(files...)
	}
	m := harness.Mount(t, source)
	wantExplained(t, m, "t", "manifests: 5/5", "files: 20/20")
	wantExplained(t, m, "t/where/ts.ge.2026-01-04", "manifests: 2/5", "files: 8/20")
	wantExplained(t, m, "t/where/id.eq.30", "manifests: 5/5", "files: 5/20")
	wantExplained(t, m, "t/where/ts is null", "manifests: 0/5", "files: 0/20")
	wantExplained(t, m, "t/select/id as n,ts/where/n.eq.30/where/ts.between.2026-01-02T00:00,2026-01-02T23:00", "manifests: 1/5", "files: 1/20")
	wantExplained(t, harness.Mount(t, "--pushdown-filters=none", source), "t/where/ts.ge.2026-01-04", "manifests: 5/5", "files: 20/20")

	// With nothing else left, only metadata and the last day's manifest can be answering.
	manifests, _ := filepath.Glob(source + "/t/metadata/*-manifest.avro")
	harness.Shell(t, source, `rm -r t/data`)
	if count := harness.Cat(t, source, "t/count"); count != "120\n" {
		t.Errorf("count is %q", count)
	}
	harness.Shell(t, source, `rm "$@"`, manifests[:4]...)
	if count := harness.Cat(t, source, "t/where/ts.ge.2026-01-05/count"); count != "24\n" {
		t.Errorf("the last day's count is %q", count)
	}
}

func TestIcebergTimeTravel(t *testing.T) {
	source := t.TempDir()
	table := newIceberg(t, source+"/t", "")
	files := table.WriteData(numberedRows(0, 3)...)
	first := table.Commit(files...)
	second := table.Commit(table.WritePositions(files[0], 1))
	third := table.Replace(table.WriteData(numberedRows(7, 9)...)...)
	table.SetRef("q1/close", "tag", first)
	table.SetRef("audit", "branch", second)
	m := harness.Mount(t, source)
	for view, want := range map[string]string{
		"t": "7 8", "t/ref/main": "7 8", "t/ref/audit": "0 2", "t/ref/q1%2Fclose": "0 1 2",
		fmt.Sprint("t/version/", first): "0 1 2", fmt.Sprint("t/version/", second): "0 2",
		"t/asof/2026-01-02T11:59:59.999Z": "0 1 2", "t/asof/2026-01-02T12:00:00Z": "0 2", "t/asof/2030-01-01": "7 8",
	} {
		if got := idsIn(m, view); got != want {
			t.Errorf("%s has the ids %q, want %q", view, got, want)
		}
	}
	for path, want := range map[string]string{
		"t/snapshot":                             fmt.Sprintln(third),
		"t/meta/history/select/version/data.csv": fmt.Sprintf("version\n%d\n%d\n%d\n", third, second, first),
		"t/meta/refs/select/name,type/data.csv":  "name,type\naudit,branch\nmain,branch\nq1/close,tag\n",
		"t/meta/files/count":                     "1\n",
		"t/ref/audit/meta/adds/select/path,num_records,deleted_records,\"max.id\"/data.csv": "path,num_records,deleted_records,max.id\n" + files[0].Name + ",3,1,2\n",
	} {
		if got := m.Read(path); got != want {
			t.Errorf("%s is %q, want %q", path, got, want)
		}
	}
	wantRefusal(t, m, "t/ref/audti/count", `"audti"`, "audit")
	wantRefusal(t, m, "t/version/5/count", "no snapshot 5")
	wantRefusal(t, m, "t/asof/2025-01-01/count", "2026-01-01T12:00:00Z")
	wantRefusal(t, m, "t/changes/1/count", "Delta")
	if got := harness.Cat(t, source+"/t/metadata/v2.metadata.json", "count"); got != "3\n" {
		t.Errorf("an old metadata file as the source has %q rows", got)
	}
}

// Each commit replaces all the table's files, so a read that mixed two would have other ids.
func TestIcebergFollowsCommits(t *testing.T) {
	const commits, rows = 15, 6
	source := t.TempDir()
	table := newIceberg(t, source+"/t", "")
	table.PartitionBy("identity(name)")
	table.Commit(table.WriteData(numberedRows(0, rows)...)...)
	live, pinned := harness.Mount(t, "--refresh=0", source), harness.Mount(t, "--pin-snapshot", "--refresh=0", "--table=t="+source+"/t")
	var committed atomic.Int64
	done := make(chan struct{})
	go func() {
		defer close(done)
		for n := int64(1); n <= commits; n++ {
			table.Replace(table.WriteData(numberedRows(n*rows, (n+1)*rows)...)...)
			committed.Store(n)
		}
	}()
	defer func() { <-done }()
	for atLeast := int64(0); atLeast < commits; {
		atLeast = committed.Load()
		var count, low, high int64
		answer := live.Read("t/agg/count,min.id,max.id,sum.id/data.csv")
		_, err := fmt.Sscanf(strings.Fields(answer)[1], "%d,%d,%d", &count, &low, &high)
		if err != nil || count != rows || high-low != rows-1 || low%rows != 0 || low < atLeast*rows {
			t.Fatalf("after commit %d: %s", atLeast, answer)
		}
	}
	if got := idsIn(pinned, "t/order/id"); got != "0 1 2 3 4 5" {
		t.Errorf("the pinned table has %s", got)
	}
}

// deletedAndPartitioned writes a table with every kind of delete, in which the ids 0, 1 and 5 are gone.
func deletedAndPartitioned(t *testing.T, dir, location string) *icebergtable.Table {
	table := newIceberg(t, dir, location)
	table.Version = 3
	table.PartitionBy("identity(name)", "day(ts)")
	files := table.WriteData(numberedRows(0, 30)...)
	table.Commit(files...)
	table.Commit(table.WritePositions(files[0], 0), table.WriteVector(files[1], 0), table.WriteEqualities(5))
	return table
}

func TestIcebergDatasets(t *testing.T) {
	source := t.TempDir()
	table := deletedAndPartitioned(t, source+"/t", "")
	driver, worker := harness.Mount(t, "--refresh=0", source), harness.Mount(t, "--refresh=0", source)
	idsOfParts := func(folder string, names []string) (ids []int64) {
		for _, name := range names {
			content := worker.Read(folder + "/" + name)
			rows, err := parquet.Read[struct {
				ID int64 `parquet:"id"`
			}](strings.NewReader(content), int64(len(content)))
			if err != nil {
				t.Fatal(err)
			}
			for _, row := range rows {
				ids = append(ids, row.ID)
			}
		}
		slices.Sort(ids)
		return ids
	}
	const parts = "t/where/id.lt.8/parts"
	names := driver.List(parts)
	if got := idsOfParts(parts, names); len(names) != 3 || !slices.Equal(got, []int64{2, 3, 4, 6, 7}) {
		t.Errorf("the parts %v have the ids %v", names, got)
	}
	if got := driver.List("t/hive"); !slices.Equal(got, []string{"name=a", "name=b%2Fc", "name=d"}) {
		t.Errorf("hive/ lists %v", got)
	}
	const partition = "t/hive/name=b%2Fc"
	if got := idsOfParts(partition, driver.List(partition)); !slices.Equal(got, []int64{4, 7, 10, 13, 16, 19, 22, 25, 28}) {
		t.Errorf("%s has the ids %v", partition, got)
	}
	table.Commit(table.WriteData(numberedRows(40, 41)...)...)
	if got := driver.List(parts); !slices.Equal(got, names) {
		t.Errorf("an append renamed the parts %v to %v", names, got)
	}
	table.Commit(table.WriteEqualities(3))
	if got := idsOfParts(parts, driver.List(parts)); !slices.Equal(got, []int64{2, 4, 6, 7}) {
		t.Errorf("after a delete the parts have the ids %v", got)
	}
}

func TestDamagedIcebergTables(t *testing.T) {
	type object = map[string]any
	editMetadata := func(edit func(metadata object)) func(*icebergtable.Table) {
		return func(table *icebergtable.Table) {
			table.Edit = edit
			table.Commit()
		}
	}
	editEntry := func(name string, value any) func(*icebergtable.Table) {
		return func(table *icebergtable.Table) {
			file := table.WriteData(numberedRows(40, 41)...)[0]
			file.Entry[name] = value
			table.Commit(file)
		}
	}
	shell := func(script string) func(*icebergtable.Table) {
		return func(table *icebergtable.Table) { harness.Shell(t, table.Dir, script) }
	}
	cases := map[string]struct {
		damage func(*icebergtable.Table)
		named  []string
	}{
		"cut-metadata":     {shell("truncate -s 300 metadata/v3.*; touch -d yesterday metadata/v3.*"), []string{"v3.metadata.json", "damaged"}},
		"tie":              {shell("cp metadata/v3.metadata.json metadata/00003-x.metadata.json"), []string{"00003-x.metadata.json", "failed commit"}},
		"recreated":        {shell("sed s/5f0c1c4e/00000000/ metadata/v1.* >metadata/00000-x.metadata.json"), []string{"table-uuid"}},
		"no-list":          {shell("rm metadata/*-list.avro"), []string{"-list.avro", "no such file"}},
		"no-manifest":      {shell("rm metadata/000007-manifest.avro"), []string{"000007-manifest.avro", "no such file"}},
		"cut-manifest":     {shell("truncate -s -20 metadata/000007-manifest.avro"), []string{"000007-manifest.avro", "cut short"}},
		"list-as-manifest": {shell("cp metadata/000008-list.avro metadata/000007-manifest.avro"), []string{"000007-manifest.avro", "not a manifest"}},
		"no-data":          {shell("rm data/000002.parquet"), []string{"000002.parquet"}},
		"no-positions":     {shell("rm data/*-positions.parquet"), []string{"-positions.parquet"}},
		"no-equalities":    {shell("rm data/*-equalities.parquet"), []string{"-equalities.parquet"}},
		"cut-vector":       {shell("truncate -s 12 data/*.puffin"), []string{".puffin"}},
		"future":           {editMetadata(func(m object) { m["format-version"] = 4 }), []string{"v4.metadata.json", "format-version 4"}},
		"lost-snapshot":    {editMetadata(func(m object) { m["current-snapshot-id"] = 7 }), []string{"v4.metadata.json", "snapshot 7"}},
		"cycle": {
			editMetadata(func(m object) { m["snapshots"].([]object)[0]["parent-snapshot-id"] = m["current-snapshot-id"] }),
			[]string{"v4.metadata.json", "cycle"},
		},
		"encrypted-snapshot": {editMetadata(func(m object) { m["snapshots"].([]object)[2]["key-id"] = "k" }), []string{"encryption"}},
		"encrypted-file":     {editEntry("key_metadata", []byte("k")), []string{".parquet", "encryption"}},
		"orc":                {editEntry("file_format", "ORC"), []string{"ORC"}},
		"outside":            {editEntry("file_path", harness.Lake()+"/loads.parquet"), []string{"loads.parquet", "--allow-external"}},
		"climbing":           {editEntry("file_path", "s3://lake/t/../../x.parquet"), []string{"x.parquet", "--allow-external"}},
	}
	source := t.TempDir()
	for name, c := range cases {
		c.damage(deletedAndPartitioned(t, filepath.Join(source, name), "s3://lake/t"))
	}
	deletedAndPartitioned(t, source+"/whole", "s3://lake/t")
	m := harness.Mount(t, source)
	for name, c := range cases {
		wantRefusal(t, m, name+"/data.csv", c.named...)
	}
	if count := m.Read("whole/count"); count != "27\n" {
		t.Errorf("the whole table has %q rows", count)
	}
}

func TestIcebergOnS3(t *testing.T) {
	server, dir := s3server.ForTest(t), t.TempDir()
	deletedAndPartitioned(t, dir, "s3a://"+s3server.Bucket+"/t")
	if err := s3server.Upload(server, dir, "t"); err != nil {
		t.Fatal(err)
	}
	cat := func() harness.Result {
		server.Reset()
		return harness.Prunefs(t, "cat", "--endpoint", server.Endpoint(), "--cache-dir", t.TempDir(), "s3://"+s3server.Bucket, "t/where/id.lt.3/select/id/data.csv")
	}
	if got := cat(); got.Stdout != "id\n2\n" {
		t.Fatalf("%+v", got)
	}
	// Whichever file is denied, the read fails and names it.
	isFile := regexp.MustCompile(`\.(json|avro|parquet|puffin)$`)
	denied := map[string]bool{}
	for _, request := range server.Requests() {
		if !isFile.MatchString(request.Key) || denied[request.Key] {
			continue
		}
		denied[request.Key] = true
		server.SetFaults(func(r s3server.Request) s3server.Fault {
			return map[bool]s3server.Fault{true: s3server.Deny}[r.Key == request.Key]
		})
		if got := cat(); got.Code == 0 || !strings.Contains(got.Stderr, request.Key) {
			t.Errorf("with %s denied: %+v", request.Key, got)
		}
	}
	// The metadata, its list, three manifests, three data files and three delete files.
	if files, _ := os.ReadDir(dir + "/data"); len(denied) != 11 || len(files) != 9 {
		t.Errorf("of %d data and delete files, these were read: %v", len(files), denied)
	}
}
