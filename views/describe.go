package views

import (
	"context"
	"slices"
	"strings"

	"prunefs/scan/vector"
	"prunefs/views/bind"
	"prunefs/views/output"
	"prunefs/views/route"
)

// Description is what can be told of a directory without reading a row.
type Description struct {
	// Title names the table or folder that the path is at, and Kind says what that is, such
	// as "a Delta table". Kind is empty for a namespace.
	Title, Kind string
	// Names are the real entries inside, as they are called and not as a path spells them.
	Names []string
	// Pending is a step's word that still lacks its argument.
	Pending string
	// IsView is set if the directory has rows, and so steps and files. Any other either
	// has only Names, or is Listed: what it holds takes a call of List to learn.
	IsView, Listed bool
	// IsLake is set for a root folder that looks like several tables. It is not read as one.
	IsLake bool

	// Only a view has these. Its files cannot be read while there is a Problem.
	Fields  []vector.Field
	Steps   []bind.Step
	Files   []output.File
	Problem error

	// SetupBytes is the size of the files that may be scanned just to list the directory or
	// to explain its view: those behind by/ and from/.
	SetupBytes int64
	// Blocks is set if the view must finish its scan before it can give its first row.
	Blocks bool

	view *route.View
}

// Describe returns the description of the directory at path.
func (t *Tree) Describe(ctx context.Context, path []string) (Description, error) {
	r, err := t.walkToDirectory(ctx, slices.Clone(path))
	if err != nil {
		return Description{}, t.withSuggestion(ctx, t.root.Load(), err)
	}
	v := r.Current()
	d := Description{Title: v.Node.Title(), Kind: v.Node.Traits().Name, Pending: r.Pending, view: v}
	if r.Pending != "" || r.Open != nil {
		d.Listed = true
		return d, t.binder.CheckUnfinished(ctx, r)
	}
	if r.IsReal() {
		d.Names, err = t.root.Load().Names(ctx, v.Node, route.Fresh)
		d.IsLake = v.Node.Traits().Folder && len(path) == 0 && slices.ContainsFunc(d.Names, func(name string) bool { return !strings.Contains(name, "=") })
		if err != nil || v.Node.Table == nil || d.IsLake {
			return d, err
		}
	}
	d.Listed = r.Dataset != nil || v.ListsValues()
	d.IsView = !d.Listed
	q, err := t.binder.Plan(ctx, r)
	if err != nil && r.IsReal() && v.Node.Traits().Folder {
		d.Problem = err // its entries are still of use
		return d, nil
	}
	if err != nil {
		return d, err
	}
	d.SetupBytes, _ = q.SourceBytes()
	if own, _ := q.Snapshot.Size(); !v.ListsValues() {
		d.SetupBytes -= own
	}
	if d.IsView {
		d.Fields, d.Steps, d.Files = q.Checked.Plan.Fields(), t.binder.Next(v), output.Of(v)
		d.Blocks = slices.ContainsFunc(v.Steps, func(s route.Step) bool { return slices.Contains([]string{"order", "group", "agg"}, s.Word) })
	}
	return d, nil
}

// Limit returns the segments that cut the directory's view down to its first rows.
func (d Description) Limit(rows string) []string {
	if last := d.view.Last().Word; last == "limit" || last == "offset" { // they would act as one step with ours
		return []string{route.Where, "true", "limit", rows}
	}
	return []string{d.Word("limit"), rows}
}

// Word spells the word of a step or a file so that no real entry of the directory hides it.
func (d Description) Word(word string) string {
	if slices.Contains(d.Names, word) {
		return "@" + word
	}
	return word
}

// Piece is some segments of a path that belong together: a real entry, or a step with all
// its arguments.
type Piece struct {
	Segments []string
	// IsEntry is set for a table or a folder, and IsStep for a word with its arguments.
	IsEntry, IsStep bool
}

// Pieces cuts a path into its entries and steps. Whatever leads nowhere is one last piece.
func (t *Tree) Pieces(ctx context.Context, path []string) (pieces []Piece) {
	root, start := t.root.Load(), 0
	for end := 1; end <= len(path); end++ {
		r, err := root.Walk(ctx, path[:end], route.AnyAge)
		if err != nil {
			break
		}
		continues := end < len(path) && route.Word(path[end]) == route.From && !r.IsReal()
		if r.Pending == "" && r.Open == nil && !continues {
			pieces, start = append(pieces, Piece{Segments: path[start:end], IsEntry: r.IsReal(), IsStep: end-start > 1}), end
		}
	}
	if start < len(path) {
		pieces = append(pieces, Piece{Segments: path[start:], IsStep: true})
	}
	return pieces
}
