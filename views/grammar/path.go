package grammar

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"prunefs/views/grammar/sql"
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
	p := path{catalog: c}
	p.query(q)
	if p.err != nil {
		return "", p.err
	}
	if len(p.segments) == 0 {
		return ".", nil
	}
	return strings.Join(p.segments, "/"), nil
}

// A path collects segments, and keeps the first error.
type path struct {
	catalog  Catalog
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

// endPairing adds a step that does nothing if the last one is among those given. Steps such
// as limit/ and offset/ act as one when they are adjacent, and those of two SELECTs must not.
func (p *path) endPairing(from ...string) {
	if slices.Contains(from, p.last) {
		p.step("where", "true")
	}
}

// inner returns the segments of a view for from/…/end, which write adds to a path of its own.
func (p *path) inner(write func(*path)) []string {
	inner := path{catalog: p.catalog}
	write(&inner)
	p.fail(inner.err)
	return inner.segments
}

// from ends the last step with an inner view.
func (p *path) from(inner []string) {
	p.segments = slices.Concat(p.segments, []string{"from"}, inner, []string{"end"})
}

// query writes the steps for a statement, in the order in which SQL applies its clauses.
// It changes q as it goes.
func (p *path) query(q *sql.Query) {
	p.tables(q)
	if q.Sample != "" {
		p.step("sample", q.Sample)
	}
	p.filter(q.Where)
	grouped := q.GroupBy != nil || q.GroupByAll || q.Having != nil ||
		slices.ContainsFunc(q.Items, func(item sql.Item) bool { return containsAggregate(item.Node) })
	unnest := p.takeUnnest(q, grouped)
	keys := p.orderKeys(q)
	items := slices.Clone(q.Items)
	var uses []**sql.Node // the expressions that come after grouping, besides the items
	if first := q.Qualify; first != nil {
		uses = keyExpressions(first.OrderBy)
		for i := range first.PartitionBy {
			uses = append(uses, &first.PartitionBy[i])
		}
		for _, use := range uses {
			*use = withoutAliases(items, *use)
		}
	}
	var columns []string // of the rows that the items are taken from, if known
	if grouped {
		columns = p.group(q, items, append(uses, keyExpressions(keys)...))
	}
	if q.Qualify != nil {
		p.firstRows(q.Qualify)
	}
	if unnest != nil {
		p.step("with", escapeSQL(unnest.Node.String()+" as "+sql.QuoteName(unnest.Alias)))
		p.step("unnest", Escape(unnest.Alias))
	}
	if q.Distinct {
		p.step("group", p.spellItems(items)...)
		p.distinctKeys(items, keys)
	}
	p.order(keys)
	if q.Limit != "" || q.Offset != "" {
		p.endPairing("limit", "offset")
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

func keyExpressions(keys []sql.Key) []**sql.Node {
	nodes := make([]**sql.Node, len(keys))
	for i := range keys {
		nodes[i] = &keys[i].Node
	}
	return nodes
}

// firstRows writes QUALIFY row_number() OVER (…) <= N.
func (p *path) firstRows(first *sql.FirstRows) {
	p.order(slices.DeleteFunc(first.OrderBy, func(key sql.Key) bool { return key.Node.IsLiteral() }))
	var keys columnNames
	for _, n := range first.PartitionBy {
		keys.add(n, itemName(sql.Item{Node: n}))
	}
	p.step("per", p.spellItems(keys.items)...)
	p.endPairing("limit", "offset")
	p.step("limit", strconv.Itoa(first.Count))
}

// takeUnnest replaces unnest(list) in the SELECT list by a column, and returns the item that
// puts the list in that column. It returns nil if there is no unnest.
func (p *path) takeUnnest(q *sql.Query, grouped bool) (list *sql.Item) {
	for i, item := range q.Items {
		name := itemName(item)
		q.Items[i].Node = item.Node.Rewrite(func(n *sql.Node) *sql.Node {
			if n.Kind != sql.Call || n.Text != "unnest" {
				return nil
			}
			if grouped || len(n.Args) != 1 || list != nil && !sameExpression(list.Node, n.Args[0]) {
				p.fail(errors.New("a SELECT can unnest one list, and cannot also group; put it in a subquery after FROM"))
				return n
			}
			if list == nil {
				list = &sql.Item{Node: n.Args[0], Alias: n.String()}
			}
			q.Items[i].Alias = name
			return sql.Column(list.Alias)
		})
	}
	if list != nil {
		hideFromStars(q.Items, list.Alias)
	}
	return list
}

// hideFromStars keeps a column that the translation adds out of each *.
func hideFromStars(items []sql.Item, name string) {
	for i, item := range items {
		if isStar(item) && len(item.Node.Parts) == 0 {
			items[i].Exclude = append(item.Exclude, sql.Column(name))
		}
	}
}

func isStar(item sql.Item) bool { return item.Node.Kind == sql.Star }

// isAllColumns reports whether an item is a * of the table's columns, none of them replaced.
func isAllColumns(item sql.Item) bool {
	return isStar(item) && len(item.Node.Parts) == 0 && item.Replace == nil
}

// aliasTarget returns the expression that a bare name is the alias of, or nil.
func aliasTarget(items []sql.Item, n *sql.Node) *sql.Node {
	for _, item := range items {
		if n.Kind == sql.Name && !n.Qualified && item.Alias != "" && strings.EqualFold(item.Alias, n.Text) {
			return item.Node
		}
		if replacement := aliasTarget(item.Replace, n); replacement != nil {
			return replacement
		}
	}
	return nil
}

// aliasTargetUnlessColumn is aliasTarget, but nil if the items show that the table has a column
// of that name too, as in abs(x) AS x. SQL prefers the column everywhere but in a bare sort key.
func aliasTargetUnlessColumn(items []sql.Item, n *sql.Node) *sql.Node {
	named := func(m *sql.Node) bool { return m.Kind == sql.Name && strings.EqualFold(m.Text, n.Text) }
	if slices.ContainsFunc(items, func(item sql.Item) bool { return item.Node.Contains(named) || aliasTarget(item.Replace, n) != nil }) {
		return nil
	}
	return aliasTarget(items, n)
}

// withoutAliases replaces each alias in n, outside aggregates, by its expression.
func withoutAliases(items []sql.Item, n *sql.Node) *sql.Node {
	return n.Rewrite(func(n *sql.Node) *sql.Node {
		if n.IsAggregate() {
			return n
		}
		return aliasTargetUnlessColumn(items, n)
	})
}

// itemAtPosition returns the item that a number in GROUP BY or ORDER BY picks.
func (p *path) itemAtPosition(items []sql.Item, n *sql.Node) *sql.Node {
	if len(items) == 1 && isAllColumns(items[0]) && items[0].Exclude == nil {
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
			key.Node = p.itemAtPosition(q.Items, written)
		} else {
			key.Node = cmp.Or(aliasTarget(q.Items, written), withoutAliases(q.Items, written))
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
		// The result has the table's names, so a key that is replaced goes by its name again.
		for i, key := range keys {
			for _, item := range items {
				if at := slices.IndexFunc(item.Replace, func(r sql.Item) bool { return r.Node == key.Node }); at >= 0 {
					keys[i].Node = sql.Column(item.Replace[at].Alias)
				}
			}
		}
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
	case len(items) == 1 && isAllColumns(items[0]):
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
		case isStar(item):
			spelled[i] = escapeSQL(starString(item))
		case isWord && column != "":
			spelled[i] = word + "." + Escape(column)
		case isWord:
			spelled[i] = word
		}
	}
	return spelled
}

func starString(item sql.Item) string {
	s := item.Node.String()
	if item.Exclude != nil {
		s += (&sql.Node{Kind: sql.Call, Text: " exclude", Args: item.Exclude}).String()
	}
	if item.Replace != nil {
		var replacements []string
		for _, r := range item.Replace {
			replacements = append(replacements, r.Node.String()+" as "+sql.QuoteName(r.Alias))
		}
		s += " replace(" + strings.Join(replacements, ",") + ")"
	}
	return s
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
