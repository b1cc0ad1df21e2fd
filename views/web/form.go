package web

import (
	"net/url"
	"slices"
	"strings"

	"prunefs/views"
	"prunefs/views/bind"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

// form is what was entered in either of a page's two forms. Both add one step to the path.
type form struct {
	Column, Operator, Value string // a filter; Column is spelled as in a path
	Step, Argument          string // any step
}

func formOf(query url.Values) form {
	return form{
		Column: query.Get("column"), Operator: query.Get("operator"), Value: query.Get("value"),
		Step: query.Get("step"), Argument: query.Get("argument"),
	}
}

// operator is one of the word form's, with what the page calls it.
type operator struct{ Word, Label string }

// Operators returns those that the filter form offers.
func (form) Operators() []operator {
	return []operator{
		{"eq", "is"}, {"ne", "is not"}, {"gt", "is more than"}, {"ge", "is at least"}, {"lt", "is less than"}, {"le", "is at most"},
		{"between", "is between (a, b)"}, {"in", "is one of (a, b, …)"}, {"notin", "is none of (a, b, …)"},
		{"starts", "starts with"}, {"ends", "ends with"}, {"contains", "contains"}, {"null", "is null"}, {"notnull", "is not null"},
	}
}

// addition returns the step that the form asks for, as part of a URL, or "" if none was sent.
func (f form) addition(d views.Description) string {
	if f.Column != "" {
		return d.Word(route.Where) + "/" + escapeUnsafe(f.predicate()) + "/"
	}
	i := slices.IndexFunc(d.Steps, func(step bind.Step) bool { return step.Word == f.Step })
	if i < 0 {
		return ""
	}
	// People put a space after a comma, and DuckDB would misread a raw "=".
	tidy := strings.NewReplacer(", ", ",", "=", "%3D")
	segments := []string{strings.TrimSpace(f.Argument)}
	// In any other argument, a slash is a division or part of a value.
	if strings.Contains(d.Steps[i].Usage, "/") || strings.Contains(f.Argument, "/from/") {
		segments = strings.Split(segments[0], "/")
	}
	addition := d.Word(f.Step) + "/"
	for _, segment := range segments {
		if segment != "" {
			addition += urlSegment(segment, tidy) + "/"
		}
	}
	return addition
}

// predicate takes the value as it was typed, but for the commas of a list.
func (f form) predicate() string {
	start := f.Column + "." + grammar.Escape(f.Operator)
	switch f.Operator {
	case "null", "notnull":
		return start
	case "in", "notin", "between":
		values := strings.Split(f.Value, ",")
		for i, value := range values {
			values[i] = grammar.Escape(strings.TrimSpace(value))
		}
		return start + "." + strings.Join(values, ",")
	}
	return start + "." + grammar.Escape(f.Value)
}
