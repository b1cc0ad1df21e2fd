package grammar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
	"prunefs/views/suggest"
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
		if err := b.quotingSlip(n); err != nil {
			return nil, err
		}
	case sql.Call:
		if n.IsAggregate() {
			return b.bindEarlierAggregate(n)
		}
		if err := checkFunction(n); err != nil {
			return nil, err
		}
	}
	args := make([]expr.Expr, len(n.Args))
	for i, arg := range n.Args {
		var err error
		if args[i], err = b.bind(arg); err != nil {
			return nil, withQuotingHint(err, n, i)
		}
	}
	return combine(n, args)
}

func (b *binder) bindName(n *sql.Node) (expr.Expr, error) {
	column, err := b.find(n.Text)
	switch {
	case column != nil:
		return column, nil
	case err != nil:
		return nil, err
	case clockFunctions[strings.ToLower(n.Text)]:
		return nil, clockError(n.Text)
	}
	return nil, b.noColumn(n.Text)
}

// quotingSlip catches valid SQL in which quotes are almost surely missing or wrong.
func (b *binder) quotingSlip(n *sql.Node) error {
	first := n.Args[0]
	_, compares := comparisons[n.Text]
	switch {
	case n.Is("-") && first.Is("-") && first.Args[0].Kind == sql.Number && bareDate.MatchString(n.String()):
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

var clockFunctions = map[string]bool{"now": true, "today": true, "current_date": true, "current_timestamp": true, "random": true}

func clockError(name string) error {
	return fmt.Errorf("%s is not available, since a path always gives the same rows; put the value in the path, as with $(date -I)", name)
}

func checkFunction(n *sql.Node) error {
	known := expr.Functions()
	switch {
	case clockFunctions[n.Text]:
		return clockError(n.Text + "()")
	case n.Distinct:
		return fmt.Errorf("%s takes no DISTINCT", n.Text)
	case slices.Contains(known, n.Text):
		return nil
	}
	if nearest, ok := suggest.Nearest(n.Text, append(known, "count", "sum", "avg", "min", "max")); ok {
		return fmt.Errorf("no function %q; did you mean %q?", n.Text, nearest)
	}
	return fmt.Errorf("no function %q; for one that prunefs lacks, run DuckDB on the view's data.parquet", n.Text)
}

// combine makes the expression for a node from those for its arguments.
func combine(n *sql.Node, args []expr.Expr) (expr.Expr, error) {
	switch n.Kind {
	case sql.Cast, sql.TryCast:
		t, err := typeNamed(n.Text)
		if err != nil {
			return nil, err
		}
		if n.Kind == sql.TryCast {
			return expr.TryCast(args[0], t)
		}
		return expr.Cast(args[0], t)
	case sql.Case:
		var conditions, results []expr.Expr
		for ; len(args) > 1; args = args[2:] {
			conditions, results = append(conditions, args[0]), append(results, args[1])
		}
		return expr.Case(conditions, append(results, args[0]))
	}
	return apply(n.Text, args...)
}

// apply calls a function or an operator of package sql.
func apply(name string, args ...expr.Expr) (expr.Expr, error) {
	if op, ok := comparisons[name]; ok {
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
	case "^":
		name = "pow"
	}
	return expr.Call(name, args...)
}

func logic(name string, terms []expr.Expr) (_ expr.Expr, err error) {
	for i, term := range terms {
		if terms[i], err = expr.Condition(term); err != nil {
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
