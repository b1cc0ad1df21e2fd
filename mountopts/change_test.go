package mountopts

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestChangesToARunningMount(t *testing.T) {
	dir := t.TempDir()
	const config = "memory = '1G'\n[tables.filed]\nsource = 'a'\nrefresh = 9\n[views]\nview = 'other/limit/1'\n"
	in, err := read("--config", writeConfig(t, dir, config), "--table", "flagged=b")
	if err != nil {
		t.Fatal(err)
	}
	// step checks the names at the root, and the paths that have options of their own.
	step := func(want string) func(Input, error) {
		return func(next Input, err error) {
			t.Helper()
			o, optionsErr := next.Options()
			if err != nil || optionsErr != nil {
				t.Fatal(err, optionsErr)
			}
			names := slices.Concat(slices.Sorted(maps.Keys(o.Tables)), slices.Sorted(maps.Keys(o.Views)), []string{"|"}, slices.Sorted(maps.Keys(o.Overrides)))
			wantEqual(t, "names", strings.Join(names, " "), want)
			in = next
		}
	}
	first := in
	added := map[string]Attachment{"added": {Sources: []string{"/c"}, Flags: []Flag{{Name: "refresh", Text: "5"}}}}
	step("added filed flagged view | added filed")(in.Attach(added, false))
	_, err = in.Attach(added, false)
	wantError(t, "a second attach", err, "already attached")
	step("added filed flagged view | added filed")(in.Attach(added, true))
	step("added | added")(in.Detach([]string{"filed", "flagged", "view"}))
	_, err = in.Detach([]string{"adde"})
	wantError(t, "a slip", err, `did you mean "added"`)

	writeConfig(t, dir, "refresh = 3\nlog_level = 'warn'\n"+strings.Replace(config, "1G", "1024MiB", 1))
	step("added filed view | added filed")(in.Reload())
	o, _ := in.Options()
	wantEqual(t, "refresh", []time.Duration{o.Table.Refresh, o.Overrides["added"].Refresh}, []time.Duration{3 * time.Second, 5 * time.Second})
	step("|")(in.Detach([]string{"added", "filed", "view"}))
	step("filed flagged view | filed")(first, nil)

	for text, want := range map[string]string{"memory = '2G'": "memory cannot change", "allow_other = true": "allow_other cannot change", "[oops": "lake.toml"} {
		writeConfig(t, dir, text)
		_, err = in.Reload()
		wantError(t, text, err, want)
	}
}
