package sql

import (
	"errors"
	"fmt"
	"strings"
)

// Query is a SELECT statement on one table.
type Query struct {
	Distinct bool
	Items    []Item

	Table   []string // the parts of its dotted name; none if there is no FROM
	From    *Query   // in place of Table
	Alias   string
	Version string
	AsOf    string

	Where, Having *Node
	GroupBy       []*Node
	GroupByAll    bool
	OrderBy       []Key
	Limit, Offset string // digits, or empty
}

// Item is an expression in a SELECT list, or a Star.
type Item struct {
	Node    *Node
	Alias   string
	Exclude []*Node // the columns that a Star leaves out
}

// Key is an expression in ORDER BY.
type Key struct {
	Node                   *Node
	Descending, NullsFirst bool
}

// ParseItem reads an expression with an optional AS, or a star.
func ParseItem(source string) (Item, error) {
	return parse(source, func(p *parser) Item { return p.item(false) })
}

// ParseKey reads an expression with an optional direction.
func ParseKey(source string) (Key, error) { return parse(source, (*parser).key) }

// ParseQuery reads a SELECT statement.
func ParseQuery(source string) (*Query, error) {
	return parse(source, func(p *parser) *Query {
		defer p.take(";")
		return p.query()
	})
}

var (
	joinWords   = setOf(", join inner left right full cross natural semi anti asof positional")
	setWords    = setOf("union intersect except")
	clauseWords = setOf("group having order limit offset qualify window using version timestamp for")

	errJoin = errors.New("a path cannot join tables; make a view of each and join them in DuckDB, as in: " +
		`duckdb -c "from 'mnt/a/data.parquet' join 'mnt/b/data.parquet' using (id)"`)
)

// alias reads AS NAME or, if bare, also a name alone.
func (p *parser) alias(bare bool) string {
	t := p.peek()
	ends := reserved[t.key] || clauseWords[t.key] || joinWords[t.key] || setWords[t.key]
	if !p.take("as") && (!bare || t.kind != quotedToken && (t.kind != wordToken || ends)) {
		return ""
	}
	if t = p.peek(); t.kind == stringToken && t.text != "" {
		return p.advance().text
	} else if t.text == "" {
		p.unexpected("a name")
	}
	return p.name()
}

func (p *parser) item(bareAlias bool) Item {
	if len(p.tokens) > 2 && p.tokens[1].key == "." && p.tokens[2].key == "*" && bareAlias {
		defer func(qualifier string) { p.qualifiers = append(p.qualifiers, qualifier) }(p.name())
		p.advance()
	}
	if !p.take("*") {
		return Item{Node: p.expression(), Alias: p.alias(bareAlias)}
	}
	item := Item{Node: p.node(Star, "*")}
	switch {
	case p.take("exclude", "("), p.take("except", "("):
		item.Exclude = list(p, p.column)
		p.expect(")")
	case p.take("exclude"):
		item.Exclude = []*Node{p.column()}
	}
	return item
}

func (p *parser) key() Key {
	key := Key{Node: p.expression()}
	key.Descending = !p.take("asc") && p.take("desc")
	key.NullsFirst = !p.take("nulls", "last") && p.take("nulls", "first")
	return key
}

func (p *parser) query() *Query {
	defer p.enter()()
	if p.peek().key == "with" {
		p.fail(errors.New("WITH has no path; put the inner query after FROM, in brackets"))
	}
	q := &Query{Items: []Item{{Node: p.node(Star, "*")}}}
	outer := p.qualifiers
	p.qualifiers = nil
	if p.peek().key != "from" {
		p.expect("select")
		q.Distinct = p.take("distinct")
		q.Items = list(p, func() Item { return p.item(true) })
	}
	if p.take("from") {
		p.table(q)
	}
	for _, qualifier := range p.qualifiers {
		if !q.IsCalled(qualifier) {
			p.fail(fmt.Errorf("%s.* names no table; list the fields of a struct one by one", qualifier))
		}
	}
	p.qualifiers = outer
	p.clauses(q)
	if setWords[p.peek().key] {
		p.fail(fmt.Errorf("%s has no path; make a view of each side and combine them in DuckDB", strings.ToUpper(p.peek().key)))
	}
	return q
}

// IsCalled reports whether a name that qualifies a column means the query's table.
func (q *Query) IsCalled(name string) bool {
	if q.Alias == "" && len(q.Table) > 0 {
		return strings.EqualFold(name, q.Table[len(q.Table)-1])
	}
	return q.Alias != "" && strings.EqualFold(name, q.Alias)
}

func (p *parser) table(q *Query) {
	switch {
	case p.take("("):
		q.From = p.query()
		p.expect(")")
	case p.peek().kind == stringToken:
		q.Table = []string{p.advance().text}
	default:
		q.Table = p.column().Parts
	}
	p.take("for")
	if p.take("version", "as", "of") {
		q.Version = p.count()
	} else if p.take("timestamp", "as", "of") {
		if p.peek().kind != stringToken {
			p.unexpected("a timestamp in quotes")
		}
		q.AsOf = p.advance().text
	}
	if q.Alias = p.alias(true); joinWords[p.peek().key] {
		p.fail(errJoin)
	}
}

func (p *parser) clauses(q *Query) {
	if p.take("where") {
		q.Where = p.expression()
	}
	if q.GroupByAll = p.take("group", "by", "all"); p.take("group", "by") {
		q.GroupBy = list(p, p.expression)
	}
	if p.take("having") {
		q.Having = p.expression()
	}
	if p.take("order", "by") {
		q.OrderBy = list(p, p.key)
	}
	for {
		switch {
		case q.Limit == "" && p.take("limit"):
			q.Limit = p.count()
		case q.Offset == "" && p.take("offset"):
			q.Offset = p.count()
		default:
			return
		}
	}
}

func (p *parser) count() string {
	if t := p.peek(); t.kind != numberToken || strings.Trim(t.text, "0123456789") != "" {
		p.unexpected("a whole number")
	}
	return p.advance().text
}
