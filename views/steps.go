package views

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"prunefs/scan"
	"prunefs/scan/aggregate"
	"prunefs/scan/expr"
	"prunefs/scan/filescan"
	"prunefs/scan/meta"
	"prunefs/scan/order"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
	"prunefs/views/suggest"
)

// relation is the result of some steps.
//
// Its plan has the columns that users see, and after them the virtual ones for as long
// as rows belong to files. Any step can then name those, and output drops them.
type relation struct {
	plan    scan.Plan
	columns []column // one for each field that users see
	title   string
	options Options

	// mixesFiles is set once a row may depend on more than its own file.
	mixesFiles   bool
	rowGroupRows int64
	by           *expr.Column // what the last by/ named
	takesMany    map[int]bool // whether the dynamic filter at a step's position takes a set
}

// column is what is known about a field beyond its name and type.
type column struct {
	source int      // the field of the table that it is, or computed
	holds  []string // COLUMN=VALUE segments whose value every row has
}

const computed = -1

func computedColumns(n int) []column { return slices.Repeat([]column{{source: computed}}, n) }

func (r *relation) fields() []vector.Field { return r.plan.Fields()[:len(r.columns)] }

func (r *relation) scope() grammar.Scope {
	fields := r.plan.Fields()
	return grammar.Scope{Name: r.title, Fields: fields, Virtual: len(fields) - len(r.columns)}
}

// output returns the plan of the columns that users see.
func (r *relation) output() scan.Plan {
	visible := make([]int, len(r.columns))
	for i := range visible {
		visible[i] = i
	}
	return r.plan.Project(visible)
}

// columnsOf returns what is known about the results of some expressions.
func (r *relation) columnsOf(exprs []expr.Expr) []column {
	columns := computedColumns(len(exprs))
	for i, e := range exprs {
		if c, ok := e.(*expr.Column); ok && len(c.Path) == 0 && c.Index < len(r.columns) {
			columns[i] = r.columns[c.Index]
		}
	}
	return columns
}

// binding applies the steps of a query, one after another.
type binding struct {
	*relation
	query  *query
	values map[int]*vector.Vector
}

// bind builds the query's plan, given the rows of its inner views by the position of
// their step. With nil for those, dynamic filters are only checked.
func (q *query) bind(values map[int]*vector.Vector) (*relation, error) {
	place := q.view.table
	b := binding{query: q, values: values, relation: &relation{
		plan: filescan.Read(q.table), columns: make([]column, len(q.table.Fields)),
		title: place.title(), options: place.Options, takesMany: map[int]bool{},
	}}
	for i := range b.columns {
		b.columns[i].source = i
	}
	for _, i := range q.table.Partitions {
		b.columns[i].holds = foldersOf(q.table.Fields[i].Name, place)
	}
	for at := 0; at < len(q.view.steps); {
		taken, err := b.apply(at)
		if err != nil {
			return nil, badArgument(err)
		}
		at += taken
	}
	return b.relation, nil
}

// apply applies the step at a position, with those that pair with it, and says how
// many that was.
func (b *binding) apply(at int) (taken int, err error) {
	steps := b.query.view.steps[at:]
	s := steps[0]
	switch s.word {
	case wordSelect:
		err = b.project(b.scope().Select(s.argument))
	case wordDrop:
		err = b.project(b.scope().Drop(s.argument))
	case wordWith:
		err = b.project(b.scope().With(s.argument))
	case wordWhere:
		taken = countAlternatives(steps)
		return taken, b.filter(at, steps[:taken])
	case wordOrder:
		err = b.sort(s)
	case wordLimit, wordOffset:
		steps = pair(steps, map[string]string{wordLimit: wordOffset, wordOffset: wordLimit}[s.word])
		return len(steps), b.slice(steps)
	case wordGroup:
		steps = pair(steps, wordAgg)
		return len(steps), b.group(steps)
	case wordAgg:
		err = b.group(steps[:1])
	case wordRowGroup:
		if b.rowGroupRows, err = wholeNumber(s); err == nil && b.rowGroupRows == 0 {
			err = errors.New("rowgroup/ takes the rows in each row group, which must be at least 1")
		}
	case wordBy:
		err = b.chooseBy(s)
	case wordMeta:
		err = b.metadata(s)
	}
	return 1, err
}

// pair returns the first step, and the next too if that is its partner.
func pair(steps []step, partner string) []step {
	if len(steps) > 1 && steps[1].word == partner && !steps[0].sealed {
		return steps[:2]
	}
	return steps[:1]
}

// countAlternatives counts a where/ and the or/ steps after it.
func countAlternatives(steps []step) int {
	n := 1
	for n < len(steps) && steps[n].word == wordOr {
		n++
	}
	return n
}

func (b *binding) project(outputs grammar.Outputs, err error) error {
	if err != nil {
		return err
	}
	names, exprs := slices.Clone(outputs.Names), slices.Clone(outputs.Exprs)
	for i, field := range b.plan.Fields() {
		if i >= len(b.columns) {
			names, exprs = append(names, field.Name), append(exprs, &expr.Column{Index: i, Field: field})
		}
	}
	b.plan, b.columns = scan.Project(b.plan, names, exprs), b.columnsOf(outputs.Exprs)
	b.changedColumns()
	return nil
}

// changedColumns keeps a later message from saying that the table itself lacks a column.
func (b *binding) changedColumns() { b.title = "this view of " + b.query.view.table.title() }

func (b *binding) filter(at int, steps []step) error {
	var alternatives []expr.Expr
	prune := true
	for i, s := range steps {
		scope := b.scope()
		scope.Spellings = b.spellings
		predicate, err := scope.Predicate(s.argument)
		if err != nil {
			return err
		}
		e, err := b.condition(at+i, predicate)
		if err != nil {
			return err
		}
		alternatives = append(alternatives, e)
		prune = prune && b.options.PushdownFilters.prunes(s.inner != nil)
		if c := predicate.Pinned; c != nil && len(steps) == 1 {
			b.pin(c, s.argument)
		}
	}
	b.plan = scan.Filter(b.plan, scan.Predicate{Expr: expr.Or(alternatives...), Prune: prune})
	return nil
}

func (b *binding) spellings(c *expr.Column) []string {
	if source := b.columnsOf([]expr.Expr{c})[0].source; b.query.table.Spellings != nil && source != computed {
		return b.query.table.Spellings(source)
	}
	return nil
}

func (b *binding) pin(c *expr.Column, segment string) {
	if len(c.Path) == 0 && c.Index < len(b.columns) {
		b.columns[c.Index].holds = append(slices.Clip(b.columns[c.Index].holds), segment)
	}
}

var errNoValue = errors.New("has no value")

// condition returns the expression of the where/ or or/ at a position.
func (b *binding) condition(at int, predicate grammar.Predicate) (expr.Expr, error) {
	argument, inner := b.query.view.steps[at].argument, b.query.inner[at]
	switch {
	case predicate.Dynamic == nil && inner == nil:
		return predicate.Expr, nil
	case predicate.Dynamic == nil:
		return nil, fmt.Errorf("%s is complete, so from/ has nothing to give it; end it at the operator, as in id.in/from/VIEW/end", argument)
	case inner == nil:
		return nil, fmt.Errorf("%s %w; write %[1]s.VALUE, or take it from another view with %[1]s/from/VIEW/end", argument, errNoValue)
	case b.values == nil:
		b.takesMany[at] = predicate.Dynamic.Many()
		return expr.Bool(true), predicate.Dynamic.Check(inner.checked.fields())
	}
	return predicate.Dynamic.Bind(b.values[at])
}

func (b *binding) sort(s step) error {
	keys, err := b.scope().Order(s.argument)
	if err == nil {
		b.plan, err = order.Sort(b.plan, keys)
	}
	b.mixesFiles = true
	return err
}

func (b *binding) slice(steps []step) error {
	bounds := map[string]int64{wordOffset: 0, wordLimit: scan.Unknown}
	for _, s := range steps {
		var err error
		if bounds[s.word], err = wholeNumber(s); err != nil {
			return err
		}
	}
	b.plan, b.mixesFiles = scan.Slice(b.plan, bounds[wordOffset], bounds[wordLimit]), true
	return nil
}

// wholeNumber reads an argument of digits, which underscores may group.
func wholeNumber(s step) (int64, error) {
	n, err := strconv.ParseUint(strings.ReplaceAll(strings.TrimSpace(grammar.Unescape(s.argument)), "_", ""), 10, 63)
	if errors.Is(err, strconv.ErrRange) {
		return 0, fmt.Errorf("%s/ takes a number of at most 18 digits, not %q", s.word, s.argument)
	}
	if err != nil {
		return 0, fmt.Errorf("%s/ takes a whole number in plain digits, such as 1000, not %q", s.word, s.argument)
	}
	return int64(n), nil
}

// group applies group/, agg/, or the two.
func (b *binding) group(steps []step) (err error) {
	var keys grammar.Outputs
	var aggregation grammar.Aggregation
	for _, s := range steps {
		if s.word == wordGroup {
			keys, err = b.scope().Select(s.argument)
		} else {
			aggregation, err = b.scope().Aggregate(keys, s.argument)
		}
		if err != nil {
			return err
		}
	}
	if b.plan, err = aggregate.Group(b.plan, keys.Names, keys.Exprs, aggregation.Calls, aggregate.Options{UsePartitions: !b.options.IgnorePartitionInfo, UseStatistics: true}); err != nil {
		return err
	}
	b.columns, b.mixesFiles = append(b.columnsOf(keys.Exprs), computedColumns(len(aggregation.Calls))...), true
	b.changedColumns()
	if aggregation.Outputs != nil {
		return b.project(*aggregation.Outputs, nil)
	}
	return nil
}

func (b *binding) chooseBy(s step) (err error) {
	if b.by, err = b.scope().Column(s.argument); err == nil && b.by.Type().Storage() == vector.Nested {
		err = fmt.Errorf("by/ takes a column of single values, and %s is a %s", b.by, b.by.Type())
	}
	return err
}

// The tables of meta/ that only a Delta table has.
const (
	metaHistory = "history"
	metaAdds    = "adds"
)

func metaNames(n *node) []string { return slices.Concat(meta.Names, n.traits().Metadata) }

func (b *binding) metadata(s step) error {
	table := b.query.view.table
	plan, found := meta.Open(s.argument, b.query.table)
	switch isLog := s.argument == metaHistory || s.argument == metaAdds; {
	case found:
	case !isLog:
		names := metaNames(table)
		return fmt.Errorf("meta/ has the tables %s, and no %q%s", strings.Join(names, ", "), s.argument, suggest.DidYouMean(s.argument, names))
	case !slices.Contains(table.traits().Metadata, s.argument):
		return needsDelta("meta/"+s.argument, table)
	default:
		plan = b.query.table.Metadata(s.argument)
	}
	b.plan, b.columns, b.mixesFiles = plan, computedColumns(len(plan.Fields())), true
	b.title = wordMeta + "/" + s.argument
	return nil
}
