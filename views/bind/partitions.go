package bind

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"prunefs/scan"
	"prunefs/scan/expr"
	"prunefs/scan/logical"
	"prunefs/scan/table"
	"prunefs/scan/vector"
	"prunefs/views/grammar"
	"prunefs/views/route"
)

// A folder learns its columns from the footers of its files, and binding needs the columns.
// So the files that a filter on partitions rules out cannot be known from the plan in time
// to spare their footers. The way out is to guess, and then to check:
//
//  1. Bind the steps to the partition columns alone, leave out whatever needs another
//     column, and see which filters reach the scan.
//  2. Take the snapshot of the files that pass those, and bind in earnest.
//  3. Keep it only if the filters that now reach the scan imply the guessed ones.
//
// A wrong guess therefore costs time, and never rows.

// partitionGuess is the first steps of a query, as far as they may filter its partitions.
type partitionGuess struct {
	query *Query
	steps []route.Step
}

// partitionGuesses returns the guesses that are worth trying, the boldest first.
func partitionGuesses(q *Query) (guesses []partitionGuess) {
	// Which footers are read decides which columns a view has. A view that shows them all
	// is documented to be narrowed only by the filters before any computed column.
	bold := q.View.Steps[:filtersEnd(q.View.Steps)]
	candidates := [][]route.Step{bold}
	if i := slices.IndexFunc(bold, mayCompute); i >= 0 {
		candidates = append(candidates, bold[:i])
		if !slices.ContainsFunc(q.View.Steps, namesAllColumns) {
			candidates = candidates[1:]
		}
	}
	for _, steps := range candidates {
		for len(steps) > 0 && !isFilter(steps[len(steps)-1]) {
			steps = steps[:len(steps)-1]
		}
		if len(steps) > 0 && (guesses == nil || len(steps) < len(guesses[0].steps)) {
			guesses = append(guesses, partitionGuess{q, steps})
		}
	}
	return guesses
}

func isFilter(s route.Step) bool { return s.Word == route.Where || s.Word == wordOr }

// filtersEnd returns the position of the first step that no filter can pass.
func filtersEnd(steps []route.Step) int {
	perKey := false
	for i, s := range steps {
		counts := s.Word == wordLimit || s.Word == wordOffset
		if s.Word == wordSample || s.Word == wordMeta || counts && !perKey {
			return i
		}
		perKey = s.Word == wordPer || counts
	}
	return len(steps)
}

// mayCompute is true unless a step is sure to make no column of its own, and to count no rows.
func mayCompute(s route.Step) bool {
	isSyntax := func(c rune) bool {
		return !unicode.IsLetter(c) && !unicode.IsDigit(c) && !strings.ContainsRune("_.,@", c)
	}
	return s.Word == wordGroup || s.Word == wordAgg || s.Word == wordPer || (s.Word == wordSelect || s.Word == wordWith) && strings.ContainsFunc(s.Argument, isSyntax)
}

func namesAllColumns(s route.Step) bool {
	isStar := func(item string) bool { return strings.HasPrefix(strings.TrimSpace(grammar.Unescape(item)), "*") }
	return s.Word == wordAgg || (s.Word == wordSelect || s.Word == wordGroup) && !slices.ContainsFunc(grammar.Items(s.Argument), isStar)
}

func (g partitionGuess) filter() *table.PartitionFilter {
	var key strings.Builder
	for _, s := range g.steps {
		fmt.Fprintf(&key, "%q %q %v\n", s.Word, s.Argument, s.Inner != nil)
	}
	return &table.PartitionFilter{
		Key: key.String(), ColumnsOnly: !g.query.View.Node.Options.PushdownFilters.Prunes(false),
		Bind: func(fields []vector.Field) func([]vector.Value) bool { return rejects(fields, g.condition(fields)) },
	}
}

// condition returns what the steps seem to require of some columns, which go by position.
func (g partitionGuess) condition(fields []vector.Field) expr.Expr {
	b := &binding{Relation: &Relation{}, query: g.query, rest: g.steps}
	b.scan(scan.Generate(fields, nil), len(fields))
	logical.FirstScan(b.node).TakesFilters = true
	for len(b.rest) > 0 {
		s := b.rest[0]
		b.rest = b.rest[1:]
		switch s.Word {
		case route.Where:
			b.guessFilter(s)
		case wordSelect, wordWith, wordGroup:
			for _, item := range grammar.Items(s.Argument) {
				_ = b.with(route.Step{Argument: item}) // it may need any column
			}
		case wordZone:
			_ = b.setZone(s) // binding in earnest reports it
		}
	}
	return scanCondition(logical.PushFilters(b.node))
}

// guessFilter applies a where/ and its or/ steps, if each implies something about the scope.
func (b *binding) guessFilter(first route.Step) {
	var alternatives []expr.Expr
	for s, more := first, true; more; s, more = b.partner(s, wordOr) {
		implied := expr.Bool(true)
		if e := b.scope().Implied(s.Argument); e != nil && s.Inner == nil {
			implied = e
		}
		alternatives = append(alternatives, implied)
	}
	b.filter(expr.Or(alternatives...), true)
}

func scanCondition(n logical.Node) expr.Expr {
	var terms []expr.Expr
	for _, filter := range logical.FirstScan(n).Filters {
		terms = append(terms, filter.Expr)
	}
	return expr.And(terms...)
}

// holds reports whether the query, now bound, drops every row of the files that the guess ruled out.
func (g partitionGuess) holds() bool {
	first := logical.FirstScan(g.query.Checked.Logical)
	if !first.TakesFilters {
		return g.query.Snapshot.Rows != nil // which has no files to rule out
	}
	// Paths settle the partition columns, and filename, which follows the table's fields.
	settled := append(slices.Clone(g.query.Snapshot.Partitions), len(g.query.Snapshot.Fields))
	guessed := expr.Replace(g.condition(vector.Pick(nil, first.Source.Fields(), settled)), func(c *expr.Column) expr.Expr {
		return &expr.Column{Index: first.FirstID + settled[c.Index], Path: c.Path, Field: c.Field}
	})
	return expr.Implies(scanCondition(first), guessed)
}

// rejects returns a test that one row of values fails a condition, or nil if none can.
func rejects(fields []vector.Field, condition expr.Expr) func([]vector.Value) bool {
	if expr.Equal(condition, expr.Bool(true)) {
		return nil
	}
	evaluator := expr.NewEvaluator(condition)
	row := vector.Batch{Rows: 1, Columns: make([]*vector.Vector, len(fields))}
	return func(values []vector.Value) bool {
		for i, value := range values {
			row.Columns[i] = vector.Of(fields[i].Type, value)
		}
		passed, err := evaluator.Select(&row)
		return err == nil && len(passed) == 0
	}
}
