package integration

import (
	"bufio"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

// failsLate is a view whose first rows are good: the cast fails only in the last year.
const failsLate = "flights/with/cast(case%20when%20year%3C2026%20then%20%271%27%20else%20tail%20end%20as%20int)%20as%20n/"

// repeatedFlights returns a lake with a table, many, that holds the sample flights some times over.
func repeatedFlights(t *testing.T, times int) string {
	lake, flights := t.TempDir(), harness.ReadFile(t, harness.Lake()+"/flights.parquet")
	for i := range times {
		harness.WriteFile(t, fmt.Sprintf("%s/many/%d.parquet", lake, i), flights)
	}
	return lake
}

func expectAnswer(t *testing.T, got harness.Answer, status int, part string) {
	t.Helper()
	if got.Status != status || got.Err != nil || !strings.Contains(got.Body, part) {
		t.Errorf("%s: got %d, %v, %.300q; want %d with %q", got.Path, got.Status, got.Err, got.Body, status, part)
	}
}

func TestServeGivesTheBytesOfTheMount(t *testing.T) {
	s := harness.Serve(t, harness.Lake())
	for url, path := range map[string]string{
		"flights/data.csv": "", "flights/where/dep_delay.gt.60/data.parquet": "", "flights/select/carrier,tail/data.parquet": "",
		"events/data.jsonl": "", "loads/limit/0/data.jsonl": "", "customers/as/a%20b.xlsx": "", "flights/help": "",
		"flights/where/carrier.in.AA,D%4C/count":              "",
		"flights/where/tail%20like%20'N1%'/count":             "flights/where/tail like 'N1%'/count",
		"loads/select/'%3C%22%C3%A9%2F%2C'%20as%20x/data.csv": `loads/select/'<"é%2F%2C' as x/data.csv`,
	} {
		if path == "" {
			path = url
		}
		want := harness.Cat(t, harness.Lake(), path)
		if got := s.Get(url); got.Status != http.StatusOK || got.Err != nil || got.Body != want {
			t.Errorf("%s: got %d, %v and %d bytes, want %d: %.200q", url, got.Status, got.Err, len(got.Body), len(want), got.Body)
		}
		if got := s.Ask("HEAD", url).Header; got.Get("Content-Length") != fmt.Sprint(len(want)) || strings.Contains(got.Get("Content-Type"), "html") {
			t.Errorf("HEAD %s: got %v, want a length of %d", url, got, len(want))
		}
	}
}

func TestServeRangesAndIdentity(t *testing.T) {
	lake := repeatedFlights(t, 1)
	s := harness.Serve(t, lake, "--refresh", "0")
	for _, path := range []string{"many/data.tsv", "many/select/date,tail,dest/data.parquet"} {
		whole := harness.Cat(t, lake, path)
		for spec, want := range map[string]string{"-8": whole[len(whole)-8:], "100-299": whole[100:300], "7-": whole[7:], "0-1,5-6": whole} {
			got := s.Get(path, "Range", "bytes="+spec)
			if got.Body != want || want != whole && !strings.HasSuffix(got.Header.Get("Content-Range"), fmt.Sprint("/", len(whole))) {
				t.Errorf("%s, bytes %s: got %d, %v and %d bytes", path, spec, got.Status, got.Header, len(got.Body))
			}
		}
		expectAnswer(t, s.Get(path, "Range", fmt.Sprintf("bytes=%d-", len(whole))), http.StatusRequestedRangeNotSatisfiable, "")
	}

	first := s.Get("many/count").Header
	tag := first.Get("ETag")
	expectAnswer(t, s.Get("many/count", "If-None-Match", `"other", W/`+tag), http.StatusNotModified, "")
	expectAnswer(t, s.Get("many/count", "Range", "bytes=1-", "If-Range", tag), http.StatusPartialContent, "0000\n")
	if again := harness.Serve(t, lake, "--refresh", "0").Get("many/count").Header.Get("ETag"); again != tag {
		t.Errorf("a second server's ETag is %s, and the first's %s", again, tag)
	}
	harness.Shell(t, lake, "cp -p many/0.parquet many/1.parquet") // which leaves the view's time as it was
	expectAnswer(t, s.Get("many/count", "If-None-Match", tag), http.StatusOK, "120000\n")
	expectAnswer(t, s.Get("many/count", "Range", "bytes=1-", "If-Range", tag), http.StatusOK, "120000\n")
	expectAnswer(t, s.Get("many/count", "If-Match", tag), http.StatusPreconditionFailed, "")
	expectAnswer(t, s.Get("many/count", "Range", "bytes=0-", "If-Modified-Since", first.Get("Last-Modified")), http.StatusPartialContent, "120000\n")
	if got := s.Get("many/limit/1/analyze", "Range", "bytes=5-"); got.Status != http.StatusOK || got.Header.Get("ETag") != "" {
		t.Errorf("a file that differs each time got %d and %v", got.Status, got.Header)
	}
}

func TestServeRefusals(t *testing.T) {
	dir := t.TempDir()
	harness.Shell(t, dir, `mkdir lake && cp "$1/loads.parquet" lake && cp "$1/orders.parquet" private.parquet
		ln -s .. lake/up && printf 'id\n1\n' | tee lake/notes.csv >ids.csv`, harness.Lake())
	s := harness.Serve(t, dir+"/lake", "--table", "ids="+dir+"/ids.csv")
	message := harness.Cat(t, dir+"/lake", "loads/where/idd.gt.1/error")
	expectAnswer(t, s.Get("loads/where/idd.gt.1/data.csv"), http.StatusBadRequest, message)
	expectAnswer(t, s.Get("loads/where/idd.gt.1/"), http.StatusBadRequest, message)
	expectAnswer(t, s.Get("laods/data.csv"), http.StatusNotFound, `did you mean "loads"`)
	expectAnswer(t, s.Ask("PUT", "loads/data.csv"), http.StatusMethodNotAllowed, "read-only")
	expectAnswer(t, s.Get("loads/where/id.in."+strings.Repeat("1,", 5000)+"1/count"), http.StatusRequestURITooLong, "limit")
	expectAnswer(t, s.Get("loads/count", "Host", "lake.example"), http.StatusForbidden, "--token-file")
	expectAnswer(t, s.Get("ids/count"), http.StatusOK, "1\n")
	for _, outside := range []string{
		"../private", "loads/../../private", "%2E%2E/private", "..%2Fprivate", "..%2Fprivate.parquet", "%2F" + strings.ReplaceAll(dir, "/", "%2F") + "%2Fprivate",
		dir + "/private", "up/private", "files/..%2Fprivate.parquet", "files/up%2Fprivate.parquet", "loads%00", "notes.csv",
		"loads/where/id.in/from/..%2Fprivate/select/id/end",
	} {
		if got := s.Get(outside + "/count"); got.Status < http.StatusBadRequest {
			t.Errorf("%s: got %d, %q", outside, got.Status, got.Body)
		}
	}
}

func TestServeAnswersForADeniedSource(t *testing.T) {
	bucket := s3server.ForTest(t)
	if err := bucket.Put("loads.parquet", []byte(harness.ReadFile(t, harness.Lake()+"/loads.parquet"))); err != nil {
		t.Fatal(err)
	}
	s := harness.Serve(t, "s3://"+s3server.Bucket, "--endpoint", bucket.Endpoint(), "--log-level", "debug")
	bucket.SetFaults(func(s3server.Request) s3server.Fault { return s3server.Deny })
	got := s.Get("loads/data.csv")
	expectAnswer(t, got, http.StatusForbidden, "loads")
	if strings.Contains(got.Body+s.Log(), os.Getenv("AWS_ACCESS_KEY_ID")+"/") {
		t.Errorf("the credentials that the store quoted were passed on:\n%s%s", got.Body, s.Log())
	}
}

// listedURLs returns the URLs of the entries of a directory, by name.
func listedURLs(t *testing.T, s *harness.Served, directory string) map[string]string {
	t.Helper()
	var listing struct {
		Entries []struct{ Name, Type, URL string }
	}
	if got := s.Get(directory); json.Unmarshal([]byte(got.Body), &listing) != nil {
		t.Fatalf("%s: got %d, %s", directory, got.Status, got.Body)
	}
	urls := map[string]string{}
	for _, entry := range listing.Entries {
		urls[entry.Name] = directory + entry.URL
		if entry.Type == "directory" {
			urls[entry.Name] += "/"
		}
	}
	return urls
}

func TestServeListsWhatItServes(t *testing.T) {
	lake, loads := t.TempDir(), harness.ReadFile(t, harness.Lake()+"/loads.parquet")
	names := []string{"a b", "a%20b", `it's "#1"?`, "100%", "東京"}
	for _, name := range names {
		harness.WriteFile(t, filepath.Join(lake, name+".parquet"), loads)
	}
	harness.WriteFile(t, lake+"/cities/city=São Paulo%2F1/0.parquet", loads)
	s := harness.Serve(t, lake)
	root := listedURLs(t, s, "")
	for _, name := range names {
		expectAnswer(t, s.Get(root[name]+"select/filename/limit/1/data.tsv"), http.StatusOK, "\n"+name+".parquet\n")
	}
	for _, directory := range []string{"cities/", "cities/by/city/", "cities/hive/"} {
		inside := listedURLs(t, s, directory)
		if len(inside) != 1 {
			t.Errorf("%s lists %v", directory, inside)
		}
		for _, url := range inside {
			for _, below := range listedURLs(t, s, url) {
				if !strings.HasSuffix(below, "/") {
					expectAnswer(t, s.Get(below), http.StatusOK, "")
				}
			}
		}
	}
}

// rawRequest sends a GET, and leaves the answer unread.
func rawRequest(t *testing.T, s *harness.Served, path, protocol string) (net.Conn, *http.Response) {
	t.Helper()
	connection, err := net.Dial("tcp", strings.Split(s.URL, "/")[2])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = connection.Close() })
	fmt.Fprintf(connection, "GET /%s %s\r\nHost: localhost\r\nUser-Agent: raw/1 (test)\r\n\r\n", path, protocol)
	response, err := harness.Within(t, path, func() (*http.Response, error) { return http.ReadResponse(bufio.NewReader(connection), nil) })
	if err != nil {
		t.Fatal(err)
	}
	return connection, response
}

func TestServeNeverEndsAFailedScanQuietly(t *testing.T) {
	s := harness.Serve(t, harness.Lake())
	if got := s.Get(failsLate + "data.csv"); got.Status != http.StatusOK || got.Body == "" || got.Err == nil {
		t.Errorf("got %d, %d bytes and %v; want some rows and then a broken connection", got.Status, len(got.Body), got.Err)
	}
	expectAnswer(t, s.Get(failsLate+"error"), http.StatusOK, "N")
	if _, old := rawRequest(t, s, failsLate+"data.csv", "HTTP/1.0"); old.StatusCode < http.StatusBadRequest {
		t.Errorf("HTTP/1.0 got %s", old.Status)
	}
	if _, old := rawRequest(t, s, "flights/data.tsv", "HTTP/1.0"); old.ContentLength != int64(len(s.Get("flights/data.tsv").Body)) {
		t.Errorf("HTTP/1.0 got a length of %d", old.ContentLength)
	}
}

func TestServeSlowAndLeavingClients(t *testing.T) {
	s := harness.Serve(t, repeatedFlights(t, 100), "--threads", "1", "--memory", "32MiB")
	leaving, _ := rawRequest(t, s, "many/data.jsonl", "HTTP/1.1")
	_, staying := rawRequest(t, s, "many/data.csv", "HTTP/1.1")
	expectAnswer(t, s.Get("many/files/0.parquet/where/dep_delay.gt.200/count"), http.StatusOK, "\n")

	_ = leaving.Close()
	harness.Eventually(t, "the scan stops", func() bool {
		return slices.ContainsFunc(strings.Split(s.Log(), "\n"), func(line string) bool {
			return strings.Contains(line, "program=raw/1 path=/many/data.jsonl") && strings.HasSuffix(line, "outcome=stopped")
		})
	})
	s.Stop(syscall.SIGKILL)
	if n, err := io.Copy(io.Discard, staying.Body); err == nil {
		t.Errorf("the answer ended after %d bytes with no error", n)
	}
}

func TestServeTokenAndTLS(t *testing.T) {
	const token = "s3cret-t0ken"
	dir, lender := t.TempDir(), httptest.NewTLSServer(nil) // for its certificate, which names 127.0.0.1
	lender.Close()
	key, err := x509.MarshalPKCS8PrivateKey(lender.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	s := harness.Serve(t, harness.Lake(), "--log-level", "debug", "--metrics", "127.0.0.1:0",
		"--token-file", harness.WriteFile(t, dir+"/token", token+"\r\n"),
		"--tls-cert", harness.WriteFile(t, dir+"/cert", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: lender.Certificate().Raw}))),
		"--tls-key", harness.WriteFile(t, dir+"/key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}))))
	s.Client.Transport = lender.Client().Transport
	basic := func(user, password string) string {
		request := http.Request{Header: http.Header{}}
		request.SetBasicAuth(user, password)
		return request.Header.Get("Authorization")
	}
	for _, wrong := range []string{"", "Bearer", "Bearer " + token[1:], token, basic(token, ""), basic("me", token+"x")} {
		for _, path := range []string{"loads/count", "nowhere", ""} {
			expectAnswer(t, s.Get(path, "Authorization", wrong), http.StatusUnauthorized, "token")
		}
	}
	for _, right := range []string{"Bearer " + token, "bearer " + token, basic(token, token), basic("", token)} {
		expectAnswer(t, s.Get("flights/where/tail%20like%20'%'/limit/3/count", "Authorization", right, "Host", "lake.example"), http.StatusOK, "3\n")
	}
	metrics := s.Metrics()
	expectAnswer(t, metrics.Get("metrics"), http.StatusUnauthorized, "token")
	expectAnswer(t, metrics.Get("metrics", "Authorization", "Bearer "+token), http.StatusOK, "prunefs_running_scans")
	if s.Stop(syscall.SIGTERM) != 0 || strings.Contains(s.Log(), token) || !strings.HasPrefix(s.URL, "https:") {
		t.Errorf("want HTTPS, a clean end and no token in the log:\n%s", s.Log())
	}
}

func TestServeToCurlAndR(t *testing.T) {
	harness.Need(t, "curl", "Rscript")
	s := harness.Serve(t, harness.Lake())
	want := harness.Cat(t, harness.Lake(), "flights/where/dep_delay.gt.60/count")
	for _, script := range []string{
		`set -o pipefail; curl -fsS "$1" | tail -n +2 | wc -l`,
		`Rscript -e 'cat(nrow(read.csv(commandArgs(TRUE)[1])), "\n", sep = "")' "$1"`,
		`Rscript -e 'f <- tempfile(); download.file(commandArgs(TRUE)[1], f, quiet = TRUE); cat(nrow(read.csv(f)), "\n", sep = "")' "$1"`,
	} {
		if got := harness.Shell(t, "", script, s.URL+"flights/where/dep_delay.gt.60/data.csv"); got != want {
			t.Errorf("%s: got %q, want %q", script, got, want)
		}
		if got := harness.Exec(t, "bash", "-c", script, "bash", s.URL+failsLate+"data.csv"); got.Code == 0 {
			t.Errorf("%s took a failed scan for %s rows\n%s", script, got.Stdout, got.Stderr)
		}
	}
}

func TestServeToDataFrames(t *testing.T) {
	harness.NeedPython(t, "duckdb", "polars", "pandas", "pyarrow")
	t.Log(harness.Python(t, "serve_clients.py", harness.Serve(t, harness.Lake()).URL, harness.Lake(), failsLate))
}
