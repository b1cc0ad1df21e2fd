package order

import (
	"errors"

	"prunefs/scan"
	"prunefs/scan/expr"
)

// PerKey skips offset rows for each distinct value of the keys and keeps the next limit.
// Rows keep the order of input, or with sortKeys that of a stable sort by them.
func PerKey(_ scan.Plan, _ []expr.Expr, _ []Key, _, _ int64) (scan.Plan, error) {
	return nil, errors.ErrUnsupported
}
