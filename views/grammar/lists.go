package grammar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/order"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
	"prunefs/views/suggest"
)

// Outputs are the named columns of a step's result, as scan.Project takes them.
type Outputs struct {
	Names []string
	Exprs []expr.Expr
}

func (o *Outputs) add(name string, e expr.Expr) {
	o.Names, o.Exprs = append(o.Names, name), append(o.Exprs, e)
}

func (o *Outputs) addColumns(columns []*expr.Column) {
	for _, column := range columns {
		o.add(column.Field.Name, column)
	}
}

// checkNames refuses two columns of one name, which most readers cannot take.
func checkNames(names []string) error {
	seen := make(map[string]bool, len(names))
	for _, name := range names {
		if seen[name] {
			return fmt.Errorf("there would be two columns named %q; rename one with AS", name)
		}
		seen[name] = true
	}
	return nil
}

// items splits a list. A whole argument that names a column is one item, and a
// comma at the end is allowed, as DuckDB allows it.
func (b *binder) items(argument string) ([]string, error) {
	if len(argument) > sql.MaxLength {
		return nil, errTooLong
	}
	items := splitItems(argument)
	if last := len(items) - 1; last > 0 && strings.TrimSpace(items[last]) == "" {
		items = items[:last]
	}
	if b.exact[argument] != nil && slices.ContainsFunc(items, func(item string) bool { return b.exact[item] == nil }) {
		return []string{argument}, nil
	}
	if b.exact[""] == nil && slices.ContainsFunc(items, func(item string) bool { return strings.TrimSpace(item) == "" }) {
		return nil, fmt.Errorf("the list %q has an empty item", argument)
	}
	return items, nil
}

// Select reads the argument of select/ or group/.
func (s Scope) Select(argument string) (Outputs, error) {
	b := s.binder()
	items, err := b.items(argument)
	if err != nil {
		return Outputs{}, err
	}
	var outputs Outputs
	for _, item := range items {
		if err := b.addItem(&outputs, item); err != nil {
			return Outputs{}, err
		}
	}
	return outputs, checkNames(outputs.Names)
}

func (b *binder) addItem(outputs *Outputs, raw string) error {
	column, err := b.findRaw(raw)
	if err != nil {
		return err
	} else if column != nil && b.aggregation == nil {
		outputs.add(b.outputName(column), column)
		return nil
	}
	source := unescapeSQL(raw)
	item, err := sql.ParseItem(source)
	switch {
	case err != nil && strings.HasPrefix(suggest.Fold(source), "distinct "):
		return errors.New("for distinct rows, use group/ with the columns; to count them, agg/distinct.COLUMN")
	case err != nil:
		return b.neitherNameNorSQL(raw, syntaxError(raw, err))
	case item.Node.Kind == sql.Star && b.aggregation == nil:
		return b.addStar(outputs, item.Exclude)
	case item.Node.IsLiteral() && item.Alias == "":
		return fmt.Errorf("%s is a constant, not a column; name a column without single quotes, or a constant with AS", item.Node)
	}
	e, err := b.bind(item.Node)
	if unknown := new(unknownColumn); errors.As(err, &unknown) {
		return b.neitherNameNorSQL(raw, err)
	} else if err != nil {
		return err
	}
	name := item.Alias
	if column, isColumn := e.(*expr.Column); name == "" && isColumn && item.Node.Kind == sql.Name {
		name = b.outputName(column)
	} else if name == "" {
		name = defaultName(item.Node, source)
	}
	outputs.add(name, e)
	return nil
}

// outputName keeps the @ on a virtual column whose name a real one has.
func (b *binder) outputName(column *expr.Column) string {
	if slices.Contains(b.virtual, column) && b.exact[column.Field.Name] != nil {
		return "@" + column.Field.Name
	}
	return column.Field.Name
}

// neitherNameNorSQL chooses the better error for an item: one about an unknown
// column, if the item is close to a name such as "dep delay", or else the given one.
func (b *binder) neitherNameNorSQL(raw string, sqlErr error) error {
	if name := strings.TrimSpace(Unescape(raw)); !strings.ContainsAny(name, `'"(*+`) {
		if unknown := b.noColumn(name); strings.HasPrefix(unknown.hint, "did you mean") && !strings.Contains(suggest.Fold(name), " as ") {
			return unknown
		}
	}
	return sqlErr
}

func (b *binder) addStar(outputs *Outputs, exclude []*sql.Node) error {
	dropped := make([]*expr.Column, len(exclude))
	for i, n := range exclude {
		var err error
		if dropped[i], err = b.column(Escape(n.Text)); err != nil {
			return err
		}
	}
	return b.addAllBut(outputs, dropped)
}

// With reads the argument of with/, and returns all the columns of the result. An
// item with the name of an existing column takes that column's place.
func (s Scope) With(argument string) (Outputs, error) {
	added, err := s.Select(argument)
	if err != nil {
		return Outputs{}, err
	}
	var outputs Outputs
	outputs.addColumns(s.binder().visible())
	for i, name := range added.Names {
		if at := slices.Index(outputs.Names, name); at >= 0 {
			outputs.Exprs[at] = added.Exprs[i]
		} else {
			outputs.add(name, added.Exprs[i])
		}
	}
	return outputs, nil
}

// Drop reads the argument of drop/, and returns the columns that remain.
func (s Scope) Drop(argument string) (Outputs, error) {
	b := s.binder()
	items, err := b.items(argument)
	if err != nil {
		return Outputs{}, err
	}
	dropped := make([]*expr.Column, len(items))
	for i, item := range items {
		if dropped[i], err = b.column(item); err != nil {
			return Outputs{}, err
		}
	}
	var outputs Outputs
	err = b.addAllBut(&outputs, dropped)
	return outputs, err
}

func (b *binder) addAllBut(outputs *Outputs, dropped []*expr.Column) error {
	before := len(outputs.Names)
	for _, column := range b.visible() {
		if t := typeWithout(column, dropped); t != nil {
			e, err := expr.Cast(column, t)
			if err != nil {
				return err
			}
			outputs.add(column.Field.Name, e)
		}
	}
	if len(outputs.Names) == before {
		return errors.New("that would leave no columns")
	}
	return nil
}

// typeWithout returns a column's type less the dropped fields, or nil if that is all.
func typeWithout(column *expr.Column, dropped []*expr.Column) *vector.Type {
	t := column.Type()
	if slices.ContainsFunc(dropped, column.Same) {
		return nil
	} else if t.Kind != vector.Struct || len(t.Fields) == 0 {
		return t
	}
	var kept []vector.Field
	for i, field := range t.Fields {
		if field.Type = typeWithout(column.Child(i), dropped); field.Type != nil {
			kept = append(kept, field)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return &vector.Type{Kind: vector.Struct, Fields: kept}
}

// Order reads the argument of order/.
func (s Scope) Order(argument string) ([]order.Key, error) {
	b := s.binder()
	items, err := b.items(argument)
	if err != nil {
		return nil, err
	}
	var keys []order.Key
	for _, item := range items {
		e, key, err := b.sortKey(item)
		if err != nil {
			return nil, err
		}
		if key.NullsFirst {
			keys = append(keys, order.Key{Expr: expr.IsNull(e), Descending: true})
		}
		keys = append(keys, order.Key{Expr: expr.Sortable(e), Descending: key.Descending})
	}
	return keys, nil
}

func (b *binder) sortKey(raw string) (expr.Expr, sql.Key, error) {
	column, err := b.findRaw(raw)
	descending := false
	if at := strings.LastIndexAny(raw, ". "); column == nil && err == nil && at > 0 {
		if direction := strings.ToLower(raw[at+1:]); direction == "asc" || direction == "desc" {
			raw, descending = raw[:at], direction == "desc"
			column, err = b.findRaw(raw)
		}
	}
	if column != nil || err != nil {
		return column, sql.Key{Descending: descending}, err
	}
	key, err := sql.ParseKey(unescapeSQL(raw))
	if err != nil {
		return nil, key, b.neitherNameNorSQL(raw, syntaxError(raw, err))
	}
	key.Descending = key.Descending || descending
	e, err := b.bindKey(key.Node)
	return e, key, err
}

// bindKey takes a number for the position of a column, as ORDER BY does.
func (b *binder) bindKey(n *sql.Node) (expr.Expr, error) {
	if n.Kind == sql.Number {
		at, err := ordinal(n, len(b.visible()))
		if err != nil {
			return nil, err
		}
		return b.visible()[at], nil
	}
	if n.Kind == sql.String {
		return nil, fmt.Errorf("%s is text, so it would sort nothing; name a column without quotes, or in double quotes", n)
	}
	return b.bind(n)
}
