package views

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"prunefs/views/grammar"
)

// DuckDB takes any path segment with exactly one = for a hive partition, and silently
// overwrites the column of that name with the text after the sign. A path is refused
// unless that would change nothing.

// checkEquals returns an error if a segment of path would corrupt a column of q.
func checkEquals(path []string, q *query) error {
	for at, segment := range path {
		if strings.Count(segment, "=") != 1 {
			continue
		}
		name, value, _ := strings.Cut(segment, "=")
		for i, field := range q.checked.fields() {
			if !strings.EqualFold(field.Name, name) || slices.Contains(q.checked.columns[i].holds, segment) {
				continue
			}
			isPredicate := at > 0 && slices.Contains([]string{wordWhere, wordOr}, strings.TrimPrefix(path[at-1], "@"))
			return badArgument(fmt.Errorf("DuckDB would take %s for a partition and overwrite the column %q with %s; write %s instead",
				segment, field.Name, value, safeSpelling(name, value, isPredicate)))
		}
	}
	return nil
}

var (
	plainValue  = regexp.MustCompile(`^[\pL\pN_.:%-]+$`)
	quotedValue = regexp.MustCompile(`^'([^'%]*)'$`)
)

func safeSpelling(name, value string, isPredicate bool) string {
	switch quoted := quotedValue.FindStringSubmatch(value); {
	case !isPredicate:
		return name + "%3D" + value
	case plainValue.MatchString(value):
		return fmt.Sprintf("%s.eq.%s or %[1]s%%3D%[2]s", name, value)
	case quoted != nil:
		return fmt.Sprintf("%s.eq.%s or %[1]s==%[3]s", name, grammar.Escape(quoted[1]), value)
	}
	return name + "%3D" + value
}

// foldersOf returns the key=value folders on the way to a table that set a column.
func foldersOf(column string, table *place) (folders []string) {
	for _, name := range table.path {
		if key, _, ok := strings.Cut(name, "="); ok && grammar.Unescape(key) == column && table.kind == kindFolder {
			folders = append(folders, name)
		}
	}
	return folders
}
