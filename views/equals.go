package views

import (
	"fmt"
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
			safe := name + "%3D" + value
			if at > 0 && (step{word: strings.TrimPrefix(path[at-1], "@")}).takesAlternative() {
				safe = grammar.SafeSpelling(segment)
			}
			return badArgument(fmt.Errorf("DuckDB would take %s for a partition and overwrite the column %q with %s; write %s instead",
				segment, field.Name, value, safe))
		}
	}
	return nil
}

// foldersOf returns the key=value folders on the way to a table that set a column.
func foldersOf(column string, table *node) (folders []string) {
	for _, name := range table.path {
		if key, _, ok := strings.Cut(name, "="); ok && grammar.Unescape(key) == column && table.traits().Folder {
			folders = append(folders, name)
		}
	}
	return folders
}
