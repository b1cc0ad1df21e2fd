package sql

import (
	"strings"
)

var (
	literalTypes  = setOf("date time timestamp timestamptz datetime uuid")
	intervalUnits = setOf("year quarter month week day hour minute second millisecond microsecond")
)

func (p *parser) primary() *Node {
	t, after := p.peek(), p.second()
	switch {
	case t.kind == numberToken:
		return p.node(Number, p.advance().text)
	case t.kind == stringToken:
		return p.node(String, p.advance().text)
	case p.take("null"), p.take("true"), p.take("false"):
		return p.node(Keyword, t.key)
	case p.take("("):
		defer p.expect(")")
		if after.key == "select" {
			return &Node{Kind: Subquery, Text: "(select …)", Query: p.query()}
		}
		return p.expression()
	case p.take("case"):
		return p.caseExpression()
	case t.key == "interval" && (after.kind == stringToken || after.kind == numberToken || after.key == "("):
		p.advance()
		return p.interval()
	case literalTypes[t.key] && (after.kind == stringToken || after.key == "with" || after.key == "without"):
		return p.node(Cast, p.typeName(), p.primary())
	case t.kind == wordToken && !reserved[t.key] && after.key == "(":
		p.tokens = p.tokens[2:]
		return p.call(t.key)
	case t.kind == quotedToken || t.kind == wordToken && !reserved[t.key]:
		return p.column()
	}
	p.unexpected("a column or a value")
	return p.node(Keyword, "null")
}

func (p *parser) name() string {
	if kind := p.peek().kind; kind != wordToken && kind != quotedToken {
		p.unexpected("a name")
	}
	return p.advance().text
}

func (p *parser) column() *Node {
	parts := []string{p.name()}
	for p.take(".") {
		parts = append(parts, p.name())
	}
	n := Column(parts...)
	n.size = 1
	return n
}

// caseExpression reads what follows CASE.
func (p *parser) caseExpression() *Node {
	var subject *Node
	if p.peek().key != "when" {
		subject = p.expression()
	}
	var args []*Node
	for p.expect("when"); len(args) == 0 || p.take("when"); {
		condition := p.expression()
		if subject != nil {
			condition = p.operator("=", subject, condition)
		}
		p.expect("then")
		args = append(args, condition, p.expression())
	}
	otherwise := p.node(Keyword, "null")
	if p.take("else") {
		otherwise = p.expression()
	}
	p.expect("end")
	return p.node(Case, "", append(args, otherwise)...)
}

// interval reads '3 days', '3' DAY, 3 DAYS or (n) DAY.
func (p *parser) interval() *Node {
	amount := p.primary()
	unit := strings.TrimSuffix(p.peek().key, "s")
	if !intervalUnits[unit] {
		if amount.Kind != String {
			p.unexpected("a unit such as DAY")
		}
		return p.node(Cast, "interval", amount)
	}
	p.advance()
	if amount.IsLiteral() {
		return p.node(Cast, "interval", p.node(String, amount.Text+" "+unit))
	}
	return p.operator("*", p.node(Cast, "interval", p.node(String, "1 "+unit)), amount)
}

func (p *parser) typeName() string {
	if p.peek().kind != wordToken {
		p.unexpected("a type")
	}
	name := p.advance().key
	if p.take("(") {
		parameters := list(p, func() string {
			if p.peek().kind != numberToken {
				p.unexpected("a number")
			}
			return p.advance().text
		})
		p.expect(")")
		return name + "(" + strings.Join(parameters, ",") + ")"
	}
	if p.take("with", "time", "zone") {
		return name + "tz"
	}
	_ = p.take("without", "time", "zone") || p.take("precision")
	return name
}
