package bind

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"prunefs/scan"
	"prunefs/scan/aggregate"
	"prunefs/scan/encode"
	"prunefs/scan/expr"
	"prunefs/scan/filescan"
	"prunefs/scan/join"
	"prunefs/scan/logical"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

// binding applies the steps of a query to a relation, one after another.
type binding struct {
	*Relation
	query *Query
	rest  []route.Step // those after the one that is being applied

	// identity is that of the outermost query, of which this may be a join's right side.
	identity string
	// run gives the rows of the inner view of a dynamic filter. If it is nil, those are
	// only checked.
	run innerRunner
	// csvItems are the options of all csv/ steps so far.
	csvItems []string
}

// errIncomplete marks a step that the segments after it could still complete.
var errIncomplete = errors.New("incomplete step")

type incompleteError struct{ error }

func (incompleteError) Unwrap() error { return errIncomplete }

// scanError is a failure to run an inner view. Any other error of a step is its argument's.
type scanError struct{ error }

// bind builds the query's plan.
func (q *Query) bind(run innerRunner) (*Relation, error) {
	b := &binding{Relation: &Relation{}, query: q, identity: q.Identity, run: run}
	err := b.applyAll()
	if err == nil {
		err = b.build(q.binder.rewrites)
	}
	if failed, ok := errors.AsType[scanError](err); ok {
		return nil, failed.error
	}
	if err != nil {
		return nil, route.BadArgument(err)
	}
	return b.Relation, nil
}

func (b *binding) applyAll() error {
	b.readTable()
	for b.rest = b.query.View.Steps; len(b.rest) > 0; {
		s := b.rest[0]
		b.rest = b.rest[1:]
		if bind := b.query.binder.byWord[s.Word].bind; bind != nil {
			if err := bind(b, s); err != nil {
				return err
			}
		}
	}
	return nil
}

func (b *binding) readTable() {
	node, snapshot := b.query.View.Node, b.query.Snapshot
	source := snapshot.Rows
	b.title, b.MixesFiles = node.Title(), source != nil
	if source == nil {
		read := *snapshot
		read.IgnoreStatistics = !usesStatistics(node.Options)
		source = filescan.Read(&read)
	}
	b.scan(source, len(snapshot.Fields))
	for i := range snapshot.Fields {
		b.columns[i].source = i
		if snapshot.Locate != nil {
			b.columns[i].locate = func(value string) string { return snapshot.Locate(i, value) }
		}
	}
	for _, i := range snapshot.Partitions {
		b.columns[i].holds = foldersOf(snapshot.Fields[i].Name, node)
	}
}

func (b *binding) options() route.Options { return b.query.View.Node.Options }

// partner takes the next step if it has one of some words, and so acts as one with s.
func (b *binding) partner(s route.Step, words ...string) (next route.Step, ok bool) {
	if s.Sealed || len(b.rest) == 0 || !slices.Contains(words, b.rest[0].Word) {
		return route.Step{}, false
	}
	next, b.rest = b.rest[0], b.rest[1:]
	return next, true
}

// changedColumns keeps a later message from saying that the table itself lacks a column.
func (b *binding) changedColumns() { b.title = "this view of " + b.query.View.Node.Title() }

func (b *binding) selectColumns(s route.Step) error { return b.projectOr(b.scope().Select(s.Argument)) }
func (b *binding) drop(s route.Step) error          { return b.projectOr(b.scope().Drop(s.Argument)) }
func (b *binding) with(s route.Step) error          { return b.projectOr(b.scope().With(s.Argument)) }

func (b *binding) projectOr(outputs grammar.Outputs, err error) error {
	if err == nil {
		b.project(outputs)
		b.changedColumns()
	}
	return err
}

func (b *binding) sort(s route.Step) error {
	keys, err := b.scope().Order(s.Argument)
	for i := range keys {
		keys[i].Expr = b.withIDs(keys[i].Expr)
	}
	b.node = &logical.Sort{Input: b.node, Keys: keys, Range: logical.All(), UseStatistics: usesStatistics(b.options())}
	b.MixesFiles = true
	return err
}

func usesStatistics(options route.Options) bool { return options.PushdownFilters != route.PushdownNone }

// rowRange reads a limit/ or an offset/, and the other if that follows.
func (b *binding) rowRange(s route.Step) (rows logical.Range, err error) {
	rows = logical.All()
	bounds := map[string]*int64{wordLimit: &rows.Limit, wordOffset: &rows.Offset}
	other := map[string]string{wordLimit: wordOffset, wordOffset: wordLimit}[s.Word]
	*bounds[s.Word], err = wholeNumber(s.Word, s.Argument)
	if next, paired := b.partner(s, other); paired && err == nil {
		*bounds[other], err = wholeNumber(other, next.Argument)
	}
	return rows, err
}

func (b *binding) limit(s route.Step) error {
	rows, err := b.rowRange(s)
	b.node, b.MixesFiles = &logical.Limit{Input: b.node, Range: rows}, true
	return err
}

func (b *binding) limitPerKey(s route.Step) error {
	keys, err := b.scope().Select(s.Argument)
	if err != nil {
		return err
	}
	rows := logical.All()
	if next, paired := b.partner(s, wordLimit, wordOffset); paired {
		rows, err = b.rowRange(next)
	}
	if err == nil && rows.Limit == scan.Unknown {
		err = incompleteError{fmt.Errorf("per/ must be followed by limit/, as in per/%s/limit/3", s.Argument)}
	}
	b.node, b.MixesFiles = &logical.LimitPerKey{Input: b.node, Keys: b.allWithIDs(keys.Exprs), Range: rows}, true
	return err
}

// group applies group/, agg/, or the two.
func (b *binding) group(s route.Step) (err error) {
	var keys grammar.Outputs
	var aggregation grammar.Aggregation
	hasCalls := s.Word == wordAgg
	if !hasCalls {
		keys, err = b.scope().Select(s.Argument)
		s, hasCalls = b.partner(s, wordAgg)
	}
	if err == nil && hasCalls {
		aggregation, err = b.scope().Aggregate(keys, s.Argument)
	}
	if err == nil {
		err = b.aggregate(keys, aggregation.Calls, b.options())
	}
	if err != nil {
		return err
	}
	b.changedColumns()
	if aggregation.Outputs != nil {
		b.project(*aggregation.Outputs)
	}
	return nil
}

// aggregate groups the rows. The keys and the calls are over the scope.
func (r *Relation) aggregate(keys grammar.Outputs, calls []aggregate.Call, options route.Options) error {
	node := &logical.Aggregate{
		Input: r.node, Keys: r.allWithIDs(keys.Exprs),
		Options: aggregate.Options{UsePartitions: !options.IgnorePartitionInfo, UseStatistics: usesStatistics(options)},
	}
	columns := r.newColumns(keys)
	for _, call := range calls {
		field, err := call.Field()
		if err != nil {
			return err
		}
		node.Calls, columns = append(node.Calls, call.Map(r.withIDs)), append(columns, r.newColumn(field))
	}
	node.Outputs = references(columns)
	r.node, r.columns, r.visible, r.MixesFiles = node, columns, len(columns), true
	return nil
}

// unnest puts the element in its column's place. That of a struct's field is a new column.
func (b *binding) unnest(s route.Step) error {
	c, err := b.scope().Column(s.Argument)
	if err != nil {
		return err
	}
	elementType := join.ElementType(c.Type())
	if elementType == nil {
		return fmt.Errorf("unnest/ takes a list or a map, but %s has the type %s", c, c.Type())
	}
	element := b.newColumn(vector.Field{Name: c.Field.Name, Type: elementType, Nullable: true})
	b.node = &logical.Unnest{Input: b.node, Collection: b.withIDs(c), Element: element.Column}
	if len(c.Path) == 0 {
		b.columns[c.Index] = element
	} else {
		b.columns, b.visible = slices.Insert(b.columns, b.visible, element), b.visible+1
	}
	b.changedColumns()
	return nil
}

func (b *binding) sample(s route.Step) (err error) {
	amount, seed, seeded := strings.Cut(grammar.Unescape(s.Argument), ",")
	size := scan.SampleSize{Rows: scan.Unknown}
	if strings.Contains(amount, ".") {
		size.Fraction, err = strconv.ParseFloat(strings.TrimSpace(amount), 64)
	} else {
		size.Rows, err = wholeNumber(s.Word, amount)
	}
	if err == nil && seeded {
		size.Seed, err = strconv.ParseUint(strings.TrimSpace(seed), 10, 64)
	}
	if err != nil || size.Fraction < 0 || size.Fraction > 1 {
		return fmt.Errorf("sample/ takes a number of rows or a fraction up to 1.0, and perhaps a seed, as in sample/1000 or sample/0.01,7; not %q", s.Argument)
	}
	b.node, b.MixesFiles = &logical.Sample{Input: b.node, Size: size}, true
	return nil
}

func (b *binding) setZone(s route.Step) (err error) {
	b.Zone, err = grammar.ZoneNamed(s.Argument)
	return err
}

func (b *binding) csvOptions(s route.Step) (err error) {
	for item := range strings.SplitSeq(s.Argument, ",") {
		b.csvItems = append(b.csvItems, grammar.Unescape(item))
	}
	b.CSV, err = encode.ParseCSVOptions(b.csvItems)
	return err
}

func (b *binding) rowGroup(s route.Step) (err error) {
	b.rowGroupRows, err = wholeNumber(s.Word, s.Argument)
	if err == nil && b.rowGroupRows == 0 {
		err = errors.New("rowgroup/ takes the rows in each row group, which must be at least 1")
	}
	return err
}

func (b *binding) chooseBy(s route.Step) (err error) {
	b.by, err = b.scope().Column(s.Argument)
	if err == nil && b.by.Type().Storage() == vector.Nested {
		err = fmt.Errorf("by/ takes a column of single values, and %s is a %s", b.by, b.by.Type())
	}
	return err
}

// readAs returns an expression over the scope. If that is a column of a text table, its
// values are read as those of another type that it is compared with.
func (r *Relation) readAs(e expr.Expr, other *vector.Type) expr.Expr {
	locate := r.columnOf(e).locate
	if locate == nil || other.IsText() || other.Kind == vector.Null || other.Storage() == vector.Nested {
		return e
	}
	return expr.ReadAs(e, other, locate)
}
