package expr

import (
	"math"
	"slices"

	"prunefs/scan/vector"
)

// Prune says which rows of a set can pass a predicate, given what is proven about
// each of its columns. Partitions, table statistics, row groups, pages,
// dictionaries and bloom filters are all skipped by this one function.
//
// None promises that no row would pass, and All that every row would. Each rule
// here and in the criteria argues from Bounds alone, and where the bounds say
// nothing the result is Maybe.
func Prune(e Expr, boundsOf func(*Column) Bounds) PruneResult {
	p := pruner{boundsOf: boundsOf}
	result := p.resultOf(e)
	if result == Maybe && p.couldProbe {
		p.probing = true
		result = p.resultOf(e)
	}
	return result
}

// A pruner walks a predicate for one call of Prune.
type pruner struct {
	boundsOf func(*Column) Bounds
	// Lacks may read from storage, so it is left for a second pass.
	couldProbe, probing bool
}

func (p *pruner) resultOf(e Expr) PruneResult {
	column, varies := dependence(e)
	if !varies {
		value, constant := Constant(e)
		return proven(constant && value.Int == 0, constant && value.Int != 0)
	}
	if column == nil {
		return p.pruneColumns(e.(*operation))
	}
	b := p.bounds(column)
	result := pruneColumn(e, b)
	if o, ok := e.(*operation); ok && result == Maybe && !p.probing {
		return o.pruneByValues(&b)
	}
	return result
}

// pruneColumns is for an operation on several columns.
func (p *pruner) pruneColumns(o *operation) PruneResult {
	if op, ok := o.operator.(junction); ok {
		return op.combine(o.args, p.resultOf)
	}
	return Maybe
}

// bounds returns those of a column, without a minimum or maximum that cannot be trusted:
// a null, a NaN, one of a type whose stored order is not SQL's, or a pair out of order.
func (p *pruner) bounds(column *Column) Bounds {
	b, t := p.boundsOf(column), column.Type()
	if b.Lacks != nil && !p.probing {
		b.Lacks, p.couldProbe = nil, true
	}
	b.HasMin = b.HasMin && !b.Min.Null && !math.IsNaN(b.Min.Float)
	b.HasMax = b.HasMax && !b.Max.Null && !math.IsNaN(b.Max.Float)
	if t.Kind == vector.Interval || b.HasMin && b.HasMax && vector.Compare(t, b.Min, b.Max) > 0 {
		b.HasMin, b.HasMax = false, false
	}
	return b
}

// combine gives the result for an AND or an OR from those for its terms.
func (j junction) combine(terms []Expr, resultOf func(Expr) PruneResult) PruneResult {
	decisive := None.negatedIf(j == disjunction)
	result := decisive.negatedIf(true)
	for _, term := range terms {
		switch resultOf(term) {
		case decisive:
			return decisive
		case Maybe:
			result = Maybe
		}
	}
	return result
}

// pruneColumn decides a predicate on one column from its range and its nulls.
func pruneColumn(e Expr, b Bounds) PruneResult {
	if value, constant := Constant(e); constant {
		return proven(value.Int == 0, value.Int != 0)
	}
	c := isTrue
	if o, ok := e.(*operation); ok {
		switch op := o.operator.(type) {
		case junction:
			return op.combine(o.args, func(term Expr) PruneResult { return pruneColumn(term, b) })
		case nullTest:
			b = derive(o.args[0], b)
			return proven(b.NoNulls, b.AllNulls).negatedIf(!bool(op))
		case test:
			c, e = op.criterion, o.args[0]
		}
	}
	b = derive(e, b)
	if b.AllNulls {
		return None
	}
	result := pruneCriterion(c, e.Type(), &b)
	if result == All && !b.NoNulls {
		return Maybe
	}
	return result
}

var isTrue criterion = comparison{op: Eq, value: vector.Value{Int: 1}}

// pruneCriterion names the concrete types, which keeps b off the heap.
func pruneCriterion(c criterion, t *vector.Type, b *Bounds) PruneResult {
	switch c := c.(type) {
	case comparison:
		return c.prune(t, b)
	case set:
		return c.prune(t, b)
	case pattern:
		return c.prune(t, b)
	}
	return Maybe
}

// derive returns the bounds of an expression from those of its one column. It sees
// through monotonic functions, whose results lie between those for the two ends.
func derive(e Expr, b Bounds) Bounds {
	if _, isColumn := e.(*Column); isColumn {
		return b
	}
	f, arg := monotonicCall(e)
	if f == nil {
		return Bounds{}
	}
	b = derive(arg, b)
	derived := Bounds{NoNulls: b.NoNulls, AllNulls: b.AllNulls}
	derived.NoNaN = b.NoNaN || arg.Type().Kind != vector.Float
	if !b.HasMin || !b.HasMax {
		return derived
	}
	o := e.(*operation)
	evaluator := o.borrowForArgument(arg)
	defer o.argumentEvaluators.Put(evaluator)
	ends, err := evaluator.root.eval(evaluator.inputOf(arg.Type(), b.Min, b.Max))
	if err != nil {
		return derived
	}
	derived.Min, derived.Max, derived.HasMin, derived.HasMax = ends.Value(0), ends.Value(1), true, true
	if vector.Compare(o.typ, derived.Min, derived.Max) > 0 {
		derived.Min, derived.Max = derived.Max, derived.Min
	}
	if f.margin != nil && b.Min.Int < b.Max.Int {
		margin := max(f.margin(b.Min.Int), f.margin(b.Max.Int))
		derived.Min.Int, derived.Max.Int = addSaturating(derived.Min.Int, -margin), addSaturating(derived.Max.Int, margin)
	}
	return derived
}

// monotonicCall returns the function of e and the argument that varies, if the function
// is monotonic and its other arguments are constants. Otherwise it returns nil.
func monotonicCall(e Expr) (f *function, varying Expr) {
	o, ok := e.(*operation)
	if !ok {
		return nil, nil
	}
	f, ok = o.operator.(*function)
	if !ok || !f.monotonic {
		return nil, nil
	}
	for _, arg := range o.args {
		switch value, constant := Constant(arg); {
		case value.Null:
			return nil, nil
		case constant:
		case varying != nil:
			return nil, nil
		default:
			varying = arg
		}
	}
	return f, varying
}

// pruneByValues runs the predicate on every value that the column can hold, if those
// are known. A failure proves nothing, since no row need hold the value at fault.
func (o *operation) pruneByValues(b *Bounds) PruneResult {
	t := o.onlyColumn.Type()
	single := b.HasMin && b.HasMax && t.Kind != vector.Float && vector.Compare(t, b.Min, b.Max) == 0
	if t.Storage() == vector.Nested || b.Values == nil && !single && !b.AllNulls {
		return Maybe
	}
	evaluator := o.borrowForColumn()
	defer o.columnEvaluators.Put(evaluator)
	var in input
	switch {
	case b.AllNulls:
		in = evaluator.inputOf(t, vector.Value{Null: true})
	case b.Values != nil:
		in = evaluator.alone.of(b.Values)
	default:
		in = evaluator.inputOf(t, b.Min, vector.Value{Null: true})
	}
	nulls := in.batch.Columns[0].Nulls
	evaluator.chosen = vector.Resize(evaluator.chosen, in.n)
	chosen, err := selectRows(evaluator.root, in, evaluator.chosen)
	if err != nil {
		return Maybe
	}
	matches, candidates := len(chosen), in.n
	if b.NoNulls && len(nulls) > 0 {
		for _, isNull := range nulls {
			candidates -= vector.Bit(isNull)
		}
		for _, row := range chosen {
			matches -= vector.Bit(nulls[row])
		}
	}
	return proven(matches == 0, matches == candidates)
}

// A valueEvaluator computes an operation on a few values that are given as one column.
// Prune runs for every page of every file, so each operation keeps them in pools.
type valueEvaluator struct {
	root   step
	chosen []int32
	alone  singleColumnBatch
	values vector.Vector
}

// borrowForColumn returns an evaluator that takes values of o's only column.
func (o *operation) borrowForColumn() *valueEvaluator {
	if evaluator, ok := o.columnEvaluators.Get().(*valueEvaluator); ok {
		return evaluator
	}
	return &valueEvaluator{root: compile(o, true)}
}

// borrowForArgument returns an evaluator that takes values of o's only varying argument.
func (o *operation) borrowForArgument(varying Expr) *valueEvaluator {
	if evaluator, ok := o.argumentEvaluators.Get().(*valueEvaluator); ok {
		return evaluator
	}
	args := slices.Clone(o.args)
	args[slices.Index(args, varying)] = &Column{Field: vector.Field{Type: varying.Type()}}
	return &valueEvaluator{root: compile(newOperation(o.operator, o.typ, args...), true)}
}

func (e *valueEvaluator) inputOf(t *vector.Type, values ...vector.Value) input {
	e.values.Reset(t, len(values))
	for i, value := range values {
		setValue(&e.values, i, value)
	}
	return e.alone.of(&e.values)
}

// lacks reports whether a bloom filter proves that no row equals a value. A filter
// holds bits, and SQL's zero and NaN each have several.
func (b *Bounds) lacks(t *vector.Type, value vector.Value) bool {
	switch {
	case b.Lacks == nil || math.IsNaN(value.Float):
		return false
	case t.Kind == vector.Float && value.Float == 0:
		return b.Lacks(value) && b.Lacks(vector.Value{Float: -value.Float})
	}
	return b.Lacks(value)
}

// proven returns the result that is proven, if either is.
func proven(none, all bool) PruneResult {
	switch {
	case none:
		return None
	case all:
		return All
	}
	return Maybe
}

// negatedIf swaps None and All, which is right only where nulls play no part.
func (v PruneResult) negatedIf(negated bool) PruneResult {
	if negated {
		return proven(v == All, v == None)
	}
	return v
}
