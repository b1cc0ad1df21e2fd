package grammar

import (
	"slices"

	"prunefs/scan/expr"
	"prunefs/scan/vector"
	"prunefs/views/grammar/sql"
)

// An entry of a variant has no one type, so it is read as text. Where it is compared with a
// number it is converted, since as text 10 would be less than 5, and 0.50 would not be 0.5.

// floatDigits is how many digits any number may have and still be told from others as a float.
const floatDigits = 15

// compareAsNumbers returns the comparison that compare makes when given the type to read
// entries as. That is a float. Against a long number, such as an id, a decimal is tried first.
func compareAsNumbers(long bool, compare func(t *vector.Type) (expr.Expr, error)) (expr.Expr, error) {
	rounded, err := compare(vector.Float64Type)
	if err != nil || !long {
		return rounded, err
	}
	exact, err := compare(vector.DecimalType(vector.MaxWideDigits, vector.MaxIntDigits))
	if err != nil {
		return nil, err
	}
	return expr.Call("coalesce", exact, rounded)
}

func isVariantEntry(e expr.Expr) bool { return expr.VariantJSON(e) != nil }

// comparesVariantWithNumber takes a node of SQL and its bound arguments.
func comparesVariantWithNumber(n *sql.Node, args []expr.Expr) bool {
	_, compares := comparisons[n.Text]
	return n.Kind == sql.Operator && (compares || n.Is("between") || n.Is("in")) &&
		slices.ContainsFunc(args, func(e expr.Expr) bool { return e.Type().IsNumber() }) && slices.ContainsFunc(args, isVariantEntry)
}

// variantComparison is combine for a node of which comparesVariantWithNumber holds.
func (b *binder) variantComparison(n *sql.Node, args []expr.Expr) (expr.Expr, error) {
	long := slices.ContainsFunc(args, func(e expr.Expr) bool {
		return e.Type().IsInteger() && e.Type().Bits == 64 || e.Type().Precision > floatDigits
	})
	return compareAsNumbers(long, func(t *vector.Type) (expr.Expr, error) {
		converted := slices.Clone(args)
		for i, arg := range args {
			if isVariantEntry(arg) {
				converted[i], _ = b.zone.TryCast(arg, t) // any text can be tried
			}
		}
		return b.combine(n, converted)
	})
}

// comparesNumbers reports whether the form is a comparison whose values are unquoted numbers.
func (f wordForm) comparesNumbers() bool {
	notNumber := func(raw string) bool {
		n, err := sql.ParseExpression(Unescape(raw))
		return err != nil || n.Kind != sql.Number
	}
	_, compares := comparisons[sqlOperators[f.op]]
	return (compares || f.takesList()) && !slices.ContainsFunc(splitValues(f.value), notNumber)
}

// variantWords binds a form of which comparesNumbers holds. The word form does not quote text,
// so an equality keeps its reading asText for what is stored as text, such as the code 007.
func (b *binder) variantWords(entry expr.Expr, form wordForm, asText expr.Expr) (expr.Expr, error) {
	subject, equality := entry, slices.Contains([]string{"eq", "ne", "in", "notin"}, form.op)
	if equality {
		subject = expr.VariantJSON(entry)
	}
	long := slices.ContainsFunc(splitValues(form.value), func(raw string) bool { return len(raw) > floatDigits })
	e, err := compareAsNumbers(long, func(t *vector.Type) (expr.Expr, error) {
		number, _ := b.zone.TryCast(subject, t) // any text can be tried
		p, err := b.bindWords(number, form)
		return p.Expr, err
	})
	if err != nil || !equality {
		return e, err
	}
	return expr.Call("coalesce", e, asText)
}
