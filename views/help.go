package views

import (
	"context"
	"errors"
	"slices"
	"strings"

	"prunefs/views/output"
	"prunefs/views/route"
	"prunefs/views/suggest"
)

// helpFile gathers what the help file of a directory says.
func (t *Tree) helpFile(ctx context.Context, directory []string) (Entry, error) {
	r, err := t.walkToDirectory(ctx, directory)
	if err != nil {
		return Entry{}, t.failed(directory, err)
	}
	root, v := t.root.Load(), r.Current()
	help := output.Help{Route: r, Steps: t.binder.Next(v)}
	if r.IsReal() {
		help.Entries, help.Problem = root.Names(ctx, v.Node, route.Fresh)
	}
	// The columns of a whole lake would take every footer in it, and mean little.
	isLake := r.IsReal() && len(v.Node.Path) == 0 && slices.ContainsFunc(help.Entries, func(name string) bool { return !strings.Contains(name, "=") })
	if v.Node.Table != nil && (!isLake || v.Node.IsTable()) {
		q, err := t.binder.Resolve(ctx, v)
		if err == nil {
			help.Fields = q.Checked.Plan.Fields()
		}
		help.Problem = err
	}
	help.Works = func(path string) bool {
		r, err := root.Walk(ctx, route.Split(route.Join(directory)+"/"+path), route.Fresh)
		if err != nil || r.File == "" || r.File == route.HelpFile {
			return err == nil && r.File != ""
		}
		kind, _ := output.Named(r.File)
		_, err = t.binder.Plan(ctx, r)
		return err == nil && kind.TakesOptions(r.View) && !r.View.ListsValues()
	}
	text := help.String()
	return t.textFile(directory, route.HelpFile, text), ctx.Err()
}

// withSuggestion adds the likely fix to the error for an unknown name.
func (t *Tree) withSuggestion(ctx context.Context, root *route.Root, err error) error {
	unknown, ok := errors.AsType[*route.UnknownNameError](err)
	if !ok {
		return err
	}
	var names []string
	if len(unknown.View.Steps) == 0 {
		names, _ = root.Names(ctx, unknown.View.Node, route.AnyAge)
	}
	if unknown.View.Node.Table != nil {
		for _, step := range t.binder.Next(unknown.View) {
			names = append(names, step.Word)
		}
		for _, file := range output.Of(unknown.View) {
			names = append(names, file.Name)
		}
		names = append(names, route.Parts, route.Hive, route.As)
	}
	return &suggestingError{unknown, append(names, route.HelpFile)}
}

// synonyms are what other tools call our steps and files.
var synonyms = suggest.Synonyms{
	"orderby": "order", "order_by": "order", "arrange": "order", "having": "where", "take": "limit", "first": "limit", "skip": "offset",
	"groupby": "group", "group_by": "group", "unique": "group", "aggregate": "agg", "summarize": "agg", "mutate": "with",
	"explode": "unnest", "flatten": "unnest", "timezone": "tz", "merge": "join", "describe": "summary", "stats": "summary",
	"schema": "schema.csv", "data.json": "data.jsonl", "data.ndjson": "data.jsonl", "readme": "help",
}

// suggestingError seeks the nearest name only when its message is read, which few callers do.
type suggestingError struct {
	*route.UnknownNameError
	known []string
}

func (e *suggestingError) Error() string {
	return e.UnknownNameError.Error() + synonyms.DidYouMean(e.Name, e.known)
}
