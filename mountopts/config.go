package mountopts

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/BurntSushi/toml"

	"prunefs/scan/lazyregexp"
	"prunefs/scan/store"
	"prunefs/views/suggest"
)

// configFile is what a config file says. Its format is a promise: a file that one
// release opens means the same to every later one.
type configFile struct {
	path, folder string

	source      string
	assignments []assignment
	tables      map[string][]string
	overrides   map[string][]assignment
	views       map[string]string
}

func parseConfig(path, text string) (*configFile, error) {
	c := &configFile{path: path, folder: filepath.Dir(store.Absolute(path)),
		tables: map[string][]string{}, overrides: map[string][]assignment{}, views: map[string]string{}}
	var document map[string]any
	_, err := toml.Decode(text, &document)
	if err == nil {
		err = eachSetting(document, c.readTopKey)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return c, nil
}

// eachKey visits a section in a fixed order, so that a file always gives the same message.
func eachKey(section map[string]any, visit func(key string, value any) error) error {
	for _, key := range slices.Sorted(maps.Keys(section)) {
		if err := visit(key, section[key]); err != nil {
			return err
		}
	}
	return nil
}

// eachSetting is eachKey where two spellings of a key mean the same.
func eachSetting(section map[string]any, visit func(key string, value any) error) error {
	seen := map[string]string{}
	return eachKey(section, func(key string, value any) error {
		if other, ok := seen[canonical(key)]; ok {
			return fmt.Errorf("%q and %q are the same setting; keep one", other, key)
		}
		seen[canonical(key)] = key
		return visit(key, value)
	})
}

func (c *configFile) readTopKey(key string, value any) error {
	section, isSection := value.(map[string]any)
	switch name := canonical(key); {
	case name == "tables" && isSection:
		return eachKey(section, c.readTable)
	case name == "views" && isSection:
		return eachKey(section, c.readView)
	case name == "tables" || name == "views":
		return fmt.Errorf("%s must be a section: a line [%s], then NAME = \"...\" lines", key, name)
	case name == "source":
		sources, err := c.readSources(key, value)
		if err != nil {
			return err
		}
		if len(sources) > 1 {
			return errors.New("source must be one path; attach a list of files under [tables]")
		}
		c.source = sources[0]
		return nil
	}
	s := findSetting(key)
	if s == nil || s.name == tableSetting || s.name == configSetting {
		known := slices.DeleteFunc(settingKeys(), func(key string) bool { return key == tableSetting || key == configSetting })
		hint := suggest.DidYouMean(key, append(known, "source", "tables", "views"))
		if _, isText := value.(string); hint == "" && isText {
			hint = "; a named view goes under a line [views], and a table under [tables]"
		}
		return fmt.Errorf("unknown key %q%s", key, hint)
	}
	assignments, err := c.assign(s, key, value)
	c.assignments = append(c.assignments, assignments...)
	return err
}

// readTable takes NAME = SOURCES, or a section with a source, options or both.
func (c *configFile) readTable(name string, value any) error {
	section, isSection := value.(map[string]any)
	if !isSection && looksLikeSetting(name, value) {
		return misplaced(toml.Key{"tables", name}.String())
	} else if !isSection {
		return c.attach(name, value)
	}
	return eachSetting(section, func(key string, value any) error {
		fullKey := toml.Key{"tables", name, key}.String()
		s := findSetting(key)
		switch {
		case canonical(key) == "source":
			return c.attach(name, value)
		case s == nil:
			known := slices.DeleteFunc(settingKeys(), func(key string) bool { return !findSetting(key).is(isPerTable) })
			return fmt.Errorf("unknown key %q in [%s]%s", key, toml.Key{"tables", name}, suggest.DidYouMean(key, append(known, "source")))
		case !s.is(isPerTable):
			return misplaced(fullKey)
		}
		assignments, err := c.assign(s, fullKey, value)
		path := strings.Trim(name, "/")
		c.overrides[path] = append(c.overrides[path], assignments...)
		return err
	})
}

// looksLikeSetting tells memory = "1G" from a table or view that has a setting's
// name, such as region = "tpch/region.parquet".
func looksLikeSetting(name string, value any) bool {
	switch value.(type) {
	case string, []any:
		text := fmt.Sprint(value)
		return slices.Contains(strings.Fields(reservedNames), canonical(name)) &&
			(!strings.ContainsAny(text, "/.*") || fractionalAmount().MatchString(text))
	}
	return findSetting(name) != nil
}

// reservedNames are the settings of the first release. The list must not grow, or a file
// with a table such as metrics = "metrics" would stop working.
const reservedNames = `table config foreground log-file refresh pin-snapshot pushdown-filters pushdown-partition-info
	threads memory cache-dir cache-size max-scan endpoint region profile anonymous allow-other allow-external streamers listers`

var fractionalAmount = lazyregexp.New(`^\d*\.\d+ ?[a-zA-Z]*$`)

// misplaced explains TOML's usual trap: a line added at the end joins the last section.
func misplaced(key string) error {
	return fmt.Errorf("%s is a setting of the whole mount; move it above the first [section] (or, if it is a path, put a / in it)", key)
}

func (c *configFile) attach(name string, value any) (err error) {
	if err := checkName(name); err != nil {
		return fmt.Errorf("[tables]: %w", err)
	}
	c.tables[name], err = c.readSources(toml.Key{"tables", name}.String(), value)
	return err
}

func (c *configFile) readSources(key string, value any) ([]string, error) {
	var sources []string
	for _, item := range listOf(value) {
		source, _ := item.(string)
		if source == "" {
			return nil, fmt.Errorf("%s must be a path or a URL in quotes", key)
		}
		sources = append(sources, expandPath(source, c.folder))
	}
	if len(sources) == 0 {
		return nil, fmt.Errorf("%s is an empty list", key)
	}
	return sources, nil
}

func (c *configFile) readView(name string, value any) error {
	key := toml.Key{"views", name}.String()
	path, _ := value.(string)
	if looksLikeSetting(name, value) {
		return misplaced(key)
	}
	if path == "" {
		return fmt.Errorf("%s must be a path in quotes, such as \"flights/where/dep_delay.gt.60\"", key)
	}
	c.views[name] = path
	if err := checkName(name); err != nil {
		return fmt.Errorf("[views]: %w", err)
	}
	return nil
}

// assign spells a TOML value as the text that the setting's flag would take.
func (c *configFile) assign(s *setting, key string, value any) ([]assignment, error) {
	items := []any{value}
	if s.is(isRepeatable) {
		items = listOf(value)
	}
	assignments := make([]assignment, len(items))
	for i, item := range items {
		assignments[i] = assignment{setting: s, origin: c.path + ": " + key, folder: c.folder}
		if _, isText := item.(string); s.name == "umask" && !isText { // 0o27 and 23 look the same here
			return nil, fmt.Errorf(`%s must be in quotes, such as "027"`, key)
		}
		switch item := item.(type) {
		case string, bool, int64:
			assignments[i].text = fmt.Sprint(item)
		case float64:
			assignments[i].text = strconv.FormatFloat(item, 'f', -1, 64)
		default:
			return nil, fmt.Errorf("%s must be a string, a number, true or false", key)
		}
	}
	return assignments, nil
}

func listOf(value any) []any {
	if list, ok := value.([]any); ok {
		return list
	}
	return []any{value}
}
