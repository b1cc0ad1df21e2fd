package grammar

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"prunefs/views/grammar/sql"
	"prunefs/views/suggest"
)

// group writes the steps for GROUP BY, the aggregates and HAVING. It restates the
// items and the later expressions over their result, whose columns it returns.
func (p *path) group(q *sql.Query, items []sql.Item, later []**sql.Node) []string {
	var named columnNames
	add := func(n *sql.Node) {
		wanted := sql.Item{Node: n}
		if at := indexOf(q.Items, n); at >= 0 {
			wanted = q.Items[at]
		}
		named.add(wanted.Node, itemName(wanted))
	}
	for _, n := range p.groupKeys(q) {
		add(n)
	}
	keyCount := len(named.items)

	var uses []**sql.Node
	for i := range items {
		items[i].Alias = itemName(items[i])
		items[i].Node = withoutAliases(q.Items[:i], items[i].Node)
		uses = append(uses, &items[i].Node)
	}
	having := q.Having
	if having != nil {
		having = havingWithoutAliases(q.Items, having, &named)
		uses = append(uses, &having)
	}
	for _, use := range append(uses, later...) {
		(*use).Rewrite(func(n *sql.Node) *sql.Node {
			if !n.IsAggregate() {
				return nil
			}
			add(n)
			return n
		})
		*use = p.restated(*use, &named, "%s must be in GROUP BY or inside an aggregate")
	}

	if keyCount == 0 {
		p.endPairing("group")
	}
	p.step("group", p.spellItems(named.items[:keyCount])...)
	p.step("agg", p.spellItems(named.items[keyCount:])...)
	if len(named.items) == 0 {
		p.fail(errors.New("HAVING needs GROUP BY or an aggregate"))
	}
	p.filter(having)
	return named.names
}

// havingWithoutAliases takes a name for a key if there is one, and else for an alias.
func havingWithoutAliases(items []sql.Item, having *sql.Node, keys *columnNames) *sql.Node {
	return having.Rewrite(func(n *sql.Node) *sql.Node {
		if indexOf(keys.items, n) >= 0 || n.IsAggregate() {
			return n
		}
		return aliasTarget(items, n)
	})
}

func (p *path) groupKeys(q *sql.Query) []*sql.Node {
	var keys []*sql.Node
	for _, item := range q.Items {
		if q.GroupByAll && !containsAggregate(item.Node) && !item.Node.IsLiteral() {
			keys = append(keys, item.Node)
		}
	}
	for _, n := range q.GroupBy {
		if n.Kind == sql.Number {
			n = p.itemAtPosition(q.Items, n)
		} else if item := aliasTargetUnlessColumn(q.Items, n); item != nil && !containsAggregate(item) {
			n = item
		}
		if containsAggregate(n) {
			p.fail(errors.New("GROUP BY cannot use an aggregate"))
		}
		keys = append(keys, n)
	}
	return keys
}

// sameExpression reports whether two trees differ at most in the case of names, and in how
// they spell count(*).
func sameExpression(a, b *sql.Node) bool {
	switch {
	case a.Kind != b.Kind || a.Query != b.Query:
		return false
	case a.Kind == sql.Name:
		return a.Text == b.Text || suggest.Fold(a.Text) == suggest.Fold(b.Text)
	case countsRows(a) && countsRows(b):
		return true
	}
	return a.Text == b.Text && a.Distinct == b.Distinct && a.Filtered == b.Filtered && slices.EqualFunc(a.Args, b.Args, sameExpression)
}

// columnNames records which expression each column of a step's result holds.
type columnNames struct {
	items []sql.Item
	names []string
}

// indexOf returns the position of the item with an expression, or -1.
func indexOf(items []sql.Item, n *sql.Node) int {
	return slices.IndexFunc(items, func(item sql.Item) bool { return sameExpression(item.Node, n) })
}

// add gives an expression a column, if it has none yet, with a name near the one wanted.
func (c *columnNames) add(n *sql.Node, wanted string) {
	if indexOf(c.items, n) >= 0 {
		return
	}
	name := wanted
	for i := 2; slices.Contains(c.names, name); i++ {
		name = wanted + "_" + strconv.Itoa(i)
	}
	c.items, c.names = append(c.items, sql.Item{Node: n, Alias: name}), append(c.names, name)
}

// restated returns n in terms of named columns, and fails if it needs any other.
func (p *path) restated(n *sql.Node, named *columnNames, complaint string) *sql.Node {
	return n.Rewrite(func(n *sql.Node) *sql.Node {
		if at := indexOf(named.items, n); at >= 0 {
			return sql.Column(named.names[at])
		}
		switch {
		case n.Kind == sql.Name || n.Kind == sql.Star:
			p.fail(fmt.Errorf(complaint, n))
		case n.Kind == sql.Call && !n.IsAggregate():
			// An unknown function may have been meant as an aggregate.
			p.fail(checkFunction(n, true))
		}
		return nil
	})
}
