package views

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"prunefs/views/grammar"
)

// The words that may stand where a step does. All but the last four take an argument.
const (
	wordSelect   = "select"
	wordDrop     = "drop"
	wordWith     = "with"
	wordWhere    = "where"
	wordOr       = "or"
	wordOrder    = "order"
	wordLimit    = "limit"
	wordOffset   = "offset"
	wordGroup    = "group"
	wordAgg      = "agg"
	wordFiles    = "files"
	wordVersion  = "version"
	wordAsOf     = "asof"
	wordRowGroup = "rowgroup"
	wordBy       = "by"
	wordMeta     = "meta"

	wordFrom  = "from"
	wordEnd   = "end"
	wordParts = "parts"
	wordHive  = "hive"
)

// anywhereWords are the steps that may follow any view.
var anywhereWords = []string{
	wordSelect, wordDrop, wordWith, wordWhere, wordOrder, wordLimit, wordOffset, wordGroup, wordAgg,
	wordRowGroup, wordBy,
}

var argumentWords = slices.Concat(anywhereWords, []string{wordOr, wordFiles, wordVersion, wordAsOf, wordMeta})

// markerNames are folders that git and Spark seek above a path to learn what it is
// part of. Any argument gives a directory, so these would always be found.
var markerNames = []string{".git", ".hoodie", "_delta_log", "_spark_metadata"}

// maxNesting bounds from/ inside from/, and named views that name each other.
const maxNesting = 32

// view is a table and the steps applied to it, with no argument yet understood.
type view struct {
	table *node
	steps []step
}

type step struct {
	word     string
	argument string
	inner    *view // the view between from/ and end/
	// sealed keeps the next step from pairing with this one, because this ends a
	// named view or is a value of by/.
	sealed bool
}

// last returns the final step, or the zero step if there is none.
func (v *view) last() step {
	if len(v.steps) == 0 {
		return step{}
	}
	return v.steps[len(v.steps)-1]
}

// takesAlternative reports whether or/ may follow the step.
func (s step) takesAlternative() bool {
	return (s.word == wordWhere || s.word == wordOr) && !s.sealed
}

// route is the structure of a path. At most one of its last three members is set.
type route struct {
	path  []string
	view  *view
	inner *view // the view that the path ends in, if it ends before an end/

	pending string   // a word that still lacks its argument
	output  string   // the name of an output file
	dataset []string // parts or hive, and the segments below it
}

// current returns the view that the path's next step would extend.
func (r *route) current() *view {
	if r.inner != nil {
		return r.inner
	}
	return r.view
}

// real reports whether the path ends at a table or folder with no step applied.
func (r *route) real() bool {
	return len(r.current().steps) == 0 && r.pending == "" && r.output == "" && r.dataset == nil
}

// directory returns the path of the directory whose error file speaks for the route.
func (r *route) directory() []string {
	switch {
	case r.output != "":
		return r.path[:len(r.path)-1]
	case r.dataset != nil:
		return r.path[:len(r.path)-len(r.dataset)+1]
	}
	return r.path
}

// finder looks up real entries. It returns nil if parent has none of that name.
type finder func(ctx context.Context, parent *node, name string) (*node, error)

// walker splits a path into real entries, steps and an ending. It never reads an
// argument, so it needs no schema, and it reads a source only through find.
type walker struct {
	root  *node
	named map[string][]string
	find  finder

	rest  []string
	depth int
	route route
}

func (w walker) walk(ctx context.Context, path []string) (*route, error) {
	w.rest, w.route = path, route{path: path}
	var err error
	w.route.view, err = w.view(ctx, false)
	return &w.route, err
}

func (w *walker) take() string {
	segment := w.rest[0]
	w.rest = w.rest[1:]
	return segment
}

// view reads a view from the root: to the end of the path or, if nested, to its end/.
func (w *walker) view(ctx context.Context, nested bool) (*view, error) {
	if w.depth++; w.depth > maxNesting {
		return nil, notFound(fmt.Errorf("views are nested more than %d deep; does a named view name itself?", maxNesting))
	}
	defer func() { w.depth-- }()

	v, err := w.start(ctx)
	if err != nil {
		return nil, err
	}
	for len(w.rest) > 0 {
		if len(v.steps) == 0 {
			child, err := w.find(ctx, v.table, w.rest[0])
			if err != nil {
				return nil, err
			}
			if child != nil {
				w.take()
				v.table = child
				continue
			}
		}
		segment := w.take()
		if nested && strings.TrimPrefix(segment, "@") == wordEnd && v.last().word != wordBy {
			return v, nil
		}
		if err := w.word(ctx, v, segment); err != nil {
			return nil, err
		}
	}
	if nested && w.route.inner == nil {
		w.route.inner = v
	}
	return v, nil
}

// start returns the root, or the named view that the path starts with.
func (w *walker) start(ctx context.Context) (*view, error) {
	var named []string
	if len(w.rest) > 0 {
		if named = w.named[w.rest[0]]; named == nil {
			named = w.named[grammar.Unescape(w.rest[0])]
		}
	}
	if named == nil {
		root := *w.root
		return &view{table: &root}, nil
	}
	w.take()
	expansion := walker{root: w.root, named: w.named, find: w.find, depth: w.depth}
	r, err := expansion.walk(ctx, named)
	if err != nil {
		return nil, err
	}
	if r.inner != nil || r.pending != "" || r.output != "" || r.dataset != nil || r.view.last().word == wordBy {
		return nil, notFound(fmt.Errorf("%s is not the directory of a table or view", strings.Join(r.path, "/")))
	}
	if steps := r.view.steps; len(steps) > 0 {
		steps[len(steps)-1].sealed = true
	}
	return r.view, nil
}

// word reads what starts with segment, which stands where a step could.
func (w *walker) word(ctx context.Context, v *view, segment string) error {
	word := strings.TrimPrefix(segment, "@")
	switch {
	case v.table.table == nil && (v.table.entry == nil || v.table.loaded) && (word != errorFile || w.depth == 1 && v.table.entry == nil):
	case isOutput(word):
		if len(w.rest) > 0 {
			return notFound(fmt.Errorf("%s is a file, so nothing can follow it", segment))
		}
		w.route.output = word
		return nil
	case v.last().word == wordBy:
		if strings.ContainsAny(segment, ".= ") && segment[0] != '.' {
			v.steps = append(v.steps, step{word: wordWhere, argument: segment, sealed: true})
			return nil
		}
		return notFound(fmt.Errorf("%q is not a value of by/%s; list that directory to see them", segment, v.last().argument))
	case slices.Contains(argumentWords, word):
		return w.argument(v, word)
	case word == wordFrom:
		return w.from(ctx, v)
	case word == wordEnd:
		v.steps = append(v.steps, step{word: word})
		return nil
	case word == wordParts || word == wordHive:
		w.route.dataset, w.rest = append([]string{word}, w.rest...), nil
		return nil
	}
	return &unknownName{view: v, name: segment}
}

func (w *walker) argument(v *view, word string) error {
	if len(w.rest) == 0 {
		w.route.pending = word
		return nil
	}
	argument := w.take()
	if slices.Contains(markerNames, argument) {
		return notFound(fmt.Errorf("%s is not an argument of %s/", argument, word))
	}
	v.steps = append(v.steps, step{word: word, argument: argument})
	return nil
}

// from reads an inner view. One in the wrong place becomes a step of its own,
// which planning refuses.
func (w *walker) from(ctx context.Context, v *view) error {
	if last := v.last(); !last.takesAlternative() || last.inner != nil {
		v.steps = append(v.steps, step{word: wordFrom})
	}
	inner, err := w.view(ctx, true)
	v.steps[len(v.steps)-1].inner = inner
	return err
}

// unknownName is a segment that is neither a real entry nor a word.
type unknownName struct {
	view *view
	name string
}

func (e *unknownName) Unwrap() error { return ErrNotFound }

func (e *unknownName) Error() string {
	what := "step or file"
	if len(e.view.steps) == 0 && e.view.table.hasEntries() {
		what = "table, " + what
	}
	return fmt.Sprintf("no %s %q in %s", what, e.name, e.view.table.title())
}
