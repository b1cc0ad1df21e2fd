package web

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed" // for the page's three files
	"encoding/base64"
	"errors"
	"fmt"
	"html"
	"html/template"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"prunefs/views"
	"prunefs/views/grammar"
)

var (
	//go:embed page.html
	pageHTML string
	//go:embed page.css
	pageStyle string
	//go:embed page.js
	pageScript string
)

// A page does little unless its address ends in ?run, as its own link to go on does.
const (
	pageTimeout = 10 * time.Second
	// maxUnaskedBytes is the most that a page starts to scan if no row can come before the end.
	maxUnaskedBytes = 16 << 20

	maxShownEntries = 2000
)

// page is what page.html shows. Its links are relative, so that a proxy may put the tree
// under any prefix.
type page struct {
	views.Description
	Root, Here string // the URLs of the root and of this directory
	Path       string // from the root, as in a mount
	Crumbs     []crumb
	Entries    []link
	More       int // entries that are left out

	Form      form
	FormError error
	Error     error

	Skipping skipping
	Rows     [][]cell
	HasRows  bool   // they were read, though there may be none
	Waiting  string // why they were not, if the user may ask for them
}

type link struct{ Text, URL, Title, Download string }

// crumb is one piece of the path. Without is the URL of the path with a step left out.
type crumb struct{ Text, Argument, URL, Without string }

func newPageTemplate() *template.Template {
	return template.Must(template.New("page").Funcs(template.FuncMap{
		// The package would escape the quotes and brackets of a URL, which changes what a path means.
		"href":   func(url string) template.HTMLAttr { return template.HTMLAttr(`href="` + html.EscapeString(url) + `"`) },
		"style":  func() template.CSS { return template.CSS(pageStyle) },
		"script": func() template.JS { return template.JS(pageScript) },
		"escape": grammar.Escape,
		"comma":  func(n int) string { return humanize.Comma(int64(n)) },
	}).Parse(pageHTML))
}

// pagePolicy lets a page use its own style and script, and nothing else.
func pagePolicy() string {
	hash := func(text string) string {
		sum := sha256.Sum256([]byte(text))
		return base64.StdEncoding.EncodeToString(sum[:])
	}
	return fmt.Sprintf("default-src 'none'; style-src 'sha256-%s'; script-src 'sha256-%s'; img-src data:; "+
		"form-action 'self'; base-uri 'none'; frame-ancestors 'none'", hash(pageStyle), hash(pageScript))
}

// servePage shows a directory, or why its path could not be looked up.
func (h *handler) servePage(w http.ResponseWriter, r *http.Request, path []string, lookupErr error) {
	ctx, run := r.Context(), r.URL.Query().Has("run")
	root := "./" + strings.Repeat("../", max(strings.Count(rawPath(r), "/")-1, 0))
	p := &page{Root: root, Here: root + urlPath(path), Path: strings.Join(path, "/"), Form: formOf(r.URL.Query()), Error: lookupErr}
	p.Crumbs = crumbs(root, h.tree.Pieces(ctx, path))
	if !run {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, pageTimeout)
		defer cancel()
	}
	if p.Error == nil {
		p.Description, p.Error = h.tree.Describe(ctx, path)
	}
	if addition := p.Form.addition(p.Description); addition != "" {
		p.FormError = h.check(r.Context(), path, addition)
		if p.FormError == nil {
			w.Header().Set("Location", p.Here+addition) // http.Redirect would make it absolute
			w.WriteHeader(http.StatusSeeOther)
			return
		}
	}
	if p.Error == nil {
		p.Error = h.fill(ctx, p, path, run)
	}
	if ctx.Err() != nil && cmp.Or(p.Error, p.Problem) != nil {
		p.Error, p.Problem, p.Waiting = nil, nil, fmt.Sprintf("This takes more than %v.", pageTimeout)
	}

	var text bytes.Buffer
	if err := h.page.Execute(&text, p); err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.Header().Set("Content-Security-Policy", pagePolicy())
	w.Header().Set("Content-Length", fmt.Sprint(text.Len()))
	w.WriteHeader(statusOf(cmp.Or(p.Error, p.FormError)))
	_, _ = text.WriteTo(w) // the client has left
}

// check returns what is wrong with a path that has one more step.
func (h *handler) check(ctx context.Context, path []string, addition string) error {
	step, err := viewPath(addition)
	if err == nil {
		_, err = h.tree.Describe(ctx, slices.Concat(path, step))
	}
	return err
}

// fill adds what a directory holds to its page, as far as that is cheap or the user has asked.
func (h *handler) fill(ctx context.Context, p *page, path []string, run bool) (err error) {
	for _, name := range p.Names {
		p.addEntry(name, urlName(name, p.Names)+"/")
	}
	tooCostly := func(bytes int64) bool {
		if !run && bytes > maxUnaskedBytes {
			p.Waiting = fmt.Sprintf("Up to %s must be scanned before anything can be shown.", sizeText(bytes))
		}
		return p.Waiting != ""
	}
	switch {
	case tooCostly(p.SetupBytes):
		return nil
	case p.Listed:
		entries, err := h.list(ctx, path)
		for _, entry := range entries {
			if entry.Type == "directory" {
				entry.URL += "/"
			}
			p.addEntry(entry.Name, entry.URL)
		}
		return err
	case len(p.Files) <= 1: // a folder that is no table, or a view that ends in csv/
		return nil
	}
	p.Skipping, err = h.skipping(ctx, path, p.Description)
	if err != nil || p.Blocks && tooCostly(p.Skipping.readBytes) {
		return err
	}
	p.Rows, err = h.firstRows(ctx, path, p.Description)
	if errors.Is(err, errPreviewFull) {
		p.Problem, err = fmt.Errorf("only the rows in the first %s are shown", sizeText(maxPreviewBytes)), nil
	}
	p.HasRows = err == nil
	return err
}

func (p *page) addEntry(name, segment string) {
	if len(p.Entries) == maxShownEntries {
		p.More++
		return
	}
	p.Entries = append(p.Entries, link{Text: name, URL: p.Here + segment})
}

func crumbs(root string, pieces []views.Piece) []crumb {
	urls := make([]string, len(pieces))
	for i, piece := range pieces {
		urls[i] = urlPath(piece.Segments)
	}
	list := make([]crumb, len(pieces))
	for i, piece := range pieces {
		list[i] = crumb{Text: grammar.Unescape(piece.Segments[0]), URL: root + strings.Join(urls[:i+1], "")}
		if piece.IsStep {
			list[i].Argument = grammar.Unescape(strings.Join(piece.Segments[1:], "/"))
			list[i].Without = root + strings.Join(urls[:i], "") + strings.Join(urls[i+1:], "")
		}
	}
	return list
}

// Heading names the page.
func (p *page) Heading() string {
	if len(p.Crumbs) == 0 && !p.IsView {
		return "Tables"
	}
	if p.Title == "" && len(p.Crumbs) > 0 {
		return p.Crumbs[0].Text
	}
	return p.Title
}

// Downloads returns the files that hold the view's rows, to be saved under its table's name.
func (p *page) Downloads() (links []link) {
	for _, file := range p.Files {
		if format, ok := strings.CutPrefix(file.Name, "data."); ok {
			links = append(links, link{Text: format, URL: p.Here + p.Word(file.Name), Title: file.Help(), Download: strings.ReplaceAll(p.Title, "/", "-") + "." + format})
		}
	}
	return links
}

// OtherFiles returns the rest.
func (p *page) OtherFiles() (links []link) {
	for _, file := range p.Files {
		if !strings.HasPrefix(file.Name, "data.") {
			links = append(links, link{Text: file.Name, URL: p.Here + p.Word(file.Name), Title: file.Help()})
		}
	}
	return append(links, link{Text: "help", URL: p.Here + p.Word("help"), Title: "the steps, with examples"})
}

// IsCut reports whether the view may have more rows than are shown.
func (p *page) IsCut() bool { return len(p.Rows) == previewRows || p.Problem != nil }
