package bind

import (
	"fmt"
	"slices"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/logical"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

// where applies a where/ and the or/ steps after it.
func (b *binding) where(first route.Step) error {
	scope := b.scope()
	scope.Spellings = b.spellings
	var alternatives []expr.Expr
	var predicate grammar.Predicate
	prune := true
	for s, more := first, true; more; s, more = b.partner(s, wordOr) {
		var err error
		predicate, err = scope.Predicate(s.Argument)
		if err != nil {
			return err
		}
		condition, err := b.condition(s, predicate)
		if err != nil {
			return err
		}
		alternatives = append(alternatives, condition)
		prune = prune && b.options().PushdownFilters.Prunes(s.Inner != nil)
	}
	if c := predicate.Pinned; c != nil && len(alternatives) == 1 && len(c.Path) == 0 {
		b.columns[c.Index].holds = append(slices.Clip(b.columns[c.Index].holds), first.Argument)
	}
	b.filter(expr.Or(alternatives...), prune)
	return nil
}

// filter keeps the rows that pass a condition over the scope.
func (r *Relation) filter(condition expr.Expr, prune bool) {
	r.node = &logical.Filter{Input: r.node, Predicate: scan.Predicate{Expr: r.withIDs(condition), Prune: prune}}
}

func (b *binding) spellings(c *expr.Column) []string {
	if source := b.columnOf(c).source; source != computed && b.query.Snapshot.Spellings != nil {
		return b.query.Snapshot.Spellings(source)
	}
	return nil
}

// condition returns the expression of a where/ or or/.
func (b *binding) condition(s route.Step, predicate grammar.Predicate) (expr.Expr, error) {
	switch {
	case predicate.Dynamic == nil && s.Inner == nil:
		return predicate.Expr, nil
	case predicate.Dynamic == nil:
		return nil, fmt.Errorf("%s is complete, so from/ has nothing to give it; end it at the operator, as in id.in/from/VIEW/end", s.Argument)
	case s.Inner == nil:
		return nil, incompleteError{fmt.Errorf("%s has no value; write %[1]s.VALUE, or take it from another view with %[1]s/from/VIEW/end", s.Argument)}
	}
	return b.dynamicCondition(predicate.Dynamic, b.query.inner[s.Inner])
}

func (b *binding) dynamicCondition(written *grammar.Dynamic, inner *Query) (expr.Expr, error) {
	dynamic, fields := written, slices.Clone(inner.Checked.Plan.Fields())
	if len(fields) == 1 {
		dynamic = written.On(b.readAs(written.Subject(), fields[0].Type))
		fields[0].Type = inner.Checked.readAs(&expr.Column{Field: fields[0]}, written.Subject().Type()).Type()
	}
	if err := dynamic.Check(fields); err != nil || b.run == nil {
		return expr.Bool(true), err
	}
	values, err := b.run(inner, fields[0].Type, dynamic.Many())
	if err != nil {
		return nil, scanError{err}
	}
	if reason := whyNothingPasses(written, values); reason != "" {
		b.Notes = append(b.Notes, scan.Note{Key: "dynamic filter", Value: fmt.Sprintf("no row passes %s, because the view after from/ %s", written, reason)})
	}
	return dynamic.Bind(values)
}

// whyNothingPasses returns "" unless the values of an inner view rule out every row.
func whyNothingPasses(dynamic *grammar.Dynamic, values *vector.Vector) string {
	hasNull := slices.Contains(values.Nulls, true)
	switch {
	case dynamic.Excludes() && hasNull:
		return "has a null, and no value is known to differ from a null; leave it out with where/COLUMN.notnull"
	case dynamic.Excludes():
		return ""
	case values.Len == 0:
		return "is empty"
	case hasNull && !slices.Contains(values.Nulls, false):
		return "gives only null"
	}
	return ""
}
