package iceberg

import (
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"prunefs/scan/text"
	"prunefs/scan/vector"
)

func isNull(value json.RawMessage) bool { return len(value) == 0 || string(value) == "null" }

// parseDefault returns a value in Iceberg's JSON notation as a vector of one row. The fields
// inside its type must be among the schema's columns already.
func (s *schema) parseDefault(t *vector.Type, value json.RawMessage) (*vector.Vector, error) {
	switch {
	case isNull(value):
		return vector.Of(t, vector.Value{Null: true}), nil
	case t == vector.VariantType || t.Kind == vector.Null:
		return nil, errors.New("it must be null for this type")
	case t.Kind == vector.Struct:
		return s.parseStructDefault(t, value)
	case t.Kind == vector.List:
		var elements []json.RawMessage
		if err := json.Unmarshal(value, &elements); err != nil {
			return nil, err
		}
		return s.parseRepeated(t, elements)
	case t.Kind == vector.Map:
		var entries struct{ Keys, Values []json.RawMessage }
		if err := json.Unmarshal(value, &entries); err != nil || len(entries.Keys) != len(entries.Values) {
			return nil, errors.New("a map takes as many keys as values")
		}
		return s.parseRepeated(t, entries.Keys, entries.Values)
	}
	flat, err := parseFlatDefault(t, value)
	return vector.Of(t, flat), err
}

// parseStructDefault gives the fields that the value leaves out their own defaults.
func (s *schema) parseStructDefault(t *vector.Type, value json.RawMessage) (*vector.Vector, error) {
	var byID map[string]json.RawMessage
	if err := json.Unmarshal(value, &byID); err != nil {
		return nil, err
	}
	row := &vector.Vector{Type: t, Len: 1}
	for _, field := range t.Fields {
		given, found := byID[strconv.Itoa(int(field.ID))]
		child, err := s.parseDefault(field.Type, given)
		if err != nil {
			return nil, err
		}
		if own := s.columns[field.ID].initial; !found && own != nil {
			child = own
		}
		row.Children = append(row.Children, child)
	}
	return row, nil
}

// parseRepeated makes one list or map from the values of each of its children.
func (s *schema) parseRepeated(t *vector.Type, children ...[]json.RawMessage) (*vector.Vector, error) {
	row := &vector.Vector{Type: t, Len: 1, Offsets: []int32{0, int32(len(children[0]))}}
	for i, values := range children {
		child := vector.NewBuilder(t.Fields[i].Type)
		for _, value := range values {
			one, err := s.parseDefault(t.Fields[i].Type, value)
			if err != nil {
				return nil, err
			}
			child.Append(one)
		}
		row.Children = append(row.Children, child.Vector())
	}
	return row, nil
}

func parseFlatDefault(t *vector.Type, value json.RawMessage) (vector.Value, error) {
	var spelled Property
	if err := json.Unmarshal(value, &spelled); err != nil {
		return vector.Value{}, err
	}
	if t.Kind != vector.Binary {
		return text.Parse(t, string(spelled))
	}
	bytes, err := hex.DecodeString(string(spelled))
	if err != nil || t.Length > 0 && len(bytes) != t.Length {
		return vector.Value{}, fmt.Errorf("%.80q is not a value of type %s in hexadecimal", spelled, t)
	}
	return vector.Value{Text: string(bytes)}, nil
}
