package grammar

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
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

// addItem adds an item of a list of outputs: a column, else SQL, else an entry.
func (b *binder) addItem(outputs *Outputs, raw string) error {
	column, err := b.findRaw(raw)
	if err != nil {
		return err
	} else if column != nil && b.aggregation == nil {
		outputs.add(b.outputName(column), column)
		return nil
	}
	err = b.addSQL(outputs, raw)
	if entry := b.rawEntry(raw, headerKey); err != nil && entry != nil && b.aggregation == nil {
		outputs.add(entry.name, entry.Expr)
		return nil
	}
	return err
}

func (b *binder) addSQL(outputs *Outputs, raw string) error {
	source := unescapeSQL(raw)
	item, err := sql.ParseItem(source)
	switch {
	case err != nil && strings.HasPrefix(suggest.Fold(source), "distinct "):
		return errors.New("for distinct rows, use group/ with the columns; to count them, agg/distinct.COLUMN")
	case err != nil:
		return b.itemError(raw, syntaxError(raw, err))
	case item.Node.Kind == sql.Star && b.aggregation == nil:
		return b.addStar(outputs, item)
	case item.Node.IsLiteral() && item.Alias == "":
		return fmt.Errorf("%s is a constant, not a column; name a column without single quotes, or a constant with AS", item.Node)
	}
	e, err := b.bind(item.Node)
	if unknown := new(unknownColumn); errors.As(err, &unknown) {
		return b.itemError(raw, err)
	} else if err != nil {
		return err
	}
	name := defaultName(item.Node, source)
	if column, isColumn := e.(*expr.Column); isColumn && item.Node.Kind == sql.Name {
		name = b.outputName(column)
	} else if entry := b.sqlEntry(item.Node); entry != nil {
		name = entry.name
	}
	outputs.add(cmp.Or(item.Alias, name), e)
	return nil
}

// outputName keeps the @ on a virtual column whose name a real one has.
func (b *binder) outputName(column *expr.Column) string {
	if slices.Contains(b.virtual, column) && b.exact[column.Field.Name] != nil {
		return "@" + column.Field.Name
	}
	return column.Field.Name
}

// itemError chooses the better error for an item: one about an unknown
// column, if the item is close to a name such as "dep delay", or else the given one.
func (b *binder) itemError(raw string, sqlErr error) error {
	if name := strings.TrimSpace(Unescape(raw)); !strings.ContainsAny(name, `'"(*+`) {
		if unknown := b.noColumn(name); strings.HasPrefix(unknown.hint, "did you mean") && !strings.Contains(suggest.Fold(name), " as ") {
			return unknown
		}
	}
	return sqlErr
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
		dropped[i], err = b.column(item)
		if err != nil {
			return Outputs{}, err
		}
	}
	return allBut(b.visible(), dropped)
}
