package grammar

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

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

// aggregateFunctions has each name for which sql.Node.IsAggregate holds.
var aggregateFunctions = map[string]aggregate.Func{
	"count": aggregate.Count, "sum": aggregate.Sum, "avg": aggregate.Avg, "mean": aggregate.Avg,
	"min": aggregate.Min, "max": aggregate.Max, "median": aggregate.Median,
	"quantile_cont": aggregate.QuantileCont, "quantile_disc": aggregate.QuantileDisc, "quantile": aggregate.QuantileDisc,
	"stddev": aggregate.StddevSamp, "stddev_samp": aggregate.StddevSamp, "stddev_pop": aggregate.StddevPop,
	"var": aggregate.VarSamp, "variance": aggregate.VarSamp, "var_samp": aggregate.VarSamp, "var_pop": aggregate.VarPop,
	"corr": aggregate.Corr, "any_value": aggregate.AnyValue, "first": aggregate.First, "last": aggregate.Last,
	"arg_min": aggregate.ArgMin, "argmin": aggregate.ArgMin, "min_by": aggregate.ArgMin,
	"arg_max": aggregate.ArgMax, "argmax": aggregate.ArgMax, "max_by": aggregate.ArgMax,
	"string_agg": aggregate.StringAgg, "group_concat": aggregate.StringAgg, "listagg": aggregate.StringAgg,
	"bool_and": aggregate.BoolAnd, "bool_or": aggregate.BoolOr,
}

// secondArguments gives an example for each aggregate that needs two arguments.
var secondArguments = map[aggregate.Func]string{
	aggregate.QuantileCont: "0.9", aggregate.QuantileDisc: "0.9", aggregate.Corr: "y", aggregate.ArgMin: "y", aggregate.ArgMax: "y",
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
			return Aggregation{}, a.explainFailure(item, err)
		}
	}
	return a.result(outputs), checkNames(outputs.Names)
}

// result needs no projection if the outputs are just the keys and the calls, in order.
// The calls then take the names of the outputs.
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
	function, isWord := aggregateFunctions[word]
	if word == "distinct" {
		function, isWord = aggregate.CountDistinct, true
	}
	if !isWord || !hasColumn && word != "count" {
		return false, nil
	}
	call := aggregate.Call{Func: aggregate.CountAll, Name: word}
	if hasColumn {
		value, err := a.input.value(rest)
		if structure, _ := a.input.find(word); err != nil && structure != nil && structure.Type().Kind == vector.Struct {
			return false, nil // SQL that starts with a field, as first.name || max(x) does
		} else if err != nil {
			return true, a.wordWithAlias(word, rest, err)
		}
		call = aggregate.Call{Func: function, Name: word + "_" + value.name}
		if err := a.setArguments(&call, word, []expr.Expr{value.Expr}); err != nil {
			return true, err
		}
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

// explainFailure explains an item such as mode.x or sum, which is not SQL either.
func (a *aggregation) explainFailure(raw string, err error) error {
	word, rest, hasColumn := strings.Cut(strings.TrimSpace(raw), ".")
	_, known := aggregateFunctions[strings.ToLower(word)]
	known = known || strings.EqualFold(word, "distinct")
	column, _ := a.input.findRaw(rest)
	if hasColumn && (known || column == nil || !wordKey().MatchString(word)) || !hasColumn && (!known || word == "count") {
		return err
	}
	if advice := functionAdvice[strings.ToLower(word)]; advice != "" {
		return fmt.Errorf("%q is not an aggregate; %s", raw, advice)
	}
	hint := ";"
	if meant, ok := functionSynonyms.Nearest(word, slices.Sorted(maps.Keys(aggregateFunctions))); ok && hasColumn {
		hint = fmt.Sprintf("; did you mean %q? If not,", meant)
	}
	return fmt.Errorf("%q is not an aggregate%s they are count, count.x, sum.x, avg.x, min.x, max.x, median.x, stddev.x, var.x and distinct.x, "+
		"for a column x, and SQL such as quantile_cont(x,0.9)", raw, hint)
}

func (a *aggregation) key(i int) *expr.Column {
	e := a.keys.Exprs[i]
	return &expr.Column{Index: i, Field: vector.Field{Name: a.keys.Names[i], Type: e.Type(), Nullable: expr.Nullable(e)}}
}

// add returns the column of the grouped result that holds a call.
func (a *aggregation) add(call aggregate.Call) (expr.Expr, error) {
	field, err := call.Field()
	if err != nil {
		return nil, err
	}
	a.calls = append(a.calls, call)
	return &expr.Column{Index: len(a.keys.Names) + len(a.calls) - 1, Field: field}, nil
}

// bind handles the nodes that mean something else after grouping: aggregates, keys and
// other columns. It leaves any other node to the caller, and then settled is false.
func (a *aggregation) bind(n *sql.Node) (e expr.Expr, settled bool, err error) {
	if n.IsAggregate() {
		e, err = a.bindCall(n)
		return e, true, err
	}
	if n.IsLiteral() || containsAggregate(n) {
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
	call := aggregate.Call{Func: aggregateFunctions[n.Text], Name: defaultName(n, n.String())}
	switch {
	case countsRows(n):
		call.Func = aggregate.CountAll
		return a.add(call)
	case slices.ContainsFunc(n.Args, containsAggregate):
		return nil, fmt.Errorf("%s has one aggregate inside another; use two agg/ steps", n)
	case n.Distinct && n.Text == "count":
		call.Func = aggregate.CountDistinct
	case n.Distinct && n.Text != "min" && n.Text != "max":
		return nil, fmt.Errorf("only count takes DISTINCT; for %s, use group/ on the column and then aggregate that", n)
	}
	args, err := a.input.bindArguments(n)
	if err == nil && n.Filtered {
		call.Filter, err = expr.Condition(args[len(args)-1])
		args = args[:len(args)-1]
	}
	if err == nil {
		err = a.setArguments(&call, n.Text, args)
	}
	if err != nil {
		return nil, err
	}
	return a.add(call)
}

func containsAggregate(n *sql.Node) bool { return n.Contains((*sql.Node).IsAggregate) }

// setArguments puts each argument in its member of the call, which is written with a name.
func (a *aggregation) setArguments(call *aggregate.Call, name string, args []expr.Expr) (err error) {
	if call.Func == aggregate.StringAgg && len(args) == 1 {
		args = append(args, expr.Quoted(","))
	}
	switch example, takesTwo := secondArguments[call.Func]; {
	case takesTwo && len(args) != 2:
		return fmt.Errorf("%s takes two arguments, as in %[1]s(x,%s), not %d", name, example, len(args))
	case !takesTwo && len(args) != 1 && (call.Func != aggregate.StringAgg || len(args) != 2):
		return fmt.Errorf("%s takes one argument, not %d", name, len(args))
	}
	call.Arg = args[0]
	last := args[len(args)-1]
	switch call.Func {
	case aggregate.Corr, aggregate.ArgMin, aggregate.ArgMax:
		call.Second = last
	case aggregate.QuantileCont, aggregate.QuantileDisc:
		asFloat, _ := expr.Cast(last, vector.Float64Type)
		fraction, constant := expr.Constant(asFloat)
		if !constant || fraction.Null || !last.Type().IsNumber() {
			return fmt.Errorf("%s takes a fixed fraction, such as 0.9, not %s", name, last)
		}
		call.Fraction = fraction.Float
	case aggregate.StringAgg:
		separator, constant := expr.Constant(last)
		if !constant || separator.Null || !last.Type().IsText() {
			return fmt.Errorf("%s takes a separator in single quotes, not %s", name, last)
		}
		call.Separator = separator.Text
		call.Arg, err = a.input.zone.Cast(call.Arg, vector.StringType)
	}
	return err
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
	case !n.IsAggregate() || len(n.Args) != 1 || secondArguments[aggregateFunctions[n.Text]] != "" || n.Args[0].Kind != sql.Name:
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
