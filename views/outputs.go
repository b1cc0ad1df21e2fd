package views

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"prunefs/scan"
	"prunefs/scan/encode"
	"prunefs/scan/encode/parquetout"
	"prunefs/scan/store"
	"prunefs/scan/vector"
	"prunefs/views/spool"
)

// The output files that are not rows in a text format.
const (
	parquetFile  = "data.parquet"
	schemaFile   = "schema.csv"
	countFile    = "count"
	snapshotFile = "snapshot"
	explainFile  = "explain"
	analyzeFile  = "analyze"
	errorFile    = "error"
)

var textFormats = map[string]encode.Format{
	"data.csv": encode.CSV, "data.tsv": encode.TSV, "data.jsonl": encode.JSONL, "excel.csv": encode.Excel,
}

var listedOutputs = []string{"data.csv", "data.tsv", "data.jsonl", parquetFile, schemaFile, countFile, explainFile}

func isOutput(name string) bool {
	_, isText := textFormats[name]
	return isText || slices.Contains(listedOutputs, name) || name == snapshotFile || name == analyzeFile || name == errorFile
}

// maker gives the content of a file. It may scan with the run, which outlives the call.
type maker func(ctx context.Context, run *scan.Run) (encode.Segments, error)

// newFile describes the file at path, whose bytes depend only on the path and the version.
func (t *Tree) newFile(path []string, version string, content maker) *spool.Source {
	return &spool.Source{
		Key:  pathOf(path) + "\x00" + version,
		Path: pathOf(path),
		Open: func(ctx context.Context) (spool.Content, error) {
			run := scan.NewRun(t.env)
			segments, err := content(ctx, run)
			if err != nil {
				run.Close()
				return spool.Content{}, err
			}
			return spool.Content{Segments: segments, Progress: run.Progress, Close: run.Close}, nil
		},
	}
}

// reportTo makes the fate of a file show in the error file of a directory.
func (t *Tree) reportTo(directory []string, version string, file *spool.Source) {
	file.Failed = func(err error) { t.failures.record(directory, file.Path, version, err) }
	file.Succeeded = func() { t.failures.succeeded(directory, file.Path) }
}

func (t *Tree) lookupOutput(ctx context.Context, r *route) (Entry, error) {
	if table := r.view.table; r.output == snapshotFile && !table.traits().Versions {
		return Entry{}, notFound(needsDelta(snapshotFile, table))
	}
	q, err := t.plan(ctx, r)
	if err != nil {
		t.failures.record(r.directory(), "", "", err)
		return Entry{}, err
	}
	if by := r.view.last(); by.word == wordBy {
		return Entry{}, notFound(fmt.Errorf("by/%s has no files, only a directory for each value", by.argument))
	}
	file := t.newFile(r.path, q.version, func(ctx context.Context, run *scan.Run) (encode.Segments, error) {
		return t.output(ctx, run, r, q)
	})
	file.NeverEmpty = r.output != "data.jsonl"
	file.Estimate = func() (int64, bool) {
		bytes, remote := q.sourceBytes()
		small := bytes < 1<<20 && !remote
		switch r.output {
		case schemaFile, snapshotFile:
			return 1, true
		case countFile, explainFile, analyzeFile:
			return 1, small && r.output != analyzeFile
		}
		return max(bytes, 1), small
	}
	file.Volatile = r.output == analyzeFile
	t.reportTo(r.directory(), q.version, file)
	return Entry{ModTime: q.modTime, File: file}, nil
}

func (t *Tree) output(ctx context.Context, run *scan.Run, r *route, q *query) (encode.Segments, error) {
	switch r.output {
	case schemaFile:
		return encode.Text(ctx, run, schemaOf(q.checked.fields()), encode.CSV), nil
	case snapshotFile:
		return textSegments(fmt.Sprintln(q.table.Version)), nil
	case analyzeFile:
		report, err := t.analyze(ctx, run, r.path)
		return textSegments(report), err
	}
	rows, err := t.runnable(ctx, q)
	if err != nil {
		return nil, err
	}
	plan := rows.output()
	switch r.output {
	case parquetFile:
		return rows.parquet(ctx, run, plan, plan.Parts(ctx, run, scan.RowGroups)), nil
	case countFile:
		count, err := scan.Count(ctx, run, plan)
		return textSegments(fmt.Sprintln(count)), err
	case explainFile:
		report, err := explain(ctx, run, plan)
		return textSegments(report.String()), err
	}
	return encode.Text(ctx, run, plan, textFormats[r.output]), nil
}

func (r *relation) parquet(ctx context.Context, run *scan.Run, plan scan.Plan, parts partSequence) encode.Segments {
	return parquetout.Segments(ctx, run, plan.Fields(), parts, parquetout.Options{RowGroupRows: r.rowGroupRows})
}

func explain(ctx context.Context, run *scan.Run, plan scan.Plan) (*scan.Report, error) {
	report := new(scan.Report)
	return report, plan.Explain(ctx, run, report)
}

func textSegments(text string) encode.Segments {
	return func(yield func(encode.Segment, error) bool) { yield(encode.Bytes([]byte(text)), nil) }
}

func schemaOf(fields []vector.Field) scan.Plan {
	header := []vector.Field{
		{Name: "name", Type: vector.StringType}, {Name: "type", Type: vector.StringType}, {Name: "nullable", Type: vector.StringType},
	}
	var names, types, nullable []vector.Value
	for _, f := range fields {
		names = append(names, vector.Value{Text: f.Name})
		types = append(types, vector.Value{Text: f.Type.String()})
		nullable = append(nullable, vector.Value{Text: strconv.FormatBool(f.Nullable)})
	}
	text := vector.StringType
	return scan.Values(header, []*vector.Vector{vector.Of(text, names...), vector.Of(text, types...), vector.Of(text, nullable...)})
}

// analyze runs a view from its path, so that what it measures includes the metadata
// that is not in the cache.
func (t *Tree) analyze(ctx context.Context, run *scan.Run, path []string) (string, error) {
	var meter store.Meter
	ctx, started := store.WithMeter(ctx, &meter), time.Now()
	r, err := t.walk(ctx, path, t.findFresh)
	if err != nil {
		return "", err
	}
	q, err := t.plan(ctx, r)
	if err != nil {
		return "", err
	}
	rows, err := t.runnable(ctx, q)
	if err != nil {
		return "", err
	}
	plan := rows.output()
	var returned int64
	for count, err := range scan.Ordered(ctx, run, plan.Parts(ctx, run, scan.Slices), produceAndCount) {
		if err != nil {
			return "", err
		}
		returned += count
	}
	// Explaining may read footers that the run never needed, so measure first.
	bytes, requests, took := meter.Bytes.Load(), meter.Requests.Load(), time.Since(started)
	report, err := explain(ctx, run, plan)
	if err != nil {
		return "", err
	}
	report.Set("estimated rows", fmt.Sprint(report.EstimatedRows))
	run.Analysis(report)
	report.Set("rows returned", fmt.Sprint(returned))
	report.Set("bytes read", fmt.Sprint(bytes))
	report.Set("requests", fmt.Sprint(requests))
	report.Set("time", fmt.Sprintf("%.3fs", took.Seconds()))
	return report.String(), nil
}

// produceAndCount decodes every column of a part, even if its row count is known.
func produceAndCount(ctx context.Context, part scan.Part) (rows int64, err error) {
	err = part.Produce(ctx, func(b *vector.Batch) error {
		rows += int64(b.Rows)
		return nil
	})
	return rows, err
}

// sourceBytes returns the size of all the files behind a query, and whether any is remote.
func (q *query) sourceBytes() (bytes int64, remote bool) {
	for i := range q.table.Files.Len() {
		object := q.table.Files.File(i).Object
		bytes += object.Size
		remote = remote || object.Store.Remote()
	}
	for _, inner := range q.inner {
		innerBytes, innerRemote := inner.sourceBytes()
		bytes += innerBytes
		remote = remote || innerRemote
	}
	return bytes, remote
}
