package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sync/errgroup"

	"prunefs/integration/harness"
)

func TestChangesDisturbNoReader(t *testing.T) {
	dir, flights := t.TempDir(), harness.Lake()+"/flights.parquet"
	define := func(year int) string {
		return harness.WriteFile(t, dir+"/lake.toml", fmt.Sprintf("source = %q\n[views]\nchosen = 'flights/where/year.eq.%d/select/year,tail'", harness.Lake(), year))
	}
	yearOf := func(year int) string {
		return harness.Cat(t, harness.Lake(), fmt.Sprintf("flights/where/year.eq.%d/select/year,tail/data.csv", year))
	}
	m := harness.Mount(t, "--config", define(2024), "--table", "big="+repeatedFlights(t, 2), "--memory", "16MiB", "--cache-size", "0")
	wantBig, years := m.Read("big/data.csv"), map[int]string{2024: yearOf(2024), 2025: yearOf(2025)}
	detached, redefined := holdOpen(t, m.Path("big/data.csv")), holdOpen(t, m.Path("chosen/data.csv"))

	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	var readers errgroup.Group
	for range 2 {
		readers.Go(func() error {
			for ctx.Err() == nil {
				if got, err := os.ReadFile(m.Path("chosen/data.csv")); err != nil || string(got) != years[2024] && string(got) != years[2025] {
					return fmt.Errorf("a reader got %d bytes of neither definition, and %v", len(got), err) //nolint:errorlint // it may be nil
				}
			}
			return nil
		})
	}
	harness.Output(t, "prunefs", "detach", m.Dir, "big")
	for _, year := range []int{2025, 2024, 2025} {
		define(year)
		harness.Output(t, "prunefs", "reload", m.Dir)
		if m.Read("chosen/data.csv") != years[year] {
			t.Errorf("the view of %d has another's bytes", year)
		}
		harness.Output(t, "prunefs", "attach", "--replace", m.Dir, "big="+flights)
	}
	stop()
	if _, err := harness.Within(t, "the readers", func() (any, error) { return nil, readers.Wait() }); err != nil {
		t.Error(err)
	}
	for file, want := range map[*os.File]string{detached: wantBig, redefined: years[2024]} {
		if rest, err := harness.Within(t, "reading on", func() ([]byte, error) { return io.ReadAll(file) }); err != nil || string(rest) != want[1:] {
			t.Errorf("%s: got %d more bytes and %v, want %d", file.Name(), len(rest), err, len(want)-1)
		}
	}
	if got := m.Read("big/count"); got != "60000\n" {
		t.Errorf("the replaced table has %q rows", got)
	}
}

func TestOnlyTheOwnerChangesAMountAndEachUserIsAccounted(t *testing.T) {
	user := newOrdinaryUser(t)
	config := harness.WriteFile(t, user.home+"/lake.toml", "[tables]\nloads = 'lake/loads.parquet'")
	m := harness.MountAt(t, user.home+"/mnt", "--config", config, "--allow-other")
	for _, command := range []string{"attach mnt all=lake", "detach mnt loads", "reload mnt", "status --json mnt"} {
		user.cannot("prunefs "+command, "permission denied")
	}
	user.must("wc -l mnt/loads/data.csv")
	record := regexp.MustCompile(`msg=scan user=nobody uid=65534 pid=\d+ program=wc path=/loads/data.csv bytes_read=[1-9]`)
	harness.Eventually(t, "the scan is logged", func() bool { return record.MatchString(m.Log()) })
}

func TestStatusLogAndMetricsAgree(t *testing.T) {
	m := harness.Mount(t, harness.Lake(), "--metrics", "127.0.0.1:0")
	const path = "flights/select/tail/data.csv"
	size := len(m.Read(path))
	harness.Eventually(t, "the scan is logged", func() bool { return strings.Contains(m.Log(), "msg=scan") })
	var status struct {
		PID    int
		Scans  []any
		Recent []struct {
			Path, User, Program, Outcome string
			UID, PID, Requests           int
			Read                         int `json:"bytes_read"`
			Produced                     int `json:"bytes_produced"`
			Seconds                      float64
		} `json:"recent_scans"`
	}
	text := harness.Output(t, "prunefs", "status", "--json", m.Dir)
	if err := json.Unmarshal([]byte(text), &status); err != nil || status.PID != m.PID || status.Scans == nil || len(status.Recent) != 1 {
		t.Fatalf("%v\n%s", err, text)
	}
	scan := status.Recent[0]
	if scan.Path != "/"+path || scan.UID != os.Getuid() || scan.PID != os.Getpid() || scan.Program != filepath.Base(os.Args[0]) ||
		scan.Produced != size || scan.Read == 0 || scan.Read >= size || scan.Seconds <= 0 || scan.Outcome != "finished" {
		t.Errorf("got %+v for a file of %d bytes", scan, size)
	}
	if want := fmt.Sprintf("path=/%s bytes_read=%d requests=%d ", path, scan.Read, scan.Requests); !strings.Contains(m.Log(), want) {
		t.Errorf("the log lacks %q", want)
	}
	metrics := m.Metrics()
	expectAnswer(t, metrics.Get("metrics"), http.StatusOK, fmt.Sprintf("\nprunefs_read_bytes_total{user=%q} %d\n", scan.User, scan.Read))
	expectAnswer(t, metrics.Get("metrics", "Host", "lake.example"), http.StatusForbidden, "")
	expectAnswer(t, metrics.Get("flights/count"), http.StatusNotFound, "")
}

func TestNoCredentialIsShown(t *testing.T) {
	const secret = "hunter2"
	var expired atomic.Bool
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if expired.Load() {
			http.Error(w, "expired: "+r.URL.String(), http.StatusForbidden)
			return
		}
		http.ServeFile(w, r, harness.Lake()+r.URL.Path)
	}))
	defer files.Close()
	signed := func(name string) string {
		return strings.Replace(files.URL, "//", "//me:"+secret+"@", 1) + "/" + name + "?X-Amz-Signature=" + secret
	}
	m := harness.Mount(t, signed("loads.parquet"), "--table", "a="+signed("orders.parquet"), "--log-level", "debug")
	harness.Output(t, "prunefs", "attach", m.Dir, "b="+signed("flights.parquet"))
	shown := m.Read("with/filename/data.csv") + m.Read("a/explain") + m.Read("b/help") + m.Read("b/meta/files/data.csv")
	for _, args := range [][]string{
		{"attach", m.Dir, "c=" + signed("missing.parquet")}, {"attach", m.Dir, signed("loads.parquet")}, {"attach", "c=" + signed("loads.parquet"), m.Dir},
		{"attach", "c=" + signed("loads.parquet")}, {"detach", m.Dir, signed("orders.parquet")}, {"serve", signed("a"), signed("b")}, {signed("a")},
		{"query", signed("missing.parquet"), "select 1 from t"}, {"mount", "--table", "a=" + harness.Lake(), signed("a")},
	} {
		result := harness.Prunefs(t, args...)
		requireFailure(t, result, "prunefs: ")
		shown += result.Stderr
	}
	expired.Store(true)
	if _, err := m.TryRead("a/data.csv"); err == nil {
		t.Error("a file was read from a server that refuses")
	}
	shown += m.Read("a/error") + m.Status() + harness.Output(t, "prunefs", "status", "--json", m.Dir) + m.Log() + harness.ReadFile(t, "/proc/self/mountinfo")
	for line := range strings.Lines(shown) {
		if strings.Contains(line, secret) {
			t.Errorf("a credential is in: %s", line)
		}
	}
}

func TestWhatATerminalGets(t *testing.T) {
	harness.NeedFUSE(t)
	harness.Need(t, "script")
	harness.Binary(t)
	dir := t.TempDir()
	t.Cleanup(func() { harness.DetachBelow(dir) })
	onTerminal := func(command string) string {
		return harness.Shell(t, dir, `LAKE=$1 SHELL=/bin/sh script -qfc "$2" /dev/null`, harness.Lake(), command)
	}
	line := onTerminal(`prunefs mount "$LAKE" 'my mnt'`)
	if _, command, _ := strings.Cut(line, ": "); strings.Count(line, "\n") != 1 || !strings.Contains(harness.Shell(t, dir, strings.TrimSpace(command)), "flights") {
		t.Errorf("want one line with a command that shows the help; got %q", line)
	}
	if got := onTerminal(`prunefs query "$LAKE" 'select id, id*100 as b from loads limit 1'`); !regexp.MustCompile(`^id +b\r\n`).MatchString(got) {
		t.Errorf("want an aligned table; got %q", got)
	}
	if got := onTerminal(`prunefs query "$LAKE" 'select * from loads' --format xlsx`); !strings.Contains(got, "not for a terminal") {
		t.Errorf("want a refusal; got %q", got)
	}
}
