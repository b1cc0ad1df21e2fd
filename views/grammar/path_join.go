package grammar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"prunefs/views/grammar/sql"
)

// A join's result lacks the right side's keys, and renames those of its columns that the left
// side has too. Without the tables' columns, one cannot tell what b.x is called there. So the
// right side's view copies x to a column called "b.x", and the rest of the path uses that.

// A table is a source after FROM or JOIN.
type table struct {
	name     string   // that qualifies its columns
	segments []string // of its view
	columns  []string // all of them if there is a catalog, or else those that the statement qualifies
	copies   []sql.Item
}

// A fromClause resolves the names in a statement to its tables.
type fromClause struct {
	*path
	q      *sql.Query
	tables []*table
	using  []string // the keys of USING, which belong to the left side unless qualified
	// onlyCopies says that the joined tables add no columns but their copies.
	onlyCopies bool
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// tables writes FROM and the joins, and restates the rest of q over their result.
func (p *path) tables(q *sql.Query) {
	f := fromClause{path: p, q: q}
	p.source(q.Source)
	f.addTable(q.Source, p.segments)
	for _, join := range q.Joins {
		f.addTable(join.Source, p.inner(func(inner *path) { inner.source(join.Source) }))
		f.using = append(f.using, join.Using...)
	}
	for i, join := range q.Joins {
		if join.On != nil {
			q.Joins[i].On = f.qualifiedOn(join.On, i+2)
		}
	}
	f.expandStars()
	f.noteQualifiedColumns()
	f.resolveNames()
	// A later join may add to the copies of an earlier one, so all are planned first.
	plans := make([]joinPlan, len(q.Joins))
	for i, join := range q.Joins {
		plans[i] = f.plan(join, i+1)
	}
	for i, plan := range plans {
		f.write(plan, f.tables[i+1])
	}
}

func (p *path) source(s sql.Source) {
	if s.From != nil {
		p.query(s.From)
	}
	if strings.Contains(s.Table, "://") || strings.Contains(s.Table, "*") {
		p.fail(fmt.Errorf("FROM takes a table's path from the mount's root, not %q; attach it with --table NAME=SOURCE", s.Table))
	}
	for name := range strings.SplitSeq(s.Table, "/") {
		if name != "" && name != "." {
			p.segments = append(p.segments, Escape(name))
		}
	}
	if s.Version != "" {
		p.step("version", s.Version)
	} else if s.AsOf != "" {
		p.step("asof", Escape(s.AsOf))
	}
}

func (f *fromClause) addTable(s sql.Source, segments []string) {
	t := &table{name: s.Name(), segments: segments}
	if f.tableNamed(t.name) >= 0 {
		f.fail(fmt.Errorf("two tables are called %s; give one another name with AS", t.name))
	}
	if f.catalog != nil && len(f.q.Joins) > 0 && f.err == nil {
		columns, err := f.catalog(strings.Join(segments, "/"))
		t.columns = columns
		f.fail(err)
	}
	f.tables = append(f.tables, t)
}

// tableNamed returns a table's position, or -1.
func (f *fromClause) tableNamed(name string) int {
	return slices.IndexFunc(f.tables, func(t *table) bool { return name != "" && strings.EqualFold(t.name, name) })
}

// qualifier returns the position of the table that a column's name starts with, or -1.
func (f *fromClause) qualifier(n *sql.Node) int {
	if n.Kind != sql.Name || len(n.Parts) < 2 {
		return -1
	}
	return f.tableNamed(n.Parts[0])
}

// qualified returns an unqualified name with that of its table, or nil if none of the
// first so many tables is known to have it.
func (f *fromClause) qualified(n *sql.Node, tables int) *sql.Node {
	owners := slices.DeleteFunc(slices.Clone(f.tables[:tables]), func(t *table) bool { return !hasName(t.columns, n.Parts[0]) })
	if len(owners) > 1 && !hasName(f.using, n.Parts[0]) {
		f.fail(fmt.Errorf("both %s and %s have a column %s; write %[1]s.%[3]s or %[2]s.%[3]s", owners[0].name, owners[1].name, n))
	}
	if len(owners) == 0 || owners[0].name == "" {
		return nil
	}
	return sql.Column(slices.Concat([]string{owners[0].name}, n.Parts)...)
}

// qualifiedOn gives each column in a join's condition the name of its table, since which
// side it is on decides what the condition becomes.
func (f *fromClause) qualifiedOn(on *sql.Node, tables int) *sql.Node {
	return on.Rewrite(func(n *sql.Node) *sql.Node {
		if n.Kind != sql.Name || f.qualifier(n) >= 0 {
			return nil
		}
		qualified := f.qualified(n, tables)
		switch {
		case qualified != nil:
		case f.catalog != nil:
			f.fail(fmt.Errorf("no column %s in the tables that ON joins; a subquery there needs a name, given with AS", n))
		default:
			f.fail(needsQualifier(n, "in ON"))
		}
		return qualified
	})
}

func needsQualifier(n *sql.Node, where string) error {
	return fmt.Errorf("%s needs a qualified name %s, such as TABLE.%[1]s: prunefs path does not know which table has it, as prunefs query does", n, where)
}

// expandStars restates each TABLE.*, as a list of columns if they are known.
func (f *fromClause) expandStars() {
	var items []sql.Item
	for _, item := range f.q.Items {
		at := -1
		if isStar(item) && len(item.Node.Parts) > 0 {
			at = f.tableNamed(item.Node.Parts[0])
		}
		switch ofTable := at >= 0 && len(item.Node.Parts) == 1; {
		case at < 0:
		case at == 0 && (!ofTable || len(f.tables) == 1 || f.catalog == nil):
			f.onlyCopies = f.onlyCopies || ofTable && len(f.tables) > 1
			item.Node = &sql.Node{Kind: sql.Star, Text: "*", Parts: item.Node.Parts[1:]}
		case ofTable && f.catalog != nil:
			items = append(items, f.tables[at].itemsOf(item)...)
			continue
		default:
			f.fail(fmt.Errorf("list the columns of %s, which prunefs path does not know; or use prunefs query", item.Node))
		}
		items = append(items, item)
	}
	f.q.Items = items
}

// itemsOf returns an item for each column that TABLE.* gives.
func (t *table) itemsOf(star sql.Item) []sql.Item {
	var items []sql.Item
	for _, name := range t.columns {
		excluded := func(n *sql.Node) bool { return strings.EqualFold(n.Parts[len(n.Parts)-1], name) }
		if replacement := aliasTarget(star.Replace, sql.Column(name)); replacement != nil {
			items = append(items, sql.Item{Node: replacement, Alias: name})
		} else if !slices.ContainsFunc(star.Exclude, excluded) {
			items = append(items, sql.Item{Node: sql.Column(t.name, name)})
		}
	}
	return items
}

// noteQualifiedColumns learns from b.x anywhere in the statement that b has a column x.
func (f *fromClause) noteQualifiedColumns() {
	expressions := f.q.Expressions()
	for i, join := range f.q.Joins {
		if join.On != nil {
			expressions = append(expressions, &f.q.Joins[i].On)
		}
	}
	for _, e := range expressions {
		(*e).Contains(func(n *sql.Node) bool {
			if at := f.qualifier(n); at >= 0 {
				f.tables[at].columns = append(f.tables[at].columns, n.Parts[1])
			}
			return false
		})
	}
}

// resolveNames restates the statement over the result of the joins.
func (f *fromClause) resolveNames() {
	written := slices.Clone(f.q.Items)
	for _, e := range f.q.Expressions() {
		*e = (*e).Rewrite(func(n *sql.Node) *sql.Node {
			if n.Kind == sql.Name && f.qualifier(n) < 0 && len(f.tables) > 1 {
				n = f.unqualifiedMeaning(n, written)
			}
			return f.inResult(n)
		})
	}
	var names []string
	for i, item := range written {
		// An item is named without its table, and with _right if that name is taken.
		if item.Node.Kind == sql.Name && item.Alias == "" && len(f.tables) > 1 {
			name := item.Node.Text
			if f.qualifier(item.Node) >= 0 {
				name = strings.Join(item.Node.Parts[1:], ".")
			}
			for slices.Contains(names, name) {
				name += "_right"
			}
			if name != f.q.Items[i].Node.Text {
				f.q.Items[i].Alias = name
			}
		} else if !isStar(item) && item.Alias == "" && len(f.tables) > 1 {
			f.q.Items[i].Alias = itemName(sql.Item{Node: item.Node.Rewrite(f.inTable)})
		}
		names = append(names, itemName(f.q.Items[i]))
	}
}

// unqualifiedMeaning returns the qualified name that an unqualified one stands for, if that
// is known. Otherwise the join's result has the column under that name, or it is an alias.
func (f *fromClause) unqualifiedMeaning(n *sql.Node, items []sql.Item) *sql.Node {
	if aliasTarget(items, n) != nil || hasName(f.using, n.Text) {
		return n
	}
	for _, item := range items {
		if item.Alias == "" && f.qualifier(item.Node) >= 0 && strings.EqualFold(strings.Join(item.Node.Parts[1:], "."), n.Text) {
			return item.Node
		}
	}
	if qualified := f.qualified(n, len(f.tables)); qualified != nil {
		return qualified
	}
	if f.onlyCopies {
		f.fail(needsQualifier(n, "beside a TABLE.*"))
	}
	return n
}

// inTable returns what a qualified column is called in its own table, or nil for any other node.
func (f *fromClause) inTable(n *sql.Node) *sql.Node {
	if f.qualifier(n) < 0 {
		return nil
	}
	column := sql.Column(n.Parts[1:]...)
	column.Qualified = true
	return column
}

// inResult is inTable for the result of the joins. It has a copy made if one is needed.
func (f *fromClause) inResult(n *sql.Node) *sql.Node {
	if at := f.qualifier(n); at > 0 {
		return f.copyOf(f.tables[at], f.inTable(n))
	}
	return f.inTable(n)
}

// copyOf returns the column in which a joined table passes on an expression over its own.
func (f *fromClause) copyOf(t *table, n *sql.Node) *sql.Node {
	at := indexOf(t.copies, n)
	if at < 0 {
		at = len(t.copies)
		t.copies = append(t.copies, sql.Item{Node: n, Alias: t.name + "." + itemName(sql.Item{Node: n})})
		hideFromStars(f.q.Items, t.copies[at].Alias)
	}
	column := sql.Column(t.copies[at].Alias)
	column.Qualified = true
	return column
}

// A joinPlan is a join with its condition taken apart.
type joinPlan struct {
	word          string
	keys          []string
	rightKeys     []sql.Item
	before, after []*sql.Node // conditions on the right side, and on the result
}

// plan sorts the terms of a join's condition. The table at right is the one that it adds.
func (f *fromClause) plan(join sql.Join, right int) joinPlan {
	plan := joinPlan{word: "join"}
	if join.Left {
		plan.word = "leftjoin"
	}
	for _, name := range join.Using {
		plan.addKey(f.path, sql.Column(name), sql.Column(name))
	}
	if join.On == nil {
		return plan
	}
	reads := func(n *sql.Node, side func(at int) bool) bool {
		return n.Contains(func(n *sql.Node) bool { return f.qualifier(n) >= 0 && side(f.qualifier(n)) })
	}
	isRight, isLeft := func(at int) bool { return at == right }, func(at int) bool { return at != right }
	isKey := func(ours, theirs *sql.Node) bool {
		return reads(ours, isLeft) && !reads(ours, isRight) && reads(theirs, isRight) && !reads(theirs, isLeft)
	}
	for _, term := range terms(join.On, "and") {
		switch {
		case term.Is("=") && isKey(term.Args[0], term.Args[1]):
			plan.addKey(f.path, term.Args[0].Rewrite(f.inResult), term.Args[1].Rewrite(f.inTable))
		case term.Is("=") && isKey(term.Args[1], term.Args[0]):
			plan.addKey(f.path, term.Args[1].Rewrite(f.inResult), term.Args[0].Rewrite(f.inTable))
		case !reads(term, isLeft):
			plan.before = append(plan.before, term.Rewrite(f.inTable))
		case !join.Left:
			plan.after = append(plan.after, term.Rewrite(f.inResult))
		default:
			f.fail(fmt.Errorf("the ON of a LEFT JOIN takes equalities between the two sides, and conditions on the right side alone; %s is neither", term))
		}
	}
	if len(plan.keys) == 0 {
		f.fail(errors.New("ON needs an equality between the two sides, as in ON a.id = b.id"))
	}
	return plan
}

func (plan *joinPlan) addKey(p *path, ours, theirs *sql.Node) {
	key := sql.Item{Node: theirs}
	if theirs.Kind != sql.Name || len(theirs.Parts) > 1 {
		key.Alias = fmt.Sprint("key ", len(plan.keys)+1)
	}
	spelled := Escape(itemName(key))
	if ours.Kind != sql.Name || ours.Text != itemName(key) {
		spelled = p.spellSubject(ours) + ".eq." + spelled
	}
	plan.keys = append(plan.keys, spelled)
	if key.Alias != "" || indexOf(plan.rightKeys, theirs) < 0 {
		plan.rightKeys = append(plan.rightKeys, key)
	}
}

func (f *fromClause) write(plan joinPlan, right *table) {
	f.step(plan.word, plan.keys...)
	f.from(f.inner(func(inner *path) {
		inner.segments = right.segments
		for _, condition := range plan.before {
			inner.filter(condition)
		}
		if f.onlyCopies {
			inner.step("select", inner.spellItems(slices.Concat(plan.rightKeys, right.copies))...)
			return
		}
		computed := slices.DeleteFunc(plan.rightKeys, func(key sql.Item) bool { return key.Alias == "" })
		inner.step("with", inner.spellItems(slices.Concat(computed, right.copies))...)
	}))
	for _, condition := range plan.after {
		f.filter(condition)
	}
}
