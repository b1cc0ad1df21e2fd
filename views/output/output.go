// Package output makes the files in a view's directory. Each is one row of the table in
// this file, but for help and error, which are about the directory and not its rows.
package output

import (
	"context"
	"fmt"
	"slices"
	"strconv"

	"prunefs/scan"
	"prunefs/scan/aggregate"
	"prunefs/scan/encode"
	"prunefs/scan/encode/parquetout"
	"prunefs/scan/encode/xlsx"
	"prunefs/scan/table"
	"prunefs/scan/vector"
	"prunefs/views/bind"
	"prunefs/views/route"
)

// File is one kind of output file.
type File struct {
	Name string
	// Listed files show in their directory. The others answer to their name.
	Listed bool
	// Needs, if set, is what a table's format must offer for the file to exist.
	Needs func(table.Traits) bool
	// Volatile files are made anew each time that they are opened.
	Volatile bool

	help string
	cost cost
	// mayBeEmpty is set for a file that has no header.
	mayBeEmpty bool
	write      func(context.Context, Request) (encode.Segments, error)
}

// cost says what making a file takes.
type cost uint8

const (
	allRows    cost = iota // a scan, with output in proportion
	shortText              // perhaps a scan, for a few lines
	noScanning             // only what a lookup has read already
)

// Request is what a file is made from.
type Request struct {
	Run   *scan.Run
	Query *bind.Query
	// Replan resolves the file's path anew.
	Replan func(context.Context) (*bind.Query, error)
}

const csvFile = "data.csv"

// files is in the order in which they are listed.
var files = []File{
	{Name: csvFile, Listed: true, help: "the rows as CSV", write: textAs(encode.CSV)},
	{Name: "data.tsv", Listed: true, help: "the rows with tabs between values", write: textAs(encode.TSV)},
	{Name: "data.jsonl", Listed: true, help: "a JSON object for each row", mayBeEmpty: true, write: textAs(encode.JSONL)},
	{Name: "data.parquet", Listed: true, help: "the rows with their types", write: ofRows(parquet)},
	{Name: "data.txt", help: "the rows aligned, for people", write: ofRows(aligned)},
	{Name: "data.xlsx", help: "a spreadsheet with typed cells", write: ofRows(spreadsheet)},
	{Name: "excel.csv", help: "CSV with a byte-order mark, and no formulas", write: textAs(encode.Excel)},
	{Name: "schema.csv", Listed: true, help: "the columns and their types", cost: noScanning, write: schema},
	{Name: "count", Listed: true, help: "the number of rows", cost: shortText, write: count},
	{Name: "summary", help: "each column's nulls, range, mean and quartiles", cost: shortText, write: summarized(aligned)},
	{Name: "summary.csv", help: "the same as CSV", cost: shortText, write: summarized(delimited(encode.CSV))},
	{Name: "explain", Listed: true, help: "what will be read, and what skipped", cost: shortText, write: explain},
	{Name: "analyze", help: "the same, measured by running the view", Volatile: true, cost: shortText, write: analyze},
	{Name: "snapshot", Listed: true, help: "the version in use", Needs: bind.HasVersions, cost: noScanning, write: snapshot},
}

// Named returns the file of a name.
func Named(name string) (File, bool) {
	i := slices.IndexFunc(files, func(f File) bool { return f.Name == name })
	if i < 0 {
		return File{}, false
	}
	return files[i], true
}

// IsFile reports whether a name is that of any file in a view's directory.
func IsFile(name string) bool {
	_, found := Named(name)
	return found || name == route.ErrorFile || name == route.HelpFile
}

// Of returns the files that a view has.
func Of(v *route.View) []File {
	return slices.DeleteFunc(slices.Clone(files), func(f File) bool {
		return f.Needs != nil && !f.Needs(v.Node.Traits()) || !f.TakesOptions(v) || v.ListsValues()
	})
}

// TakesOptions reports whether the file would heed the view's csv/ step, if it has one.
func (f File) TakesOptions(v *route.View) bool { return f.Name == csvFile || !bind.HasCSVOptions(v) }

// Help says in a few words what the file holds.
func (f File) Help() string { return f.help }

// Scans reports whether making the file may read rows.
func (f File) Scans() bool { return f.cost != noScanning }

// NeverEmpty reports whether the file has at least one byte, whatever the rows.
func (f File) NeverEmpty(q *bind.Query) bool { return !f.mayBeEmpty && !q.Checked.CSV.MayBeEmpty() }

// Estimate is spool.Source.Estimate for the file.
func (f File) Estimate(q *bind.Query) (size int64, cheap bool) {
	if !f.Scans() {
		return 1, true
	}
	const smallSource = 1 << 20
	bytes, remote := q.SourceBytes()
	cheap = bytes < smallSource && !remote && !f.Volatile
	if f.cost == shortText {
		return 1, cheap
	}
	return max(bytes, 1), cheap
}

// Write returns the file's content. It may scan with the run, which outlives the call.
func (f File) Write(ctx context.Context, request Request) (encode.Segments, error) {
	return f.write(ctx, request)
}

// An encoder gives the bytes of a plan, in the way that a view's steps ask for.
type encoder func(ctx context.Context, run *scan.Run, view *bind.Relation, plan scan.Plan) encode.Segments

func ofRows(format encoder) func(context.Context, Request) (encode.Segments, error) {
	return func(ctx context.Context, r Request) (encode.Segments, error) {
		rows, err := r.Query.Rows(ctx)
		if err != nil {
			return nil, err
		}
		return format(ctx, r.Run, rows, rows.Plan), nil
	}
}

func summarized(format encoder) func(context.Context, Request) (encode.Segments, error) {
	return ofRows(func(ctx context.Context, run *scan.Run, view *bind.Relation, plan scan.Plan) encode.Segments {
		return format(ctx, run, view, aggregate.Summary(plan, view.Zone))
	})
}

func textAs(format encode.Format) func(context.Context, Request) (encode.Segments, error) {
	return ofRows(delimited(format))
}

func delimited(format encode.Format) encoder {
	return func(ctx context.Context, run *scan.Run, view *bind.Relation, plan scan.Plan) encode.Segments {
		return encode.TextWith(ctx, run, plan, encode.Options{Format: format, Zone: view.Zone, CSV: view.CSV})
	}
}

func aligned(ctx context.Context, run *scan.Run, view *bind.Relation, plan scan.Plan) encode.Segments {
	return encode.Aligned(ctx, run, plan, view.Zone)
}

func spreadsheet(ctx context.Context, run *scan.Run, view *bind.Relation, plan scan.Plan) encode.Segments {
	return xlsx.Segments(ctx, run, plan, view.Zone)
}

func parquet(ctx context.Context, run *scan.Run, view *bind.Relation, plan scan.Plan) encode.Segments {
	return parquetout.Segments(ctx, run, plan.Fields(), plan.Parts(ctx, run, scan.RowGroups), view.ParquetOptions())
}

func count(ctx context.Context, r Request) (encode.Segments, error) {
	rows, err := r.Query.Rows(ctx)
	if err != nil {
		return nil, err
	}
	n, err := scan.Count(ctx, r.Run, rows.Plan)
	return Text(fmt.Sprintln(n)), err
}

func snapshot(_ context.Context, r Request) (encode.Segments, error) {
	return Text(fmt.Sprintln(r.Query.Snapshot.Version)), nil
}

func schema(ctx context.Context, r Request) (encode.Segments, error) {
	var names, types, nullable []vector.Value
	for _, f := range r.Query.Checked.Plan.Fields() {
		names = append(names, vector.Value{Text: f.Name})
		types = append(types, vector.Value{Text: f.Type.String()})
		nullable = append(nullable, vector.Value{Text: strconv.FormatBool(f.Nullable)})
	}
	text := vector.StringType
	header := []vector.Field{{Name: "name", Type: text}, {Name: "type", Type: text}, {Name: "nullable", Type: text}}
	rows := scan.Values(header, []*vector.Vector{vector.Of(text, names...), vector.Of(text, types...), vector.Of(text, nullable...)})
	return encode.Text(ctx, r.Run, rows, encode.CSV), nil
}

// Text returns the content of a file that is already in memory.
func Text(content string) encode.Segments {
	return func(yield func(encode.Segment, error) bool) { yield(encode.Bytes([]byte(content)), nil) }
}
