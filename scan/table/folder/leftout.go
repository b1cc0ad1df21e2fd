package folder

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"prunefs/scan"
	"prunefs/scan/table"
)

// reason says why a file is not part of its folder's table, in the words of explain.
type reason string

const (
	hasOtherEnding reason = "not named as Parquet"
	isEmpty        reason = "empty"
	isNotParquet   reason = "not Parquet"
	wasRemoved     reason = "removed by a Databricks commit"
	isUncommitted  reason = "not committed by its Databricks transaction"
	isNotInLog     reason = "not in the Spark stream's log"
)

// omission is a file that is left out.
type omission struct {
	path   string
	reason reason
}

// omissions sums up the files that a table leaves out for one reason.
type omissions struct {
	count    int
	examples []string // the first few names
}

func summarise(names []string) omissions {
	const maxExamples = 10
	slices.SortFunc(names, table.CompareNames)
	return omissions{len(names), slices.Clone(names[:min(len(names), maxExamples)])}
}

// omissionNotes returns the lines of explain that count the files left out, and name some.
func omissionNotes(byReason map[reason]omissions) (notes []scan.Note) {
	total := 0
	for _, why := range slices.Sorted(maps.Keys(byReason)) {
		o := byReason[why]
		if o.count == 0 {
			continue
		}
		names := strings.Join(o.examples, ", ")
		if more := o.count - len(o.examples); more > 0 {
			names += fmt.Sprintf(" and %d more", more)
		}
		notes, total = append(notes, scan.Note{Key: fmt.Sprintf("left out (%s)", why), Value: names}), total+o.count
	}
	if total == 0 {
		return nil
	}
	return slices.Insert(notes, 0, scan.Note{Key: "files left out", Value: strconv.Itoa(total)})
}
