package icebergtable

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/twmb/murmur3"
)

const firstPartitionID = 1000

type partitionField struct {
	ID        int    `json:"field-id"`
	Name      string `json:"name"`
	SourceID  int    `json:"source-id"`
	Transform string `json:"transform"`
}

// PartitionBy gives the files to come a spec with fields such as "day(ts)", "identity(name)"
// and "bucket[8](id)".
func (t *Table) PartitionBy(fields ...string) {
	spec := []partitionField{}
	for i, field := range fields {
		transform, column, _ := strings.Cut(strings.TrimSuffix(field, ")"), "(")
		name, _, _ := strings.Cut(column+"_"+transform, "[")
		spec = append(spec, partitionField{
			ID: firstPartitionID + 100*len(t.specs) + i, Name: strings.TrimSuffix(name, "_identity"),
			SourceID: 1 + slices.Index([]string{"id", "ts", "name"}, column), Transform: transform,
		})
	}
	t.specs = append(t.specs, spec)
}

// column returns a row's value by field id, as an int64, a string, a float64 or nil.
func (r Row) column(id int) any {
	switch {
	case id == 1:
		return r.ID
	case id == 2 && r.Time != nil:
		return *r.Time
	case id == 3 && r.Name != nil:
		return *r.Name
	case id == 4 && r.Value != nil:
		return *r.Value
	}
	return nil
}

func (f partitionField) avroType() string {
	switch {
	case f.Transform != "identity" && !strings.HasPrefix(f.Transform, "truncate"):
		return "int"
	case f.SourceID == 3:
		return "string"
	}
	return "long"
}

// valueOf returns a row's partition value.
func (f partitionField) valueOf(r Row) any {
	value := r.column(f.SourceID)
	number, _ := value.(int64)
	text, isText := value.(string)
	var parameter int64
	name, rest, _ := strings.Cut(f.Transform, "[")
	_, _ = fmt.Sscan(strings.TrimSuffix(rest, "]"), &parameter) // most transforms have none
	roundDown := func(width int64) int64 { return number - (number%width+width)%width }
	periods := func(period time.Duration) int32 {
		return int32(roundDown(period.Microseconds()) / period.Microseconds())
	}
	switch at := time.UnixMicro(number).UTC(); {
	case value == nil || name == "identity":
		return value
	case name == "bucket":
		return int32(int64(murmur3.Sum32(encode(value))&math.MaxInt32) % parameter)
	case name == "truncate" && isText:
		characters := []rune(text)
		return string(characters[:min(len(characters), int(parameter))])
	case name == "truncate":
		return roundDown(parameter)
	case name == "year":
		return int32(at.Year() - 1970)
	case name == "month":
		return int32((at.Year()-1970)*12 + int(at.Month()) - 1)
	case name == "day":
		return periods(24 * time.Hour)
	}
	return periods(time.Hour)
}

// encode returns a value in the binary form of bounds.
func encode(value any) []byte {
	if text, ok := value.(string); ok {
		return []byte(text)
	}
	encoded, _ := binary.Append(nil, binary.LittleEndian, value) // all the others have a fixed size
	return encoded
}

// valueRange gathers the bounds and counts of some values of one type.
type valueRange struct {
	lower, upper any
	nulls, nans  int64
}

func (r *valueRange) add(value any) {
	if number, ok := value.(float64); ok && math.IsNaN(number) {
		r.nans++
		return
	}
	if value == nil {
		r.nulls++
		return
	}
	if r.lower == nil || less(value, r.lower) {
		r.lower = value
	}
	if r.upper == nil || less(r.upper, value) {
		r.upper = value
	}
}

func less(a, b any) bool {
	switch a := a.(type) {
	case int32:
		return a < b.(int32)
	case int64:
		return a < b.(int64)
	case float64:
		return a < b.(float64)
	}
	return a.(string) < b.(string)
}
