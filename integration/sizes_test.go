package integration

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"prunefs/integration/harness"
	"prunefs/integration/s3server"
)

// makeLargeLake returns a folder of two tables, each just too large for the mount to produce
// at a glance. "good" is the sample flights twice. "damaged" is too, but for its last pages.
func makeLargeLake(t *testing.T) string {
	lake, flights := t.TempDir(), harness.ReadFile(t, filepath.Join(harness.Lake(), "flights.parquet"))
	for _, name := range []string{"good/a", "good/b", "damaged/a"} {
		harness.WriteFile(t, filepath.Join(lake, name+".parquet"), flights)
	}
	footer := len(flights) - 8 - int(binary.LittleEndian.Uint32([]byte(flights[len(flights)-8:])))
	const from, to = 50_000, 20_000 // bytes before the footer
	harness.WriteFile(t, filepath.Join(lake, "damaged/b.parquet"), flights[:footer-from]+strings.Repeat("\xff", from-to)+flights[footer-to:])
	return lake
}

// forEachScript runs a subtest for each script, if the program that it is named after is there.
// Each gets a number of its own, to make a view that nobody has read.
func forEachScript(t *testing.T, scripts map[string]string, test func(t *testing.T, script string, n int)) {
	n := 0
	for name, script := range scripts {
		t.Run(name, func(t *testing.T) {
			program, _, _ := strings.Cut(name, " ")
			harness.Need(t, program)
			n++
			test(t, script, n)
		})
	}
}

func TestProgramsThatIgnoreReadErrorsFailOnALateFailure(t *testing.T) {
	m := harness.Mount(t, makeLargeLake(t))
	if result := harness.Exec(t, "cat", m.Path("damaged/data.csv")); result.Code == 0 || strings.Count(result.Stdout, "\n") < 100_000 {
		t.Fatalf("the table should fail near its end: status %d after %d bytes", result.Code, len(result.Stdout))
	}
	forEachScript(t, map[string]string{
		"Rscript": `Rscript -e "cat(nrow(read.csv('$1')))"`,
		"sqlite3": `sqlite3 :memory: ".import --csv $1 t" 'select count(*) from t'`,
		"gnuplot": `gnuplot -e "set datafile separator comma; stats '$1' using 2 nooutput; set print '-'; print STATS_records"`,
	}, func(t *testing.T, script string, n int) {
		view := func(table string) string { return m.Path(fmt.Sprintf("%s/where/year.gt.%d/data.csv", table, n)) }
		if got := harness.Shell(t, t.TempDir(), script, view("good")); strings.TrimSpace(got) != "120000" {
			t.Errorf("it counts %q rows", got)
		}
		if result := harness.Exec(t, "bash", "-c", script, "bash", view("damaged")); result.Code == 0 {
			t.Errorf("it succeeded with %q rows", result.Stdout)
		}
	})
}

func TestProgramsThatUseASizeGetTheTruth(t *testing.T) {
	lake := makeLargeLake(t)
	m, ordinary := harness.Mount(t, lake), t.TempDir()
	// Its lines are commands too, for source.
	const view = "good/select/'echo' as true/limit/5000"
	harness.WriteFile(t, filepath.Join(ordinary, "data.csv"), harness.Cat(t, lake, view+"/data.csv"))
	const hardLinked = `cp "$(which busybox)" find; ln find tar; ln find sh; `
	forEachScript(t, map[string]string{
		"find -empty":            `find "$1" -maxdepth 1 -type f -empty; echo done`,
		"busybox tar after find": hardLinked + `./find "$1/data.csv" -size +0 -exec tar cf out {} ';'; tar xOf out | cksum`,
		"busybox tar in its sh":  hardLinked + `./sh -c 'test -s "$0" && tar cf out "$0"' "$1/data.csv"; tar xOf out | cksum`,
		"gawk stat":              `gawk -l filefuncs 'BEGIN {stat(ARGV[1], s); print s["size"]}' "$1/data.csv"`,
		"gawk stat while read":   `exec 3<"$1/data.csv"; gawk -l filefuncs 'BEGIN {stat(ARGV[1], s); print s["size"]}' "$1/data.csv" | cat`,
		"gawk stat of its input": `gawk -l filefuncs 'BEGINFILE {stat(FILENAME, s); print s["size"]; exit}' "$1/data.csv"`,
		"gawk readfile":          `gawk -l readfile 'BEGIN {PROCINFO["readfile"]} {print length()}' "$1/data.csv"`,
		"bash source":            `source "$1/data.csv" | cksum`,
		"zsh substitution":       `zsh -fc 'all=$(<$1); echo $#all' zsh "$1/data.csv"`,
	}, func(t *testing.T, script string, n int) {
		want := harness.Shell(t, t.TempDir(), script, ordinary)
		if got := harness.Shell(t, t.TempDir(), script, m.Path(fmt.Sprintf("%s/limit/%d", view, 5000+n))); got != want {
			t.Errorf("a view gives %q, an ordinary file %q", got, want)
		}
	})
}

func TestOverlayCopiesUpTheWholeFile(t *testing.T) {
	harness.NeedRoot(t)
	lake, folder := makeLargeLake(t), t.TempDir()
	m := harness.Mount(t, lake)
	if err := syscall.Mount("tmpfs", folder, "tmpfs", 0, ""); err != nil { // the upper layer may not be an overlay itself
		harness.Missing(t, "needs a tmpfs: %v", err)
	}
	t.Cleanup(func() { _ = syscall.Unmount(folder, syscall.MNT_DETACH) })
	harness.Shell(t, folder, "mkdir upper work merged")
	options := fmt.Sprintf("lowerdir=%s,upperdir=%[2]s/upper,workdir=%[2]s/work", m.Dir, folder)
	if err := syscall.Mount("overlay", folder+"/merged", "overlay", 0, options); err != nil {
		harness.Missing(t, "needs overlayfs: %v", err)
	}
	content := harness.Cat(t, lake, "good/data.csv")
	for i, script := range []string{`printf '' >>"$1"`, `test -s "$1"; exec 3<>"$1"`, `chmod 600 "$1"`, `touch "$1"`} {
		view := fmt.Sprintf("good/where/year.gt.%d/data.csv", i)
		harness.Shell(t, folder, script, "merged/"+view)
		if got := harness.ReadFile(t, filepath.Join(folder, "upper", view)); got != content {
			t.Errorf("%s copied up %d of %d bytes", script, len(got), len(content))
		}
	}
}

func TestSendfileIsNotPaddedUnderLoad(t *testing.T) {
	harness.Need(t, "busybox")
	copyWhileListed(t, 1500, `busybox cat "$file"`, `busybox cat <"$file"`, `ln -sf "$(which busybox)" cat; ./cat "$file"`)
}

// These read an unfinished file through the page cache.
func TestSmallBlocksAreNotPaddedUnderLoad(t *testing.T) {
	harness.Need(t, "mawk")
	copyWhileListed(t, 15_000, `mawk 1 "$file"`, `sed '' "$file"`, `cut -b1- "$file"`)
}

// copyWhileListed has commands take turns to read a new view of so many rows, while it is listed without pause.
func copyWhileListed(t *testing.T, rows int, commands ...string) {
	lake := makeLargeLake(t)
	m, folder := harness.Mount(t, lake), t.TempDir()
	harness.WriteFile(t, filepath.Join(folder, "want"), harness.Cat(t, lake, fmt.Sprintf("good/limit/%d/data.csv", rows)))
	harness.Shell(t, folder, `
		table=$1 rows=$2 turns=$3 commands=("${@:4}")
		for i in $(seq $turns); do
			file=$table/limit/$((rows + i))/limit/$rows/data.csv
			while test -f "$file" && test ! -e done$i; do :; done &
			while ls -l "$file" >/dev/null && test ! -e done$i; do :; done &
			eval "${commands[i % ${#commands[@]}]}" >copy || echo failed >>copy
			: >done$i; wait; cmp copy want
		done`, append([]string{m.Path("good"), fmt.Sprint(rows), fmt.Sprint(scaled(45, 1500))}, commands...)...)
}

// zshCompletion presses Tab twice in an interactive shell, and waits for the list.
const zshCompletion = `zmodload zsh/zpty; zpty shell zsh -fi
	zpty -w shell 'autoload compinit; compinit -D -u; zstyle ":completion:*" accept-exact-dirs true; echo $((6 * 7))'
	zpty -r shell screen '*42*'; zpty -wn shell "cat $1/"$'\t\t'; zpty -r shell screen '*data.tsv*'; print -r $screen`

func TestLookingStartsNoScan(t *testing.T) {
	m := harness.Mount(t, makeLargeLake(t))
	forEachScript(t, map[string]string{
		"ls":   `ls -lR --color=always "$1"`,
		"exa":  `exa -l "$1"`, // eza's former name, under which Debian has it
		"gio":  `gio list -l "$1"`,
		"fish": `HOME=$PWD fish -Nc 'complete -C "cat $argv[1]/"' "$1"`,
		"zsh":  `TERM=xterm timeout 60 zsh -fc "$2" zsh "$1"`,
		"bash": `compgen -f "$1/"; compgen -d "$1/"`,
	}, func(t *testing.T, script string, n int) {
		// A shell awaits the first row of data.jsonl, and schema.csv is always made.
		const most = 6
		before := statusNumber(t, m.For(t), "segments started")
		output := harness.Shell(t, t.TempDir(), script, m.Path(fmt.Sprintf("good/where/year.gt.%d", n)), zshCompletion)
		if segments := statusNumber(t, m.For(t), "segments started") - before; segments > most || !strings.Contains(output, "data.tsv") {
			t.Errorf("%d segments were started for:\n%s", segments, output)
		}
	})
}

// A service may not read the executables of other users' programs.
func TestAServiceAccountKnowsLookersByName(t *testing.T) {
	harness.Need(t, "setpriv")
	user := newOrdinaryUser(t)
	harness.Shell(t, user.home, `setpriv --bounding-set -sys_ptrace --inh-caps -sys_ptrace prunefs mount --allow-other "$1" mnt`, makeLargeLake(t))
	// Any program that waited for these files would fail.
	if got := user.must("ls -l mnt/damaged/where/year.gt.0 | grep -c data; head -1 mnt/damaged/data.csv | cut -c-4"); got != "4\ndate\n" {
		t.Errorf("got %q", got)
	}
}

// A shell's completion costs most, since it awaits the first row of data.jsonl.
func TestLookingAtS3FetchesLittle(t *testing.T) {
	server := s3server.ForTest(t)
	if err := s3server.Upload(server, makeNumbers(t, 200_000, 4096), "lake"); err != nil {
		t.Fatal(err)
	}
	m := harness.Mount(t, "--endpoint", server.Endpoint(), "--cache-size=0", "s3://"+s3server.Bucket+"/lake")
	m.Read("numbers/schema.csv")
	fetched := func(script string) int64 {
		server.Reset()
		harness.Shell(t, t.TempDir(), script, m.Path("numbers"))
		return server.Bytes()
	}
	looking := fetched(`ls -l "$1"; for file in "$1"/data.*; do test -s "$file"; done`)
	if reading := fetched(`cat "$1/data.csv" >/dev/null`); looking == 0 || looking > reading/20 {
		t.Errorf("looking fetched %d bytes, and reading %d", looking, reading)
	}
}

func TestTheErrorFileIsThereWhenItIsNeeded(t *testing.T) {
	t.Parallel()
	server := s3server.ForTest(t)
	if err := s3server.Upload(server, makeLargeLake(t), "lake"); err != nil {
		t.Fatal(err)
	}
	m := harness.Mount(t, "--endpoint", server.Endpoint(), "--refresh=0", "s3://"+s3server.Bucket+"/lake")
	for word, step := range map[string]string{
		"sort": "order", "filter": "where", "head": "limit", "top": "limit", "columns": "select", "distinct": "group",
	} {
		if got := harness.Output(t, "cat", m.Path("good/"+word+"/x/error")); !strings.Contains(got, step) {
			t.Errorf("%s does not lead to %s: %s", word, step, got)
		}
	}
	if _, err := m.Stat("good/nonsense"); !errors.Is(err, syscall.ENOENT) {
		t.Errorf("an unknown name gives %v", err)
	}
	server.Close()
	if got := harness.Output(t, "cat", m.Path("good/where/year.gt.0/error")); !strings.Contains(got, "refused") {
		t.Errorf("without its source, the error file says: %s", got)
	}
}

func TestExactSizesGiveLookersTheTruth(t *testing.T) {
	lake := makeLargeLake(t)
	m := harness.Mount(t, "--exact-sizes", lake)
	got := harness.Output(t, "find", m.Path("good/data.csv"), "-printf", "%s")
	if want := fmt.Sprint(len(harness.Cat(t, lake, "good/data.csv"))); got != want {
		t.Errorf("find sees %s bytes of %s", got, want)
	}
	if _, err := m.TryRead("damaged/data.csv"); err == nil || !strings.Contains(m.Read("damaged/error"), "b.parquet") {
		t.Errorf("a damaged table gives %v, and an error file that does not name it", err)
	}
}

func TestCrawlersProduceNoDataUnderBrowse(t *testing.T) {
	lake := makeLargeLake(t)
	if err := os.RemoveAll(filepath.Join(lake, "damaged")); err != nil {
		t.Fatal(err)
	}
	m := harness.Mount(t, "--browse", lake)
	forEachScript(t, map[string]string{
		"git":  `git init -q .; git --work-tree="$1" add -A; git ls-files`,
		"rg":   `rg -c . "$1"`,
		"grep": `grep -rc . "$1"`,
		"gio":  `gio list -a standard::content-type,standard::size "$1/good/a"`,
	}, func(t *testing.T, script string, _ int) {
		if output := harness.Shell(t, t.TempDir(), script, m.Dir); strings.Contains(output, "data.") || !strings.Contains(output, "schema.csv") {
			t.Errorf("it saw:\n%s", output)
		}
	})
	if got := m.Read("good/limit/1/select/year/data.csv"); got != "year\n2024\n" {
		t.Errorf("by name, a data file gives %q", got)
	}
}
