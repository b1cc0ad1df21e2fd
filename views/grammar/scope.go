// Package grammar reads the arguments of a path's steps and binds them to columns.
//
// An argument is first split at its top-level commas. Each item is then the first
// of these that fits: the name of a column or field; the word form, such as
// delay.gt.60 or sum.x; SQL, which package sql parses. Names come first so that
// any column can be named without quoting. All three end as the typed expressions
// of package expr, so the forms cannot differ in meaning.
//
// Percent-decoding comes last, after splitting and after the checks for likely
// mistakes. An encoded character is therefore never syntax in the word form, and
// Escape can spell any text.
//
// PathOf goes the other way, from a SELECT statement to steps. It needs no schema.
package grammar

import (
	"fmt"
	"strings"
	"time"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
	"prunefs/views/suggest"
)

// Scope is the columns that a step's argument may name. Its methods take the
// argument as it stands in the path, and their errors are for the user.
type Scope struct {
	Name   string // of the table or view, for messages
	Fields []vector.Field
	// Virtual counts the last Fields that are in the output only if named. They
	// yield to a real column of the same name, unless written with an @.
	Virtual int
	// Spellings, which may be nil, gives the sorted values of a text column that comes
	// from the names of folders.
	Spellings func(*expr.Column) []string
	// Zone is that of the last tz/ step, or nil for UTC. Timestamps that have a zone are
	// compared with dates, truncated, split and cast by its wall clock.
	Zone *time.Location
}

// Column returns the column or struct field that a whole argument names.
func (s Scope) Column(argument string) (*expr.Column, error) { return s.binder().column(argument) }

// A binder turns names and SQL into expressions over a Scope, whose names it has indexed.
type binder struct {
	Scope
	zone    expr.Zone
	real    []*expr.Column // columns, then their fields, level by level
	virtual []*expr.Column
	exact   map[string]*expr.Column
	folded  map[string][]*expr.Column // by suggest.Fold of the name; made when first needed

	aggregation *aggregation // set while the arguments of agg/ are bound
}

func (s Scope) binder() *binder {
	b := &binder{Scope: s, zone: expr.InZone(s.Zone), exact: make(map[string]*expr.Column, len(s.Fields))}
	for i, field := range s.Fields {
		if column := (&expr.Column{Index: i, Field: field}); i < len(s.Fields)-s.Virtual {
			b.real = append(b.real, column)
		} else {
			b.virtual = append(b.virtual, column)
		}
	}
	for i := 0; i < len(b.real); i++ {
		column := b.real[i]
		if b.exact[column.Field.Name] == nil {
			b.exact[column.Field.Name] = column
		}
		if t := column.Type(); t.Kind == vector.Struct {
			for child := range t.Fields {
				b.real = append(b.real, column.Child(child))
			}
		}
	}
	return b
}

// visible returns the real columns, without their fields.
func (b *binder) visible() []*expr.Column { return b.real[:len(b.Fields)-b.Virtual] }

// find returns the column with a name, or nil if there is none. It is an error if
// there are several.
func (b *binder) find(name string) (*expr.Column, error) {
	if column := b.exact[name]; column != nil {
		return column, nil
	}
	if b.folded == nil {
		b.folded = map[string][]*expr.Column{}
		for _, column := range b.real {
			key := suggest.Fold(column.Field.Name)
			b.folded[key] = append(b.folded[key], column)
		}
	}
	key := suggest.Fold(name)
	if matches := b.folded[key]; len(matches) > 1 {
		return nil, fmt.Errorf("%q could be the column %+q or %+q; write it exactly", name, matches[0], matches[1])
	} else if len(matches) == 1 {
		return matches[0], nil
	}
	if key, ours := strings.CutPrefix(key, "@"); ours || len(b.virtual) > 0 {
		for _, column := range b.virtual {
			if column.Field.Name == key {
				return column, nil
			}
		}
	}
	return nil, nil
}

// findRaw is find for text that has not been percent-decoded, and may not need it.
func (b *binder) findRaw(raw string) (*expr.Column, error) {
	name := Unescape(raw)
	column, err := b.find(name)
	if column == nil && err == nil && name != raw {
		return b.find(raw)
	}
	if inner, quoted := unquote(name, '"'); column == nil && err == nil && quoted && !strings.Contains(inner, `"`) {
		return b.find(inner)
	}
	return column, err
}

// column is findRaw for a column that must exist.
func (b *binder) column(raw string) (*expr.Column, error) {
	column, err := b.findRaw(raw)
	if column == nil && err == nil {
		return nil, b.noColumn(strings.TrimSpace(Unescape(raw)))
	}
	return column, err
}

// An unknownColumn is the error for a name that matches nothing.
type unknownColumn struct{ name, table, hint string }

func (e *unknownColumn) Error() string {
	if e.table == "" {
		return fmt.Sprintf("no column %q; %s", e.name, e.hint)
	}
	return fmt.Sprintf("no column %q in %s; %s", e.name, e.table, e.hint)
}

func (b *binder) noColumn(name string) *unknownColumn {
	const maxListed = 12
	var names []string
	for _, column := range append(b.real[:len(b.real):len(b.real)], b.virtual...) {
		names = append(names, column.Field.Name)
	}
	err, visible := &unknownColumn{name: name, table: b.Name}, len(b.visible())
	if nearest, ok := suggest.Nearest(name, names); ok {
		err.hint = fmt.Sprintf("did you mean %q?", nearest)
		return err
	}
	err.hint = "its columns are " + strings.Join(names[:min(visible, maxListed)], ", ")
	if visible > maxListed {
		err.hint += fmt.Sprintf(" and %d more, which schema.csv lists", visible-maxListed)
	}
	return err
}
