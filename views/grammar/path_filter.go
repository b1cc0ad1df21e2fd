package grammar

import (
	"errors"
	"slices"
	"strings"

	"prunefs/views/grammar/sql"
)

// SafeSpelling returns an argument with the same meaning as the given one and none
// of the characters that clients misread: delay.ge.60 for delay>=60.
func SafeSpelling(argument string) string {
	if forms := wordForms(argument); len(forms) > 0 && !strings.ContainsAny(forms[len(forms)-1].subject, `'"=<>`) {
		form := forms[len(forms)-1]
		values := splitValues(form.value)
		for i, raw := range values {
			value, _ := wordValue(raw)
			values[i] = Escape(value)
		}
		return escapeExcept(argument[:len(argument)-len(form.value)], "_-.+@%()") + strings.Join(values, ",")
	}
	if form, ok := splitPlain(argument); ok && !strings.Contains(argument, ",") {
		return Escape(Unescape(form.subject)) + ".eq." + Escape(Unescape(form.value))
	}
	if n, err := sql.ParseExpression(unescapeSQL(argument)); err == nil && !n.Contains(isSubquery) {
		return new(path).spellPredicate(n)
	}
	items := splitItems(argument)
	for i, item := range items {
		items[i] = Escape(unescapeSQL(item))
	}
	return strings.Join(items, ",")
}

func isSubquery(n *sql.Node) bool { return n.Kind == sql.Subquery }

// terms returns the operands of a chain of one operator.
func terms(n *sql.Node, operator string) []*sql.Node {
	if !n.Is(operator) {
		return []*sql.Node{n}
	}
	var all []*sql.Node
	for _, arg := range n.Args {
		all = append(all, terms(arg, operator)...)
	}
	return all
}

// filter writes a where/ for each term of an AND, with an or/ for each alternative.
func (p *path) filter(condition *sql.Node) {
	if condition == nil {
		return
	}
	if containsAggregate(condition) {
		p.fail(errors.New("WHERE cannot use an aggregate; put that condition in HAVING"))
	}
	for _, term := range terms(condition, "and") {
		step := "where"
		for _, alternative := range terms(term, "or") {
			p.predicate(step, alternative)
			step = "or"
		}
	}
}

func (p *path) predicate(step string, n *sql.Node) {
	subject, op, values := asWords(n)
	if len(values) != 1 || !isSubquery(values[0]) {
		p.step(step, p.spellPredicate(n))
		return
	}
	p.step(step, p.spellSubject(subject)+"."+op)
	p.from(p.inner(func(inner *path) { inner.query(values[0].Query) }))
}

// spellSubject writes an expression to start a word form.
func (p *path) spellSubject(n *sql.Node) string {
	if n.Kind == sql.Name {
		return p.spell(n)
	}
	return "(" + p.spell(n) + ")"
}

var mirrored = map[string]string{"eq": "eq", "ne": "ne", "lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}

// asWords takes a condition apart as the word form does. The operator is empty if
// no word fits.
func asWords(n *sql.Node) (subject *sql.Node, op string, values []*sql.Node) {
	prefix := ""
	if n.Is("not") {
		n, prefix = n.Args[0], "not"
	}
	if n.Kind != sql.Operator {
		return nil, "", nil
	}
	subject, values = n.Args[0], n.Args[1:]
	if n.Is("like") && prefix == "" && len(values) == 1 && values[0].Kind == sql.String {
		op, part := likeAsWords(values[0].Text)
		return subject, op, []*sql.Node{{Kind: sql.String, Text: part}}
	}
	at := slices.IndexFunc(operatorWords, func(word string) bool {
		return sqlOperators[word] == n.Text && strings.HasPrefix(word, prefix)
	})
	if at < 0 {
		return nil, "", nil
	}
	op = operatorWords[at]
	if mirrored[op] != "" && (subject.IsLiteral() || isSubquery(subject)) {
		return values[0], mirrored[op], []*sql.Node{subject}
	}
	return subject, op, values
}

func likeAsWords(pattern string) (op, part string) {
	part, leading := strings.CutPrefix(pattern, "%")
	part, trailing := strings.CutSuffix(part, "%")
	switch {
	case strings.ContainsAny(part, "%_"):
	case leading && trailing:
		op = "contains"
	case leading:
		op = "ends"
	case trailing:
		op = "starts"
	}
	return op, part
}

// spellPredicate uses the word form if that means the same for a column of any type.
func (p *path) spellPredicate(n *sql.Node) string {
	subject, op, values := asWords(n)
	if op == "" || subject.Kind != sql.Name {
		return p.spell(n)
	}
	spelled, separator := Escape(subject.Text)+"."+op, "."
	for _, value := range values {
		if value.Kind == sql.Cast && value.Text == "date" && bareDate().MatchString(value.Args[0].Text) && value.Args[0].Kind == sql.String {
			value = value.Args[0]
		}
		isFloat := value.Kind == sql.Number && strings.ContainsAny(value.Text, "eE")
		isNull := value.Kind == sql.Keyword && value.Text == "null"
		if !value.IsLiteral() || isFloat || isNull || meansMidnight(op, value.Text) {
			return p.spell(n)
		}
		spelled, separator = spelled+separator+Escape(value.Text), ","
	}
	return spelled
}
