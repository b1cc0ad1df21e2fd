package grammar

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/expr"
	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// Folders such as month=01 give a text column, since a number would lose the zero. Users
// still think of it as a number, and month.gt.2 would quietly keep no month at all.

// folderValueTypes are the types that such a column may stand for, by their names in SQL.
var folderValueTypes = []struct {
	name string
	t    *vector.Type
}{
	{"bigint", vector.Int64Type},
	{"double", vector.Float64Type},
	{"boolean", vector.BoolType},
	{"timestamp", vector.TimestampType(vector.Micros, true)},
}

// nullWords are what some writers call the folder of a null. They are read as text.
var nullWords = []string{"", "NULL", "null", "None"}

// spellingMistake catches an unquoted value that picks other folders as text than by its meaning.
func (b *binder) spellingMistake(subject expr.Expr, form wordForm) error {
	column, isColumn := subject.(*expr.Column)
	if !isColumn || b.Spellings == nil {
		return nil
	}
	spellings := b.Spellings(column)
	for i, raw := range splitValues(form.value) {
		op := strings.TrimPrefix(form.op, "not")
		if op == "between" {
			op = []string{"ge", "le"}[i]
		}
		value, quoted := wordValue(raw)
		_, exists := slices.BinarySearch(spellings, value)
		boundary, compares := boundaries[op]
		if quoted || !compares || exists && boundary == 0 {
			continue
		}
		for _, meaning := range folderValueTypes {
			if folder, differs := misorderedFolder(meaning.t, spellings, value, boundary); differs {
				return fmt.Errorf("%s is text from the names of folders, so %q does not compare with %q as a %s would; "+
					"spell the value as the folders do, write cast(%[5]s as %[4]s).%[6]s.%[7]s, or put it in single quotes to compare text",
					column, value, folder, meaning.name, form.subject, form.op, form.value)
			}
		}
	}
	return nil
}

// boundaries gives, for each operator, the one result of a three-way comparison that decides
// it: lt and ge both turn on whether that is -1.
var boundaries = map[string]int{"eq": 0, "ne": 0, "in": 0, "lt": -1, "ge": -1, "gt": 1, "le": 1}

// misorderedFolder returns a folder's value that passes a comparison as text and fails it as
// type t, or the reverse. It finds none unless all the folders' values are of that type.
func misorderedFolder(t *vector.Type, spellings []string, value string, boundary int) (folder string, differs bool) {
	meant, err := text.Parse(t, value)
	if err != nil {
		return "", false
	}
	for _, spelling := range spellings {
		if slices.Contains(nullWords, spelling) {
			continue
		}
		v, err := text.Parse(t, spelling)
		if err != nil {
			return "", false
		}
		order := cmp.Or(cmp.Compare(v.Int, meant.Int), cmp.Compare(v.Float, meant.Float))
		if !differs && (order == boundary) != (strings.Compare(spelling, value) == boundary) {
			folder, differs = spelling, true
		}
	}
	return folder, differs
}
