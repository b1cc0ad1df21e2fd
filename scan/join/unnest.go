package join

import (
	"context"
	"iter"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/vector"
)

// Unnest returns a row for each element of a list, or each entry of a map, in each row of
// input. Its columns are the input's and then the element, whose type is ElementType's.
func Unnest(input scan.Plan, collection expr.Expr, element vector.Field) scan.Plan {
	return unnest{newLayout(input, element), input, collection}
}

// ElementType returns the type of a list's elements, a struct of a map's key and value,
// or nil for any other type.
func ElementType(t *vector.Type) *vector.Type {
	switch t.Kind {
	case vector.List:
		return t.Fields[0].Type
	case vector.Map:
		return &vector.Type{Kind: vector.Struct, Fields: []vector.Field{
			{Name: "key", Type: t.Fields[0].Type, Nullable: true},
			{Name: "value", Type: t.Fields[1].Type, Nullable: true},
		}}
	}
	return nil
}

type unnest struct {
	layout
	input      scan.Plan
	collection expr.Expr
}

func (u unnest) Project(columns []int) scan.Plan {
	u.layout = u.project(columns)
	return u
}

func (u unnest) Explain(ctx context.Context, run *scan.Run, report *scan.Report) error {
	err := u.read(u.input, u.collection).Explain(ctx, run, report)
	report.Add("unnest", u.collection.String())
	return err
}

func (u unnest) Parts(ctx context.Context, run *scan.Run, grain scan.Grain) iter.Seq2[scan.Part, error] {
	return u.parts(ctx, run, grain, u.read(u.input, u.collection), func(ctx context.Context, produce func(context.Context, expander) error) error {
		return produce(ctx, u.newExpander())
	})
}

func (u unnest) newExpander() expander {
	_, added := u.split()
	var found pairs
	var gathered vector.Vector
	return func(values, passed []*vector.Vector, give func([]int32, []*vector.Vector) error) error {
		collections := values[0]
		elements := collections.Children[0]
		if collections.Type.Kind == vector.Map {
			elements = &vector.Vector{Type: u.fields[u.inputs].Type, Len: elements.Len, Children: collections.Children}
		}
		flush := func() error {
			defer found.reset()
			if len(added) == 0 {
				return give(found.input, nil)
			}
			return give(found.input, []*vector.Vector{gathered.Gather(elements, found.other)})
		}
		for row := range int32(collections.Len) {
			weight := weigh(passed, row, row+1)
			for element := collections.Offsets[row]; element < collections.Offsets[row+1]; element++ {
				if found.add(row, element, weight) {
					if err := flush(); err != nil {
						return err
					}
				}
			}
		}
		if len(found.input) == 0 {
			return nil
		}
		return flush()
	}
}
