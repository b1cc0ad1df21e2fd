package grammar

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
)

// Predicate is the argument of where/ or or/. Either Expr or Dynamic is set.
type Predicate struct {
	Expr    expr.Expr
	Dynamic *Dynamic
	// Pinned is set if the argument is COLUMN=VALUE with a plain value, which every
	// row that passes therefore holds.
	Pinned *expr.Column
}

// Predicate reads the argument of where/ or or/.
func (s Scope) Predicate(argument string) (Predicate, error) {
	if len(argument) > sql.MaxLength {
		return Predicate{}, errTooLong
	}
	b := s.binder()
	if column, err := b.findRaw(argument); err != nil {
		return Predicate{}, err
	} else if column != nil {
		return conditionOf(column)
	}
	forms := wordForms(argument)
	for _, form := range forms {
		if column, err := b.findRaw(form.subject); err != nil {
			return Predicate{}, err
		} else if column != nil {
			return b.bindWords(column, form)
		}
	}
	plain, isPlain, plainErr := b.plainEquality(argument)
	if isPlain && (plainErr == nil || !strings.ContainsAny(argument, "+*")) {
		return plain, plainErr
	}
	e, err := b.bindSQL(argument)
	switch {
	case err == nil:
		return conditionOf(e)
	case isPlain:
		return Predicate{}, plainErr
	}
	return b.afterSQL(argument, forms, err)
}

var errTooLong = fmt.Errorf("the argument is longer than the limit of %d KiB", sql.MaxLength>>10)

func conditionOf(e expr.Expr) (Predicate, error) {
	condition, err := expr.Condition(e)
	if err != nil {
		return Predicate{}, fmt.Errorf("%w; write COLUMN.OP.VALUE, where OP is one of %s", err, strings.Join(operatorWords, " "))
	}
	return Predicate{Expr: condition}, nil
}

// afterSQL deals with a predicate that is not SQL: it may be the word form on a
// computed value, as in year(ts).eq.2026, or else was probably meant as the word form.
func (b *binder) afterSQL(argument string, forms []wordForm, sqlErr error) (Predicate, error) {
	for _, form := range slices.Backward(forms) {
		if strings.HasSuffix(Unescape(form.subject), ")") {
			e, err := b.bindSQL(form.subject)
			if err != nil {
				return Predicate{}, err
			}
			return b.bindWords(e, form)
		}
	}
	if err := b.joinedSlip(argument); err != nil && wordOperator.MatchString(argument) {
		return Predicate{}, err
	}
	if len(forms) > 0 && !strings.ContainsAny(forms[len(forms)-1].subject, "'<>=") {
		_, err := b.column(forms[len(forms)-1].subject)
		return Predicate{}, err
	}
	if err := b.unknownOperator(argument); err != nil {
		return Predicate{}, err
	}
	if len(splitItems(argument)) > 1 {
		return Predicate{}, fmt.Errorf("%w; for several conditions, repeat where/", sqlErr)
	}
	return Predicate{}, sqlErr
}

var plainValue = regexp.MustCompile(`^([^\s=<>!]|[^=<>!]*[^\s=<>!])(?:=|%3[Dd])([^\s='"()<>|][^='"()<>|]*|)$`)

// sqlWords finds SQL in what would otherwise pass for a plain value.
var sqlWords = regexp.MustCompile(`(?i)\s(and|or|is|like|between)\s|%3[Dd]|^%2[27]`)

// splitPlain splits COLUMN=VALUE if the value is plain: it has nothing of SQL in it.
func splitPlain(argument string) (form wordForm, ok bool) {
	parts := plainValue.FindStringSubmatch(argument)
	if parts == nil || sqlWords.MatchString(parts[2]) || strings.Contains(strings.ToUpper(parts[1]), "%3D") {
		return form, false
	}
	return wordForm{subject: parts[1], op: "eq", value: parts[2], hasValue: true}, true
}

func (b *binder) plainEquality(argument string) (p Predicate, isPlain bool, err error) {
	form, ok := splitPlain(argument)
	if !ok {
		return p, false, nil
	}
	column, _ := b.findRaw(form.subject)
	if column == nil {
		return p, false, nil
	}
	if p, err = b.bindWords(column, form); err == nil {
		p.Pinned = column
	}
	other := b.exact[Unescape(form.value)]
	if other == nil || other.Type().IsText() != column.Type().IsText() {
		return p, true, err
	}
	if err != nil {
		return Predicate{}, false, nil //nolint:nilerr // it is not a value, so SQL compares the columns
	}
	return Predicate{}, true, fmt.Errorf("%s could mean the column %[2]s or the value %[2]q; write %[3]s==%[4]s for the column, or %[3]s.eq.%[4]s for the value",
		argument, other, form.subject, form.value)
}

// Dynamic is a predicate whose value another view gives, between from/ and end/.
type Dynamic struct {
	subject expr.Expr
	op      string
}

// String returns COLUMN.OP.
func (d *Dynamic) String() string { return d.subject.String() + "." + d.op }

// Many reports whether the inner view may have any number of rows, not just one.
func (d *Dynamic) Many() bool { return d.op == "in" || d.op == "notin" }

// Check reports whether a view with these columns could give the value.
func (d *Dynamic) Check(inner []vector.Field) error {
	if len(inner) != 1 {
		return fmt.Errorf("the view after %s/from/ must have one column, but has %d; end it with select/COLUMN or agg/", d, len(inner))
	}
	column := &expr.Column{Index: -1, Field: inner[0]}
	if d.Many() {
		_, err := expr.Compare(expr.Eq, d.subject, column)
		return err
	}
	_, err := applyWord(d.op, d.subject, column)
	return err
}

// Bind returns the predicate for the rows of the inner view's one column.
func (d *Dynamic) Bind(values *vector.Vector) (expr.Expr, error) {
	if d.Many() {
		e, err := expr.InVector(d.subject, values)
		if err == nil && d.op == "notin" {
			e = expr.Not(e)
		}
		return e, err
	}
	switch {
	case values.Type.Storage() == vector.Nested:
		return nil, fmt.Errorf("the view after %s/from/ gives a %s, which cannot be compared", d, values.Type)
	case values.Len == 0:
		return nil, fmt.Errorf("the view after %s/from/ must have one row, but has none", d)
	case values.Len > 1:
		return nil, fmt.Errorf("the view after %s/from/ must have one row, but has more; use the operator in, or end it with agg/ or limit/1", d)
	}
	return applyWord(d.op, d.subject, expr.Literal(values.Type, values.Value(0)))
}

var errDynamicBetween = errors.New("between takes two values, as in x.between.1,5; to take them from views, use ge and le")
