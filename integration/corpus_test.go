package integration

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/klauspost/compress/zstd"

	"prunefs/integration/harness"
)

// corpusCase is a line of the corpus's cases.tsv.
type corpusCase struct {
	kind, name, path, version, outcome, rows, expected, features, note string
}

func corpusCases(t *testing.T) []corpusCase { return casesIn(t, harness.Corpus(t)) }

func casesIn(t *testing.T, corpus string) []corpusCase {
	var cases []corpusCase
	lines := strings.Split(strings.TrimRight(harness.ReadFile(t, corpus+"/cases.tsv"), "\n"), "\n")
	for _, line := range lines[1:] {
		f := strings.Split(line, "\t")
		cases = append(cases, corpusCase{f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[8], f[9]})
	}
	if len(cases) == 0 {
		t.Fatal("the corpus has no cases")
	}
	return cases
}

func TestCorpus(t *testing.T) {
	runCorpus(t, func(t *testing.T, folder string) *harness.Mounted { return harness.Mount(t, folder) })
}

// runCorpus checks every case, each as a subtest. mount must show the content of a
// local folder at the root of a mount, wherever it chooses to serve it from.
func runCorpus(t *testing.T, mount func(t *testing.T, folder string) *harness.Mounted) {
	runCases(t, harness.Corpus(t), "", mount)
}

// runCases is runCorpus for one folder of the corpus, and for the cases of one kind unless that is "".
func runCases(t *testing.T, corpus, kind string, mount func(t *testing.T, folder string) *harness.Mounted) {
	harness.NeedPython(t, "pyarrow", "numpy")
	shared := mount(t, corpus)
	compare := startComparer(t)
	for _, c := range casesIn(t, corpus) {
		if kind != "" && c.kind != kind {
			continue
		}
		t.Run(c.kind+"/"+c.name, func(t *testing.T) {
			m, view := shared.For(t), c.path
			if strings.HasSuffix(c.path, ".tar.zst") {
				m, view = mount(t, unpack(t, filepath.Join(corpus, c.path))), c.name
			}
			if c.version != "" {
				view += "/version/" + c.version
			}
			if c.outcome == "error" {
				checkRefused(t, c, m, view)
				return
			}
			if count := m.Read(view + "/count"); count != c.rows+"\n" {
				t.Errorf("count is %q, want %s", count, c.rows)
			}
			if c.expected == "" {
				return
			}
			// Row groups that the source does not have cannot be copied, so they are decoded.
			rows, _ := strconv.Atoi(c.rows)
			regrouped := fmt.Sprintf("rowgroup/%d/data.parquet", rows/3+1)
			for _, output := range []string{"data.parquet", regrouped, "data.jsonl", "data.csv"} {
				saved := harness.WriteFile(t, filepath.Join(t.TempDir(), output), m.Read(view+"/"+output))
				if difference := compare(t, filepath.Join(corpus, c.expected), saved); difference != "" {
					t.Errorf("%s: %s", output, difference)
				}
			}
		})
	}
}

// checkRefused wants each format to fail, and the message to name the cause.
func checkRefused(t *testing.T, c corpusCase, m *harness.Mounted, view string) {
	causes, _, _ := strings.Cut(strings.TrimPrefix(c.note, "must name: "), ";")
	for _, output := range []string{"data.csv", "data.parquet"} {
		if content, err := m.TryRead(view + "/" + output); err == nil {
			t.Fatalf("%s gave %d bytes, want an error", output, len(content))
		}
		message := m.Read(view + "/error")
		ownPath := strings.NewReplacer(c.path, "", filepath.Base(c.path), "")
		rest := strings.ToLower(ownPath.Replace(message))
		if !slices.ContainsFunc(strings.Split(strings.ToLower(causes), "|"), func(cause string) bool { return strings.Contains(rest, cause) }) {
			t.Errorf("after %s, the error does not name %q: %s", output, causes, message)
		}
	}
}

// startComparer returns a function that says how a file's rows differ from the
// expected ones, or "". One Python process serves all of its calls.
func startComparer(t *testing.T) func(t *testing.T, expected, actual string) string {
	python := harness.Background(t, "python3", harness.Testdata("compare_rows.py"))
	python.Stderr = os.Stderr
	questions, inErr := python.StdinPipe()
	answers, outErr := python.StdoutPipe()
	if err := errors.Join(inErr, outErr, python.Start()); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = questions.Close(), python.Wait() })
	decoder := json.NewDecoder(answers)
	return func(t *testing.T, expected, actual string) string {
		difference, err := harness.Within(t, "comparing "+actual, func() (difference string, err error) {
			err = json.NewEncoder(questions).Encode([]string{expected, actual})
			if err == nil {
				err = decoder.Decode(&difference)
			}
			return difference, err
		})
		if err != nil {
			t.Fatal(err)
		}
		return difference
	}
}

// unpack returns a new folder with the files of a .tar.zst archive.
func unpack(t *testing.T, archive string) string {
	decompressed, err := zstd.NewReader(strings.NewReader(harness.ReadFile(t, archive)))
	if err != nil {
		t.Fatal(err)
	}
	defer decompressed.Close()
	folder := t.TempDir()
	for files := tar.NewReader(decompressed); ; {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return folder
		}
		content, readErr := io.ReadAll(files)
		err = errors.Join(err, readErr)
		if err != nil {
			t.Fatal(err)
		}
		if header.Typeflag == tar.TypeReg && filepath.IsLocal(header.Name) {
			harness.WriteFile(t, filepath.Join(folder, header.Name), string(content))
		}
	}
}

func TestComparerSeesDifferences(t *testing.T) {
	harness.NeedPython(t, "pyarrow", "numpy")
	compare := startComparer(t)
	for view, same := range map[string]bool{
		"loads/order/ts.desc":                    true,
		"loads/offset/1":                         false,
		"loads/drop/ts":                          false,
		"customers":                              true,
		"customers/select/name,id,vip,addr,tags": false,
		"customers/select/id,name,id > 100 as vip,addr,tags": false,
	} {
		table, _, _ := strings.Cut(view, "/")
		for _, output := range []string{"data.parquet", "data.jsonl", "data.csv"} {
			saved := harness.WriteFile(t, filepath.Join(t.TempDir(), output), harness.Cat(t, harness.Lake(), view+"/"+output))
			if difference := compare(t, filepath.Join(harness.Lake(), table+".parquet"), saved); (difference == "") != same {
				t.Errorf("%s/%s: got %q, want the same rows: %v", view, output, difference, same)
			}
		}
	}
}
