package delta

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"prunefs/scan/vector"
)

// partition is one combination of partition values, shared by its files.
type partition struct {
	values []vector.Value
	err    error // then the values are null, and prove nothing
}

// parsePartitions types the partition values of every block, taking over what base
// has parsed, and returns about how many bytes they hold.
func (s *state) parsePartitions(base *state) (size int64) {
	known := map[*block][]*partition{}
	if base.schema == s.schema {
		for i, b := range base.blocks {
			known[b] = base.partitions[i]
		}
	}
	shared := map[string]*partition{}
	counted := map[*partition]bool{}
	s.partitions = make([][]*partition, len(s.blocks))
	for i, b := range s.blocks {
		s.partitions[i] = known[b]
		if s.partitions[i] == nil {
			for _, values := range b.partitionValues {
				if shared[values] == nil {
					shared[values] = s.schema.parsePartition(values)
				}
				s.partitions[i] = append(s.partitions[i], shared[values])
			}
		}
		for _, p := range s.partitions[i] {
			counted[p] = true
		}
	}
	const perPartition, perValue = 48, 64
	return int64(len(counted) * (perPartition + perValue*len(s.schema.partitions)))
}

func (s *state) partitionOf(e entry) *partition {
	return s.partitions[e.block][s.blocks[e.block].partitionCodes[e.row]]
}

// parsePartition reads an add action's partitionValues. A column that it leaves
// out is null.
func (s *schema) parsePartition(object string) *partition {
	p := &partition{values: make([]vector.Value, len(s.partitions))}
	for i, column := range s.partitions {
		value, err := partitionValue(s.fields[column], cmp.Or(object, "null"))
		if err != nil {
			value, p.err = vector.Value{Null: true}, err
		}
		p.values[i] = value
	}
	return p
}

func partitionValue(field vector.Field, object string) (vector.Value, error) {
	token, exact := "null", false
	c := newCursor(object)
	c.object(func(key string) {
		if value := c.raw(); !exact && strings.EqualFold(key, physicalName(field)) {
			token, exact = value, key == physicalName(field)
		}
	})
	spelled := token
	if strings.HasPrefix(token, `"`) {
		spelled = c.unquote(token)
	}
	if err := c.end(); err != nil {
		return vector.Value{}, fmt.Errorf("bad partitionValues: %w", err)
	}
	if token == "null" || meansNull(field, spelled) {
		return vector.Value{Null: true}, nil
	}
	value, ok := parseValue(field.Type, spelled)
	if !ok {
		return value, fmt.Errorf("the value %.80q of the partition column %q is not of type %s", spelled, field.Name, field.Type)
	}
	return value, nil
}

// meansNull reports whether a partition value's text stands for null. The protocol says so
// of "", unless the schema rules a null out and "" is a value. Early delta-rs wrote the
// name that Hive gives a null's folder, which only a string could really hold.
func meansNull(field vector.Field, spelled string) bool {
	if field.Type.Kind == vector.String {
		return spelled == "" && field.Nullable
	}
	return spelled == "" || spelled == "__HIVE_DEFAULT_PARTITION__"
}

// tableFields returns the schema's fields, with a NOT NULL partition column made nullable
// if some live file has a null in it anyway.
func (s *state) tableFields() []vector.Field {
	fields := slices.Clone(s.schema.fields)
	for i, column := range s.schema.partitions {
		fields[column].Nullable = fields[column].Nullable || slices.ContainsFunc(s.files, func(e entry) bool {
			p := s.partitionOf(e)
			return p.values[i].Null && p.err == nil
		})
	}
	return fields
}
