package views

import (
	"regexp"
	"strings"
	"testing"
)

func TestHelpExamplesWorkAsPrinted(t *testing.T) {
	tree := mustOpen(t, Config{Source: lake})
	example := regexp.MustCompile(`(?m)^  cat (.*)$`)
	for _, directory := range []string{
		"", "loads", "customers", "customers/select/tags", "sales", "sales/year=2024", "events/version/1", "events/meta/history",
		"loads/agg/count", `loads/select/id as "it's $1 (net), 5%25"`, "sales/by/year", "loads/csv/r",
		"loads/where", "loads/as", "loads/parts", "loads/join/id/from", "loads/tz/America",
	} {
		examples := example.FindAllStringSubmatch(mustRead(t, tree, directory+"/help"), -1)
		if len(examples) != 3 {
			t.Errorf("%s/help has the examples %q", directory, examples)
		}
		for _, match := range examples {
			if strings.ContainsAny(match[1], ` '"$()*`) {
				t.Errorf("a shell would change %s", match[1])
			}
			mustRead(t, tree, directory+"/"+match[1])
		}
	}
	if help := mustRead(t, tree, "sales/help"); !strings.Contains(help, "also one table") {
		t.Errorf("a folder's help does not say that it is a table:\n%s", help)
	}
}
