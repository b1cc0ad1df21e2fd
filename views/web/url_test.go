package web

import (
	"strings"
	"testing"
)

func TestURLPathsBecomeViewPaths(t *testing.T) {
	for url, want := range map[string]string{
		"/t//where/./a.in.x%2Cy,%20z/":                    "t/where/a.in.x%2Cy,%20z",
		"/where/a%20%3D%20%27x%20y%27":                    "where/a%20%3D%20%27x%20y%27",
		"/where/a.eq.'x%20%22y%22%3C%3e%C3%A9'":           `where/a.eq.'x "y"<>é'`,
		"/where/a.eq.'%2F%2C%41%25%23'":                   "where/a.eq.'%2F%2C%41%25%23'",
		"/where/a%20like%20'%ab%'":                        "where/a like '%ab%'",
		"/where/%22a%2Cb%22%20%3E%20'it''s%20%22'":        `where/%22a%2Cb%22 > 'it''s "'`,
		"/where/regexp_matches(a,'%5E(x%7Cy)%7B2%7D')":    "where/regexp_matches(a,'^(x|y){2}')",
		"/where/it's.eq.'a%20b'/select/unquoted%20%C3%A9": "where/it's.eq.'a b'/select/unquoted%20%C3%A9",
	} {
		if path, err := viewPath(url); err != nil || strings.Join(path, "/") != want {
			t.Errorf("%s: got %q, %v; want %s", url, path, err, want)
		}
	}
}

func TestSegmentsBecomeURLs(t *testing.T) {
	for segment, want := range map[string]string{
		"a.in.x%2Cy,z":       "a.in.x%2Cy,z",
		"a % 2 > b/2":        "a%20%25%202%20%3E%20b%2F2",
		"a.eq.'x y,é/'":      "a.eq.'x%20y,%C3%A9%2F'",
		"a.in.'#1','it''s?'": "a.in.%231,it%27s%3F",
		"a like '%20%'":      "a%20like%20%27%2520%25%27",
		`"a,b" is null`:      "%22a%2Cb%22%20is%20null",
	} {
		if got := urlSegment(segment, strings.NewReplacer()); got != want {
			t.Errorf("%s: got %s, want %s", segment, got, want)
		}
	}
}

func TestOnlyLonePercentsOfARequestLineAreMasked(t *testing.T) {
	request := []byte("GET /a%20'%b%'%4 HTTP/1.1\r\nAuthorization: Bearer 5%\r\n\r\n")
	maskLonePercents(request)
	if want := "GET /a%20'\xffb\xff'\xff4 HTTP/1.1\r\nAuthorization: Bearer 5%\r\n\r\n"; string(request) != want {
		t.Errorf("got %q", request)
	}
}

func TestLoopbackHosts(t *testing.T) {
	for host, want := range map[string]bool{
		"": true, "localhost": true, "LocalHost:80": true, "127.0.0.1:8080": true, "127.8.9.1": true, "[::1]:80": true, "[::1]": true,
		"lake.example": false, "localhost.example:80": false, "127.0.0.1.example": false, "192.0.2.1:80": false, "0.0.0.0": false,
	} {
		if isLoopbackHost(host) != want {
			t.Errorf("%q: want %v", host, want)
		}
	}
}
