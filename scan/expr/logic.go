package expr

import (
	"fmt"
	"slices"

	"prunefs/scan/simd"
	"prunefs/scan/vector"
)

// Condition returns e as a boolean, or says why it is not one.
func Condition(e Expr) (Expr, error) {
	if _, quoted := quotedText(e); quoted || isNull(e) || e.Type().Kind == vector.Bool {
		return Cast(e, vector.BoolType)
	}
	return nil, fmt.Errorf("%s is of type %s, not a condition", e, e.Type())
}

// A junction is AND or OR. Its value is that of an operand that decides the result by itself:
// false for AND, and true for OR.
type junction bool

const (
	conjunction junction = false
	disjunction junction = true
)

// And returns the conjunction of boolean expressions, which is true for none.
func And(terms ...Expr) Expr { return conjunction.join(terms) }

// Or returns the disjunction of boolean expressions, which is false for none.
func Or(terms ...Expr) Expr { return disjunction.join(terms) }

// Conjuncts returns the expressions that e is the And of, in order.
func Conjuncts(e Expr) []Expr { return conjunction.appendTerms(nil, e) }

func (j junction) appendTerms(terms []Expr, e Expr) []Expr {
	o, ok := e.(*operation)
	if !ok || o.operator != operator(j) {
		return append(terms, e)
	}
	for _, arg := range o.args {
		terms = j.appendTerms(terms, arg)
	}
	return terms
}

func (j junction) join(terms []Expr) Expr {
	var kept []Expr
	for _, term := range terms {
		if value, constant := Constant(term); !constant || value.Null {
			kept = j.appendTerms(kept, term)
		} else if junction(value.Int != 0) == j {
			return term
		}
	}
	switch len(kept) {
	case 0:
		return Bool(!bool(j))
	case 1:
		return kept[0]
	}
	return build(j, vector.BoolType, kept...)
}

// Not negates a boolean expression. Every rewrite here also holds for nulls.
func Not(e Expr) Expr {
	if o, ok := e.(*operation); ok {
		switch op := o.operator.(type) {
		case junction:
			terms := make([]Expr, len(o.args))
			for i, arg := range o.args {
				terms[i] = Not(arg)
			}
			return (!op).join(terms)
		case nullTest:
			return build(!op, o.typ, o.args...)
		case test:
			return build(test{op.negate()}, o.typ, o.args...)
		}
	}
	return build(test{comparison{op: Eq, written: Eq, spelled: "false"}}, vector.BoolType, e)
}

func (j junction) spell(args []Expr) (string, precedence) {
	if j == disjunction {
		return spellList(args, " OR ", testLevel), orLevel
	}
	return spellList(args, " AND ", andLevel), andLevel
}

func (j junction) compile(_ *operation, args []step) step {
	return &junctionStep{junction: j, terms: args}
}

type junctionStep struct {
	junction
	terms []step

	open, rows, chosen []int32 // open is the positions that no term has decided
	out, scratch       vector.Vector
}

func (s *junctionStep) eval(in input) (*vector.Vector, error) {
	decisive := int64(vector.Bit(bool(s.junction)))
	out := s.out.Reset(vector.BoolType, in.n)
	for i := range out.Ints {
		out.Ints[i] = 1 - decisive
	}
	s.open = positions(s.open, in.n)
	for _, term := range s.terms {
		v, err := term.eval(in.narrow(s.open, &s.rows))
		if err != nil {
			return nil, err
		}
		v = v.Flat(&s.scratch)
		if len(out.Nulls) == 0 && !slices.Contains(v.Nulls, true) {
			s.open = decide(out.Ints, s.open, v.Ints, decisive)
			continue
		}
		still := s.open[:0]
		for i, at := range s.open {
			if isNull := len(v.Nulls) > 0 && v.Nulls[i]; isNull {
				setNull(out, int(at))
			} else if v.Ints[i] == decisive {
				out.Ints[at] = decisive
				if len(out.Nulls) > 0 {
					out.Nulls[at] = false
				}
				continue
			}
			still = append(still, at)
		}
		s.open = still
	}
	zeroNulls(out)
	return out, nil
}

// decide gives the open positions the values of a term that has no null, and returns those that it
// leaves open. It has no branch, since none could be predicted.
func decide(results []int64, open []int32, values []int64, decisive int64) []int32 {
	count := 0
	for i, at := range open {
		results[at], open[count] = values[i], at
		count += vector.Bit(values[i] != decisive)
	}
	return open[:count]
}

func (s *junctionStep) selectRows(in input, out []int32) ([]int32, error) {
	s.open, s.chosen = positions(s.open, in.n), vector.Resize(s.chosen, in.n)
	for _, term := range s.terms {
		chosen, err := selectRows(term, in.narrow(s.open, &s.rows), s.chosen)
		if err != nil {
			return nil, err
		}
		if s.junction == conjunction {
			s.open = vector.Pick(s.open, s.open, chosen)
		} else {
			s.open = without(s.open, chosen)
		}
		if len(s.open) == 0 {
			break
		}
	}
	if s.junction == conjunction {
		return out[:copy(out, s.open)], nil
	}
	return without(positions(out, in.n), s.open), nil
}

var firstPositions = func() (all [vector.BatchRows]int32) {
	for i := range all {
		all[i] = int32(i)
	}
	return all
}()

// positions returns 0 to n-1 in the memory of dst.
func positions(dst []int32, n int) []int32 {
	dst = vector.Resize(dst, n)
	for i := copy(dst, firstPositions[:]); i < n; i++ {
		dst[i] = int32(i)
	}
	return dst
}

// without removes from list, in place, the items at the given ascending indexes.
func without(list, indexes []int32) []int32 {
	for _, i := range indexes {
		list[i] = -1
	}
	return simd.DropNegative(list)
}
