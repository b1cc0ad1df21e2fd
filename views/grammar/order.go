package grammar

import (
	"fmt"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/order"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
)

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
	var e expr.Expr
	key, err := sql.ParseKey(unescapeSQL(raw))
	if err != nil {
		err = b.itemError(raw, syntaxError(raw, err))
	} else {
		e, err = b.bindKey(key.Node)
	}
	if entry := b.rawEntry(raw, headerKey); err != nil && entry != nil {
		e, err = entry.Expr, nil
	}
	if at := strings.LastIndexByte(raw, '.'); err != nil && at > 0 {
		if column, _ := b.findRaw(raw[:at]); column != nil && column.Type().Storage() != vector.Nested {
			err = fmt.Errorf("no direction %q; write %s.asc or %[2]s.desc", raw[at+1:], raw[:at])
		}
	}
	key.Descending = key.Descending || descending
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
