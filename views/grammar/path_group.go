package grammar

import (
	"errors"
	"slices"

	"prunefs/views/grammar/sql"
)

// group writes the steps for GROUP BY, the aggregates and HAVING. It restates the
// items and the sort keys over their result, whose columns it returns.
func (p *path) group(q *sql.Query, items []sql.Item, keys []sql.Key) []string {
	var named columnNames
	add := func(n *sql.Node) {
		wanted := sql.Item{Node: n}
		if at := slices.IndexFunc(q.Items, func(item sql.Item) bool { return identity(item.Node) == identity(n) }); at >= 0 {
			wanted = q.Items[at]
		}
		named.add(wanted.Node, itemName(wanted))
	}
	for _, n := range p.groupKeys(q) {
		add(n)
	}
	keyCount := len(named.items)

	uses := make([]**sql.Node, 0, len(items)+len(keys)+1)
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
	for i := range keys {
		uses = append(uses, &keys[i].Node)
	}
	for _, use := range uses {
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
		p.separate("group")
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
		if _, isKey := keys.byKey[identity(n)]; isKey || n.IsAggregate() {
			return n
		}
		return aliased(items, n)
	})
}

func (p *path) groupKeys(q *sql.Query) []*sql.Node {
	var keys []*sql.Node
	for _, item := range q.Items {
		if q.GroupByAll && !item.Node.Contains((*sql.Node).IsAggregate) && !item.Node.IsLiteral() {
			keys = append(keys, item.Node)
		}
	}
	for _, n := range q.GroupBy {
		if n.Kind == sql.Number {
			n = p.numbered(q.Items, n)
		} else if item := unshadowed(q.Items, n); item != nil && !item.Contains((*sql.Node).IsAggregate) {
			n = item
		}
		if n.Contains((*sql.Node).IsAggregate) {
			p.fail(errors.New("GROUP BY cannot use an aggregate"))
		}
		keys = append(keys, n)
	}
	return keys
}
