package harness

import (
	"io"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Served is a running `prunefs serve`. Of Mounted's methods, those about the process apply.
type Served struct {
	*Mounted
	URL    string // of the root, with its slash
	Client *http.Client
}

// Serve runs `prunefs serve args...` on a free loopback port until the test ends.
func Serve(t testing.TB, args ...string) *Served {
	t.Helper()
	return startDaemon(t, t.TempDir(), "msg=serving", slices.Concat([]string{"serve", "--listen", "127.0.0.1:0"}, args)).at("serving")
}

// Metrics returns a client of the address that --metrics opened.
func (m *Mounted) Metrics() *Served { return m.at("metrics") }

// Metrics keeps the server's client, which may trust its certificate.
func (s *Served) Metrics() *Served {
	metrics := s.Mounted.Metrics()
	metrics.Client = s.Client
	return metrics
}

// at returns a client of the address in a record of the log.
func (m *Mounted) at(message string) *Served {
	match := regexp.MustCompile(`msg=` + message + ` url=(\w+://[^/]+/)`).FindStringSubmatch(m.Log())
	if match == nil {
		m.t.Fatalf("the log has no address for %s", message)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	return &Served{Mounted: m, URL: match[1], Client: &http.Client{Timeout: Timeout(), Transport: &http.Transport{}, CheckRedirect: stay}}
}

// Answer is a whole response. Err is why its body broke off.
type Answer struct {
	Path   string
	Status int
	Header http.Header
	Body   string
	Err    error
}

// Get is Ask with GET.
func (s *Served) Get(path string, header ...string) Answer {
	s.t.Helper()
	return s.Ask(http.MethodGet, path, header...)
}

// Ask sends a path from the root exactly as it is written, with pairs of a header's name and
// value. It follows no redirect.
func (s *Served) Ask(method, path string, header ...string) Answer {
	s.t.Helper()
	scheme, host, _ := strings.Cut(strings.TrimSuffix(s.URL, "/"), "://")
	request := &http.Request{Method: method, Header: http.Header{}, URL: &url.URL{Scheme: scheme, Host: host, Opaque: "/" + strings.TrimPrefix(path, "/")}}
	for pair := range slices.Chunk(header, 2) {
		request.Header.Set(pair[0], pair[1])
	}
	request.Host = request.Header.Get("Host")
	response, err := s.Client.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	return Answer{Path: path, Status: response.StatusCode, Header: response.Header, Body: string(body), Err: err}
}
