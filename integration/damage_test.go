package integration

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"prunefs/integration/harness"
)

// damage returns content cut short, with a piece missing, or with a few bits flipped.
func damage(random *rand.Rand, content string) string {
	at := random.IntN(len(content))
	switch random.IntN(8) {
	case 0:
		return content[:at]
	case 1: // the footer survives, and points at other bytes
		return content[:at] + content[min(at+1+random.IntN(500), len(content)):]
	}
	bytes := []byte(content)
	for range 1 + random.IntN(4) {
		bytes[random.IntN(len(bytes))] ^= 1 << random.IntN(8)
	}
	return string(bytes)
}

// A flipped bit in a value cannot be noticed without a checksum. What must hold is
// that a read ends, and either fails with a message or has all the rows of the footer.
func TestDamagedParquetFiles(t *testing.T) {
	const rows = 200
	copies := 1000
	if harness.Race() {
		copies = 200
	}
	harness.NeedPython(t, "pyarrow")
	originals, source := t.TempDir(), t.TempDir()
	harness.Python(t, "rewrite_lake.py", harness.Lake(), originals)
	files, _ := filepath.Glob(originals + "/*.parquet")
	names := make([]string, copies)
	for seed := range names {
		file := files[seed%len(files)]
		names[seed] = fmt.Sprintf("%d-%s", seed, filepath.Base(file))
		harness.WriteFile(t, filepath.Join(source, names[seed]), damage(rand.New(rand.NewPCG(uint64(seed), 0)), harness.ReadFile(t, file)))
	}
	m := harness.Mount(t, source, "--memory", "256MiB")
	refused := 0
	for _, name := range names {
		if content, err := m.TryRead(name + "/data.jsonl"); err != nil {
			refused++
			if message := m.Read(name + "/error"); !strings.Contains(message, name) || strings.Contains(message, "internal error") {
				t.Errorf("%s: the message should name the file and the damage: %s", name, message)
			}
		} else if got := strings.Count(content, "\n"); got != rows && fmt.Sprintln(got) != rowsInFooter(t, filepath.Join(source, name)) {
			t.Errorf("%s: %d rows passed for all of them", name, got)
		}
		// These take other ways through the reader, and may do anything but crash or hang.
		for _, view := range []string{"data.parquet", "offset/150/rowgroup/7/data.parquet", "where/id.gt.120/count", "meta/chunks/data.csv"} {
			_, _ = m.TryRead(name + "/" + view)
		}
		if m.Exited() {
			t.Fatalf("%s ended the daemon", name)
		}
	}
	if refused == 0 || refused == copies {
		t.Errorf("%d of %d copies were refused, so the test proves nothing", refused, copies)
	}
	if _, peak := m.Resident(); peak > 384<<20 && !harness.Race() {
		t.Errorf("small damaged files took %d MiB", peak>>20)
	}
}

// rowsInFooter returns, as a line, how many rows pyarrow finds in a file's row groups.
func rowsInFooter(t *testing.T, path string) string {
	return harness.Python(t, `
import sys, pyarrow.parquet as pq
footer = pq.read_metadata(sys.argv[1])
print(sum(footer.row_group(i).num_rows for i in range(footer.num_row_groups)))`, path)
}

// A flipped bit may leave another valid commit or another value, so random damage must only
// never shorten the rows of a sound log. Damage that no reader can miss must be refused.
func TestDamagedDeltaTables(t *testing.T) {
	const copies = 60
	table := os.DirFS(filepath.Join(harness.Lake(), "events"))
	var files []string
	err := fs.WalkDir(table, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	whole := harness.Cat(t, harness.Lake(), "events/data.jsonl")
	source := t.TempDir()
	m := harness.Mount(t, source, "--refresh", "0")
	damaged := 0
	// read returns the rows of a copy with one file changed, or else its error.
	read := func(file string, change func(string) string) (rows, message string) {
		damaged++
		name := fmt.Sprint("copy", damaged)
		if err := os.CopyFS(filepath.Join(source, name), table); err != nil {
			t.Fatal(err)
		}
		path := filepath.Join(source, name, file)
		harness.WriteFile(t, path, change(harness.ReadFile(t, path)))
		rows, err := m.TryRead(name + "/data.jsonl")
		if err != nil {
			return "", m.Read(name + "/error")
		}
		return rows, ""
	}

	refused := map[string]bool{} // by extension
	for _, file := range files {
		rows, message := read(file, func(content string) string { return content[:len(content)-9] })
		// A file that the latest version does not need can do no harm.
		if rows != whole && !strings.Contains(message, filepath.Base(file)) {
			t.Errorf("%s, cut short, gave %d bytes and the error %q", file, len(rows), message)
		}
		refused[filepath.Ext(file)] = refused[filepath.Ext(file)] || message != ""
	}
	for _, extension := range []string{".json", ".parquet"} {
		if !refused[extension] {
			t.Errorf("no %s file was refused when cut short", extension)
		}
	}

	for seed := range copies {
		file := files[seed%len(files)]
		rows, message := read(file, func(content string) string { return damage(rand.New(rand.NewPCG(uint64(seed), 0)), content) })
		got, want := strings.Count(rows, "\n"), strings.Count(whole, "\n")
		if message == "" && got != want && !strings.HasPrefix(file, "_delta_log/") || strings.Contains(message, "internal error") {
			t.Errorf("seed %d, %s: %d of %d rows, and the error %q", seed, file, got, want, message)
		}
	}
}
