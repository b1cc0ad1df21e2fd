// Package bind gives the steps of a view their meaning. It takes a snapshot of each table
// in the view, resolves names and checks types against them, and builds a logical plan.
//
//	steps.go       one row for each step
//	query.go       snapshots
//	binding.go     steps to plan nodes, with the files beside it for the larger steps
//	partitions.go  which footers of a folder need not be read
//	identity.go    when two results are the same
//
// Binding reads metadata and never a data page. Only Query.Rows and Query.Values may scan.
package bind

import (
	"prunefs/scan/table"
	"prunefs/views/route"
)

// Binder binds the views of one mount. It may be used in parallel.
type Binder struct {
	lake   *table.Lake
	steps  []Step
	byWord map[string]Step
	// rewrites is false only in tests, which compare the rows with and without them.
	rewrites bool
}

// New returns a binder for the tables of a lake.
func New(lake *table.Lake) *Binder {
	b := &Binder{lake: lake, steps: allSteps(), byWord: map[string]Step{}, rewrites: true}
	for _, step := range b.steps {
		b.byWord[step.Word] = step
	}
	return b
}

// Shapes returns what package route must know of each step.
func (b *Binder) Shapes() map[string]route.Shape {
	shapes := map[string]route.Shape{}
	for _, step := range b.steps {
		shapes[step.Word] = step.shape
	}
	return shapes
}

// Next returns the steps that may follow a view.
func (b *Binder) Next(v *route.View) (steps []Step) {
	for _, step := range b.steps {
		if b.Misplaced(v, step.Word) == nil {
			steps = append(steps, step)
		}
	}
	return steps
}
