// Package meta shows a table's Parquet metadata as tables of their own.
//
// schema, chunks, files and kv list what the footers say, trusted or not, under the
// column names and in the spellings of DuckDB's parquet_* functions. Each file is one
// part, whose rows are made only when it is produced. clustering instead sums up the
// bounds that a scan would really prune by. None of them reads a data page.
package meta

import (
	"context"
	"iter"

	"prunefs/scan"
	"prunefs/scan/filescan"
	"prunefs/scan/parallel"
	"prunefs/scan/parquet"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// Names lists the tables that Open knows.
var Names = []string{"schema", "chunks", "files", "kv", "clustering"}

// Open returns the metadata table of that name, if there is one.
func Open(name string, snapshot *table.Snapshot) (scan.Plan, bool) {
	switch name {
	case "schema":
		return perFile(snapshot, schemaFields, schemaRows), true
	case "chunks":
		return perFile(snapshot, chunkFields, chunkRows), true
	case "files":
		return perFile(snapshot, fileFields, fileRows), true
	case "kv":
		return perFile(snapshot, keyValueFields, keyValueRows), true
	case "clustering":
		return clustering(snapshot), true
	default:
		return nil, false
	}
}

// source is one file to describe.
type source struct {
	table.File
	footer *parquet.Footer
}

// describer adds the rows of one file to out.
type describer func(ctx context.Context, file source, out *rowWriter) error

func perFile(snapshot *table.Snapshot, fields []vector.Field, describe describer) scan.Plan {
	return scan.Generate(fields, func(ctx context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
		return func(yield func(scan.Part, error) bool) {
			listed, err := snapshot.WithFiles(ctx, nil)
			if err != nil {
				yield(scan.Part{}, err)
				return
			}
			files := func(yield func(table.File, error) bool) {
				for i := range listed.Files.Len() {
					if file := listed.Files.File(i); !yield(file, file.Err) {
						return
					}
				}
			}
			// This loads the footers in parallel. A part finds its own in the cache
			// again, and so holds none while it waits.
			window := func(file table.File, _ int) int { return filescan.FootersAhead(run.Env, file.Object) }
			parallel.Map(ctx, files, window, func(ctx context.Context, file table.File) (scan.Part, error) {
				_, err := filescan.LoadFooter(ctx, run.Env, &file, 0)
				return filePart(run, file, fields, describe), err
			})(yield)
		}
	})
}

func filePart(run *scan.Run, file table.File, fields []vector.Field, describe describer) scan.Part {
	produce := func(ctx context.Context, emit func(*vector.Batch) error) error {
		footer, err := filescan.Footer(ctx, run.Env, file.Object)
		if err != nil {
			return err
		}
		out := newRowWriter(fields, func(columns []*vector.Vector) error {
			return run.PartOf(columns).Produce(ctx, emit)
		})
		if err := describe(ctx, source{File: file, footer: footer}, out); err != nil {
			return err
		}
		return out.flush()
	}
	return scan.Part{Rows: scan.Unknown, Produce: produce}
}
