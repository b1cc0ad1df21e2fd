package grammar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
)

var comparisons = map[string]expr.Op{"=": expr.Eq, "<>": expr.Ne, "<": expr.Lt, "<=": expr.Le, ">": expr.Gt, ">=": expr.Ge}

// bindSQL parses and binds one expression as it stands in the path.
func (b *binder) bindSQL(raw string) (expr.Expr, error) {
	n, err := sql.ParseExpression(unescapeSQL(raw))
	if err != nil {
		return nil, syntaxError(raw, err)
	}
	return b.bind(n)
}

func syntaxError(raw string, cause error) error {
	const most = 200
	if len(raw) > most {
		raw = strings.ToValidUTF8(raw[:most], "") + "…"
	}
	if Unescape(raw) != raw && strings.ContainsFunc(unescapeSQL(raw), func(r rune) bool { return r < ' ' }) {
		return fmt.Errorf("cannot read %q: %w; a %% before two hex digits is decoded, so put spaces around a modulo", raw, cause)
	}
	return fmt.Errorf("cannot read %q: %w", raw, cause)
}

func (b *binder) bind(n *sql.Node) (expr.Expr, error) {
	if b.aggregation != nil {
		if e, settled, err := b.aggregation.bind(n); settled {
			return e, err
		}
	}
	switch n.Kind {
	case sql.Name:
		return b.bindName(n)
	case sql.Number:
		return expr.Number(n.Text)
	case sql.String:
		return expr.Quoted(n.Text), nil
	case sql.Keyword:
		if n.Text == "null" {
			return expr.Literal(vector.NullType, vector.Value{Null: true}), nil
		}
		return expr.Bool(n.Text == "true"), nil
	case sql.Star:
		return nil, errors.New("* stands only by itself or in count(*)")
	case sql.Subquery:
		return nil, errors.New("a subquery is written as a path: where/COLUMN.in/from/TABLE/select/COLUMN/end")
	case sql.Operator:
		if err := b.quotingMistake(n); err != nil {
			return nil, err
		}
	case sql.Call:
		if n.IsAggregate() {
			return b.bindEarlierAggregate(n)
		}
		if err := checkFunction(n, b.aggregation != nil); err != nil {
			return nil, err
		}
	}
	args, err := b.bindArguments(n)
	if err != nil {
		return nil, err
	}
	if comparesVariantWithNumber(n, args) {
		return b.variantComparison(n, args)
	}
	return b.combine(n, args)
}

func (b *binder) bindArguments(n *sql.Node) ([]expr.Expr, error) {
	args := make([]expr.Expr, len(n.Args))
	for i, arg := range n.Args {
		e, err := b.bind(arg)
		if err != nil {
			return nil, withQuotingHint(err, n, i)
		}
		args[i] = e
	}
	return args, nil
}

func (b *binder) bindName(n *sql.Node) (expr.Expr, error) {
	column, err := b.find(n.Text)
	switch {
	case column != nil:
		return column, nil
	case err != nil:
		return nil, err
	case slices.Contains(clockFunctions, strings.ToLower(n.Text)):
		return nil, clockError(n.Text)
	}
	if entry := b.sqlEntry(n); entry != nil {
		return entry.Expr, nil
	}
	return nil, b.noColumn(n.Text)
}

// quotingMistake catches valid SQL in which quotes are almost surely missing or wrong.
func (b *binder) quotingMistake(n *sql.Node) error {
	first := n.Args[0]
	_, compares := comparisons[n.Text]
	switch {
	case n.Is("-") && first.Is("-") && first.Args[0].Kind == sql.Number && bareDate().MatchString(n.String()):
		return fmt.Errorf("%s would be a subtraction; for the date, write '%[1]s' in single quotes", n)
	case compares && first.Kind == sql.String && n.Args[1].IsLiteral() && b.exact[first.Text] != nil:
		return fmt.Errorf("%s is text, not the column; write %s", first, sql.QuoteName(first.Text))
	}
	return nil
}

// withQuotingHint explains an unknown column that stands where a value usually does.
func withQuotingHint(err error, n *sql.Node, arg int) error {
	_, compares := comparisons[n.Text]
	var unknown *unknownColumn
	if arg > 0 && n.Args[arg].Kind == sql.Name && (compares || n.Is("in") || n.Is("like")) && errors.As(err, &unknown) {
		unknown.hint = fmt.Sprintf("if it is text, write '%s' (inside double quotes in a shell); otherwise, %s", unknown.name, unknown.hint)
	}
	return err
}

// combine makes the expression for a node from those for its arguments.
func (b *binder) combine(n *sql.Node, args []expr.Expr) (expr.Expr, error) {
	switch n.Kind {
	case sql.Cast, sql.TryCast:
		t, err := typeNamed(n.Text)
		if err != nil {
			return nil, err
		}
		if n.Kind == sql.TryCast {
			return b.zone.TryCast(args[0], t)
		}
		return b.zone.Cast(args[0], t)
	case sql.Case:
		var conditions, results []expr.Expr
		for ; len(args) > 1; args = args[2:] {
			conditions, results = append(conditions, args[0]), append(results, args[1])
		}
		return expr.Case(conditions, b.zone.Align(append(results, args[0])...))
	case sql.Subscript:
		return expr.Subscript(args[0], args[1])
	}
	return apply(b.zone, n.Text, args...)
}

// apply calls a function or an operator of package sql.
func apply(zone expr.Zone, name string, args ...expr.Expr) (expr.Expr, error) {
	op, compares := comparisons[name]
	if compares || name == "in" || name == "between" {
		args = zone.Align(args...)
	}
	if compares {
		return expr.Compare(op, args[0], args[1])
	}
	switch name {
	case "and", "or", "not":
		return logic(name, args)
	case "is null":
		return expr.IsNull(args[0]), nil
	case "in":
		return expr.In(args[0], args[1:]...)
	case "between":
		low, err := expr.Compare(expr.Ge, args[0], args[1])
		if err != nil {
			return nil, err
		}
		high, err := expr.Compare(expr.Le, args[0], args[2])
		if err != nil {
			return nil, err
		}
		return expr.And(low, high), nil
	case "timezone":
		return atTimeZone(args)
	case "^":
		name = "pow"
	}
	return zone.Call(name, args...)
}

func logic(name string, terms []expr.Expr) (_ expr.Expr, err error) {
	for i, term := range terms {
		terms[i], err = expr.Condition(term)
		if err != nil {
			return nil, err
		}
	}
	switch name {
	case "and":
		return expr.And(terms...), nil
	case "or":
		return expr.Or(terms...), nil
	}
	return expr.Not(terms[0]), nil
}
