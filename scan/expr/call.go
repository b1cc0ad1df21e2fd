package expr

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"prunefs/scan/vector"
)

// A maker checks the types of a function's arguments and builds the call.
type maker func(name string, args []Expr) (Expr, error)

type signature struct {
	fewest, most int // arguments
	make         maker
}

const many = math.MaxInt

// The functions and operators, by all their names.
var signatures = func() map[string]signature {
	all := map[string]signature{}
	for names, s := range map[string]signature{
		"+ -":      {1, 2, arithmetic},
		"* / // %": {2, 2, arithmetic},

		"abs":                      {1, 1, abs},
		"sign":                     {1, 1, sign},
		"round":                    {1, 2, rounding},
		"floor ceil ceiling trunc": {1, 1, rounding},
		"pow power":                {2, 2, power},
		"sqrt":                     {1, 1, floatFunction(math.Sqrt, func(f float64) bool { return f < 0 })},
		"ln":                       {1, 1, floatFunction(math.Log, func(f float64) bool { return f <= 0 })},
		"log log10":                {1, 1, floatFunction(log10, func(f float64) bool { return f <= 0 })},
		"log2":                     {1, 1, floatFunction(math.Log2, func(f float64) bool { return f <= 0 })},
		"exp":                      {1, 1, floatFunction(math.Exp, nil)},
		"isnan":                    {1, 1, floatTest(math.IsNaN)},
		"isinf":                    {1, 1, floatTest(func(f float64) bool { return math.IsInf(f, 0) })},
		"isfinite":                 {1, 1, floatTest(func(f float64) bool { return math.Abs(f) <= math.MaxFloat64 })},

		"coalesce":       {1, many, coalesce},
		"ifnull":         {2, 2, coalesce},
		"nullif":         {2, 2, nullIf},
		"if":             {3, 3, func(_ string, args []Expr) (Expr, error) { return Case(args[:1], args[1:]) }},
		"greatest least": {1, many, extreme},

		"like ilike":         {2, 3, like},
		"starts_with prefix": {2, 2, substringTest(strings.HasPrefix, "", "%")},
		"ends_with suffix":   {2, 2, substringTest(strings.HasSuffix, "%", "")},
		"contains":           {2, 2, contains},
		"list_contains":      {2, 2, listContains},
		"lower lcase":        {1, 1, textFunction(strings.ToLower)},
		"upper ucase":        {1, 1, textFunction(strings.ToUpper)},
		"length len":         {1, 1, length},
		"trim ltrim rtrim":   {1, 2, trim},
		"substring substr":   {2, 3, substring},
		"left right":         {2, 2, edge},
		"replace":            {3, 3, replace},
		"strpos instr":       {2, 2, position},
		"split_part":         {3, 3, splitPart},
		"||":                 {2, 2, concat},
		"concat":             {1, many, concat},
		"regexp_matches":     {2, 2, regexpMatches},
		"regexp_extract":     {2, 3, regexpExtract},

		strings.Join(datePartNames(), " "): {1, 1, datePart},
		"date_part datepart":               {2, 2, namedDatePart},
		"date_trunc datetrunc":             {2, 2, dateTrunc},
		"date_diff datediff":               {3, 3, dateDiff},
		"epoch":                            {1, 1, epoch},
		"epoch_ms":                         {1, 1, epochMillis},
		"to_timestamp":                     {1, 1, toTimestamp},
		"make_date":                        {3, 3, makeDate},
		"strftime":                         {2, 2, strftime},
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = s
		}
	}
	return all
}()

// Functions returns the names that Call knows, sorted.
func Functions() []string { return slices.Sorted(maps.Keys(signatures)) }

// Call applies a function, named in lower case, or an operator such as "+".
func Call(name string, args ...Expr) (Expr, error) {
	s, ok := signatures[name]
	if !ok {
		return nil, fmt.Errorf("no function %q", name)
	}
	if len(args) < s.fewest || len(args) > s.most {
		wanted := fmt.Sprintf("%d or %d arguments", s.fewest, s.most)
		switch s.most {
		case 1:
			wanted = "one argument"
		case s.fewest:
			wanted = fmt.Sprint(s.most, " arguments")
		case many:
			wanted = "at least one argument"
		}
		return nil, fmt.Errorf("%s takes %s, not %d", name, wanted, len(args))
	}
	return s.make(name, args)
}

// accept converts arguments to the given types, as far as SQL does that unasked.
// The last type serves for all further arguments.
func accept(name string, args []Expr, types ...*vector.Type) ([]Expr, error) {
	accepted := slices.Clone(args)
	for i, arg := range args {
		from, to := arg.Type(), types[min(i, len(types)-1)]
		_, quoted := quotedText(arg)
		switch {
		case from.IsText() && to.IsText() || from.Kind == vector.Binary && to.Kind == vector.Binary:
			continue
		case quoted, isNull(arg), from.Equal(to), from.IsInteger() && to.IsInteger(), from.IsNumber() && to.Kind == vector.Float:
		case to.IsText():
			return nil, fmt.Errorf("%w; try CAST(%s AS text)", wrongType(name, "text", arg), arg)
		case to.IsInteger():
			return nil, wrongType(name, "a whole number", arg)
		case to.IsNumber():
			return nil, wrongType(name, "a number", arg)
		default:
			return nil, wrongType(name, "a value of type "+to.String(), arg)
		}
		var err error
		if accepted[i], err = convert(arg, to, ""); err != nil {
			return nil, err
		}
	}
	return accepted, nil
}

// accepting calls f with the arguments converted as accept does.
func (f *function) accepting(result *vector.Type, args []Expr, types ...*vector.Type) (Expr, error) {
	args, err := accept(f.name, args, types...)
	if err != nil {
		return nil, err
	}
	return f.call(result, args...), nil
}

func wrongType(name, wanted string, arg Expr) error {
	return fmt.Errorf("%s needs %s, but %s is of type %s", name, wanted, arg, arg.Type())
}

// constantText returns an argument that must be text in quotes.
func constantText(name, what string, arg Expr) (string, error) {
	value, constant := Constant(arg)
	if !constant || value.Null || !arg.Type().IsText() {
		return "", fmt.Errorf("%s takes %s in single quotes, not %s", name, what, arg)
	}
	return value.Text, nil
}
