package grammar

import (
	"fmt"
	"maps"
	"slices"

	"prunefs/scan/expr"
	"prunefs/views/grammar/sql"
	"prunefs/views/suggest"
)

// clockFunctions would give other rows each time.
var clockFunctions = []string{"now", "today", "current_date", "current_timestamp", "random"}

func clockError(name string) error {
	return fmt.Errorf("%s is not available, since a path always gives the same rows; put the value in the path, as with $(date -I)", name)
}

// functionSynonyms leads from the functions of other systems to ours. One that leads nowhere
// is a function that we lack, and that is spelled much like one of another meaning.
var functionSynonyms = suggest.Synonyms{
	"average": "avg", "total": "sum", "minimum": "min", "maximum": "max",
	"std": "stddev", "sd": "stddev", "stdev": "stddev", "cor": "corr", "correlation": "corr",
	"percentile": "quantile_cont", "percentile_cont": "quantile_cont", "percentile_disc": "quantile_disc",
	"percentile_approx": "quantile_cont", "approx_percentile": "quantile_cont", "approx_quantile": "quantile_cont",
	"arbitrary": "any_value", "first_value": "first", "last_value": "last", "every": "bool_and",
	"list": "string_agg", "array_agg": "string_agg", "collect_list": "string_agg",
	"nvl": "coalesce", "isnull": "coalesce", "iif": "if", "iff": "if",
	"to_char": "strftime", "date_format": "strftime", "format_date": "strftime",
	"to_date": "strptime", "str_to_date": "strptime", "parse_date": "strptime", "date_parse": "strptime",
	"date_bin": "time_bucket", "convert_tz": "timezone", "from_unixtime": "to_timestamp", "unix_timestamp": "epoch",
	"get_json_object": "json_extract_string", "json_value": "json_extract_string", "json_extract_scalar": "json_extract_string",
	"regexp_like": "regexp_matches", "regexp_substr": "regexp_extract", "charindex": "strpos", "locate": "strpos", "position": "strpos",
	"size": "length", "cardinality": "length", "element_at": "array_extract", "sha2": "sha256", "hash": "md5",
	"mode": "", "mad": "", "lag": "", "lead": "", "rank": "", "sinh": "", "cosh": "", "tanh": "", "age": "",
	"asinh": "", "acosh": "", "atanh": "", "cot": "", "log1p": "", "expm1": "", "covar": "", "covar_pop": "", "covar_samp": "", "sem": "",
}

// functionAdvice is for the functions whose work is done another way here.
var functionAdvice = map[string]string{
	"count_if":              "write count(*) FILTER (WHERE …)",
	"countif":               "write count(*) FILTER (WHERE …)",
	"count_distinct":        "write count(DISTINCT x)",
	"nunique":               "write count(DISTINCT x)",
	"approx_count_distinct": "write count(DISTINCT x)",
	"date_add":              "add an interval, as in ts + interval 3 day",
	"dateadd":               "add an interval, as in ts + interval 3 day",
	"unnest":                "use the step unnest/COLUMN",
	"explode":               "use the step unnest/COLUMN",
}

// scalarFunctions returns the names of all the functions that are not aggregates.
func scalarFunctions() []string { return append(expr.Functions(), "timezone") }

// checkFunction is for a call that is not of an aggregate.
func checkFunction(n *sql.Node, amongAggregates bool) error {
	known, kind := scalarFunctions(), "function"
	if amongAggregates {
		kind = "aggregate or function"
	}
	switch {
	case slices.Contains(clockFunctions, n.Text):
		return clockError(n.Text + "()")
	case functionAdvice[n.Text] != "":
		return fmt.Errorf("no %s %q; %s", kind, n.Text, functionAdvice[n.Text])
	case slices.Contains(known, n.Text) && n.Distinct:
		return fmt.Errorf("%s takes no DISTINCT", n.Text)
	case slices.Contains(known, n.Text):
		return nil
	}
	if meant, ok := functionSynonyms.Nearest(n.Text, append(slices.Sorted(maps.Keys(aggregateFunctions)), known...)); ok {
		return fmt.Errorf("no %s %q; did you mean %q?", kind, n.Text, meant)
	}
	return fmt.Errorf("no %s %q; for one that prunefs lacks, run DuckDB on the view's data.parquet", kind, n.Text)
}
