package grammar

import (
	"regexp"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/lazyregexp"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
)

// An entry is the value for one key of a map with text keys, or of a variant: attrs.color.
// Any key may exist, so a mistake read as an entry would give nulls and no error. An entry
// is therefore the last reading tried, and its key has to look like one.

var (
	// wordKey cannot be taken for anything else, in SQL or in the word form.
	wordKey = lazyregexp.New(`^[\pL\pN\pM_]+$`)
	// headerKey, such as user-agent, is a key only where it is not valid SQL.
	headerKey = lazyregexp.New(`^[\pL\pN\pM_:@$-]+$`)
)

func hasEntries(t *vector.Type) bool {
	return t.Kind == vector.Map && t.Fields[0].Type.IsText() || expr.IsVariant(t)
}

// A namedValue is a column or an entry, with the name that it has in a result.
type namedValue struct {
	expr.Expr
	name string
}

// entry reads the parts of a dotted name as a column and keys, each of which leads into the
// value for the one before. It returns nil if they are not that, or if a key is refused.
func (b *binder) entry(parts []string, refused func(key string) bool) *namedValue {
	for at := min(len(parts)-1, maxDots); at > 0 && !refused(parts[at]); at-- {
		column, _ := b.find(strings.Join(parts[:at], "."))
		if column == nil || !hasEntries(column.Type()) {
			continue
		}
		var e expr.Expr = column
		for _, key := range parts[at:] {
			inner, err := expr.Subscript(e, expr.Quoted(key))
			if err != nil {
				return nil
			}
			e = inner
		}
		return &namedValue{Expr: e, name: column.Field.Name + "." + strings.Join(parts[at:], ".")}
	}
	return nil
}

// rawEntry reads COLUMN.KEY as it stands in the path, for keys of the given shape.
func (b *binder) rawEntry(raw string, shape func() *regexp.Regexp) *namedValue {
	return b.entry(strings.Split(strings.TrimSpace(Unescape(raw)), "."), func(key string) bool { return !shape().MatchString(key) })
}

// sqlEntry reads a dotted name that is not a column's.
func (b *binder) sqlEntry(n *sql.Node) *namedValue {
	if n.Kind != sql.Name {
		return nil
	}
	if column, _ := b.find(n.Text); column != nil {
		return nil
	}
	return b.entry(n.Parts, func(string) bool { return false })
}

// value reads a column or an entry that must exist.
func (b *binder) value(raw string) (*namedValue, error) {
	column, err := b.column(raw)
	if err == nil {
		return &namedValue{Expr: column, name: column.Field.Name}, nil
	}
	if entry := b.rawEntry(raw, headerKey); entry != nil {
		return entry, nil
	}
	return nil, err
}

// entryPredicate reads the word form, or COLUMN=VALUE, on an entry with a key of the given shape.
func (b *binder) entryPredicate(argument string, key func() *regexp.Regexp) (p Predicate, isEntry bool, err error) {
	if !slices.ContainsFunc(b.real, func(c *expr.Column) bool { return hasEntries(c.Type()) }) {
		return p, false, nil
	}
	// The first operator ends the keys, since any word after it could pass for another key.
	forms := wordForms(argument)
	slices.Reverse(forms)
	if form, ok := splitPlain(argument); ok {
		forms = append(forms, form)
	}
	for _, form := range forms {
		if column, _ := b.findRaw(form.subject); column != nil {
			continue
		}
		if entry := b.rawEntry(form.subject, key); entry != nil {
			p, err = b.bindWords(entry.Expr, form)
			return p, true, err
		}
	}
	return p, false, nil
}
