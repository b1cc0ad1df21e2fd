package sql

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The limits on one piece of SQL.
const (
	MaxLength = 256 << 10 // bytes
	MaxDepth  = 200       // levels of nesting
	MaxSize   = 4000      // operations and columns, counting each time one is computed
)

// Words that cannot be a bare column name. Others, such as end and order, can.
var reserved = setOf("and or not null true false case when then else as select from where distinct in like ilike between is")

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// A parser keeps its first error and then sees only the end of the input, so that
// its loops stop and no rule has to check.
type parser struct {
	text    string
	tokens  []token
	nesting int
	err     error
}

func parse[T any](source string, rule func(*parser) T) (result T, err error) {
	if len(source) > MaxLength {
		return result, fmt.Errorf("the SQL is longer than the limit of %d KiB", MaxLength>>10)
	}
	p := &parser{text: source}
	p.tokens, err = lex(source)
	if err != nil {
		return result, err
	}
	result = rule(p)
	if p.peek().kind != endToken {
		p.unexpected("")
	}
	return result, p.err
}

// ParseExpression reads one expression.
func ParseExpression(source string) (*Node, error) { return parse(source, (*parser).expression) }

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) second() token { return p.tokens[min(1, len(p.tokens)-1)] }

func (p *parser) advance() token {
	t := p.peek()
	if t.kind != endToken {
		p.tokens = p.tokens[1:]
	}
	return t
}

// take consumes a sequence of keywords or symbols, if all of it is there.
func (p *parser) take(keys ...string) bool {
	for i, key := range keys {
		if p.tokens[i].key != key {
			return false
		}
	}
	p.tokens = p.tokens[len(keys):]
	return true
}

func (p *parser) expect(key string) {
	if !p.take(key) {
		p.unexpected(fmt.Sprintf("%q", strings.ToUpper(key)))
	}
}

func (p *parser) fail(err error) {
	if p.err == nil {
		p.err, p.tokens = err, p.tokens[len(p.tokens)-1:]
	}
}

func (p *parser) unexpected(wanted string) {
	switch rest := p.text[p.peek().at:]; {
	case wanted == "":
		p.fail(fmt.Errorf("unexpected %s", excerpt(rest)))
	case rest == "":
		p.fail(fmt.Errorf("expected %s at the end", wanted))
	default:
		p.fail(fmt.Errorf("expected %s at %s", wanted, excerpt(rest)))
	}
}

// enter guards a rule that can recurse. Its result must be deferred.
func (p *parser) enter() (leave func()) {
	p.nesting++
	if p.nesting > MaxDepth {
		p.fail(errTooDeep)
	}
	return func() { p.nesting-- }
}

var errTooDeep = fmt.Errorf("the expression is nested deeper than the limit of %d levels", MaxDepth)

func (p *parser) node(kind Kind, text string, args ...*Node) *Node {
	n := &Node{Kind: kind, Text: text, Args: args}
	if n.IsLiteral() {
		return n
	}
	for _, arg := range args {
		n.depth, n.size = max(n.depth, arg.depth+1), n.size+arg.size
	}
	// These compute their first argument once for each of the others.
	if len(args) > 0 && (n.Is("between") || text == "nullif" || n.Is("in") && args[0].Kind != Name) {
		n.size += args[0].size * (len(args) - 1)
	}
	n.size++
	if n.size > MaxSize {
		p.fail(fmt.Errorf("the expression has more than the limit of %d terms", MaxSize))
	}
	if n.depth > MaxDepth {
		p.fail(errTooDeep)
	}
	return n
}

func (p *parser) operator(symbol string, args ...*Node) *Node {
	return p.node(Operator, symbol, args...)
}

func (p *parser) negatedIf(negated bool, n *Node) *Node {
	if negated {
		return p.operator("not", n)
	}
	return n
}

func (p *parser) expression() *Node { return p.binary(orLevel) }

// list reads one or more things with commas between them.
func list[T any](p *parser, rule func() T) []T {
	things := []T{rule()}
	for p.take(",") {
		things = append(things, rule())
	}
	return things
}

// binary reads an expression whose operators bind at least as tightly as least.
func (p *parser) binary(least int) *Node {
	defer p.enter()()
	left := p.unary()
	for {
		symbol, negated := p.peek().key, false
		if symbol == "not" && levels[p.second().key] == matchLevel {
			symbol, negated = p.second().key, true
		}
		level := levels[symbol]
		if level < least {
			return left
		}
		p.take("not")
		p.advance()
		left = p.negatedIf(negated, p.infix(left, symbol, level))
		if level == compareLevel && levels[p.peek().key] == compareLevel {
			p.fail(errors.New("comparisons cannot be chained; write a < b AND b < c"))
		}
	}
}

func (p *parser) infix(left *Node, symbol string, level int) *Node {
	if symbol == "is" {
		return p.is(left)
	}
	if symbol == "in" {
		if p.second().key == "select" {
			return p.operator(symbol, left, p.primary())
		}
		p.expect("(")
		items := list(p, p.expression)
		p.expect(")")
		return p.operator(symbol, slices.Insert(items, 0, left)...)
	}
	args := []*Node{left, p.binary(level + 1)}
	switch symbol {
	case "->":
		return p.node(Call, "json_extract", args...)
	case "->>":
		return p.node(Call, "json_extract_string", args...)
	case "and", "or":
		for p.take(symbol) {
			args = append(args, p.binary(level+1))
		}
	case "between":
		p.expect("and")
		args = append(args, p.binary(level+1))
	case "like", "ilike":
		if p.take("escape") {
			args = append(args, p.binary(level+1))
		}
	}
	return p.operator(symbol, args...)
}

func (p *parser) is(left *Node) *Node {
	negated, no := p.take("not"), p.node(Keyword, "false")
	switch key := p.peek().key; {
	case p.take("null"):
		return p.negatedIf(negated, p.operator("is null", left))
	case p.take("true"), p.take("false"):
		return p.negatedIf(negated, p.node(Call, "coalesce", p.negatedIf(key == "false", left), no))
	case p.take("distinct", "from"):
		right := p.binary(isLevel + 1)
		bothNull := p.operator("and", p.operator("is null", left), p.operator("is null", right))
		return p.negatedIf(!negated, p.node(Call, "coalesce", p.operator("=", left, right), bothNull))
	}
	p.unexpected("NULL, TRUE, FALSE or DISTINCT FROM")
	return left
}

func (p *parser) unary() *Node {
	switch sign := p.peek().key; {
	case p.take("not"):
		return p.operator("not", p.binary(notLevel))
	case p.take("-"), p.take("+"):
		operand := p.binary(signLevel)
		if sign == "-" && operand.Kind == Number && operand.Text[0] != '-' {
			return p.node(Number, sign+operand.Text)
		}
		return p.operator(sign, operand)
	}
	return p.postfix(p.primary())
}

// postfix reads the casts, subscripts and AT TIME ZONE that follow n.
func (p *parser) postfix(n *Node) *Node {
	for {
		switch {
		case p.take("::"):
			n = p.node(Cast, p.typeName(), n)
		case p.take("["):
			n = p.node(Subscript, "", n, p.expression())
			p.expect("]")
		case n.Kind == Subscript && !reserved[p.second().key] && p.take("."):
			n = p.node(Subscript, "", n, p.node(String, p.name()))
		case p.take("at", "time", "zone"):
			n = p.node(Call, "timezone", p.primary(), n)
		default:
			return n
		}
	}
}
