package expr

import (
	"hash/maphash"
	"slices"

	"prunefs/scan/vector"
)

// sharedColumns are the subexpressions that occur more than once in some expressions. They
// are computed first and added to the batch, where the expressions read them as columns.
type sharedColumns struct {
	first int    // the index of the first added column
	steps []step // each may read the columns added before it
	batch vector.Batch
}

// extend returns the whole of a batch as an input, with the shared columns added.
func (s *sharedColumns) extend(batch *vector.Batch) (input, error) {
	if len(s.steps) == 0 {
		return input{batch: batch, n: batch.Rows}, nil
	}
	s.batch.Rows, s.batch.Columns = batch.Rows, append(s.batch.Columns[:0], batch.Columns[:s.first]...)
	in := input{batch: &s.batch, n: batch.Rows}
	for _, step := range s.steps {
		v, err := step.eval(in)
		if err != nil {
			return input{}, err
		}
		s.batch.Columns = append(s.batch.Columns, v)
	}
	return in, nil
}

// share finds the common subexpressions, and returns the expressions in terms of them.
//
// One is shared only if some use computes it for every row anyway. So nothing is computed,
// and nothing fails, that a CASE or an AND would have guarded.
func share(exprs []Expr) (sharedColumns, []Expr) {
	g := subexpressions{seed: maphash.MakeSeed(), byPointer: map[Expr]*subexpression{}, byHash: map[uint64][]*subexpression{}}
	roots := make([]*subexpression, len(exprs))
	for i, e := range exprs {
		roots[i] = g.intern(e)
		roots[i].uses++
		roots[i].markEveryRow()
	}
	rest := make([]Expr, len(exprs))
	for i, root := range roots {
		rest[i] = g.rewrite(root)
	}
	return g.shared, rest
}

// A subexpression stands for all the parts of some expressions that are Equal to each other.
type subexpression struct {
	expr      Expr
	args      []*subexpression
	hash      uint64
	uses      int  // by distinct parents, or as a whole expression
	everyRow  bool // some use computes it for every row
	rewritten Expr
}

// subexpressions is the graph that expressions form once equal parts are merged.
type subexpressions struct {
	seed      maphash.Seed
	byPointer map[Expr]*subexpression
	byHash    map[uint64][]*subexpression
	shared    sharedColumns
}

// intern returns the node for e, which is new unless an equal expression came before.
func (g *subexpressions) intern(e Expr) *subexpression {
	if known := g.byPointer[e]; known != nil {
		return known
	}
	node := &subexpression{expr: e}
	switch e := e.(type) {
	case *Column:
		node.hash, g.shared.first = maphash.Comparable(g.seed, e.Index), max(g.shared.first, e.Index+1)
	case *literal:
		node.hash = maphash.Comparable(g.seed, e.value)
	case *operation:
		for _, arg := range e.args {
			child := g.intern(arg)
			node.args, node.hash = append(node.args, child), maphash.Comparable(g.seed, [2]uint64{node.hash, child.hash})
		}
	}
	if at := slices.IndexFunc(g.byHash[node.hash], node.equal); at >= 0 {
		node = g.byHash[node.hash][at]
	} else {
		g.byHash[node.hash] = append(g.byHash[node.hash], node)
		for _, arg := range node.args {
			arg.uses++
		}
	}
	g.byPointer[e] = node
	return node
}

// equal is Equal for nodes whose arguments are interned, and so need not be walked.
func (s *subexpression) equal(other *subexpression) bool {
	a, isOperation := s.expr.(*operation)
	b, bothAre := other.expr.(*operation)
	if !isOperation || !bothAre {
		return Equal(s.expr, other.expr)
	}
	return slices.Equal(s.args, other.args) && a.typ.Equal(b.typ) && sameOperator(a.operator, b.operator)
}

func (s *subexpression) markEveryRow() {
	o, ok := s.expr.(*operation)
	if !ok || s.everyRow {
		return
	}
	s.everyRow = true
	args := s.args
	switch o.operator.(type) {
	case junction, caseOperator, coalesceOperator:
		args = args[:1] // the others see only the rows that are still undecided
	}
	for _, arg := range args {
		arg.markEveryRow()
	}
}

// rewrite returns the expression for a node, with columns in place of what is shared.
func (g *subexpressions) rewrite(s *subexpression) Expr {
	o, ok := s.expr.(*operation)
	if !ok {
		return s.expr
	}
	if s.rewritten != nil {
		return s.rewritten
	}
	args := make([]Expr, len(s.args))
	for i, arg := range s.args {
		args[i] = g.rewrite(arg)
	}
	s.rewritten = newOperation(o.operator, o.typ, args...)
	if s.uses > 1 && s.everyRow {
		// The name is for the message of a failure further up.
		const maxName = 200
		name := spellAt(s.rewritten, atomLevel)
		if len(name) > maxName {
			name = "…"
		}
		column := &Column{Index: g.shared.first + len(g.shared.steps), Field: vector.Field{Name: name, Type: o.typ, Nullable: true}}
		g.shared.steps, s.rewritten = append(g.shared.steps, compile(s.rewritten, false)), column
	}
	return s.rewritten
}
