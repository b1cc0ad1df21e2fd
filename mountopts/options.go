// Package mountopts turns flags, -o options and the config file into one validated
// struct.
//
// Each setting is declared once, in the list called settings, with a function that
// reads its value from text. The three ways of giving a setting differ only in how
// they find the name and the text, so they cannot drift apart. Flags win over -o
// options, and both win over the config file.
package mountopts

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
)

// Options is everything that a user can set.
type Options struct {
	Source string
	Tables map[string][]string // more sources, by name
	Views  map[string]string   // paths from the root, by name

	Table     TableOptions            // for every table but the overridden ones
	Overrides map[string]TableOptions // by path from the root

	Threads   int
	Memory    int64
	CacheDir  string // empty for DefaultCacheDir
	CacheSize int64
	MaxScan   int64 // 0 for no limit
	SpillSize int64 // 0 for no limit

	Foreground    bool
	LogFile       string // empty for DefaultLogFile, or standard error in the foreground
	AllowOther    bool
	AllowExternal bool
	Streamers     []string
	Listers       []string
	ExactSizes    bool
	Browse        bool

	// The usual options of a FUSE mount. A nil one is not set.
	UID, GID, Umask *uint32
	AllowRoot       bool
	AutoUnmount     bool
	Context         string
}

// TableOptions are the settings that may differ between tables.
type TableOptions struct {
	Refresh               time.Duration
	PinSnapshot           bool
	PushdownFilters       string
	PushdownPartitionInfo bool

	Endpoint      string
	Region        string
	Profile       string
	Anonymous     bool
	RequesterPays bool
	Warehouse     string

	CatalogTokenFile, CatalogCredentialFile string
	CatalogTokenURL, CatalogScope           string
}

// assignment is a setting with its value as the user wrote it.
type assignment struct {
	*setting
	text   string
	origin string // how to name it in a message, such as "--memory"
	folder string // where a relative path starts; empty for the working directory
}

func (a assignment) applyTo(o *Options) error {
	if err := a.set(o, a); err != nil {
		return fmt.Errorf("%s: %w", a.origin, err)
	}
	return nil
}

// resolve combines the command line's source and assignments with the config file
// that they name.
func resolve(source string, given []assignment) (*Options, error) {
	file := &configFile{}
	for _, a := range slices.Backward(given) {
		if a.name == configSetting {
			var err error
			if file, err = readConfig(expandPath(a.text, "")); err != nil {
				return nil, err
			}
			break
		}
	}
	o, err := defaults()
	if err != nil {
		return nil, err
	}
	for _, a := range slices.Concat(file.assignments, given) {
		if err := a.applyTo(o); err != nil {
			return nil, err
		}
	}
	o.Source, o.Views = file.source, file.views
	if source != "" {
		o.Source = expandPath(source, "")
	}
	for name, sources := range file.tables {
		if o.Tables[name] == nil {
			o.Tables[name] = sources
		}
	}
	if err := o.override(file.overrides); err != nil {
		return nil, err
	}
	return o, o.validate()
}

func defaults() (*Options, error) {
	o := &Options{Tables: map[string][]string{}, Overrides: map[string]TableOptions{}, Threads: runtime.GOMAXPROCS(0)}
	for _, s := range settings {
		if s.initial != "" {
			if err := (assignment{setting: s, text: s.initial}).applyTo(o); err != nil {
				return nil, err
			}
		}
	}
	return o, nil
}

// override fills Overrides. A table starts from the options of the nearest
// overridden folder above it, or else from the mount's.
func (o *Options) override(byPath map[string][]assignment) error {
	for _, path := range slices.Sorted(maps.Keys(byPath)) {
		scratch := Options{Table: o.Table}
		for end, c := range path {
			if above, ok := o.Overrides[path[:end]]; ok && c == '/' {
				scratch.Table = above
			}
		}
		for _, a := range byPath[path] {
			if err := a.applyTo(&scratch); err != nil {
				return err
			}
		}
		o.Overrides[path] = scratch.Table
	}
	return nil
}

// ErrNoSource means that there is nothing to show.
var ErrNoSource = errors.New("no source: give a SOURCE, --table NAME=SOURCE, or a --config file that has one")

func (o *Options) validate() error {
	if o.Source == "" && len(o.Tables) == 0 {
		return ErrNoSource
	}
	if o.Table.Anonymous && o.Table.Profile != "" {
		return errors.New("anonymous access uses no profile: give only one of --anonymous and --profile")
	}
	for name := range o.Views {
		if o.Tables[name] != nil {
			return fmt.Errorf("%q names both a table and a view", name)
		}
	}
	return nil
}

// checkName refuses a name that could not be an entry of the mount's root.
func checkName(name string) error {
	if name == "" || name == "." || name == ".." || len(name) > 255 || strings.ContainsAny(name, "/\x00") {
		return fmt.Errorf("%q cannot name a directory: use 1 to 255 bytes and no /", name)
	}
	return nil
}

// IsURL reports whether a source has a scheme. Hadoop writes file:/PATH with one slash.
func IsURL(source string) bool {
	return strings.Contains(source, "://") || strings.HasPrefix(strings.ToLower(source), "file:/")
}

// expandPath resolves a leading ~, which a shell leaves alone inside an option, and
// starts a relative path at folder. A URL stays as it is.
func expandPath(path, folder string) string {
	switch {
	case IsURL(path) || filepath.IsAbs(path):
		return path
	case path == "~" || strings.HasPrefix(path, "~/"):
		return homeDir() + path[1:]
	case folder != "":
		return filepath.Join(folder, path)
	}
	return path
}

// DefaultCacheDir is where spooled results go unless CacheDir is set.
func DefaultCacheDir() string { return userDir("XDG_CACHE_HOME", ".cache") }

// DefaultLogFile is where a daemon in the background logs unless LogFile is set.
func DefaultLogFile() string {
	return filepath.Join(userDir("XDG_STATE_HOME", ".local/state"), "prunefs.log")
}

func userDir(variable, belowHome string) string {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "prunefs")
	}
	return filepath.Join(homeDir(), belowHome, "prunefs")
}

// homeDir also works at boot, where fstab and systemd set no $HOME.
func homeDir() string {
	if home := os.Getenv("HOME"); filepath.IsAbs(home) {
		return home
	}
	if account, err := user.Current(); err == nil {
		return account.HomeDir
	}
	return "/"
}
