package mountopts

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// setting is one flag, which is also a -o option and a key of the config file.
type setting struct {
	name    string
	usage   string // a `WORD` in it is the value's placeholder in help
	initial string // the default, as a user would write it
	traits  traits
	set     func(*Options, assignment) error
}

type traits uint8

const (
	isSwitch     traits = 1 << iota // needs no value
	isRepeatable                    // each use adds to the ones before
	isPerTable                      // sets only Options.Table
	isMountOnly                     // means nothing to `prunefs cat`
)

func (s *setting) is(t traits) bool { return s.traits&t != 0 }

const (
	tableSetting  = "table"
	configSetting = "config"
)

var settings = []*setting{
	{tableSetting, "attach a table, folder or glob as `NAME=SOURCE`; repeat a NAME for a list of files", "", isRepeatable,
		attachTable},
	{configSetting, "read settings, tables and named views from a TOML `FILE`", "", 0,
		func(*Options, assignment) error { return nil }}, // resolve reads it before all others
	{"foreground", "stay in the foreground and log to standard error", "", isSwitch | isMountOnly,
		field(parseSwitch, func(o *Options) *bool { return &o.Foreground })},
	{"log-file", "log to `FILE` (default: ~/.local/state/prunefs/prunefs.log)", "", isMountOnly,
		pathField(func(o *Options) *string { return &o.LogFile })},
	{"refresh", "the longest `TIME` that a lookup may miss a change in the source; 0 checks every time", "1s", isPerTable,
		func(o *Options, a assignment) (err error) {
			o.Table.Refresh, err = parseDuration(a.text)
			return err
		}},
	{"pin-snapshot", "keep each table as it was when first used; attached tables, as at mount time", "", isSwitch | isPerTable,
		field(parseSwitch, func(o *Options) *bool { return &o.Table.PinSnapshot })},
	{"pushdown-filters", "`WHICH` filters may skip data: all, constant_only, dynamic_only or none", "all", isPerTable,
		field(parsePushdown, func(o *Options) *string { return &o.Table.PushdownFilters })},
	{"pushdown-partition-info", "aggregate by partition; turn off with =false", "true", isSwitch | isPerTable,
		field(parseSwitch, func(o *Options) *bool { return &o.Table.PushdownPartitionInfo })},
	{"threads", "scan with `N` threads in all (default: one per core)", "", 0,
		field(parseThreads, func(o *Options) *int { return &o.Threads })},
	{"memory", "use `SIZE` of memory in all; past it, work waits or spills", "1GiB", 0,
		field(parseMemory, func(o *Options) *int64 { return &o.Memory })},
	{"cache-dir", "keep results, spill files and remote bytes in `DIR` (default: ~/.cache/prunefs)", "", 0,
		pathField(func(o *Options) *string { return &o.CacheDir })},
	{"cache-size", "keep at most `SIZE` in the cache folder", "10GiB", 0,
		field(parseSize, func(o *Options) *int64 { return &o.CacheSize })},
	{"max-scan", "refuse views that would read more than `SIZE` (default: off)", "", 0,
		field(parseLimit, func(o *Options) *int64 { return &o.MaxScan })},
	{"spill-size", "let sorts and aggregates spill at most `SIZE` to disk (default: off)", "", 0,
		field(parseLimit, func(o *Options) *int64 { return &o.SpillSize })},
	{"endpoint", "`URL` of an S3-compatible service; implies path-style addresses", "", isPerTable,
		field(parseWord, func(o *Options) *string { return &o.Table.Endpoint })},
	{"region", "S3 `REGION`", "", isPerTable,
		field(parseWord, func(o *Options) *string { return &o.Table.Region })},
	{"profile", "`NAME` of a profile in the AWS config files", "", isPerTable,
		field(parseWord, func(o *Options) *string { return &o.Table.Profile })},
	{"anonymous", "read S3 without credentials", "", isSwitch | isPerTable,
		field(parseSwitch, func(o *Options) *bool { return &o.Table.Anonymous })},
	{"requester-pays", "agree to pay for the requests to a requester-pays bucket", "", isSwitch | isPerTable,
		field(parseSwitch, func(o *Options) *bool { return &o.Table.RequesterPays })},
	{"warehouse", "`NAME` of the warehouse in an Iceberg REST catalog", "", isPerTable,
		field(parseWord, func(o *Options) *string { return &o.Table.Warehouse })},
	{"catalog-token-file", "`FILE` with the bearer token of an Iceberg REST catalog", "", isPerTable,
		secretFileField(func(o *Options) *string { return &o.Table.CatalogTokenFile })},
	{"catalog-credential-file", "`FILE` with the OAuth client of an Iceberg REST catalog, as ID:SECRET", "", isPerTable,
		secretFileField(func(o *Options) *string { return &o.Table.CatalogCredentialFile })},
	{"catalog-token-url", "`URL` at which that client gets tokens (default: the catalog's /v1/oauth/tokens)", "", isPerTable,
		field(parseWord, func(o *Options) *string { return &o.Table.CatalogTokenURL })},
	{"catalog-scope", "the `SCOPE` that it asks for (default: catalog)", "", isPerTable,
		field(parseWord, func(o *Options) *string { return &o.Table.CatalogScope })},
	{"allow-other", "let other users into the mount", "", isSwitch | isMountOnly,
		field(parseSwitch, func(o *Options) *bool { return &o.AllowOther })},
	{"allow-root", "let root into the mount, and no other user", "", isSwitch | isMountOnly,
		field(parseSwitch, func(o *Options) *bool { return &o.AllowRoot })},
	{"uid", "the `NUMBER` of the user who owns every file (default: yours)", "", isMountOnly,
		field(parseID, func(o *Options) **uint32 { return &o.UID })},
	{"gid", "the `NUMBER` of the group that owns every file (default: yours)", "", isMountOnly,
		field(parseID, func(o *Options) **uint32 { return &o.GID })},
	{"umask", "give every file the mode 0777 without these `BITS`, such as 027", "", isMountOnly,
		field(parseUmask, func(o *Options) **uint32 { return &o.Umask })},
	{"context", "the SELinux `CONTEXT` of every file", "", isMountOnly,
		field(parseWord, func(o *Options) *string { return &o.Context })},
	{"auto-unmount", "unmount when the daemon ends, even if it is killed", "", isSwitch | isMountOnly,
		field(parseSwitch, func(o *Options) *bool { return &o.AutoUnmount })},
	{"allow-external", "let a table or catalog name files outside the sources", "", isSwitch,
		field(parseSwitch, func(o *Options) *bool { return &o.AllowExternal })},
	{"exact-sizes", "make every program wait for a file's true size, for mounts that are shared on", "", isSwitch | isMountOnly,
		field(parseSwitch, func(o *Options) *bool { return &o.ExactSizes })},
	{"browse", "leave data files out of listings; they still open by name", "", isSwitch | isMountOnly,
		field(parseSwitch, func(o *Options) *bool { return &o.Browse })},
	{"streamers", "more `PROGRAMS` that read to the end whatever size a file has, as a,b", "", isRepeatable | isMountOnly,
		listField(func(o *Options) *[]string { return &o.Streamers })},
	{"listers", "more `PROGRAMS` that only look at files, and get an estimate of a size instead of waiting, as a,b", "", isRepeatable | isMountOnly,
		listField(func(o *Options) *[]string { return &o.Listers })},
}

func field[T any](parse func(string) (T, error), of func(*Options) *T) func(*Options, assignment) error {
	return func(o *Options, a assignment) (err error) {
		*of(o), err = parse(a.text)
		return err
	}
}

func pathField(of func(*Options) *string) func(*Options, assignment) error {
	return func(o *Options, a assignment) error {
		if a.text == "" {
			return errors.New("the path is empty")
		}
		*of(o) = expandPath(a.text, a.folder)
		return nil
	}
}

// secretFileField takes "" for no file, so that one source can decline the mount's.
func secretFileField(of func(*Options) *string) func(*Options, assignment) error {
	return func(o *Options, a assignment) (err error) {
		if *of(o) = ""; a.text != "" {
			*of(o), err = filepath.Abs(expandPath(a.text, a.folder))
		}
		return err
	}
}

func listField(of func(*Options) *[]string) func(*Options, assignment) error {
	return func(o *Options, a assignment) error {
		for item := range strings.SplitSeq(a.text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				*of(o) = append(*of(o), item)
			}
		}
		return nil
	}
}

func attachTable(o *Options, a assignment) error {
	name, source, _ := strings.Cut(a.text, "=")
	if source == "" {
		return fmt.Errorf("%q is not NAME=SOURCE, such as flights=data/flights.parquet", a.text)
	}
	name = strings.TrimSpace(name)
	o.Tables[name] = append(o.Tables[name], expandPath(source, ""))
	return checkName(name)
}

// canonical lets a name be spelled with _ or -, in any case.
func canonical(name string) string {
	return strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), "_", "-")
}

func findSetting(name string) *setting {
	if i := slices.IndexFunc(settings, func(s *setting) bool { return s.name == canonical(name) }); i >= 0 {
		return settings[i]
	}
	return nil
}

// settingKeys returns the names of the settings as -o and the config file spell them.
func settingKeys() []string {
	keys := make([]string, len(settings))
	for i, s := range settings {
		keys[i] = strings.ReplaceAll(s.name, "-", "_")
	}
	return keys
}
