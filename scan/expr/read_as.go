package expr

import (
	"fmt"
	"strings"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

// ReadAs reads text as values of a flat type, as the word form reads a constant: unlike a
// cast, it rounds nothing. Blank text is null. Other text that is no such value is an
// error, and locate says where it stands.
func ReadAs(e Expr, t *vector.Type, locate func(value string) string) Expr {
	read := func(out *vector.Vector, args []*vector.Vector) error {
		values := vector.NewBuilder(t)
		for row, s := range args[0].Strings[:out.Len] {
			value, trimmed := vector.Value{Null: true}, strings.TrimSpace(s)
			if trimmed != "" && !out.IsNull(row) {
				var err error
				value, err = text.Parse(t, trimmed)
				if err != nil {
					return locatedError{fmt.Errorf("%s: %w", locate(s), err)}
				}
			}
			values.AppendValue(value)
		}
		*out = *values.Vector()
		return nil
	}
	return (&function{name: "read as " + t.String(), kernel: read, canFail: true, makesNulls: true}).call(t, e)
}
