package expr

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"unicode"

	"prunefs/scan/vector"
)

// A constructor checks the types of a function's arguments and builds the call.
type constructor func(name string, args []Expr) (Expr, error)

// A signature is a function's row in the table of functions.
type signature struct {
	fewest, most int // arguments
	build        func(z Zone, name string, args []Expr) (Expr, error)
}

const many = math.MaxInt

// inAnyZone is for a function whose meaning does not depend on the time zone.
func inAnyZone(fewest, most int, build constructor) signature {
	return signature{fewest, most, func(_ Zone, name string, args []Expr) (Expr, error) { return build(name, args) }}
}

// aligned is for a function that brings its arguments to one type. See Zone.Align.
func aligned(fewest, most int, build constructor) signature {
	return signature{fewest, most, func(z Zone, name string, args []Expr) (Expr, error) { return build(name, z.Align(args...)) }}
}

// signatures has the functions and operators, by all their names.
var signatures = func() map[string]signature {
	all := map[string]signature{}
	for names, s := range map[string]signature{
		"+ -":      {1, 2, Zone.arithmetic},
		"* / // %": {2, 2, Zone.arithmetic},
		"mod":      {2, 2, func(z Zone, _ string, args []Expr) (Expr, error) { return z.arithmetic("%", args) }},

		"abs":                      inAnyZone(1, 1, abs),
		"sign":                     inAnyZone(1, 1, sign),
		"round":                    inAnyZone(1, 2, rounding),
		"floor ceil ceiling trunc": inAnyZone(1, 1, rounding),
		"pow power":                inAnyZone(2, 2, floatFunction2(pow)),
		"sqrt":                     inAnyZone(1, 1, floatFunction(math.Sqrt, func(f float64) bool { return f < 0 })),
		"cbrt":                     inAnyZone(1, 1, floatFunction(math.Cbrt, nil)),
		"ln":                       inAnyZone(1, 1, floatFunction(math.Log, func(f float64) bool { return f <= 0 })),
		"log log10":                inAnyZone(1, 1, floatFunction(log10, func(f float64) bool { return f <= 0 })),
		"log2":                     inAnyZone(1, 1, floatFunction(math.Log2, func(f float64) bool { return f <= 0 })),
		"exp":                      inAnyZone(1, 1, floatFunction(math.Exp, nil)),
		"pi":                       inAnyZone(0, 0, pi),
		"radians":                  inAnyZone(1, 1, floatFunction(func(f float64) float64 { return f * (math.Pi / 180) }, nil)),
		"degrees":                  inAnyZone(1, 1, floatFunction(func(f float64) float64 { return f * (180 / math.Pi) }, nil)),
		"sin":                      inAnyZone(1, 1, floatFunction(math.Sin, isInfinite)),
		"cos":                      inAnyZone(1, 1, floatFunction(math.Cos, isInfinite)),
		"tan":                      inAnyZone(1, 1, floatFunction(math.Tan, isInfinite)),
		"asin":                     inAnyZone(1, 1, floatFunction(math.Asin, func(f float64) bool { return math.Abs(f) > 1 })),
		"acos":                     inAnyZone(1, 1, floatFunction(math.Acos, func(f float64) bool { return math.Abs(f) > 1 })),
		"atan":                     inAnyZone(1, 1, floatFunction(math.Atan, nil)),
		"atan2":                    inAnyZone(2, 2, floatFunction2(math.Atan2)),
		"isnan":                    inAnyZone(1, 1, floatTest(math.IsNaN)),
		"isinf":                    inAnyZone(1, 1, floatTest(isInfinite)),
		"isfinite":                 inAnyZone(1, 1, floatTest(func(f float64) bool { return math.Abs(f) <= math.MaxFloat64 })),

		"coalesce":       aligned(1, many, coalesce),
		"ifnull":         aligned(2, 2, coalesce),
		"nullif":         {2, 2, Zone.nullIf},
		"if":             aligned(3, 3, func(_ string, args []Expr) (Expr, error) { return Case(args[:1], args[1:]) }),
		"greatest least": aligned(1, many, greatestOrLeast),

		"like ilike":                          inAnyZone(2, 3, like),
		"starts_with prefix":                  inAnyZone(2, 2, substringTest(strings.HasPrefix, "", "%")),
		"ends_with suffix":                    inAnyZone(2, 2, substringTest(strings.HasSuffix, "%", "")),
		"contains":                            {2, 2, Zone.contains},
		"lower lcase":                         inAnyZone(1, 1, lowerCase),
		"upper ucase":                         inAnyZone(1, 1, changeCase(unicode.ToUpper)),
		"reverse":                             inAnyZone(1, 1, textFunction(appendReversed)),
		"length len char_length array_length": inAnyZone(1, 1, length),
		"strlen octet_length":                 inAnyZone(1, 1, byteLength),
		"trim ltrim rtrim":                    inAnyZone(1, 2, trim),
		"lpad rpad":                           inAnyZone(2, 3, pad),
		"substring substr":                    inAnyZone(2, 3, substring),
		"left right":                          inAnyZone(2, 2, leftOrRight),
		"replace":                             inAnyZone(3, 3, replace),
		"repeat":                              inAnyZone(2, 2, repeat),
		"strpos instr":                        inAnyZone(2, 2, position),
		"split_part":                          inAnyZone(3, 3, splitPart),
		"||":                                  {2, 2, Zone.concat},
		"concat":                              {1, many, Zone.concat},
		"concat_ws":                           {2, many, Zone.concatWithSeparator},
		"md5":                                 inAnyZone(1, 1, digest(md5.New)),
		"sha1":                                inAnyZone(1, 1, digest(sha1.New)),
		"sha256":                              inAnyZone(1, 1, digest(sha256.New)),

		"regexp_matches regexp_full_match": inAnyZone(2, 3, regexpMatches),
		"regexp_extract":                   inAnyZone(2, 4, regexpExtract),
		"regexp_replace":                   inAnyZone(3, 4, regexpReplace),

		strings.Join(datePartNames(), " "): {1, 1, Zone.datePart},
		"date_part datepart":               {2, 2, Zone.namedDatePart},
		"dayname monthname":                {1, 1, Zone.dayOrMonthName},
		"date":                             {1, 1, Zone.date},
		"last_day":                         {1, 1, Zone.lastDay},
		"date_trunc datetrunc":             {2, 2, Zone.dateTrunc},
		"date_diff datediff":               {3, 3, Zone.dateDiff},
		"time_bucket":                      {2, 3, Zone.timeBucket},
		"epoch":                            inAnyZone(1, 1, epoch),
		"epoch_ms":                         inAnyZone(1, 1, epochMillis),
		"epoch_us":                         inAnyZone(1, 1, epochMicros),
		"to_timestamp":                     inAnyZone(1, 1, toTimestamp),
		"make_date":                        inAnyZone(3, 3, makeDate),
		"strftime":                         {2, 2, Zone.strftime},
		"strptime try_strptime":            inAnyZone(2, 2, strptime),

		"list_contains array_contains":                   {2, 2, Zone.listContains},
		"list_extract list_element":                      inAnyZone(2, 2, listExtract),
		"array_extract struct_extract map_extract_value": inAnyZone(2, 2, subscript),
		"array_to_string":                                {2, 2, Zone.joinList},
		"string_split str_split split":                   inAnyZone(2, 2, stringSplit),
		"map_keys map_values":                            inAnyZone(1, 1, mapKeysOrValues),
		"map_contains":                                   inAnyZone(2, 2, mapContains),

		"json_extract_string json_extract": inAnyZone(2, 2, jsonExtract),
		"json_valid":                       inAnyZone(1, 1, jsonValid),
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = s
		}
	}
	return all
}()

// Functions returns the names that Call knows, sorted.
func Functions() []string { return slices.Sorted(maps.Keys(signatures)) }

// Call applies a function, named in lower case, or an operator such as "+", in UTC.
func Call(name string, args ...Expr) (Expr, error) { return Zone{}.Call(name, args...) }

// Call is the function Call for a user in the zone.
func (z Zone) Call(name string, args ...Expr) (Expr, error) {
	s, ok := signatures[name]
	if !ok {
		return nil, fmt.Errorf("no function %q", name)
	}
	if len(args) < s.fewest || len(args) > s.most {
		return nil, fmt.Errorf("%s takes %s, not %d", name, s.arity(), len(args))
	}
	return s.build(z, name, args)
}

func (s signature) arity() string {
	switch {
	case s.most == 1:
		return "one argument"
	case s.most == s.fewest:
		return fmt.Sprint(s.most, " arguments")
	case s.most == many && s.fewest == 1:
		return "at least one argument"
	case s.most == many:
		return fmt.Sprintf("at least %d arguments", s.fewest)
	case s.most == s.fewest+1:
		return fmt.Sprintf("%d or %d arguments", s.fewest, s.most)
	}
	return fmt.Sprintf("%d to %d arguments", s.fewest, s.most)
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
		accepted[i], err = convert(arg, to, "")
		if err != nil {
			return nil, err
		}
	}
	return accepted, nil
}

// callConverted calls f with the arguments converted as accept does.
func (f *function) callConverted(result *vector.Type, args []Expr, types ...*vector.Type) (Expr, error) {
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
