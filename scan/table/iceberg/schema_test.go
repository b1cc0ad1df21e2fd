package iceberg

import (
	"fmt"
	"strings"
	"testing"

	"prunefs/scan/store"
)

func TestBadSchemas(t *testing.T) {
	deep := `"int"`
	for id := range maxSchemaDepth + 1 {
		deep = fmt.Sprintf(`{"type": "list", "element-id": %d, "element": %s}`, id+2, deep)
	}
	for field, cause := range map[string]string{
		`"type": "interval"`:      `"interval" is not supported`,
		`"type": "decimal(39,0)"`: "not supported",
		`"type": ` + deep:         "limit of 100",
		`"type": {"type": "list", "element-id": 1, "element": "int"}`: "id is missing or repeated",
		`"type": "int", "initial-default": 2147483648`:                "initial-default",
		`"type": "fixed[2]", "initial-default": "00"`:                 "initial-default",
	} {
		_, err := parseSchema([]byte(`{"fields": [{"id": 1, "name": "c", ` + field + `}]}`))
		if err == nil || !strings.Contains(err.Error(), cause) || !strings.Contains(err.Error(), `column "c"`) {
			t.Errorf("%.80s: %.200v, want %q", field, err, cause)
		}
	}
}

func TestNewestMetadataFile(t *testing.T) {
	for names, want := range map[string]string{
		"v9.metadata.json v10.metadata.json version-hint.text":              "v10.metadata.json",
		"00002-a.gz.metadata.json 00001-b.metadata.json v3.1.metadata.json": "00002-a.gz.metadata.json",
		"v1.metadata.json v2.metadata.json.gz .v3.metadata.json.crc":        "v2.metadata.json.gz",
		"v1.metadata.json 7b1e0c52-uncommitted.metadata.json":               "v1.metadata.json",
		"only.metadata.json": "only.metadata.json",
	} {
		var listing []store.Object
		for name := range strings.FieldsSeq(names) {
			listing = append(listing, store.Object{Path: name})
		}
		if file, err := newestFile(store.Object{}, listing, numberedFiles(listing)); err != nil || file.Path != want {
			t.Errorf("of %s, the newest is %s (%v), want %s", names, file.Path, err, want)
		}
	}
}
