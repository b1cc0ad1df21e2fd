package iceberg

import (
	"slices"
	"strconv"
	"strings"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/vector"
)

// firstPartitionID is the id of the first partition field where a version 1 table records none.
const firstPartitionID = 1000

// spec is one way of partitioning a table. Each manifest keeps the spec it was written with.
type spec struct {
	ID     int32            `json:"spec-id"`
	Fields []partitionField `json:"fields"`
}

// partitionField is a function of a column that has one value in all the rows of a file.
type partitionField struct {
	ID        int32   `json:"field-id"`
	Name      string  `json:"name"`
	SourceID  int32   `json:"source-id"`
	SourceIDs []int32 `json:"source-ids"`
	Transform string  `json:"transform"`

	kind      transform
	parameter int64 // the number of buckets, or the width to truncate to
}

type transform uint8

const (
	unknownTransform transform = iota
	identity
	bucket
	truncate
	year
	month
	day
	hour
	void // always null: how version 1 drops a field
)

var (
	plainTransforms = map[string]transform{"identity": identity, "year": year, "month": month, "day": day, "hour": hour, "void": void}
	sizedTransforms = map[string]transform{"bucket": bucket, "truncate": truncate}
	sizedName       = lazyregexp.New(`^(\w+)\[([1-9]\d{0,9})\]$`)
)

// prepare fills in what the JSON leaves out or spells as text.
func (s *spec) prepare() {
	for i := range s.Fields {
		f := &s.Fields[i]
		if f.ID == 0 {
			f.ID = firstPartitionID + int32(i)
		}
		if len(f.SourceIDs) > 0 {
			f.SourceID = f.SourceIDs[0]
		}
		name := strings.ToLower(f.Transform)
		f.kind = plainTransforms[name]
		if match := sizedName().FindStringSubmatch(name); match != nil {
			f.kind = sizedTransforms[match[1]]
			f.parameter, _ = strconv.ParseInt(match[2], 10, 64)
		}
		if len(f.SourceIDs) > 1 {
			f.kind = unknownTransform
		}
	}
}

func (s *spec) unpartitioned() bool {
	return !slices.ContainsFunc(s.Fields, func(f partitionField) bool { return f.kind != void })
}

// identityOf returns the position of the field that is a column's own value, or -1.
func (s *spec) identityOf(column int32) int {
	return slices.IndexFunc(s.Fields, func(f partitionField) bool { return f.kind == identity && f.SourceID == column })
}

// resultType returns the type of the field's values, given its column, which may be nil.
// Values that cannot be understood are bytes.
func (f *partitionField) resultType(source *column) *vector.Type {
	switch f.kind {
	case bucket, year, month, hour:
		return vector.Int32Type
	case day:
		return vector.DateType
	case identity, truncate:
		if source != nil && source.ordered {
			return source.typ
		}
	}
	return vector.BinaryType
}
