package sql

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Query is a SELECT statement.
type Query struct {
	Distinct bool
	Items    []Item

	Source // the first table; it is zero if there is no FROM
	Joins  []Join
	Sample string // a number of rows, a fraction with a point, or empty

	Where, Having *Node
	GroupBy       []*Node
	GroupByAll    bool
	Qualify       *FirstRows
	OrderBy       []Key
	Limit, Offset string // digits, or empty
}

// FirstRows is the one use of a window function that is read:
// QUALIFY row_number() OVER (PARTITION BY … ORDER BY …) <= Count.
type FirstRows struct {
	PartitionBy []*Node
	OrderBy     []Key
	Count       int
}

// Item is an expression in a SELECT list, or a Star.
type Item struct {
	Node    *Node
	Alias   string
	Exclude []*Node // the columns that a Star leaves out
	Replace []Item  // what a Star gives in place of the columns that their aliases name
}

// Expressions returns where q holds each of its expressions, those of its joins and its
// subqueries aside, so that they can be rewritten.
func (q *Query) Expressions() []**Node {
	var all []**Node
	addKeys := func(nodes []*Node, keys []Key) {
		for i := range nodes {
			all = append(all, &nodes[i])
		}
		for i := range keys {
			all = append(all, &keys[i].Node)
		}
	}
	for i, item := range q.Items {
		all = append(all, &q.Items[i].Node)
		for j := range item.Replace {
			all = append(all, &item.Replace[j].Node)
		}
	}
	addKeys(q.GroupBy, q.OrderBy)
	if q.Qualify != nil {
		addKeys(q.Qualify.PartitionBy, q.Qualify.OrderBy)
	}
	return slices.DeleteFunc(append(all, &q.Where, &q.Having), func(n **Node) bool { return *n == nil })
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
	clauseWords = setOf("group having order limit offset qualify window using on version timestamp for")
)

// alias reads AS NAME or, if bare, also a name alone.
func (p *parser) alias(bare bool) string {
	t := p.peek()
	ends := reserved[t.key] || clauseWords[t.key] || joinWords[t.key] || setWords[t.key]
	if !p.take("as") && (!bare || t.kind != quotedToken && (t.kind != wordToken || ends)) {
		return ""
	}
	t = p.peek()
	if t.kind == stringToken && t.text != "" {
		return p.advance().text
	} else if t.text == "" {
		p.unexpected("a name")
	}
	return p.name()
}

func (p *parser) item(bareAlias bool) Item {
	star := p.star()
	if star == nil {
		return Item{Node: p.expression(), Alias: p.alias(bareAlias)}
	}
	item := Item{Node: star}
	switch {
	case p.take("exclude", "("), p.take("except", "("):
		item.Exclude = list(p, p.column)
		p.expect(")")
	case p.take("exclude"):
		item.Exclude = []*Node{p.column()}
	}
	switch {
	case p.take("replace", "("):
		item.Replace = list(p, p.replacement)
		p.expect(")")
	case p.take("replace"):
		item.Replace = []Item{p.replacement()}
	}
	return item
}

// star reads * or NAME.*, or returns nil if neither is next.
func (p *parser) star() *Node {
	var parts []string
	rest := p.tokens
	for (rest[0].kind == wordToken || rest[0].kind == quotedToken) && rest[1].key == "." {
		parts, rest = append(parts, rest[0].text), rest[2:]
	}
	if rest[0].key != "*" {
		return nil
	}
	p.tokens = rest[1:]
	return &Node{Kind: Star, Text: "*", Parts: parts}
}

func (p *parser) replacement() Item {
	value := p.expression()
	p.expect("as")
	return Item{Node: value, Alias: p.name()}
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
	if p.peek().key != "from" {
		p.expect("select")
		q.Distinct = p.take("distinct")
		q.Items = list(p, func() Item { return p.item(true) })
	}
	if p.take("from") {
		q.Source, q.Joins = p.source(), p.joins()
	}
	p.clauses(q)
	if setWords[p.peek().key] {
		p.fail(fmt.Errorf("%s has no path; make a view of each side and combine them in DuckDB", strings.ToUpper(p.peek().key)))
	}
	return q
}

func (p *parser) clauses(q *Query) {
	if p.take("where") {
		q.Where = p.expression()
	}
	q.GroupByAll = p.take("group", "by", "all")
	if p.take("group", "by") {
		q.GroupBy = list(p, p.expression)
	}
	if p.take("having") {
		q.Having = p.expression()
	}
	if p.take("qualify") {
		q.Qualify = p.firstRows()
	}
	if p.take("using", "sample") {
		q.Sample = p.sample()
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

// firstRows reads what follows QUALIFY.
func (p *parser) firstRows() *FirstRows {
	if !p.take("row_number", "(", ")", "over", "(") {
		p.fail(errWindow)
	}
	first := new(FirstRows)
	if p.take("partition", "by") {
		first.PartitionBy = list(p, p.expression)
	}
	if p.take("order", "by") {
		first.OrderBy = list(p, p.key)
	}
	p.expect(")")
	comparison := p.advance().key
	count, err := strconv.Atoi(p.advance().text)
	switch {
	case err == nil && (comparison == "<=" || comparison == "=" && count == 1):
		first.Count = count
	case err == nil && comparison == "<":
		first.Count = max(count-1, 0)
	default:
		p.fail(errWindow)
	}
	return first
}

// sample reads 100, 100 ROWS, 10% or 10 PERCENT.
func (p *parser) sample() string {
	if unit := p.second().key; unit != "%" && unit != "percent" {
		defer p.take("rows")
		return p.count()
	}
	percent, err := strconv.ParseFloat(p.peek().text, 64)
	if err != nil || p.peek().kind != numberToken || percent > 100 {
		p.unexpected("a percentage")
	}
	p.advance()
	p.advance()
	if percent == 0 || percent == 100 {
		return strconv.FormatFloat(percent/100, 'f', 1, 64)
	}
	return strconv.FormatFloat(percent/100, 'f', -1, 32)
}
