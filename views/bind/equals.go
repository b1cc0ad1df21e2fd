package bind

import (
	"fmt"
	"slices"
	"strings"

	"prunefs/views/grammar"
	"prunefs/views/route"
)

// DuckDB takes any path segment with exactly one = for a hive partition, and silently
// overwrites the column of that name with the text after the sign. A path is refused
// unless that would change nothing.

// checkEquals returns an error if a segment of path would corrupt a column of q.
func checkEquals(path []string, q *Query) error {
	for at, segment := range path {
		if strings.Count(segment, "=") != 1 {
			continue
		}
		name, value, _ := strings.Cut(segment, "=")
		for _, c := range q.Checked.columns[:q.Checked.visible] {
			if !strings.EqualFold(c.Field.Name, name) || slices.Contains(c.holds, segment) {
				continue
			}
			safe := name + "%3D" + value
			if at > 0 && isFilter(route.Step{Word: route.Word(path[at-1])}) {
				safe = grammar.SafeSpelling(segment)
			}
			return route.BadArgument(fmt.Errorf("DuckDB would take %s for a partition and overwrite the column %q with %s; write %s instead",
				segment, c.Field.Name, value, safe))
		}
	}
	return nil
}

// foldersOf returns the key=value folders on the way to a table that set a column.
func foldersOf(column string, n *route.Node) (folders []string) {
	for _, name := range n.Path {
		if key, _, ok := strings.Cut(name, "="); ok && grammar.Unescape(key) == column && n.Traits().Folder {
			folders = append(folders, name)
		}
	}
	return folders
}
