package integration

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

func TestDeltaScripts(t *testing.T) { harness.Scripts(t, harness.Testdata("delta")) }

// Skipping files, and answering from statistics, must never change a result.
func TestDeltaFilteredReadsEqualFullReads(t *testing.T) {
	t.Parallel()
	corpus := harness.Corpus(t)
	pruned, full := harness.Mount(t, corpus), harness.Mount(t, "--pushdown-filters", "none", corpus)
	compared := 0
	for _, c := range corpusCases(t) {
		if c.kind != "delta" || c.outcome != "rows" || c.rows == "0" || strings.Contains(c.features, "wrong-stats") ||
			strings.Contains(c.features, "million-rows") {
			continue
		}
		table := c.path
		if c.version != "" {
			table += "/version/" + c.version
		}
		for _, column := range flatDeltaColumns(t, full, table) {
			values := csvRecords(t, full.Read(table+"/select/"+column+"/where/"+column+".notnull/order/"+column+"/data.csv"))[1:]
			for _, predicate := range predicatesAround(column, values) {
				view := table + "/where/" + predicate + "/select/filename,file_row_number/data.tsv"
				if got, want := pruned.Read(view), full.Read(view); got != want {
					t.Errorf("%s:\n%s\nand with nothing skipped:\n%s", view, got, want)
				}
				compared++
			}
			if len(values) > 0 {
				got := csvRecords(t, pruned.Read(fmt.Sprintf("%s/agg/min.%s,max.%[2]s,count.%[2]s/data.csv", table, column)))[1]
				if want := []string{values[0][0], values[len(values)-1][0], fmt.Sprint(len(values))}; !slices.Equal(got, want) {
					t.Errorf("%s: the least, greatest and count of %s are %q, want %q", table, column, got, want)
				}
			}
		}
	}
	if compared < 2000 {
		t.Errorf("only %d filters were compared", compared)
	}
}

func csvRecords(t *testing.T, content string) [][]string {
	t.Helper()
	records, err := csv.NewReader(strings.NewReader(content)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return records
}

// flatDeltaColumns returns the columns and struct fields that the log can describe.
func flatDeltaColumns(t *testing.T, m *harness.Mounted, table string) (columns []string) {
	for _, field := range csvRecords(t, m.Read(table+"/meta/adds/schema.csv")) {
		if kind, name, _ := strings.Cut(field[0], "."); kind == "min" || kind == "partition" {
			columns = append(columns, name)
		}
	}
	return columns
}

// predicatesAround tests a column against the ends and the middle of its sorted values.
func predicatesAround(column string, values [][]string) []string {
	predicates := []string{column + ".null", column + ".notnull"}
	if len(values) == 0 {
		return predicates
	}
	least, middle, greatest := values[0][0], values[len(values)/2][0], values[len(values)-1][0]
	for _, test := range [][2]string{{"le", least}, {"gt", least}, {"eq", middle}, {"lt", greatest}, {"ge", greatest}} {
		predicate := column + "." + test[0] + "."
		for _, b := range []byte(test[1]) {
			predicate += fmt.Sprintf("%%%02X", b)
		}
		if len(predicate) <= 255 { // the longest name in a path
			predicates = append(predicates, predicate)
		}
	}
	return predicates
}

// deltaCommit is a version, and its rows in order of id as CSV.
type deltaCommit struct {
	Version int
	Rows    string
}

// startDeltaWriter returns a function that has deltalake take one step on a table.
func startDeltaWriter(t *testing.T, table string) func(step string) deltaCommit {
	harness.NeedPython(t, "deltalake", "pyarrow")
	cmd := harness.Command(t, "python3", harness.Testdata("delta/writer.py"), table)
	cmd.Stderr = os.Stderr
	steps, _ := cmd.StdinPipe()
	results, _ := cmd.StdoutPipe()
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = steps.Close(), cmd.Wait() })
	decoder := json.NewDecoder(results)
	return func(step string) (commit deltaCommit) {
		fmt.Fprintln(steps, step)
		if err := decoder.Decode(&commit); err != nil {
			t.Fatalf("%s: %v", step, err)
		}
		return commit
	}
}

func TestDeltaReadsWhileTheTableChanges(t *testing.T) {
	const view = "t/order/id/data.csv"
	lake := t.TempDir()
	take := startDeltaWriter(t, filepath.Join(lake, "t"))
	first := take("append")
	live, pinned := harness.Mount(t, "--refresh", "0", lake), harness.Mount(t, "--refresh", "0", "--pin-snapshot", lake)
	check := func(what, got, want string) {
		t.Helper()
		if got != want {
			t.Fatalf("%s:\n%s\nwant:\n%s", what, got, want)
		}
	}
	check("pinned", pinned.Read(view), first.Rows)
	open, err := harness.Within(t, "opening", func() (*os.File, error) { return os.Open(live.Path(view)) })
	if err != nil {
		t.Fatal(err)
	}
	defer open.Close()

	committed := map[string]bool{first.Rows: true}
	for round, steps := range []string{
		"append delete append checkpoint update optimize append compact_log overwrite append checkpoint delete",
		"recreate append recreate append recreate checkpoint append update optimize",
	} {
		stop := readRepeatedly(t, live.Path(view))
		for step := range strings.FieldsSeq(steps) {
			commit := take(step)
			committed[commit.Rows] = true
			check("after "+step, live.Read(view), commit.Rows)
			check("by version after "+step, live.Read(fmt.Sprintf("t/version/%d/order/id/data.csv", commit.Version)), commit.Rows)
			check("the version after "+step, live.Read("t/snapshot"), fmt.Sprintln(commit.Version))
			check("the pinned version after "+step, pinned.Read("t/snapshot"), "0\n")
			if round == 0 {
				check("pinned after "+step, pinned.Read("t/where/id.ge.-"+fmt.Sprint(commit.Version)+"/order/id/data.csv"), first.Rows)
			}
		}
		seen, failures := stop()
		for rows := range seen {
			if !committed[rows] {
				t.Errorf("a read gave rows that were never committed:\n%s", rows)
			}
		}
		if len(seen) < 2 {
			t.Errorf("reads beside the writer saw %d versions", len(seen))
		}
		if round == 0 { // only while the table is deleted may a read fail
			check("failed reads", fmt.Sprint(failures), "[]")
			content := make([]byte, 1<<16)
			n, _ := harness.Within(t, "reading", func() (int, error) { return open.ReadAt(content, 0) })
			check("a file opened before the commits", string(content[:n]), first.Rows)
		}
	}
}

// readRepeatedly reads a file again and again. stop returns what that gave.
func readRepeatedly(t *testing.T, path string) (stop func() (seen map[string]bool, failures []error)) {
	seen := map[string]bool{}
	ctx, cancel := context.WithCancel(t.Context())
	var failures []error
	var reader sync.WaitGroup
	reader.Go(func() {
		for {
			if content, err := os.ReadFile(path); err == nil {
				seen[string(content)] = true
			} else {
				failures = append(failures, err)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(time.Millisecond):
			}
		}
	})
	return func() (map[string]bool, []error) {
		cancel()
		reader.Wait()
		return seen, failures
	}
}

func TestDeltaRequestsOnS3(t *testing.T) {
	server := s3server.Start()
	t.Cleanup(server.Close)
	if err := s3server.Upload(server, harness.Lake()+"/events", "lake/events"); err != nil {
		t.Fatal(err)
	}
	for _, variable := range s3server.Env() {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	mount := func(flags ...string) *harness.Mounted {
		return harness.Mount(t, append(flags, "--endpoint", server.Endpoint(), "--cache-dir", t.TempDir(), "s3://"+s3server.Bucket+"/lake")...)
	}
	expectRequests := func(m *harness.Mounted, id, most int) {
		t.Helper()
		server.Reset()
		if got := m.Read(fmt.Sprintf("events/where/id.eq.%d/select/id,kind/data.csv", id)); !strings.Contains(got, fmt.Sprintf("\n%d,", id)) {
			t.Errorf("looking up %d gave %q", id, got)
		}
		if requests := server.Requests(); len(requests) > most {
			t.Errorf("looking up %d took more than %d requests: %v", id, most, requests)
		}
	}
	cached := mount("--refresh", "1h")
	cached.Read("events/snapshot")
	expectRequests(cached, 250, 2)

	pinned := mount("--refresh", "0", "--pin-snapshot")
	pinned.Read("events/snapshot")
	expectRequests(pinned, 250, 2)
	expectRequests(pinned, 250, 0)
}
