package mountopts

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"

	"github.com/urfave/cli/v2"

	"prunefs/scan/store"
	"prunefs/views/suggest"
)

// Attachment is a table that was added to a running mount. Like a --table flag, it wins
// over the config file.
type Attachment struct {
	Sources []string
	Flags   []Flag // of TableFlags
	Folder  string // where their relative paths start
}

// ReadAttachments returns what some NAME=SOURCE arguments attach, with the TableFlags of their command.
func ReadAttachments(command *cli.Context, arguments []string) (map[string]Attachment, error) {
	tables := map[string]Attachment{}
	folder, _ := os.Getwd() // if it is gone, only relative paths will fail
	for _, argument := range arguments {
		name, source, err := splitTable(argument)
		if err != nil {
			return nil, err
		}
		tables[name] = Attachment{Sources: append(tables[name].Sources, source), Flags: givenFlags(command), Folder: folder}
	}
	return tables, nil
}

// applyChanges adds what was attached to the options and the overrides, and removes what was detached.
func (in Input) applyChanges(o *Options, overrides map[string][]assignment) {
	for _, name := range in.Detached {
		delete(o.Tables, name)
		delete(o.Views, name)
		maps.DeleteFunc(overrides, func(path string, _ []assignment) bool { return strings.HasPrefix(path+"/", name+"/") })
	}
	for name, table := range in.Attached {
		o.Tables[name] = nil
		for _, source := range table.Sources {
			o.Tables[name] = append(o.Tables[name], expandPath(source, table.Folder))
		}
		if len(table.Flags) > 0 {
			overrides[name] = append(overrides[name], assignmentsOf(table.Flags, table.Folder)...)
		}
	}
}

// Attach returns the input with more tables. A name that is taken is an error, unless replace is set.
func (in Input) Attach(tables map[string]Attachment, replace bool) (Input, error) {
	o, err := in.Options()
	if err != nil {
		return in, err
	}
	attached := map[string]Attachment{}
	maps.Copy(attached, in.Attached)
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		if o.Tables[name] != nil && !replace {
			return in, fmt.Errorf("%q is already attached; give --replace to change its source", name)
		}
		attached[name] = tables[name]
	}
	in.Attached = attached
	return in, nil
}

// Detach returns the input without some attached tables or named views.
func (in Input) Detach(names []string) (Input, error) {
	o, err := in.Options()
	if err != nil {
		return in, err
	}
	known := slices.Concat(slices.Sorted(maps.Keys(o.Tables)), slices.Sorted(maps.Keys(o.Views)))
	in.Attached, in.Flags, in.Detached = maps.Clone(in.Attached), slices.Clone(in.Flags), slices.Clone(in.Detached)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return in, fmt.Errorf("%q is not an attached table or a named view%s", store.Redact(name), suggest.DidYouMean(name, known))
		}
		delete(in.Attached, name)
		in.Flags = slices.DeleteFunc(in.Flags, func(flag Flag) bool {
			table, _, _ := splitTable(flag.Text)
			return flag.Name == tableSetting && table == name
		})
		if !slices.Contains(in.Detached, name) {
			in.Detached = append(in.Detached, name)
		}
	}
	return in, nil
}

// Reload returns the input with its config file read again. Whatever the file names is
// then there, even if it was detached. It fails if the file changes a setting that is
// fixed while mounted.
func (in Input) Reload() (Input, error) {
	path := in.ConfigPath()
	if path == "" {
		return in, errors.New("this mount has no config file to read again; mount with --config FILE, or use attach and detach")
	}
	// A name such as /dev/stdin means something else to the daemon than it did to its caller.
	isDescriptor := path == "/dev/stdin" || strings.HasPrefix(path, "/dev/fd/") || strings.HasPrefix(path, "/proc/self/")
	if info, err := os.Stat(path); isDescriptor || err == nil && !info.Mode().IsRegular() {
		return in, fmt.Errorf("the config file %s was a pipe or the like, which cannot be read again", path)
	}
	next, err := in.withConfig()
	if err != nil {
		return in, err
	}
	next.Detached = nil
	for _, s := range settings {
		if s.is(isPerTable|isReloadable) || !Mount.heeds(s) {
			continue
		}
		before, beforeErr := in.effectOf(s)
		after, afterErr := next.effectOf(s)
		if err := errors.Join(beforeErr, afterErr); err != nil {
			return in, err
		}
		if !reflect.DeepEqual(before, after) {
			return in, fmt.Errorf("%s: %s cannot change while mounted; put it back, or unmount and mount again", path, s.key())
		}
	}
	return next, nil
}

// effectOf returns the default options with only one setting applied.
func (in Input) effectOf(s *setting) (*Options, error) {
	file, err := parseConfig(in.ConfigPath(), in.Config)
	if err != nil {
		return nil, err
	}
	return defaultsWith(slices.DeleteFunc(slices.Concat(file.assignments, assignmentsOf(in.Flags, in.Folder)), func(a assignment) bool { return a.setting != s }))
}
