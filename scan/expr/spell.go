package expr

import (
	"strings"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// precedence says how tightly a spelling binds, and so where it needs brackets.
type precedence uint8

const (
	orLevel precedence = iota
	andLevel
	testLevel
	concatLevel
	sumLevel
	productLevel
	atomLevel
)

// spellAt spells e for a place that needs at least the given precedence.
func spellAt(e Expr, least precedence) string {
	o, ok := e.(*operation)
	if !ok {
		return e.String()
	}
	s, level := o.operator.spell(o.args)
	if level < least {
		return "(" + s + ")"
	}
	return s
}

func spellList(args []Expr, separator string, least precedence) string {
	spelled := make([]string, len(args))
	for i, arg := range args {
		spelled[i] = spellAt(arg, least)
	}
	return strings.Join(spelled, separator)
}

func spellCall(name string, args []Expr) (string, precedence) {
	return name + "(" + spellList(args, ", ", orLevel) + ")", atomLevel
}

func spellValue(t *vector.Type, value vector.Value) string {
	if value.Null {
		return "NULL"
	}
	s := string(text.Append(nil, t, value))
	switch {
	case t.IsNumber() || t.Kind == vector.Bool:
		return s
	case t.Kind == vector.Interval:
		return "INTERVAL " + quote(s)
	}
	return quote(s)
}

// Line breaks are escaped, since explain has one line for each key.
var quoteEscapes = strings.NewReplacer("'", "''", "\n", `\n`, "\r", `\r`)

func quote(s string) string { return "'" + quoteEscapes.Replace(s) + "'" }

func notIf(negated bool) string {
	if negated {
		return "NOT "
	}
	return ""
}
