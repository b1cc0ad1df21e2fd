package mountopts

import (
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"prunefs/scan/store"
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
	isMountOnly                     // means something only to `prunefs mount`
	isServeOnly                     // means something only to `prunefs serve`
	isDaemonOnly                    // means something to those two
	isReloadable                    // may change on a running mount, as those that are per table may
)

func (s *setting) is(t traits) bool { return s.traits&t != 0 }

const (
	tableSetting  = "table"
	configSetting = "config"
)

var settings = []*setting{
	{tableSetting, "attach a table, folder, glob or text file as `NAME=SOURCE`; repeat a NAME for a list of files", "", isRepeatable | isReloadable,
		attachTable},
	{configSetting, "read settings, tables and named views from a TOML `FILE`", "", isReloadable,
		func(*Options, assignment) error { return nil }}, // Input holds the file
	{"foreground", "stay in the foreground and log to standard error", "", isSwitch | isMountOnly,
		field(parseSwitch, func(o *Options) *bool { return &o.Foreground })},
	{"log-file", "log to `FILE` (default: ~/.local/state/prunefs/prunefs.log in the background, else standard error)", "", isDaemonOnly,
		pathField(func(o *Options) *string { return &o.LogFile })},
	{"log-level", "log what is at least this `LEVEL`: debug, info, warn or error; scans are info", "info", isDaemonOnly | isReloadable,
		field(parseLogLevel, func(o *Options) *slog.Level { return &o.LogLevel })},
	{"listen", "answer at `ADDRESS`, as HOST:PORT; any host but loopback needs --token-file", "127.0.0.1:8080", isServeOnly,
		field(parseAddress, func(o *Options) *string { return &o.Listen })},
	{"metrics", "give Prometheus metrics at `ADDRESS`/metrics; any host but loopback needs --token-file", "", isDaemonOnly,
		field(parseAddress, func(o *Options) *string { return &o.Metrics })},
	{"token-file", "refuse HTTP requests without the token in `FILE`, as a bearer token or a password", "", isDaemonOnly,
		pathField(func(o *Options) *string { return &o.TokenFile })},
	{"tls-cert", "speak HTTPS, with the PEM certificate chain in `FILE`", "", isDaemonOnly,
		pathField(func(o *Options) *string { return &o.TLSCert })},
	{"tls-key", "the PEM `FILE` with the private key of --tls-cert", "", isDaemonOnly,
		pathField(func(o *Options) *string { return &o.TLSKey })},
	{"refresh", "reuse a listing or a table's log for this `TIME` after reading it; 0 checks every time", "1s", isPerTable,
		field(parseDuration, func(o *Options) *time.Duration { return &o.Table.Refresh })},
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
	{"anonymous", "read a public bucket or container, without credentials", "", isSwitch | isPerTable,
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
	{"catalog-sigv4", "sign that catalog's requests with your AWS keys, for a `SERVICE` such as s3tables or glue", "", isPerTable,
		field(parseWord, func(o *Options) *string { return &o.Table.CatalogSigV4 })},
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
	{"browse", "leave data files out of listings; they still open by name", "", isSwitch | isDaemonOnly,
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
	return func(o *Options, a assignment) error {
		*of(o) = ""
		if a.text != "" {
			*of(o) = store.Absolute(expandPath(a.text, a.folder))
		}
		return nil
	}
}

func listField(of func(*Options) *[]string) func(*Options, assignment) error {
	return func(o *Options, a assignment) error {
		for item := range strings.SplitSeq(a.text, ",") {
			if name := strings.TrimSpace(item); name != "" {
				*of(o) = append(*of(o), name)
			}
		}
		return nil
	}
}

func attachTable(o *Options, a assignment) error {
	name, source, err := splitTable(a.text)
	if err == nil {
		o.Tables[name] = append(o.Tables[name], expandPath(source, a.folder))
	}
	return err
}

// splitTable reads NAME=SOURCE. A URL with no name before it may have a "=" in its query.
func splitTable(text string) (name, source string, err error) {
	name, source, _ = strings.Cut(text, "=")
	if source == "" || store.Scheme(name) != "" {
		return "", "", fmt.Errorf("%q is not NAME=SOURCE, such as flights=data/flights.parquet", store.Redact(text))
	}
	name = strings.TrimSpace(name)
	return name, source, checkName(name)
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

// key returns the setting's name as -o and the config file spell it.
func (s *setting) key() string { return strings.ReplaceAll(s.name, "-", "_") }

func settingKeys() []string {
	keys := make([]string, len(settings))
	for i, s := range settings {
		keys[i] = s.key()
	}
	return keys
}
