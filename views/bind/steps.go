package bind

import (
	"prunefs/scan/table"
	"prunefs/views/route"
)

// The words that some code beside their own row must know.
const (
	wordSelect = "select"
	wordWith   = "with"
	wordOr     = "or"
	wordLimit  = "limit"
	wordOffset = "offset"
	wordGroup  = "group"
	wordAgg    = "agg"
	wordPer    = "per"
	wordSample = "sample"
	wordZone   = "tz"
	wordCSV    = "csv"
	wordMeta   = "meta"
)

// Step is one kind of step.
type Step struct {
	Word string
	// Usage is what follows the word, and Help what the step gives, for the help file.
	Usage, Help string
	// Listed steps show in the directories where they may stand.
	Listed bool

	shape route.Shape
	// misplaced, if set, says why the step cannot follow a view.
	misplaced func(b *Binder, before *route.View, word string) error
	// request is set for a step that chooses the table's files, and bind for any other.
	request func(route.Step) (table.Request, error)
	bind    func(*binding, route.Step) error
}

// allSteps returns every step, in the order in which they are listed.
func allSteps() []Step {
	return []Step{
		{Word: wordSelect, Usage: "a,b*2 as c", Help: "these columns, which may be computed", Listed: true, bind: (*binding).selectColumns},
		{Word: "drop", Usage: "a,b", Help: "all columns but these", Listed: true, bind: (*binding).drop},
		{Word: wordWith, Usage: "a+b as c", Help: "all columns, and these too", Listed: true, bind: (*binding).with},
		{Word: route.Where, Usage: "a.gt.5", Help: "the rows that match; a.in/from/VIEW/end takes values from another view", Listed: true, shape: route.Nesting, bind: (*binding).where},
		{Word: "order", Usage: "a,b.desc", Help: "sorted rows", Listed: true, bind: (*binding).sort},
		{Word: wordLimit, Usage: "N", Help: "the first N rows", Listed: true, bind: (*binding).limit},
		{Word: wordOffset, Usage: "N", Help: "all but the first N rows", Listed: true, bind: (*binding).limit},
		{Word: wordGroup, Usage: "a,b", Help: "one row for each distinct key", Listed: true, bind: (*binding).group},
		{Word: wordAgg, Usage: "count,sum.a", Help: "aggregates, for each group if it follows group/", Listed: true, bind: (*binding).group},
		{Word: "rowgroup", Usage: "N", Help: "N rows in each row group of data.parquet", Listed: true, bind: (*binding).rowGroup},
		{Word: "by", Usage: "a/", Help: "a directory for each value of a column", Listed: true, shape: route.Listing, bind: (*binding).chooseBy},
		{Word: wordOr, Usage: "a.lt.0", Help: "an alternative to the where/ before it", Listed: true, shape: route.Nesting, misplaced: afterWhere},

		{Word: "files", Usage: "PATTERN", Help: "only these files of the folder", Listed: true, misplaced: firstOnFolder, request: byPatterns},
		{Word: "version", Usage: "N", Help: "the table at a version", Listed: true, misplaced: firstIf(HasVersions), request: byVersion},
		{Word: "asof", Usage: "TIME", Help: "the table as it was then", Listed: true, misplaced: firstIf(HasVersions), request: byTime},
		{Word: "ref", Usage: "NAME", Help: "a branch or tag of the table", misplaced: firstIf(hasRefs), request: byRef},
		{Word: "changes", Usage: "FROM,TO", Help: "the rows that these versions changed", misplaced: firstIf(hasChanges), request: byChanges},
		{Word: wordMeta, Usage: "NAME", Help: "tables about the files; list meta/ for their names", misplaced: afterSource, bind: (*binding).metadata},

		{Word: "join", Usage: "KEYS/from/VIEW/end", Help: "the rows that match one of another view, with its columns", shape: route.Nesting, bind: (*binding).innerJoin},
		{Word: "leftjoin", Usage: "KEYS/from/VIEW/end", Help: "the same, but rows with no match stay", shape: route.Nesting, bind: (*binding).leftJoin},
		{Word: wordPer, Usage: "a,b/limit/N", Help: "the first N rows of each key", bind: (*binding).limitPerKey},
		{Word: "unnest", Usage: "a", Help: "one row for each element of a list, or entry of a map", bind: (*binding).unnest},
		{Word: wordSample, Usage: "N", Help: "N rows drawn evenly, or a fraction such as 0.01", bind: (*binding).sample},
		{Word: wordZone, Usage: "Europe/Paris", Help: "timestamps in that zone from here on", shape: route.Zoned, bind: (*binding).setZone},
		{Word: wordCSV, Usage: "sep.semicolon", Help: "options for data.csv, or a set of them: r, postgres, sqlite", bind: (*binding).csvOptions},

		mistake("sort", "order/, as in order/a,b.desc"),
		mistake("filter", "where/, as in where/a.gt.5"),
		mistake("head", "limit/, as in limit/10"),
		mistake("top", "order/ and limit/, as in order/a.desc/limit/10"),
		mistake("columns", "select/, as in select/a,b, or read schema.csv for their names"),
		mistake("distinct", "group/, as in group/a,b, or agg/distinct.a to count the values"),
	}
}
