package integration

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

// textClients are shell scripts that read the file $1, in a folder of their own.
var textClients = map[string]string{
	"cat to a pipe":   `cat "$1" | md5sum`,
	"cat to a file":   `cat "$1" >out; md5sum out`,
	"cat twice":       `cat "$1" "$1" | md5sum`,
	"busybox cat":     `busybox cat "$1" >out; md5sum out`,
	"busybox to pipe": `busybox cat "$1" | md5sum`,
	"head":            `head -5 "$1"`,
	"head -n -3":      `head -n -3 "$1" | md5sum`,
	"head -c -3":      `head -c -3 "$1" | md5sum`,
	"tail":            `tail -5 "$1"`,
	"tail -n +2":      `tail -n +2 "$1" | md5sum`,
	"tac":             `tac "$1" | md5sum`,
	"wc":              `wc <"$1"`,
	"wc -c":           `wc -c <"$1"`,
	"wc -l":           `wc -l <"$1"`,
	"grep":            `grep 77 "$1" | md5sum`,
	"grep -r":         `grep -rh --include="${1##*/}" 77 "${1%/*}" | md5sum`,
	"awk":             `awk -F, '{n += $2} END {print NR, n}' "$1"`,
	"gawk":            `gawk -F, '{n += $2} END {print NR, n}' "$1"`,
	"mawk":            `mawk -F, '{n += $2} END {print NR, n}' "$1"`,
	"sed":             `sed -n '2p;$p' "$1"`,
	"cut":             `cut -d, -f2 "$1" | md5sum`,
	"uniq":            `uniq -w2 "$1" | md5sum`,
	"paste":           `paste "$1" "$1" | md5sum`,
	"nl":              `nl "$1" | md5sum`,
	"md5sum":          `md5sum "$1" | cut -c-32`,
	"bash":            `test -s "$1"; all=$(<"$1"); echo ${#all}; { read -r a; read -r b; tail -1; } <"$1"; echo "$a $b"`,
	"dash":            `dash -c 'test -s "$0"; { read -r a; md5sum; } <"$0"; echo "$a"' "$1"`,
	"sh":              `sh -c 'test -f "$0" && test -s "$0" && read -r a <"$0" && echo "$a"' "$1"`,
	"sort":            `LC_ALL=C sort -t, -k2 "$1" | md5sum`,
	"dd skip":         `dd if="$1" bs=70001 skip=13 count=9 status=none | md5sum`,
	"cp":              `cp "$1" out; cp "$1" out; md5sum out`,
	"tar":             `tar -C "${1%/*}" -cf - "${1##*/}" | tar -xOf - | md5sum`,
	"rsync":           `rsync "$1" out; md5sum out`,
	"gzip":            `gzip -1nc "$1" | gunzip | md5sum`,
	"cmp":             `cmp "$1" "$2" && echo same`,
	"cmp -s":          `cmp -s "$1" "$2" && echo same`,
	"test -s":         `env test -s "$1" && echo full`,
	"stat":            `stat -c '%s %F %a' "$1"`,
	"ls after wc":     `wc -c "$1" >/dev/null; ls -l "$1" | cut -d' ' -f5; find "$1" -printf %s; du -b "$1" | cut -f1`,
}

// freshViews gives paths of views that have the same rows but were never read before.
type freshViews struct {
	mount *harness.Mounted
	used  int
}

func (v *freshViews) next(file string) string {
	v.used++
	return v.mount.Path(fmt.Sprintf("numbers/select/id,c1,c2,c3/where/id.gt.-%d/where/c1.ne.5/%s", v.used, file))
}

// mountFreshViews also writes ordinary files with the content of the views' outputs.
func mountFreshViews(t *testing.T) (views *freshViews, ordinary string) {
	source, ordinary := makeNumbers(t, 120_000, 16_384), t.TempDir()
	views = &freshViews{mount: harness.Mount(t, source)}
	for _, file := range []string{"data.csv", "data.parquet"} {
		view := strings.TrimPrefix(views.next(file), views.mount.Path(""))
		harness.WriteFile(t, filepath.Join(ordinary, file), harness.Cat(t, source, view))
	}
	return views, ordinary
}

func TestShellToolsSeeAnOrdinaryFile(t *testing.T) {
	harness.Need(t, "busybox", "gawk", "mawk", "dash", "rsync")
	views, folder := mountFreshViews(t)
	ordinary := filepath.Join(folder, "data.csv")
	for name, script := range textClients {
		t.Run(name, func(t *testing.T) {
			script = "set -o pipefail; " + script
			want := harness.Shell(t, t.TempDir(), script, ordinary, ordinary)
			view := views.next("data.csv")
			for _, state := range []string{"never read", "read before"} {
				if got := harness.Shell(t, t.TempDir(), script, view, ordinary); got != want || want == "" {
					t.Errorf("a view %s gives %q, an ordinary file %q", state, got, want)
				}
			}
		})
	}
}

func TestApplicationsSeeAnOrdinaryFile(t *testing.T) {
	lake := makeLargeLake(t)
	m, view := harness.Mount(t, lake), "good/select/date,carrier,dep_delay/limit/30000"
	ordinary := harness.WriteFile(t, filepath.Join(t.TempDir(), "data.csv"), harness.Cat(t, lake, view+"/data.csv"))
	const request = `printf 'GET /data.csv HTTP/1.0\r\n\r\n' | `
	const response = ` | sed '1,/^\r$/{/^Content-Length/!d}' | cksum`
	forEachScript(t, map[string]string{
		"sqlite3 import":   `sqlite3 :memory: ".import --csv $1 t" 'select count(*), sum(dep_delay) from t'`,
		"sqlite3 readfile": `sqlite3 :memory: "select length(readfile('$1'))"`,
		"perl":             `perl -0777 -ne 'print length, " ", -s $ARGV' "$1"`,
		"vim":              `vim -u NONE -i NONE -nes -c 'w out' -c q "$1"; cksum out`,
		"git":              `git hash-object "$1"`,
		"rg":               `rg --mmap -c AA "$1"`,
		"install":          `install "$1" out; cksum out`,
		"gio copy":         `gio copy "$1" out; cksum out`,
		"gio cat":          `gio cat "$1" | cksum`,
		"rclone":           `rclone -q --config '' copyto "$1" out; cksum out`,
		"sftp":             `echo "get $1 out" | sftp -qb - -D /usr/lib/openssh/sftp-server >/dev/null; cksum out`,
		"curl":             `curl -sS "file://$1" | cksum`,
		"node copyFile":    `node -e 'require("fs").copyFileSync(process.argv[1], "out")' "$1"; cksum out`,
		"node stdin":       `node -e 'process.stdin.pipe(process.stdout)' <"$1" | cksum`,
		"split":            `split -n l/2/3 <"$1" | cksum`,
		"busybox cp":       `busybox cp "$1" out; cksum out`,
		"busybox httpd":    request + `busybox httpd -i -h "${1%/*}"` + response,
	}, func(t *testing.T, script string, n int) {
		script = "set -o pipefail; " + script
		want := harness.Shell(t, t.TempDir(), script, ordinary)
		if got := harness.Shell(t, t.TempDir(), script, m.Path(fmt.Sprintf("%s/limit/%d/data.csv", view, 30000+n))); got != want || want == "" {
			t.Errorf("a view gives %q, an ordinary file %q", got, want)
		}
	})
}

func TestLibrariesSeeAnOrdinaryFile(t *testing.T) {
	harness.NeedPython(t, "duckdb", "polars", "pandas", "pyarrow")
	views, ordinary := mountFreshViews(t)
	harness.Python(t, "clients.py", ordinary, views.mount.Path("numbers/select/id,c1,c2,c3/where/c1.ne.5"))
}

func TestMakeRebuildsOnlyAfterTheSourceChanges(t *testing.T) {
	harness.Need(t, "make")
	source := makeNumbers(t, 10, 2048)
	m := harness.Mount(t, "--refresh=0", source)
	got := harness.Shell(t, t.TempDir(), `
		printf 'out: %s\n\t@cp $< $@; echo made\n' "$2" >Makefile
		touch -d '1 hour ago' "$1/numbers.parquet"
		make -s; make -s; touch -d '1 minute ago' out; make -s; echo touching
		touch "$1/numbers.parquet"; make -s`, source, m.Path("numbers/data.csv"))
	if got != "made\ntouching\nmade\n" {
		t.Errorf("got %q", got)
	}
}

func TestCopiedRangesOfS3AreFetchedAsTheyAreRead(t *testing.T) {
	source, server := makeNumbers(t, 400_000, 122_880), s3server.ForTest(t)
	if err := s3server.Upload(server, source, "lake"); err != nil {
		t.Fatal(err)
	}
	ordinary := harness.WriteFile(t, filepath.Join(t.TempDir(), "data.parquet"), harness.Cat(t, source, "numbers/data.parquet"))
	size := int64(len(harness.ReadFile(t, ordinary)))
	for script, most := range map[string]int64{
		`md5sum <"$1"`:     size + size/10,
		`cat "$1" | cksum`: size + size/10,
		`duckdb -no-init -csv -c "select sum(c1), sum(c20) from '$1'"`: size / 5,
	} {
		m := harness.Mount(t, "--endpoint", server.Endpoint(), "--cache-dir", t.TempDir(), "s3://"+s3server.Bucket+"/lake")
		server.Reset()
		got, want := harness.Shell(t, source, script, m.Path("numbers/data.parquet")), harness.Shell(t, source, script, ordinary)
		if got != want || server.Bytes() > most {
			t.Errorf("%s gave %q after fetching %d of %d bytes; want %q", script, got, server.Bytes(), size, want)
		}
	}
}
