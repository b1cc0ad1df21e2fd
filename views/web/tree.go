package web

import (
	"context"
	"encoding/json"
	"errors"
	"html/template"
	"log/slog"
	"net/http"
	"runtime"
	"strings"

	"prunefs/scan/store"
	"prunefs/views"
	"prunefs/views/route"
	"prunefs/views/spool"
)

// handler answers for every path of a tree.
type handler struct {
	tree    *views.Tree
	version string
	page    *template.Template
}

// NewHandler returns a handler for GET and HEAD of a tree's files and directories. The
// version is the program's. Another, or one for another processor, may give other bytes for the same view.
func NewHandler(tree *views.Tree, version string) http.Handler {
	return &handler{tree: tree, version: version + " " + runtime.GOARCH, page: newPageTemplate()}
}

func (h *handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	r = r.WithContext(spool.WithCaller(r.Context(), func() spool.Caller { return callerOf(r) }))
	slog.Debug("request", "client", r.RemoteAddr, "method", r.Method, "path", rawPath(r), "range", r.Header.Get("Range"))
	path, err := viewPath(rawPath(r))
	if err != nil {
		writeError(w, err)
		return
	}
	entry, err := h.tree.Lookup(r.Context(), path)
	if err == nil && !entry.Dir {
		h.serveFile(w, r, entry)
		return
	}
	w.Header().Set("Vary", "Accept")
	switch {
	case strings.Contains(r.Header.Get("Accept"), "text/html"):
		h.servePage(w, r, path, err)
	case err != nil:
		writeError(w, err)
	default:
		h.serveListing(w, r, path)
	}
}

// callerOf goes by what the client says of itself, apart from its address. The user name of
// basic authentication is left out, since people put the token there too.
func callerOf(r *http.Request) spool.Caller {
	const longest = 100
	program, _, _ := strings.Cut(r.UserAgent(), " ")
	caller := spool.Caller{Address: r.RemoteAddr, Program: shorten(program, longest)}
	if origin := r.Header.Get("X-Forwarded-For"); origin != "" {
		caller.Address += " for " + shorten(origin, longest)
	}
	return caller
}

// shorten cuts a text to some characters, and shows that it did.
func shorten(text string, characters int) string {
	for offset := range text {
		if characters == 0 {
			return text[:offset] + "…"
		}
		characters--
	}
	return text
}

func statusOf(err error) int {
	switch {
	case err == nil:
		return http.StatusOK
	case errors.Is(err, store.ErrDenied):
		return http.StatusForbidden
	case errors.Is(err, store.ErrChanged):
		return http.StatusServiceUnavailable // which clients try again
	case errors.Is(err, views.ErrArgument):
		return http.StatusBadRequest
	case errors.Is(err, views.ErrNotFound):
		return http.StatusNotFound
	}
	return http.StatusInternalServerError
}

// writeError answers with the text that the directory's error file has.
func writeError(w http.ResponseWriter, err error) {
	for _, name := range []string{"ETag", "Last-Modified", "Content-Range", "Accept-Ranges"} {
		w.Header().Del(name)
	}
	http.Error(w, err.Error(), statusOf(err))
}

// listing is a directory as JSON.
type listing struct {
	Path    string         `json:"path"`
	Entries []listingEntry `json:"entries"`
}

type listingEntry struct {
	Name string `json:"name"`
	Type string `json:"type"` // "directory" or "file"
	// URL is the entry's segment, to be added to the directory's URL after a slash.
	URL string `json:"url"`
}

func (h *handler) serveListing(w http.ResponseWriter, r *http.Request, path []string) {
	entries, err := h.list(r.Context(), path)
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(listing{Path: route.Join(path), Entries: entries}) // the client has left
}

// list fails where a mount would list only the error file.
func (h *handler) list(ctx context.Context, path []string) ([]listingEntry, error) {
	entries, err := h.tree.ListOrFail(ctx, path)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(entries))
	for i, entry := range entries {
		names[i] = entry.Name
	}
	pieces := h.tree.Pieces(ctx, path)
	list := make([]listingEntry, len(entries))
	for i, entry := range entries {
		// The names under by/ and hive/ are already spelled for a path.
		list[i] = listingEntry{Name: entry.Name, Type: "file", URL: escapeUnsafe(entry.Name)}
		if len(pieces) == 0 || pieces[len(pieces)-1].IsEntry {
			list[i].URL = urlName(entry.Name, names)
		}
		if entry.Dir {
			list[i].Type = "directory"
		}
	}
	return list, nil
}
