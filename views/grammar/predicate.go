package grammar

import (
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/lazyregexp"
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
	p, err := b.predicate(argument)
	if err == nil {
		return p, nil
	}
	if p, isEntry, err := b.entryPredicate(argument, headerKey); isEntry {
		return p, err
	}
	return p, err
}

func (b *binder) predicate(argument string) (Predicate, error) {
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
	if p, isPlain, err := b.plainEquality(argument); isPlain {
		return p, err
	}
	if p, isEntry, err := b.entryPredicate(argument, wordKey); isEntry && err == nil {
		return p, nil
	}
	e, err := b.bindSQL(argument)
	if err != nil {
		return b.predicateOtherThanSQL(argument, forms, err)
	}
	if number := leadingNumber().FindString(argument); number != "" && b.exact[number] != nil && len(expr.Columns(e)) == 0 {
		return Predicate{}, fmt.Errorf(`in SQL %s is a number; for the column, write "%[1]s" in double quotes, or the word form, as in %[1]s.gt.5`, number)
	}
	return conditionOf(e)
}

var leadingNumber = lazyregexp.New(`^[0-9.]+`)

var errTooLong = fmt.Errorf("the argument is longer than the limit of %d KiB", sql.MaxLength>>10)

func conditionOf(e expr.Expr) (Predicate, error) {
	condition, err := expr.Condition(e)
	if err != nil {
		return Predicate{}, fmt.Errorf("%w; write COLUMN.OP.VALUE, where OP is one of %s", err, strings.Join(operatorWords, " "))
	}
	return Predicate{Expr: condition}, nil
}

var endsInBracket = lazyregexp.New(`(\)|\](\.[\pL\pN_]+)*)$`)

// isComputed reports whether the subject of a word form is SQL, as year(ts) and items[1].price are.
func isComputed(subject string) bool {
	subject = Unescape(subject)
	return strings.ContainsAny(subject, ")]") && endsInBracket().MatchString(subject)
}

// predicateOtherThanSQL reads the word form on a computed value, as in year(ts).eq.2026.
// Failing that, it picks the error that best fits what the user probably meant.
func (b *binder) predicateOtherThanSQL(argument string, forms []wordForm, sqlErr error) (Predicate, error) {
	for _, form := range slices.Backward(forms) {
		if isComputed(form.subject) {
			e, err := b.bindSQL(form.subject)
			if err != nil {
				return Predicate{}, err
			}
			return b.bindWords(e, form)
		}
	}
	if err := b.joinedMistake(argument); err != nil && wordOperator().MatchString(argument) {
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

var (
	equalsSign = lazyregexp.New(`=|%3[Dd]`)
	// sqlInValue finds what keeps the text after an equals sign from being a plain value.
	sqlInValue = lazyregexp.New(`(?i)[='"()<>|]|^\s|^%2[27]|\s(and|or|is|as|like|between)\s`)
)

// splitPlain splits COLUMN=VALUE if the value is plain: it has nothing of SQL in it.
func splitPlain(argument string) (form wordForm, ok bool) {
	at := equalsSign().FindStringIndex(argument)
	if at == nil {
		return form, false
	}
	form = wordForm{subject: argument[:at[0]], op: "eq", value: argument[at[1]:], hasValue: true}
	subject, value := Unescape(form.subject), form.value
	if argument[at[0]] == '%' { // then any SQL after it is encoded too
		value = Unescape(value)
	}
	return form, strings.TrimRight(subject, " <>!") == subject && !sqlInValue().MatchString(value)
}

// plainEquality reads COLUMN=VALUE. It leaves to SQL what is not a value of the
// column's type but makes sense there, as in a=b+1.
func (b *binder) plainEquality(argument string) (p Predicate, isPlain bool, err error) {
	form, ok := splitPlain(argument)
	if !ok {
		return p, false, nil
	}
	column, _ := b.findRaw(form.subject)
	if column == nil {
		return p, false, nil
	}
	p, err = b.bindWords(column, form)
	if err != nil {
		if _, sqlErr := b.bindSQL(argument); sqlErr != nil || form.valueMistake(column.Type(), form.value) != nil {
			return p, true, err
		}
		return p, false, nil
	}
	if other := b.exact[Unescape(form.value)]; other != nil && other.Type().IsText() && column.Type().IsText() {
		return Predicate{}, true, fmt.Errorf("%s could mean the column %[2]s or the value %[2]q; "+
			"write %[3]s==%[4]s for the column, or %[3]s.eq.%[4]s for the value", argument, other, form.subject, form.value)
	}
	p.Pinned = column
	return p, true, nil
}

// Implied returns a condition that follows from the argument of a where/ and needs
// only the columns of this scope, which may be just some of the table's. It returns
// nil if it finds none.
func (s Scope) Implied(argument string) expr.Expr {
	if p, err := s.Predicate(argument); err == nil {
		return p.Expr
	}
	// With all the columns, it might be read as one value, AND and all.
	if _, isPlain := splitPlain(argument); isPlain || len(wordForms(argument)) > 0 {
		return nil
	}
	n, err := sql.ParseExpression(unescapeSQL(argument))
	if err != nil {
		return nil
	}
	b := s.binder()
	var implied []expr.Expr
	for _, term := range terms(n, "and") {
		if e, err := b.bind(term); err == nil && e.Type().Kind == vector.Bool && !expr.CanFail(e) {
			implied = append(implied, e)
		}
	}
	if len(implied) == 0 {
		return nil
	}
	return expr.And(implied...)
}
