package delta

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/vector"
)

// intervalLiteral matches Spark's text for an interval, such as INTERVAL '-1 02:30' DAY TO MINUTE.
var intervalLiteral = lazyregexp.New(`^INTERVAL '(-?)(\d{1,19}(?:[- :]\d{1,2}){0,3}(?:\.\d{1,6})?)' (\w+)(?: TO \w+)?$`)

// intervalField is one of the numbers in an interval's text, and its size in months or microseconds.
type intervalField struct {
	name string
	size int64
}

var intervalFields = map[vector.Kind][]intervalField{
	vector.Interval: {{"YEAR", 12}, {"MONTH", 1}},
	vector.Duration: {{"DAY", 86400e6}, {"HOUR", 3600e6}, {"MINUTE", 60e6}, {"SECOND", 1e6}},
}

// parseInterval reads a partition value of either kind of interval.
func parseInterval(t *vector.Type, s string) (vector.Value, bool) {
	match := intervalLiteral().FindStringSubmatch(s)
	if match == nil {
		return vector.Value{}, false
	}
	negative, numbers := match[1] == "-", strings.FieldsFunc(match[2], func(c rune) bool { return strings.ContainsRune("- :", c) })
	fields := intervalFields[t.Kind]
	first := slices.IndexFunc(fields, func(f intervalField) bool { return f.name == match[3] })
	if first < 0 || first+len(numbers) > len(fields) {
		return vector.Value{}, false
	}
	total := new(big.Rat)
	for i, number := range numbers {
		amount, _ := new(big.Rat).SetString(number)
		total.Add(total, amount.Mul(amount, big.NewRat(fields[first+i].size, 1)))
	}
	if negative {
		total.Neg(total)
	}
	n, fits := total.Num().Int64(), total.IsInt() && total.Num().IsInt64()
	if t.Kind == vector.Duration {
		return vector.Value{Int: n}, fits
	}
	return vector.Value{Wide: vector.MakeInterval(int32(n), 0, 0)}, fits && math.MinInt32 <= n && n <= math.MaxInt32
}
