// Package mountopts turns flags, -o options and the config file into one validated
// struct.
//
// Each setting is declared once, in the list called settings, with a function that
// reads its value from text. The three ways of giving a setting differ only in how
// they find the name and the text, so they cannot drift apart. Flags win over -o
// options, and both win over the config file.
//
// An Input is what the user wrote, and Options is what that comes to. A running mount
// keeps its Input, so that a change to it can be worked out in the same way (change.go).
package mountopts

import (
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"prunefs/scan/store"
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
	LogLevel      slog.Level
	AllowOther    bool
	AllowExternal bool
	Streamers     []string
	Listers       []string
	ExactSizes    bool
	Browse        bool

	// Where and how HTTP is spoken. The last three hold for both addresses.
	Listen, Metrics            string
	TokenFile, TLSCert, TLSKey string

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

	CatalogTokenFile, CatalogCredentialFile     string
	CatalogTokenURL, CatalogScope, CatalogSigV4 string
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

// Input is what a user has written: a command line, the config file that it names, and
// the changes made to a running mount since. It is plain data that can be sent to a
// daemon, and its methods leave it as it is.
type Input struct {
	Source string
	Flags  []Flag
	// Folder is where relative paths start. If it is empty they stay relative.
	Folder string
	// Config is the content of the config file, which may be a pipe that can be read only once.
	Config string

	Attached map[string]Attachment
	Detached []string // names that the command line or the config file would give
}

// Flag is one use of a setting on a command line.
type Flag struct {
	Name, Text string
	Origin     string // how it was written, such as "--memory" or "-o memory"
}

func assignmentsOf(flags []Flag, folder string) []assignment {
	assignments := make([]assignment, len(flags))
	for i, flag := range flags {
		assignments[i] = assignment{setting: findSetting(flag.Name), text: flag.Text, origin: flag.Origin, folder: folder}
	}
	return assignments
}

// ConfigPath returns the config file's path, or "" if there is none.
func (in Input) ConfigPath() string {
	for _, flag := range slices.Backward(in.Flags) {
		if flag.Name == configSetting {
			return expandPath(flag.Text, in.Folder)
		}
	}
	return ""
}

// Options works out and checks what the input comes to.
func (in Input) Options() (*Options, error) {
	file, err := parseConfig(in.ConfigPath(), in.Config)
	if err != nil {
		return nil, err
	}
	o, err := defaultsWith(slices.Concat(file.assignments, assignmentsOf(in.Flags, in.Folder)))
	if err != nil {
		return nil, err
	}
	o.Source, o.Views = file.source, file.views
	if in.Source != "" {
		o.Source = expandPath(in.Source, in.Folder)
	}
	for name, sources := range file.tables {
		if o.Tables[name] == nil {
			o.Tables[name] = sources
		}
	}
	in.applyChanges(o, file.overrides)
	if err := o.override(file.overrides); err != nil {
		return nil, err
	}
	// A running mount may be left empty for a while.
	if o.Source == "" && len(o.Tables) == 0 && len(in.Detached) == 0 {
		return nil, ErrNoSource
	}
	return o, o.validate()
}

// defaultsWith applies some assignments, in order, to the default options.
func defaultsWith(assignments []assignment) (*Options, error) {
	o := &Options{Tables: map[string][]string{}, Overrides: map[string]TableOptions{}, Threads: runtime.GOMAXPROCS(0)}
	var initial []assignment
	for _, s := range settings {
		if s.initial != "" {
			initial = append(initial, assignment{setting: s, text: s.initial})
		}
	}
	for _, a := range append(initial, assignments...) {
		if err := a.applyTo(o); err != nil {
			return nil, err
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
	if (o.TLSCert == "") != (o.TLSKey == "") {
		return errors.New("TLS needs both --tls-cert and --tls-key")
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

// expandPath resolves a leading ~, which a shell leaves alone inside an option, and
// starts a relative path at folder. A URL stays as it is.
func expandPath(path, folder string) string {
	switch {
	case store.Scheme(path) != "" || filepath.IsAbs(path):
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
