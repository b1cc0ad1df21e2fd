package output

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"unicode"

	"prunefs/scan/vector"
	"prunefs/views/bind"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

// Help is what the help file of one directory says.
type Help struct {
	Route *route.Route
	// Entries are the real names in the directory.
	Entries []string
	// Fields are the view's columns, if they are known. Problem says why not, if it can.
	Fields  []vector.Field
	Problem error
	Steps   []bind.Step
	// Works reports whether a path from the directory leads to a file.
	Works func(path string) bool
}

const (
	examples = 3
	// A help file is read by people, so it cuts longer lists short.
	mostEntries = 20
	mostColumns = 200
)

// String returns the text of the file.
func (h Help) String() string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, h.introduction())
	if h.Problem != nil {
		fmt.Fprintf(w, "\nIt cannot be read as it stands: %s\n", printable(h.Problem.Error()))
	}
	section := func(title string, lines []string) {
		if len(lines) > 0 {
			fmt.Fprintf(w, "\n%s\n  %s\n", title, strings.Join(lines, "\n  "))
		}
	}
	section("Inside", shortened(h.Entries, mostEntries, "ls", func(name string) string { return printable(name) + "/" }))
	section("Columns", shortened(h.Fields, mostColumns, "schema.csv", func(f vector.Field) string {
		return printable(f.Name) + "\t" + printable(f.Type.String())
	}))
	if h.Route.Current().Node.Table != nil {
		section("Steps, which apply from left to right", h.stepLines())
		section("Files", h.fileLines())
	}
	section("Examples, from this directory", h.examples())
	_ = w.Flush() // to memory
	return text.String()
}

func (h Help) introduction() string {
	r, v := h.Route, h.Route.Current()
	title, traits := printable(v.Node.Title()), v.Node.Traits()
	switch {
	case r.Dataset != nil:
		return fmt.Sprintf("This is a view of %s as a folder of Parquet files, for engines that read many at once.", title)
	case r.Pending != "":
		return fmt.Sprintf("This is the start of a step on %s. The next part of the path is the argument of %s/.", title, r.Pending)
	case r.Open != nil:
		return fmt.Sprintf("This is inside from/, at %s. Name a view from the root of the mount, and close it with end/.", title)
	case v.ListsValues():
		return fmt.Sprintf("This has a view of %s for each value of %s. List it to see them.", title, printable(v.Last().Argument))
	case len(v.Steps) > 0:
		return fmt.Sprintf("This is a view of %s. A path is a query: add steps to it, and then read a file.", title)
	case v.Node.Table == nil:
		return fmt.Sprintf("This is %s. Each directory in it is a table, or holds more of them.", title)
	case traits.Folder:
		return fmt.Sprintf("%s is a folder, and also one table of all the Parquet files below it.\n"+
			"ls shows only what is inside, but the steps and files on this page work here too.", title)
	}
	return fmt.Sprintf("%s is %s. A path is a query: add steps to it, and then read a file.", title, traits.Name)
}

func shortened[T any](items []T, most int, whole string, spell func(T) string) (lines []string) {
	for _, item := range items[:min(len(items), most)] {
		lines = append(lines, spell(item))
	}
	if len(items) > most {
		lines = append(lines, fmt.Sprintf("and %d more, which %s lists", len(items)-most, whole))
	}
	return lines
}

// printable keeps a name from a table from moving the cursor, or the columns of the page.
func printable(s string) string {
	if strings.ContainsFunc(s, func(c rune) bool { return !unicode.IsGraphic(c) || c == unicode.ReplacementChar }) {
		return fmt.Sprintf("%q", s)
	}
	return s
}

func (h Help) stepLines() (lines []string) {
	for _, step := range h.Steps {
		lines = append(lines, step.Word+"/"+step.Usage+"\t"+step.Help)
	}
	return lines
}

func (h Help) fileLines() (lines []string) {
	for _, file := range Of(h.Route.Current()) {
		lines = append(lines, file.Name+"\t"+file.help)
	}
	return append(lines,
		"as/NAME.csv\tany data file, under a name of your choice",
		"parts/, hive/\tthe rows as a folder of Parquet files",
		"error\twhat went wrong, if anything did")
}

// examples returns the first few candidates that work.
func (h Help) examples() (lines []string) {
	candidates := h.columnExamples()
	for _, name := range h.Entries[:min(len(h.Entries), examples)] {
		name = grammar.Escape(name)
		candidates = append(candidates, name+"/help", name+"/limit/10/data.txt", name+"/count")
	}
	candidates = append(candidates, "limit/10/data.txt", "count", csvFile, "as/rows.csv")
	if h.Route.Pending == route.As {
		candidates = []string{"rows.csv", "rows.txt", "rows.jsonl"}
	}
	// In the middle of a step no step can follow, so the examples go back out of it first.
	for up := 0; up <= len(h.Route.Path); up++ {
		for _, candidate := range candidates {
			if IsFile(candidate) && slices.Contains(h.Entries, candidate) {
				candidate = "@" + candidate
			}
			path := strings.Repeat("../", up) + candidate
			if len(lines) < examples && h.Works(path) {
				lines = append(lines, "cat "+path)
			}
		}
	}
	return lines
}

// columnExamples go from looking at rows, through filtering and sorting, to summing up.
func (h Help) columnExamples() []string {
	first := func(suits func(*vector.Type) bool) string {
		if i := slices.IndexFunc(h.Fields, func(f vector.Field) bool { return suits(f.Type) }); i >= 0 {
			return grammar.Escape(h.Fields[i].Name)
		}
		return ""
	}
	var names []string
	for _, f := range h.Fields[:min(len(h.Fields), 3)] {
		names = append(names, grammar.Escape(f.Name))
	}
	if len(names) == 0 {
		return nil
	}
	flat := first(func(t *vector.Type) bool { return t.Storage() != vector.Nested })
	number, text := first((*vector.Type).IsNumber), first((*vector.Type).IsText)
	candidates := []string{"select/" + strings.Join(names, ",") + "/limit/10/data.txt"}
	if number != "" {
		candidates = append(candidates, fmt.Sprintf("where/%s.gt.0/order/%[1]s.desc/limit/10/data.txt", number))
	}
	if text != "" {
		candidates = append(candidates, fmt.Sprintf("group/%s/agg/count/order/count.desc/limit/10/data.txt", text))
	}
	if flat != "" {
		candidates = append(candidates, fmt.Sprintf("agg/min.%s,max.%[1]s/data.txt", flat))
	}
	candidates = append(candidates, "where/"+names[0]+".notnull/count", "drop/"+names[0]+"/schema.csv")
	// A real entry would hide the word that a candidate starts with.
	for i, candidate := range candidates {
		if word, _, _ := strings.Cut(candidate, "/"); slices.Contains(h.Entries, word) {
			candidates[i] = "@" + candidate
		}
	}
	return candidates
}
