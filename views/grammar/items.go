package grammar

import "prunefs/scan/expr"

// Items splits the argument of a step that takes a list, and decodes nothing.
func Items(argument string) []string { return splitItems(argument) }

// Subject returns what the inner view's values are compared with.
func (d *Dynamic) Subject() expr.Expr { return d.subject }

// On returns the same predicate about another subject.
func (d *Dynamic) On(subject expr.Expr) *Dynamic {
	other := *d
	other.subject = subject
	return &other
}

// Excludes reports whether a row passes by not being among the values.
func (d *Dynamic) Excludes() bool { return d.op == "notin" }
