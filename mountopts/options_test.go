package mountopts

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/urfave/cli/v2"
	"golang.org/x/text/encoding/unicode"
)

func read(args ...string) (in Input, err error) {
	app := &cli.App{Flags: Flags(Mount), Action: func(c *cli.Context) (err error) {
		in, err = Read(c, c.Args().First())
		return err
	}}
	err = app.Run(append([]string{"prunefs"}, args...))
	return in, err
}

func load(args ...string) (*Options, error) {
	in, err := read(args...)
	if err != nil {
		return nil, err
	}
	return in.Options()
}

func mustLoad(t *testing.T, args ...string) *Options {
	t.Helper()
	options, err := load(args...)
	if err != nil {
		t.Fatalf("%q: %v", args, err)
	}
	return options
}

func writeConfig(t *testing.T, dir, text string) string {
	t.Helper()
	path := filepath.Join(dir, "lake.toml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func wantEqual(t *testing.T, what string, got, want any) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %+v\nwant %+v", what, got, want)
	}
}

func wantError(t *testing.T, what any, err error, part string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), part) {
		t.Errorf("%q: got error %v, want one with %q", what, err, part)
	}
}

func TestConfigOfFirstReleaseKeepsItsMeaning(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	text, err := os.ReadFile("testdata/first-release.toml")
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	table := func(refresh time.Duration, pin bool, filters string, partitionInfo bool) TableOptions {
		return TableOptions{
			Refresh: refresh, PinSnapshot: pin, PushdownFilters: filters, PushdownPartitionInfo: partitionInfo,
			Endpoint: "http://127.0.0.1:9000", Region: "eu-west-1", Profile: "analytics",
		}
	}
	want := &Options{
		Source: dir + "/lake",
		Tables: map[string][]string{
			"ids":    {dir + "/raw/*.parquet"},
			"pair":   {dir + "/a.parquet", "/data/b.parquet"},
			"loads":  {filepath.Dir(dir) + "/loads.parquet"},
			"events": {"s3://lake/events"},
		},
		Views: map[string]string{"late": "flights/where/dep_delay.gt.60"},
		Table: table(5*time.Second, false, "constant_only", true),
		Overrides: map[string]TableOptions{
			"loads":        table(0, false, "constant_only", true),
			"events":       table(5*time.Second, true, "none", true),
			"sales":        table(time.Minute, false, "constant_only", true),
			"sales/orders": table(time.Minute, false, "constant_only", false),
		},
		Threads: 3, Memory: 512 << 20, CacheDir: "/home/me/cache", CacheSize: 1e6, MaxScan: 1.5e9,
		Foreground: true, LogFile: dir + "/logs/prunefs.log", AllowOther: true, AllowExternal: true,
		Streamers: []string{"jq", "mlr"}, Listers: []string{"fd", "eza"}, Listen: "127.0.0.1:8080",
	}
	crlf := strings.ReplaceAll(string(text), "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	for name, saved := range map[string]string{"plain": string(text), "BOM and CRLF": "\ufeff" + crlf, "UTF-16": utf16} {
		wantEqual(t, name, mustLoad(t, "--config", writeConfig(t, dir, saved)), want)
	}
}

func TestLaterSettingsTakeNoNamesFromTables(t *testing.T) {
	for _, s := range settings {
		if strings.Contains(reservedNames, s.name) {
			continue
		}
		dir := t.TempDir()
		got := mustLoad(t, "--config", writeConfig(t, dir, "[tables]\n"+s.name+" = 'folder'"))
		wantEqual(t, s.name, got.Tables, map[string][]string{s.name: {dir + "/folder"}})
	}
}

func TestTokenFiles(t *testing.T) {
	dir := t.TempDir()
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("s3cret\r\n")
	for _, text := range []string{"s3cret", "s3cret\n", "\ufeffs3cret\r\n\r\n", "  s3cret\t\n", utf16} {
		if token, err := ReadToken(writeConfig(t, dir, text)); token != "s3cret" || err != nil {
			t.Errorf("%q: got %q, %v", text, token, err)
		}
	}
	for text, want := range map[string]string{"": "is empty", "\n": "is empty", "s3cret\nother": "one token", "Bearer s3cret": "one token", "s3cret\x1a": "one token"} {
		_, err := ReadToken(writeConfig(t, dir, text))
		wantError(t, text, err, want)
		if err != nil && strings.Contains(err.Error(), "s3cret") {
			t.Errorf("the message holds the token: %v", err)
		}
	}
}

func TestDefaults(t *testing.T) {
	got := mustLoad(t, "lake")
	wantEqual(t, "tables", got.Table, TableOptions{Refresh: time.Second, PinSnapshot: false, PushdownFilters: "all", PushdownPartitionInfo: true})
	wantEqual(t, "sizes", []int64{got.Memory, got.CacheSize, got.MaxScan}, []int64{1 << 30, 10 << 30, 0})
}

func TestFlagsAndMountOptionsAgree(t *testing.T) {
	flags := mustLoad(t, "--table", "a=x,y.parquet", "--table=a=year=2024/z.parquet", "--cache-size", "2G", "--allow-other",
		"--pushdown-partition-info=false", "--streamers", "jq,mlr", "--listers=fd", "--listers=eza", "--refresh=0")
	wantEqual(t, "tables", flags.Tables, map[string][]string{"a": {"x,y.parquet", "year=2024/z.parquet"}})
	for _, list := range []string{
		`table="a=x,y.parquet",table=a=year=2024/z.parquet,cache_size=2G,allow_other,pushdown_partition_info=no,streamers="jq,mlr",listers=fd,listers=eza,refresh=0`,
		`rw,nosuid,table=a=x\,y.parquet,table=a=year=2024/z.parquet,cache-size=2GiB,_netdev,x-systemd.automount,allow_other=yes,` +
			`pushdown_partition_info=false,streamers=jq,mlr,nofail,listers=fd,eza,refresh=0s,user=me,`,
	} {
		wantEqual(t, list, mustLoad(t, "-o", list), flags)
	}
}

func TestPrecedence(t *testing.T) {
	config := writeConfig(t, t.TempDir(), `source = "/old"
		threads = 1
		memory = "1G"
		refresh = 7
		tables = { a = "/old", b = { source = "/kept", pin_snapshot = true } }`)
	got := mustLoad(t, "--threads=3", "-o", "threads=2,memory=2G,config="+config, "--table=a=new", "--refresh=9s", "lake")
	wantEqual(t, "settings", []any{got.Source, got.Threads, got.Memory}, []any{"lake", 3, int64(2 << 30)})
	wantEqual(t, "tables", got.Tables, map[string][]string{"a": {"new"}, "b": {"/kept"}})
	wantEqual(t, "override", got.Overrides["b"], TableOptions{Refresh: 9 * time.Second, PinSnapshot: true, PushdownFilters: "all", PushdownPartitionInfo: true})
}

func TestSizes(t *testing.T) {
	for text, want := range map[string]int64{
		"0": 0, "4096": 4096, "10b": 10, "1k": 1 << 10, "1kB": 1000, "512M": 512 << 20, "512mb": 512e6, "256Mi": 256 << 20,
		" 1.5 GiB ": 3 << 29, "1\u00a0GiB": 1 << 30, ".5g": 1 << 29, "2TB": 2e12,
	} {
		if got, err := parseSize(text); got != want || err != nil {
			t.Errorf("%q: got %d, %v; want %d", text, got, err, want)
		}
	}
	for _, text := range []string{"", "1,5GB", "1,500", "-1G", "GiB", "1 GiB extra", "50%", "1e3", "9EiB", "99999999999999999999"} {
		_, err := parseSize(text)
		wantError(t, text, err, "is not a size such as")
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "2": 2 * time.Second, "0.5": time.Second / 2, "500ms": time.Second / 2, "1h 30m": 90 * time.Minute,
		"5 min": 5 * time.Minute, "10 seconds": 10 * time.Second, "1S": time.Second, "2d": 48 * time.Hour,
	} {
		if got, err := parseDuration(text); got != want || err != nil {
			t.Errorf("%q: got %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "-1s", "1,5s", "1 5", "1 000ms", "soon", "1 fortnight", "999999999d"} {
		_, err := parseDuration(text)
		wantError(t, text, err, "is not a time such as")
	}
}

func TestBadCommandLines(t *testing.T) {
	for line, want := range map[string]string{
		"":                                     "no source",
		"--memory 512 lake":                    `--memory: "512" is 512 bytes`,
		"--threads 0 lake":                     `--threads: "0" is not a whole number`,
		"--table flights.parquet":              "is not NAME=SOURCE",
		"--table a/b=x":                        `"a/b" cannot name a directory`,
		"--pushdown-filters some lake":         "constant_only",
		"--anonymous --profile work lake":      "only one of",
		"--config /no/such/file lake":          "/no/such/file",
		"--config /dev/zero lake":              "larger than the limit",
		"-o cache_sise=1G lake":                `unknown mount option "cache_sise"; did you mean "cache_size"?`,
		"-o listers=fd,alow_other lake":        `did you mean "allow_other"?`,
		"-o uid=alice lake":                    "is not a numeric id",
		"-o umask=089 lake":                    "is not an octal mask",
		"--log-level loud lake":                "is not debug, info, warn or error",
		"--metrics localhost lake":             "is not HOST:PORT",
		"--listen http://localhost:80/ lake":   "is not HOST:PORT",
		"--tls-cert cert.pem lake":             "both --tls-cert and --tls-key",
		"--table https://me:pw@h/f?sig=secret": `"https://h/f" is not NAME=SOURCE`,
		"-o memory lake":                       "-o memory needs a value",
		"-o allow_other=maybe lake":            `-o allow_other: "maybe" is not true or false`,
		"-o memory=1,5G --threads 2 ./lake":    `unknown mount option "5G"`,
	} {
		_, err := load(strings.Fields(line)...)
		wantError(t, line, err, want)
	}
}

func TestBadConfigs(t *testing.T) {
	dir := t.TempDir()
	for text, want := range map[string]string{
		`memroy = "1G"`:                          `unknown key "memroy"; did you mean "memory"?`,
		"[table.a]\nsource = 'x'":                `unknown key "table"; did you mean "tables"?`,
		"[tables.a]\npin_snapshots = true":       `unknown key "pin_snapshots" in [tables.a]; did you mean "pin_snapshot"?`,
		"[tables.a]\nmemory = '1G'":              "tables.a.memory is a setting of the whole mount",
		"[views]\nthreads = 2":                   "views.threads is a setting of the whole mount",
		"[tables]\nmemory = '1.5GB'":             "tables.memory is a setting of the whole mount",
		"[views]\nrefresh = 0.5":                 "views.refresh is a setting of the whole mount",
		"[tables]\nmemory = '1G'":                "tables.memory is a setting of the whole mount",
		"[tables.a]\nrefresh = 'soon'":           `tables.a.refresh: "soon" is not a time`,
		"[[tables]]\nname = 'a'":                 "tables must be a section",
		"[tables]\na = []":                       "tables.a is an empty list",
		"[tables]\na = 3":                        "tables.a must be a path",
		"[tables]\na = 'x'\n[views]\na = 'b/c'":  `"a" names both a table and a view`,
		"[views]\n'a/b' = 'c'":                   `"a/b" cannot name a directory`,
		"late = 'flights/limit/1'":               "goes under a line [views]",
		"cache_size = '1G'\ncache-size = '2G'":   "are the same setting",
		"threads = [1]":                          "threads must be a string, a number",
		"source = 'lake'\nmemory = 1GiB":         "line 2",
		"source = 'lake'\nrefresh = '1s'\n[oops": "lake.toml",
	} {
		_, err := load("--config", writeConfig(t, dir, text), "lake")
		wantError(t, text, err, want)
	}
}

func TestAURLIsNotTakenForARelativePath(t *testing.T) {
	for _, url := range []string{"s3://lake/t", "file:///data/lake", "file:/data/lake"} {
		if got := expandPath(url, "/etc"); got != url {
			t.Errorf("%s became %s", url, got)
		}
	}
}
