package grammar

import (
	"strings"
	"testing"

	"prunefs/scan/expr"
	"prunefs/views/grammar/sql"
)

// seed adds the arguments that the scripts give to some commands.
func seed(f *testing.F, wanted func(command string) bool) {
	for _, script := range scripts(f) {
		for line := range strings.SplitSeq(script, "\n") {
			if command, argument, _ := strings.Cut(line, " "); commands[command] != nil && wanted(command) {
				f.Add(argument)
			}
		}
	}
}

// FuzzArguments checks that no step panics, and that a safe spelling is safe, and that
// Prune agrees with the rows.
func FuzzArguments(f *testing.F) {
	seed(f, func(command string) bool { return command != "path" })
	f.Fuzz(func(t *testing.T, argument string) {
		for _, command := range commands {
			_, _ = command(argument)
		}
		safe := SafeSpelling(argument)
		if strings.ContainsAny(safe, "=*?[:/") {
			t.Errorf("%q is spelled %q", argument, safe)
		}
		p, err := sample.Predicate(argument)
		if err != nil || p.Expr == nil {
			return
		}
		rows, err := expr.NewEvaluator(p.Expr).Select(sample.rows)
		result := expr.Prune(p.Expr, func(c *expr.Column) expr.Bounds {
			v, _ := expr.NewEvaluator(c).Eval(sample.rows)
			return expr.Bounds{Values: v}
		})
		if err == nil && (result == expr.None && len(rows) > 0 || result == expr.All && len(rows) < sample.rows.Rows) {
			t.Errorf("%s keeps rows %v, but the result is %d", p.Expr, rows, result)
		}
	})
}

// FuzzSQL checks that a printed expression parses to itself, also once escaped.
func FuzzSQL(f *testing.F) {
	seed(f, func(command string) bool { return command != "path" })
	f.Fuzz(func(t *testing.T, source string) {
		n, err := sql.ParseExpression(source)
		if err != nil || n.Contains(isSubquery) || len(source) > 150 {
			return
		}
		printed := n.String()
		again, err := sql.ParseExpression(unescapeSQL(escapeSQL(printed)))
		if err != nil && !strings.Contains(err.Error(), "limit") || err == nil && again.String() != printed {
			t.Errorf("%q prints as %q, which parses to %v (%v)", source, printed, again, err)
		}
	})
}

func FuzzPathOf(f *testing.F) {
	seed(f, func(command string) bool { return command == "path" || command == "query" })
	f.Fuzz(func(t *testing.T, statement string) {
		if path, err := PathOf(statement); err == nil && (strings.ContainsAny(path, "=*?[: \n") || strings.Contains("/"+path+"/", "//")) {
			t.Errorf("%q gives the unsafe path %q", statement, path)
		}
	})
}
