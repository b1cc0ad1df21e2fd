package bind

import (
	"slices"
	"time"

	"prunefs/scan"
	"prunefs/scan/encode"
	"prunefs/scan/encode/parquetout"
	"prunefs/scan/expr"
	"prunefs/scan/logical"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
)

// Relation is the result of some steps.
type Relation struct {
	// Plan gives the rows, and Logical is the tree that it was built from.
	Plan    scan.Plan
	Logical logical.Node
	// Notes are lines for explain about the steps themselves.
	Notes []scan.Note
	// MixesFiles is set once a row may depend on more than its own file.
	MixesFiles bool

	// What the steps said about the output. Zero means that none did.
	Zone *time.Location
	CSV  encode.CSVOptions

	node logical.Node // as the steps were written
	// columns are those that users see, and after them the virtual ones for as long as
	// rows belong to files. Any step can name those, and the output drops them.
	columns      []column
	visible      int
	nextID       int
	rowGroupRows int64
	by           *expr.Column // what the last by/ named
	title        string
}

// column is one column of a relation, and what is known about its values.
type column struct {
	*expr.Column          // with its id
	source       int      // the field of the table that it is, or computed
	holds        []string // COLUMN=VALUE segments whose value every row has
	// locate is set for a column of a text table, and says where a value stands in it.
	locate func(value string) string
}

const computed = -1

// PositionOf returns where a field of the table is in the output, or -1.
func (r *Relation) PositionOf(field int) int {
	return slices.IndexFunc(r.columns[:r.visible], func(c column) bool { return c.source == field })
}

// ParquetOptions are those that the steps ask for.
func (r *Relation) ParquetOptions() parquetout.Options {
	return parquetout.Options{RowGroupRows: r.rowGroupRows}
}

func (r *Relation) scope() grammar.Scope {
	fields := make([]vector.Field, len(r.columns))
	for i, c := range r.columns {
		fields[i] = c.Field
	}
	return grammar.Scope{Name: r.title, Fields: fields, Virtual: len(fields) - r.visible, Zone: r.Zone}
}

// withIDs restates an expression over the scope, whose columns go by position, for the plan.
func (r *Relation) withIDs(e expr.Expr) expr.Expr {
	return expr.Replace(e, func(c *expr.Column) expr.Expr {
		return &expr.Column{Index: r.columns[c.Index].Index, Path: c.Path, Field: c.Field}
	})
}

func (r *Relation) allWithIDs(exprs []expr.Expr) []expr.Expr {
	restated := make([]expr.Expr, len(exprs))
	for i, e := range exprs {
		restated[i] = r.withIDs(e)
	}
	return restated
}

// columnOf returns the column that an expression over the scope is, if it is a whole one.
func (r *Relation) columnOf(e expr.Expr) column {
	if c, ok := e.(*expr.Column); ok && len(c.Path) == 0 {
		return r.columns[c.Index]
	}
	return column{source: computed}
}

// newColumn returns a computed column with an id of its own.
func (r *Relation) newColumn(field vector.Field) column {
	r.nextID++
	return column{Column: &expr.Column{Index: r.nextID - 1, Field: field}, source: computed}
}

// newColumns returns a column for the result of each of some expressions over the scope.
func (r *Relation) newColumns(outputs grammar.Outputs) []column {
	columns := make([]column, len(outputs.Exprs))
	for i, e := range outputs.Exprs {
		columns[i] = r.columnOf(e)
		columns[i].Column = r.newColumn(vector.Field{Name: outputs.Names[i], Type: e.Type(), Nullable: expr.Nullable(e)}).Column
	}
	return columns
}

func references(columns []column) []*expr.Column {
	refs := make([]*expr.Column, len(columns))
	for i, c := range columns {
		refs[i] = c.Column
	}
	return refs
}

// scan starts the relation anew from a source, whose last fields may be virtual.
func (r *Relation) scan(source scan.Plan, visible int) {
	node := &logical.Scan{Name: r.title, Source: source, FirstID: r.nextID}
	_, node.TakesFilters = source.(scan.TableScan)
	r.columns, r.visible = nil, visible
	for _, field := range source.Fields() {
		r.columns = append(r.columns, r.newColumn(field))
	}
	node.Outputs = references(r.columns)
	r.node = node
}

// project replaces the visible columns with expressions over the scope.
func (r *Relation) project(outputs grammar.Outputs) {
	visible := len(outputs.Exprs)
	outputs.Names, outputs.Exprs = slices.Clip(outputs.Names), slices.Clip(outputs.Exprs)
	for i := r.visible; i < len(r.columns); i++ {
		field := r.columns[i].Field
		outputs.Names, outputs.Exprs = append(outputs.Names, field.Name), append(outputs.Exprs, &expr.Column{Index: i, Field: field})
	}
	columns := r.newColumns(outputs)
	r.node = &logical.Project{Input: r.node, Outputs: references(columns), Exprs: r.allWithIDs(outputs.Exprs)}
	r.columns, r.visible = columns, visible
}

// build sets the Plan of the visible columns.
func (r *Relation) build(rewrite bool) (err error) {
	wanted := references(r.columns[:r.visible])
	r.Logical = r.node
	if rewrite {
		r.Logical = logical.Rewrite(r.node, wanted)
	}
	r.Plan, err = logical.Build(r.Logical, wanted)
	return err
}
