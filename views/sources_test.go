package views

import (
	"errors"
	"testing"

	"prunefs/views/route"
)

func TestReconfigure(t *testing.T) {
	config := Config{Source: lake, Views: map[string]string{"few": "loads/limit/2"}}
	tree := mustOpen(t, config)
	if got := mustRead(t, tree, "few/count"); got != "2" {
		t.Fatalf("few has %s rows", got)
	}

	config.Views = map[string]string{"few": "loads/limit/3"}
	config.Tables = map[string][]string{"more": {lake + "/orders.parquet"}}
	if err := tree.Reconfigure(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	bad := Config{Source: lake, Views: map[string]string{"few": "loads/select/nothing"}}
	if err := tree.Reconfigure(t.Context(), bad); err == nil {
		t.Error("a view that cannot work was taken")
	}
	for path, want := range map[string]string{"few/count": "3", "more/count": "5000"} {
		if got := mustRead(t, tree, path); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}

	config.Tables = nil
	if err := tree.Reconfigure(t.Context(), config); err != nil {
		t.Fatal(err)
	}
	if _, err := tree.Lookup(t.Context(), route.Split("more/count")); !errors.Is(err, ErrNotFound) {
		t.Errorf("a detached table gives %v", err)
	}
}
