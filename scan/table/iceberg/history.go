package iceberg

import (
	"context"
	"encoding/json"
	"iter"
	"maps"
	"strings"

	"prunefs/scan"
	"prunefs/scan/vector"
)

// The names of an Iceberg table's own tables under meta/.
const (
	historyTable = "history"
	addsTable    = "adds"
	refsTable    = "refs"
)

func (s *state) metadataTable(name string) scan.Plan {
	switch name {
	case historyTable:
		return s.history()
	case refsTable:
		return s.refs()
	}
	return s.adds()
}

func nullable(name string, t *vector.Type) vector.Field {
	return vector.Field{Name: name, Type: t, Nullable: true}
}

func textOrNull[T ~string](text T) vector.Value {
	return vector.Value{Text: string(text), Null: text == ""}
}

func instant(millis int64) vector.Value { return vector.Value{Int: millis * 1000} }

// tableOfRows returns a plan of the rows that a function gives when the plan is run.
func tableOfRows(fields []vector.Field, rows func(add func(...vector.Value)) error) scan.Plan {
	return scan.Generate(fields, func(_ context.Context, run *scan.Run) iter.Seq2[scan.Part, error] {
		return func(yield func(scan.Part, error) bool) {
			var builders []*vector.Builder
			var columns []*vector.Vector
			for i, field := range fields {
				builders = append(builders, vector.NewBuilder(field.Type))
				columns = append(columns, builders[i].Vector())
			}
			err := rows(func(row ...vector.Value) {
				for i, value := range row {
					builders[i].AppendValue(value)
				}
			})
			yield(run.PartOf(columns), err)
		}
	})
}

// history has a row for the snapshot and for each ancestor that has not expired, newest first.
func (s *state) history() scan.Plan {
	fields := []vector.Field{
		{Name: "version", Type: vector.Int64Type},
		{Name: "timestamp", Type: instantType},
		nullable("operation", vector.StringType),
		nullable("metrics", &vector.Type{Kind: vector.JSON}),
		nullable("parent_version", vector.Int64Type),
		{Name: "sequence_number", Type: vector.Int64Type},
		nullable("engine", vector.StringType),
	}
	return tableOfRows(fields, func(add func(...vector.Value)) error {
		for c := s.commit; c != nil; c = c.parent {
			summary := maps.Clone(c.Summary)
			delete(summary, "operation")
			metrics, err := json.Marshal(summary)
			if err != nil {
				return err
			}
			parent := vector.Value{Null: true}
			if c.ParentID != nil && *c.ParentID != noSnapshot {
				parent = vector.Value{Int: *c.ParentID}
			}
			engine := strings.TrimSpace(string(c.Summary["engine-name"] + " " + c.Summary["engine-version"]))
			add(vector.Value{Int: c.ID}, instant(c.Time), textOrNull(c.Summary["operation"]),
				vector.Value{Text: string(metrics), Null: summary == nil}, parent, vector.Value{Int: c.Sequence}, textOrNull(engine))
		}
		return nil
	})
}

// refs has a row for each branch and tag.
func (s *state) refs() scan.Plan {
	fields := []vector.Field{
		{Name: "name", Type: vector.StringType},
		{Name: "type", Type: vector.StringType},
		nullable("version", vector.Int64Type),
		nullable("timestamp", instantType),
	}
	return tableOfRows(fields, func(add func(...vector.Value)) error {
		if !s.newest {
			return badRequest("branches and tags belong to no snapshot, so meta/refs must come right after the table")
		}
		for _, name := range s.metadata.refNames() {
			ref, recorded := s.metadata.doc.Refs[name]
			if !recorded {
				ref.Type, ref.SnapshotID = "branch", s.metadata.currentID()
			}
			version, at := vector.Value{Null: true}, vector.Value{Null: true}
			if c := s.metadata.commits[ref.SnapshotID]; c != nil {
				version, at = vector.Value{Int: c.ID}, instant(c.Time)
			}
			add(vector.Value{Text: name}, vector.Value{Text: ref.Type}, version, at)
		}
		return nil
	})
}
