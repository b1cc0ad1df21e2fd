package grammar

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
)

// addStar adds all the columns, or for NAME.* the fields of a struct under their own names.
func (b *binder) addStar(outputs *Outputs, item sql.Item) error {
	columns, prefix := b.visible(), ""
	if len(item.Node.Parts) > 0 {
		parent, err := b.column(Escape(strings.Join(item.Node.Parts, ".")))
		if err != nil {
			return err
		}
		if parent.Type().Kind != vector.Struct {
			return fmt.Errorf("%s gives the fields of a struct, but %s is of type %s", item.Node, parent, parent.Type())
		}
		columns, prefix = nil, parent.Field.Name+"."
		for i := range parent.Type().Fields {
			columns = append(columns, parent.Child(i))
		}
	}
	var dropped []*expr.Column
	for _, n := range item.Exclude {
		column, err := b.column(Escape(prefix + n.Text))
		if err != nil {
			return err
		}
		dropped = append(dropped, column)
	}
	star, err := allBut(columns, dropped)
	if err == nil {
		err = b.replace(star, prefix, item.Replace)
	}
	for i, name := range star.Names {
		outputs.add(strings.TrimPrefix(name, prefix), star.Exprs[i])
	}
	return err
}

// replace applies REPLACE to the outputs of a star, whose names start with a prefix.
func (b *binder) replace(star Outputs, prefix string, replacements []sql.Item) error {
	replaced := map[int]bool{}
	for _, item := range replacements {
		column, err := b.column(Escape(prefix + item.Alias))
		if err != nil {
			return fmt.Errorf("REPLACE needs a column to replace, and with/ adds one: %w", err)
		}
		at := slices.Index(star.Names, column.Field.Name)
		if at < 0 || replaced[at] {
			return fmt.Errorf("REPLACE names %s, which is replaced already or is not among the columns of the *", column)
		}
		replaced[at] = true
		star.Exprs[at], err = b.bind(item.Node)
		if err != nil {
			return err
		}
	}
	return nil
}

// allBut returns the columns without the dropped ones, which may be fields inside them.
func allBut(columns, dropped []*expr.Column) (Outputs, error) {
	var outputs Outputs
	for _, column := range columns {
		if t := typeWithout(column, dropped); t != nil {
			e, err := expr.Cast(column, t)
			if err != nil {
				return Outputs{}, err
			}
			outputs.add(column.Field.Name, e)
		}
	}
	if len(outputs.Names) == 0 {
		return Outputs{}, errors.New("that would leave no columns")
	}
	return outputs, nil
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
		field.Type = typeWithout(column.Child(i), dropped)
		if field.Type != nil {
			kept = append(kept, field)
		}
	}
	if len(kept) == 0 {
		return nil
	}
	return &vector.Type{Kind: vector.Struct, Fields: kept}
}
