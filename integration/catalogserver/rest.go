// Package catalogserver runs an Iceberg REST catalog on loopback for tests. It is written from
// the protocol's OpenAPI file, and has what SeaweedFS's catalog lacks: paging, a prefix, OAuth
// and vended credentials.
package catalogserver

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"prunefs/integration/icebergtable"
)

// Object is a JSON object.
type Object = map[string]any

// Settings say how a Server behaves. The zero value is an open catalog with no tables.
type Settings struct {
	// Tables are keyed by their namespace's levels and their name, with dots between.
	Tables    map[string]*icebergtable.Table
	Warehouse string // the one that must be asked for
	PageSize  int    // 0 for no paging
	Overrides Object
	// Token, if set, must be sent as a bearer token. With Client set, it is replaced
	// whenever that ID:SECRET asks for one.
	Token, Client string
	// Extend may add to the answer about a table.
	Extend func(name string, answer Object)
	// Intercept may answer a request itself, and then returns true.
	Intercept func(http.ResponseWriter, *http.Request) bool
}

// Server is a running catalog. Its methods may be called while it serves.
type Server struct {
	URL string // as a source

	mu       sync.Mutex
	settings Settings
	requests []*http.Request
	issued   int
}

const (
	prefix    = "tenant/a b"
	separator = "\x1f"
)

// Start runs a catalog below the path /api until the test ends.
func Start(t testing.TB, settings Settings) *Server {
	s := &Server{settings: settings}
	mux := http.NewServeMux()
	namespaces := "GET /api/v1/" + strings.ReplaceAll(prefix, " ", "%20") + "/namespaces"
	mux.HandleFunc("POST /api/v1/oauth/tokens", s.issueToken)
	mux.HandleFunc("GET /api/v1/config", s.authorized(s.config))
	mux.HandleFunc(namespaces, s.authorized(s.listNamespaces))
	mux.HandleFunc(namespaces+"/{namespace}", s.authorized(s.loadNamespace))
	mux.HandleFunc(namespaces+"/{namespace}/tables", s.authorized(s.listTables))
	mux.HandleFunc(namespaces+"/{namespace}/tables/{table}", s.authorized(s.loadTable))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests = append(s.requests, r)
		if s.settings.Intercept == nil || !s.settings.Intercept(w, r) {
			mux.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	s.URL = "iceberg+" + server.URL + "/api"
	return s
}

// Change edits the settings, or the tables in them, between two requests.
func (s *Server) Change(edit func(*Settings)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.settings)
}

// Requests returns those so far whose path holds some text.
func (s *Server) Requests(text string) []*http.Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(s.requests), func(r *http.Request) bool { return !strings.Contains(r.URL.Path, text) })
}

func reply(w http.ResponseWriter, status int, answer Object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(answer) // the client may have gone
}

// Refuse answers with an error. Its message quotes the request's token, which a client must not pass on.
func Refuse(w http.ResponseWriter, r *http.Request, status int, kind string) {
	reply(w, status, Object{"error": Object{"code": status, "type": kind, "message": "sent " + r.Header.Get("Authorization")}})
}

func (s *Server) issueToken(w http.ResponseWriter, r *http.Request) {
	if r.PostFormValue("grant_type") != "client_credentials" || r.PostFormValue("scope") == "" ||
		r.PostFormValue("client_id")+":"+r.PostFormValue("client_secret") != s.settings.Client {
		reply(w, http.StatusUnauthorized, Object{"error": "invalid_client", "error_description": r.PostForm.Encode()})
		return
	}
	s.issued++
	s.settings.Token = fmt.Sprint("issued-", s.issued)
	reply(w, http.StatusOK, Object{"access_token": s.settings.Token, "token_type": "bearer", "expires_in": 3600})
}

func (s *Server) authorized(handle http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if s.settings.Token+s.settings.Client != "" && r.Header.Get("Authorization") != "Bearer "+s.settings.Token {
			Refuse(w, r, http.StatusUnauthorized, "NotAuthorizedException")
			return
		}
		handle(w, r)
	}
}

func (s *Server) config(w http.ResponseWriter, r *http.Request) {
	if r.FormValue("warehouse") != s.settings.Warehouse {
		Refuse(w, r, http.StatusNotFound, "NoSuchWarehouseException")
		return
	}
	overrides := Object{"prefix": prefix}
	maps.Copy(overrides, s.settings.Overrides)
	reply(w, http.StatusOK, Object{"defaults": Object{"prefix": "overridden"}, "overrides": overrides})
}

// children returns the names of the namespaces and of the tables in a namespace as a URL spells it.
func (s *Server) children(namespace string) (namespaces, tables []string) {
	start := strings.TrimPrefix(strings.ReplaceAll(namespace, separator, ".")+".", ".")
	for path := range s.settings.Tables {
		rest, inside := strings.CutPrefix(path, start)
		if name, _, deeper := strings.Cut(rest, "."); inside && deeper {
			namespaces = append(namespaces, name)
		} else if inside {
			tables = append(tables, name)
		}
	}
	slices.Sort(namespaces)
	slices.Sort(tables)
	return slices.Compact(namespaces), tables
}

// page answers with the part of a listing that the request's token asks for.
func (s *Server) page(w http.ResponseWriter, r *http.Request, key string, names []string, item func(name string) any) {
	const mark = "a+b/c=" // which a client must encode
	answer, items := Object{"next-page-token": nil}, []any{}
	from, _ := strconv.Atoi(strings.TrimPrefix(r.FormValue("pageToken"), mark))
	names = names[min(from, len(names)):]
	if size := s.settings.PageSize; size > 0 && len(names) > size && r.Form.Has("pageToken") {
		names, answer["next-page-token"] = names[:size], fmt.Sprint(mark, from+size)
	}
	for _, name := range names {
		items = append(items, item(name))
	}
	answer[key] = items
	reply(w, http.StatusOK, answer)
}

func levels(namespace string) []string {
	return strings.FieldsFunc(namespace, func(c rune) bool { return string(c) == separator })
}

func (s *Server) listNamespaces(w http.ResponseWriter, r *http.Request) {
	names, _ := s.children(r.FormValue("parent"))
	s.page(w, r, "namespaces", names, func(name string) any { return append(levels(r.FormValue("parent")), name) })
}

func (s *Server) loadNamespace(w http.ResponseWriter, r *http.Request) {
	if namespaces, tables := s.children(r.PathValue("namespace")); namespaces == nil && tables == nil {
		Refuse(w, r, http.StatusNotFound, "NoSuchNamespaceException")
		return
	}
	reply(w, http.StatusOK, Object{"namespace": levels(r.PathValue("namespace")), "properties": Object{}})
}

func (s *Server) listTables(w http.ResponseWriter, r *http.Request) {
	_, names := s.children(r.PathValue("namespace"))
	s.page(w, r, "identifiers", names, func(name string) any { return Object{"namespace": levels(r.PathValue("namespace")), "name": name} })
}

func (s *Server) loadTable(w http.ResponseWriter, r *http.Request) {
	name := strings.Join(append(levels(r.PathValue("namespace")), r.PathValue("table")), ".")
	table := s.settings.Tables[name]
	if table == nil {
		Refuse(w, r, http.StatusNotFound, "NoSuchTableException")
		return
	}
	etag := strconv.Quote(table.MetadataFile())
	if w.Header().Set("ETag", etag); r.Header.Get("If-None-Match") == etag {
		w.WriteHeader(http.StatusNotModified)
		return
	}
	metadata, err := os.ReadFile(filepath.Join(table.Dir, table.MetadataFile()))
	if err != nil {
		Refuse(w, r, http.StatusInternalServerError, "RuntimeIOException")
		return
	}
	answer := Object{"metadata-location": table.Location + "/" + table.MetadataFile(), "metadata": json.RawMessage(metadata)}
	if s.settings.Extend != nil && r.Header.Get("X-Iceberg-Access-Delegation") == "vended-credentials" {
		s.settings.Extend(name, answer)
	}
	reply(w, http.StatusOK, answer)
}
