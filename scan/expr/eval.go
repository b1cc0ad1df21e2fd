package expr

import (
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Evaluator computes one expression, batch after batch, for one goroutine. Its
// results are lent until its next call, and for no longer than the batch.
//
// A dictionary in a result may hold a value, or a null, more than once.
type Evaluator struct {
	root   step
	chosen []int32
}

// NewEvaluator prepares to compute e.
func NewEvaluator(e Expr) *Evaluator { return &Evaluator{root: compile(e, false)} }

// Eval returns the value for each row.
func (e *Evaluator) Eval(batch *vector.Batch) (*vector.Vector, error) {
	return e.root.eval(input{batch: batch, n: batch.Rows})
}

// Select returns, in order, the rows for which a boolean expression is true.
func (e *Evaluator) Select(batch *vector.Batch) ([]int32, error) {
	e.chosen = vector.Resize(e.chosen, batch.Rows)
	return choose(e.root, input{batch: batch, n: batch.Rows}, e.chosen)
}

// An input is n rows of a batch: those listed, or all if n is all there are.
// Steps number them from 0 to n-1.
type input struct {
	batch *vector.Batch
	rows  []int32
	n     int
}

func (in input) whole() bool { return in.n == in.batch.Rows }

// narrow returns the input's rows at the given ascending positions.
func (in input) narrow(positions []int32, scratch *[]int32) input {
	if !in.whole() {
		*scratch = vector.Pick(*scratch, in.rows, positions)
		positions = *scratch
	}
	return input{batch: in.batch, rows: positions, n: len(positions)}
}

// A step computes one node of an expression into buffers of its own.
type step interface {
	eval(in input) (*vector.Vector, error)
}

// A chooser is a boolean step that finds its true rows without making a vector.
type chooser interface {
	// choose puts their positions in out, which has room for every row.
	choose(in input, out []int32) ([]int32, error)
}

func choose(s step, in input, out []int32) ([]int32, error) {
	if c, ok := s.(chooser); ok {
		return c.choose(in, out)
	}
	v, err := s.eval(in)
	if err != nil {
		return nil, err
	}
	return trueRows(v, out), nil
}

// trueRows relies on a null being stored as zero. Like the other loops that pick
// rows, it always writes and sometimes advances, so it has no branch to mispredict.
func trueRows(v *vector.Vector, out []int32) []int32 {
	if v.Dict != nil {
		return simd.Select(out, v.Codes[:v.Len], v.Dict.Ints)
	}
	n := 0
	for i, truth := range v.Ints[:v.Len] {
		out[n] = int32(i)
		n += int(truth)
	}
	return out[:n]
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

// compile makes the steps for e. If alone, e has one column, which will be given
// as the only one of its batch.
func compile(e Expr, alone bool) step {
	switch e := e.(type) {
	case *Column:
		if alone {
			return &columnStep{column: &Column{}}
		}
		return &columnStep{column: e}
	case *literal:
		return &literalStep{one: vector.Of(e.typ, e.value)}
	}
	o := e.(*operation)
	if o.sole != nil && !alone && o.typ.Storage() != vector.Nested {
		return &entryStep{column: columnStep{column: o.sole}, inner: compile(o, true), typ: o.typ}
	}
	args := make([]step, len(o.args))
	for i, arg := range o.args {
		args[i] = compile(arg, alone)
	}
	return o.operator.compile(o, args)
}

type columnStep struct {
	column *Column
	out    vector.Vector
}

func (s *columnStep) eval(in input) (*vector.Vector, error) { return s.read(in), nil }

func (s *columnStep) read(in input) *vector.Vector {
	v := in.batch.Columns[s.column.Index]
	for _, i := range s.column.Path {
		v = v.Children[i]
	}
	if in.whole() {
		return v
	}
	return s.out.Gather(v, in.rows)
}

type literalStep struct {
	one, out *vector.Vector
}

func (s *literalStep) eval(in input) (*vector.Vector, error) {
	switch {
	case s.out == nil || s.out.Dict == nil:
		s.out = vector.Repeat(s.one, in.n)
	case in.n > cap(s.out.Codes):
		s.out.Len, s.out.Codes = in.n, make([]int32, in.n, max(in.n, 2*cap(s.out.Codes)))
	default:
		s.out.Len, s.out.Codes = in.n, s.out.Codes[:in.n]
	}
	return s.out, nil
}

// An operand is a step whose result is wanted without a dictionary.
type operand struct {
	step    step
	scratch vector.Vector
}

func (o *operand) flat(in input) (*vector.Vector, error) {
	v, err := o.step.eval(in)
	if err != nil {
		return nil, err
	}
	// A constant is spread out only when the number of rows changes.
	if _, constant := o.step.(*literalStep); constant && v.Dict != nil && o.scratch.Len == v.Len && v.Len > 0 {
		return &o.scratch, nil
	}
	return v.Flat(&o.scratch), nil
}

// An entryStep computes a subtree over one column once for each entry of the
// column's dictionary, when it has one and that pays.
type entryStep struct {
	column columnStep
	inner  step
	typ    *vector.Type

	dict    *vector.Vector
	seen    int            // rows that have come with dict
	tried   bool           // to compute results
	results *vector.Vector // for the entries of dict, or nil

	alone        soleBatch
	out, scratch vector.Vector
}

// A soleBatch presents one vector as a batch, without allocating.
type soleBatch struct {
	batch   vector.Batch
	columns [1]*vector.Vector
}

func (b *soleBatch) of(v *vector.Vector) input {
	b.columns[0] = v
	b.batch = vector.Batch{Rows: v.Len, Columns: b.columns[:]}
	return input{batch: &b.batch, n: v.Len}
}

// lookUp returns the result for the rows of v if their dictionary gives it.
//
// A dictionary is computed only once half as many rows have come as it has
// entries, so a huge one costs little when few of its rows are read. If an entry
// fails, it may be one that no row uses, and the rows are computed one by one.
func (s *entryStep) lookUp(v *vector.Vector) *vector.Vector {
	if v.Dict == nil {
		return nil
	}
	if v.Dict != s.dict {
		s.dict, s.seen, s.tried, s.results = v.Dict, 0, false, nil
	}
	s.seen += v.Len
	if !s.tried && 2*s.seen >= s.dict.Len {
		s.tried, s.results = true, s.computeEntries()
	}
	if s.results == nil {
		return nil
	}
	s.out = vector.Vector{Type: s.typ, Len: v.Len, Dict: s.results, Codes: v.Codes}
	return &s.out
}

func (s *entryStep) computeEntries() *vector.Vector {
	results := vector.NewBuilder(s.typ)
	for from := 0; from < s.dict.Len; from += vector.BatchRows {
		v, err := s.inner.eval(s.alone.of(s.dict.Slice(from, min(from+vector.BatchRows, s.dict.Len))))
		if err != nil {
			return nil
		}
		results.Append(v)
	}
	return results.Vector()
}

func (s *entryStep) eval(in input) (*vector.Vector, error) {
	v := s.column.read(in)
	if result := s.lookUp(v); result != nil {
		return result, nil
	}
	return s.inner.eval(s.alone.of(v.Flat(&s.scratch)))
}

func (s *entryStep) choose(in input, out []int32) ([]int32, error) {
	v := s.column.read(in)
	if result := s.lookUp(v); result != nil {
		return trueRows(result, out), nil
	}
	return choose(s.inner, s.alone.of(v.Flat(&s.scratch)), out)
}
