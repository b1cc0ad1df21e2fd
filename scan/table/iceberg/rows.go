package iceberg

import (
	"context"
	"fmt"

	"prunefs/scan"
	"prunefs/scan/budget"
	"prunefs/scan/expr"
	"prunefs/scan/filescan"
	"prunefs/scan/table"
	"prunefs/scan/vector"
)

// Applying deletes takes reading Parquet files: the delete files, and the key columns of a
// data file. Each is read as a table of one file, by the scan that reads all others.

type oneFile struct{ file table.File }

func (oneFile) Len() int                                  { return 1 }
func (o oneFile) File(int) table.File                     { return o.file }
func (oneFile) Bounds(*expr.Column) func(int) expr.Bounds { return nil }

func (s *state) tableOf(file table.File, fields []vector.Field) *table.Snapshot {
	return &table.Snapshot{Fields: fields, MatchByID: true, NameMapping: s.metadata.nameMapping, Files: oneFile{file}}
}

// deleteFile leaves out the entry's count of rows, which nothing needs and writers get wrong.
func (s *state) deleteFile(e *entry) table.File {
	file := s.describe(e, s.paths.name(e.location()), parquetFormat)
	file.Rows = scan.Unknown
	return file
}

// readPlan returns the plan of some columns or struct fields of a table.
func readPlan(snapshot *table.Snapshot, columns []*expr.Column) scan.Plan {
	fields := make([]vector.Field, len(columns))
	for i, c := range columns {
		fields[i] = c.Field
	}
	return filescan.Read(snapshot).(scan.TableScan).Choose(fields, columns)
}

// rowNumber returns the table's file_row_number, the last column that the scan adds.
func rowNumber(snapshot *table.Snapshot) *expr.Column {
	columns := scan.ColumnsOf(filescan.Read(snapshot).Fields())
	return columns[len(columns)-1]
}

// readRows lends the rows of a plan over a table of one file to visit, in order.
func (s *state) readRows(ctx context.Context, snapshot *table.Snapshot, plan scan.Plan, visit func(*vector.Batch) error) error {
	ctx, run := budget.WithTask(ctx), scan.NewRun(s.env)
	defer run.Close()
	return scan.Consume(ctx, run, plan.Parts(ctx, run, scan.RowGroups), func(batch *vector.Batch) error {
		if err := visit(batch); err != nil {
			return fmt.Errorf("%s: %w", snapshot.Files.File(0).Object.URL(), err)
		}
		return nil
	})
}
