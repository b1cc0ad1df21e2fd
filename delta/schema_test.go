package delta

import (
	"fmt"
	"strings"
	"testing"
)

func schemaOf(protocol, mode, columnType, columnMetadata string) (*schema, error) {
	columns := `{"type":"struct","fields":[{"name":"x","type":` + columnType + `,"metadata":{` + columnMetadata + `}}]}`
	return parseSchema(protocol, `{"configuration":{"delta.columnMapping.mode":"`+mode+`"},"schemaString":`+quote(columns)+`}`)
}

func TestColumnMappingNeedsTheProtocol(t *testing.T) {
	for protocol, want := range map[string]string{
		`{"minReaderVersion":1}`:                                    "x 0",
		`{"minReaderVersion":2}`:                                    "col-1 7",
		`{"minReaderVersion":3,"readerFeatures":[]}`:                "x 0",
		`{"minReaderVersion":3,"readerFeatures":["columnMapping"]}`: "col-1 7",
	} {
		s, err := schemaOf(protocol, "id", `"long"`, `"delta.columnMapping.physicalName":"col-1","delta.columnMapping.id":7`)
		if err != nil {
			t.Fatal(err)
		}
		expect(t, protocol, fmt.Sprint(physicalName(s.fields[0]), " ", s.fields[0].ID), want)
	}
	_, err := schemaOf(`{"minReaderVersion":2}`, "name", `"long"`, "")
	expectError(t, err, `column "x"`, "physical name")
}

func TestTypeChanges(t *testing.T) {
	for change, allowed := range map[string]bool{
		"byte long": true, "byte decimal(4,1)": true, "float double": true, "integer double": true, "date timestamp_ntz": true,
		"integer decimal(12,2)": true, "long decimal(20,0)": true, "decimal(5,2) decimal(8,4)": true,
		"long integer": false, "long double": false, "date timestamp": false, "integer string": false,
		"long decimal(18,0)": false, "decimal(5,2) decimal(6,4)": false,
	} {
		from, to, _ := strings.Cut(change, " ")
		_, err := schemaOf(`{"minReaderVersion":1}`, "", quote(to), `"delta.typeChanges":[{"fromType":"`+from+`","toType":"`+to+`"}]`)
		expect(t, change, err == nil, allowed)
	}
}

func TestNestingPastTheLimitIsRefused(t *testing.T) {
	deep := strings.Repeat(`{"type":"array","elementType":`, maxSchemaDepth+1) + `"long"` + strings.Repeat("}", maxSchemaDepth+1)
	_, err := schemaOf(`{"minReaderVersion":1}`, "", deep, "")
	expectError(t, err, "limit of 100")
}
