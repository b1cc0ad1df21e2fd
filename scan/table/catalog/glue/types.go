package glue

import (
	"fmt"
	"strconv"
	"strings"

	"prunefs/scan/vector"
)

// maxTypeDepth limits how deeply a column's types nest.
const maxTypeDepth = 100

// parseColumns returns the fields of some columns. Hive has no required ones.
func parseColumns(columns []column) ([]vector.Field, error) {
	fields := make([]vector.Field, len(columns))
	for i, c := range columns {
		t := parseType(c.Type, 0)
		if t == nil {
			return nil, fmt.Errorf("the type %.200q of its column %q is not supported", c.Type, c.Name)
		}
		fields[i] = vector.Field{Name: c.Name, Type: t, Nullable: true}
	}
	return fields, nil
}

// parseType reads a type as Hive spells it, such as map<string,array<decimal(9,2)>>, or returns nil.
func parseType(text string, depth int) *vector.Type {
	text = strings.TrimSpace(text)
	name, arguments := text, []string(nil)
	if open := strings.IndexAny(text, "<("); open >= 0 && strings.ContainsAny(text[len(text)-1:], ">)") {
		name, arguments = strings.TrimSpace(text[:open]), splitOutside(text[open+1:len(text)-1], ',')
	}
	switch name = strings.ToLower(name); {
	case depth > maxTypeDepth:
		return nil
	case name == "array" && len(arguments) == 1:
		return nestedType(vector.List, []string{"element"}, arguments, depth)
	case name == "map" && len(arguments) == 2:
		return nestedType(vector.Map, []string{"key", "value"}, arguments, depth)
	case name == "struct" && len(arguments) > 0:
		names := make([]string, len(arguments))
		for i, argument := range arguments {
			// A crawler leaves the colons in a name unquoted, so the type follows the last.
			parts := splitOutside(argument, ':')
			last := len(parts) - 1
			names[i], arguments[i] = strings.Trim(strings.Join(parts[:last], ":"), " `"), parts[last]
		}
		return nestedType(vector.Struct, names, arguments, depth)
	case name == "decimal" || name == "numeric":
		return decimalType(arguments)
	case name == "char" || name == "varchar":
		return vector.StringType
	case arguments != nil:
		return nil
	}
	return plainType(name)
}

func plainType(name string) *vector.Type {
	switch name {
	case "boolean":
		return vector.BoolType
	case "tinyint":
		return &vector.Type{Kind: vector.Int, Bits: 8}
	case "smallint":
		return &vector.Type{Kind: vector.Int, Bits: 16}
	case "int", "integer":
		return vector.Int32Type
	case "bigint", "long":
		return vector.Int64Type
	case "float":
		return vector.Float32Type
	case "double", "double precision":
		return vector.Float64Type
	case "string":
		return vector.StringType
	case "binary":
		return vector.BinaryType
	case "date":
		return vector.DateType
	case "timestamp", "timestamp_ntz":
		return vector.TimestampType(vector.Micros, false)
	case "timestamp with local time zone":
		return vector.TimestampType(vector.Micros, true)
	case "void":
		return vector.NullType
	}
	return nil
}

func decimalType(arguments []string) *vector.Type {
	numbers := []int{10, 0} // Hive's precision and scale where none is given
	if len(arguments) > len(numbers) {
		return nil
	}
	for i, argument := range arguments {
		number, err := strconv.ParseUint(strings.TrimSpace(argument), 10, 8)
		if err != nil {
			return nil
		}
		numbers[i] = int(number)
	}
	if precision, scale := numbers[0], numbers[1]; precision >= 1 && precision <= vector.MaxWideDigits && scale <= precision {
		return vector.DecimalType(precision, scale)
	}
	return nil
}

func nestedType(kind vector.Kind, names, types []string, depth int) *vector.Type {
	t := &vector.Type{Kind: kind}
	for i, name := range names {
		child := parseType(types[i], depth+1)
		if child == nil || name == "" {
			return nil
		}
		t.Fields = append(t.Fields, vector.Field{Name: name, Type: child, Nullable: kind != vector.Map || i > 0})
	}
	return t
}

// splitOutside splits text at the separators that are outside all brackets and backquotes.
func splitOutside(text string, separator rune) (parts []string) {
	start, depth, quoted := 0, 0, false
	for i, c := range text {
		switch {
		case c == '`':
			quoted = !quoted
		case quoted:
		case c == '<' || c == '(':
			depth++
		case c == '>' || c == ')':
			depth--
		case c == separator && depth == 0:
			parts, start = append(parts, text[start:i]), i+1
		}
	}
	return append(parts, text[start:])
}
