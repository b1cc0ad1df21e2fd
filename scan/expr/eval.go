package expr

import (
	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Evaluator computes one expression, batch after batch, for one goroutine. Its results
// are valid until its next call, and for no longer than the batch.
//
// A dictionary in a result may hold a value, or a null, more than once.
type Evaluator struct {
	shared sharedColumns
	root   step
	chosen []int32
}

// NewEvaluator prepares to compute e.
func NewEvaluator(e Expr) *Evaluator {
	shared, rest := share([]Expr{e})
	return &Evaluator{shared: shared, root: compile(rest[0], false)}
}

// Eval returns the value for each row.
func (e *Evaluator) Eval(batch *vector.Batch) (*vector.Vector, error) {
	in, err := e.shared.extend(batch)
	if err != nil {
		return nil, err
	}
	return e.root.eval(in)
}

// Select returns, in order, the rows for which a boolean expression is true.
func (e *Evaluator) Select(batch *vector.Batch) ([]int32, error) {
	in, err := e.shared.extend(batch)
	if err != nil {
		return nil, err
	}
	e.chosen = vector.Resize(e.chosen, batch.Rows)
	return selectRows(e.root, in, e.chosen)
}

// ListEvaluator is an Evaluator of several expressions over one input. What they have in
// common is computed once, so two results may be the same vector.
type ListEvaluator struct {
	shared  sharedColumns
	roots   []step
	results []*vector.Vector
}

// NewListEvaluator prepares to compute all of exprs.
func NewListEvaluator(exprs []Expr) *ListEvaluator {
	shared, rest := share(exprs)
	e := &ListEvaluator{shared: shared, results: make([]*vector.Vector, len(exprs))}
	for _, root := range rest {
		e.roots = append(e.roots, compile(root, false))
	}
	return e
}

// Eval returns a vector for each expression. The next call reuses the slice too.
func (e *ListEvaluator) Eval(batch *vector.Batch) ([]*vector.Vector, error) {
	in, err := e.shared.extend(batch)
	for i := 0; err == nil && i < len(e.roots); i++ {
		e.results[i], err = e.roots[i].eval(in)
	}
	if err != nil {
		return nil, err
	}
	return e.results, nil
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

// A selector is a boolean step that finds its true rows without making a vector.
type selector interface {
	// selectRows puts their positions in out, which has room for every row.
	selectRows(in input, out []int32) ([]int32, error)
}

func selectRows(s step, in input, out []int32) ([]int32, error) {
	if c, ok := s.(selector); ok {
		return c.selectRows(in, out)
	}
	v, err := s.eval(in)
	if err != nil {
		return nil, err
	}
	return trueRows(v, out), nil
}

// trueRows relies on a null being stored as zero.
func trueRows(v *vector.Vector, out []int32) []int32 {
	if v.Dict != nil {
		return simd.Select(out, v.Codes[:v.Len], v.Dict.Ints)
	}
	return simd.Compare(out, v.Ints[:v.Len], 0, simd.Greater)
}

// compile makes the steps for e. If alone is set, e reads just one column, and will be run
// on batches that have only that column.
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
	if o.onlyColumn != nil && !alone && o.typ.Storage() != vector.Nested {
		return &dictionaryStep{column: columnStep{column: o.onlyColumn}, inner: compile(o, true), typ: o.typ}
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

// A dictionaryStep computes a subtree over one column once for each entry of the
// column's dictionary, when it has one and that pays.
type dictionaryStep struct {
	column columnStep
	inner  step
	typ    *vector.Type

	dict    *vector.Vector
	seen    int            // rows that have come with dict
	tried   bool           // to compute results
	results *vector.Vector // for the entries of dict, or nil

	alone        singleColumnBatch
	out, scratch vector.Vector
}

// A singleColumnBatch presents one vector as a batch, without allocating.
type singleColumnBatch struct {
	batch   vector.Batch
	columns [1]*vector.Vector
}

func (b *singleColumnBatch) of(v *vector.Vector) input {
	b.columns[0] = v
	b.batch = vector.Batch{Rows: v.Len, Columns: b.columns[:]}
	return input{batch: &b.batch, n: v.Len}
}

// lookUp returns the result for the rows of v if their dictionary gives it.
//
// A dictionary is computed only once enough rows have come. If an entry
// fails, it may be one that no row uses, and the rows are computed one by one.
func (s *dictionaryStep) lookUp(v *vector.Vector) *vector.Vector {
	if v.Dict == nil {
		return nil
	}
	if v.Dict != s.dict {
		s.dict, s.seen, s.tried, s.results = v.Dict, 0, false, nil
	}
	s.seen += v.Len
	if !s.tried && s.seen >= rowsToComputeAfter(s.dict) {
		s.tried, s.results = true, s.computeEntries()
	}
	if s.results == nil {
		return nil
	}
	s.out = vector.Vector{Type: s.typ, Len: v.Len, Dict: s.results, Codes: v.Codes}
	return &s.out
}

// rowsToComputeAfter keeps a huge dictionary cheap when few of its rows are read. Numbers are
// quick to compute, so theirs must first show that its entries are used more than once.
func rowsToComputeAfter(dict *vector.Vector) int {
	if dict.Type.Storage() != vector.Strings {
		return dict.Len + dict.Len/4
	}
	return (dict.Len + 1) / 2
}

func (s *dictionaryStep) computeEntries() *vector.Vector {
	results := vector.NewBuilder(s.typ)
	results.Grow(s.dict.Len)
	for from := 0; from < s.dict.Len; from += vector.BatchRows {
		v, err := s.inner.eval(s.alone.of(s.dict.Slice(from, min(from+vector.BatchRows, s.dict.Len))))
		if err != nil {
			return nil
		}
		results.Append(v)
	}
	return results.Vector()
}

func (s *dictionaryStep) eval(in input) (*vector.Vector, error) {
	v := s.column.read(in)
	if result := s.lookUp(v); result != nil {
		return result, nil
	}
	return s.inner.eval(s.alone.of(v.Flat(&s.scratch)))
}

func (s *dictionaryStep) selectRows(in input, out []int32) ([]int32, error) {
	v := s.column.read(in)
	if result := s.lookUp(v); result != nil {
		return trueRows(result, out), nil
	}
	return selectRows(s.inner, s.alone.of(v.Flat(&s.scratch)), out)
}
