package route

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"prunefs/scan/store"
	"prunefs/views/grammar"
)

// markerNames are folders that git and Spark seek above a path to learn what it is
// part of. Any argument gives a directory, so these would always be found.
var markerNames = []string{".git", ".hoodie", "_delta_log", "_spark_metadata"}

// maxNesting bounds from/ inside from/, and named views that name each other.
const maxNesting = 32

// Walk returns the route of a path, whose segments start at the root.
func (r *Root) Walk(ctx context.Context, segments []string, age Age) (*Route, error) {
	return (&walker{Root: r, age: age}).walk(ctx, segments)
}

type walker struct {
	*Root
	age   Age
	depth int

	rest  []string // the segments that are yet to be read
	route Route
}

func (w *walker) walk(ctx context.Context, segments []string) (_ *Route, err error) {
	w.rest, w.route = segments, Route{Path: segments}
	w.route.View, err = w.view(ctx, false)
	// A name may be unknown only for want of a listing.
	if _, unknown := errors.AsType[*UnknownNameError](err); unknown && w.route.Unreachable != nil {
		err = w.route.Unreachable
	}
	return &w.route, err
}

func (w *walker) take() string {
	segment := w.rest[0]
	w.rest = w.rest[1:]
	return segment
}

// view reads a view from the root: to the end of the path or, if nested, to its end/.
func (w *walker) view(ctx context.Context, nested bool) (*View, error) {
	w.depth++
	defer func() { w.depth-- }()
	if w.depth > maxNesting {
		return nil, NotFound(fmt.Errorf("views are nested more than %d deep; does a named view name itself?", maxNesting))
	}
	v, err := w.start(ctx)
	if err != nil {
		return nil, err
	}
	for len(w.rest) > 0 {
		segment := w.take()
		if len(v.Steps) == 0 {
			child, err := w.child(ctx, v.Node, segment)
			if err != nil {
				return nil, err
			}
			if child != nil {
				v.Node = child
				continue
			}
		}
		if nested && Word(segment) == End && !v.ListsValues() {
			return v, nil
		}
		if err := w.word(ctx, v, segment); err != nil {
			return nil, err
		}
	}
	if nested && w.route.Open == nil {
		w.route.Open = v
	}
	return v, nil
}

// child returns the real entry of a name, or nil. Once a source has failed to answer, it
// goes by older listings, and takes a name that they do not settle for a word.
func (w *walker) child(ctx context.Context, parent *Node, segment string) (*Node, error) {
	child, err := w.find(ctx, parent, segment, w.age)
	switch {
	case err == nil:
		return child, nil
	case errors.Is(err, store.ErrNotFound):
		return nil, NotFound(err)
	case ctx.Err() != nil:
		return nil, err
	}
	if w.route.Unreachable == nil {
		w.route.Unreachable = err
	}
	if w.age == AnyAge || Word(segment) == ErrorFile && len(w.rest) == 0 {
		return nil, nil
	}
	w.age = AnyAge
	return w.child(ctx, parent, segment)
}

// start returns the root, or the named view that the path starts with.
func (w *walker) start(ctx context.Context) (*View, error) {
	var named []string
	if len(w.rest) > 0 {
		named = w.Named[w.rest[0]]
		if named == nil {
			named = w.Named[grammar.Unescape(w.rest[0])]
		}
	}
	if named == nil {
		root := w.Source
		return &View{Node: &root}, nil
	}
	w.take()
	r, err := (&walker{Root: w.Root, age: w.age, depth: w.depth}).walk(ctx, named)
	if err != nil {
		return nil, err
	}
	if r.Open != nil || r.Pending != "" || r.File != "" || r.Dataset != nil || r.View.ListsValues() {
		return nil, NotFound(fmt.Errorf("%s is not the directory of a table or view", strings.Join(r.Path, "/")))
	}
	if steps := r.View.Steps; len(steps) > 0 {
		steps[len(steps)-1].Sealed = true
	}
	if r.Unreachable != nil {
		w.route.Unreachable, w.age = r.Unreachable, AnyAge
	}
	return r.View, nil
}

// word reads what starts with segment, which stands where a step could.
func (w *walker) word(ctx context.Context, v *View, segment string) error {
	word := Word(segment)
	shape, isStep := w.Steps[word]
	switch {
	case word == HelpFile || word == ErrorFile && (v.Node.Entry != nil || w.depth > 1 || len(v.Steps) > 0):
		return w.file(segment, word, 1)
	case v.Node.isNamespace():
	case w.IsFile(word):
		return w.file(segment, word, 1)
	case v.ListsValues():
		return value(v, segment)
	case isStep:
		return w.step(v, word, shape)
	case word == From:
		return w.from(ctx, v)
	case word == End:
		v.Steps = append(v.Steps, Step{Word: word})
		return nil
	case word == As:
		return w.namedFile()
	case word == Parts || word == Hive:
		w.route.Dataset, w.route.ending, w.rest = append([]string{word}, w.rest...), len(w.rest), nil
		return nil
	}
	return &UnknownNameError{View: v, Name: segment}
}

// file ends the path with an output file, which is some segments below its view.
func (w *walker) file(segment, name string, depth int) error {
	if len(w.rest) > 0 {
		return NotFound(fmt.Errorf("%s is a file, so nothing can follow it", segment))
	}
	w.route.File, w.route.ending = name, depth
	return nil
}

// namedFile reads what follows as/.
func (w *walker) namedFile() error {
	if len(w.rest) == 0 {
		w.route.Pending, w.route.ending = As, 1
		return nil
	}
	segment := w.take()
	name := "data" + strings.ToLower(path.Ext(segment))
	if word := Word(segment); word == ErrorFile || word == HelpFile {
		name = word
	} else if !w.IsFile(name) {
		return NotFound(fmt.Errorf("as/ takes a name that ends as a data file's does, such as late.csv or late.xlsx, not %q", segment))
	}
	return w.file(segment, name, 2)
}

// value reads an entry of by/COLUMN/, which is a predicate.
func value(v *View, segment string) error {
	if !strings.ContainsAny(segment, ".= ") || segment[0] == '.' {
		return NotFound(fmt.Errorf("%q is not a value of by/%s; list that directory to see them", segment, v.Last().Argument))
	}
	v.Steps = append(v.Steps, Step{Word: Where, Argument: segment, Shape: Nesting, Sealed: true})
	return nil
}

func (w *walker) step(v *View, word string, shape Shape) error {
	taken := 1
	switch {
	case shape == Zoned:
		taken = w.zoneSegments()
	case shape == Mistaken && (len(w.rest) == 0 || w.IsFile(Word(w.rest[0]))):
		taken = 0
	}
	if taken > len(w.rest) {
		w.route.Pending, w.rest = word, nil
		return nil
	}
	argument := strings.Join(w.rest[:taken], "/")
	if taken > 0 && slices.Contains(markerNames, w.rest[taken-1]) {
		return NotFound(fmt.Errorf("%s is not an argument of %s/", argument, word))
	}
	v.Steps, w.rest = append(v.Steps, Step{Word: word, Argument: argument, Shape: shape}), w.rest[taken:]
	return nil
}

// zoneSegments returns how many of the next segments are a zone's name, or are known not
// to be. It is more than there are if they are only the start of one.
func (w *walker) zoneSegments() int {
	for n := 1; n <= len(w.rest); n++ {
		if zone, err := grammar.ZoneNamed(w.rest[:n]...); zone != nil || err != nil {
			return n
		}
	}
	return len(w.rest) + 1
}

func (w *walker) from(ctx context.Context, v *View) error {
	if last := v.Last(); last.Shape != Nesting || last.Sealed || last.Inner != nil {
		v.Steps = append(v.Steps, Step{Word: From})
	}
	inner, err := w.view(ctx, true)
	v.Steps[len(v.Steps)-1].Inner = inner
	return err
}
