package grammar

import (
	"cmp"
	"fmt"
	"strings"

	"prunefs/scan/expr"
)

// JoinKey is one equality of a join. Left is bound to the left side's scope and Right to
// the right side's. Their types are as yet unchecked: see Scope.Comparable.
type JoinKey struct {
	Left  expr.Expr // a column, or a value computed from some, as in date(ts).eq.day
	Right *expr.Column
}

// JoinKeys reads the argument of join/ or leftjoin/, where s is the left side.
func (s Scope) JoinKeys(right Scope, argument string) ([]JoinKey, error) {
	ours, theirs := s.binder(), right.binder()
	items, err := ours.items(argument)
	if err != nil {
		return nil, err
	}
	keys := make([]JoinKey, len(items))
	for i, item := range items {
		keys[i], err = ours.joinKey(theirs, item)
		if err != nil {
			return nil, err
		}
	}
	return keys, nil
}

// joinKey takes the first reading of an item that fits both sides. If none does, the error
// is that of a reading whose left half fits, since that is likely the one meant.
func (b *binder) joinKey(right *binder, item string) (JoinKey, error) {
	var readings [][2]string
	for _, form := range wordForms(item) {
		if form.op == "eq" && form.hasValue {
			readings = append(readings, [2]string{form.subject, form.value}, [2]string{form.value, form.subject})
		}
	}
	if first, second, found := strings.Cut(item, "="); found {
		second = strings.TrimPrefix(second, "=")
		readings = append(readings, [2]string{first, second}, [2]string{second, first})
	}
	if column, _ := b.findRaw(item); column != nil || len(readings) == 0 {
		readings = append([][2]string{{item, item}}, readings...)
	}
	var leftErr, rightErr error
	for _, reading := range readings {
		left, err := b.subject(reading[0])
		if err != nil {
			leftErr = cmp.Or(leftErr, err)
			continue
		}
		column, err := right.column(reading[1])
		if err == nil {
			return JoinKey{Left: left, Right: column}, nil
		}
		rightErr = cmp.Or(rightErr, err)
	}
	return JoinKey{}, fmt.Errorf("a join's key is a name that both sides have, or OURS.eq.THEIRS: %w", cmp.Or(rightErr, leftErr))
}

// subject binds what may start a word form: a column, an entry, or SQL that ends in a bracket.
func (b *binder) subject(raw string) (expr.Expr, error) {
	value, err := b.value(raw)
	switch {
	case err == nil:
		return value.Expr, nil
	case isComputed(raw):
		return b.bindSQL(raw)
	}
	return nil, err
}

// Comparable converts two expressions to one flat type, in which they are equal just
// where SQL's = says so. They need not be over the same input. Floats are left to the
// caller, who must take -0.0 for 0.0 and any NaN for any other.
func (s Scope) Comparable(left, right expr.Expr) (l, r expr.Expr, err error) {
	sides, err := expr.Comparable(expr.InZone(s.Zone).Align(left, right)...)
	if err != nil {
		return nil, nil, err
	}
	return sides[0], sides[1], nil
}
