package expr

import (
	"math"

	"prunefs/scan/vector"
)

// Prune says which rows of a set can pass a predicate, given what is proven about
// each of its columns. It is the one judge of partitions, table statistics, row
// groups, pages, dictionaries and bloom filters.
//
// None promises that no row would pass, and All that every row would. Each rule
// here and in the criteria argues from Bounds alone, and where the bounds say
// nothing the result is Maybe.
func Prune(e Expr, boundsOf func(*Column) Bounds) PruneResult {
	j := judge{boundsOf: boundsOf}
	result := j.resultOf(e)
	if result == Maybe && j.couldProbe {
		j.probing = true
		result = j.resultOf(e)
	}
	return result
}

type judge struct {
	boundsOf func(*Column) Bounds
	// Lacks may read from storage, so it is left for a second pass.
	couldProbe, probing bool
}

func (j *judge) resultOf(e Expr) PruneResult {
	column, varies := dependence(e)
	if !varies {
		value, constant := Constant(e)
		return verdictOf(constant && value.Int == 0, constant && value.Int != 0)
	}
	if column == nil {
		return j.verdictOfMany(e.(*operation))
	}
	b := j.bounds(column)
	result := judgeAlone(e, b)
	if o, ok := e.(*operation); ok && result == Maybe && !j.probing {
		return o.judgeValues(&b)
	}
	return result
}

// verdictOfMany judges an operation on several columns.
func (j *judge) verdictOfMany(o *operation) PruneResult {
	if op, ok := o.operator.(junction); ok {
		return op.combine(o.args, j.resultOf)
	}
	return Maybe
}

// bounds returns those of a column, less what cannot be true.
func (j *judge) bounds(column *Column) Bounds {
	b, t := j.boundsOf(column), column.Type()
	if b.Lacks != nil && !j.probing {
		b.Lacks, j.couldProbe = nil, true
	}
	b.HasMin = b.HasMin && !b.Min.Null && !math.IsNaN(b.Min.Float)
	b.HasMax = b.HasMax && !b.Max.Null && !math.IsNaN(b.Max.Float)
	if t.Kind == vector.Interval || t.Storage() == vector.Nested ||
		b.HasMin && b.HasMax && vector.Compare(t, b.Min, b.Max) > 0 {
		b.HasMin, b.HasMax = false, false
	}
	return b
}

func (j junction) combine(terms []Expr, resultOf func(Expr) PruneResult) PruneResult {
	settling := None.negatedIf(j == disjunction)
	result := settling.negatedIf(true)
	for _, term := range terms {
		switch resultOf(term) {
		case settling:
			return settling
		case Maybe:
			result = Maybe
		}
	}
	return result
}

// judgeAlone judges a predicate on one column from its range and its nulls.
func judgeAlone(e Expr, b Bounds) PruneResult {
	if value, constant := Constant(e); constant {
		return verdictOf(value.Int == 0, value.Int != 0)
	}
	c := isTrue
	if o, ok := e.(*operation); ok {
		switch op := o.operator.(type) {
		case junction:
			return op.combine(o.args, func(term Expr) PruneResult { return judgeAlone(term, b) })
		case nullTest:
			b = derive(o.args[0], b)
			return verdictOf(b.NoNulls, b.AllNulls).negatedIf(!bool(op))
		case test:
			c, e = op.criterion, o.args[0]
		}
	}
	if b = derive(e, b); b.AllNulls {
		return None
	}
	result := judgeCriterion(c, e.Type(), &b)
	if result == All && !b.NoNulls {
		return Maybe
	}
	return result
}

var isTrue criterion = comparison{op: Eq, value: vector.Value{Int: 1}}

// judgeCriterion names the concrete types, which keeps b off the heap.
func judgeCriterion(c criterion, t *vector.Type, b *Bounds) PruneResult {
	switch c := c.(type) {
	case comparison:
		return c.judge(t, b)
	case set:
		return c.judge(t, b)
	case pattern:
		return c.judge(t, b)
	}
	return Maybe
}

// derive returns the bounds of an expression from those of its one column. It sees
// through monotonic functions, whose results lie between those for the two ends.
func derive(e Expr, b Bounds) Bounds {
	if _, isColumn := e.(*Column); isColumn {
		return b
	}
	o, ok := e.(*operation)
	if !ok || !o.monotonic() {
		return Bounds{}
	}
	derived := Bounds{NoNulls: b.NoNulls, AllNulls: b.AllNulls}
	derived.NoNaN = b.NoNaN || o.sole.Type().Kind != vector.Float
	if !b.HasMin || !b.HasMax {
		return derived
	}
	evaluator := o.borrow()
	defer o.idle.Put(evaluator)
	ends, err := evaluator.root.eval(evaluator.inputOf(o.sole.Type(), b.Min, b.Max))
	if err != nil {
		return derived
	}
	derived.Min, derived.Max, derived.HasMin, derived.HasMax = ends.Value(0), ends.Value(1), true, true
	if vector.Compare(o.typ, derived.Min, derived.Max) > 0 {
		derived.Min, derived.Max = derived.Max, derived.Min
	}
	return derived
}

// monotonic reports whether o is a chain of monotonic functions of a column, each
// with constants for its other arguments.
func (o *operation) monotonic() bool {
	if f, ok := o.operator.(*function); !ok || !f.monotonic {
		return false
	}
	varying := 0
	for _, arg := range o.args {
		switch arg := arg.(type) {
		case *Column:
			varying++
		case *operation:
			if varying++; !arg.monotonic() {
				return false
			}
		case *literal:
			if arg.value.Null {
				return false
			}
		}
	}
	return varying == 1
}

// judgeValues runs the predicate on every value that the column can hold, if those
// are known. A failure proves nothing, since no row need hold the value at fault.
func (o *operation) judgeValues(b *Bounds) PruneResult {
	t := o.sole.Type()
	single := b.HasMin && b.HasMax && t.Kind != vector.Float && vector.Compare(t, b.Min, b.Max) == 0
	if t.Storage() == vector.Nested || b.Values == nil && !single && !b.AllNulls {
		return Maybe
	}
	evaluator := o.borrow()
	defer o.idle.Put(evaluator)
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
	chosen, err := choose(evaluator.root, in, evaluator.chosen)
	passing, candidates := len(chosen), in.n
	if b.NoNulls && len(nulls) > 0 {
		for _, isNull := range nulls {
			candidates -= bit(isNull)
		}
		for _, row := range chosen {
			passing -= bit(nulls[row])
		}
	}
	return verdictOf(err == nil && passing == 0, err == nil && passing == candidates)
}

// A soleEvaluator computes an operation on given values of its one column.
type soleEvaluator struct {
	Evaluator
	alone  soleBatch
	values vector.Vector
}

func (o *operation) borrow() *soleEvaluator {
	if evaluator, ok := o.idle.Get().(*soleEvaluator); ok {
		return evaluator
	}
	return &soleEvaluator{Evaluator: Evaluator{root: compile(o, true)}}
}

func (e *soleEvaluator) inputOf(t *vector.Type, values ...vector.Value) input {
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

func verdictOf(none, all bool) PruneResult {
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
		return verdictOf(v == All, v == None)
	}
	return v
}
