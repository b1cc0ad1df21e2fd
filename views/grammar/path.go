package grammar

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"prunefs/views/grammar/sql"
	"prunefs/views/suggest"
)

// PathOf returns the directory path, from the mount's root, of the view that a
// SELECT statement describes. Shells and clients misread none of its characters.
func PathOf(statement string) (string, error) { return Catalog(nil).PathOf(statement) }

// Catalog gives the names of the columns of the view at a directory path from the
// mount's root. A nil Catalog knows none.
type Catalog func(path string) ([]string, error)

// PathOf is the function PathOf, except that a join's columns need no table's name
// where only one side has them.
func (c Catalog) PathOf(statement string) (string, error) {
	q, err := sql.ParseQuery(statement)
	if err != nil {
		return "", err
	}
	var p path
	if p.query(q); p.err != nil {
		return "", p.err
	}
	if len(p.segments) == 0 {
		return ".", nil
	}
	return strings.Join(p.segments, "/"), nil
}

// A path collects segments, and keeps the first error.
type path struct {
	segments []string
	last     string // the name of the last step
	err      error
}

func (p *path) fail(err error) {
	if p.err == nil {
		p.err = err
	}
}

func (p *path) step(name string, items ...string) {
	if len(items) > 0 {
		p.segments, p.last = append(p.segments, name, strings.Join(items, ",")), name
	}
}

// separate keeps the next step from acting as one with any of the given ones.
func (p *path) separate(from ...string) {
	if slices.Contains(from, p.last) {
		p.step("where", "true")
	}
}

func (p *path) query(q *sql.Query) {
	p.source(q)
	q = unqualified(q)
	p.filter(q.Where)
	grouped := q.GroupBy != nil || q.GroupByAll || q.Having != nil ||
		slices.ContainsFunc(q.Items, func(item sql.Item) bool { return item.Node.Contains((*sql.Node).IsAggregate) })
	keys := p.orderKeys(q)
	items := slices.Clone(q.Items)
	var columns []string // of the rows that the items are taken from, if known
	if grouped {
		columns = p.group(q, items, keys)
	}
	if q.Distinct {
		p.step("group", p.spellItems(items)...)
		p.distinctKeys(items, keys)
	}
	p.order(keys)
	if q.Limit != "" || q.Offset != "" {
		p.separate("limit", "offset")
	}
	if q.Limit != "" {
		p.step("limit", q.Limit)
	}
	if q.Offset != "" {
		p.step("offset", q.Offset)
	}
	if !q.Distinct {
		p.project(items, columns)
	}
}

func (p *path) source(q *sql.Query) {
	if q.From != nil {
		p.query(q.From)
	}
	table := strings.Join(q.Table, "/")
	if strings.HasSuffix(table, "/parquet") && len(q.Table) > 1 {
		table = strings.TrimSuffix(table, "/parquet") + ".parquet"
	}
	if strings.Contains(table, "://") || strings.Contains(table, "*") {
		p.fail(fmt.Errorf("FROM takes a table's path from the mount's root, not %q; attach it with --table NAME=SOURCE", table))
	}
	for name := range strings.SplitSeq(table, "/") {
		if name != "" && name != "." {
			p.segments = append(p.segments, Escape(name))
		}
	}
	if q.Version != "" {
		p.step("version", q.Version)
	} else if q.AsOf != "" {
		p.step("asof", Escape(q.AsOf))
	}
}

// unqualified returns a copy of q whose columns do not start with its table's name.
func unqualified(q *sql.Query) *sql.Query {
	strip := func(n *sql.Node) *sql.Node {
		if n == nil {
			return nil
		}
		return n.Rewrite(func(n *sql.Node) *sql.Node {
			if n.Kind == sql.Name && len(n.Parts) > 1 && q.IsCalled(n.Parts[0]) {
				return sql.Column(n.Parts[1:]...)
			}
			return nil
		})
	}
	c := *q
	c.Items, c.GroupBy, c.OrderBy = slices.Clone(q.Items), slices.Clone(q.GroupBy), slices.Clone(q.OrderBy)
	c.Where, c.Having = strip(q.Where), strip(q.Having)
	for i := range c.Items {
		c.Items[i].Node = strip(c.Items[i].Node)
	}
	for i := range c.GroupBy {
		c.GroupBy[i] = strip(c.GroupBy[i])
	}
	for i := range c.OrderBy {
		c.OrderBy[i].Node = strip(c.OrderBy[i].Node)
	}
	return &c
}

func isStar(item sql.Item) bool { return item.Node.Kind == sql.Star }

// aliased returns the item that a bare name is the alias of.
func aliased(items []sql.Item, n *sql.Node) *sql.Node {
	for _, item := range items {
		if n.Kind == sql.Name && item.Alias != "" && strings.EqualFold(item.Alias, n.Text) {
			return item.Node
		}
	}
	return nil
}

// unshadowed is aliased, except where the item shows that a column has that name
// too. SQL prefers the column everywhere but in a bare sort key.
func unshadowed(items []sql.Item, n *sql.Node) *sql.Node {
	named := func(m *sql.Node) bool { return m.Kind == sql.Name && strings.EqualFold(m.Text, n.Text) }
	if slices.ContainsFunc(items, func(item sql.Item) bool { return item.Node.Contains(named) }) {
		return nil
	}
	return aliased(items, n)
}

func withoutAliases(items []sql.Item, n *sql.Node) *sql.Node {
	return n.Rewrite(func(n *sql.Node) *sql.Node {
		if n.IsAggregate() {
			return n
		}
		return unshadowed(items, n)
	})
}

// numbered returns the item that a number in GROUP BY or ORDER BY picks.
func (p *path) numbered(items []sql.Item, n *sql.Node) *sql.Node {
	if len(items) == 1 && isStar(items[0]) && items[0].Exclude == nil {
		return n
	}
	at, err := ordinal(n, len(items))
	if slices.ContainsFunc(items[:at+1], isStar) || err != nil && slices.ContainsFunc(items, isStar) {
		err = errors.New("after a *, a column must be given by name, not by number")
	}
	p.fail(err)
	return items[at].Node
}

// orderKeys returns the sort keys in terms of the table's columns.
func (p *path) orderKeys(q *sql.Query) []sql.Key {
	var keys []sql.Key
	for _, key := range q.OrderBy {
		written := key.Node
		if written.Kind == sql.Number {
			key.Node = p.numbered(q.Items, written)
		} else if key.Node = aliased(q.Items, written); key.Node == nil {
			key.Node = withoutAliases(q.Items, written)
		}
		// An item that is a constant sorts nothing, and would be taken for a position.
		if key.Node == written || !key.Node.IsLiteral() {
			keys = append(keys, key)
		}
	}
	return keys
}

// distinctKeys restates sort keys over the result of SELECT DISTINCT.
func (p *path) distinctKeys(items []sql.Item, keys []sql.Key) {
	if slices.ContainsFunc(items, isStar) {
		return
	}
	var named columnNames
	for _, item := range items {
		named.add(item.Node, itemName(item))
	}
	for i := range keys {
		keys[i].Node = p.restated(keys[i].Node, &named, "with DISTINCT, ORDER BY can use only what is selected, and %s is not")
	}
}

func (p *path) order(keys []sql.Key) {
	var items []string
	for _, key := range keys {
		item := p.spell(key.Node)
		switch {
		case key.NullsFirst && key.Descending:
			item = escapeSQL(key.Node.String() + " desc nulls first")
		case key.NullsFirst:
			item = escapeSQL(key.Node.String() + " nulls first")
		case key.Descending:
			item += ".desc"
		}
		items = append(items, item)
	}
	p.step("order", items...)
}

// project ends with the SELECT list, unless the columns are just that already.
func (p *path) project(items []sql.Item, columns []string) {
	isColumn := func(item sql.Item, name string) bool {
		return item.Node.Kind == sql.Name && item.Node.Text == name && itemName(item) == name
	}
	switch {
	case slices.EqualFunc(items, columns, isColumn):
	case len(items) == 1 && isStar(items[0]):
		var dropped []string
		for _, n := range items[0].Exclude {
			dropped = append(dropped, Escape(n.Text))
		}
		p.step("drop", dropped...)
	default:
		p.step("select", p.spellItems(items)...)
	}
}

func itemName(item sql.Item) string {
	switch {
	case item.Alias != "":
		return item.Alias
	case item.Node.Kind == sql.Name:
		return item.Node.Text
	}
	return defaultName(item.Node, item.Node.String())
}

func (p *path) spellItems(items []sql.Item) []string {
	spelled := make([]string, len(items))
	for i, item := range items {
		spelled[i] = p.spell(item.Node)
		word, column, isWord := aggregateWord(item.Node)
		switch {
		case item.Node.IsLiteral() || itemName(item) != itemName(sql.Item{Node: item.Node}):
			spelled[i] = escapeSQL(item.Node.String() + " as " + sql.QuoteName(itemName(item)))
		case item.Exclude != nil:
			exclude := sql.Node{Kind: sql.Call, Text: "* exclude", Args: item.Exclude}
			spelled[i] = escapeSQL(exclude.String())
		case isWord && column != "":
			spelled[i] = word + "." + Escape(column)
		case isWord:
			spelled[i] = word
		}
	}
	return spelled
}

// spell writes an expression as an item of an argument.
func (p *path) spell(n *sql.Node) string {
	if n.Contains(isSubquery) {
		p.fail(errors.New("a subquery can stand only in FROM, or in WHERE or HAVING as COLUMN IN (SELECT …) or COLUMN < (SELECT …), joined by AND or OR"))
	}
	if n.Kind == sql.Name {
		return Escape(n.Text)
	}
	return escapeSQL(n.String())
}

// columnNames records which expression each column of a step's result holds.
type columnNames struct {
	items []sql.Item
	names []string
	byKey map[string]string
}

// identity is the same for expressions that differ only in the case of names.
func identity(n *sql.Node) string {
	return n.Rewrite(func(n *sql.Node) *sql.Node {
		if n.Kind == sql.Name {
			return sql.Column(suggest.Fold(n.Text))
		} else if countsRows(n) {
			return &sql.Node{Kind: sql.Call, Text: n.Text}
		}
		return nil
	}).String()
}

// add gives an expression a column, if it has none yet, with a name near the one wanted.
func (c *columnNames) add(n *sql.Node, wanted string) {
	if c.byKey == nil {
		c.byKey = map[string]string{}
	}
	if _, ok := c.byKey[identity(n)]; ok {
		return
	}
	name := wanted
	for i := 2; slices.Contains(c.names, name); i++ {
		name = wanted + "_" + strconv.Itoa(i)
	}
	c.byKey[identity(n)] = name
	c.items, c.names = append(c.items, sql.Item{Node: n, Alias: name}), append(c.names, name)
}

// restated returns n in terms of named columns, and fails if it needs any other.
func (p *path) restated(n *sql.Node, named *columnNames, complaint string) *sql.Node {
	return n.Rewrite(func(n *sql.Node) *sql.Node {
		if name, ok := named.byKey[identity(n)]; ok {
			return sql.Column(name)
		}
		if n.Kind == sql.Name || n.Kind == sql.Star {
			p.fail(fmt.Errorf(complaint, n))
		}
		return nil
	})
}
