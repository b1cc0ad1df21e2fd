package integration

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

// uploaded copies a folder to a server under a new prefix, and returns the arguments
// that read it with an empty cache, then the given ones.
func uploaded(t *testing.T, server s3server.Target, dir string, more ...string) []string {
	t.Helper()
	prefix := "ware house/" + filepath.Base(dir)
	if err := s3server.Upload(server, dir, prefix); err != nil {
		t.Fatal(err)
	}
	return append([]string{"--endpoint", server.Endpoint(), "--cache-dir", t.TempDir(), "s3://" + s3server.Bucket + "/" + prefix}, more...)
}

func TestCorpusFromS3(t *testing.T) {
	server := s3server.ForTest(t)
	runCorpus(t, func(t *testing.T, dir string) *harness.Mounted { return harness.Mount(t, uploaded(t, server, dir)...) })
}

func TestSampleLakeFromSeaweedFS(t *testing.T) {
	remote := harness.Mount(t, uploaded(t, s3server.StartSeaweed(t), harness.Lake(), "--table", "near="+harness.Lake())...)
	for _, table := range []string{"flights", "sales", "events"} {
		for _, output := range []string{"/data.csv", "/data.parquet"} {
			if remote.Read(table+output) != remote.Read("near/"+table+output) {
				t.Errorf("%s%s differs between S3 and the disk", table, output)
			}
		}
	}
}

// reported returns the number that a line of explain or analyze starts with.
func reported(t *testing.T, report, key string) int {
	t.Helper()
	_, rest, _ := strings.Cut("\n"+report, "\n"+key+": ")
	n, err := strconv.Atoi(rest[:max(strings.IndexAny(rest, "/\n"), 0)])
	if err != nil {
		t.Fatalf("no %q in:\n%s", key, report)
	}
	return n
}

func TestS3FetchesOnlyTheNeededChunks(t *testing.T) {
	dir := t.TempDir()
	var columns []string
	for i := range 12 {
		columns = append(columns, fmt.Sprintf("hash(n, %d) %% 1000000007 as c%[1]d", i))
	}
	harness.DuckDB(t, fmt.Sprintf("copy (select 2020 + n // 60000 as year, %s from range(240000) t(n)) to '%s/t.parquet' (row_group_size 20480)",
		strings.Join(columns, ", "), dir))
	answer := harness.DuckDB(t, fmt.Sprintf(`select sum(total_compressed_size) + (select footer_size from parquet_file_metadata('%[1]s'))
		from parquet_metadata('%[1]s') where path_in_schema in ('c3', 'c7', 'year') and row_group_id in
		(select row_group_id from parquet_metadata('%[1]s') where path_in_schema = 'year' and '2021' between stats_min and stats_max)`,
		dir+"/t.parquet"))
	needed, err := strconv.ParseFloat(strings.TrimSpace(answer[strings.LastIndex(strings.TrimSpace(answer), "\n"):]), 64)
	if err != nil {
		t.Fatal(err)
	}
	server := s3server.ForTest(t)
	const view = "t/where/year.eq.2021/select/c3,c7/"
	want := harness.DuckDB(t, fmt.Sprintf("select c3, c7 from '%s/t.parquet' where year = 2021", dir))
	args := uploaded(t, server, dir)
	if harness.Mount(t, args...).Read(view+"data.csv") != want {
		t.Error("the rows differ from DuckDB's")
	}
	if sent := server.Bytes(); float64(sent) > 1.1*needed {
		t.Errorf("%d bytes were sent, for %.0f of footer and chunks: %v", sent, needed, server.Requests())
	}

	server.Reset()
	if harness.Mount(t, args...).Read(view+"data.csv") != want || server.Bytes() != 0 {
		t.Errorf("a second mount of the same cache made the requests %v", server.Requests())
	}

	m := harness.Mount(t, uploaded(t, server, dir, "--pin-snapshot")...)
	m.Read("t/count")
	server.Reset()
	report := m.Read(view + "analyze")
	if reported(t, report, "requests") != len(server.Requests()) || reported(t, report, "bytes read") != int(server.Bytes()) {
		t.Errorf("the server sent %d bytes for %d requests, but analyze says:\n%s", server.Bytes(), len(server.Requests()), report)
	}
	limited := harness.Prunefs(t, append([]string{"cat", "--max-scan", "100KiB"}, uploaded(t, server, dir, view+"data.csv")...)...)
	if limited.Code == 0 || !strings.Contains(limited.Stderr, "max-scan") {
		t.Errorf("--max-scan let the view through: %s", limited.Stderr)
	}
}

// smallDeltaLake returns a folder with the table ids, whose file k holds 100k to 100k+99.
func smallDeltaLake(t *testing.T) string {
	harness.NeedPython(t, "deltalake", "pyarrow")
	dir := t.TempDir()
	harness.Python(t, `
import sys, deltalake, pyarrow as pa
for k in range(4):
    ids = range(100 * k, 100 * k + 100)
    deltalake.write_deltalake(sys.argv[1], pa.table({"id": ids, "twice": [2 * i for i in ids]}), mode="append")
    if k == 1:
        deltalake.DeltaTable(sys.argv[1]).create_checkpoint()`, dir+"/ids")
	return dir
}

func TestS3RequestCounts(t *testing.T) {
	server, dir := s3server.ForTest(t), smallDeltaLake(t)
	harness.Shell(t, dir, `cp -r "$1"/sales "$1"/flights.parquet .`, harness.Lake())
	atMost := func(limit int, what string, do func()) {
		t.Helper()
		server.Reset()
		if do(); len(server.Requests()) > limit {
			t.Errorf("%s took the requests %v, want at most %d", what, server.Requests(), limit)
		}
	}
	m := harness.Mount(t, uploaded(t, server, dir, "--refresh=1h")...)
	atMost(1, "ls -l", func() { harness.Shell(t, m.Dir, "ls -l") })
	m.Read("ids/count")
	atMost(2, "a lookup in one file", func() {
		if got := m.Read("ids/where/id.eq.250/data.csv"); got != "id,twice\n250,500\n" {
			t.Errorf("got %q", got)
		}
	})

	m = harness.Mount(t, uploaded(t, server, dir, "--refresh=0", "--pin-snapshot")...)
	for _, view := range []string{"ids/where/id.lt.150", "sales/limit/500", "flights/where/dep_delay.gt.60/select/carrier"} {
		first := m.Read(view + "/data.csv")
		atMost(0, "repeating "+view, func() {
			if m.Read(view+"/data.csv") != first || m.Read(view+"/data.tsv") == "" {
				t.Errorf("%s changed", view)
			}
		})
	}
}

func TestS3FaultSweep(t *testing.T) {
	server, dir := s3server.ForTest(t), smallDeltaLake(t)
	harness.Shell(t, dir, `for k in 1 2 3; do mkdir -p plain/k=$k; cp "$1"/loads.parquet plain/k=$k; done`, harness.Lake())
	for _, path := range []string{"ids/where/id.gt.150/data.csv", "plain/data.parquet"} {
		want := harness.Cat(t, dir, path)
		for name, fault := range map[string]s3server.Fault{"cut": s3server.Cut, "denied": s3server.Deny, "404": s3server.Refuse(404, "NoSuchKey")} {
			for n := 1; ; n++ {
				server.Reset()
				server.SetFaults(func(r s3server.Request) s3server.Fault { return map[int]s3server.Fault{n: fault}[r.Number] })
				got := harness.Prunefs(t, append([]string{"cat"}, uploaded(t, server, dir, path)...)...)
				reached := len(server.Requests()) >= n
				if got.Code == 0 && got.Stdout != want || got.Code != 0 && (name == "cut" || !reached || !strings.Contains(got.Stderr, "s3://")) {
					t.Fatalf("%s with request %d %s: status %d, %d of %d bytes: %s", path, n, name, got.Code, len(got.Stdout), len(want), got.Stderr)
				}
				if !reached {
					break
				}
			}
		}
	}
}

func TestS3ThrottledFolder(t *testing.T) {
	t.Parallel()
	server, dir := s3server.ForTest(t), t.TempDir()
	want := writeNumberedFiles(t, dir, 1100)
	server.SetFaults(func(r s3server.Request) s3server.Fault {
		return map[int]s3server.Fault{0: s3server.Throttle}[r.Number%7]
	})
	if got := harness.Mount(t, uploaded(t, server, dir)...).Read("data.csv"); got != want {
		t.Errorf("got %d bytes, want %d", len(got), len(want))
	}
}

func TestS3FailuresHaveTheirErrnoAndPass(t *testing.T) {
	t.Parallel()
	server := s3server.ForTest(t)
	m := harness.Mount(t, uploaded(t, server, harness.Lake(), "--refresh=1h")...)
	m.Read("flights/count")
	for column, c := range map[string]struct {
		fault s3server.Fault
		want  syscall.Errno
	}{"carrier": {s3server.Deny, syscall.EACCES}, "dep_delay": {s3server.Hangup, syscall.EIO}} {
		view := "flights/select/" + column
		server.SetFaults(func(s3server.Request) s3server.Fault { return c.fault })
		if _, err := m.TryRead(view + "/data.csv"); !errors.Is(err, c.want) || !strings.Contains(m.Read(view+"/error"), "flights.parquet") {
			t.Errorf("got %v, want %v", err, c.want)
		}
		server.SetFaults(nil)
		if m.Read(view+"/data.csv") != harness.Cat(t, harness.Lake(), view+"/data.csv") {
			t.Errorf("%s is wrong after the outage", view)
		}
	}
	other, err := os.ReadFile(harness.Lake() + "/orders.parquet")
	if err = errors.Join(err, server.Put("ware house/lake/flights.parquet", other)); err != nil {
		t.Fatal(err)
	}
	// The kernel itself may try again after ESTALE, and then finds the new object.
	want := m.Read("orders/data.csv")
	if got, err := m.TryRead("flights/data.csv"); !errors.Is(err, syscall.ESTALE) && got != want {
		t.Errorf("a replaced object gave %d bytes, %v", len(got), err)
	}
	if m.Read("flights/data.csv") != want {
		t.Error("the next open did not find the new object")
	}
	if log := m.Log(); strings.Contains(log, s3server.AccessKey) || strings.Contains(log, s3server.SecretKey) {
		t.Error("the log holds a key")
	}
}

func TestS3BadSourceFailsTheMount(t *testing.T) {
	server := s3server.ForTest(t)
	for _, c := range []struct {
		source, want string
		fault        s3server.Fault
	}{
		{"s3://absent/p", "no such bucket", nil},
		{"s3://lake/absent", "no such file or folder", nil},
		{"s3://lake/p", "wrong credentials", s3server.Refuse(403, "InvalidAccessKeyId")},
		{"s3://lake", "cannot reach the endpoint", s3server.Hangup},
		{"hdfs://namenode/p", "does not read hdfs://", nil},
	} {
		server.SetFaults(func(s3server.Request) s3server.Fault { return c.fault })
		mountPoint := t.TempDir()
		t.Setenv("AWS_ENDPOINT_URL", server.Endpoint())
		got := harness.Prunefs(t, "mount", c.source, mountPoint)
		if got.Code == 0 {
			harness.Prunefs(t, "unmount", mountPoint)
		}
		if got.Code == 0 || !strings.Contains(got.Stderr, c.want) {
			t.Errorf("%s: status %d: %s", c.source, got.Code, got.Stderr)
		}
	}
}

func TestS3DeltaLookupAfterRefresh(t *testing.T) {
	harness.NeedPython(t, "deltalake", "pyarrow")
	server, dir := s3server.ForTest(t), t.TempDir()
	harness.Python(t, `
import sys, deltalake, pyarrow as pa
for k in range(2):
    ids = range(10000 * k, 10000 * k + 10000)
    deltalake.write_deltalake(sys.argv[1], pa.table({"id": ids, "twice": [2 * i for i in ids]}), mode="append")`, dir+"/db/ids")
	m := harness.Mount(t, uploaded(t, server, dir, "--refresh=500ms")...)
	m.Read("db/ids/count")
	time.Sleep(600 * time.Millisecond)
	server.Reset()
	if got := m.Read("db/ids/where/id.eq.10250/data.csv"); got != "id,twice\n10250,20500\n" {
		t.Errorf("got %q", got)
	}
	// A slow machine may check the log twice.
	others := slices.DeleteFunc(server.Requests(), func(r s3server.Request) bool { return strings.Contains(r.String(), "_delta_log") })
	if len(others) != 1 {
		t.Errorf("a lookup took the requests %v, want the log's listing and one more", server.Requests())
	}
}

func TestS3DeltaTableGoesAndComesBack(t *testing.T) {
	server, dir := s3server.ForTest(t), smallDeltaLake(t)
	harness.WriteFile(t, dir+"/notes.txt", "kept")
	m := harness.Mount(t, uploaded(t, server, dir, "--refresh=0")...)
	for _, noticedBy := range []string{"a view", "a listing"} {
		if got := m.Read("ids/count"); got != "400\n" {
			t.Fatalf("got %q rows", got)
		}
		for file := range strings.Lines(harness.Shell(t, dir, "find ids -type f")) {
			if err := server.Delete("ware house/" + filepath.Base(dir) + "/" + strings.TrimSpace(file)); err != nil {
				t.Fatal(err)
			}
		}
		if noticedBy == "a listing" {
			m.List("")
		}
		if rows, err := m.TryRead("ids/count"); err == nil {
			t.Errorf("a deleted table has %q rows", rows)
		}
		if _, err := m.Stat("ids"); !errors.Is(err, os.ErrNotExist) {
			t.Errorf("after %s, the deleted table gives %v", noticedBy, err)
		}
		uploaded(t, server, dir)
	}
	if got := m.Read("ids/count"); got != "400\n" {
		t.Errorf("the table came back with %q rows", got)
	}
}

func TestCacheSizeIsOneBound(t *testing.T) {
	server, dir := s3server.ForTest(t), t.TempDir()
	writeNumberedFiles(t, dir, 1)
	if status := harness.Mount(t, uploaded(t, server, dir, "--cache-size=6GiB")...).Status(); strings.Count(status, "of 3.0 GiB") != 2 {
		t.Errorf("with S3, the status is:\n%s", status)
	}
	if status := harness.Mount(t, dir, "--cache-size=6GiB").Status(); strings.Count(status, "of 6.0 GiB") != 1 {
		t.Errorf("without S3, the status is:\n%s", status)
	}
}
