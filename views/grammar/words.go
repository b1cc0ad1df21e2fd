package grammar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/lazyregexp"
	"prunefs/scan/vector"
	"prunefs/views/suggest"
)

var operatorWords = strings.Fields("eq ne lt le gt ge in notin between starts ends contains null notnull")

// sqlOperators gives the SQL operator or function for each word.
var sqlOperators = map[string]string{
	"eq": "=", "ne": "<>", "lt": "<", "le": "<=", "gt": ">", "ge": ">=", "in": "in", "notin": "in", "between": "between",
	"starts": "starts_with", "ends": "ends_with", "contains": "contains", "null": "is null", "notnull": "is null",
}

// A wordForm is one way to read a predicate as SUBJECT.OP.VALUE, none of it decoded.
type wordForm struct {
	subject, op, value string
	hasValue           bool
}

// No real column has more dots in its name.
const maxDots = 256

// wordForms returns the readings of a predicate, that with the longest subject first.
func wordForms(argument string) []wordForm {
	var forms []wordForm
	for at, dots := 0, 0; dots < maxDots; dots++ {
		dot := strings.IndexByte(argument[at:], '.')
		if dot < 0 {
			break
		}
		at += dot + 1
		op, value, hasValue := strings.Cut(argument[at:], ".")
		op = strings.ToLower(op)
		if sqlOperators[op] != "" {
			forms = append(forms, wordForm{subject: argument[:at-1], op: op, value: value, hasValue: hasValue})
		}
	}
	slices.Reverse(forms)
	return forms
}

func applyWord(zone expr.Zone, op string, args ...expr.Expr) (expr.Expr, error) {
	e, err := apply(zone, sqlOperators[op], args...)
	if err == nil && strings.HasPrefix(op, "not") {
		e = expr.Not(e)
	}
	return e, err
}

func (b *binder) bindWords(subject expr.Expr, form wordForm) (Predicate, error) {
	args := []expr.Expr{subject}
	switch takesValue := sqlOperators[form.op] != "is null"; {
	case !takesValue && form.hasValue:
		return Predicate{}, fmt.Errorf("%s takes no value; write %s.null or %[2]s.notnull", form.op, form.subject)
	case takesValue && form.hasValue:
		values, err := b.values(subject.Type(), form)
		if err != nil {
			return Predicate{}, err
		}
		if err := b.spellingMistake(subject, form); err != nil {
			return Predicate{}, err
		}
		args = append(args, values...)
	case form.op == "between":
		return Predicate{}, errors.New("between takes two values, as in x.between.1,5; to take them from views, use ge and le")
	case takesValue:
		return Predicate{Dynamic: &Dynamic{subject: subject, op: form.op, zone: b.zone}}, nil
	}
	e, err := applyWord(b.zone, form.op, args...)
	if err == nil && isVariantEntry(subject) && form.comparesNumbers() {
		e, err = b.variantWords(subject, form, e)
	}
	return Predicate{Expr: e}, err
}

// values reads the value or the list after an operator, for a subject of type t.
func (b *binder) values(t *vector.Type, form wordForm) ([]expr.Expr, error) {
	raws := splitValues(form.value)
	for _, raw := range raws {
		if inner, quoted := unquote(raw, '\''); !quoted || strings.Contains(strings.ReplaceAll(inner, "''", ""), "'") {
			if err := b.joinedMistake(raw); err != nil {
				return nil, err
			}
		}
	}
	if err := form.listMistake(t, raws); err != nil {
		return nil, err
	}
	if err := b.conditionInList(form, raws); err != nil {
		return nil, err
	}
	values := make([]expr.Expr, len(raws))
	for i, raw := range raws {
		value, quoted := wordValue(raw)
		if err := form.valueMistake(t, raw); err != nil && !quoted {
			return nil, err
		}
		values[i] = expr.Quoted(value)
	}
	return values, nil
}

// wordValue decodes one value of the word form.
func wordValue(raw string) (value string, quoted bool) {
	if inner, quoted := unquote(strings.Trim(raw, " "), '\''); quoted {
		return unescapeSlashes.Replace(strings.ReplaceAll(inner, "''", "'")), true
	}
	return Unescape(raw), false
}

func (f wordForm) takesList() bool { return sqlOperators[f.op] == "in" || f.op == "between" }

// listMistake catches commas that were probably not meant as they would be read.
func (f wordForm) listMistake(t *vector.Type, raws []string) error {
	list := bracketedList().FindStringSubmatch(f.value)
	switch {
	case f.op == "between" && len(raws) != 2:
		return fmt.Errorf("between takes two values, as in %s.between.1,5, but has %d", f.subject, len(raws))
	case len(raws) == 1:
		return nil
	case f.takesList() && list != nil && !strings.ContainsAny(raws[0], ")]}"):
		return fmt.Errorf("a list has no brackets; write %s.%s.%s, or %s for a bracket that is part of a value",
			f.subject, f.op, list[2], Escape(list[1]))
	case f.takesList():
		return nil
	case wordOperator().MatchString(raws[1]):
		return fmt.Errorf("a comma does not join conditions; repeat the step, as in where/%s.%s.%s/where/%s", f.subject, f.op, raws[0], raws[1])
	case t.IsNumber():
		return fmt.Errorf("%s takes one value, and %q has a comma; write a number like 1500 or 1.5, or a list as %s.in.%[2]s", f.op, f.value, f.subject)
	}
	return fmt.Errorf("%s takes one value, and %q has a comma; write %s.in.%[2]s for a list, or %[3]s.%[1]s.%[4]s for one value",
		f.op, f.value, f.subject, strings.ReplaceAll(f.value, ",", "%2C"))
}

// conditionInList catches a second condition after the last value of a list.
func (b *binder) conditionInList(list wordForm, raws []string) error {
	for i := 1; i < len(raws); i++ {
		for _, form := range wordForms(raws[i]) {
			if column, _ := b.findRaw(form.subject); column != nil && (form.hasValue || sqlOperators[form.op] == "is null") {
				return fmt.Errorf("a comma does not join conditions; write where/%s.%s.%s/where/%s, or '%s' in single quotes if it is a value",
					list.subject, list.op, strings.Join(raws[:i], ","), strings.Join(raws[i:], ","), raws[i])
			}
		}
	}
	return nil
}

var (
	bracketedList = lazyregexp.New(`^([(\[{])(.*)[)\]}]$`)
	otherQuotes   = lazyregexp.New(`^\s*["“‘]([^"]*)["”’]\s*$`)
	bareDate      = lazyregexp.New(`^\s*[-+]?\d{4,}[-/]\d\d?[-/]\d\d?\s*$`)
)

// meansMidnight reports whether the operator, given a date for a timestamp, would
// take the first instant of the day where the whole day may be meant.
func meansMidnight(op, value string) bool {
	return op != "ge" && op != "lt" && bareDate().MatchString(value)
}

// valueMistake catches an unquoted value that would quietly match the wrong rows.
func (f wordForm) valueMistake(t *vector.Type, raw string) error {
	switch {
	case strings.EqualFold(strings.TrimSpace(raw), "null"):
		return fmt.Errorf("no value equals null; write %s.null or %[1]s.notnull, or '%s' in single quotes for the text", f.subject, raw)
	case t.IsText() && f.op != "contains" && otherQuotes().MatchString(raw):
		return fmt.Errorf("only single quotes are dropped from a value; write '%s', or '%s' if the marks are part of it",
			otherQuotes().FindStringSubmatch(raw)[1], raw)
	case t.Kind == vector.Timestamp && meansMidnight(f.op, Unescape(raw)):
		return fmt.Errorf("%s is a timestamp, so %s with the date %s would mean its first instant; "+
			"use ge and lt with dates, or give the time, as in %[3]sT00:00:00", f.subject, f.op, raw)
	case t.IsText() && f.takesList() && strings.HasPrefix(raw, " ") && !strings.HasPrefix(f.value, raw):
		return fmt.Errorf("%q starts with a space; leave out the space after the comma, or write it as %%20 if the value has one", raw)
	}
	return nil
}

var (
	wordOperator = lazyregexp.New(`(?i)\S\.(` + strings.Join(operatorWords, "|") + `)(\.|\s|$)`)
	joiner       = lazyregexp.New(`(?i)\s(and|or)\s+|\s*(&&?|\|\|)\s*`)
	sqlTest      = lazyregexp.New(`(?i)^(?:not\s+)?([^\s<>=!]+)(\s*[<>=!]|\s+(is|in|like|between)\b)`)
)

// joinedMistake catches a second condition after AND or OR in the word form.
func (b *binder) joinedMistake(raw string) error {
	const maxJoiners = 20
	for _, at := range joiner().FindAllStringIndex(raw, maxJoiners) {
		rest := raw[at[1]:]
		isCondition := wordOperator().MatchString(rest)
		if test := sqlTest().FindStringSubmatch(rest); test != nil && !isCondition {
			column, _ := b.findRaw(test[1])
			isCondition = column != nil
		}
		if !isCondition {
			continue
		}
		step := "where"
		if strings.ContainsAny(raw[at[0]:at[1]], "oO|") {
			step = "or"
		}
		return fmt.Errorf("the word form takes one condition; write …/%s/%s as a step of its own, or put the value in single quotes if that is part of it", step, rest)
	}
	return nil
}

var (
	wordOnly         = lazyregexp.New(`^[\pL_]+$`)
	operatorSynonyms = suggest.Synonyms{
		"gte": "ge", "lte": "le", "neq": "ne", "is": "null", "isnull": "null", "like": "contains", "nin": "notin",
		"equals": "eq", "startswith": "starts", "endswith": "ends",
		"greater": "gt", "above": "gt", "after": "gt", "less": "lt", "below": "lt", "before": "lt", "isin": "in", "notna": "notnull", "isna": "null",
	}
)

// unknownOperator explains COLUMN.WORD.VALUE where only the word is wrong.
func (b *binder) unknownOperator(argument string) error {
	parts := strings.SplitN(argument, ".", maxDots)
	for i := len(parts) - 1; i > 0; i-- {
		column, _ := b.findRaw(strings.Join(parts[:i], "."))
		if column == nil || column.Type().Kind == vector.Struct && !hasEntries(column.Type()) || !wordOnly().MatchString(parts[i]) {
			continue
		}
		if hasEntries(column.Type()) && i+1 < len(parts) {
			i++ // past the key
		}
		operators := strings.Join(operatorWords, " ")
		if meant, ok := operatorSynonyms.Nearest(parts[i], operatorWords); ok {
			return fmt.Errorf("no operator %q; did you mean %q? The operators are %s", parts[i], meant, operators)
		}
		return fmt.Errorf("no operator %q; the operators are %s", parts[i], operators)
	}
	return nil
}
