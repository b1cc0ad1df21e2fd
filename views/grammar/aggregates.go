package grammar

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"prunefs/scan"
	"prunefs/scan/aggregate"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
)

// Aggregation is the argument of agg/.
type Aggregation struct {
	Calls []aggregate.Call
	// Outputs is set if something is computed from the aggregates, as in
	// sum(a)/sum(b). It then gives all the columns of the result, keys first, over
	// the columns of aggregate.Group.
	Outputs *Outputs
}

var aggregateWords = map[string]aggregate.Func{
	"count": aggregate.Count, "sum": aggregate.Sum, "avg": aggregate.Avg, "mean": aggregate.Avg,
	"min": aggregate.Min, "max": aggregate.Max, "distinct": aggregate.CountDistinct,
}

// An aggregation collects the calls in the items of agg/. Outside those calls, an
// item is bound to the grouped result: the keys, then a column for each call.
type aggregation struct {
	input *binder
	keys  Outputs
	calls []aggregate.Call
}

// Aggregate reads the argument of agg/. The keys are those of the group/ before it,
// if there is one, read by Select in the same scope.
func (s Scope) Aggregate(keys Outputs, argument string) (Aggregation, error) {
	a := &aggregation{input: s.binder(), keys: keys}
	b := s.binder()
	b.aggregation = a
	items, err := b.items(argument)
	if err != nil {
		return Aggregation{}, err
	}
	var outputs Outputs
	for i, name := range keys.Names {
		outputs.add(name, a.key(i))
	}
	for _, item := range items {
		isWord, err := a.addWord(&outputs, item)
		if !isWord {
			err = b.addItem(&outputs, item)
		}
		if err != nil {
			return Aggregation{}, a.hinted(item, err)
		}
	}
	return a.result(outputs), checkNames(outputs.Names)
}

// result names the calls after the outputs if those are just the calls, in order.
func (a *aggregation) result(outputs Outputs) Aggregation {
	plain := len(outputs.Exprs) == len(a.keys.Names)+len(a.calls)
	for i, e := range outputs.Exprs {
		column, isColumn := e.(*expr.Column)
		plain = plain && isColumn && column.Index == i
	}
	if !plain {
		return Aggregation{Calls: a.calls, Outputs: &outputs}
	}
	for i := range a.calls {
		a.calls[i].Name = outputs.Names[len(a.keys.Names)+i]
	}
	return Aggregation{Calls: a.calls}
}

// addWord adds an item of the form count or FUNCTION.COLUMN.
func (a *aggregation) addWord(outputs *Outputs, raw string) (isWord bool, err error) {
	word, rest, hasColumn := strings.Cut(raw, ".")
	word = strings.ToLower(strings.TrimLeft(strings.TrimSpace(word), "@"))
	function, isWord := aggregateWords[word]
	if !isWord || !hasColumn && word != "count" {
		return false, nil
	}
	call := aggregate.Call{Func: aggregate.CountAll, Name: word}
	if hasColumn {
		column, err := a.input.column(rest)
		if err != nil {
			return true, a.wordWithAlias(word, rest, err)
		}
		call = aggregate.Call{Func: function, Arg: column, Name: word + "_" + column.Field.Name}
	}
	e, err := a.add(call)
	outputs.add(call.Name, e)
	return true, err
}

func (a *aggregation) wordWithAlias(word, rest string, err error) error {
	at := strings.LastIndex(strings.ToLower(rest), " as ")
	if at < 0 || at > len(rest) {
		return err
	}
	if word == "distinct" {
		return fmt.Errorf("AS needs the SQL form; write count(distinct %s)%s", rest[:at], rest[at:])
	}
	return fmt.Errorf("AS needs the SQL form; write %s(%s)%s", word, rest[:at], rest[at:])
}

// hinted explains an item such as median.x, which is not SQL either.
func (a *aggregation) hinted(raw string, err error) error {
	word, rest, hasColumn := strings.Cut(strings.TrimSpace(raw), ".")
	_, known := aggregateWords[strings.ToLower(word)]
	if column, _ := a.input.findRaw(rest); hasColumn && column != nil && !known && wordOnly.MatchString(word) || known && !hasColumn && word != "count" {
		return fmt.Errorf("%q is not an aggregate; they are count, count.x, sum.x, avg.x, min.x, max.x and distinct.x, for a column x", raw)
	}
	return err
}

func (a *aggregation) key(i int) *expr.Column {
	e := a.keys.Exprs[i]
	return &expr.Column{Index: i, Field: vector.Field{Name: a.keys.Names[i], Type: e.Type(), Nullable: expr.Nullable(e)}}
}

// add returns the column of the grouped result that holds a call.
func (a *aggregation) add(call aggregate.Call) (expr.Expr, error) {
	// Grouping no rows checks the call's argument and gives its type.
	trial, err := aggregate.Group(scan.Values(a.input.Fields, nil), nil, nil, []aggregate.Call{call}, aggregate.Options{})
	if err != nil {
		return nil, err
	}
	a.calls = append(a.calls, call)
	return &expr.Column{Index: len(a.keys.Names) + len(a.calls) - 1, Field: trial.Fields()[0]}, nil
}

// bind settles the nodes that mean something else after grouping: aggregates, keys
// and other columns.
func (a *aggregation) bind(n *sql.Node) (e expr.Expr, settled bool, err error) {
	if n.IsAggregate() {
		e, err = a.bindCall(n)
		return e, true, err
	}
	if n.IsLiteral() || n.Contains((*sql.Node).IsAggregate) {
		return nil, false, nil
	}
	at := -1
	e, err = a.input.bind(n)
	if err == nil {
		at = slices.IndexFunc(a.keys.Exprs, func(key expr.Expr) bool { return expr.Equal(key, e) })
	}
	if at < 0 && n.Kind == sql.Name {
		at = slices.Index(a.keys.Names, n.Text)
	}
	switch {
	case at >= 0:
		return a.key(at), true, nil
	case n.Kind != sql.Name:
		return nil, false, nil
	case err == nil:
		err = fmt.Errorf("%s is neither in group/ nor inside an aggregate; group by it, or write max(%[1]s) or the like", n)
	}
	return nil, true, err
}

func (a *aggregation) bindCall(n *sql.Node) (expr.Expr, error) {
	call := aggregate.Call{Func: aggregateWords[n.Text], Name: defaultName(n, n.String())}
	switch {
	case countsRows(n):
		call.Func = aggregate.CountAll
		return a.add(call)
	case len(n.Args) != 1:
		return nil, fmt.Errorf("%s takes one argument, not %d", n.Text, len(n.Args))
	case n.Args[0].Contains((*sql.Node).IsAggregate):
		return nil, fmt.Errorf("%s has one aggregate inside another; use two agg/ steps", n)
	case n.Distinct && n.Text == "count":
		call.Func = aggregate.CountDistinct
	case n.Distinct && n.Text != "min" && n.Text != "max":
		return nil, fmt.Errorf("only count takes DISTINCT; for %s, use group/ on the column and then aggregate that", n)
	}
	var err error
	if call.Arg, err = a.input.bind(n.Args[0]); err != nil {
		return nil, err
	}
	return a.add(call)
}

func countsRows(n *sql.Node) bool {
	return n.Kind == sql.Call && n.Text == "count" && !n.Distinct &&
		(len(n.Args) == 0 || len(n.Args) == 1 && (n.Args[0].Kind == sql.Star || n.Args[0].Kind == sql.Number))
}

// aggregateWord returns the word form of an aggregate, if it has one: count, or a
// word and a column.
func aggregateWord(n *sql.Node) (word, column string, ok bool) {
	switch {
	case countsRows(n):
		return "count", "", true
	case !n.IsAggregate() || len(n.Args) != 1 || n.Args[0].Kind != sql.Name:
		return "", "", false
	case n.Distinct:
		return "distinct", n.Args[0].Text, n.Text == "count"
	}
	return n.Text, n.Args[0].Text, true
}

// defaultName names an item with no AS as its word form would, or else by its source.
func defaultName(n *sql.Node, source string) string {
	word, column, ok := aggregateWord(n)
	switch {
	case !ok:
		return strings.TrimSpace(source)
	case column == "":
		return word
	}
	return word + "_" + column
}

// bindEarlierAggregate lets a later step write count(*) for the column that it gave.
func (b *binder) bindEarlierAggregate(n *sql.Node) (expr.Expr, error) {
	if column, _ := b.find(defaultName(n, n.String())); column != nil && b.Virtual == 0 {
		return column, nil
	}
	return nil, fmt.Errorf("%s is an aggregate, and belongs in agg/; later steps use the name that it gets there", n)
}

// ordinal returns the place, from zero, that a number picks among so many columns.
func ordinal(n *sql.Node, columns int) (int, error) {
	position, err := strconv.Atoi(n.Text)
	if err != nil || position < 1 || position > columns {
		return 0, fmt.Errorf("there is no column number %s; they run from 1 to %d", n.Text, columns)
	}
	return position - 1, nil
}
