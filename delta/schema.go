package delta

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/vector"
)

// The values of delta.columnMapping.mode.
const (
	unmapped  = "none"
	mapByName = "name"
	mapByID   = "id"
)

// maxSchemaDepth limits how deeply a table's types nest.
const maxSchemaDepth = 100

// schema is what the protocol and metaData actions of a version tell a reader.
type schema struct {
	tableID    string
	fields     []vector.Field
	partitions []int // positions in fields
	mapping    string
	// widened is set if some column once had a narrower type, as old statistics may.
	widened bool
	// changeFeed is set if writers must record the rows that they change.
	changeFeed bool
	// From this version on, commits record their own time. It is latest if none do.
	timedFrom int64
}

// parseSchema reads the two actions. Its errors complete a sentence that starts
// with the version.
func parseSchema(protocolAction, metadataAction string) (*schema, error) {
	needs, err := parseProtocol(protocolAction)
	if err != nil {
		return nil, err
	}
	if metadataAction == "" {
		return nil, errors.New("has no metaData action")
	}
	var metadata struct {
		ID, SchemaString string
		Format           struct{ Provider string }
		PartitionColumns []string
		Configuration    map[string]string
	}
	if err := json.Unmarshal([]byte(metadataAction), &metadata); err != nil {
		return nil, fmt.Errorf("has a bad metaData action: %w", err)
	}
	if provider := metadata.Format.Provider; provider != "" && !strings.EqualFold(provider, "parquet") {
		return nil, fmt.Errorf("holds its data as %s, and not as Parquet", provider)
	}
	s := &schema{tableID: metadata.ID, mapping: unmapped, timedFrom: latest}
	if err := s.configure(needs, metadata.Configuration); err != nil {
		return nil, err
	}
	if err := s.parseColumns(metadata.SchemaString, metadata.PartitionColumns); err != nil {
		return nil, fmt.Errorf("has a schema that cannot be read: %w", err)
	}
	return s, nil
}

// configure takes in the table's properties. Each counts only if the protocol
// has its feature.
func (s *schema) configure(needs *protocol, properties map[string]string) error {
	if mode := strings.ToLower(properties["delta.columnMapping.mode"]); mode != "" && needs.allowsColumnMapping() {
		s.mapping = mode
		if mode != unmapped && mode != mapByName && mode != mapByID {
			return fmt.Errorf("has the unknown column mapping mode %q", mode)
		}
	}
	s.changeFeed = strings.EqualFold(properties["delta.enableChangeDataFeed"], "true")
	s.widened = slices.ContainsFunc(needs.ReaderFeatures, func(f string) bool { return strings.HasPrefix(f, "typeWidening") })
	if slices.Contains(needs.WriterFeatures, "inCommitTimestamp") && strings.EqualFold(properties["delta.enableInCommitTimestamps"], "true") {
		s.timedFrom = max(parseVersion(properties["delta.inCommitTimestampEnablementVersion"]), 0)
	}
	return nil
}

func (s *schema) parseColumns(schemaString string, partitionColumns []string) error {
	var root any
	if err := json.Unmarshal([]byte(schemaString), &root); err != nil {
		return err
	}
	row, err := s.parseType(root, 0)
	if err != nil {
		return err
	}
	if row.Kind != vector.Struct || len(row.Fields) == 0 {
		return errors.New("it has no columns")
	}
	s.fields = row.Fields
	for _, name := range partitionColumns {
		i := slices.IndexFunc(s.fields, func(f vector.Field) bool { return f.Name == name })
		if i < 0 {
			i = slices.IndexFunc(s.fields, func(f vector.Field) bool { return strings.EqualFold(f.Name, name) })
		}
		if i < 0 || s.fields[i].Type.Storage() == vector.Nested || slices.Contains(s.partitions, i) {
			return fmt.Errorf("the partition column %q is missing, nested or repeated", name)
		}
		s.partitions = append(s.partitions, i)
	}
	return nil
}

// parseType converts a type from the decoded JSON of Spark's notation.
func (s *schema) parseType(node any, depth int) (*vector.Type, error) {
	if name, ok := node.(string); ok {
		return namedType(name)
	}
	if depth > maxSchemaDepth {
		return nil, fmt.Errorf("types nest deeper than the limit of %d", maxSchemaDepth)
	}
	object, _ := node.(map[string]any)
	child := func(name, typeKey string, nullable bool) (vector.Field, error) {
		t, err := s.parseType(object[typeKey], depth+1)
		return vector.Field{Name: name, Type: t, Nullable: nullable}, err
	}
	switch kind, _ := object["type"].(string); kind {
	case "struct":
		fields, _ := object["fields"].([]any)
		return s.parseStruct(fields, depth)
	case "array":
		element, err := child("element", "elementType", object["containsNull"] != false)
		return &vector.Type{Kind: vector.List, Fields: []vector.Field{element}}, err
	case "map":
		key, keyErr := child("key", "keyType", false)
		value, valueErr := child("value", "valueType", object["valueContainsNull"] != false)
		return &vector.Type{Kind: vector.Map, Fields: []vector.Field{key, value}}, errors.Join(keyErr, valueErr)
	case "udt": // a class of the writer's, stored as an ordinary type
		return s.parseType(object["sqlType"], depth+1)
	default:
		return nil, fmt.Errorf("the type %q is not supported", kind)
	}
}

func (s *schema) parseStruct(nodes []any, depth int) (*vector.Type, error) {
	t := &vector.Type{Kind: vector.Struct}
	seen := map[string]bool{}
	for _, node := range nodes {
		object, _ := node.(map[string]any)
		name, named := object["name"].(string)
		if !named || seen[name] {
			return nil, fmt.Errorf("the column name %q is missing or repeated", name)
		}
		seen[name] = true
		field, err := s.parseField(name, object, depth)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", name, err)
		}
		t.Fields = append(t.Fields, field)
	}
	return t, nil
}

func (s *schema) parseField(name string, object map[string]any, depth int) (field vector.Field, err error) {
	field.Type, err = s.parseType(object["type"], depth+1)
	if err != nil {
		return field, err
	}
	field.Name, field.Nullable = name, object["nullable"] != false || field.Type.Kind == vector.Null
	metadata, _ := object["metadata"].(map[string]any)
	if s.mapping != unmapped {
		field.Physical, _ = metadata["delta.columnMapping.physicalName"].(string)
		if field.Physical == "" {
			return field, errors.New("column mapping is on, and it has no physical name")
		}
	}
	if s.mapping == mapByID {
		id, ok := metadata["delta.columnMapping.id"].(float64)
		if !ok || math.Abs(id) > math.MaxInt32 {
			return field, errors.New("columns are mapped by id, and it has none")
		}
		field.ID, field.HasID = int32(id), true
	}
	changes, _ := metadata["delta.typeChanges"].([]any)
	for _, change := range changes {
		if err := checkWidening(change); err != nil {
			return field, err
		}
		s.widened = true
	}
	return field, nil
}

var (
	flatTypes = map[string]*vector.Type{
		"void": vector.NullType, "boolean": vector.BoolType, "string": vector.StringType, "binary": vector.BinaryType,
		"byte": {Kind: vector.Int, Bits: 8}, "short": {Kind: vector.Int, Bits: 16},
		"integer": vector.Int32Type, "long": vector.Int64Type, "float": vector.Float32Type, "double": vector.Float64Type,
		"decimal": vector.DecimalType(10, 0), "date": vector.DateType, "variant": vector.VariantType,
		"timestamp": instantType, "timestamp_ntz": vector.TimestampType(vector.Micros, false),
	}
	instantType = vector.TimestampType(vector.Micros, true)
	decimalName = lazyregexp.New(`^decimal\(\s*(\d{1,2})\s*,\s*(\d{1,2})\s*\)$`)
	// Spark's two kinds of interval, which are stored as a count of months or of microseconds.
	monthsName = lazyregexp.New(`^interval (year|month|year to month)$`)
	microsName = lazyregexp.New(`^interval (day|hour|minute|second)( to (hour|minute|second))?$`)
	charName   = lazyregexp.New(`^(var)?char\(\d+\)$`)
)

func namedType(name string) (*vector.Type, error) {
	switch {
	case flatTypes[name] != nil:
		return flatTypes[name], nil
	case monthsName().MatchString(name):
		return &vector.Type{Kind: vector.Interval}, nil
	case microsName().MatchString(name):
		return &vector.Type{Kind: vector.Duration, Unit: vector.Micros}, nil
	case charName().MatchString(name):
		return vector.StringType, nil
	}
	if match := decimalName().FindStringSubmatch(name); match != nil {
		precision, _ := strconv.Atoi(match[1])
		scale, _ := strconv.Atoi(match[2])
		if precision >= 1 && precision <= vector.MaxWideDigits && scale <= precision {
			return vector.DecimalType(precision, scale), nil
		}
	}
	return nil, fmt.Errorf("the type %q is not supported", name)
}

// checkWidening refuses a recorded change of type that could lose values.
func checkWidening(change any) error {
	object, _ := change.(map[string]any)
	fromName, _ := object["fromType"].(string)
	toName, _ := object["toType"].(string)
	from, fromErr := namedType(fromName)
	to, toErr := namedType(toName)
	if fromErr != nil || toErr != nil || !widens(from, to) {
		return fmt.Errorf("the change of type from %s to %s is not supported", fromName, toName)
	}
	return nil
}

func widens(from, to *vector.Type) bool {
	united, ok := vector.Unite(from, to)
	return ok && united.Equal(to)
}

// physicalName is a field's key in statistics and partition values.
func physicalName(f vector.Field) string {
	if f.Physical != "" {
		return f.Physical
	}
	return f.Name
}
